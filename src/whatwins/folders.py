"""Where whatwins keeps what it can make again, and how it writes a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from whatwins.errors import DataError


def expanded(path: str | os.PathLike[str]) -> Path:
    """With the home folder in place of a leading ~."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def cache_folder() -> Path:
    """Compiled kernels and downloads live under here. `WHATWINS_CACHE` moves it."""
    return Path(os.environ.get("WHATWINS_CACHE") or user_cache_path("whatwins"))


def downloads_folder() -> Path:
    return Path(os.environ.get("WHATWINS_DOWNLOADS") or cache_folder() / "downloads")


@contextmanager
def temporary_folder(purpose: str, *, for_cluster: bool) -> Iterator[Path]:
    # A cluster's machines share the home folder, but not the usual place for temporary files.
    parent = cache_folder().resolve() if for_cluster else None
    try:
        if parent:
            parent.mkdir(parents=True, exist_ok=True)
        temporary = TemporaryDirectory(prefix="whatwins-", dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise DataError(f"Cannot make {purpose}: {error}.") from None
    with temporary as folder:
        yield Path(folder)


@contextmanager
def whole_file(path: Path, *, resumable: bool = False) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block ends without an error.

    Each writer has a draft of its own, which is removed after a failure or Ctrl-C. A `resumable` draft stays
    for the next run to continue, so its writers must take turns.
    """
    draft = path.with_suffix(".part") if resumable else path.with_name(f".whatwins-{uuid.uuid4().hex}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        if not resumable:
            draft.unlink(missing_ok=True)
