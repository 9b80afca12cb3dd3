"""Means and differences, with errors that let the games of one cluster, such as a session, be alike.

Where a few clusters hold most of the weight, the plain sandwich estimator is too small. So each cluster is
scaled for its leverage, and the degrees of freedom come from the effective number of clusters, after Bell and
McCaffrey (2002). Clusters and groups are numbered from 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from whatwins.compiling import kernel
from whatwins.stats.estimate import Estimate

FEWEST_GAMES = 20
FEWEST_CLUSTERS = 5
# Longer sessions are cut up, so that a history with no breaks still has an interval.
LARGEST_CLUSTER = 50


class ClusteredError(NamedTuple):
    std_error: float
    effective_clusters: float


def clustered_error(
    weights: np.ndarray, residuals: np.ndarray, clusters: np.ndarray, variances: np.ndarray | float = 1.0
) -> ClusteredError:
    """The error of a sum of values times `weights`. Unless their `variances` are given, they are alike."""
    return clustered_errors(weights, residuals, [clusters], variances)[0]


def clustered_errors(
    weights: np.ndarray,
    residuals: np.ndarray,
    clusterings: Sequence[np.ndarray],
    variances: np.ndarray | float = 1.0,
) -> list[ClusteredError]:
    """`clustered_error` for each of several ways to cluster the same games."""
    # The kernel gets arrays of its own, all of one kind, so that it compiles once.
    clusters = np.array(clusterings, np.uint64)
    terms, information = np.array([weights * residuals, weights**2 * variances], float)
    return [
        ClusteredError(*_sandwich(one, terms, information, np.zeros((int(one.max(initial=0)) + 1, 2))))
        for one in clusters
    ]


@kernel(_nrt=False)
def _sandwich(
    clusters: np.ndarray, terms: np.ndarray, information: np.ndarray, sums: np.ndarray
) -> tuple[float, float]:
    """The fields of a `ClusteredError`. `sums` (clusters, 2) starts as zeros."""
    all_information = variance = concentration = 0.0
    for game in range(len(clusters)):
        sums[clusters[game], 0] += terms[game]
        sums[clusters[game], 1] += information[game]
    for cluster in range(len(sums)):
        all_information += sums[cluster, 1]
    for cluster in range(len(sums)):
        leverage = sums[cluster, 1] / all_information
        concentration += leverage * leverage
        # A cluster that holds all of the weight says nothing about the error.
        if leverage < 1 - 1e-9:
            variance += sums[cluster, 0] * sums[cluster, 0] / (1 - leverage)
    return math.sqrt(variance), 1 / concentration


@dataclass(frozen=True)
class WeightedSum:
    """A mean or a difference. Its error comes from the `weights`, `residuals` and `clusters` of its games."""

    value: float
    weights: np.ndarray
    residuals: np.ndarray
    clusters: np.ndarray

    @property
    def games(self) -> int:
        return len(self.weights)

    def __sub__(self, other: "WeightedSum") -> "WeightedSum":
        return WeightedSum(
            self.value - other.value,
            np.append(self.weights, -other.weights),
            np.append(self.residuals, other.residuals),
            np.append(self.clusters, other.clusters),
        )

    def estimate(self) -> Estimate:
        """Unknown with too few games or clusters."""
        error, freedom = self._error_and_freedom()
        return Estimate() if math.isnan(error) else Estimate.student(self.value, error, freedom)

    def wilson_interval(self) -> tuple[float, float]:
        """For a mean of zeros and ones: Wilson's 95% interval, at the effective sample size."""
        error, freedom = self._error_and_freedom()
        variance = self.value * (1 - self.value)
        effective_games = min(self.games, variance / error**2) if error > 0 else self.games
        share = Estimate.wilson(self.value * effective_games, effective_games, stdtrit(freedom, 0.975))
        return share.lower, share.upper

    def _error_and_freedom(self) -> tuple[float, float]:
        if self.games >= FEWEST_GAMES and not math.isnan(self.value):
            error, clusters = clustered_error(self.weights, self.residuals, self.clusters)
            if clusters >= FEWEST_CLUSTERS:
                return error, clusters - 1
        return math.nan, math.nan


def mean(values: np.ndarray, clusters: np.ndarray) -> WeightedSum:
    """The mean of at least one value."""
    return WeightedSum(values.mean(), np.full(len(values), 1 / len(values)), values - values.mean(), clusters)
