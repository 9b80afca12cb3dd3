"""`calibration` for a contest table: how well ratings foretell results, and what else does."""

import numpy as np
import pandas as pd
from scipy.special import expit

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.selection import Selection
from whatwins.result import Answer, FunnelStep, Result
from whatwins.stats.estimate import Estimate
from whatwins.stats.logistic import ESTIMATED
from whatwins.studies.calibration.settings import CalibrationSettings
from whatwins.studies.momentum.contests.covariates import covariate_effects, fit_ratings
from whatwins.studies.momentum.contests.league import load_contests
from whatwins.studies.shared.forecasts import forecast_table
from whatwins.studies.shared.regression.fitting import wald_columns
from whatwins.text import interval


def study(selection: Selection, settings: CalibrationSettings) -> Result:
    if settings.preset or settings.drawn_games != CalibrationSettings().drawn_games:
        raise UsageError("--preset and --drawn-games are for games of chess, not for a contest table.")
    contests = load_contests(selection)
    rated = contests.rated
    league = rated.league
    fitted = fit_ratings(rated)
    design, fit = fitted.design, fitted.fit
    gap, score = design[:, 0], rated.score[fitted.decided]
    if fit.status[0] != ESTIMATED:
        raise NoAnswerError(
            "Too few decided contests, upsets or unequal ratings to tell how well ratings predict."
        )
    effects = pd.DataFrame(wald_columns(["rating", *league.covariate_names], fit) | {"status": fit.status})
    source = "computed" if league.given_ratings is None else "table's"
    right = ((gap > 0) == (score == 1))[gap != 0]
    share = Estimate.wilson(right.sum(), len(right))
    findings = [
        f"By the {source} ratings before each contest, the higher-rated side wins {share.value:.1%} of "
        f"those decided ({interval(share.lower, share.upper, '.1%')}).",
        _worth_of_a_lead(effects.iloc[0], gap, computed=league.given_ratings is None),
    ]
    headline = f"The higher-rated side wins {share.value:.0%} of decided contests"
    answers = [
        Answer(
            "Do ratings foretell results?", headline, findings[0], 0.4, charts=("forecasts",), topic="Ratings"
        )
    ]
    covariates = covariate_effects(rated, fitted)
    return Result(
        "calibration",
        "How well the ratings predict",
        len(score),
        selection.settings | settings.for_charts | ({} if source == "computed" else {"ratings": "given"}),
        [*contests.funnel, FunnelStep("decided", len(score))],
        findings + covariates.findings,
        contests.warnings,
        {
            "effects": effects,
            "forecasts": forecast_table(expit(design @ fit.solution), score),
            **covariates.tables,
        },
        answers=answers + covariates.answers,
    )


def _worth_of_a_lead(slope: pd.Series, gap: np.ndarray, computed: bool) -> str:
    """A table's own ratings can be on any scale, so the lead is the power of ten nearest their usual gap."""
    lead = 100 if computed else 10 ** np.round(np.log10(np.abs(gap).mean()))
    ratings = " by these running ratings, whose scale is not the ranking's," if computed else ""
    wins, lower, upper = expit(lead * slope[["estimate", "lower", "upper"]].to_numpy(float))
    return (
        f"A side rated {lead:g} higher{ratings} wins {wins:.1%} of decided contests "
        f"({interval(lower, upper, '.1%')}), as one {lead * slope.elo:.0f} Elo ahead would."
    )
