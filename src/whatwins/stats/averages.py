"""Means and differences with intervals that let the games of one session be alike."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

FEWEST_GAMES = 20
POWER_Z = float(ndtri(0.8))
_FEWEST_CLUSTERS = 5


class Difference(NamedTuple):
    """All but `games` are NaN where there are too few games to tell."""

    games: int
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    detectable: float = np.nan  # the smallest that would show four times in five
    p_value: float = np.nan


@dataclass(frozen=True)
class Sample:
    """Arrays with a value for each game, of which the mask `rows` picks those that count."""

    values: np.ndarray
    player: np.ndarray
    cluster: np.ndarray
    rows: np.ndarray

    def where(self, wanted: np.ndarray) -> "Sample":
        return replace(self, rows=self.rows & wanted)

    def means(self, groups: np.ndarray) -> pd.DataFrame:
        """`group`, `games`, `mean`, `lower` and `upper`."""
        table = self._means(groups)
        reach = table.pop("t") * table.pop("error")
        return table.assign(lower=table["mean"] - reach, upper=table["mean"] + reach)

    def shares(self, groups: np.ndarray) -> pd.DataFrame:
        """As `means`, for true or false values, by Wilson's interval at the effective sample size."""
        table = self._means(groups)
        share, variance = table["mean"], table["mean"] * (1 - table["mean"])
        pull = table.pop("t") ** 2 / np.fmin(table["games"], variance / table.pop("error") ** 2)
        middle, reach = share + pull / 2, np.sqrt(pull * variance + pull**2 / 4)
        return table.assign(lower=(middle - reach) / (1 + pull), upper=(middle + reach) / (1 + pull))

    def difference(self, marked: np.ndarray, tries: int = 1, other_error: float = 0) -> Difference:
        """The mean where `marked` minus the mean elsewhere, comparing each player only with themselves.

        The interval and the p-value allow for picking one of `tries`, and for an independent `other_error`.
        """
        player, marked, cluster = self.player[self.rows], marked[self.rows], self.cluster[self.rows]
        games = np.maximum(np.bincount(player), 1)
        side, values = (
            column - (np.bincount(player, column) / games)[player]
            for column in (marked, self.values[self.rows])
        )
        if min((side > 0).sum(), (side < 0).sum()) < FEWEST_GAMES:
            return Difference(len(side))
        estimate = side @ values / (side @ side)
        error, freedom = _error(side / (side @ side), values - estimate * side, cluster)
        if np.isnan(freedom):
            return Difference(len(side))
        error, t = np.hypot(error, other_error), stdtrit(freedom, 1 - 0.025 / tries)
        p_value = min(1, 2 * tries * stdtr(freedom, -abs(estimate) / max(error, 1e-12)))
        return Difference(
            len(side), estimate, estimate - t * error, estimate + t * error, (t + POWER_Z) * error, p_value
        )

    def _means(self, groups: np.ndarray) -> pd.DataFrame:
        rows = []
        for group in np.unique(groups[self.rows]):
            chosen = self.rows & (groups == group)
            values = self.values[chosen].astype(float)
            weights = np.full(len(values), 1 / len(values))
            error, freedom = _error(weights, values - values.mean(), self.cluster[chosen])
            rows.append((group, len(values), values.mean(), error, stdtrit(freedom, 0.975)))
        return pd.DataFrame(rows, columns=["group", "games", "mean", "error", "t"])


def _error(weights: np.ndarray, residuals: np.ndarray, cluster: np.ndarray) -> tuple[float, float]:
    """The clustered standard error of a weighted sum, and its degrees of freedom.

    Where a few clusters hold most of the weight, the plain sandwich is too small. So each is scaled for its
    leverage, and the degrees of freedom are the effective number of clusters, after Bell and McCaffrey.
    """
    starts = np.flatnonzero(np.diff(cluster, prepend=-1))
    leverage = np.add.reduceat(weights**2, starts) / (weights @ weights)
    effective = 1 / (leverage @ leverage)
    if len(weights) < FEWEST_GAMES or effective < _FEWEST_CLUSTERS:
        return np.nan, np.nan
    variance = np.sum(np.add.reduceat(weights * residuals, starts) ** 2 / (1 - leverage))
    return np.sqrt(variance), effective - 1
