"""Writing a file that the user named, without losing one that is there."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from whatwins.api.public import SourceName
from whatwins.errors import DataError, UsageError
from whatwins.folders import expanded, whole_file

if TYPE_CHECKING:
    import pyarrow as pa

    from whatwins.result import Result

_COMPRESSION_BY_ENDING = {".csv": None, ".csv.gz": "gzip", ".csv.zst": "zstd", ".parquet": None}


def check_table_path(path: Path, sources: Sequence[SourceName]) -> str:
    """Returns the ending, which names the format."""
    for ending in _COMPRESSION_BY_ENDING:
        if path.name.lower().endswith(ending):
            refuse_a_source(path, sources)
            return ending
    raise UsageError(f"The name {path} must end in one of: {', '.join(_COMPRESSION_BY_ENDING)}.")


@contextmanager
def table_writer(
    path: Path, sources: Sequence[SourceName] = ()
) -> Iterator[Callable[["pa.Schema", Iterable["pa.RecordBatch"]], None]]:
    """Gives a function that writes the table. The file is replaced if the block ends without an error."""
    import pyarrow as pa

    from whatwins.render.rows import write_csv, write_parquet

    ending = check_table_path(path, sources)
    write = write_parquet if ending == ".parquet" else write_csv
    with replacing(path) as draft, pa.output_stream(draft, _COMPRESSION_BY_ENDING[ending]) as file:
        yield lambda schema, batches: write(schema, batches, file)


def refuse_a_source(output: Path, sources: Sequence[SourceName]) -> None:
    """An output must be no source, nor a file that is there to be read in a folder or a store."""
    if not output.exists():
        return
    for source in sources:
        if not (isinstance(source, str | PathLike) and expanded(source).exists()):
            continue
        path = expanded(source)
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


def publish(result: "Result", output: str | PathLike[str] | None, in_browser: bool) -> None:
    if output is None:
        return
    from whatwins.render.page import open_page, write_page

    write_page(result, output)
    if in_browser:
        open_page(output)


def check_page_path(output: str | PathLike[str] | None) -> None:
    """Before a long run, not after. The ending also keeps a slip from overwriting games."""
    if output is None:
        return
    path = Path(output)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The page's name must end in .html, and {path} does not.")
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"Cannot write {path}: {'it is a' if path.is_dir() else 'there is no such'} folder.")
