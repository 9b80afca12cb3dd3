"""Where a player's points go: the tables and the chart."""

from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import intervals
from whatwins.render.view import Chart, Column, TableView, counted_games, estimate
from whatwins.render.views.shared import DATE
from whatwins.result import Result

_NAMES = {name: name.capitalize() for name in ("opening", "middlegame", "endgame", "clock", "in all")}
_PART = Column("phase", "Part", shown_as=_NAMES)
_ELO = estimate("elo", "Elo", "+z.0f")
_POINTS = Column("points", "Points", "+z,.1f")

TABLES = {
    "phases": TableView(
        "Where your points go",
        (
            _PART,
            _ELO,
            _POINTS,
            Column("reached", "Games that got there", ",d"),
            Column("clear", "Stands out", shown_as={"no": ""}),
        ),
        "Points are those that you scored beyond what the ratings expected, a win counting 1. Your rating "
        "follows your results, so what one part earns, another tends to cost. The clock has what was won or "
        "lost on time beyond what the position deserved and, with clock times, what a lead on the clock did "
        "to later play; its games are those that ended on time. An interval is stretched to zero if, among "
        "several, it could have missed zero by luck.",
    ),
    "phases_total": TableView(
        "All the parts together",
        (
            Column("games", format=",d"),
            Column("score", format=".1%"),
            Column("expected", format=".1%"),
            _POINTS,
            _ELO,
            Column("first_game", format=DATE.format),
            Column("last_game", format=DATE.format),
            Column("evaluated_by"),
        ),
        "Games on a provisional rating, without moves or from a set-up position are left out.",
    ),
}


def charts(result: Result) -> Iterator[Chart]:
    if "phases" not in result.tables:
        return
    total = result.tables["phases_total"].assign(phase="in all")
    shown = ["phase", "elo", "lower", "upper", "points"]
    rows = pd.concat([result.tables["phases"][shown], total[shown]], ignore_index=True)
    value = estimate("elo", "Lost or won", "+z.0f", unit="Elo")
    spec = intervals(rows, _PART, value, signed=True, tips=[_POINTS])
    games = counted_games(result, int(total["games"].iloc[0]))
    yield Chart("phases", "Where your points go", spec, games=games)
