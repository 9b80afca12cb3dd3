"""`whatwins sql`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from whatwins.api.public import SourceName, options_of, public
from whatwins.api.running import Running
from whatwins.errors import UsageError
from whatwins.games.filters import AliasOptions
from whatwins.options import option
from whatwins.sources.tables.options import ContestOptions, TableOptions

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


@public
def sql(
    *sources: SourceName,
    query: str | None = option(None, "QUERY", "DuckDB's SQL. It may instead follow the sources."),
    options: Mapping[str, Any] = options_of(AliasOptions, Running, TableOptions, ContestOptions),
) -> "pd.DataFrame":
    """Ask your own question of the view games, which has a row for every game, unfiltered.

    "DESCRIBE games" lists its columns.

    Returns
    -------
    pandas.DataFrame
        The whole answer, in memory.

    Examples
    --------
    On the command line: ``whatwins sql games.pgn "SELECT speed, count(*) FROM games GROUP BY speed"``

    >>> int(whatwins.sql("games.pgn", "SELECT count(*) AS games FROM games")["games"][0])
    3000
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    from whatwins.render.rows import distinct_names

    with streamed_sql([*sources, *([] if query is None else [query])], options) as (schema, batches):
        table = pa.Table.from_batches(batches, schema).rename_columns(distinct_names(schema.names))
    for number, kind in enumerate(table.schema.types):
        if pa.types.is_decimal(kind):  # DuckDB's sum of integers, which pandas would hold as objects
            fits = not kind.scale and (pc.max(pc.abs(table[number])).as_py() or 0) < 2**63
            column = table[number].cast(pa.int64() if fits else pa.float64())
            table = table.set_column(number, table.schema.names[number], column)
    return table.to_pandas()


@contextmanager
def streamed_sql(
    sources_and_query: Sequence[SourceName], options: Mapping[str, Any]
) -> Iterator[tuple["pa.Schema", Iterator["pa.RecordBatch"]]]:
    from whatwins.api.common import open_database
    from whatwins.games.public_view import answer, check_syntax

    if len(sources_and_query) < 2:
        raise UsageError('Give a source and then a query, as in: games.pgn "SELECT count(*) FROM games".')
    *sources, query = sources_and_query
    check_syntax(str(query))
    with open_database(sources, options) as database:
        for warning in database.warnings:
            logging.getLogger("whatwins").warning("Warning: %s", warning)
        with answer(database, str(query)) as rows:
            yield rows
