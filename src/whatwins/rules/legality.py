"""Attacks, whether a move that a piece could make is allowed in the variant, and making it."""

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
from whatwins.rules.board import BISHOP, KING, KNIGHT, NO_PIECE, PAWN, QUEEN, ROOK, WHITE, integer
from whatwins.rules.variants import ANTICHESS, ATOMIC, CHESS960, CRAZYHOUSE, RACING_KINGS, THREE_CHECK

ILLEGAL = integer(-1)

_HOME_RANKS = RANKS[[0, 7]]
_SECOND_RANKS = RANKS[1] | RANKS[6]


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
