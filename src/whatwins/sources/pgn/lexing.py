"""What the scanning of tags and of move text share: limits, kinds of damage, blanks, lines and comments.

`text[:end]` is PGN in any encoding that extends ASCII, and PADDING zero bytes follow it.
"""

import numpy as np
from numpy.typing import NDArray

from whatwins.compiling import inner_kernel
from whatwins.sources.pgn import wide_reads
from whatwins.sources.pgn.wide_reads import BLOCK, LANES, block_equal, byte_at, first_lane, lanes_equal

Bytes = NDArray[np.uint8]

PADDING = 2 * BLOCK
NEWLINE, RETURN, SPACE, QUOTE, BACKSLASH = b'\n\r "\\'
OPEN_TAG, CLOSE_TAG, OPEN_COMMENT, CLOSE_COMMENT, OPEN_VARIATION, CLOSE_VARIATION = b"[]{}()"
COLON, SEMICOLON, PERCENT, STAR, DOT, PLUS, DASH, UNDERSCORE = b":;%*.+-_"
ZERO, NINE, LOWER_A, LOWER_Z = b"09az"
LOWER_CASE_BIT = 0x20
_BYTE_ORDER_MARK = int.from_bytes("\ufeff".encode(), "little")
_NO_BREAK_SPACE = int.from_bytes("\xa0".encode(), "little")
_LONGEST_NAME = 64

# Nothing here allocates, so the arrays' references need no counting.
step = inner_kernel(_nrt=False, no_rewrites=True)

# These limits are far above real use, and together they bound memory.
MAX_TAG_BYTES = 1 << 13
MAX_COMMENT_BYTES = 1 << 20
MAX_GAME_BYTES = 1 << 23
MAX_NESTING = 1000

# Of several kinds of damage in a game, the highest is reported.
(
    SOUND,
    REPEATED_TAG,
    BROKEN_TAG,
    NEVER_OPENED,
    UNCLOSED_VARIATION,
    UNCLOSED_COMMENT,
    STRAY_TEXT,
    NO_GAME,
    LONG_TAG,
    LONG_COMMENT,
    DEEP_NESTING,
) = range(11)

# These leave the main line shorter than it was written.
CUTS_MOVES = (NEVER_OPENED, UNCLOSED_VARIATION, UNCLOSED_COMMENT)
# From here up nothing is kept.
FIRST_FATAL = STRAY_TEXT

MESSAGES = {
    REPEATED_TAG: "a tag is given twice with different values; the last was taken",
    BROKEN_TAG: "a line among the tags cannot be read and was left out",
    NEVER_OPENED: "a variation or comment closes that was never opened",
    UNCLOSED_VARIATION: "a variation is never closed",
    UNCLOSED_COMMENT: "a comment is never closed",
    STRAY_TEXT: "text that belongs to no game was passed over",
    NO_GAME: "some tags have neither players nor moves",
    LONG_TAG: f"a tag is longer than the limit of {MAX_TAG_BYTES >> 10} KiB",
    LONG_COMMENT: f"a comment is longer than the limit of {MAX_COMMENT_BYTES >> 20} MiB",
    DEEP_NESTING: f"variations are nested deeper than the limit of {MAX_NESTING:,}",
}


@step
def is_letter(byte: int) -> bool:
    return LOWER_A <= byte | LOWER_CASE_BIT <= LOWER_Z


@step
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE


@step
def is_in_name(byte: int) -> bool:
    """Whether it can be in a tag's name, or in a Lichess id."""
    return is_letter(byte) | is_digit(byte) | (byte == UNDERSCORE) | (byte == DASH)


@step
def is_line_end(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == RETURN)


@step
def blank_width(text: Bytes, at: int) -> int:
    """The bytes of a blank here: a space, control code, no-break space or byte order mark. Else 0."""
    word = wide_reads.word_at(text, at)
    if word & 0xFF <= SPACE or word & 0xFF == 0xA0:
        return 1
    if word & 0xFFFF == _NO_BREAK_SPACE:
        return 2
    return 3 if word & 0xFFFFFF == _BYTE_ORDER_MARK else 0


@step
def skip_spaces(text: Bytes, at: int, end: int) -> int:
    """Past blanks, within the line."""
    while at < end and not is_line_end(byte_at(text, at)):
        width = blank_width(text, at)
        if width == 0:
            break
        at += width
    return at


@step
def line_end(text: Bytes, at: int, end: int) -> int:
    while at < end:
        found = lanes_equal(text, at, NEWLINE) | lanes_equal(text, at, RETURN)
        if found:
            return at + first_lane(found)
        at += LANES
    return end


@step
def bracket_end(text: Bytes, at: int, end: int) -> int:
    """Where a square bracket closes, or else the line ends."""
    while at < end and byte_at(text, at) != CLOSE_TAG and not is_line_end(byte_at(text, at)):
        at += 1
    return at


@step
def next_line(text: Bytes, at: int, end: int) -> int:
    """The first byte of the next line that is not a blank; its end, if it has none."""
    at = line_end(text, at, end)
    at += 2 if byte_at(text, at) == RETURN and byte_at(text, at + 1) == NEWLINE else 1
    return skip_spaces(text, min(at, end), end)


@step
def count_lines(text: Bytes, at: int, end: int) -> int:
    lines = 0
    while at < end:
        lone_returns = block_equal(text, at, RETURN) & ~block_equal(text, at + 1, NEWLINE)
        ends = block_equal(text, at, NEWLINE) | lone_returns
        lines += wide_reads.count_bits(ends << max(at + BLOCK - end, 0))
        at += BLOCK
    return lines


@step
def name_end(text: Bytes, at: int) -> int:
    last = at + _LONGEST_NAME
    while at < last and is_in_name(byte_at(text, at)):
        at += 1
    return at


@step
def opens_tag(text: Bytes, at: int, end: int) -> bool:
    """Whether a bracket, a name and a quote stand here."""
    if byte_at(text, at) != OPEN_TAG:
        return False
    at = skip_spaces(text, at + 1, end)
    return is_letter(byte_at(text, at)) and byte_at(text, skip_spaces(text, name_end(text, at), end)) == QUOTE


@step
def _opens_two_tags(text: Bytes, at: int, end: int) -> bool:
    if not opens_tag(text, at, end):
        return False
    end = min(end, at + MAX_TAG_BYTES)
    at += 1
    while at < end and not opens_tag(text, at, end):
        at += 1
    if at >= end:
        return False
    at -= 1
    while byte_at(text, at) <= SPACE:
        at -= 1
    return byte_at(text, at) == CLOSE_TAG


@step
def skip_comment(text: Bytes, opened: int, end: int) -> tuple[int, int]:
    """Past the comment in braces, and its damage. Two tags in a row are the next game's, and end it."""
    at = opened + 1
    while at < end:
        closes = first_lane(lanes_equal(text, at, CLOSE_COMMENT))
        bracket = first_lane(lanes_equal(text, at, OPEN_TAG) & ~lanes_equal(text, at + 1, PERCENT))
        if closes < bracket:
            at += closes
            return at + 1, LONG_COMMENT if at - opened - 1 > MAX_COMMENT_BYTES else SOUND
        at += bracket
        if bracket < LANES:
            if _opens_two_tags(text, at, end):
                return at, UNCLOSED_COMMENT
            at += 1
    return end, UNCLOSED_COMMENT
