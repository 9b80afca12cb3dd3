"""Fit White's win to the rating gap and other terms, with errors that link games sharing a player."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from whatwins.stats.clustering import DyadicMeat, Links, PartSums
from whatwins.stats.logistic import LogisticFit, MapParts, Trials, fit_in_parts, fit_logistic
from whatwins.studies.shared.regression.counting import Grouping, Rows
from whatwins.studies.shared.regression.rows import DRAW, Block, GameRows, Name
from whatwins.studies.shared.settings import RegressionSettings

OTHER = "other"

# Beyond this many games, pairs of players are followed from part to part only in a sample.
_GAMES_OF_FOLLOWED_PAIRS = 1_000_000


@dataclass(frozen=True)
class Factor:
    """A term for each of the named `levels` of a column, and `other` for the rest."""

    column: str
    levels: Mapping[str, int]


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

    @property
    def grouping(self) -> Grouping:
        factor = [self.factor.column] if self.factor else []
        return Grouping(("points", "gap", *factor, *self.numeric.values()), self.where)

    def design(self, rows: Rows, places: np.ndarray) -> np.ndarray:
        def column(name: str) -> np.ndarray:
            return rows[name].take(places)

        levels = []
        if self.factor:
            values = column(self.factor.column)
            levels = [values == level for level in self.factor.levels.values()]
        rest = ~np.any(levels, axis=0) if levels else np.ones(len(places), bool)
        columns = [column("gap").astype(np.int16), *levels, rest, *map(column, self.numeric.values())]
        return np.array(columns, np.result_type(*{one.dtype for one in columns})).T

    def places(self, rows: Rows, settings: RegressionSettings) -> np.ndarray:
        """Of the games that are fitted."""
        places = self.grouping.places(rows)
        return places[fitted_places(rows["points"][places], settings)]


@dataclass(frozen=True)
class RegressionFit:
    """A fitted Formula. The covariance `clustered` (K, K) is NaN where it is not known."""

    model: Formula
    fit: LogisticFit
    clustered: np.ndarray

    @property
    def games(self) -> int:
        return round(self.fit.design.trials)

    @property
    def widening(self) -> np.ndarray:
        """How many times wider than the classical one clustering makes each term's interval; at least 1."""
        return np.sqrt(np.fmax(np.diag(self.clustered) / np.diag(self.fit.covariance), 1))


def regress(
    games: GameRows, models: Mapping[Name, Formula], settings: RegressionSettings
) -> dict[Name, RegressionFit]:
    """Fit all the models, with clustered errors. Those that are counted share two passes over the games."""
    counts = games.count({name: model.grouping for name, model in models.items() if not model.game_by_game})
    fits = [
        _unclustered(model, fit_in_parts(trials_of(games, model, settings)))
        if model.game_by_game
        else fit_counts(model, counts.pop(name), settings)
        for name, model in models.items()
    ]

    hub = games.dominant_player.id if games.dominant_player else None
    pair_sampling = -(-games.selection.games // _GAMES_OF_FOLLOWED_PAIRS)
    meats = [DyadicMeat(len(model.terms), pair_sampling) for model in models.values()]
    for sums in games.map(partial(_score_sums, fits, settings, hub, pair_sampling)):
        for meat, part in zip(meats, sums, strict=True):
            meat.add(part)
    return {
        name: replace(regression, clustered=regression.fit.sandwich(meat.total()))
        for name, regression, meat in zip(models, fits, meats, strict=True)
    }


def fit_counts(model: Formula, counts: Rows, settings: RegressionSettings) -> RegressionFit:
    """Fit counts with the columns of `model.grouping` and `games`. The fit has no clustered errors."""
    places = fitted_places(counts["points"], settings)
    design, games = model.design(counts, places), counts["games"][places]
    return _unclustered(model, fit_logistic(design, games * counts["points"][places] / 2, games))


def fitted_games(counts: Rows, settings: RegressionSettings) -> int:
    return int(counts["games"][fitted_places(counts["points"], settings)].sum())


def trials_of(games: GameRows, model: Formula, settings: RegressionSettings) -> MapParts:
    def on_block(function: Callable[[Trials], Any], block: Block) -> Any:
        places = model.places(block.rows, settings)
        ones, zeros = np.ones(len(places)), np.zeros(len(places))
        return function(
            Trials(model.design(block.rows, places), block.rows["points"][places] / 2, ones, zeros)
        )

    return lambda function: games.map(partial(on_block, function))


def _unclustered(model: Formula, fit: LogisticFit) -> RegressionFit:
    return RegressionFit(model, fit, np.full_like(fit.covariance, np.nan))


def fitted_places(points: np.ndarray, settings: RegressionSettings) -> np.ndarray:
    return np.arange(len(points)) if settings.drawn_games == "half" else np.flatnonzero(points != DRAW)


def _score_sums(
    fits: list[RegressionFit], settings: RegressionSettings, hub: int | None, pair_sampling: int, block: Block
) -> list[PartSums]:
    links = Links(block.players, block.sides, hub, pair_sampling)
    points = block.rows["points"]
    sums = []
    for regression in fits:
        places = regression.model.places(block.rows, settings)
        design = regression.model.design(block.rows, places)
        residuals = regression.fit.residuals(design, points[places] / 2)
        sums.append(links.sums(design, residuals, places))
    return sums
