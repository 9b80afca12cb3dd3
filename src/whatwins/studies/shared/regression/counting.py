"""Reduce rows of small integers to counts of the distinct rows, and split and add up such counts.

Counts are plain arrays, since a report has hundreds of small ones, and a data frame of each costs more
than its fit.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from whatwins.stats.runs import sorted_runs

Rows = dict[str, np.ndarray]


@dataclass(frozen=True)
class Grouping:
    """Count by `columns` the games whose columns have the values in `where`."""

    columns: tuple[str, ...]
    where: Mapping[str, int] = field(default_factory=dict)

    def places(self, rows: Rows) -> np.ndarray:
        """Of the games that `where` keeps."""
        kept = np.ones(len(rows[self.columns[0]]), bool)
        for column, value in self.where.items():
            kept &= rows[column] == value
        return np.flatnonzero(kept)

    def count(self, rows: Rows) -> Rows:
        kept = self.places(rows) if self.where else slice(None)
        return distinct_rows({column: rows[column][kept] for column in self.columns})


class Tally:
    """Adds up counts, in memory that grows with the distinct rows."""

    def __init__(self) -> None:
        self._parts: list[Rows] = []

    def add(self, counts: Rows) -> None:
        self._parts.append(counts)
        if sum(len(part["games"]) for part in self._parts) > 4 * len(self._parts[0]["games"]):
            self._parts = [self.total()]

    def total(self) -> Rows:
        if len(self._parts) == 1:
            return self._parts[0]
        rows = stacked(self._parts)
        games = rows.pop("games")
        return distinct_rows(rows, games)


def stacked(parts: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def subset(rows: Rows, kept: np.ndarray) -> Rows:
    return {name: column[kept] for name, column in rows.items()}


def split(rows: Rows, labels: np.ndarray) -> Iterator[tuple[int, Rows]]:
    """Each of a few distinct `labels`, in order, with its rows."""
    for label in np.unique(labels).tolist():
        yield label, subset(rows, np.flatnonzero(labels == label))


def totals(labels: np.ndarray, **columns: np.ndarray) -> tuple[np.ndarray, Rows]:
    """The distinct `labels`, in order, and the sum of each column for each."""
    distinct, places = np.unique(labels, return_inverse=True)
    return distinct, {name: np.bincount(places, one).astype(one.dtype) for name, one in columns.items()}


def games_by(counts: Rows, column: str) -> dict[int, int]:
    values, sums = totals(counts[column], games=counts["games"])
    return dict(zip(values.tolist(), sums["games"].tolist(), strict=True))


def distinct_rows(rows: Rows, games: np.ndarray | None = None) -> Rows:
    """Each distinct row once, in order, with its number of `games`."""
    size = len(next(iter(rows.values())))
    if not size:
        return {**rows, "games": np.zeros(0, np.int64)}
    cell, cells = np.zeros(size, np.int64), 1
    for column in rows.values():
        least = int(column.min())
        values = int(column.max()) - least + 1
        if cells * values >= 2**62:
            cell, distinct = pd.factorize(cell)
            cells = len(distinct)
        cell *= values
        cell += column
        cell -= least
        cells *= values
    if cells <= size:
        counts = np.bincount(cell, games).astype(np.int64, copy=False)
        examples = np.empty(len(counts), np.int64)
        examples[cell] = np.arange(size)
        examples, counts = examples[counts > 0], counts[counts > 0]
    else:
        order, starts = sorted_runs(cell, cells)
        examples = order[starts]
        counts = np.diff(starts, append=size) if games is None else np.add.reduceat(games[order], starts)
    return {**{name: column[examples] for name, column in rows.items()}, "games": counts}
