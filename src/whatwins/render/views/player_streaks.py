"""One player's score after runs of losses and of wins."""

from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import leave_out
from whatwins.render.marks import BLUE, GREY, category, mark, noted, number, plot, span
from whatwins.render.view import Chart, Column, Spec, TableView, counted_games, estimate
from whatwins.result import Result

_AFTER, _GAMES = Column("after"), Column("games", format=",d")
_SCORE = estimate("score", "You score", ".1%", "score_", reference=None)
_EXPECTED = Column("expected", "Ratings expect", ".1%")
_USUAL = Column("usual_lower", "At usual strength", ".1%", "usual_upper")

TABLES = {
    "streaks": TableView(
        "Your score after a streak",
        (_AFTER, _GAMES, _SCORE, _EXPECTED, _USUAL, Column("worse", "Clearly worse", shown_as={"no": ""})),
        "A draw or a break ends a streak. A streak moves your rating, so even at your usual strength you "
        "would beat it after losses and fall short of it after wins. Chance would keep you within that range "
        "19 times in 20. Only any loss, and the longest run with enough games, can be called worse.",
    )
}


def charts(result: Result) -> Iterator[Chart]:
    table = result.tables.get("streaks")
    if table is not None and table["lower"].notna().any():
        shown, left_out = leave_out(table, table["lower"].isna(), _AFTER, "too few games")
        games = counted_games(result, int(shown["games"].sum()))
        note = "The bars are 95% intervals."
        yield Chart("streaks", "Your score after a streak", noted(_streaks(shown), left_out), note, games)


def _streaks(table: pd.DataFrame) -> Spec:
    shades = {"You score": BLUE, "The ratings expect": GREY}
    scale = {"domain": list(shades), "range": list(shades.values())}
    layers = dict(zip(("own", "ratings"), shades, strict=True))
    own, ratings = (
        {"y": category(_AFTER, title=None), "color": {"field": layer, "title": None, "scale": scale}}
        for layer in layers
    )
    axis = Column("score", "Score in the next game", ".0%")
    return plot(
        table.assign(**layers),
        mark("rule", {**own, **span("x", axis, "score_lower", "score_upper")}, strokeWidth=2, opacity=0.55),
        mark("tick", {**ratings, "x": number(axis, "expected")}, thickness=3, size=18, opacity=1),
        mark("circle", {**own, "x": number(axis)}, size=80, opacity=1),
        tips=[_AFTER, _SCORE, _EXPECTED, _USUAL, _GAMES],
        height=24 * len(table),
    )
