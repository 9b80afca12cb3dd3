"""The approximate fit, for more focal players than the exact sampler can take.

`open_population` sorts their games into buckets, and writes each model's rows for each bucket. A fit is then
a few passes over those rows, each of which reduces a bucket to a few numbers a player.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import NoAnswerError
from whatwins.games.by_player import Bucket, Buckets, by_player, read_arrays, write_arrays
from whatwins.games.histories import History, player_names
from whatwins.games.selection import Selection
from whatwins.stats.hierarchical import Design, Mode
from whatwins.stats.hierarchical.approximation import Guess, approximate, joined, reduce_players
from whatwins.stats.hierarchical.design import scale_prior
from whatwins.stats.hierarchical.surrogate import ScalePrior, Surrogate
from whatwins.studies.momentum.chess import loading
from whatwins.studies.momentum.chess.loading import Kinds
from whatwins.studies.momentum.chess.screening import Census, doubtful
from whatwins.studies.momentum.fit import ApproximateFit
from whatwins.studies.momentum.groups import Group
from whatwins.studies.momentum.models import (
    Model,
    check_columns,
    goes_to_later_player,
    outcomes,
    regression_on,
    varies,
)
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.shared.subsets import Subset

# The roles of a column: a term that is reported, one that is only allowed for, and one that a check adds.
SHARED, CONTROL, CHECK = "shared", "control", "check"


@contextmanager
def open_population(
    selection: Selection,
    group: Group,
    rows: int,
    settings: MomentumSettings,
    models: Sequence[Model],
    screened: bool,
) -> Iterator["Population"]:
    """Ready to fit the group's players, who have `rows` games of any kind between them."""
    ids = np.array([player.id for player in group.players], np.uint64)
    names = np.array(player_names(group.players), dtype=object)
    writer = RowWriter(settings, tuple(models), ids, names, selection.filters.last, group.subset, screened)
    with by_player(selection, loading.model_columns(settings), group.players, rows) as buckets:
        kinds: dict[str, Counter[str]] = {}
        for counted in buckets.map(writer.claim_games, "Games between focal players"):
            for name, counts in counted.items():
                kinds.setdefault(name, Counter()).update(counts)
        censuses, parts = zip(*buckets.map(partial(writer.write_rows, kinds), "Controls"), strict=True)
        written = {
            model: {number: part[model] for number, part in enumerate(parts) if model in part}
            for model in models
        }
        census = Census(*map(sum, zip(*censuses, strict=True)))
        yield Population(names, census, buckets, written, settings, selection.seed)


class ColumnSummary(NamedTuple):
    """One bucket's values of a column. Only a user's covariate has its `mean` and `deviation` taken."""

    role: str
    least: float
    most: float
    mean: float = 0
    deviation: float = 0


class Written(NamedTuple):
    """One model's rows in one bucket. `players` are places among the focal players."""

    players: np.ndarray
    games: np.ndarray
    centres: np.ndarray
    columns: dict[str, ColumnSummary]


class FittedColumn(NamedTuple):
    """A column is fitted less its `centre`, and in its `unit`."""

    name: str
    centre: float = 0
    unit: float = 1


@dataclass(frozen=True)
class RowWriter:
    """How a bucket's games become the rows of `models`.

    `ids` and `names` are the focal players'. With `screened`, the adjusted models leave out doubtful games.
    """

    settings: MomentumSettings
    models: tuple[Model, ...]
    ids: np.ndarray
    names: np.ndarray
    last: int | None
    subset: Subset | None
    screened: bool

    def claim_games(self, bucket: Bucket) -> Kinds:
        """The first pass: tell focal opponents which games are fitted here, and count kinds of text."""
        sides = bucket.read()
        kinds = loading.count_kinds(sides)
        histories = self._histories(sides, kinds)
        for subject, model in self._subjects.items():
            history = histories[model.is_adjusted]
            claimed = outcomes(history, model) & self._has_first_claim(history)
            bucket.send(subject, self._opponents(history)[claimed], {"game": history.game[claimed]})
        return kinds

    def write_rows(self, kinds: Kinds, bucket: Bucket) -> tuple[Census, dict[Model, Written]]:
        """The second pass, with the `kinds` of all buckets. A model that has no row here is left out."""
        histories = self._histories(bucket.read(), kinds)
        kept_here, written = {}, {}
        for subject, model in self._subjects.items():
            history = histories[model.is_adjusted]
            claimed = pd.Series(history.game).isin(bucket.received(subject)["game"].to_numpy()).to_numpy()
            kept_here[subject] = ~claimed | self._has_first_claim(history)
        for model in self.models:
            history = histories[model.is_adjusted]
            fitted = outcomes(history, model) & kept_here.get(_subject(model), True)
            if fitted.any():
                written[model] = self._write(bucket, history, model, np.flatnonzero(fitted))
        everything = histories[False]
        meets = everything.selected & self._has_first_claim(everything)
        return Census(int(everything.selected.sum()), int(meets.sum())), written

    def _write(self, bucket: Bucket, history: History, model: Model, rows: np.ndarray) -> Written:
        regression = regression_on(history, model, rows)
        checks = check_columns(history, model.length) if model.is_adjusted else {}
        roles: dict[str, Mapping[str, np.ndarray]] = {
            SHARED: regression.shared,
            CONTROL: regression.controls,
            CHECK: {name: values[rows] for name, values in checks.items()},
        }
        columns, kept = {}, {}
        for role, members in roles.items():
            for name, values in members.items():
                if name in history.covariates:
                    # The regression centred it on this bucket alone.
                    kept[name] = values = history.covariates[name][rows]
                    deviation = regression.units[name] if np.ptp(values) else 0
                    columns[name] = ColumnSummary(role, values.min(), values.max(), values.mean(), deviation)
                else:
                    kept[name] = values.astype(np.float32)
                    columns[name] = ColumnSummary(role, values.min(), values.max())
        kept |= {"player": regression.player, "win": regression.outcome.astype(np.float32)}
        kept["beta"] = regression.own["beta"].astype(np.float32)
        write_arrays(_file(bucket, model), kept)
        games = np.bincount(regression.player, minlength=len(history.names))
        return Written(self._places(history), games, regression.centres, columns)

    def _histories(self, sides: pa.Table, kinds: Kinds) -> dict[bool, History]:
        """The History that a model is fitted to, by whether it is adjusted."""
        history = loading.model_history(sides, self.names.tolist(), self.settings, self.last, kinds)
        if self.subset:
            history = self.subset.of_history(history)
        if not len(history) or not any(model.is_adjusted for model in self.models):
            return {False: history, True: history}
        repeats = history.repeats
        distinct = history.take(~repeats) if repeats.any() else history
        return {False: history, True: distinct.selecting(~doubtful(distinct)) if self.screened else distinct}

    @cached_property
    def _subjects(self) -> dict[str, Model]:
        """One model for each set of rows in which a game between two focal players must enter once."""
        return {_subject(model): model for model in self.models if model.name != "paper"}

    def _places(self, history: History) -> np.ndarray:
        return pd.Index(self.names, dtype=object).get_indexer(pd.Index(history.names, dtype=object))

    def _opponents(self, history: History) -> np.ndarray:
        """Their places among the focal players, or -1."""
        return pd.Index(self.ids).get_indexer(pd.Index(history.opponent))

    def _has_first_claim(self, history: History) -> np.ndarray:
        """The rows that `once_each` would keep if the focal opponent's row could be fitted too."""
        opponents = self._opponents(history)
        is_later = self._places(history)[history.player] > opponents
        return (opponents >= 0) & (is_later == goes_to_later_player(history.game))


def _subject(model: Model) -> str:
    """The name under which buckets send each other their claims on games, for this model."""
    return "claims-adjusted" if model.is_adjusted else f"claims-{model.name}"


def _file(bucket: Bucket, model: Model) -> Path:
    return bucket.folder / f"{model.name}-{model.length}-{bucket.number}.arrow"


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
        """The posterior's mode with the column `check` added, or None if that does not vary."""
        if not (term := self._terms(model, CHECK)[check]):
            return None
        reduce = partial(self._reduce, model, [*self._fitted_terms(model), term], self.written[model])
        return self.fit(model).approximation.mode_with_one_more(reduce)

    def _fit(self, model: Model) -> ApproximateFit:
        if not (written := self.written[model]):
            raise NoAnswerError(f"No game is left for the {model.name} model.")
        terms = self._fitted_terms(model)
        # The first bucket alone brings the guess close, for a fraction of a pass.
        stages = [dict([next(iter(written.items()))]), written] if len(written) > 2 else [written]
        passes = [partial(self._reduce, model, terms, stage) for stage in stages]
        found = approximate(passes, 2, len(terms), self.settings.posterior_draws)
        slopes = {term.name: found.posterior.shared[..., k] / term.unit for k, term in enumerate(terms)}
        players, games, centres = (
            np.concatenate([getattr(part, name) for part in written.values()])[_focal_order(written)]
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
        return joined(buckets.map(reduce, f"Fitting the {model.name} model"), _focal_order(written))

    def _fitted_terms(self, model: Model) -> list[FittedColumn]:
        return [term for role in (SHARED, CONTROL) for term in self._terms(model, role).values() if term]

    def _terms(self, model: Model, role: str) -> dict[str, FittedColumn | None]:
        """By name, in the order of the bucket that has most. None for a column that does not vary."""
        parts = self.written[model].values()
        fullest = max(parts, key=lambda part: len(part.columns))
        rows = np.array([part.games.sum() for part in parts])
        absent = ColumnSummary(role, 0, 0)
        return {
            name: _fitted_column(name, [part.columns.get(name, absent) for part in parts], rows)
            for name, column in fullest.columns.items()
            if column.role == role
        }


def _reduce_bucket(
    model: Model,
    terms: Sequence[FittedColumn],
    players: Mapping[int, int],
    guess: Guess,
    prior: ScalePrior,
    bucket: Bucket,
) -> Surrogate:
    terms = [FittedColumn("beta"), *terms]
    rows = read_arrays(_file(bucket, model), ["player", "win", *(term.name for term in terms)])
    columns = np.ones((1 + len(terms), len(rows["win"])))
    for values, (name, centre, unit) in zip(columns[1:], terms, strict=True):
        # A column that this bucket lacks, as where nobody went berserk, is 0.
        values[:] = rows.get(name, 0)
        if (centre, unit) != (0, 1):
            values[:] = (values - centre) / unit
    player, outcome = rows["player"].copy(), rows["win"].astype(float)
    free_mean = (model.fits_mean_alpha, True)
    design = Design(player, columns[:2].T, columns[2:].T, outcome, free_mean, players[bucket.number])
    return reduce_players(design, guess, prior)


def _focal_order(written: Mapping[int, Written]) -> np.ndarray:
    """From the players bucket after bucket to the order of the focal players."""
    return np.argsort(np.concatenate([part.players for part in written.values()]))


def _fitted_column(name: str, columns: Sequence[ColumnSummary], rows: np.ndarray) -> FittedColumn | None:
    """A user's covariate is centred on its mean over all buckets, and fitted in standard deviations."""
    shares = rows / rows.sum()
    centre = float(shares @ [column.mean for column in columns])
    spreads = [math.hypot(column.deviation, column.mean - centre) for column in columns]
    unit = math.hypot(*(np.sqrt(shares) * spreads)) or 1.0
    ends = np.array([min(column.least for column in columns), max(column.most for column in columns)])
    return FittedColumn(name, centre, unit) if ends[0] < ends[1] and varies(ends / unit) else None
