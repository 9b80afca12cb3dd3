"""Read contest tables into a store: all of a command's or, if one is refused, none."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.filters import Alias
from whatwins.games.names.people import linked_names
from whatwins.games.schema import CONTEST, GAME_SCHEMA, column_key
from whatwins.games.store import migration
from whatwins.games.store.losses import warn_of_dropped
from whatwins.games.store.manifest import Store
from whatwins.games.store.parts import Part
from whatwins.games.store.records import Checksum, SourceRecord, known_as, label_of
from whatwins.games.store.writer import locked, publish, replace_contests
from whatwins.memory import room_in
from whatwins.sources.files.finding import FileSource
from whatwins.sources.importing import Imported
from whatwins.sources.source import Batch, ReadOptions, Source
from whatwins.sources.tables.contests.joining import join
from whatwins.sources.tables.contests.kept_cells import KeptCells
from whatwins.sources.tables.contests.reading import as_titled, contests_in, header, warn_of_left_out
from whatwins.sources.tables.contests.stored import (
    as_games,
    each_row_once,
    is_restored_by,
    record_of,
    tables_in,
)
from whatwins.sources.tables.contests.table import COLUMNS, ContestTable, labelled_by_folder
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import Rows
from whatwins.sources.tables.sources import rows_in
from whatwins.sources.tallies import SourceProgress

_BYTES_A_CONTEST = 300  # besides its own cells, on its way into the store
_NOTES_SHOWN = 10
# The tables' own columns are copied several times on their way, and Arrow's texts end at 2 GB.
_SHARE_FOR_CELLS, _MOST_BYTES_OF_CELLS = 1 / 10, 500_000_000


def import_contests(
    folder: Path,
    sources: Sequence[Sequence[ContestTable]],
    overlap: str | None,
    aliases: Sequence[Alias] = (),
) -> Imported:
    """Each of `sources` is one table, or the tables of one store or export."""
    arrivals = [table for tables in sources for table in tables]
    if not arrivals:
        return Imported([], [])
    with locked(folder) as store:
        faults = {part: fault for part in store.parts if part.variant == CONTEST and (fault := part.fault())}
        stored, other_records = tables_in([part for part in store.parts if part not in faults], store.sources)
        if faults:
            other_records = _after_loss(list(faults), stored, other_records, arrivals)
        people = linked_names(aliases)
        stored = [replace(table, people=people) for table in stored]
        sources = [[replace(table, people=people) for table in tables] for tables in sources]
        joined = join(stored, sources, overlap)
        tables = labelled_by_folder([one for one in joined.tables.values() if len(one) or one.record.lost])
        for table in arrivals:
            file, rows = table.record.file_name, len(table)
            other_records = [one for one in other_records if not migration.may_be_lost_table(one, file, rows)]
        records = sorted([*other_records, *map(record_of, tables)], key=lambda record: record.name)
        before, after = (_games(one) for one in (stored, tables))
        if faults or not after.equals(before):
            replace_contests(store, after, records)
        else:
            publish(replace(store, sources=tuple(records)))
    for part, fault in faults.items():
        warn_of_dropped(part, fault)
    notes = joined.notes[:_NOTES_SHOWN]
    if more := len(joined.notes) - len(notes):
        notes.append(f"There are {more:,} more such notes about other tables.")
    return Imported(joined.read, joined.known, notes)


def _games(tables: Sequence[ContestTable]) -> pa.Table:
    return as_games(each_row_once(tables).sort_by("key")) if tables else GAME_SCHEMA.empty_table()


def _after_loss(
    faulty: list[Part], stored: list[ContestTable], records: list[SourceRecord], arrivals: list[ContestTable]
) -> list[SourceRecord]:
    """The records that are of no table, marked if they may have lost rows.

    Raises DataError if no arrival is one of the parts' sources, since their files may yet be restored.
    """
    names = {name for part in faulty for name in part.sources or [record.name for record in records]}
    records = [replace(record, lost=True) if record.name in names else record for record in records]
    lost = [record for record in [*records, *(table.record for table in stored)] if record.lost]
    is_repair = known_as(lost, [table.record for table in arrivals]) or any(
        is_restored_by(old, new) for old in stored for new in arrivals
    )
    if not is_repair:
        faulty[0].verify()
    return records


def tables_of_store(store: Store, max_games: int | None) -> list[ContestTable]:
    tables = tables_in(store.parts, store.sources).tables
    if max_games is None:
        return tables
    kept = []
    for table in tables:
        if len(table) > max_games:
            record = replace(table.record, games=max_games, limited=True, lost=False)
            kept.append(replace(table, rows=table.rows.slice(0, max_games), record=record))
            break
        kept.append(table)
        max_games -= len(table)
    return kept


def read_tables(
    sources: Sequence[Source], columns: ContestColumns, options: ReadOptions
) -> list[ContestTable]:
    """Tables are compared whole, so they must fit in memory."""
    room = room_in(options.memory_bytes) // 2  # Reading takes as much again.
    room_for_cells = min(int(options.memory_bytes * _SHARE_FOR_CELLS), _MOST_BYTES_OF_CELLS)
    found: list[ContestTable] = []
    passed_over: list[str] = []
    for source in sources:
        tables: list[ContestTable] = []
        warnings: list[str] = []
        digests: list[str] = []
        all_rows = rows_in(source, header(columns), options, digests.append)
        for sheet, runs in groupby(all_rows, lambda rows: rows.sheet):
            if not sheet.name:
                warnings += [warning for rows in runs for warning in rows.warnings]
                continue
            cells = KeptCells(options.kept_columns, options.table.ignored, room_for_cells)
            tables.append(_read(source, runs, columns, options, room, cells))
            room -= _size(tables[-1].rows.drop_columns("table_cells"))
            room_for_cells -= tables[-1].rows["table_cells"].nbytes
        if digests:
            of_file = Checksum(digests[0], "file")
            tables = [replace(table, record=replace(table.record, checksum=of_file)) for table in tables]
        if tables:
            found += [_with_warnings(tables[0], warnings), *tables[1:]]
        else:
            passed_over += warnings
    if passed_over and not found:
        raise DataError(" ".join(passed_over))
    return [_with_warnings(table, passed_over) for table in found[:1]] + found[1:]


def _with_warnings(table: ContestTable, warnings: list[str]) -> ContestTable:
    return replace(table, record=replace(table.record, warnings=(*table.record.warnings, *warnings)))


def _size(contests: pa.Table) -> int:
    return 2 * contests.nbytes + _BYTES_A_CONTEST * len(contests)


def _read(
    source: Source,
    runs: Iterable[Rows],
    columns: ContestColumns,
    options: ReadOptions,
    room: int,
    cells: KeptCells,
) -> ContestTable:
    reading, pieces = SourceProgress(source, options), []
    for rows in runs:
        taken = []
        if rows.head is not None:
            titled = as_titled(columns, rows.head)
            taken = rows.head.receipt(titled.roles)
            warn_of_left_out(rows, rows.head, titled, options.table.ignored)
        contests, rows_kept = contests_in(rows, titled, options.table.ignored)
        batch = Batch(contests, problems=rows.problems, warnings=rows.warnings, receipt=taken)
        pieces.append(reading.take(batch).select(COLUMNS))
        cells.add(rows_kept, len(pieces[-1]))
        if (room := room - _size(pieces[-1])) < 0:
            raise DataError(
                f"By {rows.file}, line {rows.lines[-1]:,}, the contests no longer fit in "
                f"{options.memory_bytes / 1e6:,.0f} MB. Give more --memory."
            )
        if reading.games == options.max_games:
            break
    path = None
    if isinstance(source, FileSource) and source.fingerprint:
        path = f"{source.path.resolve()}{rows.file.removeprefix(source.name)}"
    noted = {"path": path, "flags": sorted(f"{role}={column_key(title)}" for title, role in titled.roles)}
    record = replace(reading.record(finished=True), name=rows.file, fingerprint=None, table=noted)
    table = ContestTable(pa.concat_tables(pieces).combine_chunks(), record)
    table = table.with_columns(table_cells=cells.as_json(rows.file))
    table = table.with_ids(table.digest).noting(digest=table.digest, cells_digest=table.cells_digest)
    return table.labelled(label_of(rows.file))
