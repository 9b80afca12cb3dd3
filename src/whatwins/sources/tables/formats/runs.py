"""Rows of text, as CSV files and workbooks give them, gathered into runs of columns."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.sources.source import Problem
from whatwins.sources.tables.rows import (
    CHARACTERS_PER_RUN,
    ROWS_PER_RUN,
    Header,
    Rows,
    Sheet,
    column_key,
    head_of,
)

MAX_TITLE_ROWS = 100
MAX_EMPTY_ROWS = 2_000_000
_BYTES_A_CELL = 30  # what Python spends on a short text, roughly

NumberedRow = tuple[int, list[str]]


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
            rows.warn_once("the column names come again in another order, and hold for the rows after them.")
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
            self.size += characters + _BYTES_A_CELL * width

    def rows(self) -> Rows:
        texts = zip(*(row for _, row in self.kept), strict=True) if self.kept else [()] * len(self.titles)
        columns = [pa.array(column, pa.string()) for column in texts]
        lines = np.array([number for number, _ in self.kept], np.int64)
        rows = Rows(self._sheet, self.titles, columns, lines, self.problems)
        return (
            replace(rows, head=head_of(self._sheet, self.titles, columns, lines)) if self._is_first else rows
        )
