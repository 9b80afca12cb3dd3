"""Rows that spill to disk, for more games than memory holds: above all, into buckets of whole players."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.folders import temporary_folder, whole_file
from whatwins.games.database import GamesView, connect, query_in_pieces
from whatwins.games.histories import ORDER_OF_PLAY, places_of, sides_sql
from whatwins.games.part_queries import runs_that_fit
from whatwins.games.public_view import add_unpackers
from whatwins.games.selection import Player, Selection
from whatwins.games.store.parts import Part
from whatwins.memory import MOST_ROWS_AT_ONCE, rows_at_once
from whatwins.progress import progress
from whatwins.workers import Outcome, Workers

ROWS_IN_A_BUCKET = MOST_ROWS_AT_ONCE


@dataclass(frozen=True)
class Bucket:
    """Holds the players whose `player` leaves `number` when divided by `buckets`.

    `folder` is scratch that every worker sees. Each of the `runs` of parts wrote one file there.
    """

    folder: Path
    number: int
    buckets: int
    runs: int

    def read(self) -> pa.Table:
        """Its rows, for `as_history`. There may be none."""
        rows = self._collect("run", self.runs)
        order = pc.sort_indices(rows, [(column, "ascending") for column in ORDER_OF_PLAY])
        return rows.drop_columns("game_id").take(order)

    def send(self, subject: str, players: np.ndarray, columns: Mapping[str, np.ndarray]) -> None:
        """Leave each row of `columns` for the bucket of its player. `players` has one for each row."""
        path = self.folder / f"{subject}-{self.number}.arrow"
        _write_batches(path, _dealt(pa.table(dict(columns)), players, self.buckets))

    def received(self, subject: str) -> pa.Table:
        """What all the buckets sent to this one, in an earlier `map`."""
        return self._collect(subject, self.buckets)

    def _collect(self, subject: str, files: int) -> pa.Table:
        batches: list[pa.RecordBatch] = []
        for number in range(files):
            with _disk_errors(self.folder), pa.OSFile(str(self.folder / f"{subject}-{number}.arrow")) as file:
                reader = pa.ipc.open_file(file)
                batches += map(reader.get_batch, range(self.number, reader.num_record_batches, self.buckets))
        return pa.Table.from_batches(batches).combine_chunks()


@dataclass(frozen=True)
class Buckets:
    all: list[Bucket]
    workers: Workers

    def map(self, function: Callable[[Bucket], Outcome], description: str = "Players") -> Iterator[Outcome]:
        """In the buckets' order, on the workers. The function must pickle, and may run twice."""
        with progress(description, len(self.all)) as bar:
            for outcome in self.workers.map(function, self.all):
                bar.advance()
                yield outcome


@contextmanager
def by_player(
    selection: Selection,
    columns: str,
    players: Sequence[Player] | None = None,
    rows: int | None = None,
    *,
    workers: Workers | None = None,
    parts: Sequence[Part] | None = None,
) -> Iterator[Buckets]:
    """What `read_sides` gives, in buckets: for `players`, or for everyone. It takes one pass over the store.

    `rows` is how many they make, if that is known. `workers` are by default the selection's, and the
    buckets do not depend on them. `parts` are read beside the selection's; by default, all the others.
    """
    database, workers = selection.database, workers or selection.workers
    rows = likely_rows(selection, players) if rows is None else rows
    at_once = rows_at_once(database.memory_bytes)
    buckets = max(1, math.ceil(rows / min(ROWS_IN_A_BUCKET, at_once)))
    if players:
        buckets = min(buckets, len(players))
    passes = " AND ".join(f"({condition.sql})" for condition in selection.conditions)
    inside = {part.path for part in selection.parts}
    others = [part for part in parts or database.store.parts if part.path not in inside]
    runs = [
        (run, f"SELECT {columns} FROM ({sides_sql('run', selected, everyone=players is None)})")
        for some, selected in ((selection.parts, passes), (others, "false"))
        for run in runs_that_fit(some)
    ]

    workers = workers.within(database.memory_bytes)
    with scratch_folder(for_cluster=bool(workers.cluster)) as folder:
        workers = workers.sharing(folder)
        write = partial(_write_run, selection.view, places_of(players or ()), folder, buckets, at_once)
        with progress("Sorting by player", len(runs)) as bar:
            for _ in workers.map(write, enumerate(runs)):
                bar.advance()
        # What comes next is NumPy's work, which cannot reuse the memory that Arrow keeps.
        pa.default_memory_pool().release_unused()
        yield Buckets([Bucket(folder, number, buckets, len(runs)) for number in range(buckets)], workers)


def _write_run(
    view: GamesView,
    places: pa.Table,
    folder: Path,
    buckets: int,
    at_once: int,
    task: tuple[int, tuple[list[Part], str]],
) -> None:
    number, (parts, sql) = task
    with connect(threads=1, frugal=at_once < MOST_ROWS_AT_ONCE) as connection:
        add_unpackers(connection)
        view.create(connection, "run", parts)
        connection.register("places", places)
        tables = query_in_pieces(connection, sql, at_once)
        dealt = (_dealt(table, table["player"].to_numpy(), buckets) for table in tables)
        _write_batches(folder / f"run-{number}.arrow", chain.from_iterable(dealt))


def selected_rows(selection: Selection, players: Sequence[Player] | None) -> int:
    """The selected games of `players`, or of everyone, counted once for each side."""
    return 2 * selection.games if players is None else sum(player.games for player in players)


def likely_rows(selection: Selection, players: Sequence[Player] | None) -> int:
    """The same with the games that are not selected, if they have their share of those."""
    return selected_rows(selection, players) * selection.database.store.games // selection.games


def regrouped(tables: Iterable[pa.Table], buckets: int) -> Iterator[pa.Table]:
    """The rows of any tables with a column `player`, in up to `buckets` tables of whole players, unsorted."""
    with scratch_folder() as folder:
        runs = 0
        for table in tables:
            _write_batches(folder / f"run-{runs}.arrow", _dealt(table, table["player"].to_numpy(), buckets))
            runs += 1
        for number in range(buckets if runs else 0):
            yield Bucket(folder, number, buckets, runs)._collect("run", runs)


def scratch_folder(*, for_cluster: bool = False) -> AbstractContextManager[Path]:
    return temporary_folder("a folder for working files", for_cluster=for_cluster)


def require_scratch(workers: Workers) -> None:
    """Raises DataError now, and not after hours of other work, if a cluster could not share the buckets."""
    if workers.cluster:
        with scratch_folder(for_cluster=True) as folder:
            list(workers.sharing(folder).map(str, ["any task"]))


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """A working file of arrays that may differ in shape. Each is one list, in a table of one row."""
    lists = {name: pa.LargeListArray.from_arrays([0, one.size], one.ravel()) for name, one in arrays.items()}
    shapes = {name: json.dumps(one.shape) for name, one in arrays.items()}
    _write_batches(path, [pa.record_batch(lists, metadata=shapes)])


def read_arrays(path: Path, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Those of `names` that the file has, read-only. The others are not read."""
    with _disk_errors(path.parent), pa.memory_map(str(path)) as file:
        lists = pa.ipc.open_file(file).get_batch(0)
    shapes = {name.decode(): json.loads(shape) for name, shape in lists.schema.metadata.items()}
    return {name: np.asarray(lists[name].values).reshape(shapes[name]) for name in names if name in shapes}


def _dealt(table: pa.Table, players: np.ndarray, buckets: int) -> list[pa.RecordBatch]:
    """A batch of rows for each bucket. A file holds one such round of batches, or several."""
    bucket = (players.astype(np.uint64) % np.uint64(buckets)).astype(np.min_scalar_type(buckets))
    order = np.argsort(bucket, kind="stable")
    starts = np.searchsorted(bucket[order], np.arange(buckets + 1, dtype=bucket.dtype))
    rows = pa.record_batch(
        [column.combine_chunks().take(order) for column in table.columns], schema=table.schema
    )
    return [rows.slice(first, end - first) for first, end in pairwise(starts)]


def _write_batches(path: Path, batches: Iterable[pa.RecordBatch]) -> None:
    """Whole or not at all, so that a task may die, or run twice at once."""
    batches = iter(batches)
    schema = (first := next(batches)).schema
    with _disk_errors(path.parent), whole_file(path) as draft, pa.ipc.new_file(str(draft), schema) as file:
        for batch in chain([first], batches):
            file.write_batch(batch)


@contextmanager
def _disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot keep working files in {folder}: {error}. Is the disk full?") from None
