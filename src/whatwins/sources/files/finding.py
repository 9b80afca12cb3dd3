"""Files, folders and standard input as sources, and the choice of a reader for their contents."""

import codecs
import hashlib
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from whatwins.errors import DataError, suggestion
from whatwins.folders import expanded
from whatwins.games.store.manifest import is_store
from whatwins.sources.checksums import FileChecksum
from whatwins.sources.files.figure_lists import is_figure, listed_in
from whatwins.sources.files.streams import (
    ARCHIVE_SUFFIXES,
    Content,
    inner_suffix,
    is_hidden,
    narrowed,
    unpack,
)
from whatwins.sources.source import Batch, ReadOptions, Source
from whatwins.sources.tables.rows import MissingColumns
from whatwins.text import abridged, natural_order
from whatwins.workers import Workers

_JSON_SUFFIXES = (".json", ".ndjson", ".jsonl")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods")
_GAME_SUFFIXES = (".pgn", *_JSON_SUFFIXES, *_TABLE_SUFFIXES)
_BINARY_TABLES = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]')
_PGN_LINE = re.compile(rb'(^|[\r\n])[ \t]*\[ *[A-Za-z]\w* *"(?!"[^\]])|^\s*1\. ?[A-Za-z][a-h1-8]')
_TABLE_HEADER = re.compile(rb"white.*[,;\t|].*black|black.*[,;\t|].*white", re.IGNORECASE)
_GAMES_IN_CELLS = re.compile(rb'[\r\n,;\t|]"\[\w+ ""')
_NAMES_LISTED = 5
_NO_GAMES = "not files of games"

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
    *("from_contest", "chance"),
}

Kind = Literal["result", "exported contests", "possible result", "other"]


@dataclass(frozen=True)
class FileSource:
    """`warnings` are about the folder that the file was found in.

    One that `may_be_result`, which whatwins printed into that folder, need not have the columns of games.
    """

    path: Path
    name: str
    size: int | None = None
    fingerprint: str | None = None
    warnings: tuple[str, ...] = ()
    may_be_result: bool = False

    def open(self) -> AbstractContextManager[IO[bytes]]:
        try:
            return self.path.open("rb", buffering=0)
        except OSError as error:
            raise DataError(f"Cannot read {self.name}: {error.strerror}.") from None

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        if self.warnings:
            yield Batch(warnings=list(self.warnings))
        try:
            with self.open() as file:
                yield from read_stream(file, self.name, options, workers)
        except MissingColumns as error:
            yield Batch(warnings=[self.passed_over(error)])

    def passed_over(self, error: MissingColumns) -> str:
        """The warning for a table that `may_be_result` and has none of the columns. Else raises `error`."""
        if error.has_some or not self.may_be_result:
            raise error
        return f"Passed over, as it looks like a result of whatwins: {error}"


class StandardInput(FileSource):
    def open(self) -> AbstractContextManager[IO[bytes]]:
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("The source - stands for standard input, but nothing is piped to it.")
        return nullcontext(sys.stdin.buffer)


class Figures(FileSource):
    """A file or folder of `--figures`, which a shell names among the games for `games/*`."""

    @property
    def warning(self) -> str:
        return f"Passed over, as saved by --figures: {self.name}."

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        yield Batch(warnings=[self.warning])


def file_sources(path: str | os.PathLike[str]) -> list[Source]:
    """A file, every file of games under a folder, or standard input for `-`."""
    if os.fspath(path) == "-":
        return [StandardInput(Path("-"), "standard input")]
    path = expanded(path)
    try:
        if _holds_only_figures(path):
            return [Figures(path, _printable_name(path))]
        return list(_folder_sources(path)) if path.is_dir() else [_file_source(path)]
    except FileNotFoundError as error:
        missing = Path(error.filename)
        beside = [one.name for one in missing.parent.glob("*")]
        raise DataError(f"There is no file or folder {missing}.{suggestion(missing.name, beside)}") from None
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _holds_only_figures(path: Path) -> bool:
    if path.is_dir():
        return bool(listed_in(path)) and not any(_walk(path, set()))
    return path.is_file() and is_figure(path, listed_in(path.parent))


def _file_source(path: Path) -> FileSource:
    status = path.stat()
    if not path.is_file():
        return FileSource(path.absolute(), _printable_name(path))
    # It must be known before the file is read, and hashing the contents would read a month's dump twice.
    identity = (path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    fingerprint = hashlib.sha256(ascii(identity).encode()).hexdigest()
    return FileSource(path.absolute(), _printable_name(path), status.st_size, fingerprint)


def _printable_name(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def _folder_sources(folder: Path) -> list[FileSource]:
    paths = list(_walk(folder, set()))
    kinds = {path: kind_of(path) for path in paths if path.is_file() and _holds_games(path)}
    results = _results(kinds)
    wanted = [path for path in kinds if path not in results]
    if not wanted:
        raise DataError(f"{folder} holds no files of games (PGN, JSON or tables, packed or not).")
    sources = [
        replace(_file_source(path), may_be_result=len(wanted) > 1 and kinds[path] == "possible result")
        for path in wanted
    ]
    warnings = []
    without_games = [path for path in paths if path not in kinds]
    for passed, why in ((results, "results of whatwins"), (without_games, _NO_GAMES)):
        if names := [_printable_name(path.relative_to(folder)) for path in passed]:
            warnings.append(_passed_over(str(folder), names, why))
    sources[0] = replace(sources[0], warnings=tuple(warnings))
    return sources


def kind_of(path: Path) -> Kind:
    """Whether whatwins itself wrote the file, which must not change the next study of its folder.

    Its first line tells. A file that the shell has made for this very run's output is still empty.
    """
    if not path.name.lower().endswith(_ENDINGS_WRITTEN):
        return "other"
    try:
        with pa.input_stream(path) as file:
            head = narrowed(Content(file.read, path.name)).head.removeprefix(codecs.BOM_UTF8)
        titles = set(pq.read_schema(path).names) if head.startswith(b"PAR1") else _text_titles(head)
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


def _results(kinds: dict[Path, Kind]) -> list[Path]:
    """An export of contests would repeat the tables beside it. Games of chess have ids, and count once."""
    others = [path for path, kind in kinds.items() if kind in ("other", "possible result")]
    has_tables = any(inner_suffix(path.name) in _TABLE_SUFFIXES and path.stat().st_size for path in others)
    unwanted = ("result", "exported contests") if has_tables else ("result",)
    return [path for path, kind in kinds.items() if kind in unwanted]


def is_named_as_table(source: Source) -> bool:
    return inner_suffix(source.name) in _TABLE_SUFFIXES


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    figures = listed_in(folder)
    for path in sorted(folder.iterdir(), key=lambda path: natural_order(path.name)):
        if is_hidden(path.name) or is_figure(path, figures):
            continue
        if not path.is_dir() or is_store(path):
            yield path
        elif path.resolve() not in seen:
            yield from _walk(path, seen)


def _holds_games(path: Path) -> bool:
    """By its name or, where that says nothing, by its first bytes."""
    is_archive = path.suffix.lower() in ARCHIVE_SUFFIXES
    if inner_suffix(path.name) in _GAME_SUFFIXES:
        return True
    if not is_archive and path.suffix.lower() not in ("", ".txt"):
        return False
    wanted = ("pgn", "json", "table") if is_archive else ("pgn",)
    with path.open("rb") as file:
        return any(_format_of(one) in wanted or one.cut for one in unpack(Content(file.read, str(path))))


def _passed_over(place: str, names: list[str], why: str = _NO_GAMES) -> str:
    return f"Passed over in {place}, as {why}: {abridged(names, _NAMES_LISTED)}."


def read_stream(
    stream: IO[bytes] | Content, name: str, options: ReadOptions, workers: Workers
) -> Iterator[Batch]:
    """The games in a stream of any format that we read, packed or not. It need not seek."""
    checksum = FileChecksum(stream.read)
    stored = Content(checksum.read, name)
    counted = games = 0
    for batch in _read_contents(stored, options, workers):
        so_far = stored.bytes_read
        yield replace(batch, bytes_read=so_far - counted)
        counted = so_far
        games += len(batch.games) + sum(problem.skipped for problem in batch.problems)
    if options.max_games is None or games < options.max_games:
        try:
            yield Batch(checksum=checksum.finish())
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}.") from None


def _read_contents(stored: Content, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
    passed_over, has_read = [], False
    start = options.start
    for member, content in enumerate(unpack(stored, workers.one_in(3))):
        kind = _format_of(content)
        is_member = content.name != stored.name
        if kind is None and not is_member:
            if not options.table.column:
                raise DataError(f"{content.name} {_why_unreadable(content.head)}.")
            kind = "table"
        if kind is None:
            passed_over.append(content.name.removeprefix(f"{stored.name}/"))
            continue
        has_read = True
        if start and member < start.member:
            continue
        left = options.max_games
        options = replace(options, start=start if start and member == start.member else None)
        for batch in _read_format(kind, content, options, workers):
            yield replace(batch, end=batch.end and batch.end._replace(member=member))
            left = None if left is None else left - len(batch.games)
        if left is not None and left <= 0:
            break
        options = replace(options, max_games=left)
        if content.cut:
            yield Batch(
                warnings=[f"{content.name} is truncated: only the whole games before the cut were read."]
            )
    if not has_read:
        raise DataError(f"{stored.name} holds no files of games (PGN, JSON or tables).")
    yield Batch(warnings=[_passed_over(stored.name, passed_over)] if passed_over else [])


def _format_of(content: Content) -> str | None:
    """What the first bytes say, or else the name."""
    if content.head.startswith(_BINARY_TABLES):
        return "table"
    if not content.head:
        return "empty"
    head = narrowed(Content(io.BytesIO(content.head).read, content.name)).head.replace(b"\xef\xbb\xbf", b"")
    suffix = inner_suffix(content.name)
    if _JSON_START.match(head):
        return "json"
    if tag_or_move := _PGN_LINE.search(head):
        # A table may hold whole games in a column, under its row of column names.
        above = head[: tag_or_move.start()]
        is_table = _GAMES_IN_CELLS.search(above) or (suffix in _TABLE_SUFFIXES and above.strip())
        return "table" if is_table else "pgn"
    if suffix in _JSON_SUFFIXES:
        return "json"
    if suffix in _TABLE_SUFFIXES:
        return "table"
    if b"\0" in head or head.lstrip().startswith(b"<"):
        return None
    if suffix == ".pgn" or head.isspace():
        return "pgn"
    return "table" if _TABLE_HEADER.search(head[:4096]) else None


def _why_unreadable(head: bytes) -> str:
    if head.startswith((b"7z\xbc\xaf", b"Rar!")):
        return "is a 7z or RAR archive. Unpack it first"
    if head.lstrip().startswith(b"<"):
        return "is a web page or XML, not a file of games. A download may have failed"
    if b"\0" in head:
        return "is not text, or is UTF-16 without a byte order mark. Export the games as PGN in UTF-8"
    return "is not PGN, JSON or a table of games. For other contests, give --winner and --loser, or --sides"


def _read_format(kind: str, content: Content, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
    if kind == "pgn":
        from whatwins.sources.pgn.reader import read_pgn

        yield from read_pgn(narrowed(content), options, workers)
    elif kind == "json":
        from whatwins.sources.json.games import read_json

        yield from read_json(io.BufferedReader(content), content.name, options)
    elif kind == "table":
        from whatwins.sources.tables.chess.columns import header
        from whatwins.sources.tables.chess.games import games_in
        from whatwins.sources.tables.sources import read_rows

        yield from games_in(read_rows(content, header(options.table), options), options)
    elif not content.cut:
        yield Batch(warnings=[f"{content.name} is empty."])
