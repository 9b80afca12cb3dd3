"""What players ask about: playing on, and score against expectation by streak, place in session and hour."""

from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from whatwins.result import Answer
from whatwins.studies.momentum.behaviour import findings as words
from whatwins.studies.momentum.behaviour.averages import FEWEST_GAMES, Difference, Sample
from whatwins.studies.momentum.behaviour.streak_band import (
    CONTRASTS,
    STREAKS,
    make_schedule,
    no_effect_band,
    tally_streaks,
)
from whatwins.studies.momentum.covariates import once_each, place_in_run
from whatwins.studies.momentum.history import History
from whatwins.studies.momentum.screening import Screening, is_provisional, screen

_FIRST_PLACES = np.array([1, 2, 3, 4, 5, 6, 11, 21, 41])
_PLACE_NAMES = np.array(["1", "2", "3", "4", "5", "6-10", "11-20", "21-40", "41+"])
_DAY_PARTS = ("00:00-05:59", "06:00-11:59", "12:00-17:59", "18:00-23:59")
_BAND_COLUMNS = ["band_centre", "band_lower", "band_upper", "steady_lower", "steady_upper"]
# Longer sessions are cut up, so that a history with no breaks still has an interval.
_LARGEST_CLUSTER = 50


@dataclass(frozen=True)
class Behaviour:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)


def behaviour(
    history: History, timezone: str = "UTC", seed: int = 0, screening: Screening | None = None
) -> Behaviour:
    """The tables that the history can support, of its selected games. Shares are fractions."""
    found = Behaviour()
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


def _add_streaks(found: Behaviour, screening: Screening, rng: np.random.Generator) -> None:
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
    streaks.insert(1, "after", streaks["streak"].map(words.streak_name))
    found.tables["streaks"] = streaks.join(bands.iloc[: len(STREAKS)].set_index(STREAKS), on="streak")
    contrasts = pd.DataFrame(
        {"after": list(CONTRASTS), "games": map(sum, sides), "excess": real.figures[len(STREAKS) :]}
    ).join(bands.iloc[len(STREAKS) :].reset_index(drop=True))
    found.tables["streak_contrasts"] = contrasts
    if screening.obstacle:
        found.findings.append("Streaks get no band either, since replays could not imitate these games.")
    else:
        found.findings.extend(words.streak_findings(contrasts))


def _add_playing_on(found: Behaviour, history: History, cluster: np.ndarray, timed: np.ndarray) -> dict:
    # What followed a player's last game is unknown.
    known = history.selected & timed & ~np.roll(history.starts_player, -1)
    goes_on = Sample(~np.roll(history.starts_session, -1), history.ladder, cluster, known)
    table = goes_on.shares(history.score).rename(columns={"group": "after", "mean": "played_on"})[::-1]
    table["after"] = table["after"].map({1: "win", 0.5: "draw", 0: "loss"})
    found.tables["playing_on"] = table.reset_index(drop=True)
    difference = goes_on.where(history.score != 0.5).difference(history.score == 1)
    found.findings.append(words.playing_on_finding(table, difference))
    found.answers.extend(words.playing_on_answer(difference))
    return {"term": "playing on: win minus loss", **difference._asdict()}


def _add_places(found: Behaviour, history: History, surprise: Sample, place: np.ndarray) -> dict:
    table = _score_table(history, surprise, "place", np.searchsorted(_FIRST_PLACES, place + 1, "right") - 1)
    found.tables["session_places"] = table.assign(place=_PLACE_NAMES[table["place"]])
    difference = _first_against_second(surprise, place)
    found.findings.append(words.first_game_finding(difference))
    found.answers.extend(words.first_game_answer(difference))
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


def _add_hours(found: Behaviour, history: History, surprise: Sample, timezone: str) -> list[dict]:
    hour = np.zeros(len(history), int)
    starts = pd.DatetimeIndex(history.time[surprise.rows].astype("datetime64[s]"), tz="UTC")
    hour[surprise.rows] = starts.tz_convert(ZoneInfo(timezone)).hour
    found.tables["hours"] = _score_table(history, surprise, "hour", hour).assign(timezone=timezone)
    # The most striking of the four will be reported, so their intervals must hold together.
    parts = {
        name: surprise.difference(hour // 6 == part, tries=len(_DAY_PARTS))
        for part, name in enumerate(_DAY_PARTS)
    }
    found.findings.append(words.hour_finding(parts, timezone))
    found.answers.extend(words.hour_answer(parts, timezone))
    return [{"term": f"score: {name} minus other hours", **part._asdict()} for name, part in parts.items()]
