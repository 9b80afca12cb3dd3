"""A RegressionFit as rows of tidy tables, in log odds and in Elo."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95, Estimate
from whatwins.stats.logistic import LogisticFit
from whatwins.studies.shared.regression.fitting import RegressionFit

Row = dict[str, Any]


class Extremes(NamedTuple):
    low: Row
    high: Row


def rows_of(columns: Mapping[str, Any]) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def wald_columns(terms: Sequence[str], fit: LogisticFit) -> dict[str, Any]:
    """Each term's estimate, with its classical interval and test."""
    log_odds = Estimate.normal(fit.estimate, fit.std_error)
    return {
        "term": terms,
        **log_odds.columns(),
        "statistic": fit.estimate / fit.std_error,
        "p_value": log_odds.p_value,
        **in_elo(fit.estimate, fit.std_error).named("elo"),
    }


def effects_of(regression: RegressionFit) -> list[Row]:
    """A row for each term. The `elo` of `rating` is its slope as a share of the rating formula's.

    `wider_elo_lower` and `wider_elo_upper` bound the wider of the two intervals, which findings quote.
    """
    estimate, error = regression.fit.estimate, regression.fit.std_error
    variance = np.diag(regression.clustered)
    # Rounding is all that is left of the variance when a term's games form one cluster.
    clustered_error = np.sqrt(np.where(variance > 1e-10 * error**2, variance, np.nan))
    terms, wider_error = regression.model.terms, np.fmax(error, clustered_error)
    nonzero = np.rint(regression.fit.design.nonzero).astype(np.int64)
    columns = dict(
        wald_columns(terms, regression.fit),
        clustered_std_error=clustered_error,
        **in_elo(estimate, clustered_error).bounds("clustered_elo_"),
        games=np.where(np.array(terms) == "rating", regression.games, nonzero),
        status=regression.fit.status,
        **in_elo(estimate, wider_error).bounds("wider_elo_"),
    )
    return rows_of(columns)


def in_elo(log_odds: Any, std_error: Any) -> Estimate:
    return Estimate.normal(ELO_PER_LOG_ODDS * log_odds, ELO_PER_LOG_ODDS * std_error)


def wider_interval(effect: Any) -> tuple[float, float]:
    """Of a row of effects, in Elo."""
    return float(effect["wider_elo_lower"]), float(effect["wider_elo_upper"])


def is_clear(effect: Any, among: int = 1) -> bool:
    """Whether a row of effects differs from zero, allowing for a search `among` so many rows."""
    lower, upper = wider_interval(effect)
    return bool(abs(effect["elo"]) * 2 * Z_95 > -ndtri(0.025 / among) * (upper - lower))


def differing_extremes(groups: Sequence[Row], value: str = "elo", among: int = 1) -> Extremes | None:
    """The rows most clearly below and above the others, if the groups differ by Cochran's test at 1%.

    The largest estimates are not always those, since they tend to be the noisiest.
    """
    groups = [group for group in groups if not np.isnan(group[value])]
    if len(groups) < 2:
        return None
    values, uppers = np.array([(group[value], group[f"wider_{value}_upper"]) for group in groups]).T
    error = (uppers - values) / Z_95
    surprise = (values - np.average(values, weights=error**-2)) / error
    if chdtrc(len(groups) - 1, np.sum(surprise**2)) >= 0.01 / among:
        return None
    return Extremes(groups[surprise.argmin()], groups[surprise.argmax()])


def ratio_interval(regression: RegressionFit, top: np.ndarray, bottom: np.ndarray) -> tuple[float, float]:
    """For the ratio of two weighted sums of the terms, each with weights (K), by Fieller's method: the
    ratios r for which a test of top - r * bottom = 0 passes at 5%, classical or clustered.

    NaN when the bottom may be zero, for those ratios then have no bounds.
    """
    used = (top != 0) | (bottom != 0)
    weights = np.array([top, bottom])[:, used]
    sums, ends = weights @ regression.fit.estimate[used], []
    for covariance in (regression.fit.covariance, regression.clustered):
        form = np.outer(sums, sums) - Z_95**2 * weights @ covariance[np.ix_(used, used)] @ weights.T
        if form[1, 1] <= 0:
            return np.nan, np.nan
        if (discriminant := form[0, 1] ** 2 - form[0, 0] * form[1, 1]) >= 0:
            ends += [(form[0, 1] + side * np.sqrt(discriminant)) / form[1, 1] for side in (-1, 1)]
    return min(ends, default=np.nan), max(ends, default=np.nan)
