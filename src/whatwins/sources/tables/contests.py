"""Contest tables and data frames as sources."""

import hashlib
import io
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from whatwins.errors import DataError, UsageError
from whatwins.games.schema import CONTEST
from whatwins.games.store.manifest import Store, is_store
from whatwins.sources.files.finding import FileSource, file_sources, read_stream
from whatwins.sources.files.streams import Content, unpack, whole_lines
from whatwins.sources.source import Batch, ReadOptions
from whatwins.sources.tables.contest_rows import ContestReader
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.reader import Header, read_sheet
from whatwins.sources.tables.rows import column_key
from whatwins.workers import Workers

# A table's fingerprint is its file's, then this, then a hash of the columns that were named.
_READ_BY = " read by "


@dataclass(frozen=True)
class TableSource:
    """`content` is a file, a data frame as Parquet, or None for standard input.

    Without `columns` the rows are games of chess.
    """

    name: str
    size: int | None
    fingerprint: str | None
    content: Path | bytes | None
    columns: ContestColumns | None

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        with self._open() as stream:
            if self.columns is None:
                yield from read_stream(stream, self.name, options, workers)
                return
            left = options.max_games or sys.maxsize
            for batch in _contests(Content(stream.read, self.name), self.columns):
                yield replace(batch, games=batch.games.slice(0, left))
                if (left := left - len(batch.games)) <= 0:
                    return

    def _open(self) -> IO[bytes]:
        if isinstance(self.content, Path):
            return self.content.open("rb")
        return sys.stdin.buffer if self.content is None else io.BytesIO(self.content)


def _contests(stored: Content, columns: ContestColumns) -> Iterator[Batch]:
    wanted = {column_key(title) for title in columns.titles}
    header = Header(wanted.issubset, f"the columns {', '.join(map(repr, dict.fromkeys(columns.titles)))}")
    counted = 0
    for content in unpack(stored):
        reader = ContestReader(columns, _stem(content.name))
        for rows in read_sheet(io.BufferedReader(whole_lines(content)), content.name, header):
            batch = reader.read(rows)
            cut = [f"{content.name} is truncated: only the rows before the cut were read."] * bool(
                content.cut
            )
            yield replace(batch, bytes_read=stored.bytes_read - counted, warnings=batch.warnings + cut)
            counted = stored.bytes_read


def _stem(name: str) -> str:
    """The same for a table in any folder and format."""
    path = Path(name)
    while path.suffix[1:2].isalpha():
        path = path.with_suffix("")
    return path.name


def with_tables(sources: Sequence[Any], columns: ContestColumns | None) -> list[Any]:
    """The sources, with each data frame made readable, and each file too when `columns` are named."""
    readable: list[Any] = []
    for number, source in enumerate(sources, start=1):
        if isinstance(source, pd.DataFrame) or hasattr(source, "__arrow_c_stream__"):
            content = _as_parquet(source)
            readable.append(TableSource(f"data frame {number}", len(content), None, content, columns))
        elif columns and isinstance(source, str | PathLike) and is_store(source):
            _require_stored(source, columns)
            readable.append(source)
        elif columns and isinstance(source, str | PathLike):
            reading = hashlib.sha256(column_key(str(columns)).encode()).hexdigest()
            for file in file_sources(source):
                identity = file.fingerprint and f"{file.fingerprint}{_READ_BY}{reading}"
                path = file.path if isinstance(file, FileSource) else None
                readable.append(TableSource(file.name, file.size, identity, path, columns))
        else:
            readable.append(source)
    return readable


def require_same_columns(store: Store, sources: Sequence[Any]) -> None:
    """Read by other columns, a table's rows get other ids, and would count twice."""
    stored = {record.fingerprint for record in store.sources if record.fingerprint and record.games}
    files = {fingerprint.partition(_READ_BY)[0] for fingerprint in stored if _READ_BY in fingerprint}
    for source in sources:
        identity = source.fingerprint if isinstance(source, TableSource) else None
        if identity and identity not in stored and identity.partition(_READ_BY)[0] in files:
            raise UsageError(
                f"The store {store.path} already holds {source.name}, read with other flags. Import it into "
                "a new store."
            )


def _require_stored(path: str | PathLike[str], columns: ContestColumns) -> None:
    """A store holds only the columns that were named when it was filled, so others must not go unheard."""
    stored = set()
    for part in Store.open(path).parts:
        if part.variant == CONTEST:
            details = json.loads(part.read(["contest"])["contest"][0].as_py())
            stored |= {f"--{name}" for name in details}
            stored |= {f"--covariate {name}" for name in details.get("covariates", ())}
            stored |= {"--time"} if part.earliest or "order" in details else set()
    asked = [f"--{name}" for name in ("time", "home", "ratings") if getattr(columns, name)]
    asked += [f"--covariate {','.join(titles)}" for titles in columns.covariates]
    if missing := [flag for flag in asked if flag not in stored]:
        raise UsageError(
            f"The store {path} was filled without {' or '.join(missing)}. Name the table itself, or import "
            "it into a new store with these flags."
        )


def _as_parquet(frame: Any) -> bytes:
    sink = io.BytesIO()
    try:
        if isinstance(frame, pd.DataFrame):
            mixed = {
                name: "string" for name, kind in frame.dtypes.items() if pd.api.types.is_object_dtype(kind)
            }
            frame = pa.Table.from_pandas(frame.astype(mixed).rename(columns=str))
        pq.write_table(pa.table(frame), sink)
    except (pa.ArrowException, ValueError) as error:
        raise DataError(f"The data frame cannot be read as a table: {error}") from None
    return sink.getvalue()
