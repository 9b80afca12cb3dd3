from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.render.charting import intervals, leave_out
from whatwins.render.marks import BLUE, RED, mark, plot
from whatwins.render.view import Chart, Column, Spec, TableView, estimate
from whatwins.render.views import shared
from whatwins.render.views.shared import ELO, GAMES, TERM, elo_table
from whatwins.result import Result
from whatwins.studies.worth.contrasts import quoted_contrasts
from whatwins.studies.worth.findings import FEWEST_ON_A_SQUARE, followed_terms, group_text, stretch_text
from whatwins.studies.worth.settings import BUILT_IN, MOST_TERMS
from whatwins.studies.worth.terms import CLOCK_STRETCHES
from whatwins.studies.worth.valuation import moment

_GROUPS = {
    "rating": shared.RATING_BAND_FROM,
    "speed": Column("speed"),
    "ply": Column("ply", "After half-move", "d"),
    "variant": Column("variant"),
}
# A second or a rating point can be worth a small part of one Elo.
_FINE_ELOS = [replace(column, format="+z,.2f") for column in (ELO, shared.PLAIN, shared.WITHIN)]

TABLES = {
    "effects": elo_table(
        "What each term is worth",
        (TERM, *_FINE_ELOS, GAMES),
        "For one unit more than the opponent, with the other terms equal. Games are those in which the sides "
        f"differ in it. {shared.WITHIN_NOTE} {shared.INTERVALS_NOTE}",
        MOST_TERMS + 20,
    ),
    "contrasts": TableView(
        "Contrasts",
        (Column("contrast"), estimate("value", "", "z,.2f"), Column("unit")),
        "Within players where their terms are. A ratio is blank when its divisor may be worth nothing.",
        terminal_rows=20,
        prepare=quoted_contrasts,
    ),
    **{
        f"by_{by}": elo_table(
            f"Worths by {by}",
            (group, GAMES, TERM, *_FINE_ELOS),
            f"{shared.WITHIN_NOTE} {shared.GROUPS_NOTE}",
            200,
        )
        for by, group in _GROUPS.items()
    },
    "clock_curve": TableView(
        "What a second is worth, by the time left",
        (
            Column("from_seconds", "From", "d"),
            Column("to_seconds", "To", ".0f"),
            *_FINE_ELOS,
            GAMES,
        ),
        shared.WITHIN_NOTE,
        terminal_rows=len(CLOCK_STRETCHES),
        prepare=shared.quoted,
    ),
    "squares": TableView(
        "A piece's worth on each square",
        (Column("piece"), Column("square"), GAMES, estimate("elo", "Elo", ELO.format, "elo_")),
        "As its owner sees the board, and shrunk towards its worth on other squares. The differences "
        "between squares are not within players.",
    ),
}

_WORTH = estimate("elo", "Worth", "+z,.1f", "wider_elo_", "Elo")
_NAME = Column("name", "Term")
_MOST_ROWS_BY_GROUP = 40
_SQUARE_SIZE = 38


def charts(result: Result) -> Iterator[Chart]:
    tables, asked = result.tables, [term.partition("=")[0] for term in result.settings["term"]]
    effects = shared.quoted(tables["effects"])
    shown = effects[~effects["term"].isin(["rating", "white", *CLOCK_STRETCHES])]
    shown = _named(shown).sort_values("term", key=lambda terms: ~terms.isin(asked), kind="stable")
    shown, left_out = shared.without_widest(shown, _NAME)
    if len(shown):
        title = f"What each is worth {moment(result.settings['snapshot'])}"
        spec = intervals(shown, _NAME, _WORTH, signed=True, tips=[GAMES, shared.PLAIN])
        note = f"For one more than the opponent, with 95% intervals. {shared.within_note(shown)} {left_out}"
        yield Chart("worth", title, spec, note)
    if "clock_curve" in tables:
        yield from _clock_curve(shared.quoted(tables["clock_curve"]))
    if by := result.settings["by"]:
        yield from _by_group(by, tables[f"by_{by}"], asked, result)
    for piece in result.settings["squares"]:
        note = (
            "In Elo, seen from its owner's side and shrunk towards the other squares. Blue is above its "
            f"average and red below. A square with under {FEWEST_ON_A_SQUARE} games is blank."
        )
        squares = tables["squares"][tables["squares"]["piece"] == piece]
        yield Chart(f"{piece}-by-square", f"What a {piece} is worth on each square", _board(squares), note)


def _named(effects: pd.DataFrame) -> pd.DataFrame:
    units = {"clock": "clock, a second", "mobility": "mobility, a move", "evaluation": "evaluation, a pawn"}
    known = {term: term.replace("_", " ") for term in BUILT_IN} | units
    known |= {
        term: f"a second, with {stretch_text(term).removesuffix(' seconds')}" for term in CLOCK_STRETCHES
    }
    return effects.assign(name=[known.get(term, term) for term in effects["term"]])


def _clock_curve(curve: pd.DataFrame) -> Iterator[Chart]:
    stretch = Column("stretch", "Time left")
    curve, left_out = _without_vague(curve.assign(stretch=curve["term"].map(stretch_text)), stretch)
    if len(curve):
        spec = intervals(curve, stretch, replace(_WORTH, heading="A second", format="+z.2f"), tips=[GAMES])
        note = f"With 95% intervals. {shared.within_note(curve)} {left_out}"
        yield Chart("clock-curve", "What a second is worth, by the time left", spec, note)


def _by_group(by: str, table: pd.DataFrame, asked: list[str], result: Result) -> Iterator[Chart]:
    if table[by].nunique() < 2:
        return
    table = shared.quoted(table)
    terms, group = followed_terms(asked, table), Column("group", by.capitalize())
    plotted = terms[: max(_MOST_ROWS_BY_GROUP // table[by].nunique(), 1)]
    table = table.assign(group=[group_text(by, one) for one in table[by]])
    rows = _named(pd.concat(table[table["term"] == term] for term in plotted))
    rows, left_out = _without_vague(rows.assign(label=rows["name"] + " at " + rows["group"]), Column("label"))
    if len(terms) > len(plotted):
        left_out += f" Only the table has {', '.join(terms[len(plotted) :])}."
    if rows.empty:
        return
    if len(plotted) == 1:
        subject = f"The worth of {plotted[0].replace('_', ' ')}"
        spec = intervals(rows, group, _WORTH, tips=[GAMES])
    else:
        subject = "Worths"
        spec = intervals(rows, _NAME, _WORTH, colour=group, tips=[GAMES])
    yield Chart(
        f"worth-by-{by}",
        f"{subject}, by {by}",
        spec,
        f"With 95% intervals. {shared.within_note(rows)} {left_out}",
        shared.games_of_groups(result, rows, by),
    )


def _without_vague(effects: pd.DataFrame, label: Column) -> tuple[pd.DataFrame, str]:
    """An interval far wider than any value that is known would squeeze the others into a point."""
    margin = effects["wider_elo_upper"] - effects["elo"]
    known = effects["elo"].abs().where(margin < effects["elo"].abs())
    limit = np.fmax(known.max(), 2 * margin.median()) if margin.count() else 0
    return leave_out(effects, ~(margin <= limit), label, "where too uncertain")


def _board(squares: pd.DataFrame) -> Spec:
    value = estimate("elo", "Worth", "+z.0f", "elo_", "Elo")
    elo = squares["elo"].where(squares["games"] >= FEWEST_ON_A_SQUARE)
    average = (elo * squares["games"]).sum() / max(squares["games"][elo.notna()].sum(), 1)
    squares = squares.assign(elo=elo, file=squares["square"].str[0], rank=squares["square"].str[1])
    squares = squares.assign(lead=(elo - average).fillna(0), written=value.cells(squares))
    reach = max(1.5 * squares["lead"].abs().max(), 30)
    axis = {"title": None, "ticks": False, "domain": False, "grid": False, "labelAngle": 0}
    place = {
        "x": {"field": "file", "type": "nominal", "axis": axis},
        "y": {"field": "rank", "type": "nominal", "sort": "descending", "axis": axis},
    }
    scale = {"domain": [-reach, 0, reach], "range": [RED, "#f4f4f2", BLUE], "interpolate": "rgb"}
    shade = {"field": "lead", "type": "quantitative", "scale": scale, "legend": None}
    spec = plot(
        squares,
        mark("rect", {**place, "color": shade}, stroke="white"),
        mark("text", {**place, "text": {"field": "written"}}, fontSize=12, color="black"),
        tips=[Column("square"), value, GAMES],
        height=8 * _SQUARE_SIZE,
    )
    return {**spec, "width": 8 * _SQUARE_SIZE}
