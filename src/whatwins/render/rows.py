"""Rows of any length, written as they come: as CSV, JSON or Parquet, or a screenful for people."""

import json
import math
from collections.abc import Iterable, Iterator
from datetime import date, time
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from rich.console import Console

from whatwins.errors import DataError
from whatwins.render.document import TextTable
from whatwins.render.terminal import FORMULA_START, WIDTH, text_table

ROWS_FOR_PEOPLE = 1_000
MOST_ROWS_OF_A_DOCUMENT = 100_000

Batches = Iterable[pa.RecordBatch]


def distinct_names(names: list[str]) -> list[str]:
    """SQL lets two columns share a name, and a JSON object would lose one."""
    distinct: list[str] = []
    for name in names:
        options = (f"{name}_{number}" for number in range(1, len(names) + 1))
        free = (option for option in options if option not in distinct and option not in names)
        distinct.append(next(free) if name in distinct else name)
    return distinct


def write_parquet(schema: pa.Schema, batches: Batches, file: BinaryIO) -> None:
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)


def write_csv(schema: pa.Schema, batches: Batches, file: BinaryIO) -> None:
    names = _csv_column(pa.array(distinct_names(schema.names))).to_pylist()

    def cells(batch: pa.RecordBatch) -> pa.RecordBatch:
        return pa.record_batch([_csv_column(column) for column in batch.columns], names=names)

    pyarrow.csv.write_csv(cells(pa.RecordBatch.from_pylist([], schema)), file)
    for batch in batches:
        pyarrow.csv.write_csv(cells(batch), file, pyarrow.csv.WriteOptions(include_header=False))


def _csv_column(column: pa.Array) -> pa.Array:
    kind = column.type
    if _is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_timestamp(kind):
        return column
    if not pa.types.is_string(kind):
        column = pa.array([_as_text(value) for value in column.to_pylist()], pa.string())
    return pc.replace_substring_regex(column, FORMULA_START, r"'\1")


def write_json(schema: pa.Schema, batches: Batches, file: TextIO) -> None:
    names = distinct_names(schema.names)
    separator = "["
    for row in _rows(batches):
        file.write(f"{separator}\n  {json.dumps(dict(zip(names, map(_plain, row), strict=True)))}")
        separator = ","
    file.write("[]\n" if separator == "[" else "\n]\n")


def print_table(schema: pa.Schema, batches: Batches) -> bool:
    """Print the first rows, and say whether those were all. Rows too wide for the screen stand upright."""
    rows = _first_as_text(batches, ROWS_FOR_PEOPLE + 1)
    shown = rows[:ROWS_FOR_PEOPLE]
    console = Console()
    console = console if console.is_terminal else Console(width=WIDTH)
    widths = [max(map(len, column)) for column in zip(schema.names, *shown, strict=True)]
    if sum(min(width, 24) + 2 for width in widths) <= console.width or not shown:
        console.print(text_table(schema.names, [_is_number(kind) for kind in schema.types], shown))
    else:
        for number, row in enumerate(shown, 1):
            cells = [list(cell) for cell in zip(schema.names, row, strict=True)]
            console.print(text_table([f"Row {number}", ""], [False, False], cells))
            console.print()
    return len(rows) == len(shown)


def for_a_document(schema: pa.Schema, batches: Batches) -> TextTable:
    """All the rows, in memory, since the widths of the columns come first."""
    rows = _first_as_text(batches, MOST_ROWS_OF_A_DOCUMENT + 1)
    if len(rows) > MOST_ROWS_OF_A_DOCUMENT:
        raise DataError(
            f"The answer has over {MOST_ROWS_OF_A_DOCUMENT:,} rows, too many for a document. "
            "Add a LIMIT, or use --format csv."
        )
    return TextTable(schema.names, [_is_number(kind) for kind in schema.types], rows)


def _first_as_text(batches: Batches, count: int) -> list[list[str]]:
    return [[_as_text(value) or "" for value in row] for row in islice(_rows(batches), count)]


def _rows(batches: Batches) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _as_text(value: Any) -> str | None:
    plain = _plain(value)
    return plain if plain is None or isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """As JSON can hold it."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case date() | time():
            return value.isoformat()
        case pa.MonthDayNano():
            return f"P{value.months}M{value.days}DT{value.nanoseconds / 1e9:.6f}S"
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {name: _plain(item) for name, item in value.items()}
    return str(value)
