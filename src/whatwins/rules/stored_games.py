"""Questions about the positions of many stored games."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from whatwins.rules.bitboards import inner_rule, rule
from whatwins.rules.board import BLACK, BOARD, MAX_PLIES, WHITE, integer, move_arrays
from whatwins.rules.features import Positions
from whatwins.rules.fen import boards_of, distinct_starts
from whatwins.rules.legality import in_check, outcomes_of, play, victim
from whatwins.rules.phases import ENDGAME, OPENING, phase_after
from whatwins.rules.variants import VARIANTS

NO_POSITION = -1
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
        # The distinct start boards, each game's place among them, all the moves, and each game's offset.
        self.arrays = boards_of(starts), start_of_game, moves, offsets
        self.plies = np.diff(offsets)

    @property
    def first_turn(self) -> np.ndarray:
        """The colour that moves first in each game."""
        starts, start_of_game, *_ = self.arrays
        return starts["turn"][start_of_game]

    def choose_plies(self, windows: Windows, *, quiet: bool) -> np.ndarray:
        """(N, S), with NO_POSITION where a window has none to offer. No window may pass its game's end."""
        low, high, share = windows
        plies = np.where(high > low, low + (share * (high - low)).astype(low.dtype), NO_POSITION)
        if quiet:
            scratch = np.zeros(1, BOARD), np.zeros(MAX_PLIES + 1, np.int64)
            _choose_quiet_plies(self.arrays, tuple(windows), plies, scratch)
        return plies

    def positions(self, plies: np.ndarray) -> Iterator[Positions]:
        """After `plies` (N, S) half-moves, in runs (S, some games). NO_POSITION gives the start."""
        starts, start_of_game, moves, offsets = self.arrays
        plies = np.ascontiguousarray(plies, np.int64)
        step = _BOARDS_AT_ONCE // plies.shape[1]
        for at in range(0, max(len(plies), 1), step):
            some = plies[at : at + step]
            boards = np.empty(some.shape[::-1], BOARD)
            games = starts, start_of_game[at:], moves, offsets[at:]
            _copy_positions(games, some, some.argsort(kind="stable"), np.zeros(1, BOARD), boards)
            yield Positions(boards)

    def half_moves(self, *, quiet: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """For every half-move, or each from a `quiet` position: its game, and how many came before it."""
        *_, offsets = self.arrays
        games = np.repeat(np.arange(len(self.plies)), self.plies)
        plies = np.arange(len(games)) - offsets[games]
        if not quiet:
            return games, plies
        is_quiet = np.zeros(len(games), bool)
        _mark_quiet_plies(self.arrays, (np.zeros(1, BOARD), np.zeros(MAX_PLIES + 1, np.int64)), is_quiet)
        return games[is_quiet], plies[is_quiet]

    def positions_in(self, games: np.ndarray, plies: np.ndarray) -> Positions:
        """Of each of `games`, after its `plies`. A game whose rows come in order is replayed once."""
        boards = np.empty(len(games), BOARD)
        rows = np.array(games, np.int64), np.array(plies, np.int64)
        _copy_positions_in(self.arrays, rows, np.zeros(1, BOARD), boards)
        return Positions(boards)

    def phases_in(self, games: np.ndarray, plies: np.ndarray) -> np.ndarray:
        """The place in PHASES of each of `games`, after its `plies`."""
        starts = self.phase_starts()[games]
        return ((starts != NO_POSITION) & (starts <= plies[:, None])).sum(axis=1)

    def measure(self, plies: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
        """(S, T, N) for `plies` (N, S), and 0 where there is no position."""
        runs = [
            np.stack([term.of(positions) for term in terms], axis=1) for positions in self.positions(plies)
        ]
        return np.concatenate(runs, axis=-1) * (plies != NO_POSITION).T[:, None]

    def phase_starts(self) -> np.ndarray:
        """(N, 2): after how many half-moves the middlegame and the endgame begin, or NO_POSITION if never.

        A game that goes straight from the opening to the endgame has a middlegame of no length.
        """
        plies = np.full((len(self.plies), 2), NO_POSITION, np.int64)
        _find_phase_starts(self.arrays, np.zeros(1, BOARD), plies)
        return plies

    def outcomes(self) -> np.ndarray:
        """What the last position says: ONGOING, WHITE_WINS, BLACK_WINS or DRAWN."""
        return np.concatenate([outcomes_of(run.boards[0]) for run in self.positions(self.plies[:, None])])


@rule
def _copy_positions(
    games: Any, plies: np.ndarray, order: np.ndarray, boards: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` (S, N) with the boards after `plies` (N, S) half-moves, which `order` sorts.

    NO_POSITION gives the start. `boards` holds one, to play on.
    """
    starts, start_of_game, moves, offsets = games
    board = boards[0]
    for game in range(len(plies)):
        boards[0] = starts[start_of_game[game]]
        played = offsets[game]
        for place in range(plies.shape[1]):
            snapshot = order[game, place]
            while played < offsets[game] + plies[game, snapshot]:
                play(board, integer(moves[played]))
                played += 1
            out[snapshot, game] = board


@rule
def _copy_positions_in(games: Any, rows: Any, boards: np.ndarray, out: np.ndarray) -> None:
    starts, start_of_game, moves, offsets = games
    game_of_row, plies = rows
    board, played = boards[0], integer(0)
    for row in range(len(plies)):
        game = game_of_row[row]
        if row == 0 or game != game_of_row[row - 1] or plies[row] < plies[row - 1]:
            boards[0], played = starts[start_of_game[game]], offsets[game]
        while played < offsets[game] + plies[row]:
            play(board, integer(moves[played]))
            played += 1
        out[row] = board


@rule
def _find_phase_starts(games: Any, boards: np.ndarray, plies: np.ndarray) -> None:
    starts, start_of_game, moves, offsets = games
    board = boards[0]
    for game in range(len(plies)):
        boards[0], phase = starts[start_of_game[game]], OPENING
        for ply in range(offsets[game + 1] - offsets[game] + 1):
            if ply:
                play(board, integer(moves[offsets[game] + ply - 1]))
            reached = phase_after(board, phase)
            for ended in range(phase, reached):
                plies[game, ended] = ply
            phase = reached
            if phase == ENDGAME:
                break


@inner_rule
def _count_quiet_plies(games: Any, game: int, boards: np.ndarray, quiet_before: np.ndarray) -> None:
    """Fill `quiet_before` with the number of a game's quiet positions before each ply.

    A quiet position has no check, and no capture or promotion just before or after it.
    """
    starts, start_of_game, moves, offsets = games
    board = boards[0]
    boards[0] = starts[start_of_game[game]]
    was_calm = True
    for ply in range(offsets[game + 1] - offsets[game]):
        move = integer(moves[offsets[game] + ply])
        origin, target = move & 63, move >> 6 & 63
        is_calm = origin == target or not (move >> 12 or victim(board, origin, target))
        quiet_before[ply + 1] = quiet_before[ply] + (was_calm and is_calm and not in_check(board))
        play(board, move)
        was_calm = is_calm


@rule
def _mark_quiet_plies(games: Any, scratch: Any, is_quiet: np.ndarray) -> None:
    offsets = games[3]
    boards, quiet_before = scratch
    for game in range(len(offsets) - 1):
        _count_quiet_plies(games, game, boards, quiet_before)
        for ply in range(offsets[game + 1] - offsets[game]):
            is_quiet[offsets[game] + ply] = quiet_before[ply + 1] > quiet_before[ply]


@rule
def _choose_quiet_plies(games: Any, windows: Any, plies: np.ndarray, scratch: Any) -> None:
    """Choose `plies` (N, S) among the quiet positions of each window, by a `share` from 0 to 1."""
    low, high, share = windows
    boards, quiet_before = scratch
    for game in range(len(plies)):
        _count_quiet_plies(games, game, boards, quiet_before)
        for snapshot in range(plies.shape[1]):
            ply = low[game, snapshot]
            choices = quiet_before[high[game, snapshot]] - quiet_before[ply]
            rank = quiet_before[ply] + integer(share[game, snapshot] * choices)
            while choices and quiet_before[ply + 1] <= rank:
                ply += 1
            plies[game, snapshot] = ply if choices else NO_POSITION
