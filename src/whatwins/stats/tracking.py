"""Ratings for contests that come without any, with settings tuned on predicting the next contest.

Each strength is a Gaussian random walk, followed by a filter of the kind that Glickman's Glicko uses.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from whatwins.stats.tracking_kernels import sample_backwards, track


@dataclass(frozen=True)
class Schedule:
    """Who met whom, in order. `sides` is (contests, 2) of int64 from 0; `years` is NaN without dates.

    `covariates` is (contests, terms): whatever else may favour the first side, such as playing at home.
    """

    sides: np.ndarray
    years: np.ndarray
    covariates: np.ndarray

    @cached_property
    def previous(self) -> np.ndarray:
        """For each side of each contest, its last appearance as an index into `sides.ravel()`, or -1."""
        contestants = self.sides.ravel()
        order = np.argsort(contestants, kind="stable")
        previous = np.full(len(order), -1)
        previous[order[1:]] = np.where(contestants[order[1:]] == contestants[order[:-1]], order[:-1], -1)
        return previous.reshape(-1, 2)

    @cached_property
    def years_idle(self) -> np.ndarray:
        idle = np.nan_to_num(self.years[:, None] - self.years[self.previous // 2])
        return np.where(self.previous < 0, 0.0, idle)


@dataclass(frozen=True)
class RatingSettings:
    """Standard deviations in log odds: of newcomers' strengths, and of their change over one contest
    and over one year. `covariate_effects` go with the schedule's `covariates`."""

    spread: float
    drift_per_contest: float
    drift_per_year: float
    covariate_effects: np.ndarray

    def drift(self, schedule: Schedule) -> np.ndarray:
        return self.drift_per_contest**2 + self.drift_per_year**2 * schedule.years_idle


@dataclass(frozen=True)
class Ratings:
    """Ratings are (contests, 2) in log odds. `gap` is the difference before each contest, discounted
    for doubt about it, and `forecast` the first side's expected score. `log_loss` is for one contest."""

    settings: RatingSettings
    before: np.ndarray
    after: np.ndarray
    variance_after: np.ndarray
    gap: np.ndarray
    forecast: np.ndarray
    log_loss: float


def rate(schedule: Schedule, score: np.ndarray, settings: RatingSettings) -> Ratings:
    """`score` is the first side's. A rating before a contest uses only earlier results."""
    before, after, variance_after = np.empty((3, len(score), 2))
    advantage = schedule.covariates @ settings.covariate_effects
    drift = settings.drift(schedule)
    dampings = np.empty(len(score))
    loss = track(
        schedule.sides, score, advantage, drift, settings.spread**2, before, after, variance_after, dampings
    )
    gap = dampings * (before[:, 0] - before[:, 1])
    forecast = expit(gap + dampings * advantage)
    return Ratings(settings, before, after, variance_after, gap, forecast, loss / len(score))


def tuned_ratings(schedule: Schedule, score: np.ndarray) -> Ratings:
    """The ratings whose forecasts have the least log loss."""
    idle = schedule.years_idle.mean()
    covariate_sizes = np.sqrt(np.mean(schedule.covariates**2, axis=0))
    covariate_units = 1 / np.where(covariate_sizes > 0, covariate_sizes, np.inf)

    # Results cannot tell a smaller spread from none, and with none a few contests would give exact ratings.
    contestants = len(np.unique(schedule.sides))
    least_spread = max(0.05, np.sqrt(2 * contestants / len(score)) * (2 / contestants) ** 0.25)

    def settings(point: np.ndarray) -> RatingSettings:
        spread, per_contest, per_usual_wait = np.exp(point[:3])
        per_year = per_usual_wait / np.sqrt(idle) if idle else 0.0
        return RatingSettings(spread, per_contest, per_year, point[3:] * covariate_units)

    from scipy.optimize import minimize  # slow to load, and only contests need it

    best = minimize(
        lambda point: rate(schedule, score, settings(point)).log_loss * len(score),
        np.r_[np.log([1.0, 0.05, 0.05]), np.zeros(len(covariate_units))],
        method="L-BFGS-B",
        bounds=np.r_[
            np.log([(least_spread, 10), (1e-4, 1), (1e-4, 1)]), np.tile((-10, 10), (len(covariate_units), 1))
        ],
        options={"eps": 1e-5, "ftol": 1e-7},
    )
    return rate(schedule, score, settings(best.x))


def sample_strengths(schedule: Schedule, ratings: Ratings, random: np.random.Generator) -> np.ndarray:
    """Strengths that could lie behind the ratings, as (contests, 2), drifting at the tuned rate."""
    normals = random.standard_normal(ratings.after.shape)
    drift = ratings.settings.drift(schedule)
    return sample_backwards(schedule.sides, drift, ratings.after, ratings.variance_after, normals)
