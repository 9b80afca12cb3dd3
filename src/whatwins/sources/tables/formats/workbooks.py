"""Excel and OpenDocument workbooks, and the memory that one will take, found before it is opened.

The spreadsheet library holds a sheet as one rectangle out to its farthest cell, with a copy of each text
for every cell that shows it. So a file of two kilobytes can ask for gigabytes.
"""

import io
import re
import shlex
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from whatwins.errors import DataError, suggestion
from whatwins.games.schema import column_key
from whatwins.sources.tables.formats.text import MAX_TITLE_ROWS, runs
from whatwins.sources.tables.rows import Header, Rows, Sheet, notice

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_BYTES_A_PLACE = 32
_BYTES_A_FILLED_CELL = 80  # besides its place and its text
_PIECE_BYTES = 1 << 22

# An empty cell, <c r="B9" s="3"/>, takes no room.
_EXCEL_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Z]{1,3})(\d{1,9})["\'][^>]*(?<!/)>')
_SHARED_CELL = re.compile(rb't=["\']s["\'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})')
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_OPEN_DOCUMENT_TAG = re.compile(
    rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s>/])([^>]*)>([^<]*(?:<text:p>[^<]*)?)"
)
_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,12})"')
_OLD_EXCEL_EXTENT = re.compile(rb"\x00\x02\x0e\x00.{4}(.{4}).{2}(.{2})\x00\x00", re.DOTALL)


def workbook_rows(
    stream: IO[bytes], file: str, header: Header, wanted: Sequence[str], memory_bytes: int
) -> Iterator[Rows]:
    """Of the `wanted` sheets, or else of all that have the columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    tried: list[list[str]] = []
    passed_over, found = [], False
    try:
        content = stream.read(memory_bytes // 4 + 1)
        _require_room(content, file, memory_bytes)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in _chosen(workbook.sheet_names, wanted, file):
            sheet = Sheet(f"{file}, sheet {name}" if workbook.sheet_names[1:] else file, "workbook")
            cells = workbook.get_sheet_by_name(name)
            values = cells.iter_rows() if cells.height else ()
            rows, above = enumerate((list(map(_cell_text, row)) for row in values), 1), []
            for _, titles in islice(rows, MAX_TITLE_ROWS):
                if header.is_in(titles):
                    found = True
                    yield from runs(sheet, header, titles, rows)
                    break
                above.append(titles)
            else:
                if wanted:
                    raise header.missing(sheet.name, above)
                tried += above
                if cells.height > 1 and cells.width > 1:
                    passed_over.append(name)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DataError(f"{file} cannot be read as a spreadsheet: {error}") from None
    if not found:
        raise header.missing(file, tried)
    for name in passed_over:
        yield notice(
            f"{file}: the sheet {name!r} was passed over, as it lacks the columns. To read it, give "
            f"--sheet {shlex.quote(name)} with the flags for its own columns; to leave it out, name the "
            "others with --sheet."
        )


def _chosen(names: list[str], wanted: Sequence[str], file: str) -> list[str]:
    for name in wanted:
        if column_key(name) not in map(column_key, names):
            raise DataError(
                f"{file} has no sheet {name!r}.{suggestion(name, names)} Its sheets are {', '.join(names)}."
            )
    return [name for name in names if not wanted or column_key(name) in map(column_key, wanted)]


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():
        return str(int(cell))
    # One more zero, so that 1.234 cannot pass for a thousand and more.
    return f"{cell}0" if str(cell)[-4:-3] == "." else str(cell)


class _Size(NamedTuple):
    rows: int = 0
    columns: int = 0
    filled_bytes: int = 0

    @property
    def bytes(self) -> int:
        return _BYTES_A_PLACE * self.rows * self.columns + self.filled_bytes


def _require_room(content: bytes, file: str, memory_bytes: int) -> None:
    limit = memory_bytes // 2
    size = _Size(filled_bytes=2 * len(content))
    if size.bytes <= limit:
        size = _unpacked_size(content, limit) if content.startswith(b"PK") else _old_excel_size(content)
    if size.bytes <= limit:
        return
    advice = "Save it as CSV"
    if size.bytes > 4 * size.filled_bytes:
        advice = (
            f"Its cells reach row {size.rows:,} and column {size.columns:,}: "
            "delete any stray ones, save it as CSV"
        )
    raise DataError(
        f"{file} would take more than {limit / 1e6:,.0f} MB, the limit for a workbook (half of --memory). "
        f"{advice}, or give more --memory."
    )


def _unpacked_size(content: bytes, limit: int) -> _Size:
    archive = zipfile.ZipFile(io.BytesIO(content))
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > limit:
        return _Size(filled_bytes=unpacked)
    if "content.xml" in archive.namelist():
        return _open_document_size(archive)
    names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
    lengths = [
        len(text)
        for name in names
        if "sharedstrings" in name.lower()
        for text in _SHARED_TEXT_END.split(archive.read(name))
    ]
    sizes = [_excel_sheet_size(archive, name, lengths) for name in names]
    return max(sizes, key=lambda size: size.bytes, default=_Size())


def _excel_sheet_size(archive: zipfile.ZipFile, name: str, text_lengths: list[int]) -> _Size:
    rows = columns = filled = 0
    for piece in _pieces(archive, name):
        if cells := _EXCEL_CELL.findall(piece):
            letters, numbers = zip(*cells, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
            shown = map(int, _SHARED_CELL.findall(piece))
            filled += _BYTES_A_FILLED_CELL * len(cells)
            filled += sum(text_lengths[number] for number in shown if number < len(text_lengths))
    return _Size(rows, columns, filled)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _open_document_size(archive: zipfile.ZipFile) -> _Size:
    """All sheets are held at once, as if one below another. Rows and cells may say that they repeat."""
    rows = columns = filled = row = column = row_repeats = 0
    for piece in _pieces(archive, "content.xml"):
        for tag, attributes, text in _OPEN_DOCUMENT_TAG.findall(piece):
            repeats = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
            if tag == b"table":
                row = rows
            elif tag == b"table-row":
                row, column, row_repeats = row + repeats, 0, repeats
            else:
                column += repeats
                if b"value-type" in attributes:
                    rows, columns = row, max(columns, column)
                    filled += (_BYTES_A_FILLED_CELL + len(text)) * repeats * row_repeats
    return _Size(rows, columns, filled)


def _old_excel_size(content: bytes) -> _Size:
    """Each sheet of an .xls file states its extent. All are held at once."""
    extents = [struct.unpack("<IH", b"".join(found)) for found in _OLD_EXCEL_EXTENT.findall(content)]
    extents = [(rows, columns) for rows, columns in extents if rows <= 65_536 and columns <= 256]
    widest = max((columns for _, columns in extents), default=0)
    return _Size(sum(rows for rows, _ in extents), widest, 4 * len(content))


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Of a member, cut between rows."""
    with archive.open(name) as member:
        held = b""
        while piece := member.read(_PIECE_BYTES):
            whole, end, held = (held + piece).rpartition(b"row>")
            yield whole + end
            if len(held) > _PIECE_BYTES:
                yield held
                held = b""
        yield held
