"""Which position of each game is looked at, and what is in it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whatwins.games.selection import Selection
from whatwins.rules.position_kernels import NO_POSITION
from whatwins.rules.stored_games import StoredGames, Term, Windows
from whatwins.studies.pieces.settings import SIDE_BY_SIDE, THIRDS, fixed_ply
from whatwins.studies.shared.regression.counting import Rows
from whatwins.studies.shared.regression.fitting import Model
from whatwins.studies.shared.regression.rows import GameRows, numpy_columns

RATING_BAND = 200
PLIES = (10, 20, 30, 40, 60, 80)
# Each game's slots look at different PLIES. With fewer slots than plies, the game's id decides which.
SLOTS = tuple(f"slot {number}" for number in range(len(PLIES)))
_COLUMNS = (
    "key",
    "start_fen",
    "moves",
    "(plies > 0 AND move_error IS NULL) IS TRUE AS legal",
    f"((white_rating::INTEGER + black_rating) // {2 * RATING_BAND})::SMALLINT AS band",
)
_DRAWN = (*SIDE_BY_SIDE, SLOTS[0])
_GAMES_AT_ONCE = 32_768  # keeps the windows in the processor's cache


@dataclass(frozen=True)
class Snapshots:
    """Turns games into a column for each snapshot and term, and one named after the snapshot, which is 0
    if the game has no such position, else 1 or, for one of SLOTS, the ply."""

    variant: str
    names: tuple[str, ...]
    terms: Mapping[str, Term]
    quiet: bool
    seed: int

    def rows(self, selection: Selection) -> GameRows:
        return GameRows(selection, _COLUMNS, self)

    def model(self, snapshot: str) -> Model:
        return Model({term: f"{snapshot} {term}" for term in self.terms}, where={snapshot: 1})

    def __call__(self, table: pa.Table) -> Rows:
        parts = [
            self._measure(table.slice(at, _GAMES_AT_ONCE)) for at in range(0, len(table), _GAMES_AT_ONCE)
        ]
        found, values = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
        values -= self._at_start()
        rows = numpy_columns(table.select(["band", "legal"])) | dict(zip(self.names, found, strict=True))
        for name, columns in zip(self.names, values, strict=True):
            rows |= zip(self.model(name).numeric.values(), columns, strict=True)
        return rows

    def _measure(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        games = StoredGames(self.variant, table)
        keys = table["key"].to_numpy()
        lengths = games.plies * table["legal"].to_numpy()
        each = [_window(name, lengths, keys, self.seed) for name in self.names]
        windows = Windows(*(np.stack(arrays, axis=1) for arrays in zip(*each, strict=True)))
        plies = games.choose_plies(windows, quiet=self.quiet)
        found = np.where(np.isin(self.names, SLOTS), plies, 1) * (plies != NO_POSITION)
        return found.T.astype(np.int8, order="C"), games.measure(plies, list(self.terms.values()))

    def _at_start(self) -> np.ndarray:
        """Zero but in Horde. Taking it away makes `white` the advantage with the armies whole."""
        unplayed = pa.table({"start_fen": pa.nulls(1, pa.string()), "moves": [b""]})
        return StoredGames(self.variant, unplayed).measure(
            np.zeros((1, 1), np.int64), list(self.terms.values())
        )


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


def _at_ply(ply: int | np.ndarray, plies: np.ndarray) -> Windows:
    return Windows(np.minimum(ply, plies), np.minimum(ply + 1, plies), np.zeros(len(plies)))


def _uniform(keys: np.ndarray, seed: int, snapshot: str) -> np.ndarray:
    """From 0 to below 1, fixed by each key alone (SplitMix64's mixer), so that order does not matter."""
    stream = seed * len(_DRAWN) + _DRAWN.index(snapshot)
    mixed = keys.view(np.uint64) + np.uint64((stream + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
    return (mixed >> 32) / 2**32
