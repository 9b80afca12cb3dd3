"""The sampler's posterior, approximated with no random numbers, for games that are read a bucket at a time.

The surrogate stands in for the likelihood. All effects then integrate out, and the few scales and
correlations that remain are integrated over a fixed, evenly spread set of points.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri, softmax, stdtrit

from whatwins.errors import NoAnswerError
from whatwins.stats.hierarchical.mode import Mode, best_spread, mode_of, spread_errors
from whatwins.stats.hierarchical.reduction import Guess
from whatwins.stats.hierarchical.sampling import CHAINS, Posterior, gathered
from whatwins.stats.hierarchical.surrogate import (
    Factors,
    ScalePrior,
    Surrogate,
    empty_factors,
    integrate,
    log_scale_prior,
    place_players,
)

_MOST_PASSES = 25
_SETTLED = 0.5  # standard errors; Newton's next step would be far shorter
_TAIL_DEGREES = 5
_POINTS_A_ROUND, _MOST_ROUNDS, _ENOUGH_POINTS = 128, 16, 400
_CANDIDATES = 16_384
_POINTS_FOR_PLAYERS = 128
_MOST_PLAYER_VALUES = 40_000_000  # 160 MB


class _Peak(NamedTuple):
    surrogate: Surrogate
    spread: np.ndarray
    common_scales: np.ndarray
    guess: Guess


class _Spreads(NamedTuple):
    """Points of the spread, with their weights and their `Factors`' two roots."""

    points: np.ndarray
    weights: np.ndarray
    prior_roots: np.ndarray
    common_roots: np.ndarray


@dataclass(frozen=True)
class Approximation:
    """`posterior` has evenly spread points in place of samples, and none of the players' effects."""

    posterior: Posterior
    player_means: np.ndarray  # (players, K)
    player_covariances: np.ndarray  # (players, K, K)
    peak: _Peak
    spreads: np.ndarray  # (chain, point, ...)
    common: np.ndarray  # (chain, point, Q)

    def sample_players(self, seed: int) -> np.ndarray:
        """What `posterior.player_effects` would hold: everyone's effects, sampled at each thinned point."""
        surrogate, thinning = self.peak.surrogate, self.posterior.player_thinning
        spreads, common = self.spreads[:, ::thinning], self.common[:, ::thinning]
        random, factors = np.random.default_rng(seed), empty_factors(surrogate)
        samples = np.empty((*common.shape[:2], *self.player_means.shape), np.float32)
        effects = np.empty(self.player_means.shape[::-1])
        for point in np.ndindex(common.shape[:2]):
            integrate(surrogate, spreads[point], self.peak.common_scales, factors)
            noise = random.standard_normal(effects.shape)
            place_players(factors, surrogate.common_terms, common[point], noise, effects)
            samples[point] = effects.T
        return samples

    def mode_with_one_more(self, reduce: Callable[[Guess], Surrogate]) -> Mode:
        """Of the same model with a last shared term more, whose games `reduce` takes."""
        guess = self.peak.guess
        peak = _settle(reduce, guess._replace(shared=np.append(guess.shared, 0)), self.peak.spread)
        effects = np.concatenate([peak.guess.means, peak.guess.shared])
        common = effects[peak.surrogate.common_terms]
        return mode_of(peak.surrogate, peak.spread, common, peak.common_scales)


def approximate(
    passes: Sequence[Callable[[Guess], Surrogate]], own: int, shared: int, samples: int
) -> Approximation:
    """Each of `passes` reduces games to a surrogate. The last takes them all; any others are a start."""
    spread = np.concatenate([np.full(own, -1.5), np.zeros(own * (own - 1) // 2)])
    guess = Guess(np.zeros(own), np.diag(np.exp(spread[:own])), np.zeros(shared))
    for reduce in passes:
        peak = _settle(reduce, guess, spread)
        guess, spread = peak.guess, peak.spread
    spreads, weights, prior_roots, common_roots = _weighted_spreads(peak)
    points, common = _population_points(peak, weights, common_roots, CHAINS * math.ceil(samples / CHAINS))
    some = np.argsort(spreads[points, own - 1], kind="stable")[
        _evenly(np.ones(len(points)), _POINTS_FOR_PLAYERS)
    ]
    means, covariances = _player_moments(peak, spreads[points[some]], common[some], common.mean(axis=0))
    points, common = points.reshape(CHAINS, -1), common.reshape(CHAINS, -1, common.shape[1])
    posterior = gathered(
        peak.surrogate,
        prior_roots[points],
        common,
        player_effects=np.empty((CHAINS, 0, len(means), own), np.float32),
        player_thinning=math.ceil(points.size * means.size / _MOST_PLAYER_VALUES),
        acceptance=math.nan,
    )
    return Approximation(posterior, means, covariances, peak, spreads[points], common)


def _settle(reduce: Callable[[Guess], Surrogate], guess: Guess, spread: np.ndarray) -> _Peak:
    """Pass over the games until the surrogate's mode is where the surrogate was made."""
    own = len(guess.means)
    for _ in range(_MOST_PASSES):
        surrogate = reduce(guess)
        terms, factors = surrogate.common_terms, empty_factors(surrogate)
        effects = np.concatenate([guess.means, guess.shared])
        common_scales = np.maximum(surrogate.prior.scale, np.abs(effects[terms]))
        earlier_spread, spread = spread, best_spread(surrogate, spread, common_scales, factors)
        gain = -integrate(surrogate, earlier_spread, common_scales, factors)
        gain += integrate(surrogate, spread, common_scales, factors)
        root = factors.common_root
        step = np.linalg.solve(root[:-1].T, root[-1]) - effects[terms]
        effects[terms] += step
        guess = Guess(effects[:own], factors.prior_root.copy(), effects[own:])
        if np.linalg.norm(root[:-1].T @ step) < _SETTLED and 2 * gain < _SETTLED**2:
            return _Peak(surrogate, spread, common_scales, guess)
    raise NoAnswerError(f"The fit did not settle in {_MOST_PASSES} passes over the games.")


def _weighted_spreads(peak: _Peak) -> _Spreads:
    """By adaptive importance sampling.

    Each round lays Student t points around the weighted mean and covariance of the rounds before.
    """
    factors, size = empty_factors(peak.surrogate), len(peak.spread)
    densities, prior_roots, common_roots = [], [], []
    errors = spread_errors(peak.surrogate, peak.spread, peak.common_scales, step=0.02)
    proposals = [(peak.spread, np.diag(errors))]
    spreads = np.empty((0, size))
    for standard in np.split(
        stdtrit(_TAIL_DEGREES, _even_points(_POINTS_A_ROUND * _MOST_ROUNDS, size)), _MOST_ROUNDS
    ):
        centre, root = proposals[-1]
        spreads = np.vstack([spreads, centre + standard @ root.T])
        for spread in spreads[-_POINTS_A_ROUND:]:
            densities.append(integrate(peak.surrogate, spread, peak.common_scales, factors))
            prior_roots.append(factors.prior_root.copy())
            common_roots.append(factors.common_root.copy())
        proposed = logsumexp([_log_t_density(spreads, *proposal) for proposal in proposals], axis=0)
        # Far out, a factorisation can fail.
        weights = softmax(np.where(np.isfinite(densities), densities - proposed, -np.inf))
        if 1 / (weights @ weights) >= _ENOUGH_POINTS:
            break
        covariance = 0.9 * np.cov(spreads.T, aweights=weights, ddof=0) + 0.1 * root @ root.T
        proposals.append((weights @ spreads, np.linalg.cholesky(covariance)))
    return _Spreads(spreads, weights, np.array(prior_roots), np.array(common_roots))


def _log_t_density(points: np.ndarray, centre: np.ndarray, root: np.ndarray) -> np.ndarray:
    standard = np.linalg.solve(root, (points - centre).T)
    tails = np.log1p(standard**2 / _TAIL_DEGREES).sum(axis=0)
    return -(_TAIL_DEGREES + 1) / 2 * tails - np.log(np.diag(root)).sum()


def _population_points(
    peak: _Peak, weights: np.ndarray, common_roots: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Equally weighted points: which spread each has, and its common effects.

    `integrate` gives those a normal prior, so they are weighted back to the model's scale mixture.
    """
    points = _evenly(weights, _CANDIDATES)
    roots = common_roots[points]
    noise = ndtri(_even_points(_CANDIDATES, roots.shape[2]))
    common = np.linalg.solve(roots[:, :-1].transpose(0, 2, 1), (roots[:, -1] + noise)[..., None])[..., 0]
    correction = _log_mixture_prior(common, peak.surrogate.prior) + (common / peak.common_scales) ** 2 / 2
    kept = _evenly(softmax(correction.sum(axis=1)), count)
    # In an order that gives each of the "chains" the whole range.
    kept = kept[np.argsort(_even_points(count, 1)[:, 0])]
    return points[kept], common[kept]


def _log_mixture_prior(effects: np.ndarray, prior: ScalePrior) -> np.ndarray:
    """Of a normal effect whose scale has `prior`, up to a constant."""
    log_scales = np.linspace(-30, 20, 251)
    of_scales = np.array([log_scale_prior.py_func(log_scale, prior) for log_scale in log_scales])
    log_sizes = np.linspace(-25, 10, 701)[:, None]
    densities = logsumexp(of_scales - log_scales - np.exp(2 * (log_sizes - log_scales)) / 2, axis=1)
    return np.interp(np.log(np.abs(effects) + 1e-300), log_sizes[:, 0], densities)


def _player_moments(
    peak: _Peak, spreads: np.ndarray, commons: np.ndarray, common_mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of each player's effects, over these points of the population terms."""
    factors = empty_factors(peak.surrogate)
    own, _, players = peak.surrogate.coupling.shape
    total, squares = np.zeros((own, players)), np.zeros((own, own, players))
    # So few points would miss the common effects' mean, and every player's estimate with it.
    for spread, common in zip(spreads, commons - commons.mean(axis=0) + common_mean, strict=True):
        integrate(peak.surrogate, spread, peak.common_scales, factors)
        mean = _placed(peak.surrogate, factors, common, np.zeros(own))
        total += mean
        for part in [
            mean,
            *(_placed(peak.surrogate, factors, common, noise) - mean for noise in np.eye(own)),
        ]:
            squares += part[:, None] * part
    means = total / len(spreads)
    return means.T, (squares / len(spreads) - means[:, None] * means).T


def _placed(surrogate: Surrogate, factors: Factors, common: np.ndarray, noise: np.ndarray) -> np.ndarray:
    effects = np.empty((len(noise), surrogate.coupling.shape[2]))
    place_players(
        factors, surrogate.common_terms, common, np.outer(noise, np.ones(effects.shape[1])), effects
    )
    return effects


def _even_points(count: int, dimensions: int) -> np.ndarray:
    """Sobol's points in the unit cube, moved off its faces."""
    from scipy.stats import qmc

    bits = math.ceil(math.log2(count))
    return (qmc.Sobol(dimensions, scramble=False).random_base2(bits) + 0.5 ** (bits + 1))[:count]


def _evenly(weights: np.ndarray, count: int) -> np.ndarray:
    """`count` indices, each as often as its weight says."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
