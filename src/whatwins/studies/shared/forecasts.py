"""Chances beside how often they came true."""

import numpy as np
import pandas as pd

from whatwins.stats.estimate import Estimate

_FORECAST_EDGES = np.linspace(0.5, 1, 11)


def forecast_table(chance: np.ndarray, score: np.ndarray) -> pd.DataFrame:
    """The favourite's chance against how often they won, from the first side's in decided contests."""
    favourites = pd.DataFrame({"forecast": np.maximum(chance, 1 - chance), "won": (chance >= 0.5) == score})
    table = (
        favourites.groupby(
            pd.cut(favourites["forecast"], _FORECAST_EDGES, include_lowest=True), observed=True
        )
        .agg(forecast=("forecast", "mean"), games=("won", "size"), wins=("won", "sum"))
        .reset_index(drop=True)
    )
    return table.assign(**Estimate.wilson(table["wins"], table["games"]).named("observed", prefix=""))
