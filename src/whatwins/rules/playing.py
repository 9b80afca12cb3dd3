"""Make a legal move."""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import (
    EMPTY,
    ONE,
    RANKS,
    REACH,
    first,
    inlined_rule,
    inner_rule,
    only,
    where,
)
from whatwins.rules.board import KING, NO_PIECE, PAWN, ROOK, integer
from whatwins.rules.legality import in_check, is_castling, victim
from whatwins.rules.variants import ATOMIC, CRAZYHOUSE, THREE_CHECK

_HOME_RANKS = RANKS[[0, 7]]
_SECOND_RANKS = RANKS[1] | RANKS[6]


@inlined_rule
def play(board: Any, move: int) -> None:
    """`move` must be legal, or the null move."""
    origin, target, piece = move & 63, move >> 6 & 63, move >> 12 & 7
    kind, taken_kind, turn = integer(board.squares[origin]), board.squares[target], board.turn
    passed = EMPTY
    if (origin == target) | is_castling(board, origin, target):
        _drop_or_castle(board, origin, target, piece)
    else:
        taken, touched = victim(board, origin, target), only(origin) | only(target)
        if board.variant == CRAZYHOUSE:
            _update_pockets(board, move, taken)
        if taken & ~only(target):
            _lift(board, first(taken))
        landed = piece if piece else kind
        board.pieces[taken_kind] &= ~only(target)
        board.pieces[kind] ^= only(origin)
        board.pieces[landed] |= only(target)
        board.colours[turn] ^= touched
        board.colours[turn ^ 1] &= ~taken
        board.squares[origin], board.squares[target] = NO_PIECE, landed
        board.castling &= ~(touched | _HOME_RANKS[turn] & where(kind == KING))
        board.reversible_plies = 0 if (kind == PAWN) | (taken != EMPTY) else board.reversible_plies + 1
        double_step = where((kind == PAWN) & (origin ^ target == 16)) & where(_SECOND_RANKS & only(origin))
        passed = only((origin + target) >> 1) & double_step
        if board.variant == ATOMIC and taken:
            _explode(board, target)
    board.en_passant = passed
    board.turn = turn ^ 1
    board.ply += 1
    if board.variant == THREE_CHECK:
        board.checks[turn] += in_check(board)


@inlined_rule
def _lift(board: Any, square: int) -> None:
    board.pieces[board.squares[square]] &= ~only(square)
    board.colours[0] &= ~only(square)
    board.colours[1] &= ~only(square)
    board.squares[square] = NO_PIECE


@inlined_rule
def _put(board: Any, kind: int, square: int) -> None:
    board.pieces[kind] |= only(square)
    board.colours[board.turn] |= only(square)
    board.squares[square] = kind


@inner_rule
def _drop_or_castle(board: Any, origin: int, target: int, piece: int) -> None:
    board.reversible_plies += 1
    if piece:
        board.pockets[board.turn, piece] -= 1
        _put(board, piece, target)
    elif origin != target:
        home, wing = origin & 56, integer(target > origin)
        _lift(board, origin)
        _lift(board, target if board.squares[target] == ROOK else home + 7 * wing)
        _put(board, KING, home + 2 + 4 * wing)
        _put(board, ROOK, home + 3 + 2 * wing)
        board.castling &= ~_HOME_RANKS[board.turn]
        board.castled[board.turn] = 1


@inner_rule
def _update_pockets(board: Any, move: int, taken: np.uint64) -> None:
    origin, target = only(move & 63), only(move >> 6 & 63)
    if taken:
        board.pockets[board.turn, PAWN if board.promoted & taken else board.squares[first(taken)]] += 1
    promoted = where(board.promoted & origin) | where(move >> 12)
    board.promoted = board.promoted & ~(origin | target) | target & promoted


@inner_rule
def _explode(board: Any, centre: int) -> None:
    blast = REACH[KING, centre] & (board.colours[0] | board.colours[1]) & ~board.pieces[PAWN] | only(centre)
    board.castling &= ~(blast | _HOME_RANKS[board.turn ^ 1] & where(blast & board.pieces[KING]))
    while blast:
        _lift(board, first(blast))
        blast &= blast - ONE
