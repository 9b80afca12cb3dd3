"""The rows of a table in any format."""

import io
from collections.abc import Iterator

from whatwins.sources.files.streams import Content, whole_lines
from whatwins.sources.source import ReadOptions
from whatwins.sources.tables.formats.delimited import delimited_rows
from whatwins.sources.tables.formats.typed import parquet_rows
from whatwins.sources.tables.formats.workbooks import WORKBOOK_STARTS, workbook_rows
from whatwins.sources.tables.rows import Header, Rows


def read_rows(content: Content, header: Header, options: ReadOptions) -> Iterator[Rows]:
    """The rows below the header, some at a time. The kind of file is told from its first bytes."""
    if content.head.startswith(b"PAR1"):
        return parquet_rows(io.BufferedReader(content), content.name, header)
    if content.head.startswith(WORKBOOK_STARTS):
        return workbook_rows(
            io.BufferedReader(content), content.name, header, options.table.sheet, options.memory_bytes
        )
    return delimited_rows(io.BufferedReader(whole_lines(content)), content.name, header)
