"""The no-effect band: a slope, beside what it is when the contests are played again with no effect.

Computed ratings lag behind strengths, so the last result can foretell the next without causing it. Slopes
are compared in units of their own standard errors, since a replay can be more or less informative than the
real contests.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import expit

from whatwins.stats.estimate import Z_95, Estimate
from whatwins.stats.tracking import replay_brackets, sample_strengths
from whatwins.studies.momentum.contests.league import RatedLeague, difference
from whatwins.workers import Workers

SIMULATIONS = 100
_AT_A_TIME = 10
# With a larger standard error, in log odds, the contests say next to nothing.
_LARGEST_ERROR = 1.5

# What a result may foretell about the schedule, in the order of `_links`.
LINKS = {
    "wait": "how soon a contestant competes again",
    "opponent_result": "whether the next opponent has just won",
    "opponent_rating": "how strong the next opponent is",
}
_SIMULATIONS_OF_LINKS = 40
# Standard deviations of the simulations. A schedule that ignores results passes about 999 times in 1,000.
CLEAR_LINK = 4


Measurement = TypeVar("Measurement")
Measure = Callable[[RatedLeague], Mapping[str, Estimate]]
Replay = Callable[[RatedLeague, np.random.Generator], RatedLeague]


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
    def excess(self) -> Estimate:
        """The effect: how far the observed slope lies from the band's centre."""
        return Estimate.normal(self.observed - self.centre, (self.upper - self.lower) / 2 / Z_95)


@dataclass(frozen=True)
class Simulator:
    """Where the schedule `follows_results`, a band covers both ways of playing the contests again."""

    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    follows_results: bool = False

    def bands(self, rated: RatedLeague, *measures: Measure, count: int = SIMULATIONS) -> dict[str, Band]:
        """For each slope that the `measures` give and the contests can estimate, from the same replays."""
        measure = partial(_all_slopes, measures)
        observed = {name: one for name, one in measure(rated).items() if one.std_error < _LARGEST_ERROR}
        if not observed:
            return {}
        replays = [same_schedule, same_brackets] if self.follows_results else [same_schedule]
        runs = [self.measured(rated, measure, replay, count) for replay in replays]
        return {
            name: _band(slope, [[one[name] for one in run] for run in runs])
            for name, slope in observed.items()
        }

    def measured(
        self, rated: RatedLeague, measure: Callable[[RatedLeague], Measurement], replay: Replay, count: int
    ) -> list[Measurement]:
        task = partial(_measure_some, rated, measure, replay, self.seed)
        return [one for some in self.workers.map(task, range(0, count, _AT_A_TIME)) for one in some]


def _all_slopes(measures: Sequence[Measure], rated: RatedLeague) -> dict[str, Estimate]:
    return {name: slope for measure in measures for name, slope in measure(rated).items()}


def _measure_some(
    rated: RatedLeague, measure: Callable[[RatedLeague], Measurement], replay: Replay, seed: int, first: int
) -> list[Measurement]:
    numbers = range(first, first + _AT_A_TIME)
    return [measure(replay(rated, np.random.default_rng([seed, number]))) for number in numbers]


def _band(observed: Estimate, simulated: list[list[Estimate]]) -> Band:
    """`simulated` has the slopes from each kind of replay."""
    slopes = observed.std_error * np.array([[one.value / one.std_error for one in run] for run in simulated])
    centres = slopes.mean(axis=1)
    spreads = np.maximum(slopes.std(axis=1, ddof=1), observed.std_error) * np.sqrt(1 + 1 / slopes.shape[1])
    lower, upper = min(centres - Z_95 * spreads), max(centres + Z_95 * spreads)
    return Band(observed.value, float(lower), float(upper), slopes.ravel())


def same_schedule(rated: RatedLeague, random: np.random.Generator) -> RatedLeague:
    """The same meetings, with strengths that could lie behind the real results."""
    schedule, ratings = rated.league.schedule, rated.ratings
    lead = (
        difference(sample_strengths(schedule, ratings, random))
        + schedule.covariates @ ratings.settings.covariate_effects
    )
    return rated.again(rated.league, play(expit(lead), float(np.mean(rated.score == 0.5)), random))


def same_brackets(rated: RatedLeague, random: np.random.Generator) -> RatedLeague:
    """Whoever wins goes on as the real winner did: to the next round, up the ladder, or staying on."""
    league, schedule, settings = rated.league, rated.league.schedule, rated.ratings.settings
    debuts = schedule.previous < 0
    strengths = np.zeros(len(league.names))
    strengths[schedule.sides[debuts]] = sample_strengths(schedule, rated.ratings, random)[debuts]
    steps = np.sqrt(settings.drift(schedule)) * random.standard_normal(debuts.shape)
    luck = random.logistic(size=len(debuts)) - schedule.covariates @ settings.covariate_effects
    sides, score = replay_brackets(schedule.sides, rated.score, strengths, steps, luck)
    return rated.again(replace(league, schedule=replace(schedule, sides=sides), seats=schedule.sides), score)


def play(expected: np.ndarray, draw_share: float, random: np.random.Generator) -> np.ndarray:
    """Scores with these expectations. Draws are likelier the closer the contest."""
    closeness = expected * (1 - expected)
    drawn = np.minimum(draw_share * closeness / closeness.mean(), 2 * np.minimum(expected, 1 - expected))
    luck = random.random(len(expected))
    return 0.5 * (luck < expected - drawn / 2) + 0.5 * (luck < expected + drawn / 2)


def pairing_table(rated: RatedLeague, simulator: Simulator) -> pd.DataFrame:
    """Does a result change when, and against whom, a contestant competes next?

    There is a row for each of `LINKS`. `statistic` is its distance from the same schedule with other results.
    """
    simulated = np.array(simulator.measured(rated, _links, same_schedule, _SIMULATIONS_OF_LINKS))
    statistic = (_links(rated) - simulated.mean(axis=0)) / np.maximum(simulated.std(axis=0, ddof=1), 1e-9)
    return pd.DataFrame(
        {"link": list(LINKS), "statistic": statistic, "follows_results": abs(statistic) > CLEAR_LINK}
    )


def _links(rated: RatedLeague) -> np.ndarray:
    """Each side's surprise times what came next. Plain results would not do: the strong may compete more."""
    previous = rated.league.schedule.previous.ravel()
    sides = np.arange(len(previous))
    later = sides[previous >= 0]
    earlier = previous[later]
    wait = np.full(len(sides), len(sides) // 2)
    wait[earlier] = later // 2 - earlier // 2
    surprise, rating = rated.surprises.ravel(), rated.ratings.before.ravel()
    last_result = np.where(previous >= 0, rated.results.ravel()[previous], 0)
    return np.array(
        [
            surprise @ np.log(wait),
            surprise[earlier] @ last_result[later ^ 1],
            surprise[earlier] @ (rating[later ^ 1] - rating[earlier ^ 1]),
        ]
    )
