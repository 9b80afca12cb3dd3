"""Each model's rows, built a bucket of players at a time and kept in working files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.games.by_player import Bucket, whole_file
from whatwins.stats.hierarchical import Design
from whatwins.studies.momentum.asked_covariates import count_kinds, is_text
from whatwins.studies.momentum.covariates import goes_to_later_player
from whatwins.studies.momentum.groups import Subset
from whatwins.studies.momentum.history import History
from whatwins.studies.momentum.judging import check_columns
from whatwins.studies.momentum.loading import as_history
from whatwins.studies.momentum.models import Model, outcomes, regression_on
from whatwins.studies.momentum.quality import Census
from whatwins.studies.momentum.screening import doubtful
from whatwins.studies.momentum.settings import MomentumSettings

SHARED, CONTROL, CHECK = "shared", "control", "check"
Kinds = dict[str, Counter[str]]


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
class Recipe:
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
    kinds: Kinds = field(default_factory=dict)

    def claim_games(self, bucket: Bucket) -> Kinds:
        """The first pass: tell focal opponents which games are fitted here, and count kinds of text."""
        table = bucket.read()
        histories = self._histories(table)
        for subject, model in self._subjects.items():
            history = histories[model.is_adjusted]
            opponents = self._opponents(history)
            claimed = outcomes(history, model) & self._has_first_claim(history, opponents)
            bucket.send(subject, opponents[claimed], {"game": history.game[claimed]})
        selected = table["selected"].to_numpy()
        texts = [
            name for name in table.column_names if name.startswith("covariate_") and is_text(table[name])
        ]
        return {name: count_kinds(table[name], selected) for name in texts}

    def write_rows(self, bucket: Bucket) -> tuple[Census, dict[Model, Written]]:
        """The second pass. A model that has no row in this bucket is left out."""
        histories, written = self._histories(bucket.read()), {}
        rows = {}
        for subject, model in self._subjects.items():
            history = histories[model.is_adjusted]
            claimed = pd.Series(history.game).isin(bucket.received(subject)["game"].to_numpy()).to_numpy()
            rows[subject] = ~claimed | self._has_first_claim(history, self._opponents(history))
        for model in self.models:
            history = histories[model.is_adjusted]
            fitted = outcomes(history, model) & rows.get(_subject(model), True)
            if fitted.any():
                written[model] = self._write(bucket, history, model, np.flatnonzero(fitted))
        everything = histories[False]
        meets = everything.selected & self._has_first_claim(everything, self._opponents(everything))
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
        table = pa.table(kept)
        with whole_file(_file(bucket, model)) as draft, pa.ipc.new_file(str(draft), table.schema) as file:
            file.write_table(table)
        games = np.bincount(regression.player, minlength=len(history.names))
        return Written(self._places(history), games, regression.centres, columns)

    def _histories(self, table: pa.Table) -> dict[bool, History]:
        """By whether a model is adjusted."""
        history = as_history(table, self.names.tolist(), self.settings, self.last, self.kinds)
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

    def _has_first_claim(self, history: History, opponents: np.ndarray) -> np.ndarray:
        """The rows that `once_each` would keep if the focal opponent's row could be fitted too."""
        is_later = self._places(history)[history.player] > opponents
        return (opponents >= 0) & (is_later == goes_to_later_player(history.game))


def read_design(bucket: Bucket, model: Model, terms: Sequence[FittedColumn], players: int) -> Design:
    """A column that this bucket lacks, as where nobody went berserk, is 0."""
    with pa.memory_map(str(_file(bucket, model))) as file:
        table = pa.ipc.open_file(file).read_all()
        columns = np.zeros((2 + len(terms), len(table)))
        columns[0] = 1
        for values, (name, centre, unit) in zip(columns[1:], [FittedColumn("beta"), *terms], strict=True):
            if name in table.column_names:
                values[:] = table[name].to_numpy()
            if (centre, unit) != (0, 1):
                values[:] = (values - centre) / unit
        player, outcome = np.array(table["player"]), np.array(table["win"], dtype=float)
    return Design(player, columns[:2].T, columns[2:].T, outcome, (model.fits_mean_alpha, True), players)


def _subject(model: Model) -> str:
    return "claims-adjusted" if model.is_adjusted else f"claims-{model.name}"


def _file(bucket: Bucket, model: Model) -> Path:
    return bucket.folder / f"{model.name}-{model.length}-{bucket.number}.arrow"
