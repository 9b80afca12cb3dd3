"""The passes over the games, the log-likelihood's expansion, and the remainder that the expansion leaves.

D is K + P: a player's own effects, then the shared ones.

The remainder comes from a pass over the games, or from a series with a bound. With d a game's change of log
odds from the centre, it is the sum of -softplus''' d^3 / 6, to within the sum of d^4 / 192, as |softplus''''|
never exceeds 1/8. Both sums are polynomials in a player's D effects, so their cost does not depend on the
number of games.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from whatwins import compiling

# The sampler's kernels never allocate, so they count no references, for which threads would contend.
# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"reassoc", "contract", "nsz"}}
entry_kernel = compiling.kernel(**_OPTIONS)
inner_kernel = compiling.inner_kernel(**_OPTIONS)

BLOCK = 512  # cells taken at a time, so that their log odds stay in the fastest cache
# A pass over one cell takes about as long as this many coefficients of a series.
_COEFFICIENTS_PER_CELL = 4
_CELLS_AT_ONCE = 2048
_MOST_DOUBT = 0.5  # beyond which the joint proposal usually needs the passes anyway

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


class Series(NamedTuple):
    """Coefficients on the products of pairs of effects, which are in the order of `np.tril_indices`."""

    slot: np.ndarray  # (players,): the player's row below, or -1 where a pass is cheaper
    cubic: np.ndarray  # (slots, D, pairs)
    bound: np.ndarray  # (slots, pairs, pairs)


class Likelihood(NamedTuple):
    cells: Cells
    expansion: Expansion
    series: Series


class Scratch(NamedTuple):
    effects: np.ndarray  # (D,): where the remainder is wanted
    products: np.ndarray  # (pairs,)
    block: np.ndarray  # (BLOCK,)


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
def _log_likelihood(cells: Cells, player: int, effects: np.ndarray, block: np.ndarray) -> float:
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
        value[player] = _log_likelihood(cells, player, centre[player], block)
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


def mean_expansion(cells: Cells, centres: Iterable[np.ndarray]) -> Expansion:
    expansions = [expand(cells, centre) for centre in centres]
    return Expansion(*(np.mean(parts, axis=0) for parts in zip(*expansions, strict=True)))


def even_noises(own: int) -> np.ndarray:
    """2K points that have a standard normal's mean and covariance."""
    return np.sqrt(own) * np.vstack([np.eye(own), -np.eye(own)])


def choose_for_series(cells: Cells, own: int) -> np.ndarray:
    """Whether each player gets a series: those with most games, while the bounds stay small in sum."""
    terms = len(cells.covariates)
    pairs = terms * (terms + 1) // 2
    games = np.diff(np.concatenate([[0], np.cumsum(cells.trials)])[cells.starts])
    chosen = np.diff(cells.starts) * _COEFFICIENTS_PER_CELL > pairs * (pairs + terms)
    usual_bound = np.where(chosen, own * (own + 2) / (12 * np.maximum(games, 1)), 0)
    order = np.argsort(usual_bound, kind="stable")
    chosen[order] &= np.cumsum(usual_bound[order]) < _MOST_DOUBT
    return chosen


def build_series(cells: Cells, centre: np.ndarray, has_series: np.ndarray) -> Series:
    terms = centre.shape[1]
    left, right = np.tril_indices(terms)
    pairs = len(left)
    chosen = np.flatnonzero(has_series)
    slot = np.full(len(centre), -1)
    slot[chosen] = np.arange(len(chosen))
    cubic, bound = np.zeros((len(chosen), terms, pairs)), np.zeros((len(chosen), pairs, pairs))
    for row, player in enumerate(chosen):
        end = cells.starts[player + 1]
        for first in range(cells.starts[player], end, _CELLS_AT_ONCE):
            part = slice(first, min(first + _CELLS_AT_ONCE, end))
            covariates, root_trials = cells.covariates[:, part], np.sqrt(cells.trials[part])
            lean = np.tanh(centre[player] @ covariates / 2)
            third_derivative = lean * (1 - lean**2) / 4
            products = (covariates * root_trials)[left] * covariates[right]
            cubic[row] += (covariates * (root_trials * third_derivative)) @ products.T
            bound[row] += products @ products.T
    repeats = np.where(left == right, 1, 2)
    cubic *= repeats / 6
    bound *= np.outer(repeats, repeats) / 192
    return Series(slot, cubic, bound)


@inner_kernel
def exact_remainder(cells: Cells, expansion: Expansion, player: int, scratch: Scratch) -> float:
    effects, centre = scratch.effects, expansion.centre[player]
    total = _log_likelihood(cells, player, effects, scratch.block) - expansion.value[player]
    for term in range(len(effects)):
        change = effects[term] - centre[term]
        slope = expansion.slope[player, term] - expansion.curvature[player, term, term] * change / 2
        for other in range(term):
            slope -= expansion.curvature[player, term, other] * (effects[other] - centre[other])
        total -= slope * change
    return total


@inner_kernel
def series_remainder(series: Series, slot: int, centre: np.ndarray, scratch: Scratch) -> tuple[float, float]:
    """The remainder, and the most that it can be wrong by."""
    effects, products = scratch.effects, scratch.products
    pair = 0
    for term in range(len(effects)):
        for other in range(term + 1):
            products[pair] = (effects[term] - centre[term]) * (effects[other] - centre[other])
            pair += 1
    value = error = 0.0
    for term in range(len(effects)):
        total = 0.0
        for pair in range(len(products)):
            total += series.cubic[slot, term, pair] * products[pair]
        value += total * (effects[term] - centre[term])
    for other in range(len(products)):
        total = 0.0
        for pair in range(len(products)):
            total += series.bound[slot, other, pair] * products[pair]
        error += total * products[other]
    return value, abs(error)
