"""What every source of games offers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from whatwins.games.schema import GAME_SCHEMA
from whatwins.games.store.records import Problem
from whatwins.sources.tables.options import ContestColumns, TableOptions
from whatwins.workers import Workers


class Place(NamedTuple):
    """Between two games of a file, which is the `member` of that number if it is in an archive.

    `offset` counts bytes of PGN, characters of JSON, or a table's runs of rows. `decisions` are what the rows
    before have settled about how a table's columns are read.
    """

    offset: int
    line: int = 1
    member: int = 0
    decisions: dict[str, Any] | None = None


@dataclass(frozen=True)
class ReadOptions:
    headers_only: bool = False
    max_games: int | None = None
    start: Place | None = None  # the `end` of a batch that this source gave before
    memory_bytes: int = 2_000_000_000
    table: TableOptions = field(default_factory=TableOptions)
    contests: ContestColumns | None = None  # None for games of chess
    kept_columns: frozenset[str] | None = None  # of a contest table, for --where; None keeps all
    overlap: str | None = None  # what the user says of a source that contradicts an earlier one
    receipts: tuple[tuple[tuple[str, str, str], ...], ...] = ()  # of the chess tables that the store has


@dataclass(frozen=True)
class Batch:
    """Games in some or all columns of `GAME_SCHEMA`, or coded. `bytes_read` is their share of the `size`."""

    games: pa.Table = field(default_factory=GAME_SCHEMA.empty_table)
    bytes_read: int = 0
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    receipt: list[tuple[str, str, str]] = field(default_factory=list)  # table, column and role
    end: Place | None = None  # where a later reading can start
    checksum: str | None = None  # of the whole file, in its last batch

    def __post_init__(self) -> None:
        self.problems.sort(key=lambda problem: problem.line or 0)


class Source(Protocol):
    """One file, account or month. It pickles, so that another machine can read it."""

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int | None:
        """In bytes, when known before reading."""

    @property
    def fingerprint(self) -> str | None:
        """Equal for equal contents, so that an import can skip what it has; None when unknown."""

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        """The same batches in the same order, whatever the workers. Raises DataError if unreadable."""
