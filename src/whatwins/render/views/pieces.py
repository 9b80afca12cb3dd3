from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import intervals, lines
from whatwins.render.marks import BLACK, PALETTE, category, mark, number, overlay, plot
from whatwins.render.view import Chart, Column, Spec, TableView, interval_column
from whatwins.render.views.regression import (
    CORRECTED,
    CORRECTED_NOTE,
    ELO,
    GAMES,
    INTERVAL,
    INTERVALS_NOTE,
    MEAN_RATING,
    RATING_BAND_FROM,
    RATING_NOISE,
    TERM,
    WIDER,
    elo_table,
    without_widest,
)
from whatwins.result import Result
from whatwins.rules.features import PIECES
from whatwins.studies.worth.engine import moment
from whatwins.studies.worth.settings import SIDE_BY_SIDE
from whatwins.studies.worth.snapshots import RATING_BAND

_PAWNS = (Column("pawns", "", "z.1f"), interval_column("pawns_", "z.1f"))
_TRADITIONAL = Column("traditional", "Usual", ".0f")
_GROUPS_NOTE = "Groups of under 100 games are left out."
_MOST_TERMS = 20

TABLES = {
    "effects": elo_table(
        "Piece values",
        (TERM, ELO, INTERVAL, CORRECTED, Column("pawns", "", "z.1f")),
        "What one more of a piece is worth to its owner; the white row is White's advantage. "
        f"{CORRECTED_NOTE} {INTERVALS_NOTE}",
        _MOST_TERMS,
    ),
    "side_by_side": TableView(
        "Four snapshots: in Elo, then in pawns",
        (
            TERM,
            *(Column(f"{name}_elo", name.capitalize(), "+z.0f") for name in SIDE_BY_SIDE),
            *(Column(f"{name}_pawns", name.capitalize(), "z.1f") for name in SIDE_BY_SIDE),
            _TRADITIONAL,
        ),
        note="A random position of each game, then one from each third. Values in pawns are left out where "
        "the pawn's interval holds zero. Usual is the traditional value in standard chess.",
        terminal_rows=_MOST_TERMS,
    ),
    "snapshots": elo_table(
        "Each snapshot, with intervals",
        (Column("snapshot"), TERM, ELO, INTERVAL, *_PAWNS, _TRADITIONAL),
        INTERVALS_NOTE,
    ),
    "by_rating": elo_table(
        "Piece values by rating",
        (RATING_BAND_FROM, GAMES, TERM, ELO, INTERVAL, *_PAWNS),
        _GROUPS_NOTE,
    ),
    "by_ply": elo_table(
        "Piece values by half-move",
        (Column("ply", "After half-move", "d"), GAMES, TERM, ELO, INTERVAL, *_PAWNS),
        f"Each half-move has the games that are longer. {_GROUPS_NOTE}",
    ),
    "rating_noise": RATING_NOISE,
}

_FOLLOWED = (*PIECES, "horde_pawn")
_IN_ELO = Column("elo", "Value to its owner", "+z.0f", unit="Elo", interval=WIDER)
_IN_PAWNS = Column(
    "pawns", "Value to its owner", "z.1f", unit="pawns", interval=("pawns_lower", "pawns_upper")
)
_PIECE = Column("piece")


def charts(result: Result) -> Iterator[Chart]:
    values, left_out = _worth_plotting(result.tables["effects"])
    if len(values):
        title = f"What a piece is worth {moment(result.settings['snapshot'])}"
        spec = intervals(values, _PIECE, _IN_ELO, signed=True, tips=[GAMES])
        yield Chart("piece-values", title, spec, f"With 95% intervals. {left_out}")
    values, left_out = _worth_plotting(result.tables["snapshots"])
    if len(values):
        note = f"With 95% intervals, at a random position of each game and at one from each third. {left_out}"
        yield Chart(
            "piece-values-by-third", "Piece values, early and late", _snapshots(values, _IN_ELO), note
        )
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
        ("by_rating", "rating", RATING_BAND // 2, "by rating", MEAN_RATING.heading),
        ("by_ply", "ply", 0, "through the game", "Half-moves played"),
    ):
        groups, left_out = _worth_plotting(result.tables[table])
        groups = groups[groups["term"].isin(_FOLLOWED)]
        if groups[by].nunique() > 1:
            trend = lines(
                groups.assign(across=groups[by] + offset),
                Column("across", axis, "d"),
                _IN_ELO,
                colour=_PIECE,
                colours=dict(zip(PIECES, PALETTE, strict=False)),
                reference=0,
                tips=[GAMES],
            )
            note = f"Bands are 95% intervals. {left_out}"
            yield Chart(f"piece-values-by-{by}", f"Piece values {title}", trend, note)


def _worth_plotting(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    table = table[~table["term"].isin(["rating", "white"])]
    return without_widest(table.assign(piece=table["term"].str.replace("_", " ")), _PIECE)


def _snapshots(values: pd.DataFrame, value: Column) -> Spec:
    colours = dict(zip(SIDE_BY_SIDE, PALETTE, strict=False))
    return intervals(values, _PIECE, value, colour=Column("snapshot"), colours=colours, tips=[GAMES])
