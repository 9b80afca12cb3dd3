"""Hashes that stand for games. Stores hold them, so they must never change."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from whatwins.compiling import kernel

_MIXERS = (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D)
_HEX_PAIRS = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)


def hashes(texts: Sequence[pa.Array], numbers: np.ndarray) -> np.ndarray:
    """One for each row of some columns of text and one of numbers."""
    # The product spreads the numbers, so that no change in a text can undo a change in them.
    mixed = numbers.astype(np.int64) * _MIXERS[0]
    for column in texts:
        _mix_in(*buffers(column.cast(pa.binary()).fill_null(b"")), mixed)
    return mixed


def hashed_ids(texts: Sequence[pa.Array], numbers: np.ndarray) -> pa.Array:
    """The hashes as sixteen hex digits."""
    return texts_of_width(_HEX_PAIRS[hashes(texts, numbers).byteswap().view(np.uint8)], 16)


def hashed_keys(ids: pa.Array, sites: np.ndarray) -> np.ndarray:
    """Negative keys for ids that do not fit in one. `sites` are places in `SITES`."""
    return hashes([ids], sites) | np.int64(-1 << 63)


def last_texts(hashed: np.ndarray, texts: Sequence[pa.Array], numbers: np.ndarray) -> list[str | None]:
    """The text that follows `texts` in each of these `hashes`, if it is ASCII of at most six letters.

    Such a text is mixed in as one word, by steps that can be undone. Other words seldom look like one.
    """
    found = np.full(len(hashed), None)
    for length in reversed(range(7)):
        with_zeros = hashes([*texts, pa.repeat(bytes(length), len(hashed))], numbers)
        words = _unmixed(hashed) ^ _unmixed(with_zeros)
        fits = words & np.uint64(int.from_bytes(b"\x7f" * length, "little")) == words
        found[fits] = words[fits].astype("<u8").view("S8").astype(str)
    return list(found)


def _unmixed(hashed: np.ndarray) -> np.ndarray:
    state = hashed.view(np.uint64)
    for mixer in reversed(_MIXERS):
        state = (state ^ state >> np.uint64(32)) * np.uint64(pow(mixer, -1, 1 << 64))
    return state


def buffers(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and data of plain text or bytes without nulls, read-only so that kernels compile once."""
    _, offset_buffer, data_buffer = column.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(column) + 1, 4 * column.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)
    offsets.flags.writeable = data.flags.writeable = False
    return offsets, data


def texts_of_width(data: np.ndarray, width: int) -> pa.Array:
    offsets = np.arange(0, data.nbytes + 1, width, dtype=np.int32)
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


@kernel(_nrt=False)
def _mix_in(offsets: np.ndarray, data: np.ndarray, mixed: np.ndarray) -> None:
    """Mix into each row's hash the length of its text, and then each eight bytes."""
    for row in range(len(mixed)):
        at: Any = np.int64(offsets[row])
        stop: Any = np.int64(offsets[row + 1])
        state, word = mixed[row], stop - at + 1
        while True:
            for mixer in _MIXERS:
                state = (state ^ word) * mixer
                state ^= state >> 32 & 0xFFFFFFFF
                word = 0
            if at >= stop:
                break
            for place in range(min(stop - at, 8)):
                word |= np.int64(data[np.uint64(at + place)]) << 8 * place
            at += 8
        mixed[row] = state
