"""The posterior mode: where the sampler expands the likelihood, and a quick fit in its own right."""

from dataclasses import dataclass

import numpy as np

from whatwins.stats.hierarchical.design import Design, collapse, scale_prior
from whatwins.stats.hierarchical.likelihood import Cells, Expansion, even_noises, expand, mean_expansion
from whatwins.stats.hierarchical.surrogate import Conditional, Peak, ScalePrior, build_surrogate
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


def uncorrelated_spread(own: int, log_scale: float) -> np.ndarray:
    return np.concatenate([np.full(own, log_scale), np.zeros(own * (own - 1) // 2)])


def fit_mode(design: Design) -> Mode:
    """A few passes over the games, for work that needs hundreds of point estimates."""
    peak, _ = find_peak(collapse(design), design.free_mean, scale_prior("half-normal", 1))
    return mode_of(peak)


def mode_of(peak: Peak) -> Mode:
    given = Conditional(peak)
    errors = np.linalg.norm(np.linalg.inv(given.factors.common_root[:-1]), axis=0)
    means, shared = peak.surrogate.means_and_shared(peak.common)
    mean_errors, shared_errors = peak.surrogate.means_and_shared(errors)
    scales = np.exp(peak.spread[: len(means)])
    return Mode(means, mean_errors, shared, shared_errors, scales, given.players(peak.common).T)


def find_peak(cells: Cells, free_mean: tuple[bool, ...], prior: ScalePrior) -> tuple[Peak, Expansion]:
    """Alternate the best spread under the surrogate with a Newton step for the effects."""
    expansion = expand(cells, np.zeros_like(cells.won_sums))
    surrogate = build_surrogate(expansion, free_mean, prior)
    common = np.zeros(len(surrogate.common_terms))
    peak = Peak(surrogate, uncorrelated_spread(len(free_mean), -1.0), common, common + prior.scale)
    for _ in range(_MOST_STEPS):
        peak, earlier_centre = at_best_spread(peak), expansion.centre
        expansion, common = _newton_step(cells, peak, expansion)
        surrogate = build_surrogate(expansion, free_mean, prior)
        peak = Peak(surrogate, peak.spread, common, np.maximum(prior.scale, np.abs(common)))
        step = expansion.centre - earlier_centre
        if np.einsum("ja,jab,jb->j", step, expansion.curvature, step).max() < _SETTLED**2:
            break
    return peak, expansion


def soften(
    cells: Cells, peak: Peak, free_mean: tuple[bool, ...], players: np.ndarray
) -> tuple[Peak, Expansion]:
    """For the `players` marked, average the expansion over the posterior of their effects.

    With few games a player, the expansion at the mode is biased, a little for each but alike for all, and
    joint proposals fail. The averaged one is the Gaussian variational fit, which has no such bias.
    """
    for _ in range(_SOFTENINGS):
        given = Conditional(peak)
        common = given.common_mode()
        noises = (np.outer(noise, players) for noise in even_noises(len(free_mean)))
        expansion = mean_expansion(cells, (given.centre(common, noise) for noise in noises))
        surrogate = build_surrogate(expansion, free_mean, peak.surrogate.prior)
        peak = at_best_spread(peak._replace(surrogate=surrogate, common=common))
    return peak, expansion


def at_best_spread(peak: Peak) -> Peak:
    """Moved to the mode of the spread under its surrogate."""
    given, own = Conditional(peak), peak.surrogate.own

    def loss(spread: np.ndarray) -> float:
        return given.first_density - given.move_to(spread)

    lower, upper = np.transpose([(-12, 5)] * own + [(-3, 3)] * (len(peak.spread) - own))
    return peak._replace(spread=minimise(loss, peak.spread, (lower, upper), flat_enough=1e-2))


def spread_errors(peak: Peak, step: float) -> np.ndarray:
    """Rough standard errors of the spread, at most 1, from the curvature over a `step`."""
    given, curvatures = Conditional(peak), []
    for shift in step * np.eye(len(peak.spread)):
        above, below = given.move_to(peak.spread + shift), given.move_to(peak.spread - shift)
        curvatures.append((2 * given.first_density - above - below) / step**2)
    return np.fmax(curvatures, 1) ** -0.5


def _newton_step(cells: Cells, peak: Peak, start: Expansion) -> tuple[Expansion, np.ndarray]:
    """Go to the surrogate's mode, or as far towards it as raises the true posterior."""
    given = Conditional(peak)
    standardise = np.linalg.inv(given.factors.prior_root).T

    def log_posterior(expansion: Expansion, common: np.ndarray) -> float:
        means, _ = peak.surrogate.means_and_shared(common)
        deviations = (expansion.centre[:, : len(means)] - means) @ standardise
        squares = (deviations**2).sum() + ((common / peak.common_scales) ** 2).sum()
        return expansion.value.sum() - squares / 2

    before, common = log_posterior(start, peak.common), given.common_mode()
    centre = given.centre(common)
    for _ in range(_MOST_HALVINGS):
        expansion = expand(cells, centre)
        if log_posterior(expansion, common) > before - 1e-6:
            return expansion, common
        centre, common = (centre + start.centre) / 2, (common + peak.common) / 2
    return start, peak.common
