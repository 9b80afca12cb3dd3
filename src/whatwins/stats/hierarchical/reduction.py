"""Reduce each player's games to the few numbers that a fit needs: a quadratic in the player's effects."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from whatwins.stats.hierarchical.design import Design, as_cells
from whatwins.stats.hierarchical.likelihood import Cells, Expansion, expand, mean_expansion
from whatwins.stats.hierarchical.surrogate import ScalePrior, Surrogate, build_surrogate

_MOST_STEPS = 30
_LONGEST_STEP = 1.5  # in log odds; Newton's method overshoots for a player who nearly always wins
_SETTLED = 0.02  # in posterior standard deviations


class Guess(NamedTuple):
    """Where the population terms are thought to be."""

    means: np.ndarray  # (K,)
    prior_root: np.ndarray  # (K, K): the Cholesky factor of the covariance of players' effects
    shared: np.ndarray  # (P,)


def reduce_players(design: Design, guess: Guess, prior: ScalePrior) -> Surrogate:
    """Each log-likelihood's expansion, averaged over the posterior of the player's effects given `guess`.

    That is the Gaussian variational fit. Expanding at the mode alone would bias all players alike.
    The rows must be in order of player.
    """
    cells, own = as_cells(design), len(design.free_mean)
    players = len(cells.won_sums)
    # While the players' effects settle, the shared terms are one column whose effect stays at 1.
    narrow = cells._replace(
        covariates=np.vstack([cells.covariates[:own], guess.shared @ cells.covariates[own:]]),
        won_sums=np.column_stack([cells.won_sums[:, :own], cells.won_sums[:, own:] @ guess.shared]),
    )
    root = guess.prior_root
    means, roots = np.tile(guess.means, (players, 1)), None
    for _ in range(_MOST_STEPS):
        around = _averaged(narrow, means, roots, np.ones(1))
        curvature = around.curvature[:, :own, :own]
        covariances = root @ np.linalg.inv(np.eye(own) + root.T @ curvature @ root) @ root.T
        slope = around.slope[:, :own] + _times(curvature, means - guess.means)
        step = guess.means + _times(covariances, slope) - means
        deviations = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        settled = roots is not None and np.abs(step / deviations).max() < _SETTLED
        means, roots = means + step.clip(-_LONGEST_STEP, _LONGEST_STEP), np.linalg.cholesky(covariances)
        if settled:
            break
    return build_surrogate(_averaged(cells, means, roots, guess.shared), design.free_mean, prior)


def joined(surrogates: Iterable[Surrogate], order: np.ndarray | None = None) -> Surrogate:
    """One for all the players of several, who can be put in another `order`."""
    parts = list(surrogates)

    def side_by_side(arrays: list[np.ndarray]) -> np.ndarray:
        players = np.concatenate(arrays, axis=2)
        return players if order is None else players.take(order, axis=2)

    return parts[0]._replace(
        own_curvature=side_by_side([part.own_curvature for part in parts]),
        coupling=side_by_side([part.coupling for part in parts]),
        common_curvature=np.sum([part.common_curvature for part in parts], axis=0),
    )


def unshrunk_effects(surrogate: Surrogate, guess: Guess, effect: int) -> tuple[np.ndarray, np.ndarray]:
    """Each player's estimate of one effect from their own games alone, and its standard error.

    The player's other effects keep their priors. Both are NaN for a player whose games say nothing of it.
    """
    own = len(guess.means)
    shared = np.flatnonzero(surrogate.common_terms >= own)
    slope = (surrogate.coupling[:, -1] - guess.shared @ surrogate.coupling[:, shared]).T
    prior_precision = 1 / (guess.prior_root**2).sum(axis=1)
    prior_precision[effect] = 1e-9
    covariances = np.linalg.inv(surrogate.own_curvature.T + np.diag(prior_precision))
    estimates = _times(covariances, slope + prior_precision * guess.means)[:, effect]
    errors = np.sqrt(covariances[:, effect, effect])
    return np.where(errors < 1e3, estimates, np.nan), np.where(errors < 1e3, errors, np.nan)


def _averaged(cells: Cells, means: np.ndarray, roots: np.ndarray | None, shared: np.ndarray) -> Expansion:
    """Over 2K points that have each player's mean and covariance; without `roots`, at the mean."""
    players, own = means.shape
    rest = np.tile(shared, (players, 1))
    if roots is None:
        return expand(cells, np.hstack([means, rest]))
    noises = np.sqrt(own) * np.vstack([np.eye(own), -np.eye(own)])
    return mean_expansion([expand(cells, np.hstack([means + roots @ noise, rest])) for noise in noises])


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("jab,jb->ja", matrices, vectors)
