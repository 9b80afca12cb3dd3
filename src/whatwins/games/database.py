"""DuckDB over a store, under a memory limit."""

import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.chesscom_ratings import EARLIER_RATINGS
from whatwins.games.schema import FORMAT_VERSION, GAME_SCHEMA
from whatwins.games.store.manifest import Part, Store
from whatwins.workers import Workers, memory_in_bytes

DEFAULT_MEMORY = "2GB"
ROWS_IN_A_CHUNK = 32_768  # a larger one is copied again and again as it grows

_READS_ALL_GAMES = re.compile(r"\b(FROM|JOIN)\s+games\b", re.IGNORECASE)

Parameters = Sequence[Any] | Mapping[str, Any] | None


def player_id(site: str, name: str) -> str:
    """SQL for the number that stands for a player: a site and a name, without regard to case."""
    return f"CASE WHEN {name} IS NOT NULL THEN hash({site}, lower({name})) END"


@dataclass(frozen=True)
class GamesView:
    """How to make the view `games` of any parts, in any process.

    Each of `layers` is a query over `below`, which adds or replaces columns using `lookups`.
    """

    layers: tuple[str, ...] = ()
    lookups: Mapping[str, pa.Table] = field(default_factory=dict)

    def with_layer(self, layer: str, **lookups: pa.Table) -> "GamesView":
        return replace(self, layers=(*self.layers, layer), lookups={**self.lookups, **lookups})

    def create(
        self, connection: duckdb.DuckDBPyConnection, name: str, parts: Iterable[Part], *, verify: bool = True
    ) -> None:
        """DuckDB checks no checksums, so the parts are read once for that unless `verify` is false."""
        for lookup, table in self.lookups.items():
            connection.register(lookup, table)
        parts = list(parts)
        for part in parts:
            part.verify(contents=verify)
        stored = _reading_of(parts)
        if "no_games" in stored:
            connection.register("no_games", GAME_SCHEMA.empty_table())
        ids = ", ".join(f"{player_id('site', side)} AS {side}_id" for side in ("white", "black"))
        sql = f"SELECT *, {ids} FROM {stored}"
        for layer in self.layers:
            sql = f"WITH below AS ({sql}) {layer}"
        connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS {sql}")


def _reading_of(parts: list[Part]) -> str:
    """SQL for the games in these parts, where those of an earlier format take their nulls from `no_games`."""
    scans = []
    formats = sorted({part.format for part in parts})
    for format in formats:
        # DuckDB reads *, ? and [ in a path as a pattern.
        paths = [re.sub(r"[*?[]", r"[\g<0>]", str(part.path)) for part in parts if part.format == format]
        listed = "', '".join(path.replace("'", "''") for path in paths)
        scans.append(f"FROM read_parquet(['{listed}'], hive_partitioning = false)")
    if FORMAT_VERSION not in formats:
        scans.append("FROM no_games")
    return f"({' UNION ALL BY NAME '.join(scans)})"


def connect(threads: int, **settings: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"threads": threads, "autoinstall_known_extensions": False, **settings}
    )
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


_of_thread = threading.local()


def task_connection() -> duckdb.DuckDBPyConnection:
    """A fresh connection to this thread's own database, which would take 20 ms to open for each task."""
    if not hasattr(_of_thread, "database"):
        _of_thread.database = connect(threads=1, enable_external_file_cache="false")
    return _of_thread.database.cursor().execute("SET enable_progress_bar = false")


class Database:
    """`connection` has the view `games`: the store's columns, with ratings before the game on every
    site, plus `white_id` and `black_id`."""

    def __init__(self, store: Store, *, memory: str = DEFAULT_MEMORY, workers: Workers | None = None) -> None:
        self.store = store
        self.workers = workers or Workers()
        self.memory_bytes = memory_in_bytes(memory)
        self._spill = TemporaryDirectory(prefix="whatwins-spill-")
        # The rest of the limit is for Python, its libraries and what a study holds.
        self._first_connection = connect(
            self.workers.jobs,
            memory_limit=f"{self.memory_bytes * 2 // 5}B",
            temp_directory=self._spill.name,
            # It would fill that limit with copies of local files, and keep them while a study runs.
            enable_external_file_cache="false",
        )
        self._of_thread = threading.local()
        self._of_thread.connection = self._first_connection
        # A study of one week should not read the whole store for its checksums: see `query`.
        try:
            self.view.create(self.connection, "games", store.parts, verify=False)
        except duckdb.Error:
            self.verify()
            raise

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """Each thread has its own, with its own views, so that studies can run side by side."""
        if not hasattr(self._of_thread, "connection"):
            connection = self._first_connection.cursor().execute("SET enable_progress_bar = false")
            self.view.create(connection, "games", self.store.parts, verify=False)
            self._of_thread.connection = connection
        return self._of_thread.connection

    def verify(self) -> None:
        """Raises DataError if a part is damaged."""
        list(self.workers.map_locally(Part.verify, self.store.parts))

    @cached_property
    def view(self) -> GamesView:
        chesscom_parts = [part for part in self.store.parts if part.site == "chesscom"]
        if not chesscom_parts:
            return GamesView()
        GamesView().create(self.connection, "as_given", chesscom_parts)
        return GamesView().with_layer(
            """SELECT below.* REPLACE (
                if(earlier.key IS NULL, below.white_rating, earlier.white_rating)::SMALLINT AS white_rating,
                if(earlier.key IS NULL, below.black_rating, earlier.black_rating)::SMALLINT AS black_rating)
            FROM below LEFT JOIN earlier_ratings AS earlier ON below.key = earlier.key""",
            earlier_ratings=self.query(EARLIER_RATINGS),
        )

    def query(self, sql: str, parameters: Parameters = None) -> pa.Table:
        if _READS_ALL_GAMES.search(sql):
            self.verify()
        return run_query(self.connection, sql, parameters)

    def player_ids(self, players: Sequence[tuple[str, str]]) -> list[int]:
        """The ids of (site, name) pairs."""
        sites_and_names = [[site for site, _ in players], [name for _, name in players]]
        sql = "SELECT unnest(?::VARCHAR[]) AS site, unnest(?::VARCHAR[]) AS name"
        return self.query(f"SELECT {player_id('site', 'name')} FROM ({sql})", sites_and_names)[0].to_pylist()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._first_connection.close()
        self._spill.cleanup()


def run_query(connection: duckdb.DuckDBPyConnection, sql: str, parameters: Parameters = None) -> pa.Table:
    try:
        relation = connection.sql(sql, params=parameters)
        return pa.table({}) if relation is None else relation.to_arrow_table(ROWS_IN_A_CHUNK)
    except duckdb.OutOfMemoryException:
        raise DataError("These games need more memory or disk space; try a larger --memory.") from None
    except duckdb.IOException as error:
        raise DataError(f"The store cannot be read: {error}") from None
    except RuntimeError as error:
        if "interrupted" in str(error):  # DuckDB's form of Ctrl-C
            raise KeyboardInterrupt from None
        raise
