"""What players ask about: playing on, and score against expectation by streak, place in session and hour."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from whatwins.games.histories import History
from whatwins.result import Answer, Found, sureness_of
from whatwins.stats.averages import FEWEST_GAMES, POWER_Z, Difference, Sample
from whatwins.stats.estimate import Z_95, Row
from whatwins.stats.runs import place_in_run
from whatwins.stats.streak_kernels import LONGEST_STREAK
from whatwins.studies.momentum.chess.screening import Screening, is_provisional, screen
from whatwins.studies.momentum.chess.streaks import (
    CONTRASTS,
    STREAKS,
    make_schedule,
    no_effect_band,
    tally_streaks,
)
from whatwins.studies.momentum.models import once_each
from whatwins.text import could_be_missed, points_text, signed_format

_FIRST_PLACES = np.array([1, 2, 3, 4, 5, 6, 11, 21, 41])
_PLACE_NAMES = np.array(["1", "2", "3", "4", "5", "6-10", "11-20", "21-40", "41+"])
_DAY_PARTS = ("00:00-05:59", "06:00-11:59", "12:00-17:59", "18:00-23:59")
_BAND_COLUMNS = ["band_centre", "band_lower", "band_upper", "steady_lower", "steady_upper"]
# Longer sessions are cut up, so that a history with no breaks still has an interval.
_LARGEST_CLUSTER = 50


def behaviour(
    history: History, timezone: str = "UTC", seed: int = 0, screening: Screening | None = None
) -> Found:
    """The tables that the history can support, of its selected games. Shares are fractions."""
    found = Found()
    surprise = _surprises(history)
    rated, cluster = surprise.rows, surprise.cluster
    # A provisional rating gives no fair expectation.
    settled = surprise.where(history.timed & ~is_provisional(history))
    timed, place = history.timed, place_in_run(history.starts_session)
    has_runs = (rated & (place > 0)).sum() >= FEWEST_GAMES
    has_breaks = (history.starts_session & ~history.starts_player).any()

    differences = []
    if has_runs:
        _add_streaks(found, screening or screen(history), np.random.default_rng(seed))
    if has_runs and has_breaks:
        differences.append(_add_playing_on(found, history, cluster, timed))
        differences.append(_add_places(found, history, settled, place))
    if settled.rows.sum() >= FEWEST_GAMES:
        differences += _add_hours(found, history, settled, timezone)
    if differences:
        found.tables["behaviour_differences"] = pd.DataFrame(differences)
    return found


def _surprises(history: History) -> Sample:
    rated = once_each(history, history.selected & np.isfinite(history.rating_gap))
    cluster = np.cumsum(place_in_run(history.starts_session) % _LARGEST_CLUSTER == 0)
    return Sample(history.score - history.expected_score, history.ladder, cluster, rated)


def _score_table(history: History, surprise: Sample, name: str, groups: np.ndarray) -> pd.DataFrame:
    table = surprise.means(groups).rename(columns={"group": name, "mean": "excess"})
    scores = pd.Series(history.score[surprise.rows]).groupby(groups[surprise.rows]).mean().to_numpy()
    table.insert(2, "score", scores)
    table.insert(3, "expected", scores - table["excess"])
    return table


def _add_streaks(found: Found, screening: Screening, rng: np.random.Generator) -> None:
    """Of the games that the verdict rests on: replays imitate neither tournaments nor new accounts."""
    history = screening.history
    surprise = _surprises(history)
    schedule = make_schedule(history, surprise.rows)
    real = tally_streaks(schedule, history.score)
    bands = pd.DataFrame(np.nan, range(len(real.figures)), _BAND_COLUMNS)
    if not screening.obstacle:
        band = no_effect_band(schedule, history.score, rng, form=True)
        steady = no_effect_band(schedule, history.score, rng, form=False)
        bands[:] = np.column_stack([band.centre, band.lower, band.upper, steady.lower, steady.upper])
    games = np.bincount(real.streaks[surprise.rows] - STREAKS[0], minlength=len(STREAKS))
    sides = [[games @ side for side in pair if side is not None] for pair in CONTRASTS.values()]
    bands.loc[np.append(games, [min(counts) for counts in sides]) < FEWEST_GAMES] = np.nan

    streaks = _score_table(history, surprise, "streak", real.streaks.astype(int))
    streaks.insert(1, "after", streaks["streak"].map(streak_name))
    found.tables["streaks"] = streaks.join(bands.iloc[: len(STREAKS)].set_index(STREAKS), on="streak")
    contrasts = pd.DataFrame(
        {"after": list(CONTRASTS), "games": map(sum, sides), "excess": real.figures[len(STREAKS) :]}
    ).join(bands.iloc[len(STREAKS) :].reset_index(drop=True))
    found.tables["streak_contrasts"] = contrasts
    if screening.obstacle:
        found.findings.append("Streaks get no band either, since replays could not imitate these games.")
    else:
        found.findings.extend(streak_findings(contrasts))


def _add_playing_on(found: Found, history: History, cluster: np.ndarray, timed: np.ndarray) -> dict:
    # What followed a player's last game is unknown.
    known = history.selected & timed & ~np.roll(history.starts_player, -1)
    goes_on = Sample(~np.roll(history.starts_session, -1), history.ladder, cluster, known)
    table = goes_on.shares(history.score).rename(columns={"group": "after", "mean": "played_on"})[::-1]
    table["after"] = table["after"].map({1: "win", 0.5: "draw", 0: "loss"})
    found.tables["playing_on"] = table.reset_index(drop=True)
    difference = goes_on.where(history.score != 0.5).difference(history.score == 1)
    found.findings.append(playing_on_finding(table, difference))
    found.answers.extend(playing_on_answer(difference))
    return {"term": "playing on: win minus loss", **difference._asdict()}


def _add_places(found: Found, history: History, surprise: Sample, place: np.ndarray) -> dict:
    table = _score_table(history, surprise, "place", np.searchsorted(_FIRST_PLACES, place + 1, "right") - 1)
    found.tables["session_places"] = table.assign(place=_PLACE_NAMES[table["place"]])
    difference = _first_against_second(surprise, place)
    found.findings.append(first_game_finding(difference))
    found.answers.extend(first_game_answer(difference))
    return {"term": "score: first game minus second", **difference._asdict()}


def _first_against_second(surprise: Sample, place: np.ndarray) -> Difference:
    """With second games adjusted to an average first result.

    Someone who stops after a loss plays second games mostly on good days, which would pass for warming up.
    """
    first, second = surprise.rows & (place == 0), surprise.rows & (place == 1)
    if min(first.sum(), second.sum()) < FEWEST_GAMES:
        return Difference(int(first.sum() + second.sum()))
    earlier = np.nan_to_num(np.roll(surprise.values, 1) - surprise.values[first].mean())
    centred = earlier[second] - earlier[second].mean()
    spread = max(centred @ centred, 1)
    carried_over = centred @ surprise.values[second] / spread
    doubt = abs(earlier[second].mean()) * surprise.values[second].std() / np.sqrt(spread)
    adjusted = surprise.values - second * carried_over * earlier
    return replace(surprise, values=adjusted, rows=first | second).difference(first, other_error=doubt)


def _add_hours(found: Found, history: History, surprise: Sample, timezone: str) -> list[dict]:
    hour = np.zeros(len(history), int)
    starts = pd.DatetimeIndex(history.time[surprise.rows].astype("datetime64[s]"), tz="UTC")
    hour[surprise.rows] = starts.tz_convert(ZoneInfo(timezone)).hour
    found.tables["hours"] = _score_table(history, surprise, "hour", hour).assign(timezone=timezone)
    # The most striking of the four will be reported, so their intervals must hold together.
    parts = {
        name: surprise.difference(hour // 6 == part, tries=len(_DAY_PARTS))
        for part, name in enumerate(_DAY_PARTS)
    }
    found.findings.append(hour_finding(parts, timezone))
    found.answers.extend(hour_answer(parts, timezone))
    return [{"term": f"score: {name} minus other hours", **part._asdict()} for name, part in parts.items()]


# Playing on, the first game and the hour are asked of every history, so chance has three tries.
_SIDE_QUESTIONS = 3
_MAY_BE_CHANCE = f"As one of {_SIDE_QUESTIONS} side questions, that could be chance."


def streak_name(streak: int) -> str:
    if streak == 0:
        return "no streak"
    one, several = ("win", "wins") if streak > 0 else ("loss", "losses")
    or_more = "+" if abs(streak) == LONGEST_STREAK else ""
    return f"{abs(streak)}{or_more} {one if abs(streak) == 1 else several}"


def streak_findings(contrasts: pd.DataFrame) -> Iterator[str]:
    last_result, losses, _ = contrasts.to_dict("records")
    if np.isnan(last_result["band_lower"]):
        yield "Too few games in a row to tell whether streaks matter."
        return
    yield f"Against expectation, scores after a win and after a loss differ by {_in_band(last_result)}"
    if not np.isnan(losses["band_lower"]):
        yield f"After {losses['after']} in a row, the score differs from expectation by {_in_band(losses)}"


def _in_band(row: Row) -> str:
    excess, lower, upper = (100 * row[name] for name in ("excess", "band_lower", "band_upper"))
    number_format = signed_format((excess - lower) / 2, (excess - upper) / 2)
    opening = f"{excess:{number_format}} percentage points. That is"
    band = f"the {lower:{number_format}} to {upper:{number_format}} that form and moving ratings give"
    if lower <= excess <= upper:
        error = (upper - lower) / (2 * Z_95)
        return f"{opening} within {band} with no effect. {could_be_missed((Z_95 + POWER_Z) * error)}"
    return (
        f"{opening} {'above' if excess > upper else 'below'} {band} with no effect (95% band). The band "
        "knows no form that changes within a session, so go by the verdict."
    )


def playing_on_finding(table: pd.DataFrame, difference: Difference) -> str:
    if np.isnan(difference.estimate):
        return "Too few games to tell whether playing on depends on the result."
    shares = table.set_index("after")["played_on"]
    doubt = f" {_MAY_BE_CHANCE}" if _is_clear(difference) and not _stands_out(difference) else ""
    return (
        f"The session goes on after {shares['win']:.0%} of wins and {shares['loss']:.0%} of losses. For the "
        "same player in the same rating pool, that chance after a win differs from that after a loss by "
        f"{_size(difference)}.{doubt}"
    )


def playing_on_answer(difference: Difference) -> Iterator[Answer]:
    if _stands_out(difference):
        yield Answer(
            "Do sessions end on a win or on a loss?",
            f"Sessions end more often on a {'loss' if difference.estimate > 0 else 'win'}",
            f"After a win rather than a loss, the chance of playing on differs by {_size(difference)}.",
            weight=0.3,
            sureness=sureness_of(difference.lower, difference.upper),
            charts=("playing-on-difference", "playing-on"),
            tables=("playing_on",),
        )


def first_game_finding(difference: Difference) -> str:
    if np.isnan(difference.estimate):
        return "Too few games to tell whether a session's first game goes differently."
    if not _is_clear(difference):
        return (
            f"A session's first game does not clearly differ from its second: {_size(difference)}. "
            f"{could_be_missed(100 * difference.detectable, 'A difference')}"
        )
    how = "worse" if difference.estimate < 0 else "better"
    if not _stands_out(difference):
        return f"A session's first game may go {how} than its second: {_size(difference)}. {_MAY_BE_CHANCE}"
    return f"Against expectation, a session's first game goes {how} than its second: {_size(difference)}."


def first_game_answer(difference: Difference) -> Iterator[Answer]:
    if _stands_out(difference):
        yield Answer(
            "Does a session's first game go differently?",
            f"A session's first game goes {'worse' if difference.estimate < 0 else 'better'} than its second",
            f"Against what the ratings expect, its score differs by {_size(difference)}.",
            weight=0.4,
            sureness=sureness_of(difference.lower, difference.upper),
            charts=("first-game", "session-places"),
            tables=("session_places",),
        )


def hour_finding(parts: Mapping[str, Difference], timezone: str) -> str:
    if (name := _most_striking(parts)) is None:
        return "Too few games at different hours to tell whether the time of day matters."
    part = parts[name]
    measured = (
        f"{name} {timezone}, the quarter of the day that stands out most, differs from the rest by "
        f"{_size(part)}. The interval is widened for having picked one of four."
    )
    if _stands_out(part):
        return f"The score differs by time of day: {measured}"
    if _is_clear(part):
        return f"The score may differ by time of day: {measured} {_MAY_BE_CHANCE}"
    return f"No difference by time of day shows: {measured} {could_be_missed(100 * part.detectable, 'A gap')}"


def hour_answer(parts: Mapping[str, Difference], timezone: str) -> Iterator[Answer]:
    if (name := _most_striking(parts)) and _stands_out(part := parts[name]):
        yield Answer(
            "Does the time of day matter?",
            f"Games begun at {name} go {'worse' if part.estimate < 0 else 'better'}",
            f"Against what the ratings expect, the score then ({timezone}) differs from the rest of the day "
            f"by {_size(part)}.",
            weight=0.3,
            sureness=sureness_of(part.lower, part.upper),
            warning="Opponents differ by the hour too.",
            charts=("day-parts", "hours"),
            tables=("hours",),
        )


def _most_striking(parts: Mapping[str, Difference]) -> str | None:
    known = {name: part for name, part in parts.items() if part.upper > part.lower}
    heights = {name: abs(part.estimate) / (part.upper - part.lower) for name, part in known.items()}
    return max(heights, key=heights.__getitem__, default=None)


def _is_clear(difference: Difference) -> bool:
    return difference.lower > 0 or difference.upper < 0


def _stands_out(difference: Difference) -> bool:
    return difference.p_value < 0.05 / _SIDE_QUESTIONS


def _size(difference: Difference) -> str:
    return points_text(100 * difference.estimate, 100 * difference.lower, 100 * difference.upper)
