"""The rows of one contest table on their way in: paired with stored rows, or put in their place."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.games.store.records import SourceRecord, as_runs
from whatwins.sources.tables.contests import messages
from whatwins.sources.tables.contests.combining import combined
from whatwins.sources.tables.contests.comparing import (
    Comparison,
    beyond_the_edges,
    is_made_good_by,
    same_contests,
    same_meetings,
    same_places,
)
from whatwins.sources.tables.contests.labels import without_folder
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


@dataclass
class SourceTables:
    """What has become of the keys and labels of one source, whose tables may share rows."""

    identities: set[object]
    keys: pd.Series = field(default_factory=lambda: pd.Series(index=pd.Index([], "int64"), dtype="int64"))
    labels: dict[str, str] = field(default_factory=dict)


class Arrival:
    """`joining` decides what is done with it."""

    def __init__(self, new: ContestTable, source: SourceTables, overlap: str | None, joined: Joined) -> None:
        self.new, self.source, self.overlap, self.joined = new, source, overlap, joined
        # For each row, the key of the stored row that it repeats.
        self.partners = source.keys.reindex(new.keys, fill_value=_NO_KEY).to_numpy(copy=True)
        self.shared_with: list[ContestTable] = []
        self.has_changed_rows = False
        self.choices: dict[str, str] = {}

    def trial(self, overlap: str | None) -> "Arrival":
        """One whose changes are thrown away."""
        return Arrival(self.new, self.source, overlap, Joined(dict(self.joined.tables)))

    @property
    def is_repeat(self) -> np.ndarray:
        return np.asarray(self.partners != _NO_KEY)

    def remember_choice(self, comparisons: list[Comparison]) -> None:
        self.choices |= {one.old.table.noted("label"): str(self.overlap) for one in comparisons}

    def still_free(self, comparison: Comparison) -> Comparison:
        """Without the rows that are spoken for, or have been dropped."""
        old, new = comparison.old, comparison.new
        keys = old.table.keys[old.rows]
        is_free = np.isin(keys, self.joined.tables[old.table.identity].keys)
        is_free &= ~np.isin(keys, np.append(self.partners, self.source.keys))
        return replace(comparison, old=old.only(is_free), new=new.only(~self.is_repeat[new.rows]))

    def share(self, comparison: Comparison) -> None:
        """Count once the rows that are the same."""
        free, old = self.still_free(comparison), comparison.old.table
        ours, theirs = same_contests(free.old, free.new)
        if len(ours):
            self.shared_with.append(old)
            self._pair(old, ours, theirs)

    def _pair(self, old: ContestTable, ours: np.ndarray, theirs: np.ndarray) -> int:
        """Gives the number of stored rows that change."""
        self.partners[theirs] = old.keys[ours]
        stored = replace(old, rows=old.rows.take(ours))
        if self.overlap == "replace":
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

    def replace(self, comparison: Comparison, *, whole: bool) -> tuple[int, int]:
        """Take the other table's place, in the time that both cover or else in the `whole`.

        A corrected row keeps its key, so that it is corrected in every table that has it. A row outside that
        time stays if a third table has it too. Gives the number of rows changed, and of those dropped.
        """
        old, tables, changed = comparison.old.table, self.joined.tables, 0
        keys_before, free = self.joined.keys(), self.still_free(comparison)
        for pairing in (same_contests, same_meetings):
            changed += self._pair(old, *pairing(free.old, free.new))
            free = self.still_free(free)
        if not comparison.is_of_an_extract:
            free = replace(free, old=free.old.without(beyond_the_edges(free.old, free.new)))
            changed += self._pair(old, *same_places(free.old, free.new))
            contradicted = old.keys[self.still_free(free).old.rows]
            for identity, table in tables.items():
                tables[identity] = table.without(contradicted)
        lacking = np.setdiff1d(old.keys, self.partners)
        if whole:
            tables[old.identity] = tables[old.identity].without(lacking).as_whole()
        dropped = len(np.setdiff1d(keys_before, self.joined.keys()))
        self.has_changed_rows |= dropped > 0
        if changed or dropped or old.record.lost:
            spared = int(np.isin(lacking, self.joined.keys()).sum())
            self.joined.notes.append(messages.replaced(old, self.new, changed, dropped, spared))
        else:
            self.shared_with.append(old)
        return changed, dropped

    def enter(self, related: list[ContestTable]) -> None:
        """Add the table, unless it repeats an earlier version; and in the place of any that it outgrows.

        A table that only lies within another is listed too, so that a correction of it can find it.
        """
        joined, new, repeats = self.joined, self._as_stored(), int(self.is_repeat.sum())
        known = pd.concat([self.source.keys, pd.Series(new.keys, self.new.keys)])
        self.source.keys = known[~known.index.duplicated()]
        is_news = self.has_changed_rows or repeats < len(new) or not len(new)
        (joined.read if is_news else joined.known).append(new.record)
        joined.notes += messages.counted_once(new, repeats, self.shared_with, is_news=is_news)

        versions = [old for old in related if old.is_same_file(new) or old.record.games == len(new)]
        holders = [old for old in versions if not old.record.lost and np.isin(new.keys, old.keys).all()]
        takes_over = self.overlap == "replace" and any(len(old) == len(new) for old in holders)
        if holders and not takes_over and not new.record.lost:
            if len(holders[0]) == len(new):
                has_copies = holders[0].noted("has_copies") or not holders[0].is_same_file(new)
                fuller = _with_fuller_record(holders[0], new)
                joined.tables[holders[0].identity] = fuller.noting(has_copies=has_copies)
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
            if old.noted("has_copies") and old.record.games < len(new):
                joined.tables[old.identity] = joined.tables[old.identity].noting(path=None)
            elif old in versions:
                del joined.tables[old.identity]
                new = new.noting(has_copies=old.noted("has_copies") or not old.is_same_file(new))
        own = [np.setdiff1d(old.keys, old.borrowed) for old in versions]
        borrowed = np.setdiff1d(self.partners, np.concatenate([[_NO_KEY], *own]))
        for table in (*versions, new):
            self.choices = (table.noted("choices") or {}) | self.choices
        joined.tables[new.identity] = new.noting(borrowed=as_runs(borrowed), choices=self.choices)

    def _as_stored(self) -> ContestTable:
        """With the stored row for each that repeats one, and ids and labels of their own for the others."""
        new, is_repeat, tables = self.new, self.is_repeat, self.joined.tables.values()
        keys_in_use = self.joined.keys()
        while np.isin(new.keys[~is_repeat], keys_in_use).any():
            new = new.with_other_ids()
        labels_in_use = {label for table in tables for label in table.labels}
        labels_in_use |= set(map(without_folder, labels_in_use))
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
        kept = {name: old.noted(name) for name in ("label", "borrowed", "choices")}
        return replace(old, record=new.record).noting(**kept)
    if new.flags <= old.flags:
        return old
    flags = sorted({*old.noted("flags"), *new.noted("flags")})
    receipt = tuple(dict.fromkeys(old.record.receipt + new.record.receipt))
    return replace(old, record=replace(old.record, receipt=receipt)).noting(flags=flags)
