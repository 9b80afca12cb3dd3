"""Compiled passes over a column of text, given as Arrow's `offsets` and `data`."""

import numpy as np

from whatwins.compiling import kernel
from whatwins.sources.pgn.lexing import COLON, DASH, PLUS, ZERO, is_digit, is_in_name
from whatwins.sources.pgn.wide_reads import byte_at

EMPTY, UNUSUAL = -(1 << 62), 1 << 62


@kernel(_nrt=False)
def read_integers(offsets: np.ndarray, data: np.ndarray, numbers: np.ndarray) -> None:
    """Up to four digits and perhaps a sign; else EMPTY or UNUSUAL."""
    for row in range(len(numbers)):
        start, stop = offsets[row], offsets[row + 1]
        numbers[row] = EMPTY
        if start < stop:
            is_negative = byte_at(data, start) == DASH
            start += is_negative | (byte_at(data, start) == PLUS)
            number, is_usual = 0, 0 < stop - start <= 4
            while start < stop and is_usual:
                is_usual = is_digit(byte_at(data, start))
                number = 10 * number + byte_at(data, start) - ZERO
                start += 1
            numbers[row] = (-number if is_negative else number) if is_usual else UNUSUAL


@kernel(_nrt=False)
def read_times(offsets: np.ndarray, data: np.ndarray, milliseconds: np.ndarray) -> None:
    """HH:MM:SS, since midnight; else EMPTY or UNUSUAL."""
    for row in range(len(milliseconds)):
        start, stop = offsets[row], offsets[row + 1]
        milliseconds[row] = UNUSUAL if start < stop else EMPTY
        if stop - start == 8 and byte_at(data, start + 2) == COLON and byte_at(data, start + 5) == COLON:
            seconds, is_usual = 0, True
            for part in range(3):
                tens = byte_at(data, start + 3 * part) - ZERO
                units = byte_at(data, start + 3 * part + 1) - ZERO
                is_usual &= (0 <= tens <= 5) & (0 <= units <= 9)
                seconds = 60 * seconds + 10 * tens + units
            if is_usual and seconds < 86_400:
                milliseconds[row] = 1000 * seconds


@kernel(_nrt=False)
def pack_ids(offsets: np.ndarray, data: np.ndarray, prefix: np.ndarray, packed: np.ndarray) -> None:
    """`prefix` and eight letters, digits, - or _, as a number that sorts as they do; else 0."""
    for row in range(len(packed)):
        start = offsets[row]
        packed[row] = 0
        if offsets[row + 1] - start == len(prefix) + 8:
            number, is_id = 0, True
            for at in range(len(prefix)):
                is_id &= byte_at(data, start + at) == byte_at(prefix, at)
            for at in range(8):
                byte = byte_at(data, start + len(prefix) + at)
                is_id &= is_in_name(byte)
                number = number << 8 | byte
            packed[row] = number if is_id else 0
