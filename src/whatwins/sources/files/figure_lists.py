"""The hidden list of the files of `--figures`: each one's SHA-256 and name, as sha256sum writes them."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

LIST_NAME = ".whatwins-figures"
_LONGEST_LIST = 1 << 22


def list_figures(folder: Path, files: Mapping[str, bytes]) -> None:
    digests = listed_in(folder) | {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    lines = (f"{digest}  {name}\n" for name, digest in sorted(digests.items()))
    (folder / LIST_NAME).write_text("".join(lines), encoding="utf-8")


def listed_in(folder: Path) -> dict[str, str]:
    path = folder / LIST_NAME
    return read_list(path.open("rb")) if path.is_file() else {}


def read_list(file: IO[bytes]) -> dict[str, str]:
    """Each digest by its file's name. Closes `file`."""
    with file:
        lines = file.read(_LONGEST_LIST).decode(errors="replace").splitlines()
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines)}


def is_unchanged(digest: str | None, open_file: Callable[[], Any]) -> bool:
    if digest is None:
        return False
    with open_file() as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == digest


def is_figure(path: Path, listed: Mapping[str, str]) -> bool:
    """`listed` is the list in its folder."""
    return path.name in listed and path.is_file() and is_unchanged(listed[path.name], lambda: path.open("rb"))
