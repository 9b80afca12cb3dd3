"""Data frames as sources, and the tables in any source."""

import hashlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from whatwins.errors import UsageError
from whatwins.sources.checksums import FileChecksum
from whatwins.sources.files.finding import Figures, FileSource
from whatwins.sources.files.streams import Content, unpack, whole_lines
from whatwins.sources.source import Batch, ReadOptions, Source
from whatwins.sources.tables.formats.text import delimited_rows
from whatwins.sources.tables.formats.typed import frame_rows, parquet_rows
from whatwins.sources.tables.formats.workbooks import WORKBOOK_STARTS, workbook_rows
from whatwins.sources.tables.options import TableOptions
from whatwins.sources.tables.rows import Header, MissingColumns, Rows, notice
from whatwins.workers import Workers


@dataclass(frozen=True)
class FrameSource:
    """A pandas data frame, or anything that gives Arrow batches."""

    name: str
    frame: Any = field(compare=False, repr=False)
    size: None = None
    fingerprint: None = None

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        from whatwins.sources.tables.chess.columns import header
        from whatwins.sources.tables.chess.games import games_in

        return games_in(rows_in(self, header(options.table), options), options)


def is_frame(source: object) -> bool:
    return isinstance(source, pd.DataFrame) or hasattr(source, "__arrow_c_stream__")


def as_read_by(source: Source, table: TableOptions) -> Source:
    """A file that is read with other flags must not be skipped as one that the store has."""
    if table == TableOptions() or not isinstance(source, FileSource) or not source.fingerprint:
        return source
    fingerprint = hashlib.sha256(ascii((source.fingerprint, table)).encode()).hexdigest()
    return replace(source, fingerprint=fingerprint)


def rows_in(
    source: Source, header: Header, options: ReadOptions, take_checksum: Callable[[str], None] | None = None
) -> Iterator[Rows]:
    """Of every table in it, one table after another. `take_checksum` gets that of a file, at its end."""
    if isinstance(source, FrameSource):
        yield from frame_rows(source.frame, source.name, header)
        return
    if isinstance(source, Figures):
        yield notice(source.warning)
        return
    if not isinstance(source, FileSource):
        raise UsageError(f"{source.name} gives games of chess; leave out the flags of a contest table.")
    with source.open() as stream:
        checksum = FileChecksum(stream.read)
        for content in unpack(Content(checksum.read, source.name)):
            try:
                yield from read_rows(content, header, options)
            except MissingColumns as error:
                yield notice(source.passed_over(error))
            if content.cut:
                yield notice(f"{content.name} is truncated: only the rows before the cut were read.")
        if take_checksum:
            take_checksum(checksum.finish())
    yield notice(*source.warnings)


def read_rows(content: Content, header: Header, options: ReadOptions) -> Iterator[Rows]:
    """The rows below the header, some at a time. The kind of file is told from its first bytes."""
    file, sheets = content.name, options.table.sheet
    if content.head.startswith(b"PAR1"):
        return parquet_rows(io.BufferedReader(content), file, header)
    if content.head.startswith(WORKBOOK_STARTS):
        return workbook_rows(io.BufferedReader(content), file, header, sheets, options.memory_bytes)
    return delimited_rows(io.BufferedReader(whole_lines(content)), file, header)
