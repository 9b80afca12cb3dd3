"""The hot loop of an import: many games' move text in, move codes out."""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import ONE, first, inner_rule, only, rule
from whatwins.rules.board import MAX_PLIES, ONGOING, integer
from whatwins.rules.outcomes import variant_outcome
from whatwins.rules.playing import play
from whatwins.rules.san import ANNOTATION, find_move, read_request
from whatwins.rules.shortcut import play_plain_moves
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
