from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import intervals, leave_out, lines
from whatwins.render.marks import BLACK, PALETTE, category, mark, number, overlay, plot
from whatwins.render.view import Chart, Column, TableView, counted_games, estimate
from whatwins.render.views import shared
from whatwins.render.views.shared import ELO, GAMES, TERM, elo_table
from whatwins.result import Result
from whatwins.rules.features import PIECES
from whatwins.studies.shared.regression.fitting import quoting
from whatwins.studies.worth.settings import SIDE_BY_SIDE
from whatwins.studies.worth.snapshots import RATING_BAND
from whatwins.studies.worth.valuation import moment
from whatwins.text import joined

_PAWNS = estimate("pawns", "", "z.1f", "pawns_")
_TRADITIONAL = Column("traditional", "Usual", ".0f")
_MOST_TERMS = 20
_NOT_WITHIN = "These allow only for the ratings, and are not within players."


def _quoted_side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    for name in SIDE_BY_SIDE:
        within_for = {f"{name}_{scale}": f"{name}_within_{scale}" for scale in ("elo", "pawns")}
        table = quoting(table, within_for, f"{name}_within")
    return table


TABLES = {
    "effects": elo_table(
        "Piece values",
        (TERM, ELO, Column("pawns", "", "z.1f"), shared.PLAIN, shared.WITHIN),
        "What one more of a piece is worth to its owner; the white row is White's advantage. "
        f"{shared.WITHIN_NOTE} {shared.INTERVALS_NOTE}",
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
        note="A random position of each game, then one from each third; valued as in the first table. "
        "Values in pawns are left out where the pawn's interval holds zero. Usual is the traditional value "
        "in standard chess.",
        terminal_rows=_MOST_TERMS,
        prepare=_quoted_side_by_side,
    ),
    "snapshots": elo_table(
        "Each snapshot, with intervals",
        (Column("snapshot"), TERM, ELO, _PAWNS, _TRADITIONAL, shared.PLAIN, shared.WITHIN),
        f"{shared.WITHIN_NOTE} {shared.INTERVALS_NOTE}",
    ),
    "by_rating": elo_table(
        "Piece values by rating",
        (shared.RATING_BAND_FROM, GAMES, TERM, ELO, _PAWNS),
        f"{_NOT_WITHIN} {shared.GROUPS_NOTE}",
    ),
    "by_ply": elo_table(
        "Piece values by half-move",
        (Column("ply", "After half-move", "d"), GAMES, TERM, ELO, _PAWNS),
        f"Each half-move has the games that are longer. {_NOT_WITHIN} {shared.GROUPS_NOTE}",
    ),
}

_FOLLOWED = (*PIECES, "horde_pawn")
_IN_A_GROUP = {"rating": "{piece} in the band from {rating}", "ply": "{piece} at half-move {ply}"}
_IN_ELO = estimate("elo", "Value to its owner", "+z.0f", "wider_elo_", "Elo")
_IN_PAWNS = estimate("pawns", "Value to its owner", "z.1f", "pawns_", "pawns")
_PIECE = Column("piece", colours=dict(zip(PIECES, PALETTE, strict=False)))
_SNAPSHOT = Column("snapshot", colours=dict(zip(SIDE_BY_SIDE, PALETTE, strict=False)))


def charts(result: Result) -> Iterator[Chart]:
    values, left_out = _worth_plotting(result.tables["effects"])
    if len(values):
        title = f"What a piece is worth {moment(result.settings['snapshot'])}"
        spec = intervals(values, _PIECE, _IN_ELO, signed=True, tips=[GAMES, shared.PLAIN])
        yield Chart(
            "piece-values", title, spec, f"With 95% intervals. {shared.within_note(values)} {left_out}"
        )
    values, left_out = _worth_plotting(result.tables["snapshots"], "{piece} ({snapshot})")
    if len(values):
        note = (
            "With 95% intervals, at a random position of each game and at one from each third. "
            f"{shared.within_note(values)} {left_out}"
        )
        spec = intervals(values, _PIECE, _IN_ELO, colour=_SNAPSHOT, tips=[GAMES])
        yield Chart(
            "piece-values-by-third",
            "Piece values, early and late",
            spec,
            note,
            _games_of_snapshots(result, values),
        )
    # The pawn is one pawn by definition, so it has no interval and no row.
    others = values[values["pawns"].isna() | values["pawns_lower"].notna()]
    ratios, no_unit = leave_out(
        others, others["pawns"].isna(), _SNAPSHOT, "where the pawn may be worth nothing"
    )
    if len(ratios):
        usual = ratios.dropna(subset="traditional").drop_duplicates("term")
        place = {"x": number(_IN_PAWNS, "traditional"), "y": category(_PIECE)}
        diamonds = plot(usual, mark("point", place, shape="diamond", color=BLACK, size=70))
        spec = overlay(intervals(ratios, _PIECE, _IN_PAWNS, colour=_SNAPSHOT, tips=[GAMES]), diamonds)
        note = joined(
            "With 95% intervals. Diamonds are the traditional values of standard chess.",
            shared.within_note(ratios),
            no_unit,
            left_out,
        )
        yield Chart(
            "piece-values-in-pawns", "Piece values, in pawns", spec, note, _games_of_snapshots(result, ratios)
        )
    for table, by, offset, title, axis in (
        ("by_rating", "rating", RATING_BAND // 2, "by rating", shared.MEAN_RATING.heading),
        ("by_ply", "ply", 0, "through the game", "Half-moves played"),
    ):
        groups = result.tables[table]
        groups, left_out = _worth_plotting(groups[groups["term"].isin(_FOLLOWED)], _IN_A_GROUP[by])
        if groups[by].nunique() > 1:
            groups = groups.assign(across=groups[by] + offset)
            trend = lines(groups, Column("across", axis, "d"), _IN_ELO, colour=_PIECE, tips=[GAMES])
            note = f"Bands are 95% intervals. {_NOT_WITHIN} {shared.GROUPS_NOTE} {left_out}"
            games = shared.games_of_groups(result, groups, by)
            yield Chart(f"piece-values-by-{by}", f"Piece values {title}", trend, note, games)


def _games_of_snapshots(result: Result, shown: pd.DataFrame) -> str:
    """A short game has no position in some third, and `--snapshot ply:N` drops games that the others keep."""
    table = result.tables["snapshots"]
    games = table["games"][(table["term"] == "rating") & table["snapshot"].isin(shown["snapshot"])]
    most = counted_games(result, games.max(), fitted=True)
    return most if games.nunique() == 1 else f"{games.min():,} to {most}"


def _worth_plotting(table: pd.DataFrame, name: str = "{piece}") -> tuple[pd.DataFrame, str]:
    """The note gives this `name`, filled in from its columns, to a row that is left out."""
    table = shared.quoted(table[~table["term"].isin(["rating", "white"])])
    table = table.assign(piece=table["term"].str.replace("_", " "))
    names = [name.format(**row._asdict()) for row in table.itertuples()]
    return shared.without_widest(table.assign(name=names), Column("name"))
