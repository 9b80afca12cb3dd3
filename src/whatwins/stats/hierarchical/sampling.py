"""Tune the chains, run them and gather their samples."""

import math
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from whatwins.errors import UsageError, one_of
from whatwins.progress import progress
from whatwins.stats.hierarchical.chain import (
    ALL_SCALES,
    COMMON_SCALES,
    NO_SCALES,
    learn_guide,
    start_chain,
    sweep,
)
from whatwins.stats.hierarchical.design import PRIORS, Design, collapse, scale_prior
from whatwins.stats.hierarchical.likelihood import Likelihood, build_series, choose_for_series
from whatwins.stats.hierarchical.mode import find_peak, soften, spread_errors
from whatwins.stats.hierarchical.surrogate import Surrogate
from whatwins.workers import Workers

CHAINS = 4
FEWEST_SAMPLES = 40
MOST_SAMPLES = 1_000_000
MOST_PLAYER_VALUES = 100_000_000  # 400 MB

_WARM_UP = 25  # samples of each chain to leave its start, and as many again to count acceptances
# The bar moves and Ctrl-C is heard between batches. Each waits for the GIL, so cheap ones are long.
_SAMPLES_AT_ONCE, _SAMPLES_AT_ONCE_OF_ONE_PLAYER = 125, 1000
_SAMPLES_PER_WALK = 8  # where the surrogate is good
_MOST_SWEEPS = 6
_USUAL_ACCEPTANCE = 0.93
_POOR_ACCEPTANCE = 0.8

# The kinds of sweep: whether it walks, and which scales it moves.
_FRESH, _WALK = (0, ALL_SCALES), (1, ALL_SCALES)
_QUICK_FRESH, _HELD_FRESH, _HELD_WALK = (0, COMMON_SCALES), (0, NO_SCALES), (1, NO_SCALES)


@dataclass(frozen=True)
class Sampling:
    """`draws` is the number of posterior samples, shared among four chains.

    `prior`, one of `PRIORS`, is that of every scale. It is half-normal(0, `prior_scale`) or
    inverse-gamma(1, `prior_scale`).
    """

    draws: int = 4000
    prior: str = "half-normal"
    seed: int | tuple[int, ...] = 0
    prior_scale: float = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", one_of("prior", self.prior, PRIORS))
        if not FEWEST_SAMPLES <= self.draws <= MOST_SAMPLES:
            raise UsageError(
                f"--posterior-draws must be from {FEWEST_SAMPLES} to {MOST_SAMPLES:,}, not {self.draws:,}."
            )


@dataclass(frozen=True)
class Posterior:
    """Samples, each array by chain and then by sample."""

    means: np.ndarray  # (..., K), 0 where not free
    shared: np.ndarray  # (..., P)
    scales: np.ndarray  # (..., K)
    correlations: np.ndarray  # (..., pairs), in the order of np.tril_indices(K, -1)
    player_effects: np.ndarray  # (..., players, K), float32, with the mean included
    player_thinning: int  # player_effects has only samples 0, n, 2n... when all would pass 400 MB
    acceptance: float  # of the joint proposal


def sample(
    design: Design, sampling: Sampling | None = None, workers: Workers | None = None, *, quiet: bool = False
) -> Posterior:
    """Sample from the exact posterior. The samples depend on the seed and not on the workers."""
    sampling, workers = sampling or Sampling(), workers or Workers()
    samples = math.ceil(sampling.draws / CHAINS)
    with nullcontext() if quiet else progress("Sampling", samples) as bar:
        run = _Run(design, sampling, samples, workers)
        sweeps = run.warm_up()
        of_one_player = run.surrogate.players == 1
        at_once = _SAMPLES_AT_ONCE_OF_ONE_PLAYER if of_one_player else _SAMPLES_AT_ONCE
        for first in range(0, samples, at_once):
            numbers = range(first, min(first + at_once, samples))
            run.advance(_plan(numbers, sweeps, run.thinning, of_one_player))
            if bar:
                bar.advance(len(numbers))
    return gathered(
        run.surrogate,
        run.prior_roots,
        run.common,
        player_effects=run.player_effects,
        player_thinning=run.thinning,
        acceptance=float(run.take_acceptances()[-1] / (CHAINS * samples * sweeps)),
    )


def warm_up() -> None:
    """Call every kernel once, for `compiling_ahead`."""
    games = np.arange(8)
    design = Design(games // 4, np.ones((8, 1)), games[:, None] / 8, games % 2, (True,))
    sample(design, Sampling(FEWEST_SAMPLES))


class _Run:
    """The four chains of one fit, and their samples so far."""

    def __init__(self, design: Design, sampling: Sampling, samples: int, workers: Workers) -> None:
        cells = collapse(design)
        has_series = choose_for_series(cells, len(design.free_mean))
        prior = scale_prior(sampling.prior, sampling.prior_scale)
        peak, expansion = find_peak(cells, design.free_mean, prior)
        if not has_series.all():
            peak, expansion = soften(cells, peak, design.free_mean, ~has_series)
        self.surrogate, self.workers = peak.surrogate, workers
        self.likelihood = Likelihood(cells, expansion, build_series(cells, expansion.centre, has_series))
        pilot, *self.randoms = np.random.default_rng(sampling.seed).spawn(CHAINS + 1)
        self.chains = [start_chain(peak, len(cells.covariates), random) for random in self.randoms]
        self.guide = learn_guide(peak, spread_errors(peak, step=0.05), pilot)

        own, players = peak.surrogate.own, peak.surrogate.players
        self.thinning = math.ceil(CHAINS * samples * players * own / MOST_PLAYER_VALUES)
        self.prior_roots = np.empty((CHAINS, samples, own, own))
        self.common = np.empty((CHAINS, samples, len(peak.common)))
        self.player_effects = np.empty((CHAINS, math.ceil(samples / self.thinning), players, own), np.float32)

    def advance(self, plan: np.ndarray) -> None:
        def advance_chain(number: int) -> None:
            trace = self.prior_roots[number], self.common[number], self.player_effects[number]
            chain, random = self.chains[number], self.randoms[number]
            sweep(self.likelihood, self.surrogate, self.guide, chain, plan, trace, random)

        list(self.workers.map_locally(advance_chain, range(CHAINS)))

    def warm_up(self) -> int:
        """Gives the sweeps to make for each sample: more than one where the surrogate is poor."""
        self.advance(np.array([(*kind, -1, -1) for kind in [_FRESH, _WALK] * _WARM_UP]))
        self.take_acceptances()
        self.advance(np.array([(*_FRESH, -1, -1)] * _WARM_UP))
        rates = self.take_acceptances() / (CHAINS * _WARM_UP)
        for chain in self.chains:
            chain.skewed[:] = rates[:-1] < _USUAL_ACCEPTANCE
        worst = min(rates[-1], rates[:-1].min() + 0.2)
        return 1 if worst > _POOR_ACCEPTANCE else min(math.ceil(1.5 / max(worst, 0.01)), _MOST_SWEEPS)

    def take_acceptances(self) -> np.ndarray:
        counts = np.sum([chain.accepted for chain in self.chains], axis=0)
        for chain in self.chains:
            chain.accepted[:] = 0
        return counts


def gathered(surrogate: Surrogate, prior_roots: np.ndarray, common: np.ndarray, **rest: Any) -> Posterior:
    """From samples of L and of the common effects."""
    scales = np.linalg.norm(prior_roots, axis=-1)
    directions = prior_roots / scales[..., None]
    left, right = np.tril_indices(surrogate.own, -1)
    correlations = (directions[..., left, :] * directions[..., right, :]).sum(axis=-1)
    return Posterior(*surrogate.means_and_shared(common), scales, correlations, **rest)


def _plan(numbers: range, sweeps: int, thinning: int, of_one_player: bool) -> np.ndarray:
    """The rows that `sweep` takes, with `sweeps` fresh ones for each sample."""
    rows = []
    for number in numbers:
        kinds = [_FRESH] if sweeps == 1 else [_WALK, _FRESH] * sweeps
        if of_one_player:
            kinds = _sweeps_of_one_player(sweeps, moves_spread=number % 2 == 0)
        if _WALK not in kinds and number % _SAMPLES_PER_WALK == 0:
            kinds = [_WALK, *kinds]
        rows += [(*kind, -1, -1) for kind in kinds[:-1]]
        rows.append((*kinds[-1], number, -1 if number % thinning else number // thinning))
    return np.array(rows)


def _sweeps_of_one_player(sweeps: int, *, moves_spread: bool) -> list[tuple[int, int]]:
    """Moving the scales is most of such a sweep's cost, and one player says little of them."""
    first = _FRESH if moves_spread else _QUICK_FRESH
    if sweeps == 1:
        return [first]
    kinds = [_HELD_WALK, _HELD_FRESH] * sweeps
    kinds[1], kinds[sweeps // 2 * 2 + 1] = first, _QUICK_FRESH
    return kinds
