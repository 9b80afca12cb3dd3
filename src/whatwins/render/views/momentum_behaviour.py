"""The behaviour tables of the momentum study."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from whatwins.render.charting import intervals, leave_out, points
from whatwins.render.marks import BLUE, GREY, ORANGE, category, mark, noted, number, plot, rule
from whatwins.render.view import Chart, Column, Spec, TableView
from whatwins.result import Result

_SIGNED = "+z.1%"
_EXCESS = Column("excess", "Over expected", _SIGNED)
_INTERVAL = Column("lower", "95% interval", _SIGNED, "upper")
_SCORES = (Column("games"), Column("score", format=".1%"), _EXCESS, _INTERVAL)
_BANDS = (
    Column("band_lower", "No effect", _SIGNED, "band_upper"),
    Column("steady_lower", "No effect, no form", _SIGNED, "steady_upper"),
)
_BAND_NOTE = (
    "Judge a streak against the bands, not against zero. They hold 95% of replays of the same schedule with "
    "live ratings and no effect of results: one with as much form as these games show, and one with none. "
    "A mood that outlasts the next game is counted as form."
)
_PLACE_NOTE = (
    "Players choose when to stop. If they stop on bad days, late games look good without being easier."
)
_GAMES = Column("games")
_OVER_EXPECTED = Column(
    "excess", "Score over expected", "+z.1f", unit="percentage points", interval=("lower", "upper")
)
# The chart's name, what its terms contain, its title, its axis and its note.
_DIFFERENCES = (
    ("playing-on-difference", "playing on", "Playing on after a win rather than a loss", "Chance", ""),
    ("first-game", "first game", "A session's first game against its second", "Score", ""),
    (
        "day-parts",
        "other hours",
        "Each quarter of the day against the rest",
        "Score",
        "The intervals are widened so that all four hold together 95% of the time.",
    ),
)

TABLES = {
    "streaks": TableView(
        "Score after a streak", (Column("after"), Column("games"), _EXCESS, *_BANDS), _BAND_NOTE
    ),
    "streak_contrasts": TableView(
        "Streaks taken together", (Column("after"), Column("games"), _EXCESS, *_BANDS)
    ),
    "playing_on": TableView(
        "Playing on",
        (
            Column("after"),
            Column("games"),
            Column("played_on", format=".1%"),
            Column("lower", "95% interval", ".1%", "upper"),
        ),
    ),
    "session_places": TableView("Score by place in the session", (Column("place"), *_SCORES), _PLACE_NOTE),
    "hours": TableView("Score by hour", (Column("hour"), Column("timezone", "Time zone"), *_SCORES)),
    "behaviour_differences": TableView(
        "Differences within players",
        (Column("term", "Difference"), Column("estimate", format=_SIGNED), _INTERVAL),
        "The intervals of the four quarters of the day hold together.",
    ),
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    if "streaks" in tables and tables["streaks"]["band_lower"].notna().any():
        yield Chart("streaks", "Score after a streak", _streaks(tables["streaks"]), _BAND_NOTE)
    if "playing_on" in tables:
        share = Column("played_on", "Chance that the session goes on", ".1%", interval=("lower", "upper"))
        spec = intervals(tables["playing_on"], Column("after"), share, reference=None, tips=[_GAMES])
        yield Chart("playing-on", "Playing on", spec)
    if len(places := tables.get("session_places", ())):
        place = Column("place", "Place in the session")
        spec = points(
            _in_points(places), place, _OVER_EXPECTED, order=places["place"], reference=0, tips=[_GAMES]
        )
        yield Chart("session-places", TABLES["session_places"].title, spec, _PLACE_NOTE)
    if len(hours := tables.get("hours", ())):
        hour = Column("hour", "Hour of the start", unit=hours["timezone"].iloc[0])
        spec = points(_in_points(hours), hour, _OVER_EXPECTED, order=range(24), reference=0, tips=[_GAMES])
        yield Chart(
            "hours", TABLES["hours"].title, spec, "Of 24 intervals, one will often miss zero by chance."
        )
    if "behaviour_differences" in tables:
        yield from _differences(_in_points(tables["behaviour_differences"]))


def _differences(table: pd.DataFrame) -> Iterator[Chart]:
    """The very intervals that the findings give."""
    for name, term, title, axis, note in _DIFFERENCES:
        rows = table[table["term"].str.contains(term)]
        if rows["estimate"].notna().any():
            labels = rows["term"].str.replace(r"^[a-z ]+: | minus other hours", "", regex=True)
            value = replace(_OVER_EXPECTED, name="estimate", heading=axis)
            yield Chart(
                name, title, intervals(rows.assign(term=labels), Column("term", "Games"), value), note
            )


def _in_points(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: 100 * one if one.dtype.kind == "f" else one for name, one in table.items()})


def _streaks(table: pd.DataFrame) -> Spec:
    after, excess = Column("after", "Streak before the game"), replace(_OVER_EXPECTED, interval=None)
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
