"""Every half-move of stored games evaluated, a batch at a time, here or on a cluster."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.engine.finding import Program, same_build
from whatwins.engine.positions import Position
from whatwins.engine.searching import Engine
from whatwins.games.readings import Readings
from whatwins.games.scales import evaluator
from whatwins.games.store.journal import add_entry
from whatwins.workers import Workers

GAME_COLUMNS = ("key", "site", "variant", "started_at", "time_known", "start_fen", "moves", "plies")
NODES_A_SECOND = 600_000  # roughly, on one core

_NODES_TO_ASK = 1000  # what asking costs, besides the search
_SECONDS_A_BATCH, _SECONDS_A_TASK = 10, 60
_FEWEST_TASKS = 64
_MOST_IN_A_BATCH = 50_000  # half-moves


def seconds_for(plies: int, nodes: int) -> float:
    """Roughly, on one core."""
    return plies * (nodes + _NODES_TO_ASK) / NODES_A_SECOND


@dataclass(frozen=True)
class Analysis:
    """Adds games to the journal of the `store`. `cached` says whether this machine keeps each reply too."""

    program: Program
    nodes: int
    store: Path
    replace: bool
    cached: bool

    def of_games(self, games: pa.Table, workers: Workers) -> Generator[int, None, None]:
        """Yields the half-moves of each batch once it is saved. `games` have GAME_COLUMNS, and moves."""
        if workers.cluster is not None:
            whole = seconds_for(pc.sum(games["plies"]).as_py(), self.nodes)
            tasks = self._batches(games, min(_SECONDS_A_TASK, whole / _FEWEST_TASKS))
            yield from workers.map(self._on_worker, tasks)
            return
        with closing(Engine(self.program, workers.jobs, cached=self.cached)) as engine:
            for batch in self._batches(games, _SECONDS_A_BATCH * workers.jobs):
                yield self._save(engine, batch)

    def _batches(self, games: pa.Table, seconds: float) -> Iterator[pa.Table]:
        """Games that open alike go together, since a batch searches a position only once.

        The batches are in no order, or a run that is stopped would have only some of the openings.
        """
        games = games.combine_chunks().sort_by([("moves", "ascending"), ("key", "ascending")])
        plies = games["plies"].to_numpy().astype(np.int64)
        size = np.clip(seconds / seconds_for(1, self.nodes), 1, _MOST_IN_A_BATCH)
        starts = np.flatnonzero(np.diff((plies.cumsum() - plies) // size, prepend=-1))
        ends = np.append(starts[1:], len(games))
        for batch in np.random.default_rng(0).permutation(len(starts)):
            # A slice would take the whole table along to a worker.
            yield games.take(np.arange(starts[batch], ends[batch]))

    def _on_worker(self, games: pa.Table) -> int:
        # The cache's SQLite is not safe on a network's file system.
        with closing(Engine(same_build(self.program), 1, cached=False)) as engine:
            return self._save(engine, games)

    def _save(self, engine: Engine, games: pa.Table) -> int:
        positions = [
            Position(game["start_fen"], game["moves"][: 2 * ply])
            for game in games.select(["start_fen", "moves", "plies"]).to_pylist()
            for ply in range(1, game["plies"] + 1)
        ]
        found = engine.evaluate(positions, self.nodes, "This batch")
        plies = games["plies"].to_numpy()
        offsets = np.append(0, plies.cumsum()).astype(np.int32)
        readings = Readings.of(pa.ListArray.from_arrays(offsets, pa.array([one.centipawns for one in found])))
        games = games.append_column("evaluations", readings.packed(plies, by_side=False))
        games = games.append_column("evaluated_by", pa.repeat(evaluator(engine.name, self.nodes), len(games)))
        # A game that the engine cannot be asked about may still have a value for its mate.
        if (was_asked := np.isfinite(readings.at(0))).any():
            add_entry(self.store, games.filter(was_asked), replace=self.replace)
        return len(positions)
