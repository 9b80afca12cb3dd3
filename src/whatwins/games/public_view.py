"""The table of games as users see it in `sql` and `export`, and their queries over it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa

from whatwins.errors import DataError, UsageError
from whatwins.games.database import Database, GamesView
from whatwins.games.readings import unpack_clocks, unpack_evaluations
from whatwins.games.schema import CONTEST, GAME_SCHEMA, OWN_COLUMNS
from whatwins.rules.board import uci_column
from whatwins.workers import Outcome

_ROWS_PER_BATCH = 20_000

_UNPACKERS = {
    "moves": (uci_column, "VARCHAR"),
    "clocks": (unpack_clocks, "DOUBLE[]"),
    "evaluations": (unpack_evaluations, "INTEGER[]"),
}
_OF_CHESSCOM = ("white_rating_after", "black_rating_after", "ratings_estimated")
_AS_GIVEN = """SELECT *, site = 'chesscom' AS ratings_estimated,
    if(site = 'chesscom', white_rating, NULL) AS white_rating_after,
    if(site = 'chesscom', black_rating, NULL) AS black_rating_after FROM below"""


def check_syntax(query: str) -> None:
    """So that a slip is told before a long import, not after."""
    with _plain_errors():
        if not duckdb.extract_statements(query):
            raise UsageError('The query is empty. Try "SELECT count(*) FROM games".')


def add_unpackers(connection: duckdb.DuckDBPyConnection) -> None:
    """The functions `unpack_moves`, `unpack_clocks` and `unpack_evaluations`, unless it has them."""
    for name, (unpack, kind) in _UNPACKERS.items():
        with suppress(duckdb.NotImplementedException):
            connection.create_function(f"unpack_{name}", unpack, ["BLOB"], kind, type="arrow")  # type: ignore


def with_ratings_as_given(view: GamesView) -> GamesView:
    return replace(view, layers=(_AS_GIVEN, *view.layers))


def public_columns(database: Database, *, with_contests: bool) -> dict[str, str]:
    """The SQL for each, over a view `with_ratings_as_given`."""
    hidden = OWN_COLUMNS if with_contests else (*OWN_COLUMNS, "contest", "table_cells")
    columns = {
        name: f"unpack_{name}({name})" if name in _UNPACKERS else name
        for name in (*GAME_SCHEMA.names, *_OF_CHESSCOM)
        if name not in hidden
    }
    if database.names.has_accounts:
        columns |= {f"{side}_account": f"coalesce({side}_account, {side})" for side in ("white", "black")}
    return columns


@contextmanager
def answer(database: Database, query: str) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    """The columns and rows of a user's query. The view `games` is theirs from here on."""
    has_contests = any(part.variant == CONTEST for part in database.store.parts)
    columns = public_columns(database, with_contests=has_contests)
    shown = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    view = with_ratings_as_given(database.view).with_layer(f"SELECT {shown} FROM below")
    connection = database.connection
    database.verify()
    with _plain_errors():
        add_unpackers(connection)
        connection.execute("SET python_enable_replacements = false")
        view.create(connection, "games", database.store.parts)
    with ThreadPoolExecutor(1) as thread:

        def wait_for(work: Callable[[], Outcome]) -> Outcome:
            # DuckDB does not hear Ctrl-C while it streams, so this thread only listens for that.
            running = thread.submit(work)
            try:
                with _plain_errors():
                    return running.result()
            finally:
                while not running.done():
                    connection.interrupt()
                    wait([running], timeout=0.1)

        reader = wait_for(lambda: _reader(connection, query))
        yield reader.schema, iter(lambda: wait_for(lambda: _next_batch(reader)), None)


def _reader(connection: duckdb.DuckDBPyConnection, query: str) -> pa.RecordBatchReader:
    rows = connection.sql(query)
    if rows is None:  # A statement such as COPY, which has done its work.
        rows = connection.sql("SELECT true AS done")
    # Arrow has no such type, and DuckDB would turn the larger values negative.
    unsigned = [str(kind) == "UHUGEINT" for kind in rows.types]
    if any(unsigned):
        columns = [
            duckdb.SQLExpression(f"#{n}::VARCHAR" if cast else f"#{n}") for n, cast in enumerate(unsigned, 1)
        ]
        rows = rows.select(*(column.alias(name) for column, name in zip(columns, rows.columns, strict=True)))
    return rows.to_arrow_reader(_ROWS_PER_BATCH)


def _next_batch(reader: pa.RecordBatchReader) -> pa.RecordBatch | None:
    try:
        batch = next(reader, None)
    except OSError as error:  # Arrow's name for whatever stopped DuckDB in the middle.
        raise DataError(f"The query failed: {error}") from None
    if batch is not None:
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            if _has_impossible_time(column):
                raise DataError(
                    f"The column {name} holds a time that is infinite or outside the years 1 to 9999. "
                    "Cast it to VARCHAR, or leave out those rows."
                )
    return batch


def _has_impossible_time(column: pa.Array) -> bool:
    """DuckDB's infinity is the largest number of its type, which others would take for a date or fail on."""
    kind = column.type
    if pa.types.is_struct(kind):
        return any(map(_has_impossible_time, column.flatten()))
    if isinstance(column, pa.ListArray | pa.FixedSizeListArray):
        return _has_impossible_time(column.values)
    if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return False
    times = column.drop_null().to_numpy(zero_copy_only=False)
    years = times.astype("datetime64[Y]").view(np.int64) + 1970
    return bool(((years < 1) | (years > 9999) | (np.abs(times.view(np.int64)) == 2**63 - 1)).any())


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
        raise UsageError(f"The query is wrong: {error}") from None
    except duckdb.OutOfMemoryException:
        raise DataError("The query needs more memory or disk space; try a larger --memory.") from None
    except duckdb.Error as error:
        raise DataError(f"The query failed: {error}") from None
