"""The rows that `whatwins positions` writes, a few at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from whatwins.games.move_times import TIMING_COLUMNS
from whatwins.games.schema import numbers_of
from whatwins.games.selection import Selection
from whatwins.progress import progress
from whatwins.rules.stored_games import NO_POSITION, StoredGames
from whatwins.studies.worth.next_moves import NEXT_MOVE, next_moves
from whatwins.studies.worth.positions import Snapshot, names_for, stored_columns
from whatwins.studies.worth.settings import ALL, PositionSettings
from whatwins.studies.worth.snapshots import REPLAYED, Snapshots

# A row takes about a fifth of this while it is made. Parquet's writer keeps notes on each batch until it
# closes, so batches are as large as --memory allows.
_MEMORY_FOR_A_ROW = 16_000


class PositionBatches:
    """Every column of the positions and of the next move. `rows` counts them, and `games` their games."""

    def __init__(self, selection: Selection, settings: PositionSettings) -> None:
        self._selection, self._settings = selection, settings
        self._takes_all = settings.snapshot == ALL
        # All of a game's moves in each of its rows would grow with the square of its length.
        self._names = [
            name for name in names_for(selection.variant) if not (self._takes_all and name == "uci")
        ]
        self.schema = pa.schema([*Snapshot.of_no_games().columns(self._names).schema, *NEXT_MOVE])
        self.rows = self.games = 0

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        columns = list(dict.fromkeys([*REPLAYED, *TIMING_COLUMNS, *stored_columns(self._names)]))
        with progress("Writing positions", self._selection.games) as bar:
            # Positions are several times the size of their games, so they are made here, a few at a time.
            for table in self._selection.map_parts(pa.table, columns):
                for run in self._runs(table):
                    snapshot = self._snapshot(run)
                    self.rows += len(snapshot.games)
                    self.games += len(np.unique(snapshot.games))
                    made = [*snapshot.columns(self._names).columns, *next_moves(snapshot).columns]
                    yield from pa.table(made, schema=self.schema).combine_chunks().to_batches()
                    bar.advance(len(run), games=len(run))

    def _runs(self, table: pa.Table) -> Iterator[pa.Table]:
        """Whole games, with about as many positions as fit in memory."""
        rows = numbers_of(table["plies"]).clip(1, None if self._takes_all else 1)
        runs = (rows.cumsum(dtype=np.int64) - 1) // (
            self._selection.database.memory_bytes // _MEMORY_FOR_A_ROW
        )
        return map(table.slice, *np.unique(runs, return_index=True, return_counts=True)[1:])

    def _snapshot(self, table: pa.Table) -> Snapshot:
        variant, quiet = self._selection.variant, self._settings.quiet_positions
        stored = StoredGames(variant, table)
        if self._takes_all:
            games, plies = stored.half_moves(quiet=quiet)
            kept = table["legal"].to_numpy()[games]
        else:
            snapshots = Snapshots(variant, (self._settings.snapshot,), {}, quiet, self._selection.seed)
            games, plies = np.arange(len(table)), snapshots.plies(stored, table)[:, 0]
            kept = plies != NO_POSITION
        return Snapshot(variant, table, games[kept], plies[kept])
