"""Knowing what whatwins itself wrote into a folder of games, which must not change the next study of it."""

import codecs
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pyarrow as pa

from whatwins.errors import DataError
from whatwins.sources.files.decoding import narrowed
from whatwins.sources.files.streams import Content

# Beside the files of `--figures`: each one's SHA-256 and name, as sha256sum writes them.
_FIGURE_LIST = ".whatwins-figures"
_ENDINGS_WRITTEN = (".json", ".csv", ".csv.gz", ".csv.zst", ".parquet")
_JSON_RESULT = re.compile(rb'\s*\{\s*"study":\s*"\w+",\s*"version":')
_OF_AN_EXPORT = {"site", "game_id", "time_known"}
_OF_POSITIONS = _OF_AN_EXPORT | {"ply", "fen", "white_pawn"}
_OF_FITTED_ROWS = {"fit", "model", "history", "row", "win"}
# Every table of a result has one of these columns. A user's table may have one too.
_OF_RESULTS = {
    *("games", "estimate", "lower", "term", "history", "pool", "sessions", "deviation", "log_loss"),
    *("follows_results", "finding", "warning", "reason", "skipped", "role", "contrast", "time_known"),
}

Kind = Literal["result", "exported contests", "possible result", "other"]


def list_figures(folder: Path, files: Mapping[str, bytes]) -> None:
    lines = _listed(folder) | {_line(name, content) for name, content in files.items()}
    (folder / _FIGURE_LIST).write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")


def unchanged_figures(folder: Path) -> set[Path]:
    lines = _listed(folder)
    paths = {folder / Path(line.partition("  ")[2]).name for line in lines}
    return {path for path in paths if path.is_file() and _line(path.name, path.read_bytes()) in lines}


def _listed(folder: Path) -> set[str]:
    path = folder / _FIGURE_LIST
    return set(path.read_text(encoding="utf-8", errors="replace").splitlines()) if path.is_file() else set()


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"


def kind_of(path: Path) -> Kind:
    """By its first line. A file that the shell has made for this very run's output is still empty."""
    if not path.name.lower().endswith(_ENDINGS_WRITTEN):
        return "other"
    try:
        with pa.input_stream(path) as file:
            head = narrowed(Content(file.read, path.name)).head.removeprefix(codecs.BOM_UTF8)
        titles = _parquet_titles(path) if head.startswith(b"PAR1") else _text_titles(head)
    except (DataError, OSError, ValueError):  # its reader will say what is wrong with it
        return "other"
    if _JSON_RESULT.match(head) or titles >= _OF_POSITIONS or titles >= _OF_FITTED_ROWS:
        return "result"
    if titles >= _OF_AN_EXPORT | {"contest"}:
        return "exported contests"
    return "possible result" if titles & _OF_RESULTS or not head else "other"


def _text_titles(head: bytes) -> set[str]:
    return {title.strip('"\r') for title in head.partition(b"\n")[0].decode(errors="replace").split(",")}


def _parquet_titles(path: Path) -> set[str]:
    import pyarrow.parquet as pq

    return set(pq.read_schema(path).names)
