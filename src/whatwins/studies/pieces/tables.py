"""Fits as tables of values in Elo and in pawns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from whatwins.studies.pieces.terms import TRADITIONAL
from whatwins.studies.shared.regression.effects import Row, effects_of, is_clear, ratio_interval
from whatwins.studies.shared.regression.fitting import RegressionFit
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


def with_pawns(effects: list[Row], regression: RegressionFit, unit: str | None) -> list[Row]:
    """The effects, and each in `pawns` of either sign: a burden stays negative when the pawn is one too."""
    terms, estimate = regression.model.terms, regression.fit.estimate
    in_pawns = np.full((len(terms), 3), np.nan)
    if unit is not None and is_clear(effects[pawn := terms.index(unit)]):
        each = np.eye(len(terms))
        in_pawns[1:, 0] = estimate[1:] / abs(estimate[pawn])
        for term in set(range(1, len(terms))) - {pawn}:
            in_pawns[term, 1:] = ratio_interval(regression, each[term], np.sign(estimate[pawn]) * each[pawn])
    return [
        effect
        | {"pawns": pawns, "pawns_lower": lower, "pawns_upper": upper}
        | {"traditional": TRADITIONAL.get(effect["term"], np.nan)}
        for effect, (pawns, lower, upper) in zip(effects, in_pawns, strict=True)
    ]


def values_of(regression: RegressionFit, unit: str | None) -> list[Row]:
    return with_pawns(effects_of(regression), regression, unit)


def snapshots_table(values: Mapping[str, list[Row]]) -> pd.DataFrame:
    return pd.DataFrame({"snapshot": name, **row} for name, rows in values.items() for row in rows)


def side_by_side_table(values: Mapping[str, list[Row]]) -> pd.DataFrame:
    """A row for each term but the rating, and for each of the four snapshots its Elo and its pawns."""
    return pd.DataFrame(
        {"term": row["term"]}
        | {
            f"{name}_{scale}": values[name][place][scale]
            for scale in ("elo", "pawns")
            for name in SIDE_BY_SIDE
        }
        | {"traditional": row["traditional"]}
        for place, row in enumerate(values["random"])
        if row["term"] != "rating"
    )


def groups_table(by: str, fits: Mapping[Any, RegressionFit], unit: str | None) -> pd.DataFrame:
    """A row for each group and term. `games` are all of the group's."""
    rows = [
        row | {by: group, "games": regression.games}
        for group, regression in fits.items()
        for row in values_of(regression, unit)
    ]
    return pd.DataFrame(rows, columns=[by, *_GROUP_COLUMNS])
