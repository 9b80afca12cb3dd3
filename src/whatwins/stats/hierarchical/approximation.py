"""The sampler's posterior, approximated with no random numbers, for games that are read a bucket at a time.

Each player's games are reduced to a quadratic in the player's effects, and that surrogate stands in for the
likelihood. All effects then integrate out, and the few scales and correlations that remain are integrated
over a fixed, evenly spread set of points.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, ndtri, softmax, stdtrit

from whatwins.errors import NoAnswerError
from whatwins.stats.hierarchical.design import Design, as_cells
from whatwins.stats.hierarchical.likelihood import Cells, Expansion, even_noises, mean_expansion
from whatwins.stats.hierarchical.mode import Mode, at_best_spread, mode_of, spread_errors, uncorrelated_spread
from whatwins.stats.hierarchical.sampling import CHAINS, Posterior, gathered
from whatwins.stats.hierarchical.surrogate import (
    Conditional,
    Peak,
    ScalePrior,
    Surrogate,
    build_surrogate,
    log_scale_prior,
)

_MOST_STEPS = 30
_LONGEST_STEP = 1.5  # in log odds; Newton's method overshoots for a player who nearly always wins
_PLAYER_SETTLED = 0.02  # in posterior standard deviations
_MOST_PASSES = 25
_SETTLED = 0.5  # standard errors; Newton's next step would be far shorter
_TAIL_DEGREES = 5
_POINTS_A_ROUND, _MOST_ROUNDS, _ENOUGH_POINTS = 128, 16, 400
_CANDIDATES = 4096
_POINTS_FOR_PLAYERS = 128
_MOST_PLAYER_VALUES = 40_000_000  # 160 MB
_LARGEST_MOVE = 0.15  # in posterior standard deviations
_MOST_DOUBT = 3  # about one game's log odds; over so wide a range, no order of expansion says anything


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
    # While the players' effects settle, the shared terms are one column whose effect stays at 1.
    narrow = cells._replace(
        covariates=np.vstack([cells.covariates[:own], guess.shared @ cells.covariates[own:]]),
        won_sums=np.column_stack([cells.won_sums[:, :own], cells.won_sums[:, own:] @ guess.shared]),
    )
    root = guess.prior_root
    means, roots = np.tile(guess.means, (len(cells.won_sums), 1)), None
    for _ in range(_MOST_STEPS):
        around = _averaged(narrow, means, roots, np.ones(1))
        curvature = around.curvature[:, :own, :own]
        covariances = root @ np.linalg.inv(np.eye(own) + root.T @ curvature @ root) @ root.T
        slope = around.slope[:, :own] + _times(curvature, means - guess.means)
        step = guess.means + _times(covariances, slope) - means
        deviations = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        settled = roots is not None and np.abs(step / deviations).max() < _PLAYER_SETTLED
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
    shared = np.flatnonzero(surrogate.common_terms >= surrogate.own)
    slope = (surrogate.coupling[:, -1] - guess.shared @ surrogate.coupling[:, shared]).T
    prior_precision = 1 / (guess.prior_root**2).sum(axis=1)
    prior_precision[effect] = 1e-9
    covariances = np.linalg.inv(surrogate.own_curvature.T + np.diag(prior_precision))
    estimates = _times(covariances, slope + prior_precision * guess.means)[:, effect]
    errors = np.sqrt(covariances[:, effect, effect])
    return np.where(errors < 1e3, estimates, np.nan), np.where(errors < 1e3, errors, np.nan)


def _averaged(cells: Cells, means: np.ndarray, roots: np.ndarray | None, shared: np.ndarray) -> Expansion:
    """Over 2K points that have each player's mean and covariance; without `roots`, at the mean."""
    points = [means] if roots is None else [means + roots @ noise for noise in even_noises(means.shape[1])]
    rest = np.tile(shared, (len(means), 1))
    return mean_expansion(cells, (np.hstack([point, rest]) for point in points))


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("jab,jb->ja", matrices, vectors)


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
    peak: Peak
    guess: Guess  # at the peak
    spreads: np.ndarray  # (chain, point, ...)
    common: np.ndarray  # (chain, point, Q)

    def sample_players(self, seed: int | tuple[int, ...]) -> np.ndarray:
        """What `posterior.player_effects` would hold: everyone's effects, sampled at each thinned point."""
        thinning = self.posterior.player_thinning
        spreads, common = self.spreads[:, ::thinning], self.common[:, ::thinning]
        random, given = np.random.default_rng(seed), Conditional(self.peak)
        samples = np.empty((*common.shape[:2], *self.player_means.shape), np.float32)
        for point in np.ndindex(common.shape[:2]):
            given.move_to(spreads[point])
            samples[point] = given.players(common[point], random.standard_normal(self.player_means.T.shape)).T
        return samples

    def mode_with_one_more(self, reduce: Callable[[Guess], Surrogate]) -> Mode:
        """Of the same model with a last shared term more, whose games `reduce` takes."""
        guess = self.guess._replace(shared=np.append(self.guess.shared, 0))
        peak, _ = _settle(reduce, guess, self.peak.spread)
        return mode_of(peak)


def approximate(
    passes: Sequence[Callable[[Guess], Surrogate]], own: int, shared: int, samples: int
) -> Approximation:
    """Each of `passes` reduces games to a surrogate. The last takes them all; any others are a start."""
    spread = uncorrelated_spread(own, -1.5)
    guess = Guess(np.zeros(own), np.diag(np.exp(spread[:own])), np.zeros(shared))
    for reduce in passes:
        peak, guess = _settle(reduce, guess, spread)
        spread = peak.spread
    spreads, weights, prior_roots, common_roots = _weighted_spreads(peak)
    points, common = _population_points(peak, weights, common_roots, CHAINS * math.ceil(samples / CHAINS))
    by_last_scale = np.argsort(spreads[points, own - 1], kind="stable")
    some = by_last_scale[_evenly(np.ones(len(points)), _POINTS_FOR_PLAYERS)]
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
    return Approximation(posterior, means, covariances, peak, guess, spreads[points], common)


def is_close(design: Design, found: Approximation) -> bool:
    """Whether the skew that a quadratic leaves out would hardly move any common effect, to first order.

    It would where few games bear on a term, or all of them go one way.
    """
    own, shared = design.player_covariates, design.shared_covariates
    columns = np.hstack([own, shared])[:, found.peak.surrogate.common_terms]
    covariance = np.atleast_2d(np.cov(found.common.reshape(-1, columns.shape[1]).T))
    log_odds = (own * found.player_means[design.player]).sum(axis=1) + shared @ found.guess.shared
    chance, doubt = expit(log_odds), ((columns @ covariance) * columns).sum(axis=1)
    moves = covariance @ (doubt * chance * (1 - chance) * (1 - 2 * chance) @ columns) / 2
    largest_move = np.max(np.abs(moves) / np.sqrt(np.diag(covariance)))
    return bool(largest_move < _LARGEST_MOVE and doubt.max() < _MOST_DOUBT**2)


def _settle(reduce: Callable[[Guess], Surrogate], guess: Guess, spread: np.ndarray) -> tuple[Peak, Guess]:
    """Pass over the games until the surrogate's mode is where the surrogate was made."""
    for _ in range(_MOST_PASSES):
        surrogate = reduce(guess)
        common = np.concatenate([guess.means, guess.shared])[surrogate.common_terms]
        start = Peak(surrogate, spread, common, np.maximum(surrogate.prior.scale, np.abs(common)))
        spread = at_best_spread(start).spread
        given = Conditional(start)
        gain = given.move_to(spread) - given.first_density
        step = given.common_mode() - common
        means, shared = surrogate.means_and_shared(common + step)
        guess = Guess(means, given.factors.prior_root, shared)
        if np.linalg.norm(given.factors.common_root[:-1].T @ step) < _SETTLED and 2 * gain < _SETTLED**2:
            return start._replace(spread=spread, common=common + step), guess
        del given  # its factors are as large as a surrogate
    raise NoAnswerError(f"The fit did not settle in {_MOST_PASSES} passes over the games.")


def _weighted_spreads(peak: Peak) -> _Spreads:
    """By adaptive importance sampling.

    Each round lays Student t points around the weighted mean and covariance of the rounds before.
    """
    proposals = [(peak.spread, np.diag(spread_errors(peak, step=0.02)))]
    given, size = Conditional(peak), len(peak.spread)
    densities, prior_roots, common_roots = [], [], []
    spreads = np.empty((0, size))
    standard_points = stdtrit(_TAIL_DEGREES, _even_points(_POINTS_A_ROUND * _MOST_ROUNDS, size))
    for standard in np.split(standard_points, _MOST_ROUNDS):
        centre, root = proposals[-1]
        spreads = np.vstack([spreads, centre + standard @ root.T])
        for spread in spreads[-_POINTS_A_ROUND:]:
            densities.append(given.move_to(spread))
            prior_roots.append(given.factors.prior_root.copy())
            common_roots.append(given.factors.common_root.copy())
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
    peak: Peak, weights: np.ndarray, common_roots: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Equally weighted points: which spread each has, and its common effects.

    `integrate` holds the scales of those effects' priors fixed. Here each point has scales of its own, and
    is weighted by how much better they explain the games.
    """
    points, terms = _evenly(weights, _CANDIDATES), len(peak.common)
    for_effects, for_scales = np.split(_even_points(_CANDIDATES, 2 * terms), 2, axis=1)
    scales, log_proposal = _common_scales(peak, for_scales)
    used, among_used = np.unique(points, return_inverse=True)  # Far out, a factorisation may have failed.
    roots, whitened = common_roots[used, :-1], common_roots[used, -1]
    precisions = (roots @ roots.transpose(0, 2, 1))[among_used]
    precisions[:, range(terms), range(terms)] += 1 / scales**2 - 1 / peak.common_scales**2
    new_roots = np.linalg.cholesky(precisions)
    new_whitened = np.linalg.solve(new_roots, _times(roots, whitened)[among_used, :, None])[..., 0]
    gain = _log_evidence(new_roots, new_whitened) - _log_evidence(roots, whitened)[among_used]
    kept = _evenly(softmax(gain - np.log(scales).sum(axis=1) - log_proposal), count)
    # In an order that gives each of the "chains" the whole range.
    kept = kept[np.argsort(_even_points(count, 1)[:, 0])]
    common = np.linalg.solve(new_roots.transpose(0, 2, 1), (new_whitened + ndtri(for_effects))[..., None])
    return points[kept], common[kept, :, 0]


def _log_evidence(roots: np.ndarray, whitened: np.ndarray) -> np.ndarray:
    """What integrating a Gaussian leaves, from the Cholesky factor of its precision."""
    return (whitened**2 / 2 - np.log(np.diagonal(roots, axis1=1, axis2=2))).sum(axis=1)


def _common_scales(peak: Peak, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each common effect, the quantiles at `shares` of its scale's posterior while the others stay.

    Also gives each point's log density over its prior's, up to a constant.
    """
    given, prior = Conditional(peak), peak.surrogate.prior
    variances = (np.linalg.inv(given.factors.common_root[:-1]) ** 2).sum(axis=0)
    # What the games alone say of each effect.
    precisions = np.maximum(1 / variances - 1 / peak.common_scales**2, 0)
    slopes = given.common_mode() / variances
    log_scales = np.arange(np.log(prior.scale) - 10, np.log(peak.common_scales.max(initial=1)) + 6, 0.05)
    log_prior = np.array([log_scale_prior.py_func(log_scale, prior) for log_scale in log_scales])
    squares = np.exp(2 * log_scales)
    scales, log_density = np.empty_like(shares), np.zeros(len(shares))
    for term, (precision, slope) in enumerate(zip(precisions, slopes, strict=True)):
        evidence = (slope**2 / (1 / squares + precision) - np.log1p(precision * squares)) / 2
        totals = np.cumsum(softmax(evidence + log_prior))
        places = np.searchsorted(totals, shares[:, term] * totals[-1])
        scales[:, term] = np.exp(log_scales[places])
        log_density += evidence[places]
    return scales, log_density


def _player_moments(
    peak: Peak, spreads: np.ndarray, commons: np.ndarray, common_mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of each player's effects, over these points of the population terms."""
    given, own, players = Conditional(peak), peak.surrogate.own, peak.surrogate.players
    total, squares = np.zeros((own, players)), np.zeros((own, own, players))
    # So few points would miss the common effects' mean, and every player's estimate with it.
    for spread, common in zip(spreads, commons - commons.mean(axis=0) + common_mean, strict=True):
        given.move_to(spread)
        mean = given.players(common)
        total += mean
        squares += mean[:, None] * mean
        for noise in np.eye(own):
            deviation = given.players(common, noise[:, None]) - mean
            squares += deviation[:, None] * deviation
    means = total / len(spreads)
    return means.T, (squares / len(spreads) - means[:, None] * means).T


def _even_points(count: int, dimensions: int) -> np.ndarray:
    """Sobol's points in the unit cube. They are scrambled, always alike, since the first lies in a corner."""
    from scipy.stats import qmc

    points = qmc.Sobol(dimensions, seed=0).random_base2(math.ceil(math.log2(count)))
    return points[:count] + 2.0**-31  # half their step, so that none is 0


def _evenly(weights: np.ndarray, count: int) -> np.ndarray:
    """`count` indices, each as often as its weight says."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
