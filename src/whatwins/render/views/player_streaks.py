"""One player's score after runs of losses and of wins."""

from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import leave_out
from whatwins.render.marks import BLACK, BLUE, GREY, category, mark, noted, number, plot, span
from whatwins.render.view import Chart, Column, Spec, TableView, counted_games
from whatwins.result import Result

_AFTER, _GAMES = Column("after"), Column("games", format=",d")
_SCORE = Column("score", "You score", ".1%")
_EXPECTED = Column("expected", "Ratings expect", ".1%")
_USUAL = Column("usual_lower", "At usual strength", ".1%", "usual_upper")

TABLES = {
    "streaks": TableView(
        "Your score after a streak",
        (_AFTER, _GAMES, _SCORE, _EXPECTED, _USUAL, Column("worse", "Clearly worse", shown_as={"no": ""})),
        "A draw or a break ends a streak. A streak moves your rating, so even at your usual strength you "
        "would beat it after losses and fall short of it after wins. Chance would keep you within that range "
        "19 times in 20. Only any loss, and the longest run with enough games, can be called worse. As for "
        "tilt, games in tournaments or on a provisional rating are left out if enough others remain.",
    )
}


def charts(result: Result) -> Iterator[Chart]:
    table = result.tables.get("streaks")
    if table is None or table["lower"].isna().all():
        return
    # The bar is what the answer judges by. Arenas have no usual range, and show the score's own interval.
    if table["usual_lower"].notna().any():
        bar, name = "usual", "At your usual strength"
        note = "At your usual strength, the dot would fall within its bar 19 times in 20."
    else:
        bar, name, note = "score", "95% interval", ""
    shown, left_out = leave_out(table, table[f"{bar}_lower"].isna(), _AFTER, "too few games")
    games = counted_games(result, int(shown["games"][shown["after"].str.startswith("any")].sum()))
    spec = noted(_streaks(shown, bar, name), left_out)
    yield Chart("streaks", "Your score after a streak", spec, note, games)


def _streaks(table: pd.DataFrame, bar: str, name: str) -> Spec:
    shades = {"You score": BLUE, name: GREY, "Ratings expect": BLACK}
    scale = {"domain": list(shades), "range": list(shades.values())}
    layers = dict(zip(("own", "bar", "ratings"), shades, strict=True))
    own, band, ratings = (
        {"y": category(_AFTER, title=None), "color": {"field": layer, "title": None, "scale": scale}}
        for layer in layers
    )
    axis = Column("score", "Score in the next game", ".0%")
    return plot(
        table.assign(**layers),
        mark(
            "rule", {**band, **span("x", axis, f"{bar}_lower", f"{bar}_upper")}, strokeWidth=10, opacity=0.6
        ),
        mark("tick", {**ratings, "x": number(axis, "expected")}, thickness=1.5, size=16, opacity=1),
        mark("circle", {**own, "x": number(axis)}, size=70, opacity=1),
        tips=[_AFTER, _SCORE, _EXPECTED, _USUAL, _GAMES],
        height=24 * len(table),
    )
