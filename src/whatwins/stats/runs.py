"""Runs of rows, such as a career or a session, and what a run's earlier rows say about each row.

A run is marked by `starts`, which is true at its first row.
"""

import numpy as np
import pandas as pd


def sorted_runs(keys: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of `keys`, which lie in [0, bound), and where in it each run of equal keys starts.

    NumPy sorts several times faster than pandas hashes.
    """
    bits = len(keys).bit_length()
    if bound << bits < 2**63:
        # A plain sort is vectorised and an argsort is much slower, so the place rides in the low bits.
        packed = keys << bits
        packed |= np.arange(len(keys))
        packed.sort()
        order, ranked = packed & ((1 << bits) - 1), packed >> bits
    else:
        order = np.argsort(keys, kind="stable")
        ranked = keys[order]
    return order, np.flatnonzero(changes(ranked))


def changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before; true for the first."""
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def place_in_run(starts: np.ndarray) -> np.ndarray:
    """The number of earlier rows in the run."""
    rows = np.arange(len(starts))
    return rows - np.maximum.accumulate(np.where(starts, rows, 0))


def earlier_sum(values: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The sum of the `count` values before each row."""
    totals = np.concatenate([[0.0], np.cumsum(values, dtype=np.float64)])
    return totals[:-1] - totals[np.arange(len(values)) - count]


def earlier_mean(values: np.ndarray, starts: np.ndarray, length: int | None = None) -> np.ndarray:
    """The mean of the up to `length` values before each row in its run; 0 for the run's first."""
    count = place_in_run(starts)
    if length is not None:
        count = np.minimum(count, min(length, len(values)))
    return earlier_sum(values, count) / np.maximum(count, 1)


def faded_sum(values: np.ndarray, starts: np.ndarray, half_life: float) -> np.ndarray:
    """The sum of the run's earlier values, the last at full weight and each halved after `half_life` rows."""
    place, kept = place_in_run(starts), 0.5 ** (1 / half_life)
    # One pass through all the rows, less what it carries over from the runs before.
    running = pd.Series(np.append(0.0, values)[:-1]).ewm(alpha=1 - kept, adjust=False).mean()
    sums = running.to_numpy() / (1 - kept)
    return sums - np.exp2(-place / half_life) * sums[np.arange(len(place)) - place]


def lagged(values: np.ndarray, starts: np.ndarray, lag: int = 1) -> np.ndarray:
    """The value `lag` rows back in the run; 0 where the run is too short."""
    return np.where(place_in_run(starts) >= lag, np.roll(values, lag), 0.0)


def evenly_spaced(runs: "pd.api.typing.SeriesGroupBy", most: int = 200) -> pd.Series:
    """Marks up to `most` rows of each run, among them its last."""
    return runs.cumcount(ascending=False) % np.ceil(runs.transform("size") / most) == 0
