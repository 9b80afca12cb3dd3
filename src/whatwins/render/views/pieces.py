from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import intervals, leave_out, lines
from whatwins.render.marks import BLACK, PALETTE, category, mark, number, overlay, plot
from whatwins.render.view import Chart, Column, Spec, TableView
from whatwins.render.views.regression import CLUSTERED, ELO, GAMES, INTERVAL, RATING_NOISE
from whatwins.result import Result
from whatwins.rules.features import PIECES
from whatwins.studies.pieces.findings import WIDEST_USEFUL
from whatwins.studies.pieces.settings import SIDE_BY_SIDE
from whatwins.studies.pieces.snapshots import RATING_BAND

_TERM = Column("term")
_PAWNS = (Column("pawns", "", "z.1f"), Column("pawns_lower", "95% interval", "z.1f", upper="pawns_upper"))
_TRADITIONAL = Column("traditional", "Usual", ".0f")
_GROUPS_NOTE = "Intervals are classical. Groups of under 100 games are left out."
_MOST_TERMS = 20

TABLES = {
    "effects": TableView(
        "Piece values",
        (_TERM, ELO, INTERVAL, CLUSTERED, Column("pawns", "", "z.1f")),
        note="What one more of a piece is worth to its owner, on the nominal Elo scale. The rating row is "
        "the slope as a share of the nominal one, and the white row is White's advantage. Clustered "
        "intervals allow for games that share a player. A blank has no estimate.",
        terminal_rows=_MOST_TERMS,
    ),
    "side_by_side": TableView(
        "Four snapshots: in Elo, then in pawns",
        (
            _TERM,
            *(Column(f"{name}_elo", name.capitalize(), "+z.0f") for name in SIDE_BY_SIDE),
            *(Column(f"{name}_pawns", name.capitalize(), "z.1f") for name in SIDE_BY_SIDE),
            _TRADITIONAL,
        ),
        note="A random position of each game, then one from each third. Values in pawns are left out where "
        "the pawn's interval holds zero. Usual is the traditional value in standard chess.",
        terminal_rows=_MOST_TERMS,
    ),
    "snapshots": TableView(
        "Each snapshot, with intervals",
        (Column("snapshot"), _TERM, ELO, INTERVAL, CLUSTERED, *_PAWNS, _TRADITIONAL),
    ),
    "by_rating": TableView(
        "Piece values by rating",
        (Column("rating", "Mean rating from", "d"), GAMES, _TERM, ELO, INTERVAL, *_PAWNS),
        note=_GROUPS_NOTE,
    ),
    "by_ply": TableView(
        "Piece values by half-move",
        (Column("ply", "After half-move", "d"), GAMES, _TERM, ELO, INTERVAL, *_PAWNS),
        note=f"Each half-move has the games that are longer. {_GROUPS_NOTE}",
    ),
    "rating_noise": RATING_NOISE,
}

_FOLLOWED = (*PIECES, "horde_pawn")
_IN_ELO = Column("elo", "Value to its owner", "+z.0f", unit="Elo", interval=("elo_lower", "elo_upper"))
_IN_PAWNS = Column(
    "pawns", "Value to its owner", "z.1f", unit="pawns", interval=("pawns_lower", "pawns_upper")
)
_PIECE = Column("term", "Piece")


def charts(result: Result) -> Iterator[Chart]:
    values, left_out = _worth_drawing(result.tables["snapshots"])
    if len(values):
        note = "With classical 95% intervals, at a random position of each game and at one from each third."
        yield Chart("piece-values", "Piece values, in Elo", _snapshots(values, _IN_ELO), f"{note} {left_out}")
    if len(ratios := values.dropna(subset="pawns_lower")):
        usual = ratios.dropna(subset="traditional").drop_duplicates("term")
        place = {"x": number(_IN_PAWNS, "traditional"), "y": category(_PIECE)}
        diamonds = plot(usual, mark("point", place, shape="diamond", color=BLACK, size=70))
        yield Chart(
            "piece-values-in-pawns",
            "Piece values, in pawns",
            overlay(_snapshots(ratios, _IN_PAWNS), diamonds),
            "With 95% intervals. Black diamonds are the traditional values of standard chess.",
        )
    for table, by, offset, title, axis in (
        ("by_rating", "rating", RATING_BAND // 2, "by rating", "Mean rating of the two players"),
        ("by_ply", "ply", 0, "through the game", "Half-moves played"),
    ):
        groups, left_out = _worth_drawing(result.tables[table])
        groups = groups[groups["term"].isin(_FOLLOWED)]
        if groups[by].nunique() > 1:
            trend = lines(
                groups.assign(across=groups[by] + offset),
                Column("across", axis, "d"),
                _IN_ELO,
                colour=_PIECE,
                colours=dict(zip(_FOLLOWED, PALETTE, strict=False)),
                reference=0,
                tips=[GAMES],
            )
            note = f"Bands are 95% intervals. {left_out}"
            yield Chart(f"piece-values-by-{by}", f"Piece values {title}", trend, note)


def _worth_drawing(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """One wild interval would squeeze all the others into a point."""
    table = table[~table["term"].isin(["rating", "white"])]
    width = table["elo_upper"] - table["elo_lower"]
    return leave_out(table, ~(width <= max(WIDEST_USEFUL, 3 * width.median())), _PIECE, "where too uncertain")


def _snapshots(values: pd.DataFrame, value: Column) -> Spec:
    colours = dict(zip(SIDE_BY_SIDE, PALETTE, strict=False))
    return intervals(values, _PIECE, value, colour=Column("snapshot"), colours=colours, tips=[GAMES])
