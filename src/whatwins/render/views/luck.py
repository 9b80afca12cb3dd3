"""The luck of the pairing, within the momentum study's page."""

from collections.abc import Iterator, Mapping

import pandas as pd

from whatwins.render.charting import intervals, leave_out, points
from whatwins.render.view import Chart, Column, TableView
from whatwins.studies.momentum.tables import Outcome

_GROUPS = (Column("cohort"), Column("subset"))
_PAIRS = Column("pairs", "Pairs of games")
_LAG = Column("lag", "Games after the win", "d")
_SIZE = (
    Column("points", format="+z.1f"),
    Column("points_lower", "95% interval", "+z.1f", upper="points_upper"),
    Column("elo", format="+z.0f"),
)
CHANGE = Column(
    "points",
    "Chance of winning",
    "+z.1f",
    unit="percentage points",
    interval=("points_lower", "points_upper"),
)
_POINTS = "Points are percentage points in the chance of winning, after a win rather than a loss."
_TESTS = {"last_surprise": "last result", "session_form": "session's form", "recent_form": "recent form"}
_BY = {"break": "the break before the next game", "rating": "rating", "speed": "speed"}

_IF_BALANCED = "They mean nothing where the pool fails a test of balance."


def _holds(tables: Mapping[str, pd.DataFrame]) -> bool:
    """Whether all the games together give an estimate, and pass the tests of balance."""
    balance = _overall(tables["balance"])
    fails = ((balance["games"] == "pool") & (balance["outcome"] == Outcome.FAILS)).any()
    return bool(_overall(tables["lags"])["points"].notna().any() and not fails)


TABLES = {
    "lags": TableView(
        "The luck of the pairing: what a win causes",
        (*_GROUPS, _LAG, _PAIRS, *_SIZE),
        f"{_POINTS} {_IF_BALANCED}",
        terminal_rows=10,
        in_terminal=_holds,
    ),
    "balance": TableView(
        "Is the pairing really luck?",
        (
            *_GROUPS,
            Column("games"),
            Column("test", "Against the", shown_as=_TESTS),
            Column("pairs", "Pairings"),
            Column("statistic", "Standard errors", "+z.1f"),
            Column("outcome"),
        ),
        "An opponent who is easier by luck says nothing about how the player was doing before. Only the "
        "pool's games are used; those of tournaments are tested for comparison.",
        terminal_rows=6,
    ),
    "luck_groups": TableView(
        "What a win causes in the next game, by rating, speed and break",
        (*_GROUPS, Column("by"), Column("group"), _PAIRS, *_SIZE, Column("balanced")),
        f"{_POINTS} A break runs from the end of one game to the start of the next.",
    ),
    "luck_outcomes": TableView(
        "What else a win causes",
        (
            *_GROUPS,
            Column("outcome"),
            Column("pairs", "Games"),
            Column("estimate", "Change", "+z.1f"),
            Column("lower", "95% interval", "+z.1f", upper="upper"),
            Column("unit"),
        ),
        f"Changes are after a win rather than a loss. {_IF_BALANCED}",
    ),
}


def charts(tables: Mapping[str, pd.DataFrame]) -> Iterator[Chart]:
    """Of all the games together. Nothing is drawn where the pool fails a test of balance."""
    if "lags" not in tables or not _holds(tables):
        return
    lags, groups = _overall(tables["lags"]), _overall(tables["luck_groups"])
    yield Chart(
        "luck-fading",
        "What a win causes in each later game of the session",
        points(lags, _LAG, CHANGE, order=list(lags["lag"]), reference=0, tips=[_PAIRS]),
        "A win rather than a loss, measured by the luck of meeting an easier or a harder opponent.",
    )
    for by, words in _BY.items():
        rows, label = groups[groups["by"] == by], Column("group", by.capitalize())
        rows, note = leave_out(rows, ~rows["balanced"], label, "the pairing is not luck")
        if rows["points"].count() > 1:
            title = f"What a win causes in the next game, by {words}"
            yield Chart(f"luck-by-{by}", title, intervals(rows, label, CHANGE, tips=[_PAIRS]), note)


def _overall(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.filter(["cohort", "subset"]).isna().all(axis=1)]
