"""CSV, with commas, tabs, semicolons or bars."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from whatwins.errors import DataError
from whatwins.sources.files.decoding import as_utf8
from whatwins.sources.source import Problem
from whatwins.sources.tables.formats.runs import MAX_TITLE_ROWS, NumberedRow, runs
from whatwins.sources.tables.rows import MISSING_MARKS, Header, Rows, Sheet

MAX_LINE = 1_000_000
_SEPARATORS = ",\t;|"
_QUOTED_MARK = re.compile(f'"({"|".join(map(re.escape, MISSING_MARKS))})"')
_QUOTED_WORDS = re.compile(r'"[^"]*"( "[^"]*")+\s*')
_LINES_JUDGED = 20
_CUT_ROW = "the file ends in the middle of this row"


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
