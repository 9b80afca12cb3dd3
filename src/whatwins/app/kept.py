"""What the start page lists from earlier visits: accounts, and copies of the files that were dropped."""

import hashlib
import re
import shutil
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import quote

from whatwins.errors import DataError, UsageError
from whatwins.folders import downloads_folder
from whatwins.sources.files.finding import FileSource, file_sources
from whatwins.sources.source import Source
from whatwins.text import printable

MOST_MEGABYTES = 500
TOO_LARGE = f"The app takes files of up to {MOST_MEGABYTES} MB. Open a larger one with: whatwins serve FILE"

_LONGEST_NAME = 100  # bytes
_NOT_IN_A_NAME = re.compile(r'[<>:"|?*\n]|^[-.~]')  # on Windows, or at the start of a command's argument


class Kept(NamedTuple):
    """`source` is as in an address: lichess:NAME, chesscom:NAME or file:CHECKSUM."""

    source: str
    max_games: int | None = None


def earlier() -> list[Kept]:
    """The latest first."""
    marks = sorted(_folder("opened").glob("*%3A*"), key=lambda mark: -mark.stat().st_mtime)
    written = [mark.read_text(encoding="utf-8").partition(" ") for mark in marks]
    kept = [Kept(source, int(games) if games.isdecimal() else None) for source, _, games in written if source]
    return [one for one in kept if not one.source.startswith("file:") or copy_of(one.source)]


def remember(kept: Kept) -> None:
    _mark(kept.source).write_text(f"{kept.source} {kept.max_games or ''}", encoding="utf-8")


def forget(source: str) -> None:
    """An account's games stay among the downloads, which the commands share. A file's copy goes."""
    _mark(source).unlink(missing_ok=True)
    if copy := copy_of(source):
        shutil.rmtree(copy.parent, ignore_errors=True)


async def keep_file(typed_name: str, chunks: AsyncIterator[bytes]) -> str:
    """Returns its source. The name is only a label: it never decides where the copy goes."""
    name = re.split(r"[/\\]", printable(typed_name))[-1].encode(errors="replace")[-_LONGEST_NAME:]
    label = _NOT_IN_A_NAME.sub("_", name.decode(errors="ignore").strip()) or "games"
    checksum, size = hashlib.sha256(label.encode()), 0
    with TemporaryDirectory(dir=_folder("files")) as drafts:
        draft = Path(drafts, "draft")
        with draft.open("wb") as file:
            async for chunk in chunks:
                size += len(chunk)
                require_small_enough(size)
                checksum.update(chunk)
                file.write(chunk)
        copy = _folder("files") / checksum.hexdigest()[:16] / label
        copy.parent.mkdir(exist_ok=True)
        draft.replace(copy)
    return f"file:{copy.parent.name}"


def require_small_enough(size: int) -> None:
    if size > MOST_MEGABYTES * 10**6:
        raise UsageError(TOO_LARGE)


def copy_of(source: str) -> Path | None:
    checksum = re.fullmatch("file:([0-9a-f]{16})", source)
    return next((_folder("files") / checksum[1]).glob("*"), None) if checksum else None


def file_source(source: str) -> Source:
    """Named as the user named it, so that its errors read as they would at the terminal."""
    if (copy := copy_of(source)) is None:
        raise DataError("That file is no longer kept. Drop it on the start page again.")
    (found,) = file_sources(copy)
    assert isinstance(found, FileSource)
    return replace(found, name=copy.name)


def _mark(source: str) -> Path:
    return _folder("opened") / quote(source.lower(), safe="")


def _folder(name: str) -> Path:
    folder = downloads_folder() / "app" / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
