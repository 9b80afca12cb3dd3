"""Read contest tables into a store, so that no row is lost and none counts twice."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from whatwins.errors import DataError, UsageError
from whatwins.games.schema import CONTEST, GAME_SCHEMA
from whatwins.games.store.manifest import Store
from whatwins.games.store.records import SourceRecord
from whatwins.games.store.writer import commit
from whatwins.sources.files.finding import FileSource
from whatwins.sources.importing import Imported, SourceProgress
from whatwins.sources.source import Batch, ReadOptions, Source
from whatwins.sources.tables.contests import comparing
from whatwins.sources.tables.contests.reading import as_titled, contests_in, header, warn_of_unheard
from whatwins.sources.tables.contests.table import COLUMNS, ContestTable, flags_shown, stored_tables
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.receipt import receipt
from whatwins.sources.tables.rows import Rows, column_key
from whatwins.sources.tables.sources import rows_in
from whatwins.text import counted

_BYTES_A_CONTEST = 300  # besides its own cells, on its way into the store
_OVERLAPS_NAMED = 3
_CHOICES = (
    "Give --overlap replace if it takes the earlier one's place, --overlap add if it holds other contests, "
    "or --overlap merge to count the rows that they share once. Nothing was changed."
)


def import_contests(
    store: Store, sources: Sequence[Source], columns: ContestColumns, options: ReadOptions
) -> Imported:
    """All the tables or, if one is refused, none."""
    arrivals = list(_within_memory(sources, columns, options))
    before = list(stored_tables(store))
    paths = {table.noted("path") for table in arrivals}
    plan = _Plan(list(before), columns.overlap, paths, {one.name for one in store.sources if not one.table})
    for table in arrivals:
        plan.take(table)
    records = [table.record for table in plan.tables if table.record]
    games = [table.as_games() for table in plan.tables if len(table) and not table.is_stored]
    commit(
        store.path,
        pa.concat_tables(games or [GAME_SCHEMA.empty_table()]),
        [record for record in records if record not in store.sources],
        removed_keys=np.setdiff1d(_keys(before), _keys(plan.tables), assume_unique=True),
        removed_records=[
            record
            for record in store.sources
            if (record not in records if record.table else record.name in plan.outdated_names)
        ],
    )
    return Imported(plan.read, plan.known, plan.notes)


def require_columns(store: Store, columns: ContestColumns) -> None:
    """A store holds only the columns that were named when it was filled, so others must not go unheard."""
    stored: set[str] = set()
    for part in store.parts:
        if part.variant == CONTEST:
            stored |= flags_shown(part.read(["contest"])["contest"][0].as_py(), part.earliest is not None)
    asked = [f"--{name}" for name in ("time", "home", "ratings") if getattr(columns, name)]
    asked += [f"--covariate {','.join(titles)}" for titles in columns.covariates]
    missing = [flag for flag in asked if flag not in stored]
    receipts = [record.receipt for record in store.sources if record.table]
    if receipts and not missing:
        used = {
            (column_key(title), role)
            for one in receipts
            for _, title, roles in one
            for role in roles.split(" and ")
        }
        missing = [
            f"--{role} {title}"
            for title, role in columns.roles
            if role in ("drawn", "neutral", "time") and (column_key(title), role) not in used
        ]
    if missing:
        raise UsageError(
            f"The store {store.path} was filled without {' or '.join(missing)}. Name the table itself, "
            "or import it again with these flags."
        )


def _keys(tables: Iterable[ContestTable]) -> np.ndarray:
    return np.concatenate(
        [np.zeros(0, np.int64), *(one.rows["key"].to_numpy() for one in tables if one.is_stored)]
    )


def _within_memory(
    sources: Sequence[Source], columns: ContestColumns, options: ReadOptions
) -> list[ContestTable]:
    """Tables are compared whole, so they must fit."""
    room = options.memory_bytes // 2
    found: list[ContestTable] = []
    passed_over: list[str] = []
    for source in sources:
        tables: list[ContestTable] = []
        warnings: list[str] = []
        for sheet, runs in groupby(rows_in(source, header(columns), options), lambda rows: rows.sheet):
            if not sheet.name:
                warnings += [warning for rows in runs for warning in rows.warnings]
                continue
            tables.append(_read(source, runs, columns, options, room))
            room -= _size(tables[-1].rows)
        if tables:
            found += [_warning_of(tables[0], warnings), *tables[1:]]
        else:
            passed_over += warnings
    if passed_over and not found:
        raise DataError(" ".join(passed_over))
    return [_warning_of(table, passed_over) for table in found[:1]] + found[1:]


def _warning_of(table: ContestTable, warnings: list[str]) -> ContestTable:
    assert table.record
    return replace(table, record=replace(table.record, warnings=(*table.record.warnings, *warnings)))


def _size(contests: pa.Table) -> int:
    return 2 * contests.nbytes + _BYTES_A_CONTEST * len(contests)


def _read(
    source: Source, runs: Iterable[Rows], columns: ContestColumns, options: ReadOptions, room: int
) -> ContestTable:
    reading, pieces, head = SourceProgress(source, options), [], hashlib.sha256()
    for rows in runs:
        taken = []
        if rows.head is not None:
            titled = as_titled(columns, rows.head)
            taken = receipt(rows.head, titled.roles)
            warn_of_unheard(rows, rows.head, titled, options.table.ignored)
            for place in range(len(rows.head.titles)):
                head.update(ascii(rows.head.column_at(place).cells.to_pylist()).encode())
        contests = contests_in(rows, titled, options.table.ignored)
        problems = sorted(rows.problems, key=lambda problem: problem.line or 0)
        batch = Batch(contests, problems=problems, warnings=rows.warnings, receipt=taken)
        pieces.append(reading.take(batch).select(COLUMNS))
        if (room := room - _size(pieces[-1])) < 0:
            raise DataError(
                f"By {rows.file}, line {rows.lines[-1]:,}, the contests take more than "
                f"{options.memory_bytes / 2e6:,.0f} MB, the limit (half of --memory). Give more --memory."
            )
        if reading.games == options.max_games:
            break
    flags = [f"{role}={column_key(title)}" for title, role in titled.roles]
    flags += [f"label {place}={label.lower()}" for place, label in enumerate(columns.labels)]
    flags += [f"times are={columns.time_is}"] if columns.time_is else []
    path = None
    if isinstance(source, FileSource) and source.fingerprint:
        path = f"{source.path.resolve()}{rows.file.removeprefix(source.name)}"
    noted = {"path": path, "flags": sorted(flags), "head": head.hexdigest()[:16]}
    record = replace(reading.record(finished=True), name=rows.file, fingerprint=None, table=noted)
    return ContestTable(pa.concat_tables(pieces), _stem(rows.file), record=record)


def _stem(name: str) -> str:
    """The same for a table in any folder and format."""
    path = PurePath(name.partition(", sheet ")[0])
    while path.suffix[1:2].isalpha():
        path = path.with_suffix("")
    return path.name


@dataclass
class _Plan:
    """What the store will hold.

    `paths` are those of the tables now given, which are no versions of each other.
    `plain_names` are those of its sources that have no table's record, as in format 1.
    """

    tables: list[ContestTable]
    overlap: str | None
    paths: set[str | None]
    plain_names: set[str]
    read: list[SourceRecord] = field(default_factory=list)
    known: list[SourceRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outdated_names: set[str] = field(default_factory=set)
    overlaps_named: int = 0

    def take(self, new: ContestTable) -> None:
        assert new.record
        label = self._drop_earlier_copy(new)
        if len(new) and self._is_held(new):
            own = next((old for old in self.tables if old.id == new.digest and old.name == new.name), new)
            self.known.append(own.record or new.record)
            return
        earlier = [old for old in self.tables if len(old) and len(new)]
        replaced = {old: self._replaced(old, new) for old in earlier}
        namesakes = [old for old in earlier if self._is_same_file(old, new)]
        if self.overlap == "replace" and namesakes and not any(rows.any() for rows in replaced.values()):
            latest = max(namesakes, key=lambda old: old.label)
            replaced[latest] = np.ones(len(latest), bool)
        if self.overlap == "merge":
            replaced = _each_once(replaced, new)
        for old, rows in replaced.items():
            if rows.any():
                self.notes.append(_replacement(old, new, rows))
                self._remove(old, rows, new)
                label = label or (old.label if rows.all() else None)
        if namesakes and not any(rows.any() for rows in replaced.values()):
            self.notes.append(
                f"{new.name} holds other contests than it did before. The earlier ones are kept."
            )
        self._add(new, label)

    def _drop_earlier_copy(self, new: ContestTable) -> str | None:
        """One that has lost rows, or whose overlaps are now to be settled again. Gives its label."""
        for old in self.tables:
            is_damaged = old.record is not None and (len(old) < old.record.games or not old.record.finished)
            is_own = self._is_same_file(old, new)
            is_copy = old.id == new.digest or (is_own and comparing.is_copy(old, new))
            if (is_damaged and (is_copy or (is_own and not len(old)))) or (
                is_copy and is_own and self.overlap
            ):
                self._remove(old, np.ones(len(old), bool), new)
                return old.label
        return None

    def _is_held(self, new: ContestTable) -> bool:
        if self.overlap == "add":
            return False
        for place, old in enumerate(self.tables):
            is_own = self._is_same_file(old, new)
            if old.id == new.digest or (not is_own and comparing.is_copy(old, new)):
                if is_own and old.record and new.record and not _reads_less(old, new):
                    self.tables[place] = _with_record_of(new, old)
                elif not is_own:
                    self.notes.append(
                        f"{new.name} has the same rows as {old.name}, and adds nothing. If they are other "
                        "contests, give --overlap add."
                    )
                return True
            if is_own and self.overlap != "replace" and comparing.begins_with(old, new):
                if len(new) < len(old):
                    self.notes.append(f"{new.name} is the start of what it held before. All of that is kept.")
                return True
            if self._is_read_otherwise(old, new) and _says_less(old, new) and not self.overlap:
                self.notes.append(f"{new.name} was read before with more flags, and adds nothing.")
                return True
        return not self.overlap and self._is_held_in_format_1(new)

    def _is_held_in_format_1(self, new: ContestTable) -> bool:
        """That format kept one copy of the rows that two tables shared."""
        olds = [old for old in self.tables if not old.id]
        if (
            not olds
            or new.name not in self.plain_names
            or any(comparing.has_same_pairs(old, new) for old in olds)
        ):
            return False
        everything = ContestTable(pa.concat_tables(old.rows for old in olds), "")
        return bool(comparing.shared(new, everything).all())

    def _replaced(self, old: ContestTable, new: ContestTable) -> np.ndarray:
        """Which of an earlier table's rows the new one stands in for."""
        if self.overlap == "add":
            return np.zeros(len(old), bool)
        if self.overlap == "merge":
            return comparing.merged_into(old, new)
        rows, doubt = self._judged(old, new)
        if self.overlap == "replace":
            return np.full(len(old), rows is None or rows.any() or comparing.overlaps_much(old, new))
        if rows is None:
            raise UsageError(f"{new.name} {doubt} {_CHOICES}")
        return rows

    def _judged(self, old: ContestTable, new: ContestTable) -> tuple[np.ndarray | None, str]:
        """With None comes the reason for doubt."""
        everything = np.ones(len(old), bool)
        if self._is_read_otherwise(old, new):
            alias = "" if old.name == new.name else f" as {old.name}"
            is_fuller = comparing.has_same_pairs(old, new) and not _reads_less(old, new)
            return everything if is_fuller else None, f"is in the store{alias}, read with other flags."
        doubt = (
            f"may be a new version of {old.name} in the store, whose {counted(len(old), 'row')} it neither "
            "plainly corrects nor leaves alone."
        )
        if self._is_same_file(old, new):
            return comparing.replaced_by_later_version(old, new), doubt
        has_same_name = re.sub(r" #\d+$", "", old.label) == new.label and old.is_stored
        is_given_too = old.noted("path") is not None and old.noted("path") in self.paths
        if has_same_name and not is_given_too:
            if len(old) > 1 and comparing.begins_with(new, old):
                return everything, ""
            if comparing.may_be_version(old, new):
                return None, doubt
        return ~everything, ""

    def _is_same_file(self, old: ContestTable, new: ContestTable) -> bool:
        if old.record is None:
            return old.label == new.label and new.name in self.plain_names
        return new.noted("path") is not None and old.noted("path") == new.noted("path")

    def _is_read_otherwise(self, old: ContestTable, new: ContestTable) -> bool:
        """Whether it is the same table, or a version of it, with other columns named."""
        if old.fields == new.fields and old.noted("flags") in (None, new.noted("flags")):
            return False
        if not len(old) or old.noted("head") == new.noted("head"):
            return len(old) > 0
        if self._is_same_file(old, new) and comparing.overlaps_much(old, new):
            return True
        if not (self._is_same_file(old, new) or len(old) == len(new) > 2):
            return False
        has_other_dates = old.is_dated and new.is_dated and np.nanmax(old.instants) < np.nanmin(new.instants)
        return comparing.has_same_pairs(old, new) and not has_other_dates

    def _remove(self, old: ContestTable, rows: np.ndarray, new: ContestTable) -> None:
        place = self.tables.index(old)
        self.tables[place : place + 1] = [] if rows.all() else [old.without(rows)]
        if old.record is None and rows.all() and self._is_same_file(old, new):
            self.outdated_names.add(new.name)

    def _add(self, new: ContestTable, label: str | None) -> None:
        assert new.record
        labels = {old.label for old in self.tables}
        number = 1
        while label is None or label in labels:
            label = new.label if number == 1 else f"{new.label} #{number:03}"
            number += 1
        record = replace(new.record, warnings=(*new.record.warnings, *self._overlap_warning(new)))
        self.tables.append(replace(new, record=record).placed(label, {old.id for old in self.tables}))
        self.read.append(record)

    def _overlap_warning(self, new: ContestTable) -> list[str]:
        if self.overlap or self.overlaps_named == _OVERLAPS_NAMED:
            return []
        old = next((old for old in self.tables if comparing.overlaps_much(old, new)), None)
        if old is None:
            return []
        self.overlaps_named += 1
        alike = int(comparing.shared(old, new).sum())
        return [
            f"{new.name} overlaps {old.name}: {alike:,} of its {counted(len(new), 'row')} are there too, "
            "and count as other contests. If they are the same ones, give --overlap merge; otherwise "
            "--overlap add."
        ]


def _reads_less(old: ContestTable, new: ContestTable) -> bool:
    return bool(old.fields - new.fields or set(old.noted("flags") or ()) - set(new.noted("flags") or ()))


def _says_less(old: ContestTable, new: ContestTable) -> bool:
    """Whether the new reading is of the same rows, with only some of the old flags."""
    has_fewer = set(new.noted("flags")) < set(old.noted("flags") or ())
    is_same = len(old) == len(new) and np.array_equal(old.results, new.results)
    return has_fewer and is_same and old.noted("head") == new.noted("head")


def _with_record_of(new: ContestTable, old: ContestTable) -> ContestTable:
    """Flags that change no row may still have answered a warning. That of an overlap stands."""
    assert new.record
    assert old.record
    overlaps = [warning for warning in old.record.warnings if "--overlap merge" in warning]
    noted = (old.record.table or {}) | (new.record.table or {})
    warnings = (*new.record.warnings, *overlaps)
    return replace(old, record=replace(new.record, games=len(old), table=noted, warnings=warnings))


def _each_once(replaced: dict[ContestTable, np.ndarray], new: ContestTable) -> dict[ContestTable, np.ndarray]:
    """A new row stands in for one old row at most, whichever table that is in."""
    once = {}
    for old in reversed([old for old, rows in replaced.items() if rows.any()]):
        once[old] = comparing.merged_into(old, new)
        new = new.without(comparing.shared(new, old.without(~once[old])))
    return once


def _replacement(old: ContestTable, new: ContestTable, replaced: np.ndarray) -> str:
    changed = int((replaced & ~np.isin(old.whole_rows, new.whole_rows)).sum())
    earlier = "its earlier version" if old.name == new.name else old.name
    how = f"{changed:,} of them corrected or dropped" if changed else "none of them changed"
    kept = "" if replaced.all() else f" The other {int((~replaced).sum()):,} are kept."
    return f"{new.name} replaced {counted(int(replaced.sum()), 'row')} of {earlier}, {how}.{kept}"
