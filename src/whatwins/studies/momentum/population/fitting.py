"""Fit every focal player by passes over the buckets, each of which is reduced to a few numbers a player."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from whatwins.errors import DataError
from whatwins.games.by_player import Bucket, Buckets, by_player
from whatwins.games.selection import Player, Selection
from whatwins.stats.hierarchical import Mode
from whatwins.stats.hierarchical.approximation import approximate
from whatwins.stats.hierarchical.design import scale_prior
from whatwins.stats.hierarchical.reduction import Guess, joined, reduce_players
from whatwins.stats.hierarchical.surrogate import ScalePrior, Surrogate
from whatwins.studies.momentum.fitting import ApproximateFit
from whatwins.studies.momentum.groups import Subset
from whatwins.studies.momentum.loading import history_columns, player_names
from whatwins.studies.momentum.models import Model, varies
from whatwins.studies.momentum.population.columns import (
    CHECK,
    CONTROL,
    SHARED,
    ColumnSummary,
    FittedColumn,
    Kinds,
    Recipe,
    Written,
    read_design,
)
from whatwins.studies.momentum.quality import Census
from whatwins.studies.momentum.settings import MomentumSettings


@dataclass(frozen=True)
class Population:
    """`written` has, for each model, what each bucket wrote, by the bucket's number."""

    names: np.ndarray
    census: Census
    buckets: Buckets
    written: Mapping[Model, Mapping[int, Written]]
    settings: MomentumSettings
    seed: int
    _fits: dict[Model, ApproximateFit] = field(default_factory=dict)

    def fit(self, model: Model) -> ApproximateFit:
        if model not in self._fits:
            self._fits[model] = self._fit(model)
        return self._fits[model]

    def mode_with(self, model: Model, check: str) -> Mode | None:
        """A `ModeFinder`."""
        if not (term := self._terms(model, CHECK)[check]):
            return None
        reduce = partial(self._reduce, model, [*self._fitted_terms(model), term], self.written[model])
        return self.fit(model).approximation.mode_with_one_more(reduce)

    def _fit(self, model: Model) -> ApproximateFit:
        if not (written := self.written[model]):
            raise DataError(f"No game is left for the {model.name} model.")
        terms = self._fitted_terms(model)
        # The first bucket alone brings the guess close, for a fraction of a pass.
        stages = [dict([next(iter(written.items()))]), written] if len(written) > 2 else [written]
        passes = [partial(self._reduce, model, terms, stage) for stage in stages]
        found = approximate(passes, 2, len(terms), self.settings.draws)
        slopes = {term.name: found.posterior.shared[..., k] / term.unit for k, term in enumerate(terms)}
        players, games, centres = (
            np.concatenate([getattr(part, name) for part in written.values()])[_order(written)]
            for name in ("players", "games", "centres")
        )
        return ApproximateFit(
            model,
            tuple(self.names[players]),
            games,
            centres,
            own=("alpha", "beta"),
            gammas={name: slopes.get(name) for name in self._terms(model, SHARED)},
            controls={name: slopes.get(name) for name in self._terms(model, CONTROL)},
            posterior=found.posterior,
            approximation=found,
            seed=self.seed,
        )

    def _reduce(
        self, model: Model, terms: Sequence[FittedColumn], written: Mapping[int, Written], guess: Guess
    ) -> Surrogate:
        prior = scale_prior(self.settings.prior, self.settings.prior_scale)
        players = {number: len(part.players) for number, part in written.items()}
        buckets = replace(self.buckets, all=[self.buckets.all[number] for number in written])
        reduce = partial(_reduce_bucket, model, terms, players, guess, prior)
        return joined(buckets.map(reduce, f"Fitting the {model.name} model"), _order(written))

    def _fitted_terms(self, model: Model) -> list[FittedColumn]:
        return [term for role in (SHARED, CONTROL) for term in self._terms(model, role).values() if term]

    def _terms(self, model: Model, role: str) -> dict[str, FittedColumn | None]:
        """By name, in the order of the bucket that has most. None for a column that does not vary."""
        parts = self.written[model].values()
        fullest = max(parts, key=lambda part: len(part.columns))
        rows = np.array([part.games.sum() for part in parts])
        return {
            name: _term(name, [part.columns.get(name, ColumnSummary(role, 0, 0)) for part in parts], rows)
            for name, column in fullest.columns.items()
            if column.role == role
        }


@contextmanager
def open_population(
    selection: Selection,
    players: Sequence[Player],
    rows: int,
    settings: MomentumSettings,
    models: Sequence[Model],
    subset: Subset | None,
    screened: bool,
) -> Iterator[Population]:
    """Ready to fit `models` to these players, who have `rows` games of any kind between them."""
    ids = np.array([player.id for player in players], np.uint64)
    names = np.array(player_names(players), dtype=object)
    recipe = Recipe(settings, tuple(models), ids, names, selection.filters.last, subset, screened)
    with by_player(selection, history_columns(settings), players, rows) as buckets:
        kinds: Kinds = {}
        for counted in buckets.map(recipe.claim_games, "Games between focal players"):
            for name, counts in counted.items():
                kinds.setdefault(name, Counter()).update(counts)
        censuses, parts = zip(*buckets.map(replace(recipe, kinds=kinds).write_rows, "Controls"), strict=True)
        written = {
            model: {number: part[model] for number, part in enumerate(parts) if model in part}
            for model in models
        }
        census = Census(*map(sum, zip(*censuses, strict=True)))
        yield Population(names, census, buckets, written, settings, selection.seed)


def _reduce_bucket(
    model: Model,
    terms: Sequence[FittedColumn],
    players: Mapping[int, int],
    guess: Guess,
    prior: ScalePrior,
    bucket: Bucket,
) -> Surrogate:
    return reduce_players(read_design(bucket, model, terms, players[bucket.number]), guess, prior)


def _order(written: Mapping[int, Written]) -> np.ndarray:
    """From the players bucket after bucket to the order of the focal players."""
    return np.argsort(np.concatenate([part.players for part in written.values()]))


def _term(name: str, columns: Sequence[ColumnSummary], rows: np.ndarray) -> FittedColumn | None:
    """A user's covariate is centred on its mean over all buckets, and fitted in standard deviations."""
    shares = rows / rows.sum()
    centre = float(shares @ [column.mean for column in columns])
    spreads = [math.hypot(column.deviation, column.mean - centre) for column in columns]
    unit = math.hypot(*(np.sqrt(shares) * spreads)) or 1.0
    ends = np.array([min(column.least for column in columns), max(column.most for column in columns)])
    return FittedColumn(name, centre, unit) if ends[0] < ends[1] and varies(ends / unit) else None
