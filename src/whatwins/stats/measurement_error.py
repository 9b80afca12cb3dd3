"""What a logistic fit would have given had one of its terms been measured without noise.

This is regression calibration for Berkson error: the true value is the measured one plus independent
noise, and the other terms are related to the measured value only through the true one.
"""

import numpy as np

# A logistic curve blurred by normal noise of variance v is nearly one flattened by sqrt(1 + this * v).
_FLATTENING = (16 * np.sqrt(3) / (15 * np.pi)) ** 2


def reliability(slope: np.ndarray, true_slope: float, variance: float) -> np.ndarray:
    """The share of a measured term's `variance` that is not noise, if noise alone explains why its
    fitted `slope` falls short of the `true_slope`. Here the measured value is the true one plus noise.

    That share r solves a quadratic:
    slope = true_slope * r / sqrt(1 + _FLATTENING * true_slope**2 * variance * r * (1 - r)).
    """
    ratio = np.clip(slope / true_slope, 0, 1)
    blur = ratio**2 * _FLATTENING * true_slope**2 * variance
    return (blur + np.sqrt(blur**2 + 4 * ratio**2 * (1 + blur))) / (2 * (1 + blur))


def without_noise(
    solution: np.ndarray, mean: np.ndarray, covariance: np.ndarray, noisy: int, variance: float
) -> np.ndarray:
    """The coefficients (K) free of noise of `variance` in the term `noisy`; NaN if it is too much.

    `mean` (K) and `covariance` (K, K) describe the design, whose other terms must span a constant.
    """
    others = np.arange(len(solution)) != noisy
    spread = covariance[noisy, noisy]
    response = covariance[others, noisy] / spread
    residual = covariance[np.ix_(others, others)] - spread * np.outer(response, response)
    # How the noise is predicted by the other terms, and the share of it that they predict.
    leak = variance * np.linalg.pinv(residual, rcond=1e-9, hermitian=True) @ response
    predicted = response @ leak
    if predicted >= 1:
        return np.full(len(solution), np.nan)
    slope = solution[noisy] / (1 - predicted)
    sharpness = 1 - _FLATTENING * slope**2 * variance * (1 - predicted)
    if sharpness <= 0:
        return np.full(len(solution), np.nan)

    second_moments = covariance[np.ix_(others, others)] + np.outer(mean[others], mean[others])
    constant = np.linalg.lstsq(second_moments, mean[others])[0]
    corrected = np.full(len(solution), slope)
    centre = mean[others] @ leak - predicted * mean[noisy]
    corrected[others] = solution[others] - slope * (leak - centre * constant)
    return corrected / np.sqrt(sharpness)
