"""Each model as named columns of one hierarchical logistic regression."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd

from whatwins.errors import DataError
from whatwins.stats.hierarchical import Design
from whatwins.studies.momentum import covariates
from whatwins.studies.momentum.history import History, changes


@dataclass(frozen=True)
class Model:
    """`name` is one of `HISTORIES`, and `length` the number of earlier results that it looks back on.

    With `include_drawn` a draw is an outcome, worth half a win.
    """

    name: str
    length: int = 1
    include_drawn: bool = False

    @property
    def is_adjusted(self) -> bool:
        """Whether it allows for form."""
        return self.name in ("adjusted", "strict")

    @property
    def fits_mean_alpha(self) -> bool:
        """The published models hold it at 0. Where it is not, their `rho` blurs into `mu_beta`."""
        return self.is_adjusted


@dataclass(frozen=True)
class Regression:
    """A model's outcomes and columns, with one value for each of `rows`, which index the History.

    Each of `own` has a slope for each player: first `alpha`, then `beta`. `shared` and `controls` have
    one slope for all. `centres` is, for each player, the score from which `beta`'s column is measured.
    A shared column with one of `units` is fitted in that unit, which is then the scale of its prior.
    """

    model: Model
    names: tuple[str, ...]
    centres: np.ndarray
    rows: np.ndarray
    player: np.ndarray
    outcome: np.ndarray
    own: Mapping[str, np.ndarray]
    shared: Mapping[str, np.ndarray]
    controls: Mapping[str, np.ndarray]
    units: Mapping[str, float] = field(default_factory=dict)

    @property
    def common(self) -> dict[str, np.ndarray]:
        """The columns with one slope for all, less those that are the same in every row."""
        columns = {**self.shared, **self.controls}
        return {name: column for name, column in columns.items() if varies(column / self.units.get(name, 1))}

    def design(self) -> Design:
        def matrix(columns: Mapping[str, np.ndarray]) -> np.ndarray:
            return np.array(list(columns.values()), dtype=np.float64).reshape(len(columns), len(self.rows)).T

        free_mean = tuple(name != "alpha" or self.model.fits_mean_alpha for name in self.own)
        common = {
            name: column / self.units[name] if name in self.units else column
            for name, column in self.common.items()
        }
        return Design(self.player, matrix(self.own), matrix(common), self.outcome, free_mean, len(self.names))

    def as_frame(self, about: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """For other software. `about` are further columns, which say what game each row is."""
        player = np.array(self.names, dtype=object)[self.player]
        columns = {"row": np.arange(len(player)), "player": player, **about, "win": self.outcome}
        return pd.DataFrame({**columns, "recent_result": self.own["beta"], **self.common})

    def with_control(self, name: str, column: np.ndarray) -> "Regression":
        """With one more shared slope, which comes last."""
        return replace(self, controls={**self.controls, name: column})

    def take(self, wanted: np.ndarray) -> "Regression":
        def taken(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {name: column[wanted] for name, column in columns.items()}

        return replace(
            self,
            rows=self.rows[wanted],
            player=self.player[wanted],
            outcome=self.outcome[wanted],
            own=taken(self.own),
            shared=taken(self.shared),
            controls=taken(self.controls),
        )


def outcomes(history: History, model: Model) -> np.ndarray:
    """The rows that can be fitted, with both rows of a game between two focal players."""
    return history.selected & (model.include_drawn | (history.score != 0.5))


def build_regression(history: History, model: Model) -> Regression:
    """Raises DataError when there is no outcome, or no earlier result that could bear on one."""
    fitted = outcomes(history, model)
    if model.name != "paper":
        fitted = covariates.once_each(history, fitted)
    rows = np.flatnonzero(fitted)
    if not len(rows):
        raise DataError("Every selected game is a draw, so there is nothing to fit.")

    regression = regression_on(history, model, rows)
    follows = ~(history.starts_player if model.name == "paper" else history.starts_session)[rows]
    if not varies(regression.own["beta"][follows]):
        where = "" if model.name == "paper" else " in the same session"
        raise DataError(
            f"The {model.name} model cannot be fitted: it needs games that follow different results{where}."
        )
    return regression


def regression_on(history: History, model: Model, rows: np.ndarray) -> Regression:
    recent = HISTORIES[model.name](history, model.length)[rows]
    shared = {} if history.colour is None else {"colour": history.colour[rows]}
    shared["rating"] = history.rating_gap[rows]
    units = {}
    for name, values in history.covariates.items():
        shared[name], units[name] = _centred(values[rows])
    controls = chain(
        covariates.controls(history) if model.is_adjusted else (),
        covariates.strict_controls(history) if model.name == "strict" else (),
    )
    return Regression(
        model,
        history.names,
        centres=np.full(len(history.names), 0.5) if model.is_adjusted else covariates.mean_scores(history),
        rows=rows,
        player=history.player[rows],
        outcome=history.score[rows],
        own={"alpha": np.ones(len(rows)), "beta": recent},
        shared=shared,
        controls={name: values[rows] for name, values in controls},
        units=units,
    )


def _centred(values: np.ndarray) -> tuple[np.ndarray, float]:
    """A user's column less its mean, and the unit that suits its prior: its standard deviation."""
    if values.min() == values.max():
        return np.zeros(len(values)), 1.0
    centred = values - values.mean()
    largest = np.abs(centred).max()
    return centred, largest * (centred / largest).std()


def recent_share(history: History, model: Model, marked: np.ndarray) -> np.ndarray:
    """For each row, the share of the games that the model looks back on that are `marked`."""
    if model.name != "paper":
        return covariates.earlier_mean(marked, history.starts_session, model.length)
    share, chosen = np.zeros(len(history)), history.selected
    share[chosen] = covariates.earlier_mean(marked[chosen], changes(history.player[chosen]), model.length)
    return share


def varies(column: np.ndarray) -> bool:
    return len(column) > 0 and bool(np.ptp(column) > 1e-9)


HISTORIES = {
    "paper": covariates.paper_history,
    "session": covariates.session_history,
    "adjusted": covariates.adjusted_history,
    "strict": covariates.adjusted_history,
}
