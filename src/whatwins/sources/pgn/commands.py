"""The commands in comments that give a move's clock and evaluation: `[%clk 0:01:00]` and `[%eval -0.17]`."""

import numpy as np
from numpy.typing import NDArray

from whatwins.games.readings import LARGEST_CENTIPAWNS, MATE, MISSING
from whatwins.sources.pgn.lexing import CLOSE_TAG, DASH, DOT, OPEN_TAG, SPACE, ZERO, Bytes, is_digit, step
from whatwins.sources.pgn.wide_reads import byte_at, word_at

# It has a row for each of these, and a column for each word of the main lines.
WordReadings = NDArray[np.int32]
CLOCK, EVALUATION = range(2)

_CLK, _CLKC, _EVAL, _PLAIN_CLK = (
    int.from_bytes(name, "little") for name in (b"[%clk", b"[%clkc", b"[%eval", b"[%clk ")
)
_PLAIN_TIME = int.from_bytes(b"0:00:00]", "little")
# The bits that are the same in every time written as that one is.
_SHAPE_OF_TIME = int.from_bytes(b"\xf0\xff\xf0\xf0\xff\xf0\xf0\xff", "little", signed=True)
_COLON, _COMMA, _HASH, _PLUS = b":,#+"
_LONGEST_COMMAND = 32
_VAST = 1 << 40


@step
def add_word(readings: WordReadings, word: int) -> int:
    """Begin a word without readings. Gives the next."""
    readings[CLOCK, np.uint64(word)] = readings[EVALUATION, np.uint64(word)] = MISSING
    return word + 1


@step
def read_commands(text: Bytes, at: int, stop: int, readings: WordReadings, word: int) -> None:
    while at < stop:
        if byte_at(text, at) == OPEN_TAG:
            read_command(text, at, readings, word)
        at += 1


@step
def read_command(text: Bytes, at: int, readings: WordReadings, word: int) -> None:
    """Give the word what the command that opens here says, unless an earlier one has said it."""
    name, time = word_at(text, at), word_at(text, at + 6)
    if name & 0xFFFFFFFFFFFF == _PLAIN_CLK and time & _SHAPE_OF_TIME == _PLAIN_TIME & _SHAPE_OF_TIME:
        minutes = 60 * (time & 15) + 10 * (time >> 16 & 15) + (time >> 24 & 15)
        kind, value = CLOCK, 1000 * (60 * minutes + 10 * (time >> 40 & 15) + (time >> 48 & 15))
    else:
        kind, value = _any_command(text, at)
    if readings[np.uint64(kind), np.uint64(word)] == MISSING:
        readings[np.uint64(kind), np.uint64(word)] = value


@step
def _any_command(text: Bytes, at: int) -> tuple[int, int]:
    """CLOCK and milliseconds, or EVALUATION and centipawns. Anything else is MISSING."""
    name, last = word_at(text, at) & 0xFFFFFFFFFFFF, at + _LONGEST_COMMAND
    if name not in (_EVAL, _CLKC) and not (name & 0xFFFFFFFFFF == _CLK and name >> 40 <= SPACE):
        return CLOCK, MISSING
    at += 6
    while at < last and byte_at(text, at) <= SPACE:
        at += 1
    is_mate = byte_at(text, at) == _HASH
    at += is_mate
    is_negative = byte_at(text, at) == DASH
    at += is_negative | (byte_at(text, at) == _PLUS)
    # Hours and minutes count in sixties, and decimals in thousandths.
    sixties = number = thousandths = digits = place = 0
    has_point = False
    while at < last and sixties + number < _VAST:
        byte = byte_at(text, at)
        if is_digit(byte) and has_point:
            thousandths += place * (byte - ZERO)
            place //= 10
        elif is_digit(byte):
            number = 10 * number + byte - ZERO
        elif byte == DOT and not has_point:
            has_point, place = True, 100
        elif byte == _COLON and not has_point:
            sixties, number = 60 * (sixties + number), 0
        else:
            break
        digits += is_digit(byte)
        at += 1
    ending = byte_at(text, at)
    ends_well = (ending == CLOSE_TAG) | (ending == SPACE)
    thousandths += 1000 * (sixties + number)
    if name == _EVAL:
        # A search's depth may follow a comma.
        if not digits or sixties or not (ends_well or ending == _COMMA):
            return EVALUATION, MISSING
        size = (
            max(MATE - number, LARGEST_CENTIPAWNS + 1)
            if is_mate
            else min((thousandths + 5) // 10, LARGEST_CENTIPAWNS)
        )
        return EVALUATION, -size if is_negative else size
    milliseconds = 10 * number if name == _CLKC else thousandths
    is_time = digits > 0 and not is_mate and not is_negative and ends_well
    return CLOCK, milliseconds if is_time and milliseconds < -MISSING else MISSING
