"""Clocks and evaluations, one reading for each half-move, and how the store packs them.

A packed value is a run of variable-length integers (LEB128). The first is the unit. Each later one is 0 for
a missing reading, else 1 more than the zigzag code of a change in units: for a clock from the same side's
last reading, for an evaluation from the last. Most half-moves then take one byte, which compresses well.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.compiling import kernel
from whatwins.rules.board import column_bytes

MATE = 100_000  # mate in n is this less n, negative when Black mates
LARGEST_CENTIPAWNS = 90_000
MISSING = -(1 << 31)

_LONGEST_CODE = 5

Column: TypeAlias = pa.Array | pa.ChunkedArray


class Readings(NamedTuple):
    """Game i has `values[offsets[i] : offsets[i + 1]]`: milliseconds, centipawns or MISSING, as int32."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, lists: pa.Array, scale: int = 1) -> "Readings":
        """From lists of numbers, each multiplied by `scale`. What 32 bits cannot hold is missing."""
        offsets = np.append(0, pc.list_value_length(lists).fill_null(0).to_numpy().cumsum())
        values = lists.flatten().to_numpy(zero_copy_only=False)
        if values.dtype != np.int32 or scale != 1:
            values = _rounded(values.astype(float) * scale)
        return cls(offsets.astype(np.int32), values)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def games(self) -> np.ndarray:
        """The game of each value."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    @property
    def places(self) -> np.ndarray:
        """The place of each value in its game, counted from 0."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    def take(self, games: np.ndarray) -> "Readings":
        return Readings.of(pa.ListArray.from_arrays(*self).take(games))

    def floats(self) -> np.ndarray:
        """A copy of the values, with NaN for MISSING."""
        return np.where(self.values == MISSING, np.nan, self.values)

    def with_floats(self, values: np.ndarray) -> "Readings":
        return self._replace(values=_rounded(values))

    def count_where(self, chosen: np.ndarray) -> np.ndarray:
        """How many of each game's values are `chosen`."""
        return np.diff(np.searchsorted(np.flatnonzero(chosen), self.offsets))

    def any_where(self, chosen: np.ndarray) -> np.ndarray:
        return self.count_where(chosen) > 0

    def largest_where(self, chosen: np.ndarray) -> np.ndarray:
        """Of each game's values that are `chosen`; NaN where it has none."""
        largest = np.full(len(self.offsets) - 1, np.nan)
        np.fmax.at(largest, self.games[chosen], self.floats()[chosen])
        return largest

    def at(self, places: np.ndarray | int, games: np.ndarray | None = None) -> np.ndarray:
        """For each game, or each of `games`, the reading at its place from 0; NaN where there is none."""
        starts, lengths = self.offsets[:-1], self.lengths
        if games is not None:
            starts, lengths = starts[games], lengths[games]
        if not len(self.values):
            return np.full(len(starts), np.nan)
        found = self.values.take(starts + places, mode="clip")
        return np.where((places >= 0) & (places < lengths) & (found != MISSING), found, np.nan)

    def packed(self, plies: np.ndarray, *, by_side: bool) -> pa.Array:
        """Cut or filled to `plies` readings a game. A game without any is null."""
        games, values = len(plies), self.values.view()
        values.flags.writeable = False  # as Arrow's are, so that the kernel compiles once
        data = np.empty(_LONGEST_CODE * (int(plies.sum()) + games), np.uint8)
        ends = np.zeros(games + 1, np.int32)
        _pack(self.offsets, values, plies.astype(np.int32), by_side, data, ends)
        validity = pa.py_buffer(np.packbits(np.diff(ends) > 0, bitorder="little"))
        buffers = [validity, pa.py_buffer(ends), pa.py_buffer(data[: ends[-1]].copy())]
        return pa.Array.from_buffers(pa.binary(), games, buffers)


def _rounded(values: np.ndarray) -> np.ndarray:
    values = np.rint(values)
    return np.where(np.abs(values) < -MISSING, values, MISSING).astype(np.int32)


def unpack_clocks(packed: Column) -> pa.ListArray:
    """The store's `clocks` as the seconds left after each half-move."""
    readings = unpacked(packed, by_side=True)
    return _as_lists(readings, readings.values / 1000)


def unpack_evaluations(packed: Column) -> pa.ListArray:
    """The store's `evaluations` as centipawns for White after each half-move."""
    readings = unpacked(packed, by_side=False)
    return _as_lists(readings, readings.values)


def unpacked(packed: Column, *, by_side: bool) -> Readings:
    """`by_side` is true for clocks, and false for evaluations."""
    codes, starts = column_bytes(packed)
    offsets, values = np.zeros(len(starts), np.int32), np.empty(len(codes), np.int32)
    _unpack(starts, codes, by_side, offsets, values)
    return Readings(offsets, values[: offsets[-1]])


def _as_lists(readings: Readings, values: np.ndarray) -> pa.ListArray:
    missing = readings.values == MISSING
    entries = pa.array(values, mask=missing if missing.any() else None)
    return pa.ListArray.from_arrays(readings.offsets, entries, mask=pa.array(readings.lengths == 0))


@kernel(_nrt=False)
def _pack(
    offsets: np.ndarray,
    values: np.ndarray,
    plies: np.ndarray,
    by_side: bool,
    data: np.ndarray,
    ends: np.ndarray,
) -> None:
    # Unsigned indexes spare Numba's test for negative ones.
    to = 0
    for game in range(len(plies)):
        first = offsets[game]
        given = min(offsets[game + 1] - first, plies[game])
        known, unit = False, 1000
        for at in range(first, first + given):
            value = values[np.uint64(at)]
            if value != MISSING:
                known = True
                while np.uint32(abs(value)) % np.uint32(unit):
                    unit //= 10
        last = before_last = 0
        for ply in range(-1, plies[game] if known else -1):
            code = unit
            if ply >= 0:
                value = values[np.uint64(first + ply)] if ply < given else MISSING
                earlier = before_last if by_side else last
                reading = earlier if value == MISSING else int(value / unit)
                change = reading - earlier
                code = 0 if value == MISSING else 1 + (change << 1 ^ change >> 63)
                before_last, last = last, reading
            while code > 0x7F:
                data[np.uint64(to)] = code & 0x7F | 0x80
                code >>= 7
                to += 1
            data[np.uint64(to)] = code
            to += 1
        ends[game + 1] = to


@kernel(_nrt=False)
def _unpack(
    starts: np.ndarray, data: np.ndarray, by_side: bool, offsets: np.ndarray, values: np.ndarray
) -> None:
    to = 0
    for game in range(len(starts) - 1):
        unit = code = shift = last = before_last = 0
        for at in range(starts[game], starts[game + 1]):
            byte: Any = np.int64(data[np.uint64(at)])
            code |= (byte & 0x7F) << shift
            if byte > 0x7F:
                shift += 7
                continue
            if unit:
                reading = before_last if by_side else last
                if code:
                    reading += (code - 1) >> 1 ^ -((code - 1) & 1)
                values[np.uint64(to)] = reading * unit if code else MISSING
                before_last, last = last, reading
                to += 1
            else:
                unit = code
            code = shift = 0
        offsets[game + 1] = to
