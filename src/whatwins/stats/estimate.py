"""The one record for an estimate with its interval."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

Z_95 = float(ndtri(0.975))

Row: TypeAlias = Mapping[Any, Any] | pd.Series


@dataclass(frozen=True)
class Estimate:
    """A `value` with its 95% interval, in any unit. All are NaN where the data cannot tell.

    `p_value` is two-sided, against zero. A posterior has none.
    """

    value: float = math.nan
    std_error: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    p_value: float = math.nan

    @classmethod
    def normal(cls, value: Any, std_error: Any) -> "Estimate":
        """Of one value, or of a whole column: then each field is an array."""
        p_value = 2 * ndtr(-abs(value) / np.where(std_error > 0, std_error, np.nan))
        return cls(value, std_error, value - Z_95 * std_error, value + Z_95 * std_error, p_value)

    @classmethod
    def wilson(cls, successes: Any, trials: Any, quantile: float = Z_95) -> "Estimate":
        """A share, or a column of shares, with Wilson's interval, which holds for rare events too."""
        share = np.divide(successes, trials)
        middle = (successes + quantile**2 / 2) / (trials + quantile**2)
        margin = quantile * np.sqrt(successes * (1 - share) + quantile**2 / 4) / (trials + quantile**2)
        return cls(share, lower=np.maximum(middle - margin, 0), upper=np.minimum(middle + margin, 1))

    @classmethod
    def student(cls, value: float, std_error: float, freedom: float) -> "Estimate":
        """By Student's t with these degrees of `freedom`, for an error that rests on few clusters."""
        margin = stdtrit(freedom, 0.975) * std_error
        p_value = 2 * stdtr(freedom, -abs(value) / std_error) if std_error else math.nan
        return cls(value, std_error, value - margin, value + margin, p_value)

    @classmethod
    def of_row(cls, row: Row) -> "Estimate":
        """The reverse of `columns`."""
        return cls(*(float(row[name]) for name in ("estimate", "std_error", "lower", "upper")))

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def excludes_zero(self) -> bool:
        return bool(self.lower > 0 or self.upper < 0)

    def times(self, factor: float) -> "Estimate":
        """In another unit, or with its sign turned."""
        lower, upper = sorted((factor * self.lower, factor * self.upper))
        error = abs(factor) * self.std_error
        return replace(self, value=factor * self.value, std_error=error, lower=lower, upper=upper)

    def columns(self) -> dict[str, float]:
        """As a table has them."""
        return {"estimate": self.value, "std_error": self.std_error, "lower": self.lower, "upper": self.upper}

    def named(self, name: str, prefix: str | None = None) -> dict[str, Any]:
        """As three columns: `name`, then `name_lower` and `name_upper`, or those with another `prefix`."""
        return {name: self.value, **self.bounds(f"{name}_" if prefix is None else prefix)}

    def bounds(self, prefix: str = "") -> dict[str, Any]:
        return {f"{prefix}lower": self.lower, f"{prefix}upper": self.upper}


def is_clear(row: Row) -> bool:
    """Whether the interval in a table's row excludes zero."""
    return bool(row["lower"] > 0 or row["upper"] < 0)


def in_points(log_odds: Any) -> Any:
    """Percentage points in the chance of winning an otherwise even game, for a number or an array."""
    return 100 * np.tanh(log_odds / 4)
