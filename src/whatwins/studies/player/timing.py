"""When the player is at their best: the place in a session, the hour, and tournaments."""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from whatwins.result import Answer, Found
from whatwins.stats.estimate import Estimate
from whatwins.studies.player import sessions
from whatwins.studies.player.comparing import (
    Baseline,
    against_expectation,
    cannot_say,
    covering_both,
    in_words,
    tournament_control,
)
from whatwins.studies.player.leaks import P_VALUE_UNCONFIRMED, ForwardSelection, GameSet
from whatwins.text import elo_text, joined

_HOURS_IN_A_BLOCK = 4
_P_VALUE_OF_A_DOUBT = 0.01 / len(sessions.PLACES)
_QUESTION, _SESSIONS_QUESTION = "When am I at my best?", "Do I need to warm up, or tire?"
_NOT_IN_HOURS = ["kind", "name", "colour", "label", "overall_elo"]


@dataclass(frozen=True, eq=False)
class _Tournaments(GameSet):
    """Their opponents are often far weaker or stronger, so it matters why such gaps count for less.

    The ratings may be exaggerated or only noisy. The games cannot tell which, so both must bear a claim out.
    """

    def p_value(self, baseline: Baseline) -> float:
        p_value = super().p_value(baseline)
        if p_value == 1:
            return p_value
        if_noisy = baseline.effect_if_gaps_are_noisy(self.mask(baseline))
        effect = covering_both(super().effect(baseline), if_noisy)
        return max(p_value, if_noisy.p_value) if effect.excludes_zero else max(p_value, P_VALUE_UNCONFIRMED)

    def effect(self, baseline: Baseline) -> Estimate:
        return covering_both(super().effect(baseline), baseline.effect_if_gaps_are_noisy(self.mask(baseline)))


def _local_hours(games: pd.DataFrame, timezone: str) -> np.ndarray:
    """NaN where the time of day is unknown or, as in correspondence, means nothing."""
    starts = games["started_at"].where(games["timed"])
    return starts.dt.tz_localize("UTC").dt.tz_convert(ZoneInfo(timezone)).dt.hour.to_numpy(float)


def _provisional_control(games: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """A provisional rating gives no fair expectation, so such games get a level of their own."""
    return (games["provisional"].to_numpy(),) if games["provisional"].any() else ()


def game_sets(games: pd.DataFrame, timezone: str, *, stops_on_form: bool) -> list[GameSet]:
    shared = (*_provisional_control(games), *tournament_control(games))
    # A late hour may be reached only in long sessions, and those only on good days.
    place = games["place"].fillna(1).to_numpy()
    controls = (np.log(place), np.log(place) ** 2, 1 / place, *shared)
    hours, zone = _local_hours(games, timezone), " UTC" if timezone == "UTC" else ""
    by_hour = [
        GameSet(
            "hour",
            f"Games from {start:02d}:00 to {start + length:02d}:00{zone}",
            np.flatnonzero((hours >= start) & (hours < start + length)),
            family="hours",
            is_variation=length == 1,
            controls=controls,
        )
        for length in (_HOURS_IN_A_BLOCK, 1)
        for start in range(0, 24, length)
    ]
    tournaments = _Tournaments("tournament", "Tournament games", np.flatnonzero(games["tournament"]))
    return [*sessions.game_sets(games, shared, stops_on_form=stops_on_form), *by_hour, tournaments]


def analyse(games: pd.DataFrame, search: ForwardSelection, timezone: str) -> Found:
    if not games["timed"].any():
        why = "Warming up, long sessions and the hour need live games with their times of day."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", why)])
    table = search.of_kind("session", "hour", "tournament")
    is_single_hour = np.array([one.is_variation for one in table.index])
    hours = table[is_single_hour].drop(columns=_NOT_IN_HOURS).assign(timezone=timezone)
    hours.insert(0, "hour", _local_hours(games, timezone)[[one.rows[0] for one in hours.index]].astype(int))
    tables = {"timing": table[~is_single_hour].drop(columns="colour"), "hours": hours}
    return Found(tables, answers=[_sessions_answer(search), _hours_answer(search.of_kind("hour"), timezone)])


def _sessions_answer(search: ForwardSelection) -> Answer:
    rows = search.of_kind("session")
    answer = _answer(_SESSIONS_QUESTION, rows, "No sign of either", ("sessions",), ("timing",))
    doubtful = [one for one in rows.dropna(subset="elo").index if isinstance(one, sessions.DoubtfulPlace)]
    if not doubtful:
        return answer
    note = "When you stop seems to go with your form, so your long sessions may not be usual days."
    if not rows["clear"].any():
        effects = {one: one.effect_at_one_length(search.baseline) for one in doubtful}
        place, effect = min(effects.items(), key=lambda pair: pair[1].p_value)
        if effect.p_value < _P_VALUE_OF_A_DOUBT:
            detail = (
                f"{note} If you stop because of how you are playing, then {_in_a_sentence(place.name)} "
                f"would be {elo_text(effect.value, effect.lower, effect.upper, '+z.0f')}. If you stop "
                "because of the results, that does not hold. Sessions whose length you fix beforehand would "
                "settle it."
            )
            return replace(answer, headline="That cannot be told from when you stop", detail=detail)
    return replace(answer, detail=f"{answer.detail} {note} The figures allow for that.")


def _hours_answer(rows: pd.DataFrame, timezone: str) -> Answer:
    ranked = _largest_first(rows)
    chart = "hour-by-hour" if len(ranked) and ranked.index[0].is_variation else "hours"
    question, if_nothing = "At what hour am I at my best?", "No time of day stands out"
    answer = _answer(question, rows, if_nothing, (chart,), ("hours",))
    zone = "Hours are in UTC; --timezone sets your own." if timezone == "UTC" else f"Hours are in {timezone}."
    return replace(answer, detail=joined(answer.detail, zone))


def _largest_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Those that stand out, or else all that are known."""
    rows = rows[rows["clear"]] if rows["clear"].any() else rows.dropna(subset="elo")
    return rows.iloc[np.argsort(-rows["elo"].abs().to_numpy(), kind="stable")]


def _answer(
    question: str, rows: pd.DataFrame, if_nothing: str, charts: tuple[str, ...], tables: tuple[str, ...]
) -> Answer:
    ranked = _largest_first(rows)
    if ranked.empty:
        return replace(cannot_say(question, "Too few games to compare"), tables=tables)
    row, *others = ranked.to_dict("records")
    if not row["clear"]:
        detail = (
            f"Furthest from your usual level: {_in_a_sentence(row['name'])}. You score "
            f"{against_expectation(row)}. That could be chance, since one of them has to be furthest, and a "
            "good or bad day sways many games at once."
        )
        return Answer(
            question, if_nothing, detail, 0.2, "unsure", charts=charts, tables=tables, is_empty=True
        )
    headline = f"{'Best' if row['elo'] > 0 else 'Worst'}: {_in_a_sentence(row['name'])}"
    detail = f"Against your other games, that is {in_words(row)}."
    detail = joined(detail, *(f"{other['name']}: {in_words(other)}." for other in others))
    return Answer(question, headline, detail, charts=charts, tables=tables)


def _in_a_sentence(name: str) -> str:
    return name[0].lower() + name[1:]
