"""Whether a source file is still the one that this process runs. An upgrade replaces files under a notebook.

The package imports this first, so that it sees the files before any other is loaded.
"""

from pathlib import Path

PACKAGE = Path(__file__).parent

_Stamp = tuple[int, int, int] | None


def _stamp(file: Path) -> _Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


_first_seen = {file: _stamp(file) for file in PACKAGE.rglob("*.py")}


def watch(file: Path) -> None:
    """For a file outside the package, as it is loaded."""
    if not file.is_relative_to(PACKAGE):
        _first_seen.setdefault(file, _stamp(file))


def has_changed(file: Path) -> bool:
    """Whether it was replaced, added or removed since the package was imported."""
    return _stamp(file) != _first_seen.get(file)
