"""A shortcut through the plain moves of standard chess and Chess960, which are nearly all that are played.

It has no branch that depends on the move, because a branch guessed wrongly costs as much as half a move.
Whatever it is not sure of it leaves to `find_move` and `play`.
"""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import (
    BETWEEN,
    EMPTY,
    FILES,
    PAWN_CAPTURES,
    PAWN_PUSH_ORIGINS,
    RANKS,
    RAYS,
    REACH,
    count,
    first,
    inlined_rule,
    inner_rule,
    last,
    only,
    where,
)
from whatwins.rules.board import BISHOP, BLACK, KING, KNIGHT, NO_PIECE, PAWN, QUEEN, ROOK, WHITE, integer
from whatwins.rules.san import PLAIN_PAWN_CAPTURE

# By side to move, a request's plain form and its target.
_ORIGINS = np.stack(
    [
        REACH[
            [NO_PIECE, PAWN_PUSH_ORIGINS + side, KNIGHT, BISHOP, ROOK, QUEEN, KING, PAWN_CAPTURES + other],
            :64,
        ]
        for side, other in ((WHITE, BLACK), (BLACK, WHITE))
    ]
)
# Bit 2 * plain form + whether an enemy stands on the target: a push that takes, a capture that does not.
_MISMATCHES = 1 << 2 * PAWN + 1 | 1 << 2 * PLAIN_PAWN_CAPTURE
# By side to move and kind of piece moved.
_CASTLING_LOST = np.zeros((2, 8), np.uint64)
_CASTLING_LOST[:, KING] = RANKS[[0, 7]]


@inner_rule
def play_plain_moves(board: Any, requests: np.ndarray, moves: np.ndarray) -> int:
    """Play requests until one is not plainly legal; write their codes and say how many. Keeps no counters."""
    pieces, turn = board.pieces, board.turn & 1
    own, enemies = board.colours[turn], board.colours[turn ^ 1]
    played = np.uint64(0)
    for request in requests:
        kind, target, form = request >> 4 & 7, request >> 8 & 63, request >> 28 & 7
        named = FILES[request >> 16 & 15] & RANKS[request >> 20 & 15]
        candidates = _ORIGINS[turn, form, target] & named & pieces[kind] & own
        if candidates == EMPTY or count(candidates) > 2:
            break
        one, other, occupied, arrival = first(candidates), last(candidates), own | enemies, only(target)
        departure = only(one) & ~where(BETWEEN[target, one] & occupied)
        departure |= only(other) & ~where(BETWEEN[target, other] & occupied)
        mismatch = _MISMATCHES >> 2 * form + count(enemies & arrival) & 1
        if count(departure) != 1 or own & arrival or mismatch:
            break
        origin, touched = first(departure), departure | arrival
        king = first(pieces[KING] & own ^ touched & where(kind == KING))
        if _is_exposed(pieces, king, turn, enemies & ~arrival, occupied ^ departure | arrival):
            break
        pieces[board.squares[target]] &= ~arrival
        pieces[kind] ^= touched
        board.squares[origin], board.squares[target] = NO_PIECE, kind
        board.castling &= ~(touched | _CASTLING_LOST[turn, kind])
        board.en_passant = BETWEEN[target, origin] & where(kind == PAWN)
        own, enemies, turn = enemies & ~arrival, own ^ touched, turn ^ 1
        moves[played] = origin | target << 6
        played += np.uint64(1)
    board.colours[turn], board.colours[turn ^ 1], board.turn = own, enemies, turn
    return integer(played)


@inlined_rule
def _is_exposed(pieces: Any, king: int, colour: int, enemies: np.uint64, occupied: np.uint64) -> bool:
    found = enemies & (
        REACH[PAWN_CAPTURES + (colour & 1), king] & pieces[PAWN]
        | REACH[KNIGHT, king] & pieces[KNIGHT]
        | REACH[KING, king] & pieces[KING]
    )
    straight, diagonal = (pieces[ROOK] | pieces[QUEEN]) & enemies, (pieces[BISHOP] | pieces[QUEEN]) & enemies
    for line in range(4):
        sliders = straight if line < 2 else diagonal
        above, below = RAYS[king, line] & occupied, RAYS[king, line + 4] & occupied
        # The nearest piece is the lowest bit above the king, and the highest bit below.
        found |= above & -above & sliders | where(below & sliders > below & ~sliders)
    return found != EMPTY
