"""The momentum models for a league, where both sides of a contest have a history."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.meetings import HOME
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Estimate
from whatwins.stats.small_logistic import RidgeFit, ridge_logistic
from whatwins.studies.momentum.contests.band import Band
from whatwins.studies.momentum.contests.league import League, RatedLeague, difference
from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.models import Model, Regression, goes_to_later_player, mean_scores, varies
from whatwins.studies.momentum.tables import estimates_table

DAY = 86_400
ROUND_TIMES = {
    60: "a minute",
    600: "10 minutes",
    3600: "an hour",
    6 * 3600: "6 hours",
    DAY: "a day",
    3 * DAY: "3 days",
    7 * DAY: "a week",
    14 * DAY: "2 weeks",
    30 * DAY: "30 days",
    90 * DAY: "90 days",
    365 * DAY: "a year",
}
DECLINE = "shortest wait minus longest"
IMBALANCE = "winner plus loser"

_LEAST_SHARE = 0.15
_ENOUGH_DRAWS = 0.05
_ENOUGH_RESTED = 0.2


def pooled_fit(
    rated: RatedLeague, terms: Sequence[np.ndarray], controls: Iterable[np.ndarray], include_drawn: bool
) -> RidgeFit:
    """The slopes of `terms` (contests, 2) come first, each the same for every focal side; `controls` last."""
    league, gap = rated.league, rated.ratings.gap
    if league.focal_sides.all():
        columns = [difference(term) for term in terms]
    else:
        columns = [
            difference(term * who) for who in (league.focal_sides, ~league.focal_sides) for term in terms
        ]
    columns += [column / (np.abs(column).max() or 1) for column in league.schedule.covariates.T]
    columns += [gap, *controls]
    fitted = np.flatnonzero(league.outcomes(rated.score, include_drawn))
    design = np.empty((len(columns), len(fitted)))
    for column, row in zip(columns, design, strict=True):
        row[:] = column[fitted]
    return ridge_logistic(design, rated.score[fitted], offset=gap[fitted])


def verdict_slopes(model: Model, rated: RatedLeague) -> dict[str, Estimate]:
    """For one earlier win in place of a loss, by nested models that one fit gives together.

    `strictest` also allows for form that halves in one contest. `earlier_results` is the slope of recent
    form, added to the adjusted model.
    """
    slow = rated.slow_form
    controls = [*rated.controls(replace(model, name="strict")).values(), rated.faded_form(1)]
    fit = pooled_fit(rated, [rated.recent(model)], controls, model.include_drawn)
    strictest = len(fit.slopes)
    adjusted = strictest - len(controls) + len(slow)

    def slope(columns: int, place: int = 0, length: int = model.length) -> Estimate:
        slopes, covariance = fit.of_first(columns)
        return Estimate.normal(slopes[place] / length, np.sqrt(covariance[place, place]) / length)

    return {
        "adjusted": slope(adjusted),
        "strict": slope(strictest - 1),
        "strictest": slope(strictest),
        "earlier_results": slope(adjusted + 1, place=adjusted, length=1),
    }


def model_slopes(models: Sequence[Model], rated: RatedLeague) -> dict[str, Estimate]:
    """Each model's slope for one earlier win in place of a loss, by a fit of its own."""
    found = {}
    for model in models:
        fit = pooled_fit(rated, [rated.recent(model)], rated.controls(model).values(), model.include_drawn)
        found[model.name] = Estimate.normal(*fit.weighted_sum(np.array([1 / model.length])))
    return found


def fitted_side(league: League) -> np.ndarray:
    """For each contest, 0 or 1: the side from which it enters the fit, once.

    Between two focal contestants a hash of the contest's place decides, whichever column they are in.
    """
    sides = league.schedule.sides
    first_is_focal, second_is_focal = league.focal_sides.T
    either = goes_to_later_player(np.arange(len(sides))) ^ (sides[:, 0] > sides[:, 1])
    return np.where(first_is_focal == second_is_focal, either, second_is_focal).astype(np.int64)


def rating_gap(rated: RatedLeague) -> np.ndarray:
    """For the first side, in points: the table's own ratings if it has any."""
    given = rated.league.given_ratings
    return rated.ratings.gap / LOG_ODDS_PER_ELO if given is None else difference(given)


def league_regression(rated: RatedLeague, model: Model) -> Regression:
    """With slopes for each contestant. The other side's recent results are the shared term `opponent`.

    `rows` index the contests.
    """
    league, recent = rated.league, rated.recent(model)
    contests = np.flatnonzero(league.outcomes(rated.score, model.include_drawn))
    side = fitted_side(league)[contests]
    if not varies(recent[contests, side]):
        raise NoAnswerError(
            f"The {model.name} model needs decided contests that follow different results"
            + (" within --session-gap." if np.isfinite(league.session_gap) else ".")
        )

    def from_own_side(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: (1 - 2 * side) * column[contests] for name, column in columns.items()}

    covariates = dict(zip(league.covariate_names, league.schedule.covariates.T, strict=True))
    measured = from_own_side({**covariates, "rating": rating_gap(rated)})
    centres = np.full(len(league.names), 0.5) if model.is_adjusted else mean_scores(rated.history)
    return Regression(
        model,
        names=tuple(np.array(league.names, object)[league.focal]),
        centres=centres[league.focal],
        rows=contests,
        player=(np.cumsum(league.focal) - 1)[league.schedule.sides[contests, side]],
        outcome=rated.results[contests, side] + 0.5,
        own={"alpha": np.ones(len(contests)), "beta": recent[contests, side]},
        shared={**measured, "opponent": recent[contests, 1 - side]},
        controls=from_own_side(rated.controls(model)),
        # A table's columns come in any unit, and the prior must not shrink kilograms more than grams.
        units={name: float(np.sqrt(np.mean(column**2))) for name, column in measured.items() if name != HOME},
    )


def corrected(fit: Fit, band: Band) -> Fit:
    """Every contestant's slope moved alike, so that the typical one is the band's excess and is no surer."""
    typical, length = fit.typical("beta"), fit.model.length
    stretch = max(1, band.excess.std_error * length / typical.std())
    moved = band.excess.value * length + stretch * (typical - typical.mean())
    gammas = dict(fit.gammas)
    if gammas["opponent"] is not None:  # what inflates one side's slope deflates the other's
        gammas["opponent"] = gammas["opponent"] - (moved - typical).mean()
    return replace(fit.with_slopes_moved(moved - typical), gammas=gammas)


@dataclass(frozen=True)
class WinnerLoser:
    """Winner and loser effects apart. Results give only their sum, unless some contestants carry neither.

    So a win and a loss are each set against a `baseline`, which is in words. That is a draw if
    `against_draws`. Otherwise it is having no earlier contest in the session, or none for `rest` seconds.
    """

    baseline: str
    include_drawn: bool
    against_draws: bool = False
    rest: float = np.inf

    @classmethod
    def of(cls, rated: RatedLeague, include_drawn: bool) -> "WinnerLoser":
        league = rated.league
        if np.isfinite(league.session_gap):
            return cls("a contestant with no contest within --session-gap", include_drawn)
        if np.mean(rated.score[league.wanted] == 0.5) >= _ENOUGH_DRAWS:
            return cls("a contestant whose last contest was drawn", include_drawn, against_draws=True)
        waits = league.waits[league.wanted]
        for rest in reversed(ROUND_TIMES):
            if _ENOUGH_RESTED <= np.mean(waits >= rest) <= 1 - _ENOUGH_RESTED:
                baseline = f"a contestant who has had no contest for {ROUND_TIMES[rest]} or more"
                return cls(baseline, include_drawn, rest=rest)
        return cls("a contestant in their first contest", include_drawn)

    def slopes(self, rated: RatedLeague) -> dict[str, Estimate]:
        league, last = rated.league, rated.recent(Model("strict"))
        fresh = league.waits < self.rest
        terms = [fresh * (last > 0) * 1.0, fresh * (last < 0) * 1.0, ~fresh * last]
        controls = {**rated.slow_form, **rated.fast_form}
        if not self.against_draws:
            terms.append(fresh * (last == 0) * ~league.starts_session * 1.0)
            if np.isinf(self.rest):  # those with no earlier contest are the baseline itself
                del controls["first_contest"]
        fit = pooled_fit(rated, terms, controls.values(), self.include_drawn)
        weights = {"winner": [1, 0], "loser": [0, 1], IMBALANCE: [1, 1]}
        return {term: Estimate.normal(*fit.weighted_sum(np.array(each))) for term, each in weights.items()}

    def table(self, bands: dict[str, Band]) -> pd.DataFrame:
        table = _excess_table("term", ["winner", "loser", IMBALANCE], bands)
        table.insert(1, "baseline", self.baseline)
        return table


@dataclass(frozen=True)
class Fading:
    """The slope on the last result, by the time since that contest.

    `edges`, in seconds, divide the waits. There are none where the waits are unknown or much alike.
    `results` counts the earlier results that were followed after each kind of wait.
    """

    edges: tuple[int, ...]
    results: tuple[int, ...]
    include_drawn: bool

    @classmethod
    def of(cls, league: League, include_drawn: bool) -> "Fading":
        waits = league.waits[league.wanted[:, None] & league.focal_sides & ~league.starts_session]
        edges = [0]
        # With dates alone, waits of under a day cannot be told apart.
        shortest = DAY if (waits % DAY == 0).all() else 0
        for edge in ROUND_TIMES:
            below, above = np.sum((edges[-1] <= waits) & (waits < edge)), np.sum(waits >= edge)
            if edge >= shortest and min(below, above) > _LEAST_SHARE * len(waits):
                edges.append(edge)
        results = np.bincount(np.searchsorted(edges[1:], waits, side="right"))
        return cls(tuple(edges[1:]), tuple(results), include_drawn)

    @property
    def labels(self) -> list[str]:
        times = [ROUND_TIMES[edge] for edge in self.edges]
        return [f"under {times[0]}", *(f"{a} to {b}" for a, b in pairwise(times)), f"{times[-1]} or more"]

    def slopes(self, rated: RatedLeague) -> dict[str, Estimate]:
        league, model = rated.league, Model("strict")
        spans = pairwise([0, *self.edges, np.inf])
        in_span = [(shortest <= league.waits) & (league.waits < longest) for shortest, longest in spans]
        recent = rated.recent(model)
        # Having competed lately may matter whatever the result.
        terms = [recent * sides for sides in in_span] + [sides * 1.0 for sides in in_span[1:]]
        fit = pooled_fit(rated, terms, rated.controls(model).values(), self.include_drawn)
        each = np.eye(len(in_span))
        return {
            label: Estimate.normal(*fit.weighted_sum(weights))
            for label, weights in zip([*self.labels, DECLINE], [*each, each[0] - each[-1]], strict=True)
        }

    def table(self, bands: dict[str, Band]) -> pd.DataFrame:
        table = _excess_table("wait", [*self.labels, DECLINE], bands)
        table.insert(1, "from_days", [*np.r_[0, self.edges] / DAY, np.nan])
        table.insert(2, "results", pd.array([*self.results, None], "Int64"))
        return table


def _excess_table(label: str, names: Sequence[str], bands: Mapping[str, Band]) -> pd.DataFrame:
    """A row is blank where it has no band, as the contests could not estimate it."""
    excess = {name: bands[name].excess if name in bands else Estimate() for name in names}
    return estimates_table(label, excess)
