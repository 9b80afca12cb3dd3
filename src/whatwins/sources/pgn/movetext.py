"""Scanning move text for its main line. Whether a word is a legal move is for the rules to say.

`copy_plain_moves` is the fast path through text as sites write it, a block at a time. Each kind of byte in a
block is a 64-bit mask, as in simdjson, so no step waits for the word before it.
"""

import numpy as np

from whatwins.sources.pgn import lexing, wide_reads
from whatwins.sources.pgn.commands import WordReadings, add_word, read_command, read_commands
from whatwins.sources.pgn.lexing import DOT, OPEN_COMMENT, OPEN_TAG, SEMICOLON, SPACE, STAR, Bytes, step
from whatwins.sources.pgn.wide_reads import BLOCK, block_below, block_equal, byte_at, first_lane, lanes_below

# How move text closes, as an index into RESULTS.
RESULTS = ("", "1-0", "0-1", "1/2-1/2", "*")
NO_RESULT, WHITE_WINS, BLACK_WINS, DRAW, UNFINISHED = range(5)

_MOVE, _NO_MOVE = 5, 6
# What typesetters make of moves, in UTF-8 and then in Windows-1252. A pawn's figurine stands for P.
_TYPESET = dict(zip("♔♕♖♗♘♙♚♛♜♝♞♟×‐‑–—−…½", [*"KQRBNP" * 2, "x", *"-" * 5, ".", "1/2"], strict=True))  # noqa: RUF001
_DOLLAR, _QUESTION_MARK, _TILDE = b"$?~"
_ENDS_WORD = np.array([byte <= SPACE or byte in b"{}()[;$*" for byte in range(256)])

_UPPER_A, _LOWER_A = b"Aa"
_LONGEST_MOVE = 16
_LONGEST_GAP = 4 * BLOCK


def _packed(spellings: dict[bytes, int]) -> np.ndarray:
    return np.array([(int.from_bytes(word, "little"), len(word), means) for word, means in spellings.items()])


# Words that their first letter does not explain.
_WORDS = _packed(
    {b"1-0": WHITE_WINS, b"1:0": WHITE_WINS, b"0-1": BLACK_WINS, b"0:1": BLACK_WINS, b"*": UNFINISHED}
    | dict.fromkeys([b"1/2-1/2", b"1/2", b"1/2:1/2", b"0.5-0.5", b"0,5-0,5", b"=-="], DRAW)
    # An arbiter's awards.
    | dict.fromkeys([b"1/2-0", b"0-1/2", b"0.5-0", b"0-0.5"], UNFINISHED)
    | dict.fromkeys([b"--", b"0000", b"@@@@", b"["], _MOVE)
    | dict.fromkeys([b"e.p.", b"e.p", b"ep", b"e.p.+", b"N", b"TN", b"D", b"RR"], _NO_MOVE)
)
_SIGNS = _packed(
    {
        sign.encode(encoding, "ignore"): int.from_bytes(plain.encode(), "little")
        for encoding in ("utf-8", "cp1252")
        for sign, plain in _TYPESET.items()
        if sign.encode(encoding, "ignore")
    }
)


@step
def _copy_word(text: Bytes, at: int, end: int, san: Bytes, to: int) -> tuple[int, int]:
    """Copy a word as ASCII. Gives where it stops in `text` and in `san`."""
    start = at
    while at < end and lexing.blank_width(text, at) == 0:
        byte = byte_at(text, at)
        if _ENDS_WORD[byte] and at > start:
            break
        plain, width = byte, 1
        if byte > 0x7F:
            while width < 4 and byte >= 0xC2 and byte_at(text, at + width) & 0xC0 == 0x80:
                width += 1
            # After a move an unknown sign is an annotation. Before one it may be a piece, and spoils it.
            plain = _TILDE if lexing.is_letter(byte_at(text, at + width)) else _QUESTION_MARK
            for sign in range(len(_SIGNS)):
                if wide_reads.word_at(text, at) & ((1 << 8 * _SIGNS[sign, 1]) - 1) == _SIGNS[sign, 0]:
                    plain, width = _SIGNS[sign, 2], _SIGNS[sign, 1]
                    break
        while plain:
            wide_reads.put_byte(san, to, plain & 0xFF)
            plain >>= 8
            to += 1
        at += width
        if _ENDS_WORD[byte] and byte != _DOLLAR:
            break
    return at, to


@step
def _meaning(san: Bytes, start: int, stop: int) -> int:
    length = stop - start
    if length < 8:
        word = wide_reads.word_at(san, start) & ((1 << 8 * length) - 1)
        for known in range(len(_WORDS)):
            if word == _WORDS[known, 0]:
                return _WORDS[known, 2]
    if byte_at(san, start) == lexing.ZERO and byte_at(san, start + 1) == lexing.DASH and length > 2:
        return _MOVE
    for at in range(start, stop):
        if lexing.is_letter(byte_at(san, at)):
            return _MOVE
    return _NO_MOVE


@step
def _unusual_word(text: Bytes, at: int, end: int, san: Bytes, to: int) -> tuple[int, int, int]:
    """Copy the word here, less any move number. Gives where it stops in `text` and `san`, and its meaning."""
    at, stop = _copy_word(text, at, end, san, to)
    start = to
    if _meaning(san, to, stop) > UNFINISHED:
        while start < stop and lexing.is_digit(byte_at(san, start)):
            start += 1
        if start == stop or (byte_at(san, start) != DOT and not lexing.is_letter(byte_at(san, start))):
            start = to
        while start < stop and byte_at(san, start) == DOT:
            start += 1
        for kept in range(stop - start):
            wide_reads.put_byte(san, to + kept, byte_at(san, start + kept))
    stop -= start - to
    return at, stop, _meaning(san, to, stop)


@step
def _plain_move_length(text: Bytes, at: int) -> int:
    """That of a word of plain bytes, a digit or dash among them, before a blank; else 0."""
    odd = lanes_below(text, at, STAR + 1) & ~lanes_below(text, at, _DOLLAR)
    odd |= ~lanes_below(text, at, OPEN_COMMENT) | wide_reads.lanes_equal(text, at, OPEN_TAG)
    odd |= wide_reads.lanes_equal(text, at, DOT) | wide_reads.lanes_equal(text, at, SEMICOLON)
    length = first_lane(lanes_below(text, at, SPACE + 1))
    return length if first_lane(lanes_below(text, at, lexing.NINE)) < length < first_lane(odd) else 0


@step
def scan_moves(
    text: Bytes, at: int, end: int, san: Bytes, to: int, readings: WordReadings, first_word: int
) -> tuple[int, int, int, int, int, int, int]:
    """Write the main line to `san[to:]`, a space after each word; it needs room for thrice the text.

    Gives where the game stops in `text`, `san` and `readings`, its closing result, its damage and its place,
    and where the last comment after its last move stops, or 0.
    """
    damage, damaged_at = lexing.SOUND, at
    depth, branched_at, unusual_until = 0, at, at
    word, sure_until = first_word, len(san)
    result, comment_stop, commented_word = NO_RESULT, 0, first_word
    while at < end:
        byte = byte_at(text, at)
        if byte <= SPACE:
            at += 1
            continue
        if depth == 0 and at >= unusual_until:
            at, to, word, unusual_until = copy_plain_moves(text, at, end, san, to, readings, first_word, word)
            continue
        if lexing.is_digit(byte):
            digits = lanes_below(text, at, lexing.NINE + 1) & ~lanes_below(text, at, lexing.ZERO)
            after = at + first_lane(~(digits | wide_reads.lanes_equal(text, at, DOT)))
            if byte_at(text, after - 1) == DOT:
                at = after
                continue
        elif lexing.is_letter(byte):
            length = _plain_move_length(text, at)
            if length:
                if depth == 0:
                    wide_reads.copy_lanes(text, at, san, to)
                    to += length + 1
                    wide_reads.put_byte(san, to - 1, SPACE)
                    word = add_word(readings, word)
                at += length + 1
                continue
        start, fault = at, lexing.SOUND
        if byte == OPEN_COMMENT:
            at, fault = lexing.skip_comment(text, at, end)
            if depth == 0:
                comment_stop, commented_word = at, word
        elif byte == lexing.OPEN_VARIATION:
            branched_at = branched_at if depth else at
            depth += 1
            at += 1
            fault = lexing.DEEP_NESTING if depth > lexing.MAX_NESTING else lexing.SOUND
        elif byte == lexing.CLOSE_VARIATION and depth:
            depth -= 1
            at += 1
        elif byte == lexing.CLOSE_VARIATION or (byte == lexing.CLOSE_COMMENT and depth == 0):
            # What follows may belong to a variation.
            sure_until, fault = min(sure_until, to), lexing.NEVER_OPENED
            at += 1
        elif byte == SEMICOLON or (
            byte == lexing.PERCENT and lexing.is_line_end(byte_at(text, max(at - 1, 0)))
        ):
            at = lexing.line_end(text, at, end)
            fault = lexing.LONG_COMMENT if at - start - 1 > lexing.MAX_COMMENT_BYTES else lexing.SOUND
        elif byte == OPEN_TAG and lexing.opens_tag(text, at, end):
            break
        elif byte == OPEN_TAG and byte_at(text, at + 1) == lexing.PERCENT:
            at = lexing.bracket_end(text, at, end)
        elif lexing.blank_width(text, at):
            at += lexing.blank_width(text, at)
        else:
            at, stop, meaning = _unusual_word(text, at, end, san, to)
            if depth == 0 and meaning <= UNFINISHED:
                result = meaning
                break
            if depth == 0 and meaning == _MOVE:
                wide_reads.put_byte(san, stop, SPACE)
                to, word = stop + 1, add_word(readings, word)
        if byte in (OPEN_COMMENT, OPEN_TAG) and depth == 0 and word > first_word:
            read_commands(text, start, at, readings, word - 1)
        if fault > damage:
            damage, damaged_at = fault, start
    if depth and damage < lexing.UNCLOSED_VARIATION:
        damage, damaged_at = lexing.UNCLOSED_VARIATION, branched_at
    comment_stop = comment_stop if commented_word == word else 0
    return min(at, end), min(to, sure_until), word, result, damage, damaged_at, comment_stop


@step
def _odd_so_far(bits: int) -> int:
    """Bit k says whether an odd number of the bits up to k are set."""
    bits ^= bits << 1
    bits ^= bits << 2
    bits ^= bits << 4
    bits ^= bits << 8
    bits ^= bits << 16
    return bits ^ bits << 32


@step
def _between(text: Bytes, at: int, lowest: int, highest: int) -> int:
    return block_below(text, at, highest + 1) & ~block_below(text, at, lowest)


@step
def _last_bit(bits: int) -> int:
    return bits >> (BLOCK - 1) & 1


@step
def copy_plain_moves(
    text: Bytes, at: int, end: int, san: Bytes, to: int, readings: WordReadings, first_word: int, word: int
) -> tuple[int, int, int, int]:
    """Copy moves to `san` from the word at `at`, up to the first block that holds anything unusual.

    Gives the `at`, `to` and `word` of the last move, which is to be read again, and that block's end.
    """
    last_at, last_to, last_word = at, to, word
    # What the block before ended in.
    in_comment = after_word = after_dot = in_number = 0
    while at + BLOCK < end and at - last_at < _LONGEST_GAP:
        opens, closes = block_equal(text, at, OPEN_COMMENT), block_equal(text, at, lexing.CLOSE_COMMENT)
        inside = _odd_so_far(opens | closes) ^ -in_comment
        words = ~(inside | closes | block_below(text, at, SPACE + 1))
        follows_word = words << 1 | after_word
        starts = words & ~follows_word
        digits = _between(text, at, lexing.ZERO, lexing.NINE) & words
        dots = block_equal(text, at, DOT) & words
        follows_dot = dots << 1 | after_dot
        moves = starts & ~block_below(text, at, _UPPER_A)
        brackets = block_equal(text, at, OPEN_TAG)
        # Adding its first bit to a run of digits carries into the byte after the run.
        carried = digits + (starts & digits) + in_number

        unusual = opens & (~inside | follows_word) | closes & inside
        unusual |= brackets & ~block_equal(text, at + 1, lexing.PERCENT)
        unusual |= words & (_between(text, at, _DOLLAR, STAR) | _between(text, at, OPEN_TAG, _LOWER_A - 1))
        unusual |= words & (block_equal(text, at, SEMICOLON) | ~block_below(text, at, OPEN_COMMENT))
        unusual |= starts & ~(moves | digits) | words & follows_dot & ~dots
        unusual |= (carried & ~digits) ^ (dots & ~follows_dot)
        if unusual:
            break
        # A comment that does not open with a command may be an engine's.
        before_bracket = block_equal(text, at + 1, OPEN_TAG) | block_equal(text, at + 2, OPEN_TAG)
        commands = brackets | opens & ~before_bracket
        waiting = moves | commands
        while waiting:
            start = at + wide_reads.first_bit(waiting)
            is_command = waiting & -waiting & commands
            waiting &= waiting - 1
            if is_command:
                if word > first_word:
                    read_command(text, start, readings, word - 1)
                continue
            length = first_lane(lanes_below(text, start, SPACE + 1))
            last_at, last_to, last_word = start, to, word
            # Every move holds a digit or a dash.
            if length > _LONGEST_MOVE or first_lane(lanes_below(text, start, lexing.NINE)) >= length:
                return last_at, last_to, last_word, at + BLOCK
            wide_reads.copy_lanes(text, start, san, to)
            to += length + 1
            wide_reads.put_byte(san, to - 1, SPACE)
            word = add_word(readings, word)
        in_comment, after_word, after_dot = _last_bit(inside), _last_bit(words), _last_bit(dots)
        in_number = _last_bit(digits & ~carried)
        at += BLOCK
    return last_at, last_to, last_word, at + BLOCK
