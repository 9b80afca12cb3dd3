"""Writing a file that the user named, without losing one that is there."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from whatwins.api.public import SourceName
from whatwins.engine.options import NONE
from whatwins.errors import DataError, UsageError
from whatwins.folders import expanded, whole_file
from whatwins.options import Options, option, switch
from whatwins.text import counted

if TYPE_CHECKING:
    import pyarrow as pa

    from whatwins.result import Result

_COMPRESSION_BY_ENDING = {".csv": None, ".csv.gz": "gzip", ".csv.zst": "zstd", ".parquet": None}
_MORE_THAN_A_PRACTICE_FILE = 1 << 20  # bytes
_NEEDS_AN_ENGINE = "--practice needs an engine to find the better moves."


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


@dataclass(frozen=True)
class PageOptions(Options):
    panel = "Page"

    output: str | PathLike[str] | None = option(None, "FILE.html", "Write the page here.", short="-o")
    open: bool = switch(
        "At a terminal, show the page in the browser. Without -o it is named after the command, as in "
        "whatwins-report.html."
    )

    def path_for(self, command: str) -> str | PathLike[str] | None:
        return page_name(command) if self.open and self.output is None else self.output


def page_name(command: str) -> str:
    return f"whatwins-{command}.html"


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
    _check_folder(path)


def _check_folder(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"Cannot write {path}: {'it is a' if path.is_dir() else 'there is no such'} folder.")


def check_practice(path: Path, sources: Sequence[SourceName], engine: str) -> None:
    """Before a long run, not after. `engine` is a value of --engine."""
    if path.suffix.lower() != ".pgn":
        raise UsageError(f"The name of the --practice file must end in .pgn, and {path} does not.")
    if engine == NONE:
        raise UsageError(f"{_NEEDS_AN_ENGINE} Leave out --engine none.")
    try:
        _check_folder(path)
        refuse_a_source(path, sources)
        _refuse_another_pgn(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from None
    if not os.access(path.parent, os.W_OK):
        raise DataError(f"Cannot write {path}: its folder is read-only.")


def require_practice_engine(engine: str, variant: str) -> None:
    from whatwins.engine.finding import NoEngine, find_engine

    if isinstance(found := find_engine(engine, variant), NoEngine):
        raise DataError(f"{_NEEDS_AN_ENGINE} {found.reason}")


def _refuse_another_pgn(path: Path) -> None:
    """Games have the same ending, so only a practice file that nobody has touched is replaced."""
    from whatwins.render.practice import is_as_we_wrote_it

    if not path.exists():
        return
    if path.is_file() and path.stat().st_size < _MORE_THAN_A_PRACTICE_FILE:
        content = path.read_bytes()
        if not content or is_as_we_wrote_it(content):
            return
    raise UsageError(
        f"{path} is there already, and is not a practice file as whatwins wrote it. "
        "Write to another file, or delete that one."
    )


def write_practice(result: "Result", path: Path, variant: str) -> "Result":
    """Returns the result, with a warning if there is nothing to write."""
    from whatwins.render.practice import MOST_CHAPTERS, WHY_NO_CHAPTERS, chapters_of, practice_file

    chapters = chapters_of(result)
    if not chapters:
        warning = f"There is nothing to practise, so {path.name} was not written: {WHY_NO_CHAPTERS}"
        return replace(result, warnings=[*result.warnings, warning])
    kept = chapters[:MOST_CHAPTERS]
    with replacing(path) as draft:
        _refuse_another_pgn(path)  # One may have come during the run.
        draft.write_bytes(practice_file(result, chapters, variant))
    more = f" A Lichess study holds no more, so the last {len(chapters) - len(kept)} are left out."
    wrote = f"Wrote {counted(len(kept), 'position')} to practise to {path}."
    logging.getLogger("whatwins").info("%s", wrote + more if len(chapters) > len(kept) else wrote)
    return result
