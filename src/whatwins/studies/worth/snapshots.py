"""Which position of each game is looked at, and what is in it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa

from whatwins.games.schema import SPEEDS
from whatwins.rules.board import BLACK, BLACK_WINS, PAWN, WHITE, WHITE_WINS
from whatwins.rules.features import PIECES
from whatwins.rules.stored_games import NO_POSITION, StoredGames, Term, Windows
from whatwins.studies.shared.regression.fitting import Formula
from whatwins.studies.shared.regression.rows import Reading, Rows, numpy_columns, stacked
from whatwins.studies.worth.positions import Snapshot, stored_columns
from whatwins.studies.worth.settings import SIDE_BY_SIDE, THIRDS, fixed_ply
from whatwins.studies.worth.terms import AnyTerm, ColumnTerm

RATING_BAND = 200
PLIES = (10, 20, 30, 40, 60, 80)
# Each game's slots look at different PLIES. With fewer slots than plies, the game's id decides which.
SLOTS = tuple(f"slot {number}" for number in range(len(PLIES)))
# The values of the column `last_position`, which is 0 for a game whose last position was not looked at.
FITS_RESULT, CONTRADICTS_RESULT = 1, 2

REPLAYED = ("key", "start_fen", "moves", "(plies > 0 AND move_error IS NULL) IS TRUE AS legal")
_GROUPS = {
    "rating": f"((white_rating::INTEGER + black_rating) // {2 * RATING_BAND})::SMALLINT",
    "speed": f"coalesce(list_position({list(SPEEDS)}, speed), 0)::TINYINT",
}
_WON_ON_BOARD = "(ended_on_board::TINYINT * (4 * score - 2))::TINYINT AS won_on_board"
_RANDOM_SNAPSHOTS = (*SIDE_BY_SIDE, SLOTS[0])
_GAMES_AT_ONCE = 32_768  # keeps the windows in the processor's cache
_ENDINGS_CHECKED_AT_ONCE = 500


@dataclass(frozen=True)
class Snapshots:
    """Turns games into a column for each snapshot and term, and one named after the snapshot, which is 0
    if the game has no such position or lacks a term there, else 1 or, for one of SLOTS, the ply.

    The first of `names` is the main snapshot. For it, `lacking` is 0 without a position, 1 with all
    terms, and else 2 more than the place of the first term that has no value. Each piece of `squares` gets
    its sets of squares, and `group` is each game's class `by` rating or speed.
    """

    variant: str
    names: tuple[str, ...]
    terms: Mapping[str, AnyTerm]
    quiet: bool
    seed: int
    by: str | None = None
    squares: tuple[str, ...] = ()

    @property
    def reading(self) -> Reading:
        used = [name for term in self._column_terms.values() for name in term.columns]
        group = f'{_GROUPS.get(self.by or "", "0::TINYINT")} AS "group"'
        return Reading(list(dict.fromkeys([*REPLAYED, _WON_ON_BOARD, group, *stored_columns(used)])), self)

    def model(self, snapshot: str) -> Formula:
        return Formula({term: f"{snapshot} {term}" for term in self.terms}, where={snapshot: 1})

    def terms_using(self, columns: Iterable[str]) -> tuple[str, ...]:
        """Those known to use one of these columns of the positions."""
        terms = self._column_terms.items()
        return tuple(name for name, term in terms if not set(term.known_columns).isdisjoint(columns))

    def __call__(self, table: pa.Table) -> Rows:
        rows = stacked([self._measure(run) for run in _runs(table)])
        return rows | numpy_columns(table.select(["group", "legal"]))

    def plies(self, games: StoredGames, table: pa.Table) -> np.ndarray:
        """(N, S), with NO_POSITION where a game lacks a snapshot."""
        keys, lengths = table["key"].to_numpy(), games.plies * table["legal"].to_numpy()
        each = {name: _window(name, lengths, keys, self.seed) for name in self.names}
        if "to_move" in self.terms or self.terms_using(("to_move", "white_to_move", "black_to_move")):
            each |= {name: _even(each[name]) for name in each if name in SIDE_BY_SIDE}
        windows = Windows(*(np.stack(arrays, axis=1) for arrays in zip(*each.values(), strict=True)))
        return games.choose_plies(windows, quiet=self.quiet)

    def _measure(self, table: pa.Table) -> Rows:
        games = StoredGames(self.variant, table)
        plies = self.plies(games, table)
        counted = games.measure(plies, list(self._board_terms.values())) - self._at_start
        rows = {"last_position": self._endings(table)}
        for place, name in enumerate(self.names):
            ply = plies[:, place]
            found = ply != NO_POSITION
            values = dict(zip(self._board_terms, counted[place], strict=True))
            lacking = found.astype(np.int8)
            if self._column_terms:
                snapshot = Snapshot(self.variant, table, np.flatnonzero(found), ply[found])
                for number, (term, definition) in enumerate(self.terms.items(), 2):
                    if isinstance(definition, ColumnTerm):
                        values[term] = _values_of(definition, snapshot, found)
                        lacking[(lacking == 1) & ~np.isfinite(values[term])] = number
            rows |= {f"{name} {term}": column for term, column in values.items()}
            rows[name] = np.where(lacking == 1, ply if name in SLOTS else 1, 0).astype(np.int8)
            rows.setdefault("lacking", lacking)
        if self.squares:
            positions = games.positions_in(np.arange(len(table)), plies[:, 0])
            for piece, colour in product(self.squares, (WHITE, BLACK)):
                rows[squares_column(piece, colour)] = positions.squares(PAWN + PIECES.index(piece), colour)
        return rows

    def _endings(self, table: pa.Table) -> np.ndarray:
        """Of a sample of the games that ended on the board, whether the last position fits the result."""
        recorded = table["won_on_board"].fill_null(0).to_numpy()
        checked = np.flatnonzero(recorded)[:_ENDINGS_CHECKED_AT_ONCE]
        outcomes = StoredGames(self.variant, table.select(["start_fen", "moves"]).take(checked)).outcomes()
        winner = np.select([outcomes == WHITE_WINS, outcomes == BLACK_WINS], [1, -1])
        endings = np.zeros(len(table), np.int8)
        agreement = winner * recorded[checked]
        endings[checked] = np.select([agreement > 0, agreement < 0], [FITS_RESULT, CONTRADICTS_RESULT])
        return endings

    @cached_property
    def _board_terms(self) -> dict[str, Term]:
        return {name: term for name, term in self.terms.items() if isinstance(term, Term)}

    @cached_property
    def _column_terms(self) -> dict[str, ColumnTerm]:
        return {name: term for name, term in self.terms.items() if isinstance(term, ColumnTerm)}

    @cached_property
    def _at_start(self) -> np.ndarray:
        """Zero but for Horde's armies. Taking it away makes `white` the advantage with the armies whole."""
        unplayed = pa.table({"start_fen": pa.nulls(1, pa.string()), "moves": [b""]})
        terms = [
            term if term.feature in PIECES else Term("pawn", 0, 0) for term in self._board_terms.values()
        ]
        return StoredGames(self.variant, unplayed).measure(np.zeros((1, 1), np.int64), terms)


def squares_column(piece: str, colour: int) -> str:
    return f"squares of {piece} {colour}"


def _runs(table: pa.Table) -> Iterator[pa.Table]:
    return (table.slice(at, _GAMES_AT_ONCE) for at in range(0, len(table), _GAMES_AT_ONCE))


def _values_of(term: ColumnTerm, snapshot: Snapshot, found: np.ndarray) -> np.ndarray:
    values = np.zeros(len(found), np.float32)
    if found.any():
        with np.errstate(over="ignore"):  # what is too large to hold has no value
            values[found] = term.of(snapshot)
    return values


def _window(snapshot: str, plies: np.ndarray, keys: np.ndarray, seed: int) -> Windows:
    """A game's last position is never in a window: it would give the result away."""
    if snapshot in SLOTS:
        first_slot = (_uniform(keys, seed, SLOTS[0]) * len(PLIES)).astype(np.int64)
        return _at_ply(np.roll(PLIES, SLOTS.index(snapshot))[first_slot], plies)
    if ply := fixed_ply(snapshot):
        return _at_ply(ply, plies)
    share = _uniform(keys, seed, snapshot)
    if snapshot == "random":
        return Windows(np.zeros_like(plies), plies, share)
    third = THIRDS.index(snapshot)
    return Windows((third * plies + 2) // 3, ((third + 1) * plies + 2) // 3, share)


def _even(window: Windows) -> Windows:
    """Otherwise whoever moves last, who is most often the winner, would have the move more often."""
    return window._replace(high=window.high - (window.high - window.low) % 2)


def _at_ply(ply: int | np.ndarray, plies: np.ndarray) -> Windows:
    return Windows(np.minimum(ply, plies), np.minimum(ply + 1, plies), np.zeros(len(plies)))


def _uniform(keys: np.ndarray, seed: int, snapshot: str) -> np.ndarray:
    """From 0 to below 1, fixed by each key alone (SplitMix64's mixer), so that order does not matter."""
    stream = seed * len(_RANDOM_SNAPSHOTS) + _RANDOM_SNAPSHOTS.index(snapshot)
    mixed = keys.view(np.uint64) + np.uint64((stream + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
    return (mixed >> 32) / 2**32
