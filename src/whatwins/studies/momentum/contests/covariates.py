"""What goes with winning a contest besides the ratings: being at home, and each `--covariate`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from whatwins.games.meetings import HOME
from whatwins.result import Answer, Found, sureness_of
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Estimate
from whatwins.stats.logistic import LogisticFit, fit_logistic
from whatwins.studies.momentum.contests.league import RatedLeague
from whatwins.studies.momentum.contests.models import rating_gap
from whatwins.studies.momentum.covariates import covariate_answer
from whatwins.text import interval


class RatingFit(NamedTuple):
    """The `decided` contests' results on `design`: the rating gap, and then each covariate."""

    decided: np.ndarray
    design: np.ndarray
    fit: LogisticFit


def fit_ratings(rated: RatedLeague) -> RatingFit:
    decided = rated.league.outcomes(rated.score, include_drawn=False)
    # No intercept: which side stands in the first column means nothing.
    design = np.column_stack([rating_gap(rated), rated.league.schedule.covariates])[decided]
    return RatingFit(decided, design, fit_logistic(design, rated.score[decided], np.ones(len(design))))


def covariate_effects(rated: RatedLeague, fitted: RatingFit | None = None) -> Found:
    """The table `covariates` and an answer for each row; nothing where there are none."""
    league = rated.league
    if not league.covariate_names:
        return Found()
    fitted = fitted or fit_ratings(rated)
    fit, rows = fitted.fit, []
    for place, name in enumerate(league.covariate_names, 1):
        at_equal_ratings = Estimate.normal(fit.estimate[place], fit.std_error[place])
        has_total = at_equal_ratings.is_known and name != HOME and league.schedule.is_lasting[place - 1]
        total = _total(rated, fitted, place) if has_total else Estimate()
        rows.append({"term": name, **at_equal_ratings.columns(), **total.named("total")})
    table = pd.DataFrame(rows)
    answers = list(_answers(table))
    return Found({"covariates": table}, [answer.detail for answer in answers], answers=answers)


def _total(rated: RatedLeague, fitted: RatingFit, place: int) -> Estimate:
    """With the part that the ratings hold: how the fitted lead goes with the design's column at `place`.

    That compares contestants rather than contests, so the error is clustered on both sides.
    """
    league, design, fit = rated.league, fitted.design, fitted.fit
    covariates = design[:, 1:]
    sizes = np.abs(covariates).max(axis=0).clip(min=1e-300)
    weights = np.linalg.pinv(covariates / sizes) / sizes[:, None]
    # Doubt about computed ratings flattens every forecast, but not the strengths behind it.
    discount = rated.ratings.discount[fitted.decided] if league.given_ratings is None else 1.0
    log_odds = design @ fit.solution
    lead = log_odds / discount
    slopes, own_weights = weights @ lead, weights[place - 1]

    # A contest moves the slope by its lead, and by its result through the fit.
    through_fit = design @ fit.bread @ ((own_weights / discount) @ design)
    surprises = rated.score[fitted.decided] - expit(log_odds)
    pulls = own_weights * (lead - covariates @ slopes) + through_fit * surprises
    # As in a jackknife over contestants, a contest counts for both. The dyadic estimator counts it once, and
    # reads 5% to 12% low: ratings pass errors on between contests that share nobody.
    sides = league.schedule.sides[fitted.decided]
    by_contestant = np.bincount(sides.ravel(), np.repeat(pulls, 2))
    variance = max(by_contestant @ by_contestant, pulls @ pulls)

    # A few contestants who are busy, or far from the rest, can carry the whole comparison.
    shares = np.bincount(sides.ravel(), np.repeat(own_weights**2, 2))
    contestants = shares.sum() ** 2 / (shares @ shares)
    if (freedom := contestants - 1 - league.schedule.is_lasting.sum()) < 1:
        return Estimate()
    return Estimate.student(slopes[place - 1], np.sqrt(variance * contestants / freedom), freedom)


def _answers(table: pd.DataFrame) -> Iterator[Answer]:
    for row in table.to_dict("records"):
        effect = Estimate.of_row(row)
        if row["term"] != HOME:
            total = Estimate(row["total"], lower=row["total_lower"], upper=row["total_upper"])
            yield covariate_answer(row["term"], effect, "covariates", total)
        elif effect.is_known:
            yield _home(effect)


def _home(against_away: Estimate) -> Answer:
    """Against neutral ground, home is worth half of what it is against away."""
    elo = against_away.times(ELO_PER_LOG_ODDS / 2)
    detail = (
        f"The home advantage, against neutral ground, is {elo.value:+z.0f} Elo "
        f"({interval(elo.lower, elo.upper, '+z.0f')}): between equals, the side at home wins "
        f"{1 / (1 + 10 ** (-elo.value / 400)):.0%} of decided contests."
    )
    sureness = sureness_of(elo.lower, elo.upper)
    headline = "No home advantage shows" if sureness == "unsure" else f"{elo.value:+.0f} Elo"
    question = "What is being at home worth?"
    return Answer(question, headline, detail, 0.6, sureness, tables=("covariates",), topic="Home")
