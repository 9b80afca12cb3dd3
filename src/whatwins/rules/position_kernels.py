"""The loops that replay stored games to chosen positions.

`games` are the distinct start boards, each game's place among them, all the moves, and each game's offset.
"""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import EMPTY, PAWN_CAPTURES, REACH, first, rule
from whatwins.rules.board import KING, PAWN, WHITE, integer
from whatwins.rules.legality import in_check, play, victim
from whatwins.rules.outcomes import legal_moves
from whatwins.rules.variants import CRAZYHOUSE

NO_POSITION = -1

_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@rule
def copy_positions(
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
def keep_to_quiet(games: Any, windows: Any, plies: np.ndarray, scratch: Any) -> None:
    """Choose `plies` (N, S) among the quiet positions of each window, by a `share` from 0 to 1.

    A quiet position has no check, and no capture or promotion just before or after it.
    """
    starts, start_of_game, moves, offsets = games
    low, high, share = windows
    boards, quiet_before = scratch
    board = boards[0]
    for game in range(len(plies)):
        boards[0] = starts[start_of_game[game]]
        was_calm = True
        for ply in range(offsets[game + 1] - offsets[game]):
            move = integer(moves[offsets[game] + ply])
            origin, target = move & 63, move >> 6 & 63
            is_calm = origin == target or not (move >> 12 or victim(board, origin, target))
            quiet_before[ply + 1] = quiet_before[ply] + (was_calm and is_calm and not in_check(board))
            play(board, move)
            was_calm = is_calm
        for snapshot in range(plies.shape[1]):
            ply = low[game, snapshot]
            choices = quiet_before[high[game, snapshot]] - quiet_before[ply]
            rank = quiet_before[ply] + integer(share[game, snapshot] * choices)
            while choices and quiet_before[ply + 1] <= rank:
                ply += 1
            plies[game, snapshot] = ply if choices else NO_POSITION


@rule
def count_moves(boards: np.ndarray, colour: int, scratch: Any, counts: np.ndarray) -> None:
    """The legal moves of `colour` on each board, after a pass if the other side is to move."""
    copies, moves = scratch
    board = copies[0]
    for place in range(len(boards)):
        copies[0] = boards[place]
        if board.turn != colour:
            board.turn, board.en_passant = colour, EMPTY
        counts[place] = legal_moves(board, moves, len(moves))


@rule
def hash_positions(boards: np.ndarray, keys: np.ndarray) -> None:
    """Equal for the same position, whatever the move counters and an en passant square that no pawn eyes."""
    for place in range(len(boards)):
        board = boards[place]
        takers = REACH[PAWN_CAPTURES + (board.turn ^ 1), first(board.en_passant)] & board.colours[board.turn]
        key = np.uint64(board.turn + 2 * board.checks[0] + 8 * board.checks[1])
        key = key * _MIXER ^ board.castling ^ (board.en_passant if takers & board.pieces[PAWN] else EMPTY)
        for kind in range(KING + 1):
            key *= _MIXER
            key ^= key >> _HALF
            key = key * _MIXER + (board.pieces[kind] if kind else board.colours[WHITE])
            if board.variant == CRAZYHOUSE:
                key = key * _MIXER + np.uint64(board.pockets[0, kind] + 256 * board.pockets[1, kind])
        keys[place] = (key ^ key >> _HALF) * _MIXER + board.promoted
