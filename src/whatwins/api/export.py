"""`whatwins export`."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import TABLE_OUTPUT, refuse_a_source, replacing, table_ending, write_table
from whatwins.api.public import SourceName, options_of, public
from whatwins.api.running import Running
from whatwins.games.filters import AliasOptions
from whatwins.progress import Bar, progress
from whatwins.sources.tables.options import ContestOptions, TableOptions
from whatwins.text import counted

if TYPE_CHECKING:
    import pyarrow as pa

    from whatwins.result import Result


@public
def export(
    *sources: SourceName,
    output: str | PathLike[str] = TABLE_OUTPUT,
    options: Mapping[str, Any] = options_of(AliasOptions, Running, TableOptions, ContestOptions),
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
    from whatwins.api.common import open_database
    from whatwins.games.public_view import answer
    from whatwins.result import Result

    path = Path(output)
    ending = table_ending(path)
    refuse_a_source(path, sources)
    with (
        replacing(path) as draft,
        open_database(sources, options) as database,
        answer(database, "SELECT * RENAME (moves AS uci) FROM games") as (schema, batches),
        progress("Writing games", database.store.games - database.copies) as bar,
    ):
        write_table(schema, _advancing(batches, bar), ending, draft)
    return Result(
        "export",
        "Export",
        bar.games,
        settings={"output": str(output)},
        findings=[f"Wrote {counted(bar.games, 'game')} to {output}."],
        warnings=database.warnings,
    )


def _advancing(batches: Iterator["pa.RecordBatch"], bar: Bar) -> Iterator["pa.RecordBatch"]:
    for batch in batches:
        yield batch
        bar.advance(len(batch), games=len(batch))
