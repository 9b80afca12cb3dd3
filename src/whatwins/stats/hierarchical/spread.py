"""Moves of the scales and correlations, which need no pass over the games."""

import math
from typing import NamedTuple

import numpy as np

from whatwins.stats.hierarchical.likelihood import entry_kernel, inner_kernel
from whatwins.stats.hierarchical.surrogate import Factors, ScalePrior, Surrogate, integrate, log_scale_prior

_TAIL_DEGREES = 6
_LEAP_SHARE = 0.75
_COMMON_SCALE_STEPS = 5
WALK_SCALE = 2.4  # over the root of the dimension, the best step of a random walk on a Gaussian


class Guide(NamedTuple):
    """A rough picture of the spread's posterior: it is at `centre` + `root` times a standard position."""

    centre: np.ndarray
    root: np.ndarray
    steps: int


@inner_kernel
def integrate_at(
    surrogate: Surrogate,
    guide: Guide,
    position: np.ndarray,
    common_scales: np.ndarray,
    spread: np.ndarray,
    factors: Factors,
) -> float:
    for row in range(len(spread)):
        spread[row] = guide.centre[row]
        for column in range(row + 1):
            spread[row] += guide.root[row, column] * position[column]
    return integrate(surrogate, spread, common_scales, factors)


@inner_kernel
def _log_leap_density(position: np.ndarray) -> float:
    squares = 0.0
    for coordinate in position:
        squares += coordinate * coordinate
    return -(_TAIL_DEGREES + len(position)) / 2 * math.log(1 + squares / _TAIL_DEGREES)


@entry_kernel
def walk_spread(
    surrogate: Surrogate,
    guide: Guide,
    position: np.ndarray,
    common_scales: np.ndarray,
    scratch: np.ndarray,
    factors: Factors,
    random: np.random.Generator,
) -> None:
    """Move `position` by Metropolis steps on the surrogate, and leave `factors` at where it ends.

    Each step is at random a leap to a Student t sample or a short walk, so the run as a whole is reversible.
    """
    candidate, spread = scratch[0], scratch[1]
    density = integrate_at(surrogate, guide, position, common_scales, spread, factors)
    accepted = True
    for _ in range(guide.steps):
        leap = random.random() < _LEAP_SHARE
        size = WALK_SCALE / math.sqrt(len(position))
        if leap:
            uniforms = 1.0
            for _ in range(_TAIL_DEGREES // 2):
                uniforms *= random.random()
            size = math.sqrt(_TAIL_DEGREES / (-2 * math.log(uniforms)))
        for axis in range(len(position)):
            candidate[axis] = size * random.standard_normal() + (0.0 if leap else position[axis])
        correction = _log_leap_density(position) - _log_leap_density(candidate) if leap else 0.0
        candidate_density = integrate_at(surrogate, guide, candidate, common_scales, spread, factors)
        # Far out, a factorisation can fail and give NaN or infinity; neither is accepted.
        accepted = math.log(random.random()) < candidate_density - density + correction < math.inf
        if accepted:
            density = candidate_density
            for axis in range(len(position)):
                position[axis] = candidate[axis]
    if not accepted:
        integrate_at(surrogate, guide, position, common_scales, spread, factors)


@inner_kernel
def move_common_scale(scale: float, effect: float, prior: ScalePrior, random: np.random.Generator) -> float:
    """Metropolis steps for the prior scale of one common effect, given that effect."""
    log_scale = candidate = math.log(scale)
    density = -math.inf
    for _ in range(_COMMON_SCALE_STEPS + 1):
        standard = effect * math.exp(-candidate)
        candidate_density = log_scale_prior(candidate, prior) - candidate - standard * standard / 2
        if math.log(random.random()) < candidate_density - density:
            log_scale, density = candidate, candidate_density
        candidate = log_scale + 6 * (random.random() - 0.5)
    return math.exp(log_scale)
