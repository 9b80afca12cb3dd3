"""Contest tables as a store holds them: each row once, and a record for each table that lists its rows."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import UsageError
from whatwins.games.dates import DAY
from whatwins.games.schema import CONTEST, GAME_SCHEMA, column_key, conformed
from whatwins.games.store import migration
from whatwins.games.store.manifest import Store
from whatwins.games.store.parts import Part
from whatwins.games.store.records import SourceRecord, as_runs, keys_in
from whatwins.sources.tables.contests.table import (
    COLUMNS,
    ROWS_BEYOND_CHANCE,
    ContestTable,
    hashed_numbers,
    mixed,
)
from whatwins.sources.tables.options import ContestColumns

_STORED_COLUMNS = [*COLUMNS, "table_cells", "key", "game_id"]
PLACE_IN_DETAILS = r'^\{"table": (?P<label>"(?:[^"\\]|\\.)*"), "row": (?P<row>\d+)(?:, )?'


class StoredTables(NamedTuple):
    tables: list[ContestTable]  # any that lacks rows is `lost`
    other_records: list[SourceRecord]  # those that are of no table


def tables_in(parts: Sequence[Part], records: Sequence[SourceRecord]) -> StoredTables:
    games = [part.read(_STORED_COLUMNS) for part in parts if part.variant == CONTEST]
    rows = _with_places(pa.concat_tables(games or [GAME_SCHEMA.empty_table().select(_STORED_COLUMNS)]))
    by_key = pd.Index(rows["key"].to_numpy())
    stored = StoredTables([], [])
    for record in migration.with_contest_keys(records, rows):
        if record.table is None:
            stored.other_records.append(record)
            continue
        places = by_key.get_indexer(keys_in(record.table["keys"]))
        places = places[places >= 0]
        record = replace(record, lost=len(places) < record.games)
        stored.tables.append(ContestTable(rows.take(places), record))
    return stored


def tables_exported(games: pa.Table, record: SourceRecord) -> list[ContestTable]:
    """A table for each label. `record` is that of the export."""
    rows = _with_places(games.select(_STORED_COLUMNS))
    # An export may hold a row twice, if it was joined to another.
    by_label = rows.select(["label", "key"]).to_pandas().drop_duplicates("key").groupby("label")
    tables = []
    for label, group in by_label:
        name = record.name if len(by_label) == 1 else f"{record.name} ({label})"
        own = SourceRecord(
            name, len(group), warnings=record.warnings, table={"label": label}, checksum=record.checksum
        )
        tables.append(ContestTable(rows.take(group.index.to_numpy()), own))
    return tables


def _with_places(games: pa.Table) -> pa.Table:
    """With the label and the row number in columns of their own, and in their order."""
    place = pc.extract_regex(games["contest"], PLACE_IN_DETAILS)
    quoted = pc.struct_field(place, "label").combine_chunks().dictionary_encode()
    labels = pa.array([json.loads(text) for text in quoted.dictionary.to_pylist()], pa.string())
    columns = dict(zip(games.column_names, games.columns, strict=True)) | {
        "contest": pc.replace_substring_regex(games["contest"], PLACE_IN_DETAILS, "{"),
        "label": labels.take(quoted.indices),
        "row": pc.struct_field(place, "row").cast(pa.int64()),
    }
    return pa.table(columns).sort_by([("label", "ascending"), ("row", "ascending")]).combine_chunks()


def record_of(table: ContestTable) -> SourceRecord:
    """All but `keys` is for `rows_restoring`."""
    table = table.noting(keys=as_runs(table.keys))
    if not table.record.lost and len(table):
        dates = list(map(float, table.span)) if table.time_kind == "date" else None
        table = table.noting(checksum=int(_checksums(table, len(table), by_date=bool(dates))[0]), dates=dates)
    return table.record


def is_restored_by(lost: ContestTable, table: ContestTable) -> bool:
    return lost.record.lost and rows_restoring(table, lost) is not None


def rows_restoring(table: ContestTable, lost: ContestTable) -> pa.Table | None:
    """The stretch of the table, if any, that is what the other was before it lost rows."""
    rows, checksum, by_date = lost.record.games, lost.noted("checksum"), bool(lost.noted("dates"))
    if len(table) < rows or not overlaps_in_time(table, lost):
        return None
    if checksum is None:
        first = replace(table, rows=table.rows.slice(0, rows))
        return first.rows if migration.is_digest_of(first.digest, lost.record) else None
    if not by_date and rows < min(ROWS_BEYOND_CHANCE, len(table)) and not table.is_same_file(lost):
        return None
    starts = np.flatnonzero(_checksums(table, rows, by_date=by_date) == np.uint64(checksum))
    return table.rows.slice(starts[0], rows) if len(starts) else None


def _checksums(table: ContestTable, rows: int, *, by_date: bool) -> np.ndarray:
    """For each stretch of that many rows, of its results: with their days, or else in their order."""

    def sums(hashes: np.ndarray, length: int) -> np.ndarray:
        running = np.append(np.uint64(0), np.cumsum(hashes))
        return np.asarray(running[length:] - running[: len(running) - length])

    results = table.results_as_written
    if by_date:
        return sums(mixed(results, hashed_numbers(table.times // DAY)), rows)
    return sums(results, rows) + sums(mixed(results[:-1], results[1:]), rows - 1)


def overlaps_in_time(table: ContestTable, lost: ContestTable) -> bool:
    """True if either has no dates. One may have times of day where the other has none."""
    if table.time_kind != "date" or not lost.noted("dates"):
        return True
    first, last = np.array(table.span) // DAY
    lost_first, lost_last = np.array(lost.noted("dates")) // DAY
    return bool(first <= lost_last and lost_first <= last)


def each_row_once(tables: Sequence[ContestTable]) -> pa.Table:
    rows = pa.concat_tables(table.rows for table in tables)
    return rows.take(np.sort(np.unique(rows["key"].to_numpy(), return_index=True)[1]))


def as_games(rows: pa.Table) -> pa.Table:
    """In `GAME_SCHEMA`."""
    labels = rows["label"].combine_chunks().dictionary_encode()
    starts = pa.array([f'{{"table": {json.dumps(one)}, "row": ' for one in labels.dictionary.to_pylist()])
    rest = pc.replace_substring_regex(rows["contest"], r'^\{"', ', "')
    rest = pc.if_else(pc.equal(rest, "{}"), "}", rest)
    details = pc.binary_join_element_wise(
        starts.cast(pa.string()).take(labels.indices), rows["row"].cast(pa.string()), rest, ""
    )
    return contests_as_games({name: rows[name] for name in _STORED_COLUMNS} | {"contest": details})


def contests_as_games(columns: dict[str, Any]) -> pa.Table:
    rows = len(columns["key"])
    same = {"site": pa.repeat("other", rows), "variant": pa.repeat(CONTEST, rows)}
    return conformed(pa.table(columns | same))


def require_columns(store: Store, columns: ContestColumns) -> None:
    """A store holds only the columns that were named when it was filled, so asking for others is an error."""
    stored: set[str] = set()
    for part in store.parts:
        if part.variant == CONTEST:
            details = part.read(["contest"])["contest"]
            stored |= {"--time"} if part.earliest else set()
            # A part has rows of many tables. Without their values, those read alike have one text.
            shapes = pc.replace_substring_regex(details, r'\[[^\]]*\]|: "(?:[^"\\]|\\.)*"|: -?[\d.]+', "")
            for shape in shapes.unique():
                stored |= _flags_shown(details[pc.index(shapes, shape).as_py()].as_py())
    asked = [f"--{name}" for name in ("time", "home", "ratings") if getattr(columns, name)]
    asked += [f"--covariate {','.join(titles)}" for titles in columns.covariates]
    missing = [flag for flag in asked if flag not in stored]
    receipts = [line for record in store.sources if record.table for line in record.receipt]
    if receipts and not missing:
        used = {(column_key(title), role) for _, title, roles in receipts for role in roles.split(" and ")}
        for title, role in columns.roles:
            if role in ("drawn", "neutral", "time") and (column_key(title), role) not in used:
                missing.append(f"--{role} {title}")
    if missing:
        raise UsageError(
            f"The store {store.path} was filled without {' or '.join(missing)}. Name the table itself, "
            "or import it again with these flags."
        )


def _flags_shown(details: str) -> set[str]:
    """The flags that a stored contest shows itself to have been read with."""
    fields = json.loads(details)
    flags = {f"--{name}" for name in ("home", "ratings") if name in fields}
    flags |= {f"--covariate {name}" for name in fields.get("covariates", ())}
    return flags | {"--time"} if "order" in fields else flags
