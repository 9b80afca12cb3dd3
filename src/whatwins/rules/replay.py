"""Replay many games at once, which is the hot loop of an import: move text in, move codes out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.compiling_ahead import RULES, wait_for
from whatwins.rules import bitboards
from whatwins.rules.bitboards import EMPTY, ONE, count, first, inner_rule, last, only, rule, where
from whatwins.rules.board import KING, KNIGHT, MAX_PLIES, NO_PIECE, ONGOING, PAWN, column_bytes, integer
from whatwins.rules.fen import boards_of, distinct_starts
from whatwins.rules.legality import ILLEGAL, outcomes_of, play, variant_outcome
from whatwins.rules.san import AMBIGUOUS, ANNOTATION, PLAIN_PAWN_CAPTURE, UNREADABLE, find_move, read_request
from whatwins.rules.variants import CHESS960, VARIANTS

_ALREADY_OVER, _TOO_LONG = integer(-4), integer(-5)
_FAULTS = {
    ILLEGAL: "is illegal",
    AMBIGUOUS: "is ambiguous",
    UNREADABLE: "is not a move",
    _ALREADY_OVER: "comes after the end of the game",
    _TOO_LONG: f"is past the limit of {MAX_PLIES:,} half-moves",
}
_QUOTED_BYTES = 20

_MEMO_BITS = 14
_MEMO = np.dtype([("token", np.uint64), ("request", np.int64)], align=True)
# `token` counts the tokens before the one at `fault`.
_REPORT = np.dtype([("fault", np.int32), ("token", np.int32)], align=True)

_SPACE = ord(" ")
_EACH_BYTE = np.uint64(0x0101010101010101)
_SPACES, _HIGH_BITS = _EACH_BYTE * np.uint64(_SPACE), _EACH_BYTE * np.uint64(0x80)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)

# Where a piece may come from, by side to move, a request's plain form and its target.
_ORIGINS = np.zeros((2, 8, 64), np.uint64)
for _side in range(2):
    _ORIGINS[_side, PAWN] = bitboards.REACH[bitboards.PAWN_PUSH_ORIGINS + _side, :64]
    _ORIGINS[_side, KNIGHT : KING + 1] = bitboards.REACH[KNIGHT : KING + 1, :64]
    _ORIGINS[_side, PLAIN_PAWN_CAPTURE] = bitboards.REACH[bitboards.PAWN_CAPTURES + (_side ^ 1), :64]
# Bit 2 * plain form + whether an enemy stands on the target: a push that takes, a capture that does not.
_MISMATCHES = 1 << 2 * PAWN + 1 | 1 << 2 * PLAIN_PAWN_CAPTURE


@dataclass(frozen=True)
class Replayed:
    """Columns of the table of games. `moves`, `plies` and `ended_on_board` are null where the text was."""

    variant: np.ndarray  # uint8 codes; Chess960 where only the FEN said so
    moves: pa.Array
    plies: pa.Array
    move_error: pa.Array
    ended_on_board: pa.Array
    start_fen: pa.Array
    custom_start: pa.Array


def replay(
    variants: np.ndarray, fens: pa.Array | pa.ChunkedArray, san: pa.Array | pa.ChunkedArray
) -> Replayed:
    """Follow each game as far as its moves are legal.

    `variants` index VARIANTS. A null FEN is the variant's usual start. `san` holds each main line's moves
    separated by spaces, without numbers, comments or the result.
    """
    starts, start_of_game = distinct_starts(np.asarray(variants), fens)
    san = san.cast(pa.large_binary())
    unread = san.is_null().to_numpy(zero_copy_only=False)
    no_start = np.array([start.error is not None for start in starts], bool)[start_of_game] & ~unread
    if no_start.any():
        san = pc.if_else(no_start, pa.scalar(b"", san.type), san)
    text, text_offsets = column_bytes(san)
    text = np.append(text, np.zeros(16, np.uint8))  # so that a word can be read from any byte
    words = np.ndarray(len(text) - 8, "<u8", text, strides=(1,))
    boards = boards_of(starts)
    moves, move_offsets = np.empty(len(text) // 2, np.uint16), np.zeros(len(san) + 1, np.int32)
    reports = np.zeros(len(san), _REPORT)
    requests = np.empty(np.diff(text_offsets).max(initial=0), np.int32)
    played_on, scratch = boards.take(start_of_game), (np.zeros(1 << _MEMO_BITS, _MEMO), requests)
    is_over = np.zeros(len(san), bool)
    if text_offsets[-1]:  # so that reading only the tags compiles no rules
        wait_for(RULES)
        _replay_games(played_on, (text, words, text_offsets), scratch, (moves, move_offsets, reports))
        is_over = outcomes_of(played_on) != ONGOING

    plies = np.diff(move_offsets)
    ended = (plies > 0) & is_over
    errors: list[str | None] = [None] * len(san)
    for game in np.flatnonzero(no_start):
        errors[game] = starts[start_of_game[game]].error
    for game in np.flatnonzero(reports["fault"]):
        ply = boards["ply"][start_of_game[game]] + plies[game]
        errors[game] = _explain(reports[game], san[game].as_py(), ply, ended[game])
    validity = pa.array(~unread).buffers()[1] if san.null_count else None
    move_buffers = [validity, pa.py_buffer(2 * move_offsets), pa.py_buffer(moves[: move_offsets[-1]])]
    return Replayed(
        variant=np.array([VARIANTS.index(start.variant) for start in starts], np.uint8)[start_of_game],
        moves=pa.Array.from_buffers(pa.binary(), len(san), move_buffers),
        plies=pa.array(plies.astype(np.int16), mask=unread),
        move_error=pa.array(errors, pa.string()),
        ended_on_board=pa.array(ended, mask=unread),
        start_fen=pa.array([start.fen for start in starts], pa.string()).take(start_of_game),
        custom_start=pa.array([start.custom for start in starts], pa.bool_()).take(start_of_game),
    )


def _explain(report: np.void, san: bytes, ply: int, ended: bool) -> str:
    token = san.split(b" ", report["token"] + 1)[report["token"]][:_QUOTED_BYTES].decode(errors="replace")
    fault = _ALREADY_OVER if ended and report["fault"] == ILLEGAL else report["fault"]
    return f"{ply // 2 + 1}{'...' if ply % 2 else '.'} {token} {_FAULTS[fault]}"


@rule
def _replay_games(boards: np.ndarray, san: Any, scratch: Any, out: Any) -> None:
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
                played = _play_plain_moves(board, requests[token:tokens], moves[written:])
                token, written = token + played, written + played
            if token < tokens and requests[token] != ANNOTATION:
                over = variant_outcome(board) != ONGOING
                move = _ALREADY_OVER if over else find_move(board, integer(requests[token]))
                if move < 0 or written == limit:
                    report.fault, report.token = move if move < 0 else _TOO_LONG, token
                    break
                play(board, move)
                moves[written] = move
                written += 1
            token += 1
        move_offsets[game + 1] = written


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
            known = memo[token * _SCRAMBLE >> np.uint64(64 - _MEMO_BITS)]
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


@inner_rule
def _play_plain_moves(board: Any, requests: np.ndarray, moves: np.ndarray) -> int:
    """Play requests until one is not plainly legal; write their codes and say how many. Keeps no counters.

    This is a shortcut through nearly all moves of standard chess and Chess960. It has no branch that depends
    on the move, because a branch guessed wrongly costs as much as half a move. Whatever it is not sure of it
    leaves to `find_move` and `play`.
    """
    pieces, turn = board.pieces, board.turn & 1
    own, enemies = board.colours[turn], board.colours[turn ^ 1]
    played = np.uint64(0)
    for request in requests:
        kind, target, form = request >> 4 & 7, request >> 8 & 63, request >> 28 & 7
        named = bitboards.FILES[request >> 16 & 15] & bitboards.RANKS[request >> 20 & 15]
        candidates = _ORIGINS[turn, form, target] & named & pieces[kind] & own
        if candidates == EMPTY or count(candidates) > 2:
            break
        one, other, occupied, arrival = first(candidates), last(candidates), own | enemies, only(target)
        departure = only(one) & ~where(bitboards.BETWEEN[target, one] & occupied)
        departure |= only(other) & ~where(bitboards.BETWEEN[target, other] & occupied)
        mismatch = _MISMATCHES >> 2 * form + count(enemies & arrival) & 1
        if count(departure) != 1 or own & arrival or mismatch:
            break
        origin, touched = first(departure), departure | arrival
        king = first(pieces[KING] & own ^ touched & where(kind == KING))
        if bitboards.is_exposed(pieces, king, turn, enemies & ~arrival, occupied ^ departure | arrival):
            break
        pieces[board.squares[target]] &= ~arrival
        pieces[kind] ^= touched
        board.squares[origin], board.squares[target] = NO_PIECE, kind
        board.castling &= ~(touched | bitboards.HOME_RANKS[turn] & where(kind == KING))
        board.en_passant = bitboards.BETWEEN[target, origin] & where(kind == PAWN)
        own, enemies, turn = enemies & ~arrival, own ^ touched, turn ^ 1
        moves[played] = origin | target << 6
        played += np.uint64(1)
    board.colours[turn], board.colours[turn ^ 1], board.turn = own, enemies, turn
    return integer(played)
