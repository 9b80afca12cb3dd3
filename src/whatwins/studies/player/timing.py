"""When the player is at their best: the place in a session, the hour, and tournaments."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from whatwins.result import Answer, Found
from whatwins.studies.player.comparing import cannot_say, in_words, record, shrunk_columns
from whatwins.studies.player.leaks import ForwardSelection, GameSet
from whatwins.text import joined

PLACES = {
    "First game of a session": (1, 1),
    "Games 2 to 4 of a session": (2, 4),
    "Games 5 to 10 of a session": (5, 10),
    "Long sessions, from game 11": (11, np.inf),
}
_HOURS_IN_A_BLOCK = 4
# With form that varies by 70 Elo, this many games say as much about a session's form as knowing that does.
_GAMES_LIKE_THE_PRIOR = 25
_QUESTION = "When am I at my best?"


def _local_hours(games: pd.DataFrame, timezone: str) -> np.ndarray:
    """NaN where the time of day is unknown or, as in correspondence, means nothing."""
    starts = games["started_at"].where(games["timed"])
    return starts.dt.tz_localize("UTC").dt.tz_convert(ZoneInfo(timezone)).dt.hour.to_numpy(float)


def _earlier_results_controls(games: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The session's earlier results, as a sign of form and as what has moved the rating.

    One who stops after a loss plays on mostly on good days, which would pass for warming up. Those days also
    lift their rating, so the first game's result is measured from that of an average first game.
    """
    surprise, place = games["earlier_surprise"].to_numpy(), games["place"].fillna(1).to_numpy()
    first_games = (games["score"] - games["expected"])[games["place"] == 1]
    beyond_usual = surprise - (place > 1) * (first_games.mean() if len(first_games) else 0)
    return 4 * beyond_usual / (place - 1 + _GAMES_LIKE_THE_PRIOR), surprise / 10


def _provisional_control(games: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """A provisional rating gives no fair expectation, so such games get a level of their own."""
    return (games["provisional"].to_numpy(),) if games["provisional"].any() else ()


def game_sets(games: pd.DataFrame, timezone: str) -> list[GameSet]:
    provisional = _provisional_control(games)
    controls = (*_earlier_results_controls(games), *provisional)
    found = [
        GameSet("session", name, np.flatnonzero(games["place"].between(*span)), controls=controls)
        for name, span in PLACES.items()
    ]
    block = _local_hours(games, timezone) // _HOURS_IN_A_BLOCK * _HOURS_IN_A_BLOCK
    zone = " UTC" if timezone == "UTC" else ""
    for start in range(0, 24, _HOURS_IN_A_BLOCK):
        name = f"Games from {start:02d}:00 to {start + _HOURS_IN_A_BLOCK:02d}:00{zone}"
        found.append(GameSet("hour", name, np.flatnonzero(block == start), controls=provisional))
    return [*found, GameSet("tournament", "Tournament games", np.flatnonzero(games["tournament"]))]


def analyse(games: pd.DataFrame, search: ForwardSelection, timezone: str) -> Found:
    table = search.of_kind("session", "hour", "tournament").drop(columns="colour")
    if not games["timed"].any():
        why = "Warming up, long sessions and the hour need live games with their times of day."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", why)])
    tables = {"timing": table, "hours": _hours(games, search, timezone)}
    sessions, hours = table[table["kind"] == "session"], table[table["kind"] == "hour"]
    zone = "Hours are in UTC; --timezone sets your own." if timezone == "UTC" else f"Hours are in {timezone}."
    answers = [
        _answer("Do I need to warm up, or tire?", sessions, "No sign of either", "", "sessions", "timing"),
        _answer("At what hour am I at my best?", hours, "No time of day stands out", zone, "hours", "hours"),
    ]
    return Found(tables, answers=answers)


def _hours(games: pd.DataFrame, search: ForwardSelection, timezone: str) -> pd.DataFrame:
    baseline = search.baseline_with(lambda found: found.kind != "hour").adding(*_provisional_control(games))
    hours = _local_hours(games, timezone)
    played = np.unique(hours[~np.isnan(hours)]).astype(int)
    table = pd.DataFrame({"hour": hour, **record(games, hours == hour)} for hour in played)
    effects = [baseline.effect(hours == hour) for hour in played]
    return table.assign(**shrunk_columns(effects), timezone=timezone)


def _answer(question: str, rows: pd.DataFrame, if_nothing: str, note: str, chart: str, table: str) -> Answer:
    known = rows.dropna(subset="elo")
    if known.empty:
        return Answer(question, "Too few games to compare", note, 0.1, "unsure", tables=(table,))
    clear = known[known["clear"]]
    ranked = clear if len(clear) else known
    row = ranked.loc[ranked["elo"].abs().idxmax()]
    name = row["name"][0].lower() + row["name"][1:]
    if clear.empty:
        detail = f"The largest difference, {name}, is {in_words(row)}. Among so many, that could be chance."
        detail = joined(detail, note)
        return Answer(question, if_nothing, detail, 0.2, "unsure", charts=(chart,), tables=(table,))
    headline = f"{'Best' if row['elo'] > 0 else 'Worst'}: {name}"
    detail = f"Against your other games, that is {in_words(row)}."
    return Answer(question, headline, joined(detail, note), charts=(chart,), tables=(table,))
