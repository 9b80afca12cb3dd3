"""Join contest tables to those of a store, so that no row is lost and none counts twice.

`_join_one` decides what becomes of each table, and its `Arrival` carries that out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import UsageError
from whatwins.games.schema import with_columns
from whatwins.games.store.records import SourceRecord, as_runs
from whatwins.sources.tables.contests import comparing, messages
from whatwins.sources.tables.contests.comparing import Comparison, Relation, same_contests, same_meetings
from whatwins.sources.tables.contests.kept_cells import joined_cells
from whatwins.sources.tables.contests.stored import each_row_once, is_restored_by, rows_restoring
from whatwins.sources.tables.contests.table import COLUMNS, ContestTable, combined, without_folder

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


class Replaced(NamedTuple):
    rows_changed: int
    rows_dropped: int


class Arrival:
    """The rows of one table on their way in: paired with stored rows, or put in their place."""

    def __init__(self, new: ContestTable, source: SourceTables, overlap: str | None, joined: Joined) -> None:
        self.new, self.source, self.overlap, self.joined = new, source, overlap, joined
        # For each row, the key of the stored row that it repeats.
        self.partners = source.keys.reindex(new.keys, fill_value=_NO_KEY).to_numpy(copy=True)
        self.shared_with: list[ContestTable] = []
        self.has_changed_rows = self.has_changed_cells = False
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
        """Returns the number of stored rows that change."""
        self.partners[theirs] = old.keys[ours]
        stored = replace(old, rows=old.rows.take(ours))
        if self.overlap == "replace":
            paired = stored.with_columns(**{name: self.new.rows[name].take(theirs) for name in COLUMNS})
        else:
            paired = replace(stored, rows=combined(old, self.new, ours, theirs).rows)
        is_changed = not paired.rows.equals(stored.rows)
        self.has_changed_rows |= is_changed
        if is_changed:
            self._update(paired.rows)
        self.give_cells(old, ours, theirs)
        return int((paired.whole_rows != stored.whole_rows).sum()) if is_changed else 0

    def give_cells(self, old: ContestTable, ours: np.ndarray, theirs: np.ndarray) -> None:
        """The stored rows gain the table's own columns, which never make a row another or a correction."""
        current = self.joined.tables[old.identity]
        rows = current.rows.take(pd.Index(current.keys).get_indexer(old.keys[ours]))
        stored, given = rows["table_cells"], self.new.rows["table_cells"].take(theirs)
        if stored.equals(given):
            return
        stand = self.overlap == "replace" or old.is_same_file(self.new)
        cells, gained, differs = joined_cells(stored, given, theirs_stand=stand)
        if self.overlap == "replace":
            cells = pc.coalesce(given, stored)
        self._update(with_columns(rows, table_cells=cells))
        self.has_changed_cells |= bool(gained or (differs and stand))
        self.joined.notes += messages.about_cells(old, self.new, gained, differs, are_taken=stand)

    def _update(self, rows: pa.Table) -> None:
        for identity, table in self.joined.tables.items():
            self.joined.tables[identity] = table.updated(rows)

    def replace(self, comparison: Comparison, *, whole: bool) -> Replaced:
        """Take the other table's place, in the time that both cover or else in the `whole`.

        A corrected row keeps its key, so that it is corrected in every table that has it. A row outside that
        time stays if a third table has it too.
        """
        old, tables, changed = comparison.old.table, self.joined.tables, 0
        keys_before, free = self.joined.keys(), self.still_free(comparison)
        for pairing in (same_contests, same_meetings):
            changed += self._pair(old, *pairing(free.old, free.new))
            free = self.still_free(free)
        if not comparison.is_of_an_extract:
            free = replace(free, old=free.old.without(comparing.beyond_the_edges(free.old, free.new)))
            changed += self._pair(old, *comparing.same_places(free.old, free.new))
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
        return Replaced(changed, dropped)

    def enter(self, related: list[ContestTable]) -> None:
        """Add the table, unless it repeats an earlier version; and in the place of any that it outgrows.

        A table that only lies within another is listed too, so that a correction of it can find it.
        """
        joined, new, repeats = self.joined, self._as_stored(), int(self.is_repeat.sum())
        known = pd.concat([self.source.keys, pd.Series(new.keys, self.new.keys)])
        self.source.keys = known[~known.index.duplicated()]
        adds_something = self.has_changed_rows or repeats < len(new) or not len(new)
        (joined.read if adds_something or self.has_changed_cells else joined.known).append(new.record)
        joined.notes += messages.counted_once(
            new, repeats, self.shared_with, adds_something=adds_something, adds_cells=self.has_changed_cells
        )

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
            and (is_restored_by(old, self.new) if old.record.lost else not new.record.lost)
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


def join(
    stored: Sequence[ContestTable], sources: Sequence[Sequence[ContestTable]], overlap: str | None
) -> Joined:
    """The tables of one source, such as a store, were joined before and are not compared again.

    Raises UsageError for a table that may be either a correction or new, unless `overlap` says which.
    """
    joined = Joined({table.identity: table for table in stored})
    given = [table for tables in sources for table in tables]
    command = _Command(given, is_one_pair=len(stored) + len(given) == 2)
    for tables in sources:
        source = SourceTables({table.identity for table in tables})
        for table in tables:
            _join_one(Arrival(table, source, overlap, joined), command)
    _forget_restored_losses(joined)
    return joined


@dataclass(frozen=True)
class _Command:
    """The `tables` that one command gives. `is_one_pair` if they and the stored ones are two in all."""

    tables: list[ContestTable]
    is_one_pair: bool

    @property
    def is_about_one_table(self) -> bool:
        return len(self.tables) == 1 or self.is_one_pair


def _join_one(arrival: Arrival, command: _Command) -> None:
    new, overlap, joined = arrival.new, arrival.overlap, arrival.joined
    others = [old for old in joined.tables.values() if old.identity not in arrival.source.identities]
    if earlier := _as_it_was_imported(arrival, others):
        if earlier[0].noted("cells_digest") != new.noted("cells_digest"):
            _renew_cells(arrival, earlier[0])
        (joined.read if arrival.has_changed_cells else joined.known).append(new.record)
        return
    comparisons = _as_chosen_before_a_loss(new, [comparing.compare(old, new) for old in others])
    if overlap == "add":
        comparisons = _without_overruled_agreement(arrival, comparisons, command)
    if overlap == "replace" and command.is_about_one_table:
        comparisons = list(map(_doubted_if_half_alike, comparisons))
    related = _related(comparisons)
    if overlap == "replace" and related and _is_earlier_version(arrival, related[0], command):
        arrival.replace(related[0], whole=related[0].is_of_whole_tables)
    doubts = _share_what_agrees(arrival, related)
    by_chance = [one for one in comparisons if one.relation is Relation.ALIKE_BY_CHANCE]

    if overlap == "merge":
        # Among many tables without times, a lone likeness is chance, whatever the user says of two.
        merged = comparisons if command.is_one_pair else doubts + by_chance
        arrival.remember_choice(merged)
        for one in merged:
            arrival.share(one)
    elif overlap == "replace":
        for one in doubts:
            if _is_mostly_repeated(arrival.still_free(one)):
                arrival.replace(one, whole=False)
        if others and not related and command.is_about_one_table:
            joined.notes.append(f"{new.name} is like no earlier table, so it replaces nothing and was added.")
    elif overlap == "add":
        arrival.remember_choice(doubts)
        related = [one for one in related if one.relation is Relation.AGREE]
    elif doubts:
        changed, dropped = arrival.trial("replace").replace(doubts[0], whole=doubts[0].is_of_whole_tables)
        raise UsageError(messages.refusal(doubts[0], changed, dropped))

    if overlap != "add":
        joined.notes += messages.taken_for_others(map(arrival.still_free, by_chance + doubts))
        if not related and any(old.is_same_file(new) for old in others):
            joined.notes.append(
                f"{new.name} holds other contests than it did before. The earlier ones are kept."
            )
    arrival.enter([joined.tables[one.old.table.identity] for one in related])


def _as_it_was_imported(arrival: Arrival, others: list[ContestTable]) -> list[ContestTable]:
    """The table, if it was imported as it is. Then it is no news, even if its rows were corrected since."""
    new = arrival.new
    if arrival.overlap or len(arrival.source.identities) > 1:
        return []
    if any(table.record.lost for table in (new, *others)):
        return []
    reading = (new.flags, new.record.warnings, new.digest)
    versions = [old for old in others if old.is_same_file(new)]
    return [old for old in versions if (old.flags, old.record.warnings, old.noted("digest")) == reading]


def _renew_cells(arrival: Arrival, earlier: ContestTable) -> None:
    """For a file that has changed only in columns that no flag names."""
    new, tables = arrival.new, arrival.joined.tables
    comparison = comparing.compare(earlier, new)
    arrival.give_cells(earlier, *same_contests(comparison.old, comparison.new))
    record = replace(new.record, games=earlier.record.games, table=earlier.record.table)
    renewed = replace(tables[earlier.identity], record=record)
    tables[earlier.identity] = renewed.noting(cells_digest=new.noted("cells_digest"))


def _as_chosen_before_a_loss(new: ContestTable, comparisons: list[Comparison]) -> list[Comparison]:
    lost = [one.old.table for one in comparisons if is_restored_by(one.old.table, new)]
    if not lost:
        return comparisons
    own = max(lost, key=lambda old: (old.is_same_file(new), old.record.file_name == new.record.file_name))
    return [
        replace(one, relation=Relation.AGREE) if choice == "merge" else one
        for one in comparisons
        if (choice := own.choice_about(one.old.table)) != "add"
    ]


def _without_overruled_agreement(
    arrival: Arrival, comparisons: list[Comparison], command: _Command
) -> list[Comparison]:
    """Where `add` answers a refusal, or may be meant for another table, copies still count once.

    A table's own earlier version is never overruled, so that a command can be run twice.
    """
    new = arrival.new
    agreeing = [one for one in comparisons if one.relation is Relation.AGREE]
    trial = arrival.trial(None)
    is_meant = command.is_about_one_table and not _share_what_agrees(trial, _related(comparisons))
    own = [one for one in agreeing if one.old.table.is_same_file(new) or is_restored_by(one.old.table, new)]
    overruled = [one for one in agreeing if one not in own and (is_meant or one.is_slight)]
    arrival.remember_choice(overruled)
    for old in (one.old.table for one in own):
        if "add" not in (old.noted("choices") or {}).values():  # It gives back what it took for copies.
            lent = [np.intersect1d(old.borrowed, one.old.table.keys) for one in overruled]
            arrival.joined.tables[old.identity] = old.without(np.concatenate([old.keys[:0], *lent]))
    return [one for one in comparisons if one not in overruled]


def _doubted_if_half_alike(one: Comparison) -> Comparison:
    """One row in two may be alike by chance, but not if the user speaks of a correction."""
    if one.relation is Relation.ALIKE_BY_CHANCE and one.is_of_whole_tables and _is_mostly_repeated(one):
        return replace(one, relation=Relation.IN_DOUBT)
    return one


def _related(comparisons: list[Comparison]) -> list[Comparison]:
    """Those that agree or are in doubt. First comes the table that the new one is likeliest a version of."""
    related = [one for one in comparisons if one.is_related]
    return sorted(related, key=lambda one: one.closeness, reverse=True)


def _share_what_agrees(arrival: Arrival, related: list[Comparison]) -> list[Comparison]:
    """Returns the doubts that are left."""
    for one in related:
        if one.relation is Relation.AGREE:
            arrival.share(one)
        elif one is related[0] and one.is_of_one_file_edited and arrival.overlap is None:
            return [one]  # A copy elsewhere does not show that the file's own rows were not corrected.
    return [one for one in related if one.relation is Relation.IN_DOUBT and _is_unsettled(arrival, one)]


def _is_unsettled(arrival: Arrival, doubt: Comparison) -> bool:
    """A doubt is not raised again about rows that are already held as different contests."""
    old, new, is_repeat = doubt.old, doubt.new, arrival.is_repeat
    if is_repeat.all():
        return False
    is_anothers = np.isin(old.table.keys, np.setdiff1d(arrival.source.keys, arrival.partners))
    repairs = any(is_restored_by(table, arrival.new) for table in arrival.joined.tables.values())
    if not (is_repeat.any() or is_anothers.any() or repairs):
        return True
    is_other_row = is_repeat & ~np.isin(arrival.partners, old.table.keys)
    return len(same_meetings(old.only(~is_anothers[old.rows]), new.only(~is_other_row[new.rows])).old) > 0


def _is_earlier_version(arrival: Arrival, closest: Comparison, command: _Command) -> bool:
    """Whether `replace` means this table. Of two that agree and are given together, both stay."""
    old, new = closest.old.table, arrival.new
    if closest.relation is Relation.IN_DOUBT:
        return _is_unsettled(arrival, closest)
    is_given = any(old.identity is table.identity or old.is_same_file(table) for table in command.tables)
    if is_given and not old.is_same_file(new):
        return False
    is_cut_down = len(same_contests(closest.old, closest.new).old) == len(new) < len(old)
    return is_cut_down and closest.is_of_whole_tables


def _is_mostly_repeated(doubt: Comparison) -> bool:
    return 2 * len(same_meetings(doubt.old, doubt.new).old) >= max(len(doubt.old), 1)


def _forget_restored_losses(joined: Joined) -> None:
    """By one table, or by several that between them cover its time."""
    for table in [table for table in joined.tables.values() if table.record.lost]:
        others = [other for other in joined.tables.values() if table.choice_about(other) != "add"]
        together = each_row_once([table, *others])
        dated = together.filter(together["started_at"].is_valid()).sort_by("started_at")
        for other in [*(other for other in others if not other.record.lost), replace(table, rows=dated)]:
            if (rows := rows_restoring(other, table)) is not None:
                restored = replace(table, rows=rows) if np.isin(table.keys, rows["key"]).all() else table
                joined.tables[table.identity] = restored.as_whole()
                break
