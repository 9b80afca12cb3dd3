"""What each side has in a position, counted for many positions at once."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from whatwins.rules.bitboards import (
    DARK_SQUARES,
    EMPTY,
    FILES,
    PAWN_CAPTURES,
    RANKS,
    REACH,
    first,
    inlined_rule,
    rule,
)
from whatwins.rules.board import BISHOP, BLACK, BOARD, KING, KNIGHT, MAX_LEGAL_MOVES, PAWN, ROOK, WHITE
from whatwins.rules.legality import legal_moves
from whatwins.rules.variants import CRAZYHOUSE

PIECES = ("pawn", "knight", "bishop", "rook", "queen", "king")
IN_HAND = tuple(f"{piece}_in_hand" for piece in PIECES[:-1])
CHECKS = ("first_check", "second_check")
PASSED_PAWNS = tuple(f"passed_pawn_{rank}" for rank in range(2, 8))

_RIM = FILES[0] | FILES[7]
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Positions:
    """An array of BOARD records, of any shape."""

    def __init__(self, boards: np.ndarray) -> None:
        self.boards = boards

    def count(self, feature: str, colour: int) -> np.ndarray:
        """A side's number of one of FEATURES, as int8, or int16 for mobility."""
        counts = FEATURES[feature](self, colour)
        return counts.view(np.int8) if counts.itemsize == 1 else counts

    def squares(self, kind: int, colour: int) -> np.ndarray:
        """The set of squares with that side's pieces of that kind."""
        return self.boards["pieces"][..., kind] & self._colours[colour]

    def keys(self) -> np.ndarray:
        """64-bit hashes, which are equal where lines transpose."""
        keys = np.empty(self.boards.size, np.uint64)
        _hash_positions(self.boards.reshape(-1), keys)
        return keys.reshape(self.boards.shape)

    @cached_property
    def _colours(self) -> list[np.ndarray]:
        return [self.boards["colours"][..., colour].copy() for colour in (WHITE, BLACK)]


@rule
def _hash_positions(boards: np.ndarray, keys: np.ndarray) -> None:
    for place in range(len(boards)):
        keys[place] = position_key(boards[place])


@inlined_rule
def position_key(board: Any) -> np.uint64:
    """Equal for the same position, whatever the move counters and an en passant square that no pawn eyes."""
    takers = REACH[PAWN_CAPTURES + (board.turn ^ 1), first(board.en_passant)] & board.colours[board.turn]
    key = np.uint64(board.turn + 2 * board.checks[0] + 8 * board.checks[1])
    key = key * _MIXER ^ board.castling ^ (board.en_passant if takers & board.pieces[PAWN] else EMPTY)
    for kind in range(KING + 1):
        key = stirred(key) + (board.pieces[kind] if kind else board.colours[WHITE])
        if board.variant == CRAZYHOUSE:
            key = key * _MIXER + np.uint64(board.pockets[0, kind] + 256 * board.pockets[1, kind])
    return (key ^ key >> _HALF) * _MIXER + board.promoted


@inlined_rule
def stirred(key: np.uint64) -> np.uint64:
    """Another hash, one to one, whose high bits depend on all the bits of `key`."""
    key *= _MIXER
    return (key ^ key >> _HALF) * _MIXER


def _pieces(kind: int, positions: Positions, colour: int) -> np.ndarray:
    return np.bitwise_count(positions.squares(kind, colour))


def _in_hand(kind: int, positions: Positions, colour: int) -> np.ndarray:
    return positions.boards["pockets"][..., colour, kind]


def _has_given_checks(checks: int, positions: Positions, colour: int) -> np.ndarray:
    return positions.boards["checks"][..., colour] >= checks


def _castled(positions: Positions, colour: int) -> np.ndarray:
    return positions.boards["castled"][..., colour]


def _to_move(positions: Positions, colour: int) -> np.ndarray:
    return positions.boards["turn"] == colour


def _mobility(positions: Positions, colour: int) -> np.ndarray:
    counts = np.empty(positions.boards.size, np.int16)
    scratch = np.zeros(1, BOARD), np.zeros(MAX_LEGAL_MOVES, np.uint16)
    _count_moves(positions.boards.reshape(-1), colour, scratch, counts)
    return counts.reshape(positions.boards.shape)


@rule
def _count_moves(boards: np.ndarray, colour: int, scratch: Any, counts: np.ndarray) -> None:
    """The legal moves of `colour` on each board, after a pass if the other side is to move."""
    copies, moves = scratch
    board = copies[0]
    for place in range(len(boards)):
        copies[0] = boards[place]
        if board.turn != colour:
            board.turn, board.en_passant = colour, EMPTY
        counts[place] = legal_moves(board, moves, len(moves))


def _bishop_pair(positions: Positions, colour: int) -> np.ndarray:
    bishops = positions.squares(BISHOP, colour)
    return (bishops & DARK_SQUARES != 0) & (bishops & ~DARK_SQUARES != 0)


def _doubled_pawns(positions: Positions, colour: int) -> np.ndarray:
    """Those beyond the first on each file."""
    pawns = positions.squares(PAWN, colour)
    return np.bitwise_count(pawns & _behind(pawns, colour))


def _isolated_pawns(positions: Positions, colour: int) -> np.ndarray:
    pawns = positions.squares(PAWN, colour)
    return np.bitwise_count(pawns & ~_beside(_files_of(pawns)))


def _passed_pawns(rank: int | None, positions: Positions, colour: int) -> np.ndarray:
    """On one rank, from 1 to 8 as the owner sees it, or on any."""
    own, enemy = positions.squares(PAWN, colour), positions.squares(PAWN, colour ^ 1)
    passed = own & ~_behind(own | enemy | _beside(enemy), colour)
    if rank is not None:
        passed &= RANKS[rank - 1 if colour == WHITE else 8 - rank]
    return np.bitwise_count(passed)


def _rooks_on_open_files(positions: Positions, colour: int) -> np.ndarray:
    closed_files = _files_of(positions.boards["pieces"][..., PAWN])
    return np.bitwise_count(positions.squares(ROOK, colour) & ~closed_files)


def _knights_on_rim(positions: Positions, colour: int) -> np.ndarray:
    return np.bitwise_count(positions.squares(KNIGHT, colour) & _RIM)


def _behind(squares: np.ndarray, colour: int) -> np.ndarray:
    """The squares on the same files that are nearer to that colour's home."""
    step_back = np.right_shift if colour == WHITE else np.left_shift
    behind = step_back(squares, 8)
    for ranks in (1, 2, 4):
        behind |= step_back(behind, 8 * ranks)
    return behind


def _files_of(squares: np.ndarray) -> np.ndarray:
    return ((squares | _behind(squares, WHITE)) & RANKS[0]) * FILES[0]


def _beside(squares: np.ndarray) -> np.ndarray:
    return (squares & ~FILES[7]) << 1 | (squares & ~FILES[0]) >> 1


FEATURES: dict[str, Callable[[Positions, int], np.ndarray]] = {
    **{name: partial(_pieces, kind) for kind, name in enumerate(PIECES, PAWN)},
    **{name: partial(_in_hand, kind) for kind, name in enumerate(IN_HAND, PAWN)},
    **{name: partial(_has_given_checks, checks) for checks, name in enumerate(CHECKS, 1)},
    **{name: partial(_passed_pawns, rank) for rank, name in enumerate(PASSED_PAWNS, 2)},
    "castled": _castled,
    "to_move": _to_move,
    "mobility": _mobility,
    "bishop_pair": _bishop_pair,
    "doubled_pawns": _doubled_pawns,
    "isolated_pawns": _isolated_pawns,
    "passed_pawns": partial(_passed_pawns, None),
    "rooks_on_open_files": _rooks_on_open_files,
    "knights_on_rim": _knights_on_rim,
}
