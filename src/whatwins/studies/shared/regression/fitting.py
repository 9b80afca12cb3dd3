"""Fit White's win to the rating gap and other terms, with errors that link games sharing a player.

A fit's `effects` are rows of a tidy table, in log odds and in Elo.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from whatwins.memory import room_in
from whatwins.stats.clustering import DyadicMeat, Links, PartSums
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95, Estimate
from whatwins.stats.logistic import LogisticFit, MapParts, Trials, fit_in_parts, fit_logistic
from whatwins.studies.shared.regression.rows import FITTED, Block, GameRows, Grouping, Name, Rows

Row = dict[str, Any]
# For the games at some places, the terms (M, K) and the residuals (M) whose products are their scores.
Scores = Callable[[Rows, np.ndarray], tuple[np.ndarray, np.ndarray]]

OTHER = "other"
FEWEST_IN_A_GROUP = 100

_WITHIN_FOR = {
    "elo": "within_elo",
    "wider_elo_lower": "within_lower",
    "wider_elo_upper": "within_upper",
    **{name: f"within_{name}" for name in ("pawns", "pawns_lower", "pawns_upper")},
}

_SHARE_OF_ROOM, _BYTES_TO_SUM_A_SCORE = 0.125, 16


@dataclass(frozen=True)
class Factor:
    """A term for each of the named `levels` of a column, and `other` for the rest.

    It is chosen by one `side`: 0 for White and 1 for Black.
    """

    column: str
    levels: Mapping[str, int]
    side: int = 0


@dataclass(frozen=True)
class Formula:
    """The terms are `rating`, then the `factor`'s or else `white`, then those that `numeric` maps to
    columns. Only the games whose columns have the values in `where` are fitted.

    Games with equal rows are counted first, which needs columns of small integers, unless `game_by_game`.
    """

    numeric: Mapping[str, str] = field(default_factory=dict)
    factor: Factor | None = None
    where: Mapping[str, int] = field(default_factory=dict)
    game_by_game: bool = False

    @property
    def terms(self) -> list[str]:
        return ["rating", *([*self.factor.levels, OTHER] if self.factor else ["white"]), *self.numeric]

    def grouping(self, *by: str) -> Grouping:
        """What to count for a fit, or for one in each group `by` other columns."""
        factor = [self.factor.column] if self.factor else []
        return Grouping((*by, "points", "gap", *factor, *self.numeric.values()), {**FITTED, **self.where})

    def design(self, rows: Rows, places: np.ndarray) -> np.ndarray:
        levels = []
        if self.factor:
            values = rows[self.factor.column].take(places)
            levels = [values == level for level in self.factor.levels.values()]
        rest = ~np.any(levels, axis=0) if levels else np.ones(len(places), bool)
        numeric = [rows[name].take(places) for name in self.numeric.values()]
        columns = [rows["gap"].take(places).astype(np.int16), *levels, rest, *numeric]
        return np.array(columns, np.result_type(*{one.dtype for one in columns})).T


@dataclass(frozen=True)
class RegressionFit:
    """A fitted Formula. The covariance `clustered` (K, K) is NaN where it is not known.

    `within` has the same terms' values within players, if `with_within` could fit them. Sentences and
    charts give those if it `quotes_within`, which it does not under a preset: that asks for a post's figures.
    """

    model: Formula
    fit: LogisticFit
    clustered: np.ndarray
    within: "RegressionFit | None" = None
    quotes_within: bool = False

    @property
    def games(self) -> int:
        return round(self.fit.design.trials)

    @property
    def widening(self) -> np.ndarray:
        """How many times wider than the classical one clustering makes each term's interval; at least 1."""
        return np.sqrt(np.fmax(np.diag(self.clustered) / np.diag(self.fit.covariance), 1))

    def effects(self) -> list[Row]:
        """A row for each term. The `elo` of `rating` is its slope as a share of the rating formula's.

        `wider_elo_lower` and `wider_elo_upper` bound the wider of the two intervals, which findings quote.
        """
        terms, estimate, error = self.model.terms, self.fit.estimate, self.fit.std_error
        variance = np.diag(self.clustered)
        # Rounding is all that is left of the variance when a term's games form one cluster.
        clustered_error = np.sqrt(np.where(variance > 1e-10 * error**2, variance, np.nan))
        nonzero = np.rint(self.fit.design.nonzero).astype(np.int64)
        columns = dict(
            wald_columns(terms, self.fit),
            clustered_std_error=clustered_error,
            **in_elo(estimate, clustered_error).bounds("clustered_elo_"),
            games=np.where(np.array(terms) == "rating", self.games, nonzero),
            status=self.fit.status,
            **in_elo(estimate, np.fmax(error, clustered_error)).bounds("wider_elo_"),
        )
        return rows_of(columns)

    def effects_with_within(self) -> list[Row]:
        """The `effects`, each also with its value within players and the wider interval, or NaN.

        `within` says that this is the value to quote.
        """
        if self.within is None:
            missing = Estimate().named("within_elo", "within_") | {"within": False}
            return [effect | missing for effect in self.effects()]
        fit = self.within.fit
        columns = in_elo(fit.estimate, fit.std_error * self.within.widening).named("within_elo", "within_")
        columns["within"] = (np.isfinite(fit.estimate) & self.quotes_within).tolist()
        return [effect | more for effect, more in zip(self.effects(), rows_of(columns), strict=True)]

    def total(self, weights: np.ndarray) -> Estimate:
        """The sum of the terms with these `weights` (K), in Elo, with the wider interval."""
        (value,), covariances = self._sums(weights)
        return in_elo(value, np.sqrt(np.fmax(*covariances).item()))

    def ratio(self, top: np.ndarray, bottom: np.ndarray) -> Estimate:
        """Of two weighted sums of the terms, by Fieller's method: its interval has the ratios r for which
        a test of top - r * bottom = 0 passes at 5%, classical or clustered.

        NaN when the bottom may be zero, for those ratios then have no bounds.
        """
        sums, covariances = self._sums(top, bottom)
        ends = []
        for covariance in covariances:
            form = np.outer(sums, sums) - Z_95**2 * covariance
            if form[1, 1] <= 0:
                return Estimate()
            if (discriminant := form[0, 1] ** 2 - form[0, 0] * form[1, 1]) >= 0:
                ends += [(form[0, 1] + side * np.sqrt(discriminant)) / form[1, 1] for side in (-1, 1)]
        return Estimate(sums[0] / sums[1], lower=min(ends), upper=max(ends)) if ends else Estimate()

    def _sums(self, *weights: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Weighted sums of the terms, and their classical and clustered covariance."""
        used = np.any(weights, axis=0)  # the other terms may be NaN
        matrix = np.array(weights)[:, used]
        covariances = [one[np.ix_(used, used)] for one in (self.fit.covariance, self.clustered)]
        return matrix @ self.fit.estimate[used], [matrix @ one @ matrix.T for one in covariances]


def regress(games: GameRows, models: Mapping[Name, Formula]) -> dict[Name, RegressionFit]:
    """Fit all the models, with clustered errors. Those that are counted share two passes over the games."""
    counts = games.count({name: model.grouping() for name, model in models.items() if not model.game_by_game})
    fits = {}
    for name, model in models.items():
        if model.game_by_game:
            fits[name] = fit_in_parts(trials_of(games, model))
        else:
            fits[name] = fit_counts(model, counts.pop(name))

    meats = clustered_meats(
        games, {name: (model, partial(_scores, model, fits[name])) for name, model in models.items()}
    )
    return {name: RegressionFit(models[name], fit, fit.sandwich(meats[name])) for name, fit in fits.items()}


def clustered_meats(games: GameRows, scores: Mapping[Name, tuple[Formula, Scores]]) -> dict[Name, np.ndarray]:
    """The covariance (K, K) of each model's scores, allowing for games that share a player.

    It takes as few passes as there is room for the sums of every player and followed pair.
    """
    if not scores:
        return {}
    room = room_in(games.selection.database.memory_bytes) * _SHARE_OF_ROOM
    terms = max(len(model.terms) for model, _ in scores.values())
    sums = terms * (games.clusters.players + len(games.clusters.followed_pairs))
    at_once, listed = max(int(room / (_BYTES_TO_SUM_A_SCORE * sums)), 1), list(scores.items())
    meats: dict[Name, np.ndarray] = {}
    for start in range(0, len(listed), at_once):
        meats |= _meats_in_one_pass(games, dict(listed[start : start + at_once]))
    return meats


def _meats_in_one_pass(
    games: GameRows, scores: Mapping[Name, tuple[Formula, Scores]]
) -> dict[Name, np.ndarray]:
    hub = games.dominant_player.id if games.dominant_player else None
    _, pair_sampling, followed = games.clusters
    meats = {name: DyadicMeat(len(model.terms), pair_sampling) for name, (model, _) in scores.items()}
    for sums in games.map(partial(_score_sums, scores, hub, followed)):
        for name, part in sums.items():
            meats[name].add(part)
    return {name: meat.total() for name, meat in meats.items()}


def fit_counts(model: Formula, counts: Rows) -> LogisticFit:
    """Fit counts with the columns of `model.grouping` and `games`."""
    games = counts["games"]
    return fit_logistic(model.design(counts, np.arange(len(games))), games * counts["points"] / 2, games)


def fit_groups(overall: RegressionFit, groups: Iterable[tuple[Name, Rows]]) -> dict[Name, RegressionFit]:
    """The `overall` model for the counts of each group that has enough games.

    For clustered errors, a group's own are widened as those of the overall fit are.
    """
    model, widening = overall.model, np.outer(overall.widening, overall.widening)
    fits = {}
    for name, counts in groups:
        if counts["games"].sum() >= FEWEST_IN_A_GROUP:
            fit = fit_counts(model, counts)
            fits[name] = RegressionFit(model, fit, fit.covariance * widening)
    return fits


def trials_of(games: GameRows, model: Formula) -> MapParts:
    def on_block(function: Callable[[Trials], Any], block: Block) -> Any:
        places = model.grouping().places(block.rows)
        design, scores = model.design(block.rows, places), block.rows["points"][places] / 2
        return function(Trials(design, scores, np.ones(len(places)), np.zeros(len(places))))

    return lambda function: games.map(partial(on_block, function))


def _scores(
    model: Formula, fit: LogisticFit, rows: Rows, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    design = model.design(rows, places)
    return design, fit.residuals(design, rows["points"][places] / 2)


def _score_sums(
    scores: Mapping[Name, tuple[Formula, Scores]], hub: int | None, followed: np.ndarray, block: Block
) -> dict[Name, PartSums]:
    links = Links(block.players, block.sides, followed, hub)
    sums = {}
    for name, (model, scores_of) in scores.items():
        places = model.grouping().places(block.rows)
        sums[name] = links.sums(*scores_of(block.rows, places), places)
    return sums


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


def in_elo(log_odds: Any, std_error: Any) -> Estimate:
    return Estimate.normal(ELO_PER_LOG_ODDS * log_odds, ELO_PER_LOG_ODDS * std_error)


def wider_interval(effect: Any) -> tuple[float, float]:
    """Of a row of effects, in Elo."""
    return float(effect["wider_elo_lower"]), float(effect["wider_elo_upper"])


def has_within(effect: Any) -> bool:
    return not np.isnan(effect.get("within_elo", np.nan))


def is_within(effect: Any) -> bool:
    """Whether a row of effects is quoted by its value within players."""
    return bool(effect.get("within", False))


def as_quoted(effect: Row) -> Row:
    """A row of effects as sentences and charts give it: within players, where it `is_within`."""
    if not is_within(effect):
        return effect
    return effect | {plain: effect[within] for plain, within in _WITHIN_FOR.items() if within in effect}


def quoted_table(effects: pd.DataFrame) -> pd.DataFrame:
    """Each row `as_quoted`."""
    if "within" not in effects:
        return effects
    return quoting(effects, {plain: within for plain, within in _WITHIN_FOR.items() if within in effects})


def quoting(table: pd.DataFrame, within_for: Mapping[str, str], flag: str = "within") -> pd.DataFrame:
    """Where the column `flag` is true, each plain column takes the value of its twin within players."""
    quoted = table[flag].astype(bool)
    return table.assign(
        **{plain: table[within].where(quoted, table[plain]) for plain, within in within_for.items()}
    )


def is_clear(effect: Any, among: int = 1) -> bool:
    """Whether a row of effects differs from zero, allowing for a search `among` so many rows."""
    lower, upper = wider_interval(effect)
    return bool(abs(effect["elo"]) * 2 * Z_95 > -ndtri(0.025 / among) * (upper - lower))


class Extremes(NamedTuple):
    low: Row
    high: Row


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
