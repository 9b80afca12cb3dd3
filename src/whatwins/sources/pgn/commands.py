"""A move's clock and evaluation in its comments: `[%clk 0:01:00]`, `[%eval -0.17]`, `{+0.35/12 0.5s}`."""

import numpy as np
from numpy.typing import NDArray

from whatwins.games.readings import LARGEST_CENTIPAWNS, MATE, MISSING
from whatwins.sources.pgn import lexing
from whatwins.sources.pgn.lexing import DOT, SPACE, ZERO, Bytes, is_digit, is_letter, step
from whatwins.sources.pgn.wide_reads import byte_at, word_at

# It has a row for each of these, and a column for each word of the main lines.
WordReadings = NDArray[np.int32]
CLOCK, EVALUATION, FORM = range(3)

# The bits of FORM. They mark a reading whose meaning only the whole game, with its tags, can tell.
ELAPSED = 1  # the time that the move took
TWO_PARTS = 2  # 1:30, held as minutes and seconds
ENGINE = 4  # {+0.35/12 1s}, which may be for the mover or for White
UNSIGNED = 8  # {0.35/12}, where an engine match would have a plus
NO_POINT = 16  # 21,19 or 21/19 or 21, held as 21.19 or 21 pawns
DECIMAL_COMMA = 32  # 1,05 or -0,21, which is not how centipawns and a depth are written
BARE = 64  # 21, with no comma or slash

_CLK, _CLKC, _EMT, _EVAL, _TIMESTAMP, _PLAIN_CLK, _MILLISECONDS = (
    int.from_bytes(name, "little")
    for name in (b"[%clk", b"[%clkc", b"[%emt", b"[%eval", b"[%timest", b"[%clk ", b"ms")
)
_PLAIN_TIME = int.from_bytes(b"0:00:00]", "little")
# The bits that are the same in every time written as that one is.
_SHAPE_OF_TIME = int.from_bytes(b"\xf0\xff\xf0\xf0\xff\xf0\xf0\xff", "little", signed=True)
_COMMA, _HASH, _SLASH, _UPPER_M, _LOWER_S = b",#/Ms"
_TIMESTAMP_BYTES = len("[%timestamp")
_DIGITS_OF_DEPTH = 3
_VAST = 1 << 40


@step
def add_word(readings: WordReadings, word: int) -> int:
    """Begin a word without readings. Gives the next."""
    readings[CLOCK, np.uint64(word)] = readings[EVALUATION, np.uint64(word)] = MISSING
    readings[FORM, np.uint64(word)] = 0
    return word + 1


@step
def read_commands(text: Bytes, start: int, stop: int, readings: WordReadings, word: int) -> None:
    """Those of a comment, or the one that stands bare."""
    at = start
    while at < stop:
        if at == start or byte_at(text, at) == lexing.OPEN_TAG:
            read_command(text, at, readings, word)
        at += 1


@step
def read_command(text: Bytes, at: int, readings: WordReadings, word: int) -> None:
    """Give the word what the command or engine's comment that opens here says.

    The usual clock is read apart from the rest, so that this is small enough to become part of its caller.
    """
    name, time = word_at(text, at), word_at(text, at + 6)
    is_usual = name & 0xFFFFFFFFFFFF == _PLAIN_CLK and time & _SHAPE_OF_TIME == _PLAIN_TIME & _SHAPE_OF_TIME
    if is_usual and readings[CLOCK, np.uint64(word)] == MISSING:
        minutes = 60 * (time & 15) + 10 * (time >> 16 & 15) + (time >> 24 & 15)
        readings[CLOCK, np.uint64(word)] = 1000 * (60 * minutes + 10 * (time >> 40 & 15) + (time >> 48 & 15))
    else:
        _read_any_command(text, at, readings, word)


@step
def _read_any_command(text: Bytes, at: int, readings: WordReadings, word: int) -> None:
    """The first to give a reading counts, but `%clk` overrules an elapsed time, and `%eval` an engine's."""
    name = word_at(text, at)
    if name & 0xFFFFFFFFFFFF == _EVAL:
        row = EVALUATION
        value, form = _evaluation(text, at + 6)
    elif name & 0xFF == lexing.OPEN_COMMENT:
        row = EVALUATION
        value, form = _engine_score(text, at + 1)
    else:
        row = CLOCK
        value, form = _time(text, at)
    column = np.uint64(word)
    overruled = readings[FORM, column] & (ELAPSED if row == CLOCK else ENGINE | UNSIGNED)
    is_free = readings[np.uint64(row), column] == MISSING
    if value != MISSING and (is_free or (overruled and not form & overruled)):
        readings[np.uint64(row), column] = value
        readings[FORM, column] ^= overruled | form


@step
def _skip_blanks(text: Bytes, at: int) -> int:
    """Programs wrap lines in the middle of a command. The zeros after the text are no blanks."""
    while 0 < byte_at(text, at) <= SPACE:
        at += 1
    return at


@step
def _decimals(text: Bytes, at: int) -> tuple[int, int]:
    """Where the digits after a decimal mark stop, and their worth in thousandths."""
    thousandths, place = 0, 100
    while is_digit(byte_at(text, at)):
        thousandths += place * (byte_at(text, at) - ZERO)
        place //= 10
        at += 1
    return at, thousandths


@step
def _number(text: Bytes, start: int) -> tuple[int, int, bool]:
    """Where it stops, which is `start` if there is none; its thousandths; and whether it has a point."""
    at, whole = start, 0
    while is_digit(byte_at(text, at)):
        whole = min(10 * whole + byte_at(text, at) - ZERO, _VAST)
        at += 1
    if byte_at(text, at) != DOT:
        return at, 1000 * whole, False
    at, decimals = _decimals(text, at + 1)
    return at if at > start + 1 else start, 1000 * whole + decimals, True


@step
def _signs(text: Bytes, at: int) -> tuple[int, int, bool]:
    """What opens a score, as in `#-3` and `+M5`: where it stops, -1, 1 or no sign, and whether it is mate."""
    at = _skip_blanks(text, at)
    is_mate = (byte_at(text, at) == _HASH) | (byte_at(text, at) == _UPPER_M)
    at += is_mate
    sign = (byte_at(text, at) == lexing.PLUS) - (byte_at(text, at) == lexing.DASH)
    at += sign != 0
    mate_follows = (byte_at(text, at) == _HASH) | (byte_at(text, at) == _UPPER_M)
    return at + mate_follows, sign, is_mate | mate_follows


@step
def _centipawns(thousandths: int, is_mate: bool, sign: int) -> int:
    if is_mate:
        size = max(MATE - thousandths // 1000, LARGEST_CENTIPAWNS + 1)
    else:
        size = min((thousandths + 5) // 10, LARGEST_CENTIPAWNS)
    return -size if sign < 0 else size


@step
def _evaluation(text: Bytes, at: int) -> tuple[int, int]:
    """The centipawns and FORM of what follows `%eval`. A depth may follow a comma, slash or space."""
    start, sign, is_mate = _signs(text, at)
    at, size, has_point = _number(text, start)
    ending = byte_at(text, at)
    has_more = (ending == _COMMA) | (ending == _SLASH)
    if at == start or not (has_more or ending == lexing.CLOSE_TAG or 0 < ending <= SPACE):
        return MISSING, 0
    if has_point or is_mate:
        return _centipawns(size, is_mate, sign), 0
    form = NO_POINT if has_more else NO_POINT | BARE
    if ending == _COMMA:
        stop, decimals = _decimals(text, at + 1)
        if (stop > at + 2 and decimals < 100) or (sign < 0 and size == 0):
            form |= DECIMAL_COMMA
        size += decimals
        if (byte_at(text, stop) == _COMMA) | (byte_at(text, stop) == _SLASH):
            return _centipawns(size, is_mate, sign), 0
    size = min(size // 10, -MISSING - 1)
    return -size if sign < 0 else size, form


@step
def _skip_expected_moves(text: Bytes, at: int) -> int:
    """CCRL and Arena put them before the score: {(h4) +0.59/28 20s}."""
    at = _skip_blanks(text, at)
    if byte_at(text, at) != lexing.OPEN_VARIATION:
        return at
    while byte_at(text, at) not in (lexing.CLOSE_VARIATION, lexing.CLOSE_COMMENT, lexing.OPEN_TAG, 0):
        at += 1
    return at + (byte_at(text, at) == lexing.CLOSE_VARIATION)


@step
def _engine_score(text: Bytes, at: int) -> tuple[int, int]:
    """The centipawns and FORM of an engine's comment: score/depth, and often a time."""
    start, sign, is_mate = _signs(text, _skip_expected_moves(text, at))
    slash, size, has_point = _number(text, start)
    if slash == start or byte_at(text, slash) != _SLASH or has_point == is_mate:
        return MISSING, 0
    at, depth, _ = _number(text, slash + 1)
    if not 0 < at - slash - 1 <= _DIGITS_OF_DEPTH:
        return MISSING, 0
    time = _skip_blanks(text, at + (byte_at(text, at) == _COMMA))
    unit, taken, _ = _number(text, time)
    unit += word_at(text, unit) & 0xFFFF == _MILLISECONDS
    has_time = is_digit(byte_at(text, time)) and byte_at(text, unit) == _LOWER_S
    has_time &= not is_letter(byte_at(text, unit + 1))
    is_signed = sign != 0 or size == 0
    # {3.5/4} and {3.50/4 so far} are a player's points.
    is_prose = not is_signed and is_letter(byte_at(text, _skip_blanks(text, at)))
    is_score = has_time or (not is_prose and (is_mate or byte_at(text, slash - 3) == DOT))
    is_book_move = size == 0 and depth <= 1000 and taken == 0  # {+0.00/1 0s}
    if is_book_move or not is_score:
        return MISSING, 0
    form = ENGINE if is_signed else ENGINE | UNSIGNED
    if is_mate:
        # They count half-moves, this one among them. Only the side that mates can have none to come.
        size = max(size // 2, 1000 if sign < 0 else 0)
    return _centipawns(size, is_mate, sign), form


@step
def _time(text: Bytes, at: int) -> tuple[int, int]:
    """The milliseconds and FORM of `%clk`, `%clkc`, `%emt` or `%timestamp`. Anything else is MISSING."""
    name = word_at(text, at)
    is_whole_name = name >> 40 & 0xFF <= SPACE
    if name & 0xFFFFFFFFFF == _CLK and is_whole_name:
        at, form, units_a_second = at + 6, 0, 1
    elif name & 0xFFFFFFFFFFFF == _CLKC:
        at, form, units_a_second = at + 6, 0, 100
    elif name & 0xFFFFFFFFFF == _EMT and is_whole_name:
        at, form, units_a_second = at + 6, ELAPSED, 1
    elif name == _TIMESTAMP:
        at, form, units_a_second = at + _TIMESTAMP_BYTES, ELAPSED, 10
    else:
        return MISSING, 0
    thousandths = parts = 0
    while True:
        start = _skip_blanks(text, at)
        at, part, has_point = _number(text, start)
        thousandths, parts = min(60 * thousandths + part, _VAST), parts + 1
        if at == start or has_point or byte_at(text, at) != lexing.COLON:
            break
        at += 1
    if at > start and not has_point and byte_at(text, at) == _COMMA:
        at, decimals = _decimals(text, at + 1)
        thousandths += decimals
    milliseconds = thousandths if units_a_second == 1 else thousandths // units_a_second
    ending = byte_at(text, at)
    if at == start or milliseconds >= -MISSING or not (ending == lexing.CLOSE_TAG or 0 < ending <= SPACE):
        return MISSING, 0
    return milliseconds, TWO_PARTS if parts == 2 and form != ELAPSED else form
