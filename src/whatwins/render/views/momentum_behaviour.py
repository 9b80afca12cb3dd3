"""How the momentum study shows streaks and playing on."""

from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import intervals, leave_out
from whatwins.render.marks import BLUE, GREY, ORANGE, category, mark, noted, number, plot, rule
from whatwins.render.view import Chart, Column, Spec, TableView
from whatwins.result import Result

_SIGNED = "+z.1%"
_GAMES = Column("games")
_AGAINST_BANDS = (
    Column("after"),
    _GAMES,
    Column("excess", "Over expected", _SIGNED),
    Column("band_lower", "No effect", _SIGNED, "band_upper"),
    Column("steady_lower", "No effect, no form", _SIGNED, "steady_upper"),
)
_BAND_NOTE = (
    "Judge a streak against the bands, not against zero. They hold 95% of replays of the same schedule with "
    "live ratings and no effect of results: one with as much form as these games show, and one with none. "
    "A mood that outlasts the next game is counted as form."
)

TABLES = {
    "streaks": TableView("Score after a streak", _AGAINST_BANDS, _BAND_NOTE),
    "streak_contrasts": TableView("Streaks taken together", _AGAINST_BANDS),
    "playing_on": TableView(
        "Playing on",
        (
            Column("after"),
            _GAMES,
            Column("played_on", format=".1%"),
            Column("lower", "95% interval", ".1%", "upper"),
        ),
    ),
    "behaviour_differences": TableView(
        "Differences within players",
        (
            Column("term", "Difference"),
            Column("estimate", format=_SIGNED),
            Column("lower", "95% interval", _SIGNED, "upper"),
        ),
    ),
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    if "streaks" in tables and tables["streaks"]["band_lower"].notna().any():
        yield Chart("streaks", "Score after a streak", _streaks(tables["streaks"]), _BAND_NOTE)
    if len(tables.get("playing_on", ())):
        share = Column("played_on", "Chance that the session goes on", ".1%", interval=("lower", "upper"))
        spec = intervals(tables["playing_on"], Column("after"), share, reference=None, tips=[_GAMES])
        yield Chart("playing-on", "Playing on", spec)
    if "behaviour_differences" in tables and tables["behaviour_differences"]["estimate"].notna().any():
        row = _in_points(tables["behaviour_differences"]).assign(term="win minus loss")
        chance = Column("estimate", "Chance", "+z.1f", unit="percentage points", interval=("lower", "upper"))
        spec = intervals(row, Column("term", "Games"), chance)
        yield Chart("playing-on-difference", "Playing on after a win rather than a loss", spec)


def _in_points(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: 100 * one if one.dtype.kind == "f" else one for name, one in table.items()})


def _streaks(table: pd.DataFrame) -> Spec:
    after = Column("after", "Streak before the game")
    excess = Column("excess", "Score over expected", "+z.1f", unit="percentage points")
    table, left_out = leave_out(_in_points(table), table["band_lower"].isna(), after, "too few games")
    shades = {"No effect, with form": ORANGE, "No effect, no form": GREY, "These games": BLUE}
    scale = {"domain": list(shades), "range": list(shades.values())}
    layers = dict(zip(("with_form", "steady", "real"), shades, strict=True))
    with_form, steady, real = (
        {"y": category(after, title=None), "color": {"field": layer, "title": None, "scale": scale}}
        for layer in layers
    )
    spec = plot(
        table.assign(**layers),
        rule(x=0),
        mark(
            "bar",
            {**with_form, "x": number(excess, "band_lower"), "x2": {"field": "band_upper"}},
            height=16,
            opacity=0.45,
        ),
        mark(
            "bar", {**steady, "x": number(excess, "steady_lower"), "x2": {"field": "steady_upper"}}, height=5
        ),
        mark("circle", {**real, "x": number(excess)}, size=80, opacity=1),
        tips=[after, excess, Column("band_lower", "With no effect", "+z.1f", "band_upper"), _GAMES],
        height=24 * len(table),
    )
    return noted(spec, left_out)
