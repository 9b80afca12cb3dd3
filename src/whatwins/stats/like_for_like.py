"""Least-squares slopes among games that are alike, as sums whose errors can be clustered."""

from collections.abc import Sequence

import numpy as np

from whatwins.compiling import kernel
from whatwins.stats.averages import WeightedSum

_MOST_SWEEPS, _SETTLED = 100, 1e-5


def slopes(
    values: np.ndarray,
    terms: Sequence[np.ndarray],
    controls: Sequence[np.ndarray],
    groupings: Sequence[np.ndarray],
    clusters: np.ndarray,
) -> list[WeightedSum]:
    """The slope of `values` on each of the `terms`, given the others, the `controls` and each group's level.

    A grouping numbers its groups from 0. A term that the rest explain has the value NaN.
    """
    columns = np.array([values, *terms, *(one for one in controls if (one != one[0]).any())], float)
    spreads = columns.std(axis=1)
    spreads[spreads == 0] = 1
    columns /= spreads[:, None]
    groups = np.array(groupings, np.uint32).reshape(len(groupings), len(values))
    most_groups = int(groups.max(initial=0)) + 1
    sizes = np.array([np.bincount(one, minlength=most_groups) for one in groupings]).reshape(-1, most_groups)
    _remove_levels(columns, groups, sizes, np.empty(most_groups))
    outcome, design = columns[0], columns[1:]
    products = design @ design.T

    def unexplained(column: np.ndarray, by: np.ndarray) -> np.ndarray:
        inverse = np.linalg.pinv(products[np.ix_(by, by)], _SETTLED, hermitian=True)
        return column - inverse @ (design @ column)[by] @ design[by]

    fitted = len(design) + 1 + int(np.count_nonzero(sizes)) - len(groupings)
    residuals = spreads[0] * unexplained(outcome, np.ones(len(design), bool))
    residuals *= np.sqrt(len(values) / max(len(values) - fitted, 1))
    found = []
    for index in range(len(terms)):
        own = unexplained(design[index], np.arange(len(design)) != index)
        if own @ own < _SETTLED * len(own):
            found.append(WeightedSum(np.nan, own, residuals, clusters))
        else:
            weights = own / (own @ own) / spreads[1 + index]
            found.append(WeightedSum(spreads[0] * weights @ outcome, weights, residuals, clusters))
    return found


@kernel(_nrt=False)
def _remove_levels(columns: np.ndarray, groups: np.ndarray, sizes: np.ndarray, means: np.ndarray) -> None:
    """From `columns` (K, N), by taking out the means of each grouping in turn until none is left.

    `groups` (groupings, N) have the `sizes` (groupings, G). `means` (G) is scratch.
    """
    games = columns.shape[1]
    for column in range(len(columns)):
        for _ in range(_MOST_SWEEPS):
            removed = 0.0
            for grouping in range(len(groups)):
                for group in range(len(means)):
                    means[group] = 0
                for game in range(games):
                    means[groups[grouping, game]] += columns[column, game]
                for group in range(len(means)):
                    means[group] /= max(sizes[grouping, group], 1)
                    removed += sizes[grouping, group] * means[group] * means[group]
                for game in range(games):
                    columns[column, game] -= means[groups[grouping, game]]
            if removed < _SETTLED * _SETTLED * games:
                break
