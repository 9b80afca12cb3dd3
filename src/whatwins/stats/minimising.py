"""The minimum of a smooth function of a few variables.

SciPy's L-BFGS-B finds the same, but adds a tenth to a default `momentum` at the command line. In Python it
adds a third, since each call wakes OpenBLAS's threads.
"""

from collections.abc import Callable

import numpy as np

_NUDGE = 1e-5
_LONGEST_STEP = 1.0
_MOST_STEPS, _MOST_HALVINGS = 200, 30


def minimise(
    loss: Callable[[np.ndarray], float],
    start: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    flat_enough: float,
) -> np.ndarray:
    """BFGS with numerical slopes, within the lower and upper `bounds`, until no slope passes `flat_enough`.

    A step to where `loss` is not finite is shortened.
    """

    def slope_at(point: np.ndarray, value: float) -> np.ndarray:
        return np.array([loss(point + nudge) - value for nudge in _NUDGE * np.eye(len(point))]) / _NUDGE

    lower, upper = bounds
    point = start.clip(lower, upper)
    value = loss(point)
    slope, curvature = slope_at(point, value), np.eye(len(point))
    for _ in range(_MOST_STEPS):
        free = np.where(slope > 0, point > lower, point < upper)
        if not np.abs(slope[free]).max(initial=0) > flat_enough:
            break
        step = np.zeros(len(point))
        step[free] = -np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        step /= max(1, np.abs(step).max() / _LONGEST_STEP)
        for _ in range(_MOST_HALVINGS):
            moved = (point + step).clip(lower, upper)
            if -np.inf < (moved_value := loss(moved)) < value:
                break
            step /= 2
        else:
            break
        moved_slope = slope_at(moved, moved_value)
        step, change = moved - point, moved_slope - slope
        if change @ step > 0:
            bent = curvature @ step
            curvature += np.outer(change, change) / (change @ step) - np.outer(bent, bent) / (bent @ step)
        point, value, slope = moved, moved_value, moved_slope
    return point
