"""Write moves as Lichess does."""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import FILES, ONE, RANKS, first, inner_rule, only, rule
from whatwins.rules.board import BLACK_WINS, NULL_MOVE, PAWN, PIECE_LETTERS, WHITE_WINS, integer
from whatwins.rules.legality import in_check, is_allowed, is_castling, is_clear, origins, play, victim
from whatwins.rules.outcomes import legal_moves, outcome

MAX_SAN_LENGTH = 7
_LETTERS = np.frombuffer(PIECE_LETTERS.encode(), np.uint8)
_CASTLING = np.frombuffer(b"O-O-O", np.uint8)
_A, _ONE, _DASH, _AT, _TAKES, _PROMOTES, _CHECK, _WIN, _SPACE = b"a1-@x=+# "


@inner_rule
def play_as_san(board: Any, move: int, text: np.ndarray, at: int, scratch: np.ndarray) -> int:
    """Play a legal move, write its SAN into the uint8 array `text` from `at`, and say where that ends.

    Any move that wins the game gets a #. `scratch` is as for `outcome`.
    """
    origin, target, piece = move & 63, move >> 6 & 63, move >> 12
    if move == NULL_MOVE:
        text[at] = text[at + 1] = _DASH
        at += 2
    elif origin != target and is_castling(board, origin, target):
        for letter in range(3 if target > origin else 5):
            text[at] = _CASTLING[letter]
            at += 1
    else:
        if origin == target:
            text[at], text[at + 1] = _LETTERS[piece], _AT
            at += 2
        else:
            at = _write_mover(board, origin, target, text, at)
        text[at], text[at + 1] = _A + (target & 7), _ONE + (target >> 3)
        at += 2
        if piece and origin != target:
            text[at], text[at + 1] = _PROMOTES, _LETTERS[piece]
            at += 2
    play(board, move)
    won = WHITE_WINS <= outcome(board, scratch) <= BLACK_WINS
    if won or in_check(board):
        text[at] = _WIN if won else _CHECK
        at += 1
    return at


@inner_rule
def _write_mover(board: Any, origin: int, target: int, text: np.ndarray, at: int) -> int:
    kind, taken = integer(board.squares[origin]), victim(board, origin, target)
    needs_file, needs_rank = bool(taken), False
    if kind != PAWN:
        text[at] = _LETTERS[kind]
        at += 1
        rivals = untried = origins(board, kind, target) & ~only(origin)
        while untried:
            if not (is_clear(board, first(untried), target) and is_allowed(board, first(untried), target)):
                rivals ^= only(first(untried))
            untried &= untried - ONE
        needs_rank = bool(rivals & FILES[origin & 7])
        needs_file = bool(rivals & RANKS[origin >> 3] if needs_rank else rivals)
    if needs_file:
        text[at] = _A + (origin & 7)
        at += 1
    if needs_rank:
        text[at] = _ONE + (origin >> 3)
        at += 1
    if taken:
        text[at] = _TAKES
        at += 1
    return at


@rule
def follow_line(
    boards: np.ndarray, line: np.ndarray, text: np.ndarray, replies: np.ndarray
) -> tuple[int, int, int]:
    """Play `line` on `boards[0]`. Gives the length of its SAN, the number of `replies`, and the outcome."""
    board, at = boards[0], integer(0)
    for ply in range(len(line)):
        at = play_as_san(board, integer(line[ply]), text, at, replies)
        text[at] = _SPACE
        at += 1
    result = outcome(board, replies)
    return at, legal_moves(board, replies, len(replies)), result
