"""Small logistic fits, which are repeated hundreds of times and must never fail.

`ridge_logistic` fits a few terms. `Groups` fits one term in each of thousands of groups, all at once, since
a call for each would be many times slower. The large fit, which names the terms that it cannot estimate, is
in `logistic`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whatwins.compiling import kernel

_MOST_STEPS = 50
_GAMES_IN_CACHE = 512


class RidgeFit(NamedTuple):
    """`precision` (K, K) is the inverse of the covariance of the `slopes` (K)."""

    slopes: np.ndarray
    precision: np.ndarray

    def of_first(self, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and covariance of a fit to the first columns alone, by the normal approximation."""
        covariance = np.linalg.inv(self.precision[:columns, :columns])
        return covariance @ self.precision[:columns] @ self.slopes, covariance

    def weighted_sum(self, weights: np.ndarray) -> tuple[float, float]:
        """The sum of the first slopes times `weights`, and its standard error."""
        weights = np.pad(weights, (0, len(self.slopes) - len(weights)))
        return weights @ self.slopes, np.sqrt(weights @ np.linalg.solve(self.precision, weights))


def chances(log_odds: np.ndarray) -> np.ndarray:
    """As SciPy's `expit`, in half the time."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def ridge_logistic(
    columns: np.ndarray,
    outcome: np.ndarray,
    offset: np.ndarray,
    *,
    prior_scale: float = 5.0,
    start: np.ndarray | None = None,
    tolerance: float = 0.25,
) -> RidgeFit:
    """Fit `columns` (K, N), whose values are about 1 in size, by Newton's method from `start` or from zero.

    Each slope has a normal prior, too weak to move one that the data inform, which keeps the others finite.
    The last step is the first whose squared length, in standard errors, is under `tolerance`. With the
    default, the next would be a hundredth as long.
    """
    columns = np.ascontiguousarray(columns, float)
    slopes = np.zeros(len(columns)) if start is None else start
    prior = np.eye(len(columns)) / prior_scale**2
    for _ in range(_MOST_STEPS):
        chance = chances(slopes @ columns + offset)
        gradient = columns @ (outcome - chance) - prior @ slopes
        precision = prior.copy()
        _add_information(columns, chance * (1 - chance), precision)
        step = np.linalg.solve(precision, gradient)
        # Far from the peak a whole step can overshoot it.
        slopes = slopes + step / max(1, np.abs(step).max(initial=0) / 2)
        if gradient @ step < tolerance:
            break
    return RidgeFit(slopes, precision)


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def _add_information(columns: np.ndarray, variances: np.ndarray, precision: np.ndarray) -> None:
    """Adds `columns * variances @ columns.T`. BLAS is slow with so few columns, and works out both halves."""
    for first in range(0, len(variances), _GAMES_IN_CACHE):
        weights = variances[first : first + _GAMES_IN_CACHE]
        for one in range(len(columns)):
            for other in range(one + 1):
                column, other_column, total = columns[one, first:], columns[other, first:], 0.0
                for game in range(len(weights)):
                    total += column[game] * weights[game] * other_column[game]
                precision[one, other] += total
                precision[other, one] = precision[one, other]


@dataclass(frozen=True)
class Groups:
    """G groups: their `trials` (G, B) at each of the `offsets` (B), and their `successes` (G) in all."""

    trials: np.ndarray
    successes: np.ndarray
    offsets: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Groups":
        return Groups(self.trials[chosen], self.successes[chosen], self.offsets)

    def __add__(self, other: "Groups") -> "Groups":
        return Groups(self.trials + other.trials, self.successes + other.successes, self.offsets)

    def __sub__(self, other: "Groups") -> "Groups":
        trials = np.maximum(self.trials - other.trials, 0)
        return Groups(trials, self.successes - other.successes, self.offsets)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.rint(self.trials.sum(axis=1)).astype(np.int64)

    @property
    def estimate(self) -> np.ndarray:
        """By maximum likelihood; NaN where all of a group's trials went one way."""
        mixed = (self.successes > 0) & (self.successes < self.sizes)
        return np.where(mixed, self.finite_estimate, np.nan)

    @cached_property
    def finite_estimate(self) -> np.ndarray:
        """As `estimate`, but a group whose trials all went one way concedes half of one."""
        target = np.clip(self.successes, 0.5, self.sizes - 0.5)
        intercept = np.zeros(len(target))
        moving = np.flatnonzero(self.sizes)
        while len(moving):
            chance = chances(intercept[moving, None] + self.offsets)
            expected = self.trials[moving] * chance
            step = (target[moving] - expected.sum(axis=1)) / (expected * (1 - chance)).sum(axis=1)
            # Softened, for a full Newton step can overshoot for ever.
            intercept[moving] += np.sign(step) * np.log1p(np.abs(step))
            moving = moving[np.abs(step) > 1e-5]
        return intercept

    @cached_property
    def variance(self) -> np.ndarray:
        """Of the estimate; NaN for an empty group."""
        chance = chances(self.finite_estimate[:, None] + self.offsets)
        return 1 / np.where(self.sizes > 0, (self.trials * chance * (1 - chance)).sum(axis=1), np.nan)

    def deviance(self, intercept: np.ndarray) -> np.ndarray:
        """Twice the log-likelihood that each group loses at `intercept` (G) against its own estimate."""
        return np.maximum(2 * (self._best_log_likelihood - self._log_likelihood(intercept)), 0)

    @cached_property
    def _best_log_likelihood(self) -> np.ndarray:
        return self._log_likelihood(self.finite_estimate)

    def _log_likelihood(self, intercept: np.ndarray) -> np.ndarray:
        normalisers = np.log1p(np.exp(intercept[:, None] + self.offsets))
        return self.successes * intercept - (self.trials * normalisers).sum(axis=1)
