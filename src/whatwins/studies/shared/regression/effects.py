"""A Regression as tidy tables, in log odds and in Elo."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.logistic import ESTIMATED, LogisticFit
from whatwins.stats.measurement_error import without_noise
from whatwins.studies.shared.regression.fitting import Regression
from whatwins.studies.shared.regression.settings import RegressionSettings

Z_95 = float(ndtri(0.975))


def wald_table(terms: Sequence[str], fit: LogisticFit) -> pd.DataFrame:
    """Each term's estimate, with its classical interval and test."""
    estimate, error = fit.estimate, fit.std_error
    return pd.DataFrame(
        {
            "term": terms,
            "estimate": estimate,
            "std_error": error,
            "lower": estimate - Z_95 * error,
            "upper": estimate + Z_95 * error,
            "statistic": estimate / error,
            "p_value": 2 * ndtr(-np.abs(estimate / error)),
            **in_elo(estimate, error),
        }
    )


def effects_table(regression: Regression) -> pd.DataFrame:
    """A row for each term. The `elo` of `rating` is its slope as a share of the nominal slope."""
    estimate, error = regression.fit.estimate, regression.fit.std_error
    variance = np.diag(regression.clustered)
    # Rounding is all that is left of the variance when a term's games form one cluster.
    clustered_error = np.sqrt(np.where(variance > 1e-10 * error**2, variance, np.nan))
    terms = regression.model.terms
    return wald_table(terms, regression.fit).assign(
        clustered_std_error=clustered_error,
        clustered_elo_lower=ELO_PER_LOG_ODDS * (estimate - Z_95 * clustered_error),
        clustered_elo_upper=ELO_PER_LOG_ODDS * (estimate + Z_95 * clustered_error),
        games=np.where(np.array(terms) == "rating", regression.games, regression.term_games),
        status=regression.fit.status,
    )


def in_elo(estimate: np.ndarray, error: np.ndarray, name: str = "elo") -> dict[str, np.ndarray]:
    """Log odds as three columns: the value in Elo and the bounds of its 95% interval."""
    return {
        name: ELO_PER_LOG_ODDS * estimate,
        f"{name}_lower": ELO_PER_LOG_ODDS * (estimate - Z_95 * error),
        f"{name}_upper": ELO_PER_LOG_ODDS * (estimate + Z_95 * error),
    }


def rating_noise_table(regression: Regression, settings: RegressionSettings) -> pd.DataFrame:
    """Each term's value had the ratings been exact, for several sizes of their error.

    `noise` is the standard deviation of one player's rating error; `shift` is the change in `elo`.
    """
    fit = regression.fit
    estimated = np.array(fit.status) == ESTIMATED
    tables = []
    for noise in sorted({settings.rating_noise * share for share in (0, 0.5, 1, 1.5)}):
        corrected = np.full(len(estimated), np.nan)
        if estimated[0]:
            moments = regression.design_mean, regression.design_covariance
            corrected[estimated] = without_noise(fit.solution, *moments, 0, 2 * noise**2)[estimated]
        elo, shift = ELO_PER_LOG_ODDS * corrected, ELO_PER_LOG_ODDS * (corrected - fit.estimate)
        tables.append(
            pd.DataFrame({"noise": noise, "term": regression.model.terms, "elo": elo, "shift": shift})
        )
    return pd.concat(tables, ignore_index=True)
