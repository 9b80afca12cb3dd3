"""Attacks, and whether a move that a piece could make is allowed in the variant."""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import (
    BACK_RANKS,
    BETWEEN,
    EMPTY,
    FILES,
    ONE,
    PAWN_CAPTURES,
    PAWN_PUSH_ORIGINS,
    RANKS,
    REACH,
    first,
    inlined_rule,
    inner_rule,
    only,
    sight,
    span,
    where,
)
from whatwins.rules.board import BISHOP, KING, KNIGHT, PAWN, QUEEN, ROOK, WHITE, integer
from whatwins.rules.variants import ANTICHESS, ATOMIC, CHESS960, CRAZYHOUSE, RACING_KINGS

ILLEGAL = integer(-1)


@inlined_rule
def _is_attacked(board: Any, square: int, colour: int, attackers: np.uint64, occupied: np.uint64) -> bool:
    """Whether one of `attackers`, all of `colour`, attacks `square` when just `occupied` is in the way."""
    pieces = board.pieces
    if attackers & (
        REACH[PAWN_CAPTURES + (~colour & 1), square] & pieces[PAWN]
        | REACH[KNIGHT, square] & pieces[KNIGHT]
        | REACH[KING, square] & pieces[KING]
    ):
        return True
    in_line = attackers & (
        REACH[BISHOP, square] & (pieces[BISHOP] | pieces[QUEEN])
        | REACH[ROOK, square] & (pieces[ROOK] | pieces[QUEEN])
    )
    while in_line:
        if not BETWEEN[square, first(in_line)] & occupied:
            return True
        in_line &= in_line - ONE
    return False


@inner_rule
def _threatens_king(board: Any, square: int, occupied: np.uint64) -> bool:
    """Whether a king of the side to move would be in check on `square`."""
    enemy = board.turn ^ 1
    if board.variant == ATOMIC and REACH[KING, square] & board.pieces[KING] & board.colours[enemy]:
        return False
    return _is_attacked(board, square, integer(enemy), board.colours[enemy], occupied)


@inner_rule
def in_check(board: Any) -> bool:
    king = first(board.pieces[KING] & board.colours[board.turn])
    return board.variant != ANTICHESS and _threatens_king(board, king, board.colours[0] | board.colours[1])


@inlined_rule
def origins(board: Any, kind: int, target: int) -> np.uint64:
    """The side to move's pieces of this kind that could go to `target` if nothing were between."""
    own, enemy = board.colours[board.turn], board.turn ^ 1
    takes = (board.colours[enemy] | board.en_passant) & only(target)
    pawn_row = PAWN_CAPTURES + enemy if takes else PAWN_PUSH_ORIGINS + board.turn
    row = pawn_row if kind == PAWN else kind
    return REACH[row & 15, target] & board.pieces[kind] & own & ~where(own & only(target))


@inlined_rule
def is_clear(board: Any, origin: int, target: int) -> bool:
    return not BETWEEN[target, origin] & (board.colours[0] | board.colours[1])


@inlined_rule
def victim(board: Any, origin: int, target: int) -> np.uint64:
    """The square of the piece that a move takes, if any."""
    if board.en_passant & only(target) and board.squares[origin] == PAWN:
        return only(origin & 56 | target & 7)
    return only(target) & board.colours[board.turn ^ 1]


@inner_rule
def can_capture(board: Any) -> bool:
    own, enemies = board.colours[board.turn], board.colours[board.turn ^ 1]
    pawns = own & board.pieces[PAWN]
    beside = (pawns & ~FILES[7]) << ONE | (pawns & ~FILES[0]) >> ONE
    taken = (beside << 8 if board.turn == WHITE else beside >> 8) & (enemies | board.en_passant)
    others = own ^ pawns
    while others and not taken:
        square = first(others)
        in_line = REACH[board.squares[square], square] & enemies
        if in_line:
            taken = in_line & sight(square, own | enemies)
        others &= others - ONE
    return taken != EMPTY


@inlined_rule
def is_allowed(board: Any, origin: int, target: int) -> bool:
    """Whether a piece that can reach `target` may go there. Antichess's duty to capture is left aside."""
    own, enemy = board.colours[board.turn], board.turn ^ 1
    taken = victim(board, origin, target)
    occupied = (own | board.colours[enemy]) & ~(only(origin) | taken) | only(target)
    king = first(board.pieces[KING] & own)
    king = target if king == origin else king
    if board.variant > CHESS960:
        if board.variant == ANTICHESS:
            return True
        if board.variant == ATOMIC:
            blast = (REACH[KING, target] & ~board.pieces[PAWN] | only(target)) & where(taken)
            if blast and (blast | only(origin)) & board.pieces[KING] & own:
                return False
            if (blast | REACH[KING, king]) & board.pieces[KING] & ~own:
                return True
            taken |= blast
            occupied &= ~blast
        elif board.variant == RACING_KINGS and _gives_check(board, origin, target, occupied):
            return False
    return not _is_attacked(board, king, integer(enemy), board.colours[enemy] & ~taken, occupied)


@inner_rule
def _gives_check(board: Any, origin: int, target: int, occupied: np.uint64) -> bool:
    king = first(board.pieces[KING] & board.colours[board.turn ^ 1])
    if REACH[board.squares[origin], king] & only(target) and not BETWEEN[king, target] & occupied:
        return True
    return _is_attacked(board, king, integer(board.turn), board.colours[board.turn] & occupied, occupied)


@inner_rule
def may_drop(board: Any, kind: int, target: int) -> bool:
    occupied = board.colours[0] | board.colours[1]
    barred = occupied | BACK_RANKS & where(kind == PAWN)
    if board.variant != CRAZYHOUSE or board.pockets[board.turn, kind] == 0 or barred & only(target):
        return False
    king = first(board.pieces[KING] & board.colours[board.turn])
    return not _threatens_king(board, king, occupied | only(target))


@inner_rule
def castling_move(board: Any, wing: int) -> int:
    """The code of castling on the queen's wing (0) or the king's (1), or ILLEGAL."""
    home = 56 * board.turn
    rooks = board.castling & RANKS[7 * board.turn]
    if not rooks:
        return ILLEGAL
    king = first(board.pieces[KING] & board.colours[board.turn])
    rooks &= ~(only(king) - ONE) if wing else only(king) - ONE
    if not rooks:
        return ILLEGAL
    rook, king_target, rook_target = first(rooks), home + 2 + 4 * wing, home + 3 + 2 * wing
    others = (board.colours[0] | board.colours[1]) ^ only(king) ^ only(rook)
    if others & (span(king, king_target) | span(rook, rook_target)):
        return ILLEGAL
    crossed = span(king, king_target) & ~only(king_target) | only(king)
    while crossed:
        if _threatens_king(board, first(crossed), others | only(rook)):
            return ILLEGAL
        crossed &= crossed - ONE
    if _threatens_king(board, king_target, others | only(rook_target)):
        return ILLEGAL
    ordinary = board.variant != CHESS960 and king == home + 4 and rook == home + 7 * wing
    return king | (king_target if ordinary else rook) << 6


@inlined_rule
def is_castling(board: Any, origin: int, target: int) -> bool:
    """For a move between two different squares."""
    onto_own = board.colours[board.turn] & only(target) != EMPTY
    return onto_own | (board.squares[origin] == KING) & (abs(target - origin) == 2)
