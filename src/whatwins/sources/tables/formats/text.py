"""CSV, with commas, tabs, semicolons or bars; and rows of text, gathered into runs of columns."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.schema import column_key
from whatwins.games.store.records import Problem
from whatwins.sources.files.streams import as_utf8
from whatwins.sources.tables.formats import CHARACTERS_A_CELL, CHARACTERS_PER_RUN, ROWS_PER_RUN
from whatwins.sources.tables.rows import MISSING_MARKS, Header, Rows, Sheet

MAX_LINE = 1_000_000
_SEPARATORS = ",\t;|"
_QUOTED_MARK = re.compile(f'"({"|".join(map(re.escape, MISSING_MARKS))})"')
_QUOTED_WORDS = re.compile(r'"[^"]*"( "[^"]*")+\s*')
_LINES_JUDGED = 20
_CUT_ROW = "the file ends in the middle of this row"

MAX_TITLE_ROWS = 100
MAX_EMPTY_ROWS = 2_000_000

NumberedRow = tuple[int, list[str]]


def delimited_rows(stream: IO[bytes], file: str, header: Header) -> Iterator[Rows]:
    lines, sheet = _lines(stream, file), Sheet(file, "text")
    tried = []
    for number, line in enumerate(islice(lines, MAX_TITLE_ROWS), 1):
        # R's write.table separates by spaces.
        for separator in " " if _QUOTED_WORDS.fullmatch(line) else _SEPARATORS:
            try:
                titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            except csv.Error:
                continue
            if header.is_in(titles):
                dialect = {"delimiter": separator, "skipinitialspace": f"{separator} " in line}
                first = list(islice(lines, _LINES_JUDGED))
                if _are_numbered(first, separator, len(titles)):
                    titles = ["", *titles]
                records = _records(chain(first, lines), sheet, number, len(titles), dialect)
                yield from runs(sheet, header, titles, records)
                return
            tried.append(titles)
    raise header.missing(file, tried)


def _are_numbered(lines: list[str], separator: str, width: int) -> bool:
    """R's write.table starts each row with its number, in quotes, and gives that column no name."""
    if not lines or not all(re.match(r'"\d+"', line) for line in lines):
        return False
    try:
        return all(len(row) == width + 1 and row[-1] for row in csv.reader(lines, delimiter=separator))
    except csv.Error:
        return False


def _lines(stream: IO[bytes], file: str) -> Iterator[str]:
    text = io.TextIOWrapper(as_utf8(stream, file), "utf-8", newline="")
    while line := text.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise DataError(f"{file} has a line of over {MAX_LINE:,} characters, the limit for a table.")
        yield line


def _records(
    lines: Iterator[str], sheet: Sheet, above: int, width: int, dialect: dict[str, Any]
) -> Iterator[NumberedRow | Problem]:
    last_line = ""
    reader = csv.reader((last_line := line for line in lines), strict=True, **dialect)
    number = above + 1
    try:
        for row in reader:
            if len(row) < width and any(map(str.strip, row)) and not last_line.endswith(("\n", "\r")):
                yield Problem(sheet.name, number, _CUT_ROW, skipped=True)
            else:
                if _QUOTED_MARK.search(last_line):
                    sheet.quoting_lines.add(number)
                yield number, row
            number = above + reader.line_num + 1
    except csv.Error as error:
        if "end of data" in str(error) and above + reader.line_num == number:
            yield Problem(sheet.name, number, _CUT_ROW, skipped=True)
            return
        raise DataError(
            f"{sheet.name}, line {number}: a quotation mark is out of place, or a cell has over "
            f'{csv.field_size_limit():,} characters, the limit. Within a quoted cell, write each " twice.'
        ) from None


def runs(
    sheet: Sheet, header: Header, titles: list[str], records: Iterable[NumberedRow | Problem]
) -> Iterator[Rows]:
    """Column names that come again, as in files joined with `cat`, hold for the rows after them."""
    run = _RowRun(sheet, titles, is_first=True)
    empty_rows = 0
    for record in records:
        if isinstance(record, Problem):
            run.problems.append(record)
            continue
        number, row = record
        text = "".join(row)
        empty_rows = 0 if text.strip() else empty_rows + 1
        if empty_rows > MAX_EMPTY_ROWS:
            raise DataError(
                f"{sheet.name} has over {MAX_EMPTY_ROWS:,} empty rows, the limit, before line {number}."
            )
        if empty_rows:
            continue
        if not run.is_header(row, header):
            run.add(number, row, len(text))
        elif list(map(column_key, row)) != run.keys:
            rows = run.rows()
            rows.warn("the column names come again in another order, and hold for the rows after them.")
            yield rows
            run = _RowRun(sheet, row, is_first=True)
        if len(run.kept) + len(run.problems) >= ROWS_PER_RUN or run.size >= CHARACTERS_PER_RUN:
            yield run.rows()
            run = _RowRun(sheet, run.titles, is_first=False)
    yield run.rows()


class _RowRun:
    def __init__(self, sheet: Sheet, titles: list[str], *, is_first: bool) -> None:
        self.titles = [title.strip() for title in titles]
        self.keys = list(map(column_key, titles))
        self.kept: list[NumberedRow] = []
        self.problems: list[Problem] = []
        self.size = 0
        self._sheet, self._is_first = sheet, is_first
        self._lower_titles = {title.lower() for title in self.titles} - {""}

    def is_header(self, row: list[str], header: Header) -> bool:
        if self._lower_titles.isdisjoint(map(str.lower, map(str.strip, row))):
            return False
        own = set(self.keys) - {""}
        shared = own.intersection(column_key(cell[:200]) for cell in row)
        # Contestants A and B, under the columns a and b, are not a header.
        return (shared == own or len("".join(shared)) > 6) and header.is_in(row)

    def add(self, number: int, row: list[str], characters: int) -> None:
        width = len(self.titles)
        if len(row) > width and "".join(row[width:]).strip():
            why = f"{len(row)} cells under {width} column names; a separator within a cell needs quotes"
            self.problems.append(Problem(self._sheet.name, number, why, skipped=True))
        else:
            self.kept.append((number, row if len(row) == width else (row + [""] * width)[:width]))
            self.size += characters + CHARACTERS_A_CELL * width

    def rows(self) -> Rows:
        texts = zip(*(row for _, row in self.kept), strict=True) if self.kept else [()] * len(self.titles)
        columns = [pa.array(column, pa.string()) for column in texts]
        lines = np.array([number for number, _ in self.kept], np.int64)
        rows = Rows(self._sheet, self.titles, columns, lines, self.problems)
        return replace(rows, head=rows.as_head()) if self._is_first else rows
