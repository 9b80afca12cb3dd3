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
from whatwins.sources.tables.contests.stored import each_row_once, rows_restoring
from whatwins.sources.tables.contests.table import COLUMNS, ContestTable, as_runs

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

    @property
    def is_about_one_table(self) -> bool:
        return len(self.tables) == 1 or self.is_one_pair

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
        self.choices: dict[str, str] = {}

    def join(self) -> None:
        overlap, tables = self.command.overlap, self.joined.tables
        others = [old for old in tables.values() if old.identity not in self.source.identities]
        if self._was_imported_as_it_is(others):
            self.joined.known.append(self.new.record)
            return
        comparisons = self._as_chosen_before_a_loss([compare(old, self.new) for old in others])
        if overlap == "add":
            comparisons = self._without_overruled_agreement(comparisons)
        related = _related(comparisons)
        if overlap == "replace" and related and self._is_earlier_version(related[0]):
            self._replace(related[0], whole=related[0].is_of_whole_tables)
        doubts = self._share_what_agrees(related)
        by_chance = [one for one in comparisons if one.relation is Relation.ALIKE_BY_CHANCE]

        if overlap == "merge":
            # Among many tables without times, a lone likeness is chance, whatever the user says of two.
            for one in comparisons if self.command.is_one_pair else doubts + by_chance:
                self._share(one)
                self._note_choice([one])
        elif overlap == "replace":
            for one in filter(self._is_mostly_repeated, doubts):
                self._replace(one, whole=False)
            if others and not related and self.command.is_about_one_table:
                self.joined.notes.append(messages.nothing_to_replace(self.new))
        elif overlap == "add":
            self._note_choice(doubts)
            related = [one for one in related if one.relation is Relation.AGREE]
        elif doubts:
            effect = self._trial("replace")._replace(doubts[0], whole=doubts[0].is_of_whole_tables)
            raise UsageError(messages.refusal(doubts[0], *effect))
        if overlap != "add":
            self.joined.notes += messages.taken_for_others(map(self._still_free, by_chance + doubts))
            if not related and any(old.is_same_file(self.new) for old in others):
                self.joined.notes.append(messages.file_used_again(self.new))
        self._enter([tables[one.old.table.identity] for one in related])

    def _trial(self, overlap: str | None) -> "_Arrival":
        """One whose changes are thrown away."""
        command = replace(self.command, overlap=overlap)
        return _Arrival(self.new, self.source, command, Joined(dict(self.joined.tables)))

    def _was_imported_as_it_is(self, others: list[ContestTable]) -> bool:
        """Then it is no news, even if another table has corrected its rows since."""
        new = self.new
        if self.command.overlap or len(self.source.identities) > 1 or any(old.record.lost for old in others):
            return False
        return (
            any(
                old.is_same_file(new) and old.flags == new.flags and old.noted("digest") == new.digest
                for old in others
            )
            and not self.new.record.lost
        )

    def _as_chosen_before_a_loss(self, comparisons: list[Comparison]) -> list[Comparison]:
        lost = [one.old.table for one in comparisons if is_made_good_by(one.old.table, self.new)]
        if not lost:
            return comparisons
        own = max(
            lost,
            key=lambda old: (old.is_same_file(self.new), old.record.file_name == self.new.record.file_name),
        )
        choices = [own.choice_about(one.old.table) for one in comparisons]
        return [
            replace(one, relation=Relation.AGREE) if choice == "merge" else one
            for one, choice in zip(comparisons, choices, strict=True)
            if choice != "add"
        ]

    def _without_overruled_agreement(self, comparisons: list[Comparison]) -> list[Comparison]:
        """Where `add` answers a refusal, or may be meant for another table, copies still count once.

        A table's own earlier version is never overruled, so that a command can be run twice.
        """
        agreeing = [one for one in comparisons if one.relation is Relation.AGREE]
        is_meant = self.command.is_about_one_table and not self._trial(None)._share_what_agrees(
            _related(comparisons)
        )
        own = [one for one in agreeing if self._is_own(one.old.table)]
        overruled = [one for one in agreeing if one not in own and (is_meant or one.is_slight)]
        self._note_choice(overruled)
        for old in (one.old.table for one in own):
            if "add" not in (old.noted("choices") or {}).values():  # It gives back what it took for copies.
                lent = [np.intersect1d(old.borrowed, one.old.table.keys) for one in overruled]
                self.joined.tables[old.identity] = old.without(np.concatenate([old.keys[:0], *lent]))
        return [one for one in comparisons if one not in overruled]

    def _is_own(self, old: ContestTable) -> bool:
        return old.is_same_file(self.new) or is_made_good_by(old, self.new)

    def _note_choice(self, comparisons: list[Comparison]) -> None:
        self.choices |= {one.old.table.noted("label"): str(self.command.overlap) for one in comparisons}

    def _share_what_agrees(self, related: list[Comparison]) -> list[Comparison]:
        """Gives the doubts that are left."""
        for one in related:
            if one.relation is Relation.AGREE:
                self._share(one)
            elif one is related[0] and one.is_of_one_file_edited and self.command.overlap is None:
                return [one]  # A copy elsewhere does not show that the file's own rows were not corrected.
        return [one for one in related if one.relation is Relation.IN_DOUBT and self._is_open(one)]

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
        """Whether `replace` means this table. Of two that agree and are given together, both stay."""
        old = closest.old.table
        if closest.relation is Relation.IN_DOUBT:
            return self._is_open(closest)
        if not old.is_same_file(self.new) and self.command.gives(old):
            return False
        is_cut_down = len(same_contests(closest.old, closest.new)[0]) == len(self.new) < len(old)
        return is_cut_down and closest.is_of_whole_tables

    def _is_mostly_repeated(self, doubt: Comparison) -> bool:
        free = self._still_free(doubt)
        return 2 * len(same_meetings(free.old, free.new)[0]) >= max(len(free.old), 1)

    def _replace(self, comparison: Comparison, *, whole: bool) -> tuple[int, int]:
        """Take the other table's place, in the time that both cover or else in the `whole`.

        A corrected row keeps its key, so that it is corrected in every table that has it. A row outside that
        time stays if a third table has it too. Gives the number of rows changed, and of those dropped.
        """
        old, tables, changed = comparison.old.table, self.joined.tables, 0
        keys_before, free = self.joined.keys(), self._still_free(comparison)
        for pairing in (same_contests, same_meetings):
            changed += self._pair(old, *pairing(free.old, free.new))
            free = self._still_free(free)
        if not comparison.is_of_an_extract:
            free = replace(free, old=free.old.without(beyond_the_edges(free.old, free.new)))
            changed += self._pair(old, *same_places(free.old, free.new))
            contradicted = old.keys[self._still_free(free).old.rows]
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

        versions = [old for old in related if old.is_same_file(new) or old.record.games == len(new)]
        holders = [old for old in versions if not old.record.lost and np.isin(new.keys, old.keys).all()]
        takes_over = self.command.overlap == "replace" and any(len(old) == len(new) for old in holders)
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


def _related(comparisons: list[Comparison]) -> list[Comparison]:
    """Those that agree or are in doubt. First comes the table that the new one is likeliest a version of."""
    related = [one for one in comparisons if one.is_related]
    return sorted(related, key=lambda one: one.closeness, reverse=True)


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


def _forget_losses_made_good(joined: Joined) -> None:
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
