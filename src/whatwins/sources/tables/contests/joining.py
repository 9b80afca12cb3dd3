"""Join contest tables to those of a store, so that no row is lost and none counts twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import UsageError
from whatwins.games.store.records import SourceRecord
from whatwins.sources.tables.contests import messages
from whatwins.sources.tables.contests.combining import combined
from whatwins.sources.tables.contests.comparing import (
    Comparison,
    Relation,
    beyond_the_edges,
    compare,
    is_made_good_by,
    same_contests,
    same_meetings,
    same_places,
)
from whatwins.sources.tables.contests.stored import each_row_once
from whatwins.sources.tables.contests.table import COLUMNS, ContestTable

_NO_KEY = 0  # A contest's key is negative.


@dataclass
class Joined:
    """The `tables` that the store is to hold, by their `identity`.

    Each arrival was `read` if it changed a row, and otherwise `known`.
    """

    tables: dict[object, ContestTable]
    read: list[SourceRecord] = field(default_factory=list)
    known: list[SourceRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def keys(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.int64), *(table.keys for table in self.tables.values())])


def join(
    stored: Sequence[ContestTable], sources: Sequence[Sequence[ContestTable]], overlap: str | None
) -> Joined:
    """The tables of one source, such as a store, were joined before and are not compared again.

    Raises UsageError for a table that may be either a correction or new, unless `overlap` says which.
    """
    joined = Joined({table.identity: table for table in stored})
    given = [table for tables in sources for table in tables]
    command = _Command(overlap, given, is_one_pair=len(stored) + len(given) == 2)
    for tables in sources:
        source = _Source({table.identity for table in tables})
        for table in tables:
            _Arrival(table, source, command, joined).join()
    _forget_losses_made_good(joined)
    return joined


@dataclass(frozen=True)
class _Command:
    overlap: str | None
    tables: list[ContestTable]
    is_one_pair: bool

    def gives(self, old: ContestTable) -> bool:
        return any(old.identity is table.identity or old.is_same_file(table) for table in self.tables)


@dataclass
class _Source:
    """What has become of the keys and labels of one source, whose tables may share rows."""

    identities: set[object]
    keys: pd.Series = field(default_factory=lambda: pd.Series(index=pd.Index([], "int64"), dtype="int64"))
    labels: dict[str, str] = field(default_factory=dict)


class _Arrival:
    """One table on its way in."""

    def __init__(self, new: ContestTable, source: _Source, command: _Command, joined: Joined) -> None:
        self.new, self.source, self.command, self.joined = new, source, command, joined
        # For each row, the key of the stored row that it repeats.
        self.partners = source.keys.reindex(new.keys, fill_value=_NO_KEY).to_numpy(copy=True)
        self.shared_with: list[ContestTable] = []
        self.has_changed_rows = False

    def join(self) -> None:
        overlap, tables = self.command.overlap, self.joined.tables
        comparisons = [
            compare(old, self.new) for old in tables.values() if old.identity not in self.source.identities
        ]
        if overlap == "add":  # Even so, a command that is run twice must not add its table twice.
            comparisons = [one for one in comparisons if one.relation is Relation.AGREE and self._is_own(one)]
        related = [one for one in comparisons if one.relation in (Relation.AGREE, Relation.IN_DOUBT)]
        related.sort(key=lambda one: one.closeness, reverse=True)
        if overlap == "replace" and related and self._is_earlier_version(related[0]):
            self._replace(related[0], whole=related[0].is_of_whole_tables)
        for one in related:
            if one.relation is Relation.AGREE:
                self._share(one)
        doubts = [one for one in related if one.relation is Relation.IN_DOUBT and self._is_open(one)]
        by_chance = [one for one in comparisons if one.relation is Relation.ALIKE_BY_CHANCE]

        if overlap == "merge":
            # Among many tables without times, a lone likeness is chance, whatever the user says of two.
            for one in comparisons if self.command.is_one_pair else doubts + by_chance:
                self._share(one)
        elif overlap == "replace":
            for one in filter(self._is_mostly_repeated, doubts):
                self._replace(one, whole=False)
        elif doubts:
            raise UsageError(messages.refusal(doubts[0]))
        self.joined.notes += messages.taken_for_others(map(self._still_free, by_chance + doubts))
        if not related and any(old.is_same_file(self.new) for old in (one.old.table for one in comparisons)):
            self.joined.notes.append(messages.file_used_again(self.new))
        self._enter([tables[one.old.table.identity] for one in related])

    def _is_own(self, comparison: Comparison) -> bool:
        old = comparison.old.table
        return old.is_same_file(self.new) or is_made_good_by(old, self.new)

    def _still_free(self, comparison: Comparison) -> Comparison:
        """Without the rows that are spoken for, or have been dropped."""
        old, new = comparison.old, comparison.new
        keys = old.table.keys[old.rows]
        is_free = np.isin(keys, self.joined.tables[old.table.identity].keys)
        is_free &= ~np.isin(keys, np.append(self.partners, self.source.keys))
        return replace(comparison, old=old.only(is_free), new=new.only(self.partners[new.rows] == _NO_KEY))

    def _is_open(self, doubt: Comparison) -> bool:
        """A doubt is not raised again about rows that are already held as different contests."""
        old, new, is_repeat = doubt.old, doubt.new, self.partners != _NO_KEY
        if is_repeat.all():
            return False
        is_anothers = np.isin(old.table.keys, np.setdiff1d(self.source.keys, self.partners))
        repairs = any(is_made_good_by(table, self.new) for table in self.joined.tables.values())
        if not (is_repeat.any() or is_anothers.any() or repairs):
            return True
        is_other_row = is_repeat & ~np.isin(self.partners, old.table.keys)
        return len(same_meetings(old.only(~is_anothers[old.rows]), new.only(~is_other_row[new.rows]))[0]) > 0

    def _share(self, comparison: Comparison) -> None:
        """Count once the rows that are the same."""
        free, old = self._still_free(comparison), comparison.old.table
        ours, theirs = same_contests(free.old, free.new)
        if len(ours):
            self.shared_with.append(old)
            self._pair(old, ours, theirs)

    def _pair(self, old: ContestTable, ours: np.ndarray, theirs: np.ndarray) -> int:
        """Gives the number of stored rows that change."""
        self.partners[theirs] = old.keys[ours]
        stored = replace(old, rows=old.rows.take(ours))
        if self.command.overlap == "replace":
            paired = stored.with_columns(**{name: self.new.rows[name].take(theirs) for name in COLUMNS})
        else:
            paired = replace(stored, rows=combined(old, self.new, ours, theirs)[0])
        if paired.rows.equals(stored.rows):
            return 0
        self.has_changed_rows = True
        self._update(paired.rows)
        return int((paired.whole_rows != stored.whole_rows).sum())

    def _update(self, rows: pa.Table) -> None:
        for identity, table in self.joined.tables.items():
            self.joined.tables[identity] = table.updated(rows)

    def _is_earlier_version(self, closest: Comparison) -> bool:
        """Whether `replace` means this table. Two that are given together may simply be different."""
        old = closest.old.table
        if not old.is_same_file(self.new) and self.command.gives(old):
            return False
        if closest.relation is Relation.IN_DOUBT:
            return self._is_open(closest)
        is_cut_down = len(same_contests(closest.old, closest.new)[0]) == len(self.new) < len(old)
        return is_cut_down and closest.is_of_whole_tables

    def _is_mostly_repeated(self, doubt: Comparison) -> bool:
        free = self._still_free(doubt)
        return 2 * len(same_meetings(free.old, free.new)[0]) >= max(len(free.old), 1)

    def _replace(self, comparison: Comparison, *, whole: bool) -> None:
        """Take the other table's place, in the time that both cover or else in the `whole`.

        A corrected row keeps its key, so that it is corrected in every table that has it.
        A row outside that time stays if a third table has it too.
        """
        old, tables, changed = comparison.old.table, self.joined.tables, 0
        comparison = self._still_free(comparison)
        for pairing in (same_contests, same_meetings):
            changed += self._pair(old, *pairing(comparison.old, comparison.new))
            comparison = self._still_free(comparison)
        within = comparison.old.without(beyond_the_edges(comparison.old, comparison.new))
        changed += self._pair(old, *same_places(within, comparison.new))
        comparison = replace(comparison, old=within)
        keys_before, contradicted = self.joined.keys(), old.keys[self._still_free(comparison).old.rows]
        for identity, table in tables.items():
            tables[identity] = table.without(contradicted)
        if whole:
            tables[old.identity] = (
                tables[old.identity].without(np.setdiff1d(old.keys, self.partners)).as_whole()
            )
        dropped = len(np.setdiff1d(keys_before, self.joined.keys()))
        self.has_changed_rows |= dropped > 0
        self.joined.notes.append(messages.replaced(old, self.new, changed, dropped))

    def _enter(self, related: list[ContestTable]) -> None:
        """Add the table, unless it repeats an earlier version; and in the place of any that it outgrows.

        A table that only lies within another is listed too, so that a correction of it can find it.
        """
        joined, new, repeats = self.joined, self._as_stored(), int((self.partners != _NO_KEY).sum())
        known = pd.concat([self.source.keys, pd.Series(new.keys, self.new.keys)])
        self.source.keys = known[~known.index.duplicated()]
        is_news = self.has_changed_rows or repeats < len(new) or not len(new)
        (joined.read if is_news else joined.known).append(new.record)
        joined.notes += messages.counted_once(new, repeats, self.shared_with, is_news=is_news)

        versions = [old for old in related if old.is_same_file(new) or len(old) == len(new)]
        holders = [old for old in versions if not old.record.lost and np.isin(new.keys, old.keys).all()]
        takes_over = self.command.overlap == "replace" and any(len(old) == len(new) for old in holders)
        if holders and not takes_over and not new.record.lost:
            if len(holders[0]) == len(new):
                joined.tables[holders[0].identity] = _with_fuller_record(holders[0], new)
            return
        held = [
            old
            for old in related
            if np.isin(old.keys, new.keys).all()
            and (is_made_good_by(old, self.new) if old.record.lost else not new.record.lost)
        ]
        if held:  # Its rows are played in its own order, at the place of the earlier table.
            new = new.labelled(min(old.noted("label") for old in held))
            self._update(new.rows)
        for old in held:
            if old in versions or old.record.lost:
                del joined.tables[old.identity]
        joined.tables[new.identity] = new

    def _as_stored(self) -> ContestTable:
        """With the stored row for each that repeats one, and ids and labels of their own for the others."""
        new, is_repeat, tables = self.new, self.partners != _NO_KEY, self.joined.tables.values()
        keys_in_use = self.joined.keys()
        while np.isin(new.keys[~is_repeat], keys_in_use).any():
            new = new.with_other_ids()
        labels_in_use = {label for table in tables for label in table.labels}
        for label in sorted(new.labels - self.source.labels.keys()):
            free, number = label, 1
            while free in labels_in_use:
                number += 1
                free = f"{label} #{number:03}"
            self.source.labels[label] = free
            labels_in_use.add(free)
        new = new.relabelled(self.source.labels)
        if not is_repeat.any():
            return new
        stored = [table.rows for table in tables if np.isin(table.keys, self.partners).any()]
        new = new.with_columns(key=np.where(is_repeat, self.partners, new.keys))
        return new.updated(pa.concat_tables(stored))


def _with_fuller_record(old: ContestTable, new: ContestTable) -> ContestTable:
    """Of two readings of the same rows. Flags that change no row may still have answered a warning."""
    if new.flags > old.flags or (new.flags == old.flags and new.is_same_file(old)):
        return replace(old, record=new.record).noting(label=old.noted("label"))
    if new.flags <= old.flags:
        return old
    flags = sorted({*old.noted("flags"), *new.noted("flags")})
    receipt = tuple(dict.fromkeys(old.record.receipt + new.record.receipt))
    return replace(old, record=replace(old.record, receipt=receipt)).noting(flags=flags)


def _forget_losses_made_good(joined: Joined) -> None:
    """By one table, or by several that between them cover its time."""
    lost = [table for table in joined.tables.values() if table.record.lost]
    if not lost:
        return
    everything = replace(lost[0], rows=each_row_once(list(joined.tables.values())))
    dated = everything.rows.filter(everything.rows["started_at"].is_valid()).sort_by("started_at")
    sound = [table for table in joined.tables.values() if not table.record.lost]
    for table in lost:
        if any(is_made_good_by(table, other) for other in [*sound, replace(everything, rows=dated)]):
            joined.tables[table.identity] = table.as_whole()
