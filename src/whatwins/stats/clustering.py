"""The covariance of scores when any two contests that share a contestant may be correlated.

This is the dyadic estimator of Fafchamps and Gubert (2007) and of Aronow, Samii and Assenova (2015).
With S the sum of a group's scores, it is the sum of SS' over contestants, less the sum of SS' over
pairs of contestants, whose contests the first sum holds twice. It is built a part at a time.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whatwins.compiling import kernel
from whatwins.stats.runs import sorted_runs

_CONTESTS_AT_ONCE = 4096  # keeps their scores in the processor's cache
_NOWHERE = -1

_unsigned = np.uint64  # such an index needs no test for counting from the end


@dataclass(frozen=True)
class GroupSums:
    """`sums` (G, K) of scores for the distinct `keys` (G)."""

    keys: np.ndarray
    sums: np.ndarray

    @property
    def outer(self) -> np.ndarray:
        return self.sums.T @ self.sums


@dataclass(frozen=True)
class PartSums:
    """What one part adds. `pair_outer` covers all of its pairs; `pairs` holds those followed."""

    contestants: GroupSums
    pair_outer: np.ndarray
    pairs: GroupSums


@dataclass(frozen=True)
class Links:
    """Who met in each contest of a part: `sides` (N, 2) are places in `keys`, well-mixed 64-bit hashes.

    The `hub` is a contestant who links nothing, which leaves their contests clustered by opponent.
    The pairs that are `followed` from part to part are given by `pairs_to_follow`.
    """

    keys: np.ndarray
    sides: np.ndarray
    followed: np.ndarray
    hub: int | None = None

    def sums(self, design: np.ndarray, residuals: np.ndarray, contests: np.ndarray) -> PartSums:
        """Sum the scores of the contests at M places: rows of `design` (M, K) times `residuals` (M)."""
        columns = np.ascontiguousarray(design.T)
        met, by_contestant = _sum_by(self.sides.take(contests, axis=0), len(self.keys), columns, residuals)
        by_contestant[~self._is_link[met]] = 0

        pair_of_contest, pair_keys, pair_is_link, pair_is_followed = self._grouped_pairs
        pair = pair_of_contest[contests]
        pairs, by_pair = _sum_by(pair.reshape(-1, 1), len(pair_keys), columns, residuals)
        by_pair[~pair_is_link[pairs]] = 0
        followed = np.flatnonzero(pair_is_followed[pairs])
        return PartSums(
            GroupSums(self.keys[met], by_contestant),
            _outer(columns, residuals * (pair == _NOWHERE)) + by_pair.T @ by_pair,
            GroupSums(pair_keys[pairs[followed]], by_pair.take(followed, axis=0)),
        )

    @cached_property
    def _is_link(self) -> np.ndarray:
        return np.ones(len(self.keys), bool) if self.hub is None else self.keys != np.uint64(self.hub)

    @cached_property
    def _grouped_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each contest's pair, each pair's key, whether it is without the hub, and whether it is followed.

        Most pairs meet once and are not followed. They need no sum of their own, and are _NOWHERE.
        """
        low, high = np.minimum(*self.sides.T), np.maximum(*self.sides.T)
        order, starts = sorted_runs(low.astype(np.int64) * len(self.keys) + high, len(self.keys) ** 2)
        low, high, meetings = low[order[starts]], high[order[starts]], np.diff(starts, append=len(order))
        keys, is_link = self.keys[low] + self.keys[high], self._is_link[low] & self._is_link[high]
        is_followed = pd.Series(keys).isin(self.followed).to_numpy()
        grouped = (meetings > 1) | ~is_link | is_followed
        pair_of_contest = np.empty(len(order), np.int32)
        pair_of_contest[order] = np.repeat(np.where(grouped, np.cumsum(grouped) - 1, _NOWHERE), meetings)
        return pair_of_contest, keys[grouped], is_link[grouped], is_followed[grouped]


def sampled_pairs(keys: np.ndarray, sides: np.ndarray, pair_sampling: int) -> np.ndarray:
    """The distinct keys of one in `pair_sampling` of a part's pairs. With 1 the estimator is exact."""
    pairs = keys[sides[:, 0]] + keys[sides[:, 1]]
    return pd.unique(pairs[pairs <= np.uint64((2**64 - 1) // pair_sampling)])


def pairs_to_follow(sampled: Iterable[np.ndarray]) -> np.ndarray:
    """Those of each part's `sampled_pairs` that meet in several parts. Any other has its sum in its part."""
    pairs = np.sort(np.concatenate(list(sampled)))
    return np.unique(pairs[1:][pairs[1:] == pairs[:-1]])


class DyadicMeat:
    """Adds up `PartSums`, in memory that grows with the contestants and not with the contests."""

    def __init__(self, terms: int, pair_sampling: int = 1) -> None:
        self._pair_sampling = pair_sampling
        self._contestants, self._pairs = _RunningSums(terms), _RunningSums(terms)
        self._within_parts = np.zeros((terms, terms))

    def add(self, part: PartSums) -> None:
        self._within_parts += part.pair_outer - self._pair_sampling * part.pairs.outer
        self._pairs.add(part.pairs)
        self._contestants.add(part.contestants)

    def total(self) -> np.ndarray:
        """The meat (K, K). With few contestants it need not be positive definite."""
        return self._contestants.outer - self._within_parts - self._pair_sampling * self._pairs.outer


class _RunningSums:
    """Sums by key, added in place: a part costs the same however many keys have come before it."""

    def __init__(self, terms: int) -> None:
        self._count = 0
        self._table, self._keys = np.empty(0, np.int32), np.empty(0, np.uint64)
        self._sums = np.empty((0, terms))

    @property
    def outer(self) -> np.ndarray:
        return GroupSums(self._keys[: self._count], self._sums[: self._count]).outer

    def add(self, part: GroupSums) -> None:
        if self._count + len(part.keys) > len(self._keys):
            self._grow(2 ** (self._count + len(part.keys)).bit_length())
        self._count = _add_by_key(part.keys, part.sums, self._table, self._keys, self._sums, self._count)

    def _grow(self, room: int) -> None:
        keys, sums = self._keys[: self._count], self._sums[: self._count]
        self._table, self._keys = np.full(2 * room, _NOWHERE, np.int32), np.empty(room, np.uint64)
        self._sums = np.zeros((room, sums.shape[1]))
        _add_by_key(keys, sums, self._table, self._keys, self._sums, 0)


@kernel
def _add_by_key(
    keys: np.ndarray, values: np.ndarray, table: np.ndarray, known: np.ndarray, sums: np.ndarray, count: int
) -> int:
    """Add `values` to the `sums` of their keys. `count` keys are `known` so far; returns the new count.

    `table` is the hash table of the known keys' places, and its size is a power of two.
    """
    mask, rows = len(table) - 1, np.empty(len(keys), np.uint32)
    for place in range(len(keys)):
        slot = np.int64(keys[place]) & mask
        while table[slot] != _NOWHERE and known[table[slot]] != keys[place]:
            slot = (slot + 1) & mask
        if table[slot] == _NOWHERE:
            table[slot], known[count] = count, keys[place]
            count += 1
        rows[place] = table[slot]
    # In a loop of their own, the additions do not wait for the searches.
    for place, row in enumerate(rows):
        for term in range(_unsigned(values.shape[1])):
            sums[row, term] += values[place, term]
    return count


def _sum_by(
    groups: np.ndarray, bound: int, columns: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `groups` (M, G), which lie below `bound`, and the sum of the scores in each."""
    met, sums = np.zeros(bound, bool), np.zeros((bound, len(columns)))
    _add_scores(columns, residuals, groups, met, sums)
    listed = np.flatnonzero(met)
    return listed, sums.take(listed, axis=0)


@kernel
def _add_scores(
    columns: np.ndarray, residuals: np.ndarray, groups: np.ndarray, met: np.ndarray, sums: np.ndarray
) -> None:
    """Add each score to the row of `sums` for each of its `groups` (M, G), and mark those as `met`."""
    for contest in range(_unsigned(len(residuals))):
        residual = residuals[contest]
        for side in range(_unsigned(groups.shape[1])):
            if groups[contest, side] != _NOWHERE:
                group = _unsigned(groups[contest, side])
                met[group] = True
                for term in range(_unsigned(len(columns))):
                    sums[group, term] += columns[term, contest] * residual


def _outer(columns: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    outer = np.zeros((len(columns),) * 2)
    for start in range(0, len(residuals), _CONTESTS_AT_ONCE):
        some = slice(start, start + _CONTESTS_AT_ONCE)
        scores = columns[:, some] * residuals[some]
        outer += scores @ scores.T
    return outer
