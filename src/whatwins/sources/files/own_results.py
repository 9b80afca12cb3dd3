"""Knowing what whatwins itself wrote into a folder of games, which must not change the next study of it."""

import codecs
import re
from pathlib import Path
from typing import Literal

import pyarrow as pa

from whatwins.errors import DataError
from whatwins.sources.files.decoding import narrowed
from whatwins.sources.files.streams import Content

_ENDINGS_WRITTEN = (".json", ".csv", ".csv.gz", ".csv.zst", ".parquet")
_JSON_RESULT = re.compile(rb'\s*\{\s*"study":\s*"\w+",\s*"version":')
_OF_AN_EXPORT = {"site", "game_id", "time_known"}
_OF_POSITIONS = _OF_AN_EXPORT | {"ply", "fen", "white_pawn"}
_OF_FITTED_ROWS = {"fit", "model", "history", "row", "win"}
_OF_COUNTED_RESULTS = {"result", "games", "share"}
# Every table of a result has one of these columns. A user's table may have one too.
_OF_RESULTS = {
    *("games", "estimate", "lower", "term", "history", "pool", "sessions", "deviation", "log_loss"),
    *("follows_results", "finding", "warning", "reason", "skipped", "role", "contrast", "time_known"),
}

Kind = Literal["result", "exported contests", "possible result", "other"]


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
    if titles == _OF_COUNTED_RESULTS:  # its `result` would have it refused as a mistyped table of games
        return "result"
    if titles >= _OF_AN_EXPORT | {"contest"}:
        return "exported contests"
    return "possible result" if titles & _OF_RESULTS or not head else "other"


def _text_titles(head: bytes) -> set[str]:
    return {title.strip('"\r') for title in head.partition(b"\n")[0].decode(errors="replace").split(",")}


def _parquet_titles(path: Path) -> set[str]:
    import pyarrow.parquet as pq

    return set(pq.read_schema(path).names)
