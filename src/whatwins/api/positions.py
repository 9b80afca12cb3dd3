"""`whatwins positions`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import TABLE_OUTPUT, refuse_a_source, replacing, table_ending, write_table
from whatwins.api.public import SourceName, options_of, public
from whatwins.api.running import Running, Seeded
from whatwins.errors import DataError
from whatwins.games.filters import AliasOptions, Filters
from whatwins.sources.tables.options import TableOptions
from whatwins.studies.worth.settings import SnapshotSettings
from whatwins.text import counted

if TYPE_CHECKING:
    from whatwins.result import Result


@public
def positions(
    *sources: SourceName,
    output: str | PathLike[str] = TABLE_OUTPUT,
    settings: SnapshotSettings,
    options: Mapping[str, Any] = options_of(Filters, AliasOptions, Seeded, Running, TableOptions),
) -> "Result":
    """Write one position of each game: its FEN, each side's pieces and every term that worth knows.

    These are the positions that worth fits, given the same snapshot and seed, and the drawn games too.
    Only a fit with to_move picks its own, so that both sides have the move equally often.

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
    from whatwins.api.common import open_selection
    from whatwins.result import FunnelStep, Result
    from whatwins.studies.worth.engine import snapshot_step
    from whatwins.studies.worth.snapshots import PositionBatches

    path = Path(output)
    ending = table_ending(path)
    refuse_a_source(path, sources)
    with replacing(path) as draft, open_selection(sources, options) as selection:
        batches = PositionBatches(selection, settings)
        write_table(batches.schema, batches, ending, draft)
        step = snapshot_step(settings.snapshot, settings.quiet_positions)
        if not batches.rows:
            raise DataError(
                f'None of the {counted(selection.games, "game")} has legal moves and passes "{step}".'
            )
        return Result(
            "positions",
            "Positions",
            batches.rows,
            settings=selection.settings | vars(settings) | {"output": str(output)},
            funnel=[*selection.funnel, FunnelStep(f"all moves legal, and {step}", batches.rows)],
            findings=[f"Wrote {counted(batches.rows, 'position')} to {output}."],
            warnings=selection.warnings,
        )
