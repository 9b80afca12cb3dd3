"""How some of a player's games differ from the rest, with errors that let related games be alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from whatwins.stats.elo import ELO_PER_LOG_ODDS, LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Z_95

FEWEST_GAMES = 20
FEWEST_SESSIONS = 5

# A weak prior on every term, in log odds, which keeps a fit to a handful of games finite.
_PRIOR_SPREAD = 4.0
# Scaled by this, a correction to the slope of the rating gap has a prior spread of 0.5.
_SLOPE_SCALE = 0.5 / _PRIOR_SPREAD
_LEAST_INFORMATION = 1.0  # that of four even games
_LEAST_DISPERSION = 0.5
_MOST_STEPS = 50


class Effect(NamedTuple):
    """NaN where the games cannot tell."""

    elo: float = np.nan
    std_error: float = np.nan

    @property
    def lower(self) -> float:
        return self.elo - Z_95 * self.std_error

    @property
    def upper(self) -> float:
        return self.elo + Z_95 * self.std_error

    def as_columns(self) -> dict[str, float]:
        return {"elo": self.elo, "lower": self.lower, "upper": self.upper}


class Baseline:
    """A logistic fit of the player's score, a draw counting one half, on `controls` and `offset`.

    Each of `clusterings` numbers the games that may be alike, such as those of a session. The variance of
    a comparison is the largest of theirs and that of independent games.
    """

    def __init__(
        self,
        score: np.ndarray,
        controls: Sequence[np.ndarray | pd.Series],
        offset: np.ndarray,
        clusterings: Sequence[np.ndarray],
        start: np.ndarray | None = None,
    ) -> None:
        self.score, self.offset, self.clusterings = score, offset, clusterings
        self.controls = design = np.array(controls, float).reshape(len(controls), len(score)).T
        self.terms = np.zeros(len(controls)) if start is None else start
        prior = np.eye(len(controls)) / _PRIOR_SPREAD**2
        for _ in range(_MOST_STEPS):
            self.log_odds = offset + design @ self.terms
            chance = 1 / (1 + np.exp(-self.log_odds))  # several times faster than expit
            self.residuals, self._weights = score - chance, chance * (1 - chance)
            self._inverse = np.linalg.inv((design.T * self._weights) @ design + prior)
            step = self._inverse @ (self.residuals @ design - prior @ self.terms)
            longest = np.abs(step).max(initial=0)
            if longest < 1e-4:
                break
            self.terms = self.terms + step / max(longest, 1)
        # Draws make scores vary less than wins and losses would.
        self._dispersion = max(
            self.residuals @ self.residuals / max(self._weights.sum(), 1), _LEAST_DISPERSION
        )

    @classmethod
    def of(cls, games: pd.DataFrame) -> "Baseline":
        """Allows for the rating gap, colour, the opponent's berserk, and how each pool rates the player."""
        gap = (games["rating"] - games["opponent_rating"]).to_numpy(float) * LOG_ODDS_PER_ELO
        pool = pd.factorize(games["pool"])[0]
        sizes = np.bincount(pool[pool >= 0])
        others = np.argsort(-sizes, kind="stable")[1:]
        pools = [pool == other for other in others if sizes[other] >= FEWEST_GAMES]
        controls = [np.ones(len(games)), _SLOPE_SCALE * gap, games["is_white"] - 0.5, *pools]
        if games["opponent_berserk"].any():
            controls.append(games["opponent_berserk"])
        return cls(games["score"].to_numpy(float), controls, gap, clusterings_of(games))

    def adding(self, *columns: np.ndarray | pd.Series) -> "Baseline":
        controls = [*self.controls.T, *columns]
        start = np.append(self.terms, np.zeros(len(columns)))
        return Baseline(self.score, controls, self.offset, self.clusterings, start)

    def within(self, rows: np.ndarray, *controls: np.ndarray, free_slope: bool = True) -> "Baseline":
        """A fit to `rows` alone with no intercept, so that it treats the player and their opponents alike.

        Its `overall` effect is then how much better the player does in such games than the opponents do.
        """
        edge = self.log_odds[rows]
        columns = [control[rows] for control in controls]
        if free_slope:
            columns.append(_SLOPE_SCALE * edge)
        return Baseline(self.score[rows], columns, edge, [one[rows] for one in self.clusterings])

    def among(self, rows: np.ndarray) -> "Baseline":
        """A fit to `rows` alone, at their own level, for comparing some of them with the others."""
        return self.within(rows, np.ones(len(self.score)), free_slope=False)

    def p_value(self, marked: np.ndarray) -> float:
        """Two-sided, by the score test, which a few long sessions cannot mislead. 1 if too few games."""
        unexplained = self._unexplained(marked)
        if unexplained is None:
            return 1.0
        return float(2 * ndtr(-abs(unexplained @ self.residuals) / np.sqrt(self._variance(unexplained))))

    def effect(self, marked: np.ndarray) -> Effect:
        """Of being among the `marked` games, rather than among others that the controls make like them."""
        if self._unexplained(marked) is None:
            return Effect()
        fit = self.adding(marked)
        influence = fit.controls @ fit._inverse[-1]
        return Effect(fit.terms[-1] * ELO_PER_LOG_ODDS, np.sqrt(fit._variance(influence)) * ELO_PER_LOG_ODDS)

    def overall(self) -> Effect:
        return self.effect(np.ones(len(self.score), bool))

    def _unexplained(self, marked: np.ndarray) -> np.ndarray | None:
        """What the controls leave of `marked`, or None if that is too little to go on."""
        sessions = self.clusterings[0][marked]
        if len(sessions) < FEWEST_GAMES or (sessions[1:] != sessions[:-1]).sum() + 1 < FEWEST_SESSIONS:
            return None
        left = marked - self.controls @ (self._inverse @ ((self._weights * marked) @ self.controls))
        return left if left**2 @ self._weights >= _LEAST_INFORMATION else None

    def _variance(self, weights: np.ndarray) -> float:
        """Of the sum of `weights` times the residuals."""
        weighted = weights * self.residuals
        sums = (np.bincount(clusters, weighted) for clusters in self.clusterings)
        return max(self._dispersion * (weights**2 @ self._weights), *(one @ one for one in sums))


def clusterings_of(games: pd.DataFrame) -> list[np.ndarray]:
    """Form is shared within a session, and a misrated opponent is misrated in every game."""
    return [games["sitting"].to_numpy(), games["opponent"].to_numpy()]


@dataclass(frozen=True)
class Mean:
    """A plain mean, or a difference of two. `errors` holds what each sitting adds to its error."""

    value: float
    errors: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, sittings: np.ndarray, rows: np.ndarray) -> "Mean":
        """Of the values that are marked in `rows`, and are not NaN."""
        rows = rows & ~np.isnan(values)
        values, own, slots = values[rows], sittings[rows], sittings.max() + 1
        mean, sizes = values.mean() if len(values) else np.nan, np.bincount(own, minlength=slots)
        if len(values) < FEWEST_GAMES or np.count_nonzero(sizes) < FEWEST_SESSIONS:
            return cls(mean, np.full(slots, np.nan))
        leverage = sizes / len(values)
        return cls(mean, np.bincount(own, values - mean, slots) / len(values) / (1 - leverage))

    def __sub__(self, other: "Mean") -> "Mean":
        return Mean(self.value - other.value, self.errors - other.errors)

    @property
    def std_error(self) -> float:
        return float(np.sqrt(self.errors @ self.errors))

    def as_columns(self, name: str, prefix: str = "") -> dict[str, float]:
        reach = Z_95 * self.std_error
        return {name: self.value, f"{prefix}lower": self.value - reach, f"{prefix}upper": self.value + reach}


def records(games: pd.DataFrame, groups: Iterable[np.ndarray]) -> list[dict[str, float]]:
    """For each group of rows, the plain counts that a player can check. `expected` is by Elo's formula."""
    score, expected, changes = (games[name].to_numpy() for name in ("score", "expected", "rating_change"))
    return [_record(score[rows], expected[rows], changes[rows]) for rows in groups]


def _record(score: np.ndarray, expected: np.ndarray, changes: np.ndarray) -> dict[str, float]:
    changes = changes[~np.isnan(changes)]
    return {
        "games": len(score),
        "wins": np.count_nonzero(score == 1),
        "draws": np.count_nonzero(score == 0.5),
        "losses": np.count_nonzero(score == 0),
        "score": score.mean(),
        "expected": expected.mean(),
        "rating_change": changes.sum() if len(changes) else np.nan,
    }
