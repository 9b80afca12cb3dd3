"""Fits as tables of values in Elo and in pawns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from whatwins.studies.pieces.terms import TRADITIONAL
from whatwins.studies.shared.regression.effects import effects_table, is_clear, ratio_interval
from whatwins.studies.shared.regression.fitting import RegressionFit
from whatwins.studies.worth.engine import FEWEST_IN_A_GROUP
from whatwins.studies.worth.settings import SIDE_BY_SIDE

_GROUP_COLUMNS = [
    "term",
    "games",
    "elo",
    "elo_lower",
    "elo_upper",
    "pawns",
    "pawns_lower",
    "pawns_upper",
    "status",
    "wider_elo_lower",
    "wider_elo_upper",
]


def with_pawns(effects: pd.DataFrame, regression: RegressionFit, unit: str | None) -> pd.DataFrame:
    """The effects, and each in `pawns` of either sign: a burden stays negative when the pawn is one too."""
    terms, estimate = regression.model.terms, regression.fit.estimate
    in_pawns = np.full((len(terms), 3), np.nan)
    if unit is not None and is_clear(effects.iloc[pawn := terms.index(unit)]):
        each = np.eye(len(terms))
        in_pawns[1:, 0] = estimate[1:] / abs(estimate[pawn])
        for term in set(range(1, len(terms))) - {pawn}:
            in_pawns[term, 1:] = ratio_interval(regression, each[term], np.sign(estimate[pawn]) * each[pawn])
    columns = dict(zip(("pawns", "pawns_lower", "pawns_upper"), in_pawns.T, strict=True))
    return effects.assign(**columns, traditional=[TRADITIONAL.get(term, np.nan) for term in terms])


def values_table(regression: RegressionFit, unit: str | None) -> pd.DataFrame:
    return with_pawns(effects_table(regression), regression, unit)


def snapshots_table(values: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(values, names=["snapshot", None]).reset_index("snapshot").reset_index(drop=True)


def side_by_side_table(values: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each term but the rating, and for each of the four snapshots its Elo and its pawns."""
    columns = {f"{name}_{scale}": values[name][scale] for scale in ("elo", "pawns") for name in SIDE_BY_SIDE}
    table = pd.DataFrame(
        {"term": values["random"]["term"], **columns, "traditional": values["random"]["traditional"]}
    )
    return table[table["term"] != "rating"].reset_index(drop=True)


def groups_table(by: str, fits: Mapping[Any, RegressionFit], unit: str | None) -> pd.DataFrame:
    """A row for each group and term. `games` are all of the group's."""
    tables = [
        values_table(regression, unit).assign(**{by: group, "games": regression.games})[[by, *_GROUP_COLUMNS]]
        for group, regression in fits.items()
        if regression.games >= FEWEST_IN_A_GROUP
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[by, *_GROUP_COLUMNS])
