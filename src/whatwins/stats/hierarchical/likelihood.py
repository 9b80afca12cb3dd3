"""The passes over the games. D is K + P: a player's own effects, then the shared ones."""

import math
from typing import Any, NamedTuple

import numpy as np

from whatwins import compiling

# The sampler's kernels never allocate, so they count no references, for which threads would contend.
# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"reassoc", "contract", "nsz"}}
entry_kernel = compiling.kernel(**_OPTIONS)
inner_kernel = compiling.inner_kernel(**_OPTIONS)

BLOCK = 512  # cells taken at a time, so that their log odds stay in the fastest cache

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(25, 0, -2))


class Cells(NamedTuple):
    covariates: np.ndarray  # (D, cells)
    trials: np.ndarray  # (cells,)
    starts: np.ndarray  # (players + 1,): player j has the cells from starts[j] to starts[j + 1]
    won_sums: np.ndarray  # (players, D): covariates summed over the games won


class Expansion(NamedTuple):
    """Each player's log-likelihood as value + slope . d - d' curvature d / 2, at centre + d."""

    centre: np.ndarray  # (players, D)
    value: np.ndarray  # (players,)
    slope: np.ndarray  # (players, D)
    curvature: np.ndarray  # (players, D, D)


@inner_kernel
def _exp_of_minus_size(x: float) -> float:
    """exp(-|x|) to 1e-13, without a branch or a library call, so that loops over it vectorise."""
    small = -min(abs(x), 40.0) / 64
    power = 0.0
    for coefficient in _EXP_SERIES:
        power = power * small + coefficient
    for _ in range(6):
        power *= power
    return power


@inner_kernel
def _softplus(x: float) -> float:
    """log(1 + exp(x)), by log(1 + t) = 2 atanh(t / (2 + t))."""
    tail = _exp_of_minus_size(x)
    ratio = tail / (2 + tail)
    total = 0.0
    for coefficient in _ATANH_SERIES:
        total = total * (ratio * ratio) + coefficient
    return (x + abs(x)) / 2 + 2 * ratio * total


@inner_kernel
def _fill_log_odds(covariates: np.ndarray, first: int, effects: np.ndarray, log_odds: np.ndarray) -> None:
    for cell in range(len(log_odds)):
        log_odds[cell] = 0.0
    for term in range(len(effects)):
        effect, column = effects[term], covariates[term, first:]
        for cell in range(len(log_odds)):
            log_odds[cell] += effect * column[cell]


@inner_kernel
def log_likelihood(cells: Cells, player: int, effects: np.ndarray, block: np.ndarray) -> float:
    """Of one player's games. `block` is scratch."""
    total = 0.0
    for term in range(len(effects)):
        total += cells.won_sums[player, term] * effects[term]
    end = cells.starts[player + 1]
    for first in range(cells.starts[player], end, BLOCK):
        log_odds, trials = block[: end - first], cells.trials[first:]
        _fill_log_odds(cells.covariates, first, effects, log_odds)
        for cell in range(len(log_odds)):
            total -= trials[cell] * _softplus(log_odds[cell])
    return total


@entry_kernel
def _fill_expansion(cells: Cells, expansion: Expansion, block: np.ndarray, chances: np.ndarray) -> None:
    centre, value, slope, curvature = expansion
    for player in range(len(value)):
        value[player] = log_likelihood(cells, player, centre[player], block)
        end = cells.starts[player + 1]
        for first in range(cells.starts[player], end, BLOCK):
            weights, trials = block[: end - first], cells.trials[first:]
            _fill_log_odds(cells.covariates, first, centre[player], weights)
            for cell in range(len(weights)):
                tail = _exp_of_minus_size(weights[cell])
                chances[cell] = (1.0 if weights[cell] > 0 else tail) / (1 + tail)
                weights[cell] = trials[cell] * tail / (1 + tail) ** 2
            for term in range(centre.shape[1]):
                column, total = cells.covariates[term, first:], 0.0
                for cell in range(len(weights)):
                    total += trials[cell] * chances[cell] * column[cell]
                slope[player, term] -= total
                for other in range(term + 1):
                    other_column, total = cells.covariates[other, first:], 0.0
                    for cell in range(len(weights)):
                        total += weights[cell] * column[cell] * other_column[cell]
                    curvature[player, term, other] += total
                    curvature[player, other, term] = curvature[player, term, other]


def expand(cells: Cells, centre: np.ndarray) -> Expansion:
    """The second-order Taylor expansion about `centre`."""
    players, terms = centre.shape
    expansion = Expansion(centre, np.empty(players), cells.won_sums.copy(), np.zeros((players, terms, terms)))
    _fill_expansion(cells, expansion, np.empty(BLOCK), np.empty(BLOCK))
    return expansion


def mean_expansion(expansions: list[Expansion]) -> Expansion:
    return Expansion(*(np.mean(parts, axis=0) for parts in zip(*expansions, strict=True)))
