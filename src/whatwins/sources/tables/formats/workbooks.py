"""Excel and OpenDocument workbooks."""

import io
import shlex
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

from whatwins.errors import DataError, suggestion
from whatwins.sources.tables.formats.runs import MAX_TITLE_ROWS, runs
from whatwins.sources.tables.formats.workbook_sizes import require_room
from whatwins.sources.tables.rows import Header, Rows, Sheet, column_key, notice

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def workbook_rows(
    stream: IO[bytes], file: str, header: Header, wanted: Sequence[str], memory_bytes: int
) -> Iterator[Rows]:
    """Of the `wanted` sheets, or else of all that have the columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    tried: list[list[str]] = []
    passed_over, found = [], False
    try:
        content = stream.read(memory_bytes // 4 + 1)
        require_room(content, file, memory_bytes)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in _chosen(workbook.sheet_names, wanted, file):
            sheet = Sheet(f"{file}, sheet {name}" if workbook.sheet_names[1:] else file, "workbook")
            cells = workbook.get_sheet_by_name(name)
            texts = (
                [_cell_text(cell) for cell in row] for row in (cells.iter_rows() if cells.height else ())
            )
            rows, above = enumerate(texts, 1), []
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
