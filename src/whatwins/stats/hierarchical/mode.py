"""The posterior mode: where the sampler expands the likelihood, and a quick fit in its own right."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whatwins.stats.hierarchical.design import Design, collapse, scale_prior
from whatwins.stats.hierarchical.likelihood import Cells, Expansion, expand, mean_expansion
from whatwins.stats.hierarchical.surrogate import (
    Factors,
    ScalePrior,
    Surrogate,
    build_surrogate,
    empty_factors,
    integrate,
    place_players,
)
from whatwins.stats.minimising import minimise

_MOST_STEPS = 60
_MOST_HALVINGS = 20
_SOFTENINGS = 4
_SETTLED = 0.05  # the longest last step of any player, in standard errors


@dataclass(frozen=True)
class Mode:
    """The scales' marginal mode under Laplace's approximation, and the effects' mode given those scales.

    Means and shared effects have a normal prior of the priors' scale, widened for an effect beyond it,
    in place of the sampler's scale mixture. Their errors take the scales as known.
    """

    means: np.ndarray  # (K,), 0 where not free
    mean_errors: np.ndarray  # (K,)
    shared: np.ndarray  # (P,)
    shared_errors: np.ndarray  # (P,)
    scales: np.ndarray  # (K,)
    player_effects: np.ndarray  # (players, K)


class Peak(NamedTuple):
    expansion: Expansion
    surrogate: Surrogate
    spread: np.ndarray
    common: np.ndarray
    common_scales: np.ndarray


def fit_mode(design: Design) -> Mode:
    """A few passes over the games, for work that needs hundreds of point estimates."""
    peak = find_peak(collapse(design), design.free_mean, scale_prior("half-normal", 1))
    return mode_of(peak.surrogate, peak.spread, peak.common, peak.common_scales)


def mode_of(surrogate: Surrogate, spread: np.ndarray, common: np.ndarray, common_scales: np.ndarray) -> Mode:
    factors, terms = empty_factors(surrogate), surrogate.common_terms
    integrate(surrogate, spread, common_scales, factors)
    own, _, players = surrogate.coupling.shape
    values, errors = np.zeros((2, own + np.count_nonzero(terms >= own)))
    values[terms] = common
    errors[terms] = np.linalg.norm(np.linalg.inv(factors.common_root[:-1]), axis=0)
    effects = np.empty((own, players))
    place_players(factors, terms, common, np.zeros_like(effects), effects)
    return Mode(values[:own], errors[:own], values[own:], errors[own:], np.exp(spread[:own]), effects.T)


def find_peak(cells: Cells, free_mean: tuple[bool, ...], prior: ScalePrior) -> Peak:
    """Alternate the best spread under the surrogate with a Newton step for the effects."""
    own = len(free_mean)
    expansion = expand(cells, np.zeros_like(cells.won_sums))
    surrogate = build_surrogate(expansion, free_mean, prior)
    spread = np.concatenate([np.full(own, -1.0), np.zeros(own * (own - 1) // 2)])
    common = np.zeros(len(surrogate.common_terms))
    peak, factors = Peak(expansion, surrogate, spread, common, common + prior.scale), empty_factors(surrogate)
    for _ in range(_MOST_STEPS):
        peak = peak._replace(spread=best_spread(peak.surrogate, peak.spread, peak.common_scales, factors))
        expansion, common = _newton_step(cells, peak, factors)
        step = expansion.centre - peak.expansion.centre
        surrogate = build_surrogate(expansion, free_mean, prior)
        peak = Peak(expansion, surrogate, peak.spread, common, np.maximum(prior.scale, np.abs(common)))
        if np.einsum("ja,jab,jb->j", step, expansion.curvature, step).max() < _SETTLED**2:
            break
    return peak


def soften(
    cells: Cells, peak: Peak, free_mean: tuple[bool, ...], prior: ScalePrior, players: np.ndarray
) -> Peak:
    """For the `players` marked, average the expansion over the posterior of their effects.

    With few games a player, the expansion at the mode is biased, a little for each but alike for all, and
    joint proposals fail. The averaged one is the Gaussian variational fit, which has no such bias.
    """
    own, factors = len(free_mean), empty_factors(peak.surrogate)
    for _ in range(_SOFTENINGS if players.any() else 0):
        integrate(peak.surrogate, peak.spread, peak.common_scales, factors)
        centre, common = _surrogate_mode(peak, factors)
        around, effects = [], np.empty((own, len(centre)))
        for noise in np.sqrt(own) * np.vstack([np.eye(own), -np.eye(own)]):
            place_players(factors, peak.surrogate.common_terms, common, np.outer(noise, players), effects)
            around.append(expand(cells, np.hstack([effects.T, centre[:, own:]])))
        expansion = mean_expansion(around)
        surrogate = build_surrogate(expansion, free_mean, prior)
        peak = peak._replace(expansion=expansion, surrogate=surrogate, common=common)
        peak = peak._replace(spread=best_spread(peak.surrogate, peak.spread, peak.common_scales, factors))
    return peak


def _surrogate_mode(peak: Peak, factors: Factors) -> tuple[np.ndarray, np.ndarray]:
    """Each player's D effects, and the common effects."""
    common = np.linalg.solve(factors.common_root[:-1].T, factors.common_root[-1])
    centre = np.empty_like(peak.expansion.centre)
    effects = np.empty((len(factors.prior_root), len(centre)))
    place_players(factors, peak.surrogate.common_terms, common, np.zeros_like(effects), effects)
    centre[:, peak.surrogate.common_terms] = common
    centre[:, : len(effects)] = effects.T
    return centre, common


def best_spread(
    surrogate: Surrogate, start: np.ndarray, common_scales: np.ndarray, factors: Factors
) -> np.ndarray:
    """The mode of the spread under the surrogate."""
    at_start = integrate(surrogate, start, common_scales, factors)

    def loss(spread: np.ndarray) -> float:
        return at_start - integrate(surrogate, spread, common_scales, factors)

    own = len(factors.prior_root)
    lower, upper = np.transpose([(-12, 5)] * own + [(-3, 3)] * (len(start) - own))
    return minimise(loss, start, (lower, upper), flat_enough=1e-2)


def spread_errors(
    surrogate: Surrogate, spread: np.ndarray, common_scales: np.ndarray, step: float
) -> np.ndarray:
    """Rough standard errors of a `spread` at its mode, at most 1, from the curvature over a `step`."""
    factors = empty_factors(surrogate)

    def density(shift: np.ndarray) -> float:
        return integrate(surrogate, spread + shift, common_scales, factors)

    top = density(np.zeros(len(spread)))
    curvatures = [
        (2 * top - density(shift) - density(-shift)) / step**2 for shift in step * np.eye(len(spread))
    ]
    return np.fmax(curvatures, 1) ** -0.5


def _newton_step(cells: Cells, peak: Peak, factors: Factors) -> tuple[Expansion, np.ndarray]:
    """Go to the surrogate's mode, or as far towards it as raises the true posterior."""
    integrate(peak.surrogate, peak.spread, peak.common_scales, factors)
    centre, common = _surrogate_mode(peak, factors)
    own, terms = len(factors.prior_root), peak.surrogate.common_terms
    standardise = np.linalg.inv(factors.prior_root).T

    def log_posterior(expansion: Expansion, common: np.ndarray) -> float:
        means = np.zeros(centre.shape[1])
        means[terms] = common
        deviations = (expansion.centre - means)[:, :own] @ standardise
        return (
            expansion.value.sum() - ((deviations**2).sum() + ((common / peak.common_scales) ** 2).sum()) / 2
        )

    before = log_posterior(peak.expansion, peak.common)
    for _ in range(_MOST_HALVINGS):
        expansion = expand(cells, centre)
        if log_posterior(expansion, common) > before - 1e-6:
            return expansion, common
        centre, common = (centre + peak.expansion.centre) / 2, (common + peak.common) / 2
    return peak.expansion, peak.common
