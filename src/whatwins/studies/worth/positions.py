"""The table of positions: one row for each, of which only the columns asked for are worked out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import Readings, unpacked
from whatwins.games.schema import GAME_SCHEMA, OWN_COLUMNS
from whatwins.rules.board import BLACK, PAWN, SQUARE_NAMES, WHITE, uci_column
from whatwins.rules.features import CHECKS, FEATURES, IN_HAND, PIECES, Positions
from whatwins.rules.fen import write_fen
from whatwins.rules.phases import PHASES
from whatwins.rules.stored_games import StoredGames

LARGEST_EVALUATION = 10  # in pawns; a mate counts as this
SIDES = {"white": WHITE, "black": BLACK}

_LETTERS = pa.array(["", *"PNBRQK", "", *"pnbrqk"])
_UNLISTED = (*OWN_COLUMNS, "contest", "table_cells", "moves", "clocks", "evaluations")
_AS_STORED = [name for name in GAME_SCHEMA.names if name not in _UNLISTED]
_NEEDS: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in _AS_STORED},
    **dict.fromkeys(["white_clock", "black_clock", "clock"], ("clocks",)),
    "berserk": ("white_berserk", "black_berserk", "tournament"),
    "evaluation": ("evaluations",),
}

Maker = Callable[["Snapshot"], np.ndarray | pa.Array | pa.ChunkedArray]


@dataclass(frozen=True)
class Snapshot:
    """Positions: each is in one of the `games`, which are rows of `table`, after its number of `plies`."""

    variant: str
    table: pa.Table
    games: np.ndarray
    plies: np.ndarray

    @classmethod
    def of_no_games(cls) -> "Snapshot":
        return cls("standard", GAME_SCHEMA.empty_table(), np.zeros(0, np.int64), np.zeros(0, np.int64))

    def columns(self, names: Iterable[str]) -> pa.Table:
        """Small integers are widened, or arithmetic on them in SQL would overflow."""
        columns = {}
        for name in names:
            column = COLUMNS[name](self)
            column = pa.array(column, from_pandas=True) if isinstance(column, np.ndarray) else column
            columns[name] = column.cast(pa.int32()) if column.type in (pa.int8(), pa.int16()) else column
        return pa.table(columns)

    @cached_property
    def positions(self) -> Positions:
        return self.replayed.positions_in(self.games, self.plies)

    @cached_property
    def clocks(self) -> np.ndarray:
        """(2, N): each side's seconds after its latest move, and NaN before its first."""
        readings = unpacked(self.table["clocks"], by_side=True)
        latest, earlier = readings.at(self.plies - 1, self.games), readings.at(self.plies - 2, self.games)
        white_moved_last = (self.replayed.first_turn[self.games] + self.plies) % 2 == BLACK
        return np.where(white_moved_last, [latest, earlier], [earlier, latest]) / 1000

    @cached_property
    def evaluations(self) -> Readings:
        return unpacked(self.table["evaluations"], by_side=False)

    @cached_property
    def replayed(self) -> StoredGames:
        return StoredGames(self.variant, self.table)

    def stored(self, name: str) -> pa.ChunkedArray:
        return self.table[name].take(self.games)

    def count(self, feature: str, colour: int) -> np.ndarray:
        return self.positions.count(feature, colour)

    def lead(self, feature: str) -> np.ndarray:
        return self.count(feature, WHITE) - self.count(feature, BLACK)

    def berserk(self) -> np.ndarray:
        """Unknown only in a tournament, for nobody can go berserk elsewhere."""
        white, black = (self.stored(f"{side}_berserk").cast(pa.float32()).to_numpy() for side in SIDES)
        in_tournament = self.stored("tournament").fill_null(False).to_numpy()
        return np.where(in_tournament, white - black, np.nan_to_num(white) - np.nan_to_num(black))

    def evaluation(self) -> np.ndarray:
        pawns = self.evaluations.at(self.plies - 1, self.games) / 100
        return np.clip(pawns, -LARGEST_EVALUATION, LARGEST_EVALUATION)

    def phase(self) -> pa.Array:
        return pa.array(PHASES).take(self.replayed.phases_in(self.games, self.plies))

    def squares_of(self, kind: int, colour: int) -> pa.Array:
        sets = self.positions.squares(kind, colour)
        ends = np.append(0, np.bitwise_count(sets).cumsum()).astype(np.int32)
        names = pa.array(SQUARE_NAMES).take(np.nonzero(square_flags(sets))[1])
        return pc.binary_join(pa.ListArray.from_arrays(ends, names), " ")

    def piece_on(self, square: int) -> pa.Array:
        boards = self.positions.boards
        is_black = (boards["colours"][:, BLACK] >> square & 1).astype(np.uint8)
        return _LETTERS.take(boards["squares"][:, square] + is_black * (len(_LETTERS) // 2))


def names_for(variant: str) -> list[str]:
    """All COLUMNS but the pockets and checks of other variants."""
    absent = [*(() if variant == "crazyhouse" else IN_HAND), *(() if variant == "three-check" else CHECKS)]
    return [name for name in COLUMNS if not name.endswith(tuple(absent))]


def stored_columns(names: Iterable[str]) -> list[str]:
    """The store's columns that these need, besides the start and the moves."""
    return list(dict.fromkeys(column for name in names for column in _NEEDS.get(name, ())))


def square_flags(sets: np.ndarray) -> np.ndarray:
    """(N, 64) zeros and ones for N sets of squares."""
    return np.unpackbits(sets.astype("<u8")[:, None].view(np.uint8), axis=1, bitorder="little")


def _all_columns() -> dict[str, Maker]:
    columns: dict[str, Maker] = {name: partial(Snapshot.stored, name=name) for name in _AS_STORED}
    columns |= {
        "uci": lambda snapshot: uci_column(snapshot.stored("moves")),
        "ply": lambda snapshot: snapshot.plies,
        "fen": lambda snapshot: pa.array(map(write_fen, snapshot.positions.boards), pa.string()),
        "white_clock": lambda snapshot: snapshot.clocks[WHITE],
        "black_clock": lambda snapshot: snapshot.clocks[BLACK],
        "clock": lambda snapshot: np.subtract(*snapshot.clocks).round(3),
        "berserk": Snapshot.berserk,
        "evaluation": Snapshot.evaluation,
    }
    for feature in FEATURES:
        for side, colour in SIDES.items():
            columns[f"{side}_{feature}"] = partial(Snapshot.count, feature=feature, colour=colour)
        columns[feature] = partial(Snapshot.lead, feature=feature)
    for side, colour in SIDES.items():
        for kind, piece in enumerate(PIECES, PAWN):
            columns[f"{side}_{piece}_squares"] = partial(Snapshot.squares_of, kind=kind, colour=colour)
    for square, name in enumerate(SQUARE_NAMES):
        columns[name] = partial(Snapshot.piece_on, square=square)
    return columns | {"phase": Snapshot.phase}


COLUMNS = _all_columns()
