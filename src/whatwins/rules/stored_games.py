"""Questions about the positions of many stored games."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whatwins.rules.board import BLACK, BOARD, MAX_PLIES, WHITE
from whatwins.rules.features import Positions
from whatwins.rules.outcomes import outcomes_of
from whatwins.rules.position_kernels import NO_POSITION, copy_positions, keep_to_quiet
from whatwins.rules.starts import boards_of, distinct_starts
from whatwins.rules.uci import move_arrays
from whatwins.rules.variants import VARIANTS

_BOARDS_AT_ONCE = 8192  # keeps them in the processor's cache


class Term(NamedTuple):
    """`white` times White's number of one of FEATURES, plus `black` times Black's."""

    feature: str
    white: int = 1
    black: int = -1

    def of(self, positions: Positions) -> np.ndarray:
        white, black = (positions.count(self.feature, colour) for colour in (WHITE, BLACK))
        return self.white * white + self.black * black


class Windows(NamedTuple):
    """For each game and snapshot (N, S): the positions after `low` to `high` - 1 half-moves, and the
    `share` of the way through them, from 0 to below 1, at which to look."""

    low: np.ndarray
    high: np.ndarray
    share: np.ndarray


class StoredGames:
    """Games of one variant, from the columns `start_fen` and `moves`."""

    def __init__(self, variant: str, table: pa.Table) -> None:
        variants = np.full(table.num_rows, VARIANTS.index(variant), np.uint8)
        starts, start_of_game = distinct_starts(variants, table["start_fen"])
        moves, offsets = move_arrays(table["moves"])
        self._games = boards_of(starts), start_of_game, moves, offsets
        self.plies = np.diff(offsets)

    @property
    def first_turn(self) -> np.ndarray:
        """The colour that moves first in each game."""
        starts, start_of_game, *_ = self._games
        return starts["turn"][start_of_game]

    def choose_plies(self, windows: Windows, *, quiet: bool) -> np.ndarray:
        """(N, S), with NO_POSITION where a window has none to offer. No window may pass its game's end."""
        low, high, share = windows
        plies = np.where(high > low, low + (share * (high - low)).astype(low.dtype), NO_POSITION)
        if quiet:
            scratch = np.zeros(1, BOARD), np.zeros(MAX_PLIES + 1, np.int64)
            keep_to_quiet(self._games, tuple(windows), plies, scratch)
        return plies

    def positions(self, plies: np.ndarray) -> Iterator[Positions]:
        """After `plies` (N, S) half-moves, in runs (S, some games). NO_POSITION gives the start."""
        starts, start_of_game, moves, offsets = self._games
        plies = np.ascontiguousarray(plies, np.int64)
        step = _BOARDS_AT_ONCE // plies.shape[1]
        for at in range(0, max(len(plies), 1), step):
            some = plies[at : at + step]
            boards = np.empty(some.shape[::-1], BOARD)
            games = starts, start_of_game[at:], moves, offsets[at:]
            copy_positions(games, some, some.argsort(kind="stable"), np.zeros(1, BOARD), boards)
            yield Positions(boards)

    def measure(self, plies: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
        """(S, T, N) for `plies` (N, S), and 0 where there is no position."""
        runs = [
            np.stack([term.of(positions) for term in terms], axis=1) for positions in self.positions(plies)
        ]
        return np.concatenate(runs, axis=-1) * (plies != NO_POSITION).T[:, None]

    def outcomes(self) -> np.ndarray:
        """What the last position says: ONGOING, WHITE_WINS, BLACK_WINS or DRAWN."""
        return np.concatenate([outcomes_of(run.boards[0]) for run in self.positions(self.plies[:, None])])
