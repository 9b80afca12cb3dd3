"""Sums of squares and products that add across buckets of players, and regressions made from them alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Players fall into this many clusters, and leaving out one at a time gives every standard error.
CLUSTERS = 50
# Lets a control that is constant, or that repeats another, drop out of a regression.
_RIDGE = 1e-9


@dataclass(frozen=True)
class Moments:
    """`products[cluster, i, j]` sums variable i times variable j. The first variable is the constant 1."""

    names: tuple[str, ...]
    products: np.ndarray

    @classmethod
    def of(cls, names: Sequence[str], clusters: Iterable[tuple[np.ndarray, np.ndarray]]) -> "Moments":
        """From each cluster's values, with a row for each of `names`. They come in two blocks, uncopied."""
        products = np.empty((CLUSTERS, len(names), len(names)))
        for sums, (upper, lower) in zip(products, clusters, strict=True):
            split = len(upper)
            sums[:split, :split], sums[split:, split:] = upper @ upper.T, lower @ lower.T
            sums[split:, :split] = lower @ upper.T
            sums[:split, split:] = sums[split:, :split].T
        return cls(tuple(names), products)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.names, self.products + other.products)

    @property
    def count(self) -> int:
        return round(self.products[:, 0, 0].sum())

    @property
    def used_clusters(self) -> np.ndarray:
        return self.products[:, 0, 0] > 0

    def mean(self, name: str) -> np.ndarray:
        """Like every replicated value here: from all the rows first, then without each cluster in turn."""
        sums = self._replicates[:, 0]
        return sums[:, self.names.index(name)] / sums[:, 0]

    def slopes(self, outcomes: Sequence[str], terms: Sequence[str]) -> dict[str, dict[str, np.ndarray]]:
        """Least squares with an intercept, replicated: `slopes[outcome][term]`."""
        sums = self._replicates
        across = [0, *map(self.names.index, terms)]
        squares = sums[:, across][:, :, across] + _RIDGE * self.count * np.eye(len(across))
        solved = np.linalg.solve(squares, sums[:, across][:, :, list(map(self.names.index, outcomes))])
        return {
            outcome: dict(zip(terms, solved[:, 1:, column].T, strict=True))
            for column, outcome in enumerate(outcomes)
        }

    def variance_left(self, name: str, terms: Sequence[str]) -> float:
        """Of a variable, after regressing it on `terms`."""
        total = self.products.sum(axis=0) / self.count
        across, own = [0, *map(self.names.index, terms)], self.names.index(name)
        squares = total[np.ix_(across, across)] + _RIDGE * np.eye(len(across))
        return float(total[own, own] - total[own, across] @ np.linalg.solve(squares, total[across, own]))

    @cached_property
    def _replicates(self) -> np.ndarray:
        total = self.products.sum(axis=0)
        return np.concatenate([total[None], total - self.products])


def jackknife_error(replicates: np.ndarray, used_clusters: np.ndarray) -> float:
    """The standard error of a replicated value."""
    without_one = replicates[1:][used_clusters]
    return float(np.sqrt((len(without_one) - 1) * without_one.var()))
