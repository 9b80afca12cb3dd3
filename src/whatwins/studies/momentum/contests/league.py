"""Contests as plain arrays, and what earlier results say about each."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.histories import History
from whatwins.games.meetings import SECONDS_A_YEAR, read_meetings, refuse_vast_values, untimed_warning
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import in_seconds
from whatwins.result import FunnelStep
from whatwins.stats.elo import AVERAGE_RATING, LOG_ODDS_PER_ELO
from whatwins.stats.tracking import Ratings, Schedule, earlier_sums, rate, tuned_ratings
from whatwins.studies.momentum.models import (
    FITTED_ROWS_COLUMNS,
    FORM_HALF_LIVES,
    FORM_PRIOR_GAMES,
    Model,
    recent_results,
)

_DAY_PRIOR_CONTESTS = 6  # shrinks a day's form as if it had a spread of 0.8 in log odds
_NIGHT = 12 * 3600  # a rest this long ends a day's contests

# The models have terms of their own with these names.
_OWN_TERMS = re.compile(
    r"rating|opponent|alpha|beta|first_contest|last_meeting|pair_form|recent_form_\d+"
    rf"|(form|place|log_place)(_in_day)?|{FITTED_ROWS_COLUMNS}"
)


@dataclass(frozen=True)
class League:
    """Every finished contest, in order. Results are kept apart, since the no-effect band replaces them.

    Attributes
    ----------
    selected, focal
        One value a contest, and one a contestant.
    covariate_names
        These go with the schedule's `covariates`. `HOME` is +1/2 where the first side is at home and
        -1/2 where the second is.
    given_ratings
        (contests, 2), where the table has its own.
    session_gap
        In seconds.
    moments
        A rising number for each contest, the same for those whose times are tied. None without times.
    seats
        Where the brackets are played again, the real sides, whose stand-ins are focal in their place.
    chosen_sides
        (contests, 2), where only some of a focal contestant's contests are followed, such as the later half.
    """

    names: tuple[str, ...]
    schedule: Schedule
    selected: np.ndarray
    focal: np.ndarray
    covariate_names: tuple[str, ...] = ()
    given_ratings: np.ndarray | None = None
    session_gap: float = np.inf
    moments: np.ndarray | None = None
    seats: np.ndarray | None = None
    chosen_sides: np.ndarray | None = None

    @property
    def is_dated(self) -> bool:
        return bool(np.isfinite(self.schedule.years[0]))

    @cached_property
    def focal_sides(self) -> np.ndarray:
        sides = self.focal[self.schedule.sides if self.seats is None else self.seats]
        return sides if self.chosen_sides is None else sides & self.chosen_sides

    @cached_property
    def wanted(self) -> np.ndarray:
        """The selected contests of focal contestants."""
        return self.selected & np.logical_or(*self.focal_sides.T)

    @cached_property
    def by_contestant(self) -> np.ndarray:
        """The sides, counted along `sides.ravel()`, in the order of a History's rows."""
        return np.argsort(self.schedule.sides.ravel(), kind="stable")

    @cached_property
    def rows(self) -> np.ndarray:
        """(contests, 2): each side's row in a History."""
        return np.argsort(self.by_contestant).reshape(-1, 2)

    @cached_property
    def pairs(self) -> np.ndarray:
        """For each contest, a number from 0 that stands for its two contestants."""
        first, second = self.schedule.sides.T
        codes = np.minimum(first, second) * len(self.names) + np.maximum(first, second)
        return pd.factorize(codes)[0]

    @cached_property
    def waits(self) -> np.ndarray:
        """(contests, 2): seconds since each side's last contest; 0 for its first, and without dates."""
        return np.round(self.schedule.years_idle * SECONDS_A_YEAR, 2)

    @cached_property
    def starts_session(self) -> np.ndarray:
        """(contests, 2)."""
        return (self.schedule.previous < 0) | (self.waits > self.session_gap)

    @cached_property
    def place_in_session(self) -> np.ndarray:
        return self.earlier(np.ones(self.waits.shape))

    @cached_property
    def starts_day(self) -> np.ndarray | None:
        """(contests, 2). None where days are unknown, or are no shorter than sessions."""
        return self.waits > _NIGHT if self.is_dated and self.session_gap > _NIGHT else None

    @cached_property
    def place_in_day(self) -> np.ndarray:
        return self.earlier(np.ones(self.waits.shape), starts=self.starts_day)

    @cached_property
    def places(self) -> dict[str, np.ndarray]:
        """Controls for fatigue and experience: the sides' places in their session and in their day."""
        counts = {"place": self.place_in_session}
        if self.starts_day is not None:
            counts["place_in_day"] = self.place_in_day
        controls = {}
        for name, count in counts.items():
            controls[name] = difference(count) / max(count.max(), 1)
            controls[f"log_{name}"] = difference(np.log1p(count))
        return controls

    @cached_property
    def earlier_meetings(self) -> np.ndarray:
        return self.earlier_of_pair(np.ones(len(self.pairs)))

    def earlier_of_pair(self, values: np.ndarray, kept: float = 1.0) -> np.ndarray:
        """As `earlier`, over the meetings of each contest's two sides. There is one value a contest."""
        return earlier_sums(self.pairs, values, np.zeros(len(values), bool), kept)

    def earlier(self, values: np.ndarray, kept: float = 1.0, starts: np.ndarray | None = None) -> np.ndarray:
        """For each side, the sum of its earlier `values` in the session, or since `starts`.

        Each later contest multiplies a value by `kept`, so 0 gives the last alone. All are (contests, 2).
        """
        starts = self.starts_session if starts is None else starts
        return earlier_sums(self.schedule.sides.ravel(), values.ravel(), starts.ravel(), kept).reshape(-1, 2)

    def outcomes(self, score: np.ndarray, include_drawn: bool) -> np.ndarray:
        """Which contests are fitted."""
        return self.wanted & (include_drawn | (score != 0.5))


@dataclass(frozen=True)
class RatedLeague:
    """A league with results, real or simulated, and their ratings. `score` is the first side's."""

    league: League
    score: np.ndarray
    ratings: Ratings

    def again(self, league: League, score: np.ndarray) -> "RatedLeague":
        """Other contests, rated with the same settings."""
        return RatedLeague(league, score, rate(league.schedule, score, self.ratings.settings))

    def take(self, contests: np.ndarray, years: np.ndarray | None = None) -> "RatedLeague":
        """These contests, in this order, at their own times or else at `years`. The times must not fall."""
        league, schedule = self.league, self.league.schedule.take(contests)
        taken = replace(
            league,
            schedule=schedule if years is None else replace(schedule, years=years),
            selected=league.selected[contests],
            given_ratings=None if league.given_ratings is None else league.given_ratings[contests],
            moments=None if league.moments is None else league.moments[contests],
            chosen_sides=None if league.chosen_sides is None else league.chosen_sides[contests],
        )
        return self.again(taken, self.score[contests])

    @cached_property
    def results(self) -> np.ndarray:
        """(contests, 2): each side's score less one half."""
        return _both_sides(self.score - 0.5)

    @cached_property
    def surprises(self) -> np.ndarray:
        """(contests, 2): each side's score less its forecast."""
        return _both_sides(self.score - self.ratings.forecast)

    @cached_property
    def history(self) -> History:
        """Two rows a contest. Every contestant is in it, since an opponent's last result matters too."""
        league = self.league
        order, contest = league.by_contestant, league.by_contestant // 2
        elo = AVERAGE_RATING + self.ratings.before / LOG_ODDS_PER_ELO
        # Among the selected alone, an opponent's last result could be their last meeting with the focal side.
        up_to_last_selected = np.logical_or.accumulate(league.selected[::-1])[::-1]
        return History(
            league.names,
            player=league.schedule.sides.ravel()[order],
            opponent=league.schedule.sides.ravel()[order ^ 1],
            game=contest,
            time=league.schedule.years[contest] * SECONDS_A_YEAR,
            session=np.cumsum(league.starts_session.ravel()[order]),
            score=self.results.ravel()[order] + 0.5,
            rating=elo.ravel()[order],
            opponent_rating=elo.ravel()[order ^ 1],
            selected=up_to_last_selected[contest],
        )

    def recent(self, model: Model) -> np.ndarray:
        """(contests, 2): each side's recent results, as the model measures them."""
        league = self.league
        # Every replay asks, and for the default models this is much quicker than a History.
        if model.length == 1 and model.is_adjusted:
            return league.earlier(self.results, kept=0.0)
        if model.length == 1 and model.name == "paper" and league.selected[-1]:
            sides, is_first = league.schedule.sides.ravel(), league.schedule.previous < 0
            usual = np.bincount(sides, self.results.ravel()) / np.maximum(np.bincount(sides), 1)
            last = league.earlier(self.results, kept=0.0, starts=is_first)
            return np.where(is_first, 0, last - usual[league.schedule.sides])
        return recent_results(self.history, model)[league.rows]

    def controls(self, model: Model) -> dict[str, np.ndarray]:
        """What makes results repeat without causing each other, from the first side's view."""
        if model.name == "strict":
            return {**self.slow_form, **self.fast_form, **self.league.places}
        return self.slow_form if model.is_adjusted else {}

    @cached_property
    def slow_form(self) -> dict[str, np.ndarray]:
        league = self.league
        sign = np.sign(difference(league.schedule.sides))
        of_pair = sign * self.surprises[:, 0]
        pair_form = league.earlier_of_pair(of_pair) / (league.earlier_meetings + FORM_PRIOR_GAMES)
        return {
            "first_contest": difference(league.starts_session.astype(float)),
            "form": difference(league.earlier(self.surprises) / (league.place_in_session + FORM_PRIOR_GAMES)),
            "pair_form": sign * pair_form,
            "last_meeting": sign * league.earlier_of_pair(of_pair, kept=0.0),
        }

    @cached_property
    def fast_form(self) -> dict[str, np.ndarray]:
        league = self.league
        forms = {f"recent_form_{half_life}": self.faded_form(half_life) for half_life in FORM_HALF_LIVES}
        if league.starts_day is not None:
            today = league.earlier(self.surprises, starts=league.starts_day)
            forms["form_in_day"] = difference(today / (league.place_in_day + _DAY_PRIOR_CONTESTS))
        return forms

    def faded_form(self, half_life: float) -> np.ndarray:
        return difference(self.league.earlier(self.surprises, kept=0.5 ** (1 / half_life)))


def difference(of_sides: np.ndarray) -> np.ndarray:
    """For each contest, the first side's value minus the second's."""
    return of_sides[:, 0] - of_sides[:, 1]


def _both_sides(of_first: np.ndarray) -> np.ndarray:
    return np.column_stack([of_first, -of_first])


@dataclass(frozen=True)
class LoadedContests:
    """`ids` and `dates` have one value a contest; `players` one a contestant."""

    rated: RatedLeague
    ids: pd.Series
    dates: pd.Series
    players: list[Player]
    funnel: list[FunnelStep]
    warnings: list[str]


def load_contests(
    selection: Selection, session_gap: float | str | None = None, min_games: int | None = None
) -> LoadedContests:
    """Ratings and earlier results come from all contests; the filters choose only the outcomes."""
    gap = np.inf if session_gap is None else in_seconds(session_gap)
    meetings = read_meetings(selection, with_unselected=True)
    rows, ids, sides, names = meetings.rows, meetings.ids, meetings.sides, meetings.names
    funnel, warnings = list(selection.funnel), selection.warnings + untimed_warning(meetings, "contest")
    if meetings.untimed:
        funnel.append(FunnelStep("with a time", int(rows["selected"].sum())))
    if np.isfinite(gap) and not meetings.is_dated:
        raise NoAnswerError("--session-gap needs dates in --time. Numbers there give only an order.")

    given = rows[["white_rating", "black_rating"]].to_numpy(float)
    refuse_vast_values("--ratings", given)
    given = None if np.isnan(given).all() else given
    complete = meetings.covariates.notna().all(axis=1).to_numpy()
    complete = complete & (given is None or ~np.isnan(given).any(axis=1))
    selected = rows["selected"].to_numpy() & complete
    if not complete.all():
        funnel.append(FunnelStep("with every covariate and rating", int(selected.sum())))
    if not selected.any():
        raise NoAnswerError("No selected contest has a time, every covariate and both ratings.")

    contests_each = np.bincount(sides[selected].ravel(), minlength=len(names))
    focal_ids = np.array([player.id for player in selection.focal_players(min_games)], np.uint64)
    if not (focal := np.isin(ids, focal_ids) & (contests_each > 0)).any():
        raise NoAnswerError(
            f"Nobody has {min_games or 1:,} selected contests; the most is {contests_each.max():,}."
        )
    terms = tuple(
        f"{term} (covariate)" if _OWN_TERMS.fullmatch(term) else term for term in meetings.covariates
    )
    league = League(names, meetings.schedule, selected, focal, terms, given, gap, meetings.moments)
    rated = RatedLeague(league, meetings.score, tuned_ratings(league.schedule, meetings.score))
    players = list(map(Player, ids.tolist(), repeat("other"), names, contests_each.tolist()))
    return LoadedContests(rated, rows["game_id"], rows["started_at"], players, funnel, warnings)
