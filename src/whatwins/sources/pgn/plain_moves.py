"""The fast path through move text as sites write it: numbers, moves and short comments, a block at a time.

Each kind of byte in a block is a 64-bit mask, as in simdjson, so no step waits for the word before it.
"""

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
def copy_plain_moves(text: Bytes, at: int, end: int, san: Bytes, to: int) -> tuple[int, int, int]:
    """Copy moves to `san` from the word at `at`, up to the first block that holds anything unusual.

    Gives the `at` and `to` of the last move, which is left to be read again, and where that block ends.
    """
    last_at, last_to = at, to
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
        # Adding its first bit to a run of digits carries into the byte after the run.
        carried = digits + (starts & digits) + in_number

        unusual = opens & (~inside | follows_word) | closes & inside
        unusual |= block_equal(text, at, OPEN_TAG) & ~block_equal(text, at + 1, PERCENT)
        unusual |= words & (_between(text, at, _DOLLAR, STAR) | _between(text, at, OPEN_TAG, _LOWER_A - 1))
        unusual |= words & (block_equal(text, at, SEMICOLON) | ~block_below(text, at, OPEN_COMMENT))
        unusual |= starts & ~(moves | digits) | words & follows_dot & ~dots
        unusual |= (carried & ~digits) ^ (dots & ~follows_dot)
        if unusual:
            break
        while moves:
            start = at + first_bit(moves)
            length = first_lane(lanes_below(text, start, SPACE + 1))
            last_at, last_to = start, to
            # Every move holds a digit or a dash.
            if length > _LONGEST_MOVE or first_lane(lanes_below(text, start, NINE)) >= length:
                return last_at, last_to, at + BLOCK
            copy_lanes(text, start, san, to)
            to += length + 1
            put_byte(san, to - 1, SPACE)
            moves &= moves - 1
        in_comment, after_word, after_dot = _last_bit(inside), _last_bit(words), _last_bit(dots)
        in_number = _last_bit(digits & ~carried)
        at += BLOCK
    return last_at, last_to, at + BLOCK
