"""Fits as tables of values in Elo and in pawns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from whatwins.studies.pieces.settings import SIDE_BY_SIDE
from whatwins.studies.pieces.terms import TRADITIONAL
from whatwins.studies.shared.regression.effects import Z_95, effects_table
from whatwins.studies.shared.regression.fitting import Regression
from whatwins.studies.shared.regression.wording import cautious_interval

FEWEST_IN_A_GROUP = 100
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
]


def values_table(regression: Regression, unit: str | None) -> pd.DataFrame:
    """The effects, and each in `pawns` of either sign: a burden stays negative when the pawn is one too."""
    table = effects_table(regression)
    in_pawns = np.full((3, len(table)), np.nan)
    if unit is not None:
        pawn = regression.model.terms.index(unit)
        lower, upper = cautious_interval(table.iloc[pawn])
        if lower > 0 or upper < 0:
            estimate = regression.fit.estimate
            bounds = [
                _fieller(estimate, spread, pawn)
                for spread in (regression.fit.covariance, regression.clustered)
            ]
            lowers, uppers = zip(*bounds, strict=True)
            in_pawns[:] = estimate / abs(estimate[pawn]), np.fmin(*lowers), np.fmax(*uppers)
            in_pawns[1:, pawn] = np.nan
            in_pawns[:, regression.model.terms.index("rating")] = np.nan
    return table.assign(
        **dict(zip(("pawns", "pawns_lower", "pawns_upper"), in_pawns, strict=True)),
        traditional=table["term"].map(TRADITIONAL),
    )


def _fieller(estimate: np.ndarray, covariance: np.ndarray, pawn: int) -> tuple[np.ndarray, np.ndarray]:
    """The ratios r for which a test of `estimate - r * |pawn|` = 0 passes at 5%."""
    square = estimate[pawn] ** 2 - Z_95**2 * covariance[pawn, pawn]
    cross = np.sign(estimate[pawn]) * (estimate * estimate[pawn] - Z_95**2 * covariance[pawn])
    discriminant = cross**2 - square * (estimate**2 - Z_95**2 * np.diag(covariance))
    reach = np.sqrt(np.where(discriminant >= 0, discriminant, np.nan))
    return (cross - reach) / square, (cross + reach) / square


def snapshots_table(values: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(values, names=["snapshot", None]).reset_index("snapshot").reset_index(drop=True)


def side_by_side_table(values: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each term but the rating, and for each of the four snapshots its Elo and its pawns."""
    columns = {f"{name}_{scale}": values[name][scale] for scale in ("elo", "pawns") for name in SIDE_BY_SIDE}
    table = pd.DataFrame(
        {"term": values["random"]["term"], **columns, "traditional": values["random"]["traditional"]}
    )
    return table[table["term"] != "rating"].reset_index(drop=True)


def groups_table(by: str, fits: Mapping[Any, Regression], unit: str | None) -> pd.DataFrame:
    """A row for each group and term. `games` are all of the group's; the intervals are classical."""
    tables = [
        values_table(regression, unit).assign(**{by: group, "games": regression.games})[[by, *_GROUP_COLUMNS]]
        for group, regression in fits.items()
        if regression.games >= FEWEST_IN_A_GROUP
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[by, *_GROUP_COLUMNS])
