"""Whether two contest tables agree, are plainly of different contests, or leave that in doubt.

Contests have no ids, and two can be alike in every cell, so only whole tables can be compared.
Nothing here judges that one table corrects another: only the user can. docs/contests.md states the rule.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from whatwins.games.dates import DAY
from whatwins.games.store.copies import earlier_alike
from whatwins.sources.tables.contests.stored import is_restored_by, overlaps_in_time
from whatwins.sources.tables.contests.table import (
    ROWS_BEYOND_CHANCE,
    ContestTable,
    combined,
    hashed_numbers,
    mixed,
    results_of,
)

# Two troops of baboons with the same numbers share 1 meeting in 800, and so, by slips, do football's lists.
_SHARE_BY_CHANCE = 0.01
# Without times, rows show themselves to be the same only by being unlikely to match. These are the chances.
_TOO_UNLIKELY_TO_IGNORE, _TOO_UNLIKELY_TO_DOUBT = 1e-4, 1e-6
# Appearances of a side after its first.
_RETURNS_BEYOND_CHANCE, _RETURNS_BEYOND_CHANCE_IF_DATED = 20, 4
_STARTS_TRIED = 100


class Relation(Enum):
    DIFFERENT = auto()
    ALIKE_BY_CHANCE = auto()  # different, though a few rows are alike
    AGREE = auto()
    IN_DOUBT = auto()


@dataclass(frozen=True, eq=False)
class Stretch:
    """The `rows` of a table in the time that both cover. `results` and `times` are of all its rows, in terms
    that the other table shares."""

    table: ContestTable
    rows: np.ndarray
    results: np.ndarray
    times: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def contests(self) -> np.ndarray:
        """Who met, when, and who won."""
        return self.results + hashed_numbers(self.times)

    @cached_property
    def meetings(self) -> np.ndarray:
        """Who met, and when."""
        return self.table.pairs + hashed_numbers(self.times)

    def only(self, rows: slice | np.ndarray) -> "Stretch":
        return replace(self, rows=self.rows[rows])

    def without(self, rows: np.ndarray) -> "Stretch":
        return self.only(~np.isin(self.rows, rows)) if len(rows) else self


@dataclass(frozen=True, eq=False)
class Comparison:
    relation: Relation
    old: Stretch
    new: Stretch

    @property
    def closeness(self) -> tuple[bool, float, bool]:
        """Greater for the table that the new one is more likely to be a version of."""
        is_lost_or_same_file = not len(self.old.table) or self.old.table.is_same_file(self.new.table)
        return self.is_of_one_file_edited, self._share_in_common, is_lost_or_same_file

    @property
    def is_of_one_file_edited(self) -> bool:
        return self.old.table.is_same_file(self.new.table) and self._share_in_common >= 0.5

    @cached_property
    def _share_in_common(self) -> float:
        old, new = self.old.table, self.new.table
        if not len(old):
            return 0
        shared = (len(same_meetings(self.old, self.new).old) + len(same_contests(self.old, self.new).old)) / 2
        if not shared and _is_renamed_or_redated(old, new):
            shared = min(len(old), len(new))
        return shared / (len(old) + len(new) - shared)

    @property
    def is_related(self) -> bool:
        return self.relation in (Relation.AGREE, Relation.IN_DOUBT)

    @property
    def is_slight(self) -> bool:
        """Without dates, so few rows may be alike by chance."""
        return self.new.table.time_kind != "date" and len(self.new) < ROWS_BEYOND_CHANCE

    @property
    def is_of_an_extract(self) -> bool:
        """The new table has only some of the contests of its time, as one team's or a list of corrections."""
        new = self.new.table
        is_short = 2 * len(self.new) < len(self.old) and not new.is_same_file(self.old.table)
        return is_short or new.record.limited

    @cached_property
    def is_of_whole_tables(self) -> bool:
        """Otherwise the new table is a week of a season, or an export that runs on from the old one."""
        old, new = self.old.table, self.new.table
        outside = len(old) - len(self.old)
        if self.is_of_an_extract or (outside and len(self.new) < len(new) and self._runs_on()):
            return False
        if old.is_same_file(new):
            return len(self.new) == len(new) or 2 * outside <= len(old)
        is_redated = np.array_equal(old.results, new.results)
        return is_redated or outside <= max(len(old) / 10, min(2, len(old) / 3))

    def _runs_on(self) -> bool:
        """They mostly agree in the time that both cover, and the old rows beyond it have not just moved."""
        ours, theirs = same_contests(self.old, self.new)
        outside = np.delete(self.old.results, self.old.rows)
        have_moved_in = np.isin(outside, self.new.results[self.new.without(theirs).rows]).all()
        return 2 * len(ours) > len(self.old) and not (
            have_moved_in or _has_only_moved_rows(self.old, self.new, ours, theirs)
        )


class Pairs(NamedTuple):
    """Rows of the old table, and the rows of the new that go with them."""

    old: np.ndarray
    new: np.ndarray


def same_contests(old: Stretch, new: Stretch) -> Pairs:
    """Of rows that are alike, those pair first that have the same place, and then the same details."""
    ours, theirs = old.contests + old.table.details, new.contests + new.table.details
    pairs = []
    for direction in (1, -1):
        rows, their_rows = (one.rows[::direction][: min(len(old), len(new))] for one in (old, new))
        is_same = ours[rows] == theirs[their_rows]
        pairs.append(Pairs(rows[is_same], their_rows[is_same]))
        old, new = old.without(pairs[-1].old), new.without(pairs[-1].new)
    for hashes, their_hashes in ((ours, theirs), (old.contests, new.contests)):
        pairs.append(_paired(hashes, old.rows, their_hashes, new.rows))
        old, new = old.without(pairs[-1].old), new.without(pairs[-1].new)
    return Pairs(np.concatenate([one.old for one in pairs]), np.concatenate([one.new for one in pairs]))


def same_meetings(old: Stretch, new: Stretch) -> Pairs:
    return _paired(old.meetings, old.rows, new.meetings, new.rows)


def same_places(old: Stretch, new: Stretch) -> Pairs:
    """All the rows in their order, if each has as many; else none."""
    return Pairs(old.rows, new.rows) if len(old) == len(new) else Pairs(old.rows[:0], new.rows[:0])


def beyond_the_edges(old: Stretch, new: Stretch) -> np.ndarray:
    """Of rows that did not pair off, the old ones that may come before the new table begins or after it ends.

    It may begin or end in the middle of a day. On such a day, it displaces only as many rows as it brings.
    """
    beyond = [old.rows[:0]]
    if old.table.time_kind and old.table.time_kind == new.table.time_kind:
        for outermost in (np.nanmin, np.nanmax):
            edge = outermost(new.times)
            outside = np.flatnonzero(old.times == outermost(old.times))
            if outermost([edge, old.times[outside[0]]]) != edge:
                rows = old.rows[old.times[old.rows] == edge]
                inner_first = rows[np.argsort(-abs(rows - outside[0]))]
                beyond.append(inner_first[(new.times[new.rows] == edge).sum() :])
    return np.concatenate(beyond)


def _paired(ours: np.ndarray, our_rows: np.ndarray, theirs: np.ndarray, their_rows: np.ndarray) -> Pairs:
    """The first row with a hash goes with their first, the second with their second, and so on."""
    ours, theirs = ours[our_rows], theirs[their_rows]
    ours, theirs = (one + earlier_alike(one).astype(np.uint64) for one in (ours, theirs))
    _, places, their_places = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    return Pairs(our_rows[places], their_rows[their_places])


def compare(old_table: ContestTable, new_table: ContestTable) -> Comparison:
    is_by_time = old_table.time_kind is not None and old_table.time_kind == new_table.time_kind
    old, new = _whole(old_table, new_table, is_by_time), _whole(new_table, old_table, is_by_time)
    if is_restored_by(old_table, new_table) or is_restored_by(new_table, old_table):
        return Comparison(Relation.AGREE, old, new)
    if not len(old) or not len(new):
        is_in_doubt = _may_be_lost_table(old_table, new_table)
        return Comparison(Relation.IN_DOUBT if is_in_doubt else Relation.DIFFERENT, old, new)
    found = _by_time(old, new) if is_by_time else _by_place(old, new)
    if found.relation is Relation.AGREE:
        pairs = same_contests(found.old, found.new)
        if combined(old_table, new_table, pairs.old, pairs.new).is_conflict.any():
            return replace(found, relation=Relation.IN_DOUBT)
    return found


def _may_be_lost_table(old: ContestTable, new: ContestTable) -> bool:
    is_as_long = bool(old.noted("dates")) and old.record.games == len(new)
    may_have_moved = old.record.file_name == new.record.file_name and len(new) >= 0.9 * old.record.games
    is_like = old.is_same_file(new) or may_have_moved or is_as_long
    return old.record.lost and len(new) > 0 and is_like and overlaps_in_time(new, old)


def _whole(table: ContestTable, other: ContestTable, is_by_time: bool) -> Stretch:
    results, times = table.results, table.times if is_by_time else np.zeros(len(table))
    if "drawn" in table.flags - other.flags and (other.scores == 1).all():
        results = results_of(table.sides, np.ones(len(table)))
    if is_by_time and table.has_times_of_day and not other.has_times_of_day:
        times = times - times % DAY
    return Stretch(table, np.arange(len(table)), results, times)


def _by_time(old: Stretch, new: Stretch) -> Comparison:
    is_same_file = old.table.is_same_file(new.table)
    start = max(np.nanmin(old.times), np.nanmin(new.times))
    end = min(np.nanmax(old.times), np.nanmax(new.times))
    old_part, new_part = (one.only(~((one.times < start) | (one.times > end))) for one in (old, new))
    if start > end or not len(old_part) or not len(new_part):
        is_near = old.table.time_kind == "date" and 0 < start - end < DAY
        is_redated = (is_same_file or is_near) and _begin_alike(old.results, new.results)
        is_redated |= is_same_file and len(old) > 1 and np.array_equal(old.results, new.results)
        return Comparison(Relation.IN_DOUBT if is_redated else Relation.DIFFERENT, old, new)
    if grown := _grown(old, new, old.contests, new.contests):
        return grown
    if _agree_between(old_part, new_part, start, end):
        return Comparison(Relation.AGREE, old_part, new_part)

    shared, fewer = len(same_meetings(old_part, new_part).old), min(len(old_part), len(new_part))
    only_touch = start == end and len(old_part) < len(old) and len(new_part) < len(new)
    if old.table.time_kind == "order":  # Each season has a round 1.
        is_chance = 2 * shared <= fewer and not _by_place(old, new).is_related
    elif start == end and len(old_part) == len(old) and len(new_part) == len(new):
        is_chance = shared == 1 < fewer  # as in the morning and the evening of one day
    else:
        is_chance = shared < _SHARE_BY_CHANCE * fewer
    is_suspect = (is_same_file and not only_touch) or _is_renamed_or_redated(old.table, new.table)
    if is_suspect or (shared and not is_chance):
        return Comparison(Relation.IN_DOUBT, old_part, new_part)
    overlap = _overlap(old, new)  # as when another export gives the same contests in another time zone
    if overlap and len(np.unique(old.results[overlap.old.rows])) >= ROWS_BEYOND_CHANCE:
        return replace(overlap, relation=Relation.IN_DOUBT)
    return Comparison(Relation.ALIKE_BY_CHANCE if shared else Relation.DIFFERENT, old_part, new_part)


def _grown(old: Stretch, new: Stretch, ours: np.ndarray, theirs: np.ndarray) -> Comparison | None:
    """If one is the other, or its start or its end."""
    rows = min(len(old), len(new))
    for part in (slice(rows), slice(-rows, None)):
        if np.array_equal(ours[part], theirs[part]):
            return Comparison(Relation.AGREE, old.only(part), new.only(part))
    return None


def _agree_between(old: Stretch, new: Stretch, start: float, end: float) -> bool:
    """A table may stop or begin in the middle of a day, unless that day is all there is to compare."""
    ours, theirs = same_contests(old, new)
    extras = [one.times[one.without(paired).rows] for one, paired in ((old, ours), (new, theirs))]
    if not len(ours) or _has_only_moved_rows(old, new, ours, theirs):
        return False
    for extra, other, others_extra in ((extras[0], new, extras[1]), (extras[1], old, extras[0])):
        edges = {start, end} & {np.nanmin(other.times), np.nanmax(other.times)} - set(others_extra)
        is_excused = np.isin(extra, list(edges)) & (start < end)
        is_excused |= np.isnan(extra) & (len(ours) == len(other.table))
        if not is_excused.all():
            return False
    return True


def _has_only_moved_rows(old: Stretch, new: Stretch, ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether each has rows of its own that may be the other's with another date.

    Where exports overlap, the rows that they share come at the end of one and at the start of the other.
    """
    rows, their_rows = len(old.table), len(new.table)
    if len(ours) in (rows, their_rows):
        return False
    if np.array_equal(np.sort(old.results), np.sort(new.results)):
        return True
    stay = max((ours == theirs).sum(), (rows - ours == their_rows - theirs).sum())
    return bool(2 * stay > min(rows, their_rows))


def _by_place(old: Stretch, new: Stretch) -> Comparison:
    """Where there are no times, the order of the rows stands for them."""
    fewer, is_same_file = min(len(old), len(new)), old.table.is_same_file(new.table)
    chance = _chance_of_likeness(old.table, new.table)
    if grown := _grown(old, new, old.results, new.results):
        is_sure = is_same_file or len(old) == len(new) or (fewer > 1 and chance**fewer < 0.05)
        return grown if is_sure else replace(grown, relation=Relation.IN_DOUBT)
    if len(old) == len(new) and np.array_equal(np.sort(old.results), np.sort(new.results)):
        is_sure = len(np.unique(old.results)) >= ROWS_BEYOND_CHANCE
        return Comparison(Relation.AGREE if is_sure else Relation.IN_DOUBT, old, new)

    if len(old) == len(new) and 2 * (old.table.pairs == new.table.pairs).sum() > fewer:
        return Comparison(Relation.IN_DOUBT, old, new)

    overlap = _overlap(old, new)
    around_runs = _around_shared_runs(old, new, chance)
    if around_runs and (not overlap or min(len(around_runs.old), len(around_runs.new)) > len(overlap.old)):
        return around_runs
    if overlap:
        likelihood = chance ** len(_without_repeats(old.results[overlap.old.rows]))
        if len(overlap.old) == fewer:  # It could have been anywhere in the other.
            likelihood *= max(len(old), len(new))
        if likelihood < _TOO_UNLIKELY_TO_DOUBT and len(overlap.old) > 2:
            return overlap
        if likelihood < _TOO_UNLIKELY_TO_IGNORE:
            return replace(overlap, relation=Relation.IN_DOUBT)
    places = [old.table.pairs[part] == new.table.pairs[part] for part in (slice(fewer), slice(-fewer, None))]
    alike, more = len(_paired(old.results, old.rows, new.results, new.rows).old), max(len(old), len(new))
    is_unlikely_to_recur = chance * more < 1 / 3
    is_suspect = (
        is_same_file
        or any(2 * same.sum() > fewer for same in places)
        or _is_renamed_or_redated(old.table, new.table)
        or alike >= (max(0.7 * more, 4) if is_unlikely_to_recur else 0.9 * more)
    )
    if is_suspect:
        return Comparison(Relation.IN_DOUBT, old, new)
    if overlap and len(overlap.old) > 1:
        return replace(overlap, relation=Relation.ALIKE_BY_CHANCE)
    return Comparison(Relation.DIFFERENT, old, new)


def _chance_of_likeness(old: ContestTable, new: ContestTable) -> float:
    """That two rows have the same sides and result, going by how often rows of one table do."""
    chance = (old.chance_of_likeness + new.chance_of_likeness) / 2
    contestants = max(len(pd.unique(np.concatenate([*old.sides, *new.sides]))), 2)
    return min(max(chance, 1 / (contestants * (contestants - 1))), 0.9)


def _overlap(old: Stretch, new: Stretch) -> Comparison | None:
    """The longest stretch in which one table runs on into the other, or holds it."""
    found = []
    for earlier, later in ((old, new), (new, old)):
        for start in np.flatnonzero(earlier.results == later.results[0])[:_STARTS_TRIED]:
            rows = min(len(earlier) - start, len(later))
            if np.array_equal(earlier.results[start : start + rows], later.results[:rows]):
                parts = earlier.only(slice(start, start + rows)), later.only(slice(rows))
                found.append(Comparison(Relation.AGREE, *(parts if earlier is old else parts[::-1])))
                break
    return max(found, key=lambda one: len(one.old), default=None)


def _around_shared_runs(old: Stretch, new: Stretch, chance: float) -> Comparison | None:
    """The stretches that line up, if the tables share a longer run of rows than chance would give."""
    length = int(np.ceil(np.log(_TOO_UNLIKELY_TO_IGNORE / (len(old) * len(new))) / np.log(chance)))
    ours, theirs = _without_repeats(old.results), _without_repeats(new.results)
    if length > min(len(ours), len(theirs)):
        return None
    our_runs = mixed(*sliding_window_view(old.results[ours], length).T)
    their_runs = mixed(*sliding_window_view(new.results[theirs], length).T)
    our_starts = ours[: len(our_runs)][np.isin(our_runs, their_runs)]
    their_starts = theirs[: len(their_runs)][np.isin(their_runs, our_runs)]
    if not len(our_starts):
        return None
    before = min(our_starts[0], their_starts[0])
    after = min(len(old) - our_starts[-1], len(new) - their_starts[-1])
    old_part = old.only(slice(our_starts[0] - before, our_starts[-1] + after))
    new_part = new.only(slice(their_starts[0] - before, their_starts[-1] + after))
    return Comparison(Relation.IN_DOUBT, old_part, new_part)


def _without_repeats(results: np.ndarray) -> np.ndarray:
    """The rows that differ from the one before. Animals often fight several times running."""
    return np.flatnonzero(np.append(True, results[1:] != results[:-1]))


def _begin_alike(ours: np.ndarray, theirs: np.ndarray) -> bool:
    rows = min(len(ours), len(theirs))
    return np.array_equal(ours[:rows], theirs[:rows]) and len(np.unique(ours[:rows])) > 3


def _is_renamed_or_redated(old: ContestTable, new: ContestTable) -> bool:
    """Whether they begin with the same results among sides that recur alike, whatever their names."""
    if old.is_knock_out:  # They all have one shape.
        return False
    rows = min(len(old), len(new))
    is_over_days = old.time_kind == "date" and len(np.unique(old.times)) > 2
    if len(old) == len(new) and is_over_days and np.array_equal(old.careers, new.careers):
        return len(old.careers) > 2 and 2 * rows - len(old.careers) >= _RETURNS_BEYOND_CHANCE_IF_DATED
    has_same_sides = (old.pattern[:rows] == new.pattern[:rows]).all(axis=1)
    is_same = has_same_sides & (old.scores[:rows] == new.scores[:rows])
    alike = old.pattern[: np.argmin(np.append(is_same, False))]
    contestants = int(alike.max(initial=0)) + 1
    return contestants > 3 and alike.size - contestants >= _RETURNS_BEYOND_CHANCE
