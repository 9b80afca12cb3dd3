"""Writing a file that the user named, without losing one that is there."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from whatwins.api.public import SourceName
from whatwins.errors import DataError, UsageError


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
    """A draft, which takes the place of `path` only once it is whole."""
    draft = path.with_name(f".whatwins-{uuid.uuid4().hex}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()  # A folder that cannot be written is told before a long import.
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from None
