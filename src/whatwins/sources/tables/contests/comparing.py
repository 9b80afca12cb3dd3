"""What a table is to an earlier one: the same, a later version, or other contests.

Contests have no ids, and two can be alike in every cell, so only whole tables can be told apart.
docs/contests.md states the rules.
"""

import numpy as np
import pandas as pd

from whatwins.sources.tables.contests.table import ContestTable, mixed

_MUCH = 0.25  # of the smaller table's rows
_FEW_CHANGES = 0.1
_ROWS_BEYOND_CHANCE = 10
_RUN = 4


def is_copy(old: ContestTable, new: ContestTable) -> bool:
    """A few undated rows in another order may well be other contests."""
    if len(old) != len(new):
        return False
    in_any_order = new.is_dated or len(new) >= _ROWS_BEYOND_CHANCE
    return old.digest == new.digest or (in_any_order and old.digest_in_any_order == new.digest_in_any_order)


def begins_with(table: ContestTable, start: ContestTable) -> bool:
    return np.array_equal(table.whole_rows[: len(start)], start.whole_rows)


def has_same_pairs(old: ContestTable, new: ContestTable) -> bool:
    """Whether the new table begins with the same meetings, in the same order."""
    return np.array_equal(new.pairs[: len(old)], old.pairs)


def shared(old: ContestTable, new: ContestTable) -> np.ndarray:
    """Which of the old rows are in the new table too, each new row standing for one at most."""
    return _matched(old.contests, new.contests)


def merged_into(old: ContestTable, new: ContestTable) -> np.ndarray:
    """As `shared`; but where undated tables share runs of rows, a lone likeness elsewhere is chance."""
    if (old.is_dated and new.is_dated) or not overlaps_much(old, new):
        return shared(old, new)
    length = min(_RUN, len(old), len(new))
    starts = _matched(_runs(old.results, length), _runs(new.results, length))
    in_runs = np.convolve(starts, np.ones(length)) > 0
    in_runs[in_runs] = _matched(old.contests[in_runs], new.contests)
    return in_runs


def overlaps_much(old: ContestTable, new: ContestTable) -> bool:
    """Undated rows are often alike by chance, so there runs of rows are compared."""
    fewer = min(len(old), len(new))
    if old.is_dated and new.is_dated:
        if np.nanmax(old.instants) < np.nanmin(new.instants) or np.nanmax(new.instants) < np.nanmin(
            old.instants
        ):
            return False
        return int(shared(old, new).sum()) >= max(_MUCH * fewer, min(fewer, 2))
    length = min(_RUN, fewer)
    runs = _matched(_runs(old.results, length), _runs(new.results, length)) if fewer > 1 else np.zeros(0)
    return int(runs.sum()) >= max(_MUCH * (fewer - length + 1), 1)


def replaced_by_later_version(old: ContestTable, new: ContestTable) -> np.ndarray | None:
    """Which of its rows a file's later version stands in for, or None if that cannot be told."""
    if _is_corrected(old, new) or is_copy(old, new):
        return np.ones(len(old), bool)
    if old.is_dated and new.is_dated:
        return _replaced_by_date(old, new)
    return (
        None
        if may_be_version(old, new) or shared(old, new).sum() >= _MUCH * min(len(old), len(new))
        else _none(old)
    )


def may_be_version(old: ContestTable, new: ContestTable) -> bool:
    """Whether most meetings are the same: by their dates, or else by their places in the table."""
    fewer = min(len(old), len(new))
    if old.is_dated and new.is_dated:
        return bool(2 * _matched(_meetings(old), _meetings(new)).sum() > fewer)
    return bool(2 * (old.pairs[:fewer] == new.pairs[:fewer]).sum() > fewer)


def _is_corrected(old: ContestTable, new: ContestTable) -> bool:
    """Row for row the same, but for a few in which the result, a name or the time was changed."""
    rows = len(old)
    if len(new) < rows:
        return False
    first, second = (was == now[:rows] for was, now in zip(old.sides, new.sides, strict=True))
    same_pair, same_time = old.pairs == new.pairs[:rows], old.times == new.times[:rows]
    is_near = (same_pair & same_time) | (first & second) | ((first | second) & same_time)
    changed = int((old.contests != new.contests[:rows]).sum())
    is_few = changed <= _FEW_CHANGES * rows or (changed == 1 and rows > 2)
    return bool(is_near.all()) and is_few


def _replaced_by_date(old: ContestTable, new: ContestTable) -> np.ndarray | None:
    kept = shared(old, new)
    fresh = ~_matched(new.contests, old.contests)
    replaced = kept.copy()
    replaced[~kept] = _matched(_meetings(old)[~kept], _meetings(new)[fresh])
    if replaced.all():
        return replaced
    if not replaced.any():
        has_other_dates = len(old) >= _ROWS_BEYOND_CHANCE and np.array_equal(
            old.results, new.results[: len(old)]
        )
        return None if has_other_dates else replaced
    # An export of the last so many days drops old rows. One shared day alone may hold other contests.
    gone = old.instants[~replaced]
    is_outside = (gone <= np.nanmin(new.instants)) | (gone >= np.nanmax(new.instants))
    is_sure = len(np.unique(old.instants[kept])) > 1 or old.rows["time_known"].filter(kept).to_numpy().any()
    return replaced if is_outside.all() and is_sure else None


def _none(table: ContestTable) -> np.ndarray:
    return np.zeros(len(table), bool)


def _meetings(table: ContestTable) -> np.ndarray:
    return mixed(table.pairs, table.times)


def _runs(hashes: np.ndarray, length: int) -> np.ndarray:
    return mixed(*(hashes[start : len(hashes) - length + 1 + start] for start in range(length)))


def _matched(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Of a hash that they have n times, our last n."""
    theirs = np.sort(theirs)
    counts = np.searchsorted(theirs, ours, "right") - np.searchsorted(theirs, ours)
    if not counts.any():
        return counts > 0
    return pd.Series(ours).groupby(ours).cumcount(ascending=False).to_numpy() < counts
