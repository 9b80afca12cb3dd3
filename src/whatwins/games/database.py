"""DuckDB over a store, under a memory limit."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.chesscom_ratings import EARLIER_RATINGS, WITH_EARLIER_RATINGS
from whatwins.games.filters import Alias, Filters, with_aliases
from whatwins.games.names.copies import WITHOUT_COPIES, Copies, find_copies
from whatwins.games.names.view import (
    JOINED,
    WITH_ACCOUNTS,
    Names,
    games_of_accounts,
    player_id,
    player_ids,
    read_names,
)
from whatwins.games.names.warnings import name_warnings
from whatwins.games.scales import EVALUATED_BY
from whatwins.games.schema import GAME_SCHEMA
from whatwins.games.store.manifest import MANIFEST, Store
from whatwins.games.store.parts import Part
from whatwins.games.store.records import OWNERS_PERCENT
from whatwins.memory import MOST_ROWS_AT_ONCE, is_short, memory_in_bytes
from whatwins.progress import stop_if_cancelled
from whatwins.workers import Workers

ROWS_IN_A_CHUNK = 32_768  # a larger one is copied again and again as it grows

_READS_ALL_GAMES = re.compile(r"\b(FROM|JOIN)\s+games\b", re.IGNORECASE)

_WITH_LISTED_OPENINGS = """
    SELECT below.* REPLACE (
        coalesce(listed.name, below.opening) AS opening, coalesce(below.eco, listed.eco) AS eco)
    FROM below LEFT JOIN places_in_list AS found ON found.key = below.key
    LEFT JOIN listed_openings AS listed ON listed.place = found.place"""

Parameters = Sequence[Any] | Mapping[str, Any] | None


@dataclass(frozen=True)
class GamesView:
    """How to make the view `games` of any parts, in any process.

    Each of `layers` is a query `FROM below`, which adds or replaces columns using `lookups`.
    `prepare` gives a connection the functions that they call.
    """

    layers: tuple[str, ...] = ()
    lookups: Mapping[str, pa.Table] = field(default_factory=dict)
    prepare: Callable[[duckdb.DuckDBPyConnection], None] | None = None

    def with_layer(self, layer: str, **lookups: pa.Table) -> "GamesView":
        return replace(self, layers=(*self.layers, layer), lookups={**self.lookups, **lookups})

    def create(self, connection: duckdb.DuckDBPyConnection, name: str, parts: Sequence[Part]) -> None:
        self.create_over(connection, name, _reading_of(connection, parts))

    def create_over(self, connection: duckdb.DuckDBPyConnection, name: str, stored: str) -> None:
        """`stored` is the query below all the layers."""
        if self.prepare:
            self.prepare(connection)
        for lookup, table in self.lookups.items():
            connection.register(lookup, table)
        sql = stored
        for layer in self.layers:
            # A WITH clause would take longer to plan than a small store takes to read.
            sql = layer.replace("FROM below", f"FROM ({sql}) AS below", 1)
        connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS {sql}")


def _reading_of(connection: duckdb.DuckDBPyConnection, parts: Sequence[Part], *, verify: bool = True) -> str:
    """SQL for the games in these parts, with nulls for the columns that a part lacks.

    DuckDB checks no checksums, so the parts are read once for that unless `verify` is false.
    """
    for part in parts:
        part.verify(contents=verify)
    scans = []
    for layout in sorted({(part.format, part.columns) for part in parts}):
        alike = [part for part in parts if (part.format, part.columns) == layout]
        # DuckDB reads *, ? and [ in a path as a pattern.
        paths = [re.sub(r"[*?[]", r"[\g<0>]", str(part.path)) for part in alike]
        scans.append(f"FROM read_parquet([{', '.join(map(_quoted, paths))}], hive_partitioning = false)")
    if not any(part.columns == len(GAME_SCHEMA) for part in parts):
        connection.register("no_games", GAME_SCHEMA.empty_table())
        scans.append("FROM no_games")
    ids = ", ".join(f"{player_id('site', side)} AS {side}_id" for side in ("white", "black"))
    accounts = "NULL::VARCHAR AS white_account, NULL::VARCHAR AS black_account"
    columns = f"* REPLACE ({EVALUATED_BY} AS evaluated_by), {ids}, {accounts}"
    return f"SELECT {columns} FROM ({' UNION ALL BY NAME '.join(scans)})"


def _reading_of_held(parts: Sequence[Part]) -> str:
    """SQL for the held games of these parts' sites and variants."""
    tests = sorted({f"site = {_quoted(part.site)} AND variant = {_quoted(part.variant)}" for part in parts})
    return f"FROM held WHERE {' OR '.join(tests) or 'false'}"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def connect(threads: int, *, frugal: bool = False, **settings: str) -> duckdb.DuckDBPyConnection:
    """A `frugal` connection does not read ahead."""
    # DuckDB's cache would fill the memory limit with copies of local files, and keep them while a study runs.
    always = {"autoinstall_known_extensions": "false", "enable_external_file_cache": "false"}
    # Its allocator would keep up to 512 MB that a query has freed, which NumPy cannot use.
    always["allocator_bulk_deallocation_flush_threshold"] = "1MB" if frugal else "32MB"
    connection = duckdb.connect(config={"threads": threads, **always, **settings})
    if frugal:
        connection.execute("SET GLOBAL disable_parquet_prefetching = true")
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def task_connection() -> duckdb.DuckDBPyConnection:
    """A connection with views of its own, whose queries run on the thread that makes them."""
    return _database_of_tasks().cursor().execute("SET enable_progress_bar = false")


@cache
def _database_of_tasks() -> duckdb.DuckDBPyConnection:
    """One for the process, since opening it takes 20 ms."""
    return connect(threads=1)


class Database:
    """`connection` has the view `games`: the store's columns, with ratings before the game on every
    site and one name for each person, plus `white_id` and `black_id`, `white_account` and `black_account`.

    `aliases` are the command's own, and come after those that the store remembers. `copies` counts
    the stored games that the view leaves out, since they are others again under another name.
    `name_doubts` are those of the `name_warnings` that a change to the aliases could settle.
    """

    def __init__(
        self, store: Store, *, memory: str, workers: Workers | None = None, aliases: Sequence[Alias] = ()
    ) -> None:
        self.aliases = with_aliases(store.aliases, aliases)
        self.store = store
        # The last part tells the store from an older copy of it on a worker's own disk.
        shared = [store.path / MANIFEST, *(part.path for part in store.parts[-1:])]
        self.workers = (workers or Workers()).sharing(*shared)
        self.memory_bytes = memory_in_bytes(memory)
        self._spill = TemporaryDirectory(prefix="whatwins-spill-")
        # The rest of the limit is for Python, its libraries and what a study holds.
        limit = f"{self.memory_bytes * 2 // 5}B"
        threads, frugal = self.workers.within(self.memory_bytes, rows=0).jobs, is_short(self.memory_bytes)
        self.connection = connect(threads, frugal=frugal, memory_limit=limit, temp_directory=self._spill.name)
        self.is_held = self._shows_listed_openings = False
        self.computed_ratings: dict[Filters, Any] = {}  # by the games that they are from
        try:
            self.names = self._read_names()
            self._copies = self._find_copies()
            self.copies = len(self._copies.keys)
            warnings = name_warnings(self.query, self.names, aliases, self._copies, store)
            self.name_warnings, self.name_doubts = warnings.all, warnings.doubts
            # A study of one week should not read the whole store for its checksums: see `query`.
            self.define("games", self.view, store.parts, verify=False)
        except (duckdb.Error, DataError):
            self.verify()
            raise

    @property
    def warnings(self) -> list[str]:
        """What any study of these games should repeat."""
        return self.store.warnings + self.name_warnings

    @property
    def settings(self) -> dict[str, Any]:
        """What a Result's settings should repeat."""
        aliases = [f"{name}={other}" for name, other in self.aliases]
        settings = {"alias": aliases, "opening_names": self._shows_listed_openings}
        return {name: value for name, value in settings.items() if value}

    def _read_names(self) -> Names:
        """A site's usernames are spelled one way, so without an alias its games are not read for them."""
        offline, view = [part for part in self.store.parts if part.site == "other"], GamesView()
        if self.aliases:
            self.define("all_stored", view, self.store.parts, verify=False)
            accounts = games_of_accounts(self.query, self.aliases)
            view = view.with_layer(WITH_ACCOUNTS, games_of_accounts=accounts)
        elif not offline:
            return Names()
        self.define("as_stored", view, offline, verify=False)
        return read_names(self.query, self.aliases)

    def _find_copies(self) -> Copies:
        people = [person for person in self.names.joined.values() if len(person.ids) > 1]
        sites = {spelling.site for person in people for spelling in person.spellings}
        if not sites:
            return Copies()
        parts = [part for part in self.store.parts if part.site in sites]
        self.define("as_joined", GamesView().with_layer(JOINED, **self.names.lookups), parts, verify=False)
        return find_copies(self.query, has_one_source=len(self.store.sources) == 1)

    def show_openings(self, places: pa.Table, listed: pa.Table) -> None:
        """From now on each `key` of `places` has the `name` at its `place` in `listed`."""
        self.view = self.view.with_layer(_WITH_LISTED_OPENINGS, places_in_list=places, listed_openings=listed)
        self._shows_listed_openings = True
        self.define("games", self.view, self.store.parts, verify=False)

    def hold(self) -> None:
        """Read the whole store now, so that queries read no file."""
        self.query(f"CREATE TABLE held AS {_reading_of(self.connection, self.store.parts)}")
        # One thread keeps rows, and so sums, in the same order whatever --jobs is.
        self.query("SET threads = 1")
        self.is_held = True
        self.define("games", self.view, self.store.parts)

    def define(self, name: str, view: GamesView, parts: Sequence[Part], *, verify: bool = True) -> None:
        """Make a view of these parts or, if the store is held, of all of their sites and variants."""
        connection = self.connection
        stored = _reading_of_held(parts) if self.is_held else _reading_of(connection, parts, verify=verify)
        view.create_over(connection, name, stored)

    def verify(self) -> None:
        """Raises DataError if a part is damaged."""
        list(self.workers.map_locally(Part.verify, self.store.parts))

    @cached_property
    def view(self) -> GamesView:
        view = GamesView()
        # Chess.com's earlier ratings come first, so that each account's follow from its own games.
        if chesscom_parts := [part for part in self.store.parts if part.site == "chesscom"]:
            self.define("as_given", view, chesscom_parts)
            view = view.with_layer(WITH_EARLIER_RATINGS, earlier_ratings=self.query(EARLIER_RATINGS))
        if self.names.joined:
            view = view.with_layer(JOINED, **self.names.lookups)
        if self.copies:
            view = view.with_layer(WITHOUT_COPIES, copies_by_name=pa.table({"key": self._copies.keys}))
        return view

    def query(self, sql: str, parameters: Parameters = None) -> pa.Table:
        stop_if_cancelled()
        if not self.is_held and _READS_ALL_GAMES.search(sql):
            self.verify()
        return run_query(self.connection, sql, parameters)

    @cached_property
    def owner_ids(self) -> list[int]:
        owners = self.names.in_the_view(player_ids(self.query, self.store.owners))
        unowned = self.store.games - sum(source.games for source in self.store.sources if source.owner)
        could_own = any(2 * person.games > unowned for person in self.names.joined.values())
        if could_own and not all(source.owner for source in self.store.sources):
            return owners + self._owner_under_several_names(owners)
        return owners

    def _owner_under_several_names(self, known: list[int]) -> list[int]:
        """An import counts each name alone, and so misses such an owner.

        The store does not say which source a game is from, so this looks at all that no known owner plays.
        """
        owners = self.query(
            f"""SELECT id FROM (
                SELECT unnest([white_id, nullif(black_id, white_id)]) AS id FROM games
                WHERE NOT list_has_any([white_id, black_id], ?::UBIGINT[]))
            GROUP BY id
            QUALIFY id IS NOT NULL AND 2 * 100 * count(*) >= {OWNERS_PERCENT} * sum(count(*)) OVER ()""",
            [known],
        )["id"].to_pylist()
        return owners if len(owners) == 1 and owners[0] in self.names.joined else []  # A match has none.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.connection.close()
        self._spill.cleanup()


def run_query(connection: duckdb.DuckDBPyConnection, sql: str, parameters: Parameters = None) -> pa.Table:
    with _query_errors():
        relation = connection.sql(sql, params=parameters)
        return pa.table({}) if relation is None else relation.to_arrow_table(ROWS_IN_A_CHUNK)


def query_in_pieces(connection: duckdb.DuckDBPyConnection, sql: str, rows: int) -> Iterator[pa.Table]:
    """The answer over one run of parts, in at least one table: whole, or by `rows` where memory is short."""
    if rows >= MOST_ROWS_AT_ONCE:
        yield run_query(connection, sql)
        return
    with _query_errors():
        reader = connection.sql(sql).to_arrow_reader(rows)
        try:
            yield pa.table(next(reader, None) or reader.schema.empty_table())
            yield from map(pa.table, reader)
        except OSError as error:  # Arrow's name for whatever stopped DuckDB in the middle.
            raise DataError(f"These games cannot be read: {str(error).splitlines()[0]}") from None


@contextmanager
def _query_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise DataError("These games need more memory or disk space; try a larger --memory.") from None
    except duckdb.IOException as error:
        raise DataError(f"The store cannot be read: {error}") from None
    except RuntimeError as error:
        if "interrupted" in str(error):  # DuckDB's form of Ctrl-C
            raise KeyboardInterrupt from None
        raise
