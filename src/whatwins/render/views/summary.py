from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import bars, columns, leave_out, lines
from whatwins.render.marks import PALETTE, mark, noted, number, plot
from whatwins.render.view import Chart, Column, Spec, TableView
from whatwins.render.views.shared import DATE, GAMES, PLAYER, RATING, SHARE
from whatwins.result import Result
from whatwins.studies.shared.time_controls import pool_name

_LONG_SESSION = 50
_CLOCK = Column("clock", "Time control")

TABLES = {
    "players": TableView(
        "Players",
        (
            PLAYER,
            GAMES,
            Column("score", format=".1%"),
            Column("last_rating", "Rating at last game", "d"),
            Column("sessions", format=",.0f"),
            Column("in_session_share", "In a session", ".0%"),
            Column("rematch_share", "Rematches", ".0%"),
        ),
        terminal_rows=15,
    ),
    "time_controls": TableView("Time controls", (_CLOCK, Column("speed"), GAMES, SHARE), terminal_rows=6),
    "endings": TableView("How the games end", (Column("ending"), GAMES, SHARE), terminal_rows=8),
    "results": TableView("Results", (Column("result"), GAMES, SHARE)),
    "player_time_controls": TableView("Games by player and time control", (PLAYER, _CLOCK, GAMES)),
    "ratings": TableView(
        "Ratings over time",
        (PLAYER, Column("pool"), Column("game_in_pool"), Column("started_at", "Date", "%Y-%m-%d"), RATING),
        note="The 40 most active players, at 200 games in each pool and at the two ends of each month.",
        on_page=False,
    ),
    "gaps": TableView("Time from one game's start to the next", on_page=False),
    "session_lengths": TableView("Session lengths", on_page=False),
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    if len(tables.get("ratings", ())):
        yield _rating_curves(tables["ratings"])
    if len(tables.get("gaps", ())):
        yield Chart("gaps", "Time between the starts of successive games", _gaps(tables["gaps"]))
        yield Chart("session-lengths", "Games in a session", _session_lengths(tables["session_lengths"]))
    by_clock = tables["time_controls"].groupby("clock", as_index=False, sort=False)[["games", "share"]].sum()
    yield _shares("time-controls", "The commonest time controls", by_clock, _CLOCK)
    yield _shares("endings", "How the games end", tables["endings"], Column("ending"))


def _rating_curves(ratings: pd.DataFrame) -> Chart:
    ratings = ratings.assign(curve=ratings["player"] + " (" + ratings["pool"].map(pool_name) + ")")
    curve = Column("curve", "Player")
    longest = ratings.groupby("curve")["game_in_pool"].max().nlargest(len(PALETTE)).index
    why = f"the chart has room for the {len(PALETTE)} with most games"
    ratings, left_out = leave_out(ratings, ~ratings["curve"].isin(longest), curve, why)
    return Chart("ratings", "Ratings over time", lines(ratings, DATE, RATING, colour=curve), left_out)


def _gaps(gaps: pd.DataFrame) -> Spec:
    ticks = {10: "10 s", 60: "1 min", 300: "5 min", 3600: "1 hour", 86_400: "1 day", 2_592_000: "30 days"}
    labels = " : ".join(f"datum.value == {seconds} ? '{label}'" for seconds, label in ticks.items()) + " : ''"
    since, games = Column("from_seconds", "Time since the last game began"), Column("games", format=",d")
    blocks: dict[str, Spec] = {
        "x": number(since, type="log", nice=False) | {"axis": {"values": list(ticks), "labelExpr": labels}},
        "x2": {"field": "to_seconds"},
        "y": number(games, zero=True),
        "y2": {"datum": 0},
    }
    span = Column("from_seconds", "Since the last game", ",.0f", "to_seconds", unit="seconds")
    return plot(gaps, mark("rect", blocks), tips=[span, games])


def _session_lengths(lengths: pd.DataFrame) -> Spec:
    is_cut = lengths["length"].max() > _LONG_SESSION
    lengths = lengths.groupby(lengths["length"].clip(upper=_LONG_SESSION))["sessions"].sum().reset_index()
    length = Column("length", "Games in the session", order=range(1, lengths["length"].max() + 1))
    spec = columns(lengths, length, Column("sessions", format=",d"))
    return noted(spec, f"{_LONG_SESSION} stands for {_LONG_SESSION} or more.") if is_cut else spec


def _shares(name: str, title: str, table: pd.DataFrame, label: Column) -> Chart:
    rare = pd.Series(range(len(table)), table.index) >= 10
    table, left_out = leave_out(table, rare, label, "rarer")
    spec = bars(table, label, Column("share", "Share of games", ".1%"), tips=[GAMES])
    return Chart(name, title, spec, left_out)
