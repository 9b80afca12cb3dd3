"""One Markov chain: proposals made on the surrogate, and accepted on the remainder."""

import math
from typing import NamedTuple

import numpy as np

from whatwins.stats.hierarchical.likelihood import (
    BLOCK,
    Likelihood,
    Scratch,
    entry_kernel,
    exact_remainder,
    inner_kernel,
    series_remainder,
)
from whatwins.stats.hierarchical.surrogate import (
    Factors,
    Peak,
    ScalePrior,
    Surrogate,
    empty_factors,
    integrate,
    log_scale_prior,
    place_players,
)

# What a sweep moves besides the effects. Each takes in those before it, and costs several times as much.
NO_SCALES, COMMON_SCALES, ALL_SCALES = range(3)

_WIDE_SHARE = 0.25
_WIDE_SCALE = 3.0
_TAIL_DEGREES = 6
_LEAP_SHARE = 0.75
_COMMON_SCALE_STEPS = 5
_WALK_SCALE = 2.4  # over the root of the dimension, the best step of a random walk on a Gaussian


class Guide(NamedTuple):
    """A rough picture of the spread's posterior: it is at `centre` + `root` times a standard position."""

    centre: np.ndarray
    root: np.ndarray
    steps: int


class Point(NamedTuple):
    position: np.ndarray  # the spread, in the guide's standard units
    common: np.ndarray  # (Q,)
    noise: np.ndarray  # (K, players): z, standard normal under the surrogate
    effects: np.ndarray  # (K, players)
    remainder: np.ndarray  # (players,)
    error: np.ndarray  # (players,): the most that each remainder is wrong by


class Chain(NamedTuple):
    current: Point
    proposed: Point
    common_scales: np.ndarray  # (Q,)
    factors: Factors  # at the current point, between sweeps
    scratch: Scratch
    spread_scratch: np.ndarray  # (2, size of the spread)
    accepted: np.ndarray  # (players + 1,): fresh proposals accepted, for each player and then the joint one
    skewed: np.ndarray  # (players,): whose posterior has a tail that normal proposals would seldom reach


@inner_kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@inner_kernel
def _integrate_at(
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
def _walk_spread(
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
    density = _integrate_at(surrogate, guide, position, common_scales, spread, factors)
    accepted = True
    for _ in range(guide.steps):
        leap = random.random() < _LEAP_SHARE
        size = _WALK_SCALE / math.sqrt(len(position))
        if leap:
            uniforms = 1.0
            for _ in range(_TAIL_DEGREES // 2):
                uniforms *= random.random()
            size = math.sqrt(_TAIL_DEGREES / (-2 * math.log(uniforms)))
        for axis in range(len(position)):
            candidate[axis] = size * random.standard_normal() + (0.0 if leap else position[axis])
        correction = _log_leap_density(position) - _log_leap_density(candidate) if leap else 0.0
        candidate_density = _integrate_at(surrogate, guide, candidate, common_scales, spread, factors)
        # Far out, a factorisation can fail and give NaN or infinity; neither is accepted.
        accepted = math.log(random.random()) < candidate_density - density + correction < math.inf
        if accepted:
            density = candidate_density
            _copy(candidate, position)
    if not accepted:
        _integrate_at(surrogate, guide, position, common_scales, spread, factors)


@inner_kernel
def _move_common_scale(scale: float, effect: float, prior: ScalePrior, random: np.random.Generator) -> float:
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


@inner_kernel
def _evaluate(likelihood: Likelihood, point: Point, player: int, exactly: bool, scratch: Scratch) -> None:
    own, terms = len(point.effects), len(scratch.effects)
    for term in range(terms):
        scratch.effects[term] = point.effects[term, player] if term < own else point.common[term - terms]
    slot = likelihood.series.slot[player]
    if exactly or slot < 0:
        point.remainder[player] = exact_remainder(likelihood.cells, likelihood.expansion, player, scratch)
        point.error[player] = 0.0
    else:
        centre = likelihood.expansion.centre[player]
        point.remainder[player], point.error[player] = series_remainder(
            likelihood.series, slot, centre, scratch
        )


@inner_kernel
def _accept_players(likelihood: Likelihood, chain: Chain, first: int, end: int, threshold: float) -> bool:
    """Take these players' proposals if their remainders together gain more than `threshold`.

    Series give way to passes over the games until the answer is certain, so it is the exact one.
    """
    current, proposed = chain.current, chain.proposed
    margin, doubt = -threshold, 0.0
    # Numba would compile `_evaluate` anew for each bare True or False.
    for player in range(first, end):
        _evaluate(likelihood, proposed, player, np.bool_(False), chain.scratch)
        margin += proposed.remainder[player] - current.remainder[player]
        doubt += proposed.error[player] + current.error[player]
    for player in range(first, end):
        if abs(margin) > doubt:
            break
        for point, sign in ((proposed, 1.0), (current, -1.0)):
            if point.error[player] > 0:
                margin, doubt = margin - sign * point.remainder[player], doubt - point.error[player]
                _evaluate(likelihood, point, player, np.bool_(True), chain.scratch)
                margin += sign * point.remainder[player]
    if not margin > 0:
        return False
    for player in range(first, end):
        current.remainder[player], current.error[player] = proposed.remainder[player], proposed.error[player]
        for effect in range(len(current.effects)):
            current.effects[effect, player] = proposed.effects[effect, player]
    return True


@inner_kernel
def _step_noise(noise: float, step: float, random: np.random.Generator) -> tuple[float, float]:
    """A fresh standard normal if `step` is 0, else a walk; and the log ratio that its acceptance needs."""
    fresh = random.standard_normal()
    if step == 0:
        return fresh, 0.0
    moved = noise + step * fresh
    return moved, (noise * noise - moved * moved) / 2


@inner_kernel
def _wide_noise(noise: float, random: np.random.Generator) -> tuple[float, float]:
    """As a fresh `_step_noise`, but now and then from a wider normal."""
    fresh = random.standard_normal() * (_WIDE_SCALE if random.random() < _WIDE_SHARE else 1.0)
    odds, growth = _WIDE_SHARE / (1 - _WIDE_SHARE) / _WIDE_SCALE, (1 - 1 / _WIDE_SCALE**2) / 2
    before, after = odds * math.exp(growth * noise * noise), odds * math.exp(growth * fresh * fresh)
    return fresh, math.log((1 + before) / (1 + after))


@inner_kernel
def _propose_spread(
    surrogate: Surrogate, guide: Guide, chain: Chain, step: float, random: np.random.Generator
) -> float:
    """New scales and correlations of the players' effects. Gives the surrogate's log ratio."""
    position, scales, factors = chain.proposed.position, chain.common_scales, chain.factors
    if step == 0:
        _walk_spread(surrogate, guide, position, scales, chain.spread_scratch, factors, random)
        return 0.0
    before = _integrate_at(surrogate, guide, position, scales, chain.spread_scratch[0], factors)
    _standardise_common(chain)
    for axis in range(len(position)):
        position[axis] += step * random.standard_normal()
    return _integrate_at(surrogate, guide, position, scales, chain.spread_scratch[0], factors) - before


@inner_kernel
def _standardise_common(chain: Chain) -> None:
    """Put the noise of the current common effects, from which a walk starts, in the proposed ones' place."""
    root, noise = chain.factors.common_root, chain.proposed.common
    for row in range(len(noise)):
        noise[row] = -root[-1, row]
        for later in range(row, len(noise)):
            noise[row] += root[later, row] * chain.current.common[later]


@inner_kernel
def _propose_common(surrogate: Surrogate, chain: Chain, step: float, random: np.random.Generator) -> float:
    """New common effects, with each z held. Gives the surrogate's log ratio."""
    current, proposed, factors = chain.current, chain.proposed, chain.factors
    root, common = factors.common_root, proposed.common
    log_ratio = 0.0
    for row in range(len(common) - 1, -1, -1):
        noise, change = _step_noise(common[row], step, random)
        log_ratio += change
        for later in range(row + 1, len(common)):
            noise -= root[later, row] * common[later]
        common[row] = (noise + root[-1, row]) / root[row, row]
    place_players(factors, surrogate.common_terms, common, current.noise, proposed.effects)
    return log_ratio


@entry_kernel
def sweep(
    likelihood: Likelihood,
    surrogate: Surrogate,
    guide: Guide,
    chain: Chain,
    plan: np.ndarray,
    trace: tuple[np.ndarray, np.ndarray, np.ndarray],
    random: np.random.Generator,
) -> None:
    """One sweep for each row of `plan`: whether it walks, which scales it moves, and where to record the
    population's sample and the players' (or -1).

    A sweep proposes afresh, or walks from where it is. Walks get out of tails that the surrogate makes
    too light. `trace` takes L, the common effects and the players' effects.
    """
    current, proposed, scales = chain.current, chain.proposed, chain.common_scales
    own, players = current.effects.shape
    spread = chain.spread_scratch[0]
    for row in range(len(plan)):
        walks, moved_scales, sample, player_sample = plan[row, 0], plan[row, 1], plan[row, 2], plan[row, 3]
        reach = _WALK_SCALE * math.exp(1 - 2.5 * random.random()) if walks else 0.0

        step = reach / math.sqrt(len(current.position) + len(scales))
        _copy(current.position, proposed.position)
        if moved_scales == ALL_SCALES:
            log_ratio = _propose_spread(surrogate, guide, chain, step, random)
        else:
            if row == 0 or plan[row - 1, 1] != NO_SCALES:
                _integrate_at(surrogate, guide, current.position, scales, spread, chain.factors)
            _standardise_common(chain)
            log_ratio = 0.0
        log_ratio += _propose_common(surrogate, chain, step, random)
        if _accept_players(likelihood, chain, np.int64(0), players, math.log(random.random()) - log_ratio):
            chain.accepted[players] += 1 - walks
            _copy(proposed.position, current.position)
            _copy(proposed.common, current.common)
        else:
            _copy(current.common, proposed.common)
            if moved_scales == ALL_SCALES:
                _integrate_at(surrogate, guide, current.position, scales, spread, chain.factors)

        # Until a player's remainder is worked out, its place holds the threshold that it must pass.
        thresholds, step = proposed.remainder, reach / math.sqrt(own)
        for player in range(players):
            thresholds[player] = math.log(random.random())
            for effect in range(own):
                if chain.skewed[player] and not walks:
                    noise, change = _wide_noise(current.noise[effect, player], random)
                else:
                    noise, change = _step_noise(current.noise[effect, player], step, random)
                proposed.noise[effect, player] = noise
                thresholds[player] -= change
        place_players(chain.factors, surrogate.common_terms, current.common, proposed.noise, proposed.effects)
        for player in range(players):
            if _accept_players(likelihood, chain, player, player + 1, thresholds[player]):
                chain.accepted[player] += 1 - walks
                for effect in range(own):
                    current.noise[effect, player] = proposed.noise[effect, player]

        if moved_scales != NO_SCALES:
            for term in range(len(scales)):
                scales[term] = _move_common_scale(scales[term], current.common[term], surrogate.prior, random)

        if sample >= 0:
            _copy(current.common, trace[1][sample])
            for effect in range(own):
                _copy(chain.factors.prior_root[effect], trace[0][sample, effect])
        if player_sample >= 0:
            for player in range(players):
                for effect in range(own):
                    trace[2][player_sample, player, effect] = current.effects[effect, player]


def start_chain(peak: Peak, terms: int, random: np.random.Generator) -> Chain:
    own, players, size = peak.surrogate.own, peak.surrogate.players, len(peak.spread)

    def point() -> Point:
        noise = random.standard_normal((own, players))
        # No proposal is worse than this remainder, so the first is taken, and fills in the rest.
        remainder = np.full(players, -np.inf)
        position = random.standard_normal(size)
        return Point(position, peak.common.copy(), noise, np.zeros_like(noise), remainder, np.zeros(players))

    return Chain(
        current=point(),
        proposed=point(),
        common_scales=peak.common_scales.copy(),
        factors=empty_factors(peak.surrogate),
        scratch=Scratch(np.empty(terms), np.empty(terms * (terms + 1) // 2), np.empty(BLOCK)),
        spread_scratch=np.empty((2, size)),
        accepted=np.zeros(players + 1, np.int64),
        skewed=np.zeros(players, bool),
    )


def learn_guide(peak: Peak, errors: np.ndarray, random: np.random.Generator) -> Guide:
    """Start from the `errors` of the peak's spread, then match the moments of short runs on the surrogate."""
    size, factors = len(peak.spread), empty_factors(peak.surrogate)
    # One player says little of the spread, so it is near its prior and a few steps cross it.
    steps = size if peak.surrogate.players == 1 else 4 + 3 * size
    guide = Guide(peak.spread, np.diag(errors), steps)
    scratch = np.empty((2, size))
    for length in (10 * size + 20, 30 * size + 60):
        positions, position = np.empty((length, size)), np.zeros(size)
        for kept in positions:
            _walk_spread(peak.surrogate, guide, position, peak.common_scales, scratch, factors, random)
            kept[:] = position
        covariance = 0.9 * np.cov(positions.T) + 0.05 * np.eye(size)
        centre = guide.centre + guide.root @ positions.mean(axis=0)
        guide = Guide(centre, guide.root @ np.linalg.cholesky(covariance), guide.steps)
    return guide
