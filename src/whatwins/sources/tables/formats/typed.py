"""Parquet files and data frames, whose columns keep their types."""

import shutil
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whatwins.errors import DataError
from whatwins.games.schema import column_key
from whatwins.sources.tables.formats import CHARACTERS_A_CELL, CHARACTERS_PER_RUN, ROWS_PER_RUN
from whatwins.sources.tables.rows import HEAD_ROWS, Header, Rows, Sheet

_BUFFER_BYTES = 4096  # Each column has a buffer of its own, and a table may have thousands.
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary())


def parquet_rows(stream: IO[bytes], file: str, header: Header) -> Iterator[Rows]:
    try:
        with TemporaryFile(prefix="whatwins-") as copy:  # Parquet is read from its end
            shutil.copyfileobj(stream, copy)
            parquet = _opened(copy)
            titles = parquet.schema_arrow.names
            read = _titles_to_read(titles, header, file)
            head = _head(parquet)
            batches = parquet.iter_batches(_rows_at_once(parquet, read), columns=read, use_threads=False)
            yield from _runs(file, header, head, batches)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{file} cannot be read as Parquet: {error}") from None


def frame_rows(frame: Any, name: str, header: Header) -> Iterator[Rows]:
    """Of a pandas data frame, or anything that gives Arrow batches, as those of Polars and DuckDB do."""
    try:
        if isinstance(frame, pd.DataFrame):
            if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
                frame = frame.reset_index()
            frame = frame.rename(columns=str)
            read = frame.columns.isin(_titles_to_read(list(frame.columns), header, name))
            head, table = _from_pandas(frame.head(HEAD_ROWS)), _from_pandas(frame.loc[:, read])
        else:
            table = pa.table(frame)
            titles = set(_titles_to_read(table.column_names, header, name))
            read = [place for place, title in enumerate(table.column_names) if title in titles]
            head, table = table.slice(0, HEAD_ROWS), table.select(read)
        yield from _runs(name, header, head, table.to_batches(ROWS_PER_RUN))
    except (pa.ArrowException, ValueError) as error:
        raise DataError(f"The {name} cannot be read as a table: {error}") from None


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # objects of several types
            columns.append(pa.array(column.astype("string"), from_pandas=True))
    return pa.table(columns, names=list(frame.columns))


def _titles_to_read(titles: list[str], header: Header, file: str) -> list[str]:
    if not header.is_in(titles):
        raise header.missing(file, [titles])
    if header.compares_rest(set(map(column_key, titles))):
        return titles
    return [title for title in titles if column_key(title) in header.uses]


def _chunks(metadata: pq.FileMetaData) -> Iterator[pq.ColumnChunkMetaData]:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield from map(group.column, range(group.num_columns))


def _opened(file: IO[bytes]) -> pq.ParquetFile:
    """A text that the file holds once for many rows stays so, as it could be vast written out."""
    metadata = pq.read_metadata(file)
    texts = [chunk for chunk in _chunks(metadata) if chunk.physical_type == "BYTE_ARRAY"]
    coded = {chunk.path_in_schema for chunk in texts if chunk.has_dictionary_page}
    coded -= {chunk.path_in_schema for chunk in texts if "DELTA" in " ".join(chunk.encodings)}
    coded &= set(metadata.schema.to_arrow_schema().names)
    return pq.ParquetFile(
        file, metadata=metadata, read_dictionary=list(coded), buffer_size=_BUFFER_BYTES, pre_buffer=False
    )


def _head(parquet: pq.ParquetFile) -> pa.Table:
    rows = min(HEAD_ROWS, _rows_at_once(parquet, parquet.schema_arrow.names))
    first = next(parquet.iter_batches(rows, use_threads=False), None)
    return parquet.schema_arrow.empty_table() if first is None else pa.Table.from_batches([first])


def _rows_at_once(parquet: pq.ParquetFile, titles: list[str]) -> int:
    size = sum(
        chunk.total_uncompressed_size
        for chunk in _chunks(parquet.metadata)
        if chunk.path_in_schema in titles or chunk.path_in_schema.partition(".")[0] in titles
    )
    size += CHARACTERS_A_CELL * len(titles) * parquet.metadata.num_rows
    return int(np.clip(CHARACTERS_PER_RUN * parquet.metadata.num_rows // (size + 1), 1, ROWS_PER_RUN))


def _runs(name: str, header: Header, head: pa.Table, batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
    sheet, above = Sheet(name, "typed"), 0
    columns = [column.combine_chunks() for column in head.columns]
    head_rows = Rows(sheet, head.column_names, columns, 1 + np.arange(len(head))).as_head()
    for batch in batches:
        for piece in _small_enough(batch, header):
            lines = above + 1 + np.arange(len(piece))
            yield Rows(sheet, piece.schema.names, piece.columns, lines, head=None if above else head_rows)
            above += len(piece)


def _small_enough(batch: pa.RecordBatch, header: Header) -> Iterator[pa.RecordBatch]:
    """In pieces whose columns in use can be written out."""
    sizes = np.full(len(batch), CHARACTERS_A_CELL * batch.num_columns, np.int64)
    for title, column in zip(batch.schema.names, batch.columns, strict=True):
        is_coded_text = pa.types.is_dictionary(column.type) and column.type.value_type in _TEXT_TYPES
        if is_coded_text and column_key(title) in header.uses:
            sizes += pc.binary_length(column.dictionary).take(column.indices).fill_null(0).to_numpy()
    pieces = np.cumsum(sizes) // CHARACTERS_PER_RUN
    _, starts, lengths = np.unique(pieces, return_index=True, return_counts=True)
    return map(batch.slice, starts.tolist(), lengths.tolist())
