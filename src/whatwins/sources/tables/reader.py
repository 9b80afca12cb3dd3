"""Finds the table in a CSV, TSV, Parquet or spreadsheet file."""

import csv
import io
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.sources.files.decoding import as_utf8
from whatwins.sources.source import Problem
from whatwins.sources.tables.rows import Rows, column_key

ROWS_PER_RUN = 50_000
CHARACTERS_PER_RUN = 32_000_000
MAX_LINE = 1_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_COLUMNS = 2_000
MAX_TITLE_ROWS = 100
MAX_EMPTY_ROWS = 2_000_000
_SEPARATORS = ",\t;|"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

NumberedRow = tuple[int, list[str]]


@dataclass(frozen=True)
class Header:
    """How to know the row of column names: `fits` gets each row's `column_key`s. `needs` says so in words."""

    fits: Callable[[set[str]], bool]
    needs: str

    def is_in(self, row: list[str]) -> bool:
        return len(row) <= MAX_COLUMNS and self.fits({column_key(cell) for cell in row})

    def missing(self, file: str, rows: Iterable[list[str]]) -> DataError:
        likeliest = max(rows, key=lambda row: sum(bool(cell.strip()) for cell in row), default=[])
        titles = ", ".join(repr(cell.strip()[:30]) for cell in likeliest[:40] if cell.strip())
        return DataError(
            f"{file} needs {self.needs}. " + (f"Its columns are {titles}." if titles else "It is empty.")
        )


def read_sheet(stream: io.BufferedReader, file: str, header: Header) -> Iterator[Rows]:
    """The rows below the header, some at a time. The kind of file is told from its first bytes."""
    start = stream.peek(4)[:4]
    if start == b"PAR1":
        yield from _parquet(stream, file, header)
    elif start in _WORKBOOK_STARTS:
        yield from _workbook(stream, file, header)
    else:
        yield from _delimited(stream, file, header)


def _delimited(stream: IO[bytes], file: str, header: Header) -> Iterator[Rows]:
    lines = _lines(stream, file)
    tried = []
    for number, line in enumerate(islice(lines, MAX_TITLE_ROWS), 1):
        for separator in _SEPARATORS:
            try:
                titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            except csv.Error:
                continue
            if header.is_in(titles):
                dialect = {"delimiter": separator, "skipinitialspace": f"{separator} " in line}
                yield from _runs(file, titles, _records(lines, file, number, len(titles), dialect))
                return
            tried.append(titles)
    raise header.missing(file, tried)


def _lines(stream: IO[bytes], file: str) -> Iterator[str]:
    text = io.TextIOWrapper(as_utf8(stream, file), "utf-8", newline="")
    while line := text.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise DataError(f"{file} has a line of over {MAX_LINE:,} characters, the limit for a table.")
        yield line


def _records(
    lines: Iterator[str], file: str, above: int, width: int, dialect: dict[str, Any]
) -> Iterator[NumberedRow | Problem]:
    last_line = ""
    reader = csv.reader((last_line := line for line in lines), strict=True, **dialect)
    number = above + 1
    try:
        for row in reader:
            if len(row) < width and any(map(str.strip, row)) and not last_line.endswith(("\n", "\r")):
                yield Problem(file, number, "the file ends in the middle of this row", skipped=True)
            else:
                yield number, row
            number = above + reader.line_num + 1
    except csv.Error as error:
        if "end of data" in str(error) and above + reader.line_num == number:
            yield Problem(file, number, "the file ends in the middle of this row", skipped=True)
            return
        raise DataError(
            f"{file}, line {number}: a quotation mark is out of place, or a cell has over "
            f'{csv.field_size_limit():,} characters. Within a quoted cell, write each " twice.'
        ) from None


def _workbook(stream: IO[bytes], file: str, header: Header) -> Iterator[Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    tried: list[list[str]] = []
    found = False
    try:
        workbook = CalamineWorkbook.from_filelike(_whole_workbook(stream, file))
        for name in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name).iter_rows()
            rows = enumerate(([_cell_text(cell) for cell in row] for row in cells), 1)
            for _, titles in islice(rows, MAX_TITLE_ROWS):
                if header.is_in(titles):
                    found = True
                    yield from _runs(
                        f"{file}, sheet {name}" if workbook.sheet_names[1:] else file, titles, rows
                    )
                    break
                tried.append(titles)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{file} cannot be read as a spreadsheet: {error}") from None
    if not found:
        raise header.missing(file, tried)


def _whole_workbook(stream: IO[bytes], file: str) -> io.BytesIO:
    content = b"".join(islice(iter(lambda: stream.read(1_000_000), b""), MAX_WORKBOOK_BYTES // 1_000_000 + 1))
    size = len(content)
    if content.startswith(b"PK") and size <= MAX_WORKBOOK_BYTES:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise DataError(f"{file} unpacks to over 1 GB, the limit for a workbook. Save it as CSV.")
    return io.BytesIO(content)


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _runs(file: str, titles: list[str], records: Iterable[NumberedRow | Problem]) -> Iterator[Rows]:
    titles = [title.strip() for title in titles]
    width, decisions = len(titles), dict[str, object]()
    kept: list[NumberedRow] = []
    problems: list[Problem] = []
    characters = empty_rows = 0
    for record in chain(records, [None]):
        if isinstance(record, Problem):
            problems.append(record)
        elif record is not None:
            number, row = record
            text = "".join(row)
            empty_rows = 0 if text.strip() else empty_rows + 1
            if empty_rows > MAX_EMPTY_ROWS:
                raise DataError(f"{file} has over {MAX_EMPTY_ROWS:,} empty rows before line {number}.")
            if len(row) > width and "".join(row[width:]).strip():
                why = f"{len(row)} cells under {width} column names; a separator within a cell needs quotes"
                problems.append(Problem(file, number, why, skipped=True))
            elif not empty_rows and not _repeats(titles, row):
                kept.append((number, row if len(row) == width else (row + [""] * width)[:width]))
                characters += len(text) + 8 * width
        if record is None or len(kept) + len(problems) >= ROWS_PER_RUN or characters >= CHARACTERS_PER_RUN:
            columns = zip(*(row for _, row in kept), strict=True) if kept else [()] * width
            cells = [pa.array(column, pa.string()) for column in columns]
            lines = np.array([number for number, _ in kept], np.int64)
            yield Rows(file, titles, cells, lines, problems, decisions=decisions)
            kept, problems, characters = [], [], 0


def _repeats(titles: list[str], row: list[str]) -> bool:
    """Whether this is the header again, as in files joined with `cat`."""
    return len(row) == len(titles) and all(
        cell.strip() == title for cell, title in zip(row, titles, strict=True)
    )


def _parquet(stream: IO[bytes], file: str, header: Header) -> Iterator[Rows]:
    import pyarrow.parquet as pq

    decisions: dict[str, object] = {}
    try:
        with TemporaryFile(prefix="whatwins-") as copy:  # Parquet is read from its end
            shutil.copyfileobj(stream, copy)
            parquet = pq.ParquetFile(copy)
            titles = [field.name for field in parquet.schema_arrow if not pa.types.is_nested(field.type)]
            if not header.is_in(titles):
                raise header.missing(file, [titles])
            above = 0
            for batch in parquet.iter_batches(ROWS_PER_RUN, columns=titles):
                cells = [_as_text(column) for column in batch.columns]
                numbers = above + 1 + np.arange(len(batch))
                yield Rows(file, titles, cells, numbers, decisions=decisions, is_typed=True)
                above += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{file} cannot be read as Parquet: {error}") from None


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        # One more zero, so that 1.234 cannot pass for a thousand and more.
        return pc.replace_substring_regex(column.cast(pa.string()), r"^(-?\d+\.\d{3})$", r"\10")
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # packed bytes, which no reader of text has a use for
        return pa.nulls(len(column), pa.string())
