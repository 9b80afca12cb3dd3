"""Shrink noisy estimates towards zero, by empirical Bayes with a mixture of normal priors.

A mixture (Stephens 2017) can hold both the many that are near zero and the rare one that is not.
"""

import numpy as np
from scipy.special import ndtr

_EM_STEPS, _BISECTIONS = 100, 30
# Imagined estimates, which keep a handful of real ones from ruling out any scale.
_PRIOR_COUNT_OF_NARROWEST = 1.0
_PRIOR_COUNT_OF_OTHERS = 0.1


def shrink(estimate: np.ndarray, std_error: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Posterior means (N), with weights for the prior's standard deviations `scales` fitted to all N."""
    shares, kept = _posterior(estimate, std_error, scales)
    return estimate * (shares * kept).sum(axis=1)


def shrink_with_interval(estimate: np.ndarray, std_error: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(3, N): as `shrink`, then the two ends of the posterior's 95% interval. No scale may be 0."""
    shares, kept = _posterior(estimate, std_error, scales)
    means, spreads = estimate[:, None] * kept, std_error[:, None] * np.sqrt(kept)
    reach = np.abs(estimate) + 3 * std_error
    ends, tails = np.zeros((2, len(estimate))), np.array([[0.025], [0.975]])
    for _ in range(_BISECTIONS):
        reach = reach / 2
        below = (shares * ndtr((ends[..., None] - means) / spreads)).sum(axis=-1)
        ends += np.where(below < tails, reach, -reach)
    return np.vstack([(shares * means).sum(axis=1), ends])


def _posterior(
    estimate: np.ndarray, std_error: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each estimate and scale (N, S): the chance of that scale, and the share that it keeps."""
    variance = scales**2 + std_error[:, None] ** 2
    log_density = -(np.log(variance) + estimate[:, None] ** 2 / variance) / 2
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    prior_counts = np.where(scales == scales.min(), _PRIOR_COUNT_OF_NARROWEST, _PRIOR_COUNT_OF_OTHERS)
    weights = prior_counts
    for _ in range(_EM_STEPS):
        weights = prior_counts + weights * ((1 / (density @ weights)) @ density)
    return density * weights / (density @ weights)[:, None], scales**2 / variance
