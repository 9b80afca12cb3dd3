"""How far off the ratings are, and what the values would be if they were exact."""

from dataclasses import dataclass

import numpy as np

from whatwins.stats.elo import ELO_PER_LOG_ODDS, LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Estimate
from whatwins.stats.logistic import ESTIMATED
from whatwins.stats.measurement_error import reliability, without_noise
from whatwins.studies.shared.regression.fitting import Formula, RegressionFit, Row, fit_counts, rows_of
from whatwins.studies.shared.regression.rows import Grouping, Rows

# Berserk flattens the slope too, and is no fault of the ratings.
# Ratings predict the score, so dropping draws would steepen the slope and hide the noise.
NOISE_COUNTS = Grouping(("points", "gap"), {"any_berserk": False})

_LEAST_RELIABILITY = 0.5
_WIDEST_USEFUL_SLOPE = 0.5  # an interval, as a share of the rating formula's slope


@dataclass(frozen=True)
class RatingNoise:
    """The standard deviation of one player's rating error, in `points`, with its 95% interval.

    `gap_variance` is that of the rating gaps, of which estimated noise is a part. It is None for noise that
    the user gave, which is added to the ratings as they are.
    When the games give no estimate, `points` is NaN and `why_unknown` says why.
    The `uncorrected` terms follow the ratings as shown, not skill, which the correction cannot allow for.
    """

    points: float
    lower: float = np.nan
    upper: float = np.nan
    gap_variance: float | None = None
    why_unknown: str = ""
    uncorrected: tuple[str, ...] = ()

    @property
    def settings(self) -> dict[str, object]:
        return {
            "rating_noise": None if self.why_unknown else self.points,
            "rating_noise_estimated": self.gap_variance is not None,
        }

    def corrected(self, regression: RegressionFit, points: float) -> np.ndarray:
        """Each term in Elo, had ratings that are off by `points` been exact."""
        fit, variance = regression.fit, 2 * points**2
        share = 1 - variance / self.gap_variance if self.gap_variance else 1
        if fit.status[0] != ESTIMATED or not share > 0:
            return np.full(len(fit.estimate), np.nan)
        # The true gap is `share` times the rated one, plus an error that is independent of the rated one.
        values = without_noise(fit.solution, fit.design.mean, fit.design.covariance, 0, variance / share)
        values[0] /= share
        blank = np.isnan(fit.estimate) | np.isin(regression.model.terms, self.uncorrected)
        return np.where(blank, np.nan, ELO_PER_LOG_ODDS * values)

    def with_corrections(self, effects: list[Row], regression: RegressionFit) -> list[Row]:
        """The `effects` with corrected values, whose intervals include the doubt about the noise."""
        value = self.corrected(regression, self.points)
        margin = [effect["wider_elo_upper"] - effect["elo"] for effect in effects]
        ends = [value, value]
        if self.gap_variance:
            ends = [self.corrected(regression, points) for points in (self.lower, self.upper)]
        corrected = {
            "corrected_elo": value,
            "corrected_elo_lower": value - np.hypot(margin, value - np.minimum(*ends)),
            "corrected_elo_upper": value + np.hypot(margin, value - np.maximum(*ends)),
        }
        return [effect | more for effect, more in zip(effects, rows_of(corrected), strict=True)]

    def by_noise(self, regression: RegressionFit) -> list[Row]:
        """Each term's value for several sizes of `noise`; `shift` is the change in `elo`."""
        terms, plain = regression.model.terms, ELO_PER_LOG_ODDS * regression.fit.estimate
        return [
            {"noise": points, "term": term, "elo": elo, "shift": elo - uncorrected}
            for points in sorted({np.nan_to_num(self.points) * share for share in (0, 0.5, 1, 1.5)})
            for term, elo, uncorrected in zip(terms, self.corrected(regression, points), plain, strict=True)
        ]


def rating_noise(counts: Rows, main: RegressionFit, given: float | None) -> RatingNoise:
    """The figure `given`, or the noise that explains why the rating slope falls short of the formula's.

    `counts` are by NOISE_COUNTS. The slope's interval is widened as clustering widens that of `main`.
    """
    if given is not None:
        return RatingNoise(given)
    fit = fit_counts(Formula(), counts)
    slope = Estimate.normal(fit.estimate[0], main.widening[0] * fit.std_error[0])
    variance = float(fit.design.covariance[0, 0])
    if not (slope.upper - slope.lower) * ELO_PER_LOG_ODDS <= _WIDEST_USEFUL_SLOPE:
        return RatingNoise(np.nan, gap_variance=variance, why_unknown="too few games have unequal ratings")
    # The steeper the slope, the less the noise.
    shares = reliability(np.array([slope.value, slope.upper, slope.lower]), LOG_ODDS_PER_ELO, variance)
    if shares[0] < _LEAST_RELIABILITY:
        return RatingNoise(np.nan, gap_variance=variance, why_unknown="the ratings say little about results")
    points, lower, upper = np.sqrt(np.maximum(1 - shares, 0).round(12) * variance / 2).tolist()
    return RatingNoise(points, lower, upper, variance)
