"""The commands that hand over rows, for a user's own analysis: `export`, `positions` and `sql`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import table_writer
from whatwins.api.public import READING, SELECTING, Command, SourceName, options_of, public
from whatwins.errors import DataError, UsageError
from whatwins.games.scales import HOW_TO_EVALUATE
from whatwins.options import REQUIRED, option
from whatwins.progress import Bar, progress
from whatwins.sources.tables.options import ContestOptions
from whatwins.studies.worth.settings import ALL, PositionSettings
from whatwins.text import counted

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from whatwins.result import Result

_OUTPUT = option(
    REQUIRED,
    "FILE",
    "A .csv, .csv.gz, .csv.zst or .parquet. It is replaced only by a whole file.",
    short="-o",
)


@public
def export(
    *sources: SourceName,
    command: Command,
    output: str | PathLike[str] = _OUTPUT,
    options: Mapping[str, Any] = options_of(*READING, ContestOptions),
) -> "Result":
    """Write one flat row a game, for a spreadsheet, R or pandas.

    The moves are in the column uci. The file can be read back as a source.

    Returns
    -------
    Result
        How many games were written, and any warnings about them.

    Examples
    --------
    On the command line: ``whatwins export games.pgn -o games.csv``

    >>> whatwins.export("games.pgn", output="games.csv").findings
    ['Wrote 3,000 games to games.csv.']
    """
    from whatwins.api.loading import open_database
    from whatwins.api.provenance import recorded
    from whatwins.games.public_view import answer
    from whatwins.result import Result

    with (
        table_writer(Path(output), sources) as write,
        open_database(sources, options) as database,
        answer(database, "SELECT * RENAME (moves AS uci) FROM games") as (schema, batches),
        progress("Writing games", database.store.games - database.copies) as bar,
    ):
        write(schema, _advancing(batches, bar))
    result = Result(
        "export",
        "Export",
        bar.games,
        settings={"output": str(output)},
        findings=[f"Wrote {counted(bar.games, 'game')} to {output}."],
        warnings=database.warnings,
    )
    return recorded(result, command, database.store)


def _advancing(batches: Iterator["pa.RecordBatch"], bar: Bar) -> Iterator["pa.RecordBatch"]:
    for batch in batches:
        yield batch
        bar.advance(len(batch), games=len(batch))


@public
def positions(
    *sources: SourceName,
    command: Command,
    output: str | PathLike[str] = _OUTPUT,
    settings: PositionSettings,
    options: Mapping[str, Any] = options_of(*SELECTING),
) -> "Result":
    """Write one position of each game, or all: the FEN, every term that worth knows, and the next move.

    These are the positions that worth fits, given the same snapshot and seed, and the drawn games too.
    Only a fit with to_move picks its own, so that both sides have the move equally often.
    The move has its time and, in games with evaluations, its loss: the fall in the mover's chance of winning.

    Returns
    -------
    Result
        How many positions were written, and which games had none.

    Examples
    --------
    On the command line: ``whatwins positions games.pgn --snapshot ply:30 -o positions.csv``

    >>> whatwins.positions("games.pgn", snapshot="ply:2", output="positions.csv").findings
    ['Wrote 3,000 positions to positions.csv.']
    """
    from whatwins.api.loading import open_selection
    from whatwins.api.provenance import recorded
    from whatwins.result import FunnelStep, Result
    from whatwins.studies.worth.position_batches import PositionBatches
    from whatwins.studies.worth.valuation import snapshot_step

    with table_writer(Path(output), sources) as write, open_selection(sources, options) as selection:
        batches = PositionBatches(selection, settings)
        write(batches.schema, batches)
        takes_all = settings.snapshot == ALL
        # A game has a position anywhere if it has one to pick at random.
        step = snapshot_step("random" if takes_all else settings.snapshot, settings.quiet_positions)
        if not batches.rows:
            raise DataError(
                f'None of the {counted(selection.games, "game")} has legal moves and passes "{step}".'
            )
        of_games = f" of {counted(batches.games, 'game')}" if takes_all else ""
        scales, hint = selection.scales, []
        if takes_all and scales.games[None]:
            hint = [f"The column loss is empty in games without evaluations. {HOW_TO_EVALUATE}"]
        result = Result(
            "positions",
            "Positions",
            batches.games,
            settings=selection.settings | vars(settings) | {"output": str(output)},
            funnel=[*selection.funnel, FunnelStep(f"all moves legal, and {step}", batches.games)],
            findings=[f"Wrote {counted(batches.rows, 'position')}{of_games} to {output}.", *hint],
            warnings=[*selection.warnings, *([scales.mixture] if scales.are_mixed else [])],
        )
        return recorded(result, command, selection.database.store)


@public
def sql(
    *sources: SourceName,
    query: str | None = option(None, "QUERY", "DuckDB's SQL. It may instead follow the sources."),
    options: Mapping[str, Any] = options_of(*READING, ContestOptions),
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
    from whatwins.api.loading import open_database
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
