"""Contest tables as a store holds them: each row once, and a record for each table that lists its rows."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import UsageError
from whatwins.games.schema import CONTEST, GAME_SCHEMA, conformed
from whatwins.games.store.manifest import Part, Store
from whatwins.games.store.records import SourceRecord
from whatwins.sources.dates import DAY
from whatwins.sources.tables.contests.labels import label_of
from whatwins.sources.tables.contests.table import (
    COLUMNS,
    ROWS_BEYOND_CHANCE,
    TABLE_DIGITS,
    ContestTable,
    as_runs,
    hashed_numbers,
    keys_in,
    mixed,
)
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import column_key

_STORED_COLUMNS = [*COLUMNS, "key", "game_id"]
PLACE_IN_DETAILS = r'^\{"table": (?P<label>"(?:[^"\\]|\\.)*"), "row": (?P<row>\d+)(?:, )?'


def tables_in(
    parts: Sequence[Part], records: Sequence[SourceRecord]
) -> tuple[list[ContestTable], list[SourceRecord]]:
    """The tables, of which any that lacks rows is `lost`; and the records that are of no table."""
    games = [part.read(_STORED_COLUMNS) for part in parts if part.variant == CONTEST]
    rows = _with_places(pa.concat_tables(games or [GAME_SCHEMA.empty_table().select(_STORED_COLUMNS)]))
    by_key = pd.Index(rows["key"].to_numpy())
    ids = pc.utf8_slice_codeunits(rows["game_id"], 0, TABLE_DIGITS)
    tables, others, is_listed = [], [], np.zeros(len(rows), bool)
    for record in records:
        if record.table is None:
            others.append(record)
            continue
        if "keys" in record.table:
            places = by_key.get_indexer(keys_in(record.table["keys"]))
            places = places[places >= 0]
        else:  # Format 2 knew a table's rows by their ids.
            places = np.flatnonzero(pc.equal(ids, record.table["id"]).to_numpy())
        is_listed[places] = True
        tables.append(ContestTable(rows.take(places), replace(record, lost=len(places) < record.games)))
    # Format 1's records, and those of the exports that format 2 read, do not say that they are of contests.
    for table in _unlisted(rows.filter(~is_listed)):
        own = next((record for record in others if label_of(record.name) == table.name), None)
        if own:
            others.remove(own)
        tables.append(replace(table, record=replace(table.record, name=(own or table).name)))
    return tables, others


def tables_exported(games: pa.Table, record: SourceRecord) -> list[ContestTable]:
    """`record` is that of the export."""
    tables = list(_unlisted(_with_places(games.select(_STORED_COLUMNS))))
    names = [record.name] if len(tables) == 1 else [f"{record.name} ({table.name})" for table in tables]
    return [
        replace(table, record=replace(table.record, name=name, warnings=record.warnings))
        for table, name in zip(tables, names, strict=True)
    ]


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


def _unlisted(rows: pa.Table) -> Iterator[ContestTable]:
    """A table for each label. An export may hold a row twice, if it was joined to another."""
    places = rows.select(["label", "key"]).to_pandas().drop_duplicates("key")
    for label, group in places.groupby("label"):
        record = SourceRecord(str(label), len(group), table={"label": label})
        yield ContestTable(rows.take(group.index.to_numpy()), record)


def record_of(table: ContestTable) -> SourceRecord:
    """All but `keys` is for `rows_restoring`."""
    table = table.noting(keys=as_runs(table.keys))
    if not table.record.lost and len(table):
        dates = list(map(float, table.span)) if table.time_kind == "date" else None
        table = table.noting(checksum=int(_checksums(table, len(table), by_date=bool(dates))[0]), dates=dates)
    return table.record


def rows_restoring(table: ContestTable, lost: ContestTable) -> pa.Table | None:
    """The stretch of the table, if any, that is what the other was before it lost rows."""
    rows, checksum, by_date = lost.record.games, lost.noted("checksum"), bool(lost.noted("dates"))
    if len(table) < rows or not overlaps_in_time(table, lost):
        return None
    if checksum is None:  # Format 2 noted only this.
        first = replace(table, rows=table.rows.slice(0, rows))
        return first.rows if first.digest == lost.noted("id") else None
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
    (first, last), (lost_first, lost_last) = (
        np.array(span, "int64").astype("datetime64[ms]").astype("datetime64[D]")
        for span in (table.span, lost.noted("dates"))
    )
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
    """A store holds only the columns that were named when it was filled, so others must not go unheard."""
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
    receipts = [record.receipt for record in store.sources if record.table and record.receipt]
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


def _flags_shown(details: str) -> set[str]:
    """The flags that a stored contest shows itself to have been read with."""
    fields = json.loads(details)
    flags = {f"--{name}" for name in ("home", "ratings") if name in fields}
    flags |= {f"--covariate {name}" for name in fields.get("covariates", ())}
    return flags | {"--time"} if "order" in fields else flags
