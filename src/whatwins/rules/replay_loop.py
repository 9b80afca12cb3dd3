"""The hot loop of an import: many games' move text in, move codes out.

`play_plain_moves` is a shortcut through nearly all moves of standard chess and Chess960. It has no branch
that depends on the move, because a branch guessed wrongly costs as much as half a move. Whatever it is not
sure of it leaves to `find_move` and `play`.
"""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import (
    BETWEEN,
    EMPTY,
    FILES,
    ONE,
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
    rule,
    where,
)
from whatwins.rules.board import (
    BISHOP,
    BLACK,
    KING,
    KNIGHT,
    MAX_PLIES,
    NO_PIECE,
    ONGOING,
    PAWN,
    QUEEN,
    ROOK,
    WHITE,
    integer,
)
from whatwins.rules.legality import play
from whatwins.rules.outcomes import variant_outcome
from whatwins.rules.san import ANNOTATION, PLAIN_PAWN_CAPTURE, find_move, read_request
from whatwins.rules.variants import CHESS960

ALREADY_OVER, TOO_LONG = integer(-4), integer(-5)
MEMO_BITS = 14
MEMO = np.dtype([("token", np.uint64), ("request", np.int64)], align=True)
# `token` counts the tokens before the one at `fault`.
REPORT = np.dtype([("fault", np.int32), ("token", np.int32)], align=True)

_SPACE = ord(" ")
_EACH_BYTE = np.uint64(0x0101010101010101)
_SPACES, _HIGH_BITS = _EACH_BYTE * np.uint64(_SPACE), _EACH_BYTE * np.uint64(0x80)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@inner_rule
def _read_requests(san: Any, game: int, memo: np.ndarray, requests: np.ndarray) -> int:
    """Games use a few thousand different tokens, so nearly all are looked up and not read."""
    text, words, offsets = san
    at, end, tokens = offsets[game], offsets[game + 1], 0
    while at < end:
        word = words[np.uint64(at)]
        unspaced = word ^ _SPACES
        length = min(first((unspaced - _EACH_BYTE) & ~unspaced & _HIGH_BITS) >> 3, end - at)
        if length < 8:
            token = word & (only(8 * length) - ONE)
            known = memo[token * _SCRAMBLE >> np.uint64(64 - MEMO_BITS)]
            if known.token != token:
                known.token, known.request = token, read_request(text, at, at + length)
            requests[tokens] = known.request
        else:
            while at + length < end and text[at + length] != _SPACE:
                length += 1
            requests[tokens] = read_request(text, at, at + length)
        tokens += 1
        at += length + 1
    return tokens


@rule
def replay_games(boards: np.ndarray, san: Any, scratch: Any, out: Any) -> None:
    """Play each game on its own board.

    In `san`, word i is the eight bytes of text from byte i. Offsets into `moves` count half-moves.
    """
    memo, requests = scratch
    moves, move_offsets, reports = out
    written = 0
    for game in range(len(boards)):
        board, report, limit = boards[game], reports[game], written + MAX_PLIES
        token, tokens = 0, _read_requests(san, game, memo, requests)
        takes_shortcut = board.variant <= CHESS960 and tokens <= MAX_PLIES
        while token < tokens:
            if takes_shortcut:
                played = play_plain_moves(board, requests[token:tokens], moves[written:])
                token, written = token + played, written + played
            if token < tokens and requests[token] != ANNOTATION:
                over = variant_outcome(board) != ONGOING
                move = ALREADY_OVER if over else find_move(board, integer(requests[token]))
                if move < 0 or written == limit:
                    report.fault, report.token = move if move < 0 else TOO_LONG, token
                    break
                play(board, move)
                moves[written] = move
                written += 1
            token += 1
        move_offsets[game + 1] = written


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
