"""Ratings for contests that come without any, with settings tuned on predicting the next contest.

Each strength is a Gaussian random walk in log odds, followed by a filter of the kind that Glickman's Glicko
uses. Arrays about sides have shape (contests, 2).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from whatwins.compiling import inner_kernel, kernel

DAYS_A_YEAR = 365.25

# A covariate lasts if the same sides' earlier values foretell this share of its square.
_LASTING_SHARE = 0.25
# By the prior, each kind of drift moves a strength this far in a usual career, in log odds.
_USUAL_DRIFT_IN_A_CAREER = 0.25
_DOUBT_ABOUT_LOG_DRIFT = 1.5


@dataclass(frozen=True)
class Schedule:
    """Who met whom, in order. `sides` is (contests, 2) of int64 from 0; `years` is NaN without dates.

    `covariates` is (contests, terms): whatever else may favour the first side, such as playing at home.
    """

    sides: np.ndarray
    years: np.ndarray
    covariates: np.ndarray

    def take(self, contests: slice | np.ndarray) -> "Schedule":
        return Schedule(self.sides[contests], self.years[contests], self.covariates[contests])

    @cached_property
    def previous(self) -> np.ndarray:
        """For each side of each contest, its last appearance as an index into `sides.ravel()`, or -1."""
        contestants = self.sides.ravel()
        from_one, never = np.arange(1.0, len(contestants) + 1), np.zeros(len(contestants), bool)
        return earlier_sums(contestants, from_one, never, 0.0).astype(np.int64).reshape(-1, 2) - 1

    def appears_again(self, moments: np.ndarray) -> np.ndarray:
        """For each side, whether its last contest was at the same one of `moments`."""
        return (self.previous >= 0) & (moments[self.previous // 2] == moments[:, None])

    @cached_property
    def years_idle(self) -> np.ndarray:
        of_sides = self.years.repeat(2)
        idle = of_sides.reshape(-1, 2) - of_sides[self.previous]
        idle[(self.previous < 0) | np.isnan(idle)] = 0
        return idle

    @cached_property
    def is_lasting(self) -> np.ndarray:
        """For each covariate, whether it stays with a contestant, as age does and being at home does not."""
        columns = map(np.ascontiguousarray, self.covariates.T)
        return np.array([_share_foretold(self.sides, column) > _LASTING_SHARE for column in columns], bool)


@kernel
def _share_foretold(sides: np.ndarray, differences: np.ndarray) -> float:
    """Of the sum of squares, by following a value for each contestant. A 0 may be a missing value."""
    values = np.zeros(sides.max() + 1)
    missed = total = 0.0
    for contest in np.flatnonzero(differences):
        first, second = sides[contest, 0], sides[contest, 1]
        error = differences[contest] - values[first] + values[second]
        values[first] += error / 4
        values[second] -= error / 4
        missed += error**2
        total += differences[contest] ** 2
    return 1 - missed / total if total else 0.0


@dataclass(frozen=True)
class RatingSettings:
    """Standard deviations in log odds: of newcomers' strengths, and of their change over one contest
    and over one year. `covariate_effects` go with the schedule's `covariates`.

    Between equals, draws are `draw_odds` times as common as either side's wins, as in Roger Davidson's model.
    A gap then gives the odds in a decided contest. At 0, a draw counts as half a win.
    """

    spread: float
    drift_per_contest: float
    drift_per_year: float
    covariate_effects: np.ndarray
    draw_odds: float = 0.0
    most_idle_years: float = math.inf

    def drift(self, schedule: Schedule) -> np.ndarray:
        return self.drift_after(schedule.years_idle)

    def drift_after(self, years_idle: np.ndarray) -> np.ndarray:
        """The variance that a strength has gained by its next contest."""
        idle = np.minimum(years_idle, self.most_idle_years)
        return self.drift_per_contest**2 + self.drift_per_year**2 * idle


@dataclass(frozen=True)
class Ratings:
    """Ratings are (contests, 2) in log odds. `gap` is the difference before each contest, times a
    `discount` for doubt about it, and `forecast` the first side's expected score. `log_loss` is a mean."""

    settings: RatingSettings
    before: np.ndarray
    after: np.ndarray
    variance_after: np.ndarray
    gap: np.ndarray
    discount: np.ndarray
    forecast: np.ndarray
    log_loss: float


def rate(schedule: Schedule, score: np.ndarray, settings: RatingSettings) -> Ratings:
    """`score` is the first side's. A rating before a contest uses only earlier results."""
    advantage = schedule.covariates @ settings.covariate_effects
    drift, start_variance = settings.drift(schedule), settings.spread**2
    before, after, variance_after, dampings, loss = _track(
        schedule.sides, score, advantage, drift, start_variance, settings.draw_odds
    )
    gap = dampings * (before[:, 0] - before[:, 1])
    forecast = expit(gap + dampings * advantage)
    return Ratings(settings, before, after, variance_after, gap, dampings, forecast, loss / len(score))


@inner_kernel
def weigh_result(
    lead: float, doubt: float, draw_odds: float, score: float
) -> tuple[float, float, float, float]:
    """What a result says of a lead with the variance `doubt`: the damping of the lead, the first derivative
    of the log forecast and minus its second, which match the posterior's mean and variance, and the log loss.
    """
    damping = 1 / math.sqrt(1 + math.pi * doubt / (8 + 4 * draw_odds))
    log_odds = damping * lead
    if draw_odds == 0:
        expected = 1 / (1 + math.exp(-log_odds))
        variance = expected * (1 - expected)
        loss = (1 - score) * log_odds - math.log(expected)
    else:
        wins = math.exp(log_odds / 2)
        total = wins + 1 / wins + draw_odds
        expected = (wins + draw_odds / 2) / total
        variance = (wins + draw_odds / 4) / total - expected * expected
        # Where nearly all are drawn, this could else claim to learn more than there is to know.
        variance = min(variance, 0.9 / (doubt * damping * damping))
        loss = math.log(total / draw_odds) if score == 0.5 else math.log(total) - (score - 0.5) * log_odds
    return damping, damping * (score - expected), damping * damping * variance, loss


@kernel
def _track(
    sides: np.ndarray,
    score: np.ndarray,
    advantage: np.ndarray,
    drift: np.ndarray,
    start_variance: float,
    draw_odds: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Each side's rating before and after, its variance after, each contest's damping, and the log loss.

    `drift` is the variance that each side's strength gained since its last contest; `advantage` is the
    first side's, from anything else.
    """
    before, after, variance_after = np.empty(sides.shape), np.empty(sides.shape), np.empty(sides.shape)
    dampings = np.empty(len(score))
    contestants = sides.max() + 1
    rating = np.zeros(contestants)
    variance = np.full(contestants, start_variance)
    loss = 0.0
    for contest in range(len(score)):
        first, second = sides[contest, 0], sides[contest, 1]
        variance[first] += drift[contest, 0]
        variance[second] += drift[contest, 1]
        lead, doubt = rating[first] - rating[second] + advantage[contest], variance[first] + variance[second]
        dampings[contest], surprise, information, own_loss = weigh_result(
            lead, doubt, draw_odds, score[contest]
        )
        loss += own_loss
        for side in range(2):
            contestant = sides[contest, side]
            before[contest, side] = rating[contestant]
            rating[contestant] += (1 - 2 * side) * variance[contestant] * surprise
            variance[contestant] *= 1 - variance[contestant] * information
            after[contest, side] = rating[contestant]
            variance_after[contest, side] = variance[contestant]
    return before, after, variance_after, dampings, loss


def tuned_ratings(schedule: Schedule, score: np.ndarray) -> Ratings:
    """The ratings whose forecasts have the least log loss."""
    return rate(schedule, score, tuned_settings(schedule, score))


def tuned_settings(
    schedule: Schedule, score: np.ndarray, *, for_chances: bool = False, steady: bool = False
) -> RatingSettings:
    """`for_chances` tells draws from wins, and adds weak priors: a few contests would else be sure of
    whatever settings fit them best. `steady` strengths never drift.

    A lasting covariate is part of a contestant's strength, and is left to the ratings. Net of it, they
    would rank nobody rightly, and its effect would mostly say how newcomers differ from the rest.
    """
    idle = schedule.years_idle.mean()
    covariate_sizes = np.sqrt(np.mean(schedule.covariates**2, axis=0))
    covariate_units = 1 / np.where((covariate_sizes > 0) & ~schedule.is_lasting, covariate_sizes, np.inf)
    terms, has_draws = len(covariate_units), for_chances and bool((score == 0.5).any())
    # Contests of one afternoon say nothing of the drift over a year.
    most_idle_years = np.nan_to_num(np.ptp(schedule.years)) if for_chances else math.inf

    # Results cannot tell a smaller spread from none, and with none a few contests would give exact ratings.
    contestants = len(np.unique(schedule.sides))
    least_spread = max(0.05, np.sqrt(2 * contestants / len(score)) * (2 / contestants) ** 0.25)
    drift = _USUAL_DRIFT_IN_A_CAREER / np.sqrt(2 * len(score) / contestants) if for_chances else 0.05
    start = np.r_[np.log([1.0, drift, drift]), np.zeros(terms + has_draws)]
    prior_scales = np.r_[
        1, _DOUBT_ABOUT_LOG_DRIFT, _DOUBT_ABOUT_LOG_DRIFT, np.full(terms, 0.5), [2] * has_draws
    ]

    def settings(point: np.ndarray) -> RatingSettings:
        spread, per_contest, per_usual_wait = np.exp(point[:3]) * (1, not steady, not steady)
        per_year = per_usual_wait / np.sqrt(idle) if idle else 0.0
        effects, draw_odds = point[3 : 3 + terms] * covariate_units, np.exp(point[-1]) if has_draws else 0.0
        return RatingSettings(spread, per_contest, per_year, effects, draw_odds, most_idle_years)

    def loss(point: np.ndarray) -> float:
        of_prior = np.sum(((point - start) / prior_scales) ** 2) / 2 if for_chances else 0.0
        return rate(schedule, score, settings(point)).log_loss * len(score) + of_prior

    from scipy.optimize import minimize  # slow to load, and only contests need it

    bounds = np.r_[
        np.log([(least_spread, 10), (1e-4, 1), (1e-4, 1)]), np.tile((-10, 10), (len(start) - 3, 1))
    ]
    return settings(
        minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-5, "ftol": 1e-7}).x
    )


def sample_strengths(schedule: Schedule, ratings: Ratings, random: np.random.Generator) -> np.ndarray:
    """Strengths that could lie behind the ratings, as (contests, 2), drifting at the tuned rate."""
    normals = random.standard_normal(ratings.after.shape)
    drift = ratings.settings.drift(schedule)
    return _sample_backwards(schedule.sides, drift, ratings.after, ratings.variance_after, normals)


@kernel
def _sample_backwards(
    sides: np.ndarray, drift: np.ndarray, after: np.ndarray, variance_after: np.ndarray, normals: np.ndarray
) -> np.ndarray:
    """Sample each side's strength at each contest, given its earlier and its later contests."""
    contestants = sides.max() + 1
    next_strength = np.zeros(contestants)
    next_drift = np.full(contestants, np.inf)
    strengths = np.empty(after.shape)
    for contest in range(len(sides) - 1, -1, -1):
        for side in range(2):
            contestant = sides[contest, side]
            rating, variance = after[contest, side], variance_after[contest, side]
            pull = variance / (variance + next_drift[contestant])
            strengths[contest, side] = (
                rating
                + pull * (next_strength[contestant] - rating)
                + math.sqrt(variance * (1 - pull)) * normals[contest, side]
            )
            next_strength[contestant] = strengths[contest, side]
            next_drift[contestant] = drift[contest, side]
    return strengths


@kernel
def earlier_sums(owners: np.ndarray, values: np.ndarray, restarts: np.ndarray, kept: float) -> np.ndarray:
    """For each row, the sum of its owner's earlier values, back to the last row that `restarts`.

    Each later row multiplies a value by `kept`: 1 gives the plain sum, and 0 the last value alone.
    """
    totals = np.zeros(owners.max() + 1)
    sums = np.empty(len(owners))
    for row in range(len(owners)):
        sums[row] = 0.0 if restarts[row] else totals[owners[row]]
        totals[owners[row]] = kept * sums[row] + values[row]
    return sums


@kernel
def replay_brackets(
    sides: np.ndarray, score: np.ndarray, strengths: np.ndarray, steps: np.ndarray, luck: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Play again, giving each winner the later contests of the real winner. Returns the sides and scores.

    `strengths` has one value a contestant, and `steps` (contests, 2) their changes. The first side wins if
    its lead in strength exceeds `luck`. Real draws stay draws.
    """
    stand_in = np.arange(len(strengths))
    strengths = strengths.copy()
    new_sides, new_score = np.empty_like(sides), score.copy()
    for contest in range(len(score)):
        real_first, real_second = sides[contest, 0], sides[contest, 1]
        first, second = stand_in[real_first], stand_in[real_second]
        new_sides[contest, 0], new_sides[contest, 1] = first, second
        strengths[first] += steps[contest, 0]
        strengths[second] += steps[contest, 1]
        if score[contest] != 0.5:
            new_score[contest] = 1.0 if strengths[first] - strengths[second] > luck[contest] else 0.0
        if new_score[contest] != score[contest]:
            stand_in[real_first], stand_in[real_second] = second, first
    return new_sides, new_score
