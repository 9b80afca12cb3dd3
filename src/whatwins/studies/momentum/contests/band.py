"""The no-effect band: a slope, beside what it is when the contests are played again with no effect.

Computed ratings lag behind strengths, so the last result can foretell the next without causing it. Slopes
are compared in units of their own standard errors, since a replay can be more or less informative than the
real contests.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from whatwins.stats.estimate import Z_95
from whatwins.stats.tracking import sample_strengths
from whatwins.stats.tracking_kernels import replay_brackets
from whatwins.studies.momentum.contests.league import Played, difference
from whatwins.studies.momentum.tables import with_sizes
from whatwins.studies.momentum.verdict import Estimate
from whatwins.workers import Workers

SIMULATIONS = 100
_AT_A_TIME = 10
# With a larger standard error, in log odds, the contests say next to nothing.
_LARGEST_ERROR = 1.5


class Slope(NamedTuple):
    estimate: float
    error: float


Measured = TypeVar("Measured")
Replay = Callable[[Played, np.random.Generator], Played]


@dataclass(frozen=True)
class Band:
    """In log odds. With no effect, 95% of slopes lie from `lower` to `upper`, in either kind of replay."""

    observed: float
    lower: float
    upper: float
    simulated: np.ndarray

    @property
    def centre(self) -> float:
        return (self.lower + self.upper) / 2

    @property
    def excess(self) -> float:
        return self.observed - self.centre

    @property
    def error(self) -> float:
        return (self.upper - self.lower) / 2 / Z_95

    @property
    def p_value(self) -> float:
        return 2 * ndtr(-abs(self.excess) / self.error)

    def as_estimate(self, model: str) -> Estimate:
        return Estimate.normal(model, self.excess, self.error)


def excess_table(label: str, found: Mapping[str, Band | Estimate | None]) -> pd.DataFrame:
    """A row for each, named in the column `label`. It is blank for None, which could not be estimated."""
    estimates = [one.as_estimate("") if isinstance(one, Band) else one for one in found.values()]
    numbers = ["estimate", "std_error", "lower", "upper"]
    table = pd.DataFrame([asdict(one) if one else {} for one in estimates], columns=numbers, dtype=float)
    table.insert(0, label, list(found))
    return with_sizes(table)


@dataclass(frozen=True)
class Simulator:
    """Where the schedule `follows_results`, a band covers both ways of playing the contests again."""

    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    follows_results: bool = False

    def bands(
        self, played: Played, measure: Callable[[Played], Mapping[str, Slope]], count: int = SIMULATIONS
    ) -> dict[str, Band]:
        """For each slope that `measure` gives and the contests can estimate."""
        observed = {name: slope for name, slope in measure(played).items() if slope.error < _LARGEST_ERROR}
        if not observed:
            return {}
        replays = [same_schedule, same_brackets] if self.follows_results else [same_schedule]
        runs = [self.measured(played, measure, replay, count) for replay in replays]
        return {
            name: _band(slope, np.array([[one[name] for one in run] for run in runs]))
            for name, slope in observed.items()
        }

    def measured(
        self, played: Played, measure: Callable[[Played], Measured], replay: Replay, count: int
    ) -> list[Measured]:
        task = partial(_measure_some, played, measure, replay, self.seed)
        return [one for some in self.workers.map(task, range(0, count, _AT_A_TIME)) for one in some]


def _measure_some(
    played: Played, measure: Callable[[Played], Measured], replay: Replay, seed: int, first: int
) -> list[Measured]:
    numbers = range(first, first + _AT_A_TIME)
    return [measure(replay(played, np.random.default_rng([seed, number]))) for number in numbers]


def _band(observed: Slope, simulated: np.ndarray) -> Band:
    """`simulated` is (replays, simulations, estimate and error)."""
    slopes = observed.error * simulated[..., 0] / simulated[..., 1]
    centres = slopes.mean(axis=1)
    spreads = np.maximum(slopes.std(axis=1, ddof=1), observed.error) * np.sqrt(1 + 1 / slopes.shape[1])
    lower, upper = min(centres - Z_95 * spreads), max(centres + Z_95 * spreads)
    return Band(observed.estimate, float(lower), float(upper), slopes.ravel())


def same_schedule(played: Played, random: np.random.Generator) -> Played:
    """The same meetings, with strengths that could lie behind the real results."""
    schedule, ratings = played.league.schedule, played.ratings
    lead = (
        difference(sample_strengths(schedule, ratings, random))
        + schedule.edges @ ratings.settings.edge_effects
    )
    return played.again(played.league, play(expit(lead), float(np.mean(played.score == 0.5)), random))


def same_brackets(played: Played, random: np.random.Generator) -> Played:
    """Whoever wins goes on as the real winner did: to the next round, up the ladder, or staying on."""
    league, schedule, settings = played.league, played.league.schedule, played.ratings.settings
    debuts = schedule.previous < 0
    strengths = np.zeros(len(league.names))
    strengths[schedule.sides[debuts]] = sample_strengths(schedule, played.ratings, random)[debuts]
    steps = np.sqrt(settings.drift(schedule)) * random.standard_normal(debuts.shape)
    luck = random.logistic(size=len(debuts)) - schedule.edges @ settings.edge_effects
    sides, score = replay_brackets(schedule.sides, played.score, strengths, steps, luck)
    return played.again(replace(league, schedule=replace(schedule, sides=sides), seats=schedule.sides), score)


def play(expected: np.ndarray, draw_share: float, random: np.random.Generator) -> np.ndarray:
    """Scores with these expectations. Draws are likelier the closer the contest."""
    closeness = expected * (1 - expected)
    drawn = np.minimum(draw_share * closeness / closeness.mean(), 2 * np.minimum(expected, 1 - expected))
    luck = random.random(len(expected))
    return 0.5 * (luck < expected - drawn / 2) + 0.5 * (luck < expected + drawn / 2)
