"""The fast path through move text as sites write it: numbers, moves and short comments, a block at a time.

Each kind of byte in a block is a 64-bit mask, as in simdjson, so no step waits for the word before it.
"""

from whatwins.sources.pgn.commands import WordReadings, add_word, read_command
from whatwins.sources.pgn.lexing import (
    CLOSE_COMMENT,
    DOT,
    NINE,
    OPEN_COMMENT,
    OPEN_TAG,
    PERCENT,
    SEMICOLON,
    SPACE,
    STAR,
    ZERO,
    Bytes,
    step,
)
from whatwins.sources.pgn.wide_reads import (
    BLOCK,
    block_below,
    block_equal,
    copy_lanes,
    first_bit,
    first_lane,
    lanes_below,
    put_byte,
)

_DOLLAR, _UPPER_A, _LOWER_A = b"$Aa"
_LONGEST_MOVE = 16
_LONGEST_GAP = 4 * BLOCK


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
        opens, closes = block_equal(text, at, OPEN_COMMENT), block_equal(text, at, CLOSE_COMMENT)
        inside = _odd_so_far(opens | closes) ^ -in_comment
        words = ~(inside | closes | block_below(text, at, SPACE + 1))
        follows_word = words << 1 | after_word
        starts = words & ~follows_word
        digits, dots = _between(text, at, ZERO, NINE) & words, block_equal(text, at, DOT) & words
        follows_dot = dots << 1 | after_dot
        moves = starts & ~block_below(text, at, _UPPER_A)
        brackets = block_equal(text, at, OPEN_TAG)
        # Adding its first bit to a run of digits carries into the byte after the run.
        carried = digits + (starts & digits) + in_number

        unusual = opens & (~inside | follows_word) | closes & inside
        unusual |= brackets & ~block_equal(text, at + 1, PERCENT)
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
            start = at + first_bit(waiting)
            is_command = waiting & -waiting & commands
            waiting &= waiting - 1
            if is_command:
                if word > first_word:
                    read_command(text, start, readings, word - 1)
                continue
            length = first_lane(lanes_below(text, start, SPACE + 1))
            last_at, last_to, last_word = start, to, word
            # Every move holds a digit or a dash.
            if length > _LONGEST_MOVE or first_lane(lanes_below(text, start, NINE)) >= length:
                return last_at, last_to, last_word, at + BLOCK
            copy_lanes(text, start, san, to)
            to += length + 1
            put_byte(san, to - 1, SPACE)
            word = add_word(readings, word)
        in_comment, after_word, after_dot = _last_bit(inside), _last_bit(words), _last_bit(dots)
        in_number = _last_bit(digits & ~carried)
        at += BLOCK
    return last_at, last_to, last_word, at + BLOCK
