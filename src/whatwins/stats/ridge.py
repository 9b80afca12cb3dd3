"""A quick logistic regression for fits that are repeated hundreds of times and must never fail."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

# Too weak to move a slope that the data inform; it keeps the others finite.
_PRIOR_SCALE = 5.0
_MOST_STEPS = 50
_CLOSE_ENOUGH = 0.25  # a step's squared length, in standard errors; the next would be a hundredth of it


class RidgeFit(NamedTuple):
    """`precision` (K, K) is the inverse of the covariance of the `slopes` (K)."""

    slopes: np.ndarray
    precision: np.ndarray

    def of_first(self, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and covariance of a fit to the first columns alone, by the normal approximation."""
        covariance = np.linalg.inv(self.precision[:columns, :columns])
        return covariance @ self.precision[:columns] @ self.slopes, covariance

    def weighted_sum(self, weights: np.ndarray) -> tuple[float, float]:
        """Of the first slopes, and its standard error."""
        weights = np.pad(weights, (0, len(self.slopes) - len(weights)))
        return weights @ self.slopes, np.sqrt(weights @ np.linalg.solve(self.precision, weights))


def ridge_logistic(columns: np.ndarray, outcome: np.ndarray, offset: np.ndarray) -> RidgeFit:
    """For `columns` (K, N) whose values are about 1 in size."""
    slopes, prior = np.zeros(len(columns)), np.eye(len(columns)) / _PRIOR_SCALE**2
    for _ in range(_MOST_STEPS):
        chance = expit(slopes @ columns + offset)
        gradient = columns @ (outcome - chance) - prior @ slopes
        precision = (columns * (chance * (1 - chance))) @ columns.T + prior
        step = np.linalg.solve(precision, gradient)
        # Far from the peak a whole step can overshoot it.
        slopes += step / max(1, np.abs(step).max() / 2)
        if gradient @ step < _CLOSE_ENOUGH:
            break
    return RidgeFit(slopes, precision)
