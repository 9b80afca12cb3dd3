"""Writing a file that the user named, without losing one that is there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from whatwins.api.public import SourceName
from whatwins.errors import DataError, UsageError
from whatwins.folders import whole_file
from whatwins.options import REQUIRED, option

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

COMPRESSION_BY_ENDING = {".csv": None, ".csv.gz": "gzip", ".csv.zst": "zstd", ".parquet": None}
TABLE_OUTPUT = option(
    REQUIRED,
    "FILE",
    "A .csv, .csv.gz, .csv.zst or .parquet. It is replaced only by a whole file.",
    short="-o",
)


def table_ending(path: Path) -> str:
    for ending in COMPRESSION_BY_ENDING:
        if path.name.lower().endswith(ending):
            return ending
    raise UsageError(f"The name {path} must end in one of: {', '.join(COMPRESSION_BY_ENDING)}.")


def write_table(schema: "pa.Schema", batches: Iterable["pa.RecordBatch"], ending: str, draft: Path) -> None:
    """In the format that a `table_ending` names."""
    import pyarrow as pa

    from whatwins.render.rows import write_csv, write_parquet

    write = write_parquet if ending == ".parquet" else write_csv
    with pa.output_stream(draft, compression=COMPRESSION_BY_ENDING[ending]) as file:
        write(schema, batches, file)


def write_frame(frame: "pd.DataFrame", path: Path) -> None:
    import pyarrow as pa

    table, ending = pa.Table.from_pandas(frame, preserve_index=False), table_ending(path)
    with replacing(path) as draft:
        write_table(table.schema, table.to_batches(), ending, draft)


def refuse_a_source(output: Path, sources: Sequence[SourceName]) -> None:
    """An output must be no source, nor a file that is there to be read in a folder or a store."""
    if not output.exists():
        return
    for source in sources:
        if not (isinstance(source, str | PathLike) and Path(source).expanduser().exists()):
            continue
        path = Path(source).expanduser()
        inside = path.rglob("*") if path.is_dir() else [path]
        # By the file's identity, since a link or another letter case can name it too.
        if any(file.is_file() and file.samefile(output) for file in inside):
            where = f"in the folder {source}, which is " if path.is_dir() else ""
            raise UsageError(f"{output} is {where}one of the sources. Write to another file.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A `whole_file` in a folder that is made if need be. A failure to write is a DataError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as draft:
            draft.touch()  # A folder that cannot be written is told before a long import.
            yield draft
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from None
