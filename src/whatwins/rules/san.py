"""Read a move's text, and find the legal move that it means; write a move as Lichess does."""

from typing import Any

import numpy as np

from whatwins.rules import bitboards, legality
from whatwins.rules.bitboards import ANY, EMPTY, ONE, first, inlined_rule, inner_rule, only, rule
from whatwins.rules.board import KING, KNIGHT, NO_PIECE, NULL_MOVE, PAWN, PIECE_LETTERS, QUEEN, integer
from whatwins.rules.legality import ILLEGAL
from whatwins.rules.variants import ANTICHESS

AMBIGUOUS, UNREADABLE = integer(-2), integer(-3)
MAX_SAN_LENGTH = 7

# What a token says, whatever the position, is a "request":
# form | kind << 4 | target << 8 | origin's file << 16 | origin's rank << 20 | promotion << 24 | plain << 28.
# `plain` serves the shortcut: the kind of piece or PLAIN_PAWN_CAPTURE, and 0 for anything unusual.
PLAIN_PAWN_CAPTURE = 7
ANNOTATION, _PIECE_MOVE, _FROM_SQUARE, _DROP, _CASTLE_LONG, _CASTLE_SHORT, _PASS, _NONSENSE = range(8)

_KINDS = np.zeros(256, np.uint8)
for _kind, _letter in enumerate(PIECE_LETTERS.strip(), PAWN):
    _KINDS[[ord(_letter), ord(_letter.lower())]] = _kind
_MARKS = np.isin(np.arange(256), list(b"\0+#!?=-/()x:X"))
_A, _ONE, _ZERO, _AT, _DASH, _DOT, _E, _P, _O = b"a10@-.epO"
_TAKES, _PROMOTES, _CHECK, _WIN, _SPACE = b"x=+# "
_LETTERS = np.frombuffer(PIECE_LETTERS.encode(), np.uint8)
_CASTLING = np.frombuffer(b"O-O-O", np.uint8)
_UPPER_CASE = 0xDF
_Z0, _FOUR_ZEROS, _FOUR_ATS = (int.from_bytes(text) for text in (b"Z0", b"0000", b"@@@@"))
_SYMBOL, _FIGURINES, _WHITE_KING, _DASHES = 0xE2, 0x99, 0x94, 0x80  # in UTF-8
_FIGURINE_LETTERS = np.frombuffer(b"KQRBNP" * 2, np.uint8)


@inner_rule
def _bare_letters(text: np.ndarray, start: int, end: int) -> int:
    """Up to seven letters that matter, a byte each, with the last one lowest; or -1."""
    letters, at = 0, start
    while at < end:
        letter = integer(text[at])
        at += 1
        if letter == _SYMBOL and at + 1 < end:
            figurine = text[at + 1] - _WHITE_KING
            if text[at] == _FIGURINES and 0 <= figurine < 12:
                letter = integer(_FIGURINE_LETTERS[figurine])
            elif text[at] == _DASHES:
                letter = _DASH
            at += 2
        if letter == _P and letters & 255 == _E:  # e.p.
            letters >>= 8
        elif not _MARKS[letter] and letter != _DOT:
            if letters >> 48:
                return -1
            letters = letters << 8 | letter
    return letters


@inner_rule
def read_request(text: np.ndarray, start: int, end: int) -> int:
    """Takes SAN, strict or loose, long algebraic notation and UCI."""
    if end - start == 2 and text[start] == _DASH and text[start + 1] == _DASH:
        return _PASS
    letters = _bare_letters(text, start, end)
    if letters <= 0:
        return _NONSENSE if letters else ANNOTATION
    if letters == _Z0 or letters == _FOUR_ZEROS or letters == _FOUR_ATS:  # noqa: SIM109 (`in` is slow to compile)
        return _PASS
    for noughts, form in ((0x0101, _CASTLE_SHORT), (0x010101, _CASTLE_LONG)):
        if letters == _ZERO * noughts or letters & _UPPER_CASE * 0x01010101010101 == _O * noughts:
            return form
    promotion = integer(_KINDS[letters & 255])
    if promotion:
        letters >>= 8
    target_rank, target_file = (letters & 255) - _ONE, (letters >> 8 & 255) - _A
    if not (0 <= target_rank < 8 and 0 <= target_file < 8):
        return _NONSENSE
    letters >>= 16
    form, file, rank = _PIECE_MOVE, ANY, ANY
    if letters & 255 == _AT:
        form, letters = _DROP, letters >> 8
    else:
        if 0 <= (letters & 255) - _ONE < 8:
            rank, letters = (letters & 255) - _ONE, letters >> 8
        if 0 <= (letters & 255) - _A < 8:
            file, letters = (letters & 255) - _A, letters >> 8
    kind = integer(_KINDS[letters & 255]) if letters else PAWN
    if kind == NO_PIECE or letters >> 8 or (promotion and form == _DROP):
        return _NONSENSE
    if file != ANY and rank != ANY and (letters == 0 or kind == KING):
        form, kind = _FROM_SQUARE, kind if letters else NO_PIECE
    elif kind == PAWN and file == ANY:
        file = target_file
    target, plain = target_file | target_rank << 3, kind
    if form != _PIECE_MOVE or promotion or (kind == PAWN and only(target) & bitboards.BACK_RANKS):
        plain = NO_PIECE
    elif kind == PAWN and file != target_file:
        plain = PLAIN_PAWN_CAPTURE
    return form | kind << 4 | target << 8 | file << 16 | rank << 20 | promotion << 24 | plain << 28


@inlined_rule
def find_move(board: Any, request: int) -> int:
    """The code of the move asked for, or ILLEGAL, AMBIGUOUS or UNREADABLE. The game must not be over."""
    form, kind, target, promotion = request & 7, request >> 4 & 7, request >> 8 & 63, request >> 24 & 7
    allowed = bitboards.FILES[request >> 16 & 15] & bitboards.RANKS[request >> 20 & 15]
    if form != _PIECE_MOVE:
        if form != _FROM_SQUARE:
            return _special_move(board, form, kind, target)
        origin = first(allowed)
        kind = kind if kind else integer(board.squares[origin])
        if kind == KING and not promotion and _asks_to_castle(board, origin, target):
            return legality.castling_move(board, integer(target > origin))
    promotes = (kind == PAWN) & (only(target) & bitboards.BACK_RANKS != EMPTY)
    if promotes | (promotion != NO_PIECE):
        highest = KING if board.variant == ANTICHESS else QUEEN
        if not (promotes and KNIGHT <= promotion <= highest):
            return ILLEGAL
    candidates, move = legality.origins(board, kind, target) & allowed, ILLEGAL
    while candidates:
        origin = first(candidates)
        candidates &= candidates - ONE
        if legality.is_clear(board, origin, target) and legality.is_allowed(board, origin, target):
            move = origin | target << 6 | promotion << 12 if move == ILLEGAL else AMBIGUOUS
    if board.variant == ANTICHESS and move >= 0 and not legality.victim(board, move & 63, target):
        return ILLEGAL if legality.can_capture(board) else move
    return move


@inner_rule
def _asks_to_castle(board: Any, origin: int, target: int) -> bool:
    own = board.colours[board.turn]
    if origin >> 3 != target >> 3 or not own & board.pieces[KING] & only(origin):
        return False
    return own & board.castling & only(target) != EMPTY or (origin & 7 == 4 and abs(target - origin) == 2)


@inner_rule
def _special_move(board: Any, form: int, kind: int, target: int) -> int:
    if form == _DROP:
        if kind == KING or not legality.may_drop(board, kind, target):
            return ILLEGAL
        return target | target << 6 | kind << 12
    if form == _PASS:
        return ILLEGAL if legality.in_check(board) else NULL_MOVE
    return UNREADABLE if form == _NONSENSE else legality.castling_move(board, form - _CASTLE_LONG)


@inner_rule
def play_as_san(board: Any, move: int, text: np.ndarray, at: int, scratch: np.ndarray) -> int:
    """Play a legal move, write its SAN into the uint8 array `text` from `at`, and say where that ends.

    Any move that wins the game gets a #. `scratch` is as for `outcome`.
    """
    origin, target, piece = move & 63, move >> 6 & 63, move >> 12
    if move == NULL_MOVE:
        text[at] = text[at + 1] = _DASH
        at += 2
    elif origin != target and legality.is_castling(board, origin, target):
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
    legality.play(board, move)
    won = legality.is_win(legality.outcome(board, scratch))
    if won or legality.in_check(board):
        text[at] = _WIN if won else _CHECK
        at += 1
    return at


@inner_rule
def _write_mover(board: Any, origin: int, target: int, text: np.ndarray, at: int) -> int:
    kind, taken = integer(board.squares[origin]), legality.victim(board, origin, target)
    needs_file, needs_rank = bool(taken), False
    if kind != PAWN:
        text[at] = _LETTERS[kind]
        at += 1
        rivals, others = EMPTY, legality.origins(board, kind, target) & ~only(origin)
        while others:
            other = first(others)
            others &= others - ONE
            if legality.is_clear(board, other, target) and legality.is_allowed(board, other, target):
                rivals |= only(other)
        needs_rank = bool(rivals & bitboards.FILES[origin & 7])
        needs_file = bool(rivals & bitboards.RANKS[origin >> 3] if needs_rank else rivals)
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
    result = legality.outcome(board, replies)
    return at, legality.legal_moves(board, replies, len(replies)), result
