"""Contests as plain arrays, with no store behind them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.tracking import Ratings, Schedule
from whatwins.studies.momentum.covariates import FORM_PRIOR_GAMES, earlier_sum, lagged, place_in_run
from whatwins.studies.momentum.history import History, changes

SECONDS_A_YEAR = 365.25 * 86_400
AVERAGE_RATING = 1500
HOME = "colour"


@dataclass(frozen=True)
class League:
    """Every finished contest, in order. Results are kept apart, since the no-effect band replaces them.

    `edge_names` go with the schedule's `edges`: `HOME` is +1/2 where the first side is at home and -1/2
    where the second is. `selected` has one value a contest, and `focal` one a contestant. `given_ratings`
    is (contests, 2) where the table has its own. `session_gap` is in seconds.
    """

    names: tuple[str, ...]
    schedule: Schedule
    selected: np.ndarray
    focal: np.ndarray
    edge_names: tuple[str, ...] = ()
    given_ratings: np.ndarray | None = None
    session_gap: float = np.inf

    @cached_property
    def _by_contestant(self) -> np.ndarray:
        return np.argsort(self.schedule.sides.ravel(), kind="stable")

    @cached_property
    def rows(self) -> np.ndarray:
        """(contests, 2): each side's row in `history`."""
        return np.argsort(self._by_contestant).reshape(-1, 2)

    @cached_property
    def _meetings(self) -> tuple[np.ndarray, np.ndarray]:
        """The contests in order of their pair of contestants, and where each pair's begin."""
        pair = np.sort(self.schedule.sides, axis=1) @ [len(self.names), 1]
        order = np.argsort(pair, kind="stable")
        return order, changes(pair[order])

    def outcomes(self, score: np.ndarray, include_drawn: bool) -> np.ndarray:
        """Which contests are fitted."""
        return self.selected & self.focal[self.schedule.sides].any(axis=1) & (include_drawn | (score != 0.5))

    @property
    def known(self) -> np.ndarray:
        """Which contests the models may draw on: all up to the last selected one, whoever took part."""
        return np.logical_or.accumulate(self.selected[::-1])[::-1]

    def by_row(self, of_sides: np.ndarray) -> np.ndarray:
        """Values of (contests, 2) in the order of `history`'s rows."""
        return of_sides.ravel()[self._by_contestant]

    def history(self, score: np.ndarray, ratings: Ratings) -> History:
        """Two rows a contest. Every contestant is in it, since an opponent's last result matters too."""
        sides, contest = self.schedule.sides, self._by_contestant // 2
        elo = AVERAGE_RATING + ratings.before / LOG_ODDS_PER_ELO
        # A millisecond's grace: a gap of exactly the limit must survive being held in years.
        rested = self.schedule.years_idle * SECONDS_A_YEAR > self.session_gap + 1e-3
        return History(
            self.names,
            player=self.by_row(sides),
            opponent=self.by_row(sides[:, ::-1]),
            game=contest,
            time=self.schedule.years[contest] * SECONDS_A_YEAR,
            session=np.cumsum(self.by_row(rested)),
            score=self.by_row(np.column_stack([score, 1 - score])),
            rating=self.by_row(elo),
            opponent_rating=self.by_row(elo[:, ::-1]),
            selected=self.selected[contest],
        )

    def difference(self, of_rows: np.ndarray) -> np.ndarray:
        """For each contest, the first side's value minus the second's."""
        return of_rows[self.rows[:, 0]] - of_rows[self.rows[:, 1]]

    def controls(self, history: History, surprise: np.ndarray) -> dict[str, np.ndarray]:
        """What makes results repeat without causing each other, from the first side's view.

        `surprise` is each contest's score minus its forecast. Only earlier contests are used.
        """
        earlier = place_in_run(history.starts_session)
        form = earlier_sum(self.by_row(np.column_stack([surprise, -surprise])), earlier)
        order, starts = self._meetings
        sign = np.sign(self.schedule.sides[order] @ [-1, 1])
        meetings = place_in_run(starts)
        pair_form, last_meeting = np.empty((2, len(order)))
        pair_form[order] = (
            sign * earlier_sum(sign * surprise[order], meetings) / (meetings + FORM_PRIOR_GAMES)
        )
        last_meeting[order] = sign * lagged(sign * surprise[order], starts)
        return {
            "first_contest": self.difference(history.starts_session.astype(float)),
            "form": self.difference(form / (earlier + FORM_PRIOR_GAMES)),
            "pair_form": pair_form,
            "last_meeting": last_meeting,
        }
