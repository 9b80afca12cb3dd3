"""Everyone's strength at once, for a ranking and its chances.

The quick filter of `tracking` takes each rating's error for its own. This one keeps their covariances, so a
result also moves those whom the two sides have met, and a gap between those who seldom meet stays in doubt.
All values are in log odds.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from whatwins.compiling import inner_kernel, kernel
from whatwins.stats.estimate import Z_95
from whatwins.stats.small_logistic import ridge_logistic
from whatwins.stats.tracking import RatingSettings, Schedule, tuned_settings, weigh_result

FIRST_TUNED_ON = 8  # contests. The settings are tuned again whenever that number has doubled.

# A contest costs the square of this. Whoever has been away longest keeps only their own variance.
_REMEMBERED = 400
_TOO_MANY_TO_REMEMBER = 2000  # few of such a crowd would still be remembered at their next contest
_DOUBT_ABOUT_TRUST = 0.1
_SAMPLES = 4000


class Track(NamedTuple):
    """`before` and `after` are (contests, 2), and the rest but `log_odds` and `damping` one a contestant.

    `log_odds` are the first side's in a decided contest. `place` is a row of `covariance`, or -1.
    """

    before: np.ndarray
    after: np.ndarray
    log_odds: np.ndarray
    damping: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    place: np.ndarray
    covariance: np.ndarray


class Chance(NamedTuple):
    """Of a win in a decided contest. The interval is for the chance that the true strengths would give."""

    chance: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    draw: np.ndarray


@dataclass(frozen=True)
class Beliefs:
    """The strengths at one moment: normal, with a part that is `shared` among the places and an `own` part.

    `trust` multiplies every lead, and `draw_odds` is that of the settings.
    """

    mean: np.ndarray
    own: np.ndarray
    place: np.ndarray
    shared: np.ndarray
    trust: float
    draw_odds: float

    def covariance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        rows, columns = self.place[first], self.place[second]
        shared = np.where((rows >= 0) & (columns >= 0), self.shared[rows, columns], 0)
        return shared + np.where(first == second, self.own[first], 0)

    def deviations(self, contestants: np.ndarray, field: np.ndarray) -> np.ndarray:
        """Of their leads over the mean of the `field`. Results say nothing of the level of all."""
        places = self.place[field]
        with_field = np.append(self.shared[:, places[places >= 0]].sum(axis=1), 0) / len(field)
        of_field = with_field[places].mean() + self.own[field].sum() / len(field) ** 2
        own_share = np.isin(contestants, field) * self.own[contestants] / len(field)
        together = with_field[self.place[contestants]] + own_share
        return np.sqrt(np.maximum(self.covariance(contestants, contestants) - 2 * together + of_field, 0))

    def chance(self, first: np.ndarray, second: np.ndarray, advantage: float = 0.0) -> Chance:
        doubt = self.covariance(first, first) + self.covariance(second, second)
        doubt = np.maximum(doubt - 2 * self.covariance(first, second), 0)
        lead = self.trust * (self.mean[first] - self.mean[second] + advantage)
        log_odds = lead / np.sqrt(1 + np.pi * doubt / (8 + 4 * self.draw_odds))
        margin = Z_95 * np.sqrt(doubt)
        lower, upper = np.minimum(lead - margin, log_odds), np.maximum(lead + margin, log_odds)
        draw = self.draw_odds / (2 * np.cosh(log_odds / 2) + self.draw_odds)
        return Chance(expit(log_odds), expit(lower), expit(upper), draw)

    def chances_to_be_first(self, field: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """That each of the `field` is its strongest."""
        mean, reach = self.mean[field], 4 * self.deviations(field, field)
        has_hope = mean + reach >= np.max(mean - reach)
        hopeful = field[has_hope]
        remembered = np.flatnonzero(self.place[hopeful] >= 0)
        places = self.place[hopeful[remembered]]
        sizes, directions = np.linalg.eigh(self.shared[np.ix_(places, places)])
        root = directions * np.sqrt(np.maximum(sizes, 0))
        firsts, at_once = np.zeros(len(hopeful)), min(_SAMPLES, 1 + 1_000_000 // len(hopeful))
        for _ in range(_SAMPLES // at_once):
            errors = random.normal(0, np.sqrt(self.own[hopeful]), (at_once, len(hopeful)))
            errors[:, remembered] += random.standard_normal((at_once, len(places))) @ root.T
            for sign in (1, -1):  # so that two equals get a half each
                firsts += np.bincount(
                    (self.mean[hopeful] + sign * errors).argmax(axis=1), minlength=len(hopeful)
                )
        chances = np.zeros(len(field))
        chances[has_hope] = firsts / firsts.sum()
        return chances


@dataclass(frozen=True)
class Strengths:
    """A schedule followed to its end, with settings that were tuned on its first `tuned_on` contests."""

    schedule: Schedule
    score: np.ndarray
    settings: RatingSettings
    tuned_on: int
    track: Track

    @cached_property
    def trust(self) -> float:
        """What the model's log odds must be multiplied by to come true. In sport it is about 0.9."""
        recent = self._recent[self.score[self._recent] != 0.5]
        log_odds = self.track.log_odds[recent]
        fit = ridge_logistic(log_odds[None], self.score[recent], log_odds, prior_scale=_DOUBT_ABOUT_TRUST)
        return 1 + float(fit.slopes[0])

    @cached_property
    def discount(self) -> float:
        """What a gap in strength must be multiplied by to give the log odds alone, at the usual doubt."""
        log_odds, damping = self.track.log_odds[self._recent], self.track.damping[self._recent]
        weights = (log_odds / damping) ** 2 * expit(log_odds) * expit(-log_odds) + 1e-12
        return min(1.0, self.trust * float(np.average(damping, weights=weights)))

    @property
    def _recent(self) -> np.ndarray:
        return np.arange(self.tuned_on // 2, self.tuned_on)

    def beliefs(self, years_idle: np.ndarray) -> Beliefs:
        """For each contestant's next contest, after so many years away."""
        track = self.track
        own = np.where(track.place < 0, track.variance, 0) + self.settings.drift_after(years_idle)
        return Beliefs(track.mean, own, track.place, track.covariance, self.trust, self.settings.draw_odds)


def strengths_from(
    schedule: Schedule, score: np.ndarray, *, steady: bool = False, tuned_on: int | None = None
) -> Strengths:
    tuned_on = tuned_on or len(score)
    earlier = schedule.take(slice(tuned_on))
    settings = tuned_settings(earlier, score[:tuned_on], for_chances=True, steady=steady)
    places = _REMEMBERED if len(np.unique(earlier.sides)) < _TOO_MANY_TO_REMEMBER else 2
    advantage, drift = schedule.covariates @ settings.covariate_effects, settings.drift(schedule)
    track = _track_jointly(
        schedule.sides, score, advantage, drift, settings.spread**2, settings.draw_odds, places
    )
    return Strengths(schedule, score, settings, tuned_on, Track(*track))


def foretold(schedule: Schedule, score: np.ndarray, *, steady: bool = False) -> np.ndarray:
    """The first side's chance in each contest, if it is decided. No later result has any say, even in the
    settings: so a table that is cut short gives the same chances."""
    # The first few have nothing to be tuned on.
    first = schedule.take(slice(FIRST_TUNED_ON))
    nothing = np.zeros(len(first.sides))
    start = _track_jointly(
        first.sides, score[:FIRST_TUNED_ON], nothing, 0.0 * first.sides, 1.0, 0.0, _REMEMBERED
    )
    log_odds, known = [Track(*start).log_odds], FIRST_TUNED_ON
    while known < len(score):
        stretch = slice(2 * known)
        strengths = strengths_from(schedule.take(stretch), score[stretch], steady=steady, tuned_on=known)
        log_odds.append(strengths.trust * strengths.track.log_odds[known:])
        known *= 2
    return expit(np.concatenate(log_odds))


@kernel
def _track_jointly(
    sides: np.ndarray,
    score: np.ndarray,
    advantage: np.ndarray,
    drift: np.ndarray,
    start_variance: float,
    draw_odds: float,
    places: int,
) -> tuple[np.ndarray, ...]:
    """A `Track`, by a Kalman filter whose covariances are those of the last `places` contestants seen.

    Until the end, only the lower triangle of `covariance` is kept.
    """
    before, after = np.empty(sides.shape), np.empty(sides.shape)
    log_odds, dampings = np.empty(len(score)), np.empty(len(score))
    contestants = sides.max() + 1
    mean, variance, place = (
        np.zeros(contestants),
        np.full(contestants, start_variance),
        np.full(contestants, -1),
    )
    covariance, with_lead = np.zeros((places, places)), np.zeros(places)
    holder, last_seen, taken = np.full(places, -1), np.full(places, -1), 0
    for contest in range(len(score)):
        first, second = sides[contest, 0], sides[contest, 1]
        for contestant in (first, second):  # so that neither takes the other's place
            if place[contestant] >= 0:
                last_seen[place[contestant]] = contest
        for side in range(2):
            contestant = sides[contest, side]
            if place[contestant] < 0:
                free = int(last_seen.argmin())
                _give_place(contestant, free, holder, place, variance, covariance)
                last_seen[free], taken = contest, max(taken, free + 1)
            covariance[place[contestant], place[contestant]] += drift[contest, side]
            before[contest, side] = mean[contestant]
        one, other = place[first], place[second]
        for row in range(taken):
            with_one = covariance[max(row, one), min(row, one)]
            with_lead[row] = with_one - covariance[max(row, other), min(row, other)]
        lead, doubt = mean[first] - mean[second] + advantage[contest], with_lead[one] - with_lead[other]
        damping, surprise, information, _ = weigh_result(lead, doubt, draw_odds, score[contest])
        log_odds[contest], dampings[contest] = damping * lead, damping
        for row in range(taken):
            mean[holder[row]] += with_lead[row] * surprise
            learnt, of_row = with_lead[row] * information, covariance[row]
            for column in range(row + 1):
                of_row[column] -= learnt * with_lead[column]
        after[contest, 0], after[contest, 1] = mean[first], mean[second]
    for row in range(taken):
        variance[holder[row]] = covariance[row, row]
        for column in range(row):
            covariance[column, row] = covariance[row, column]
    return before, after, log_odds, dampings, mean, variance, place, covariance


@inner_kernel
def _give_place(
    contestant: int,
    free: int,
    holder: np.ndarray,
    place: np.ndarray,
    variance: np.ndarray,
    covariance: np.ndarray,
) -> None:
    if holder[free] >= 0:
        variance[holder[free]], place[holder[free]] = covariance[free, free], -1
    for other in range(len(holder)):
        covariance[max(free, other), min(free, other)] = 0.0
    holder[free], place[contestant], covariance[free, free] = contestant, free, variance[contestant]
