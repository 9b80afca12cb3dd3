"""The true log-likelihood less its expansion: by a pass over the games, or by a series with a bound.

With d a game's change of log odds from the centre, the remainder is the sum of -softplus''' d^3 / 6,
to within the sum of d^4 / 192, as |softplus''''| never exceeds 1/8. Both sums are polynomials in a player's
D effects, so their cost does not depend on the number of games.
"""

from typing import NamedTuple

import numpy as np

from whatwins.stats.hierarchical.likelihood import Cells, Expansion, inner_kernel, log_likelihood

# A pass over one cell takes about as long as this many coefficients of a series.
COEFFICIENTS_PER_CELL = 4
_CELLS_AT_ONCE = 2048
_MOST_DOUBT = 0.5  # beyond which the joint proposal usually needs the passes anyway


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


def choose_for_series(cells: Cells, own: int) -> np.ndarray:
    """Whether each player gets a series: those with most games, while the bounds stay small in sum."""
    terms = len(cells.covariates)
    pairs = terms * (terms + 1) // 2
    games = np.diff(np.concatenate([[0], np.cumsum(cells.trials)])[cells.starts])
    chosen = np.diff(cells.starts) * COEFFICIENTS_PER_CELL > pairs * (pairs + terms)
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
    total = log_likelihood(cells, player, effects, scratch.block) - expansion.value[player]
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
