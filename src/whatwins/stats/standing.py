"""From strengths to a standing: who is linked to whom, who is still there, and their ratings in Elo."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from whatwins.stats.elo import AVERAGE_RATING, ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95
from whatwins.stats.strengths import Beliefs, Strengths
from whatwins.stats.tracking import DAYS_A_YEAR

_SHORTEST_ABSENCE = 30  # days. Nobody leaves the ranking of one tournament by finishing early.
_FEWEST_WHO_LEFT = 3
_FEWEST_IN_DIVISIONS, _MOST_DIVIDES = 6, 4
_LEAST_KEPT_WITHIN = 0.9  # of a contrast, over one step from everyone to their opponents
# Beyond this discount, an interval of the true strength would be too far from its rating to be of any use.
HEAVY_DISCOUNT = 0.7


@dataclass(frozen=True)
class Standing:
    """As of `years_later` than the last contest. Arrays have one value a contestant, unless they say so."""

    strengths: Strengths
    years_later: float = 0.0
    is_in_order: bool = True  # or else nobody can be seen to leave

    @property
    def sides(self) -> np.ndarray:
        return self.strengths.schedule.sides

    @property
    def is_dated(self) -> bool:
        return bool(np.isfinite(self.strengths.schedule.years[0]))

    @cached_property
    def contests(self) -> np.ndarray:
        return np.bincount(self.sides.ravel())

    @cached_property
    def last_contest(self) -> np.ndarray:
        last = np.zeros(len(self.contests), np.int64)
        np.maximum.at(last, self.sides.ravel(), np.arange(self.sides.size) // 2)
        return last

    @cached_property
    def _meetings(self) -> csr_array:
        """How often each was the first side against each other."""
        return csr_array((np.ones(len(self.sides)), tuple(self.sides.T)), (len(self.contests),) * 2)

    @cached_property
    def _linked(self) -> np.ndarray:
        return connected_components(self._meetings, directed=False)[1]

    @cached_property
    def group(self) -> np.ndarray:
        """From 1, for those whom a chain of contests links. The group with the most present comes first."""
        linked = self._linked
        order = np.lexsort((-np.bincount(linked, self.contests), -np.bincount(linked, self.present)))
        return np.argsort(order)[linked] + 1

    @cached_property
    def clock(self) -> np.ndarray:
        """Each contest's day, or else its number in its group, whose rows may all follow another's."""
        if self.is_dated:
            return self.strengths.schedule.years * DAYS_A_YEAR
        group = self._linked[self.sides[:, 0]]
        return pd.Series(group).groupby(group).cumcount().to_numpy(float)

    @cached_property
    def longest_absence(self) -> float:
        """On the `clock`. Whoever is away for longer has probably left."""
        longest = _longest_absence(*self._waits_and_absences(self.clock))
        return max(longest, _SHORTEST_ABSENCE) if self.is_dated else longest

    @cached_property
    def present(self) -> np.ndarray:
        """As of the last contest. Nobody has left who keeps to their own pace, or has missed few contests."""
        if not self.is_in_order:
            return np.ones(len(self.contests), bool)
        waits, absences = self._waits_and_absences(self.clock)
        own_waits = pd.Series(waits.ravel()).groupby(self.sides.ravel())
        usual = own_waits.median().where(own_waits.count() > 1, 0).to_numpy()
        has_left = (absences > self.longest_absence) & (absences > 2 * usual)
        if self.is_dated:
            between, missed = self._waits_and_absences(np.arange(len(self.sides), dtype=float))
            # Contests may have become far commoner, so the bar is a low one.
            has_left &= missed > min(_longest_absence(between, missed), 2 * len(self.contests))
        return ~has_left

    def _waits_and_absences(self, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The wait before each side's contest, (contests, 2) with NaN for a first; and since the last."""
        previous, last = self.strengths.schedule.previous, clock[self.last_contest]
        end = (
            last.max() if self.is_dated else pd.Series(last).groupby(self._linked).transform("max").to_numpy()
        )
        return np.where(previous < 0, np.nan, clock[:, None] - clock[previous // 2]), end - last

    @cached_property
    def years_idle(self) -> np.ndarray:
        years = self.strengths.schedule.years
        return np.nan_to_num(years[-1] + self.years_later - years[self.last_contest])

    @cached_property
    def beliefs(self) -> Beliefs:
        beliefs = self.strengths.beliefs(self.years_idle)
        shared = beliefs.shared.copy()
        for field in self.fields:
            if len(remembered := field[beliefs.place[field] >= 0]) >= _FEWEST_IN_DIVISIONS:
                among = np.ix_(*[beliefs.place[remembered]] * 2)
                met = self._meetings[remembered][:, remembered].toarray()
                shared[among] += _doubt_between_divisions(
                    met + met.T, shared[among], self.strengths.settings.spread
                )
        return replace(beliefs, shared=shared)

    @cached_property
    def members(self) -> list[np.ndarray]:
        """For each group in turn, its contestants."""
        return np.split(np.argsort(self.group, kind="stable"), np.cumsum(np.bincount(self.group))[1:-1])

    @cached_property
    def fields(self) -> list[np.ndarray]:
        """For each group, those whose mean rating is the average: the present, or all if under two are."""
        return [one[self.present[one]] if self.present[one].sum() > 1 else one for one in self.members]

    def in_elo(self, strengths: np.ndarray, contestants: np.ndarray) -> np.ndarray:
        """On a scale where the Elo formula's chances come true."""
        middles = np.array([self.beliefs.mean[field].mean() for field in self.fields])
        leads = strengths - middles[self.group[contestants] - 1]
        return AVERAGE_RATING + self.strengths.discount * ELO_PER_LOG_ODDS * leads

    @cached_property
    def rating(self) -> np.ndarray:
        return self.in_elo(self.beliefs.mean, np.arange(len(self.contests)))

    @cached_property
    def deviation(self) -> np.ndarray:
        deviations = np.empty(len(self.contests))
        for members, field in zip(self.members, self.fields, strict=True):
            deviations[members] = self.beliefs.deviations(members, field)
        return deviations * ELO_PER_LOG_ODDS * self._discount_of_intervals

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The discount draws ratings towards the middle, so each 95% interval reaches as much further out."""
        undiscounted = min(1, self.strengths.trust) * self._discount_of_intervals / self.strengths.discount
        further = (self.rating - AVERAGE_RATING) * max(undiscounted - 1, 0)
        margin = Z_95 * self.deviation
        return self.rating - margin + np.minimum(further, 0), self.rating + margin + np.maximum(further, 0)

    @property
    def _discount_of_intervals(self) -> float:
        return min(1, self.strengths.discount / HEAVY_DISCOUNT)


def _longest_absence(waits: np.ndarray, absences: np.ndarray) -> float:
    """The wait beyond which most never came back; but no usual wait, and at most twice a very rare one."""
    waits, absences = np.sort(waits[waits > 0]), np.sort(absences)
    if not len(waits):
        return np.inf
    lengths = np.union1d(waits, absences)
    came_back, still_away = (len(one) - np.searchsorted(one, lengths, "right") for one in (waits, absences))
    usual, rare = np.quantile(waits, [0.95, 0.99])
    too_long = lengths[(still_away > came_back) & (still_away >= _FEWEST_WHO_LEFT)]
    return float(np.ceil(max(too_long.min(initial=2 * rare), usual)))


def _doubt_between_divisions(met: np.ndarray, covariance: np.ndarray, spread: float) -> np.ndarray:
    """Covariances to add where parts of a field seldom meet, as the divisions of a league.

    The model draws everyone from one crowd, and so is sure that two large parts are level until results say
    otherwise. Here each may be off by half the spread, as far as results have left its level open. The parts
    are the slowest patterns of a random walk over who met whom.
    """
    met = met + 0.01 * met.mean() + 1e-9  # so that one walk reaches everyone
    scale = met.sum(axis=1) ** -0.5
    kept, patterns = np.linalg.eigh(scale[:, None] * met * scale)
    slowest = slice(-_MOST_DIVIDES - 1, -1)  # The last is the level of all.
    contrasts = scale[:, None] * patterns[:, slowest][:, kept[slowest] > _LEAST_KEPT_WITHIN]
    contrasts -= contrasts.mean(axis=0)
    contrasts /= np.linalg.norm(contrasts, axis=0)
    left_open = np.minimum(np.sum(contrasts * (covariance @ contrasts), axis=0) / spread**2, 1)
    offsets = contrasts * left_open * spread / 2 / np.sqrt(np.sum(contrasts**4, axis=0))
    return offsets @ offsets.T
