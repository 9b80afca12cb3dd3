"""Each player's games side by side and in order of play, for more games than memory holds.

One pass over the store writes every finished game twice, once from each side, into buckets of whole players.
"""

import math
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.folders import temporary_folder
from whatwins.games.database import GamesView, connect, run_query
from whatwins.games.public_view import add_unpackers
from whatwins.games.selection import Player, Selection, runs_that_fit
from whatwins.games.store.parts import Part
from whatwins.progress import progress
from whatwins.workers import Workers

Outcome = TypeVar("Outcome")

ROWS_IN_A_BUCKET = 250_000
_BYTES_A_THREAD = 400_000_000

_SIDES = """
    WITH finished AS MATERIALIZED (
        SELECT *, ({selected}) IS TRUE AS selected FROM run
        WHERE score IS NOT NULL AND white_id IS DISTINCT FROM black_id
    ), sides AS (
        SELECT true AS as_white, white_id AS id, * FROM finished
        UNION ALL SELECT false, black_id, * FROM finished
    )
    SELECT (player % {buckets})::INTEGER AS bucket, player AS by_player, started_at AS by_time,
        game_id AS by_game, {columns}
    FROM ({players})"""
_EVERYONE = "SELECT id AS player, * FROM sides WHERE id IS NOT NULL"
_CHOSEN = "SELECT * FROM sides JOIN chosen USING (id)"
_ORDER = ("by_player", "by_time", "by_game")


@dataclass(frozen=True)
class Bucket:
    """Holds the players whose `player` leaves `number` when divided by `buckets`.

    `folder` is scratch that every worker sees.
    """

    folder: Path
    number: int
    buckets: int
    runs: int

    def read(self) -> pa.Table:
        """In order of player, start and game id. It may have no rows."""
        rows = self._collect("run", self.runs)
        order = pc.sort_indices(rows, [(column, "ascending") for column in _ORDER])
        return rows.drop_columns(["bucket", *_ORDER]).take(order)

    def send(self, subject: str, players: np.ndarray, columns: Mapping[str, np.ndarray]) -> None:
        """Leave each row for the bucket that holds its one of `players`."""
        addressees = players.astype(np.uint64) % np.uint64(self.buckets)
        path = self.folder / f"{subject}-{self.number}.arrow"
        _write_by_bucket(path, pa.table(dict(columns)), addressees, self.buckets)

    def received(self, subject: str) -> pa.Table:
        """What all the buckets sent to this one, in an earlier `map`."""
        return self._collect(subject, self.buckets)

    def _collect(self, subject: str, files: int) -> pa.Table:
        batches = []
        for number in range(files):
            with pa.OSFile(str(self.folder / f"{subject}-{number}.arrow")) as file:
                batches.append(pa.ipc.open_file(file).get_batch(self.number))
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


def selected_rows(selection: Selection, players: Sequence[Player] | None) -> int:
    """The selected games of `players`, or of everyone, counted once for each side."""
    return 2 * selection.games if players is None else sum(player.games for player in players)


def likely_rows(selection: Selection, players: Sequence[Player] | None) -> int:
    """The same with the games that are not selected, if they have their share of those."""
    return selected_rows(selection, players) * selection.database.store.games // selection.games


@contextmanager
def by_player(
    selection: Selection, columns: str, players: Sequence[Player] | None = None, rows: int | None = None
) -> Iterator[Buckets]:
    """The finished games of `players`, or of everyone, in every variant and whether selected or not.

    `columns` is a SQL select list over the columns of a game and these: `id`; `player`, which is the place
    in `players`, or else the id; `as_white`; and `selected`. `rows` is how many they make, if that is
    known. The buckets do not depend on the workers.
    """
    database = selection.database
    rows = likely_rows(selection, players) if rows is None else rows
    buckets = max(1, math.ceil(rows / ROWS_IN_A_BUCKET))
    chosen = pa.table(
        {
            "id": pa.array([player.id for player in players or ()], pa.uint64()),
            "player": pa.array(range(len(players or ())), pa.int32()),
        }
    )
    sql = partial(
        _SIDES.format, buckets=buckets, columns=columns, players=_EVERYONE if players is None else _CHOSEN
    )
    passes = " AND ".join(f"({condition.sql})" for condition in selection.conditions)
    inside = {part.path for part in selection.parts}
    others = [part for part in database.store.parts if part.path not in inside]
    runs = [(run, True) for run in runs_that_fit(selection.parts)]
    runs += [(run, False) for run in runs_that_fit(others)]
    queries = {True: sql(selected=passes), False: sql(selected="false")}

    threads = max(1, database.memory_bytes // _BYTES_A_THREAD - 1)
    workers = replace(selection.workers, jobs=min(selection.workers.jobs, threads))
    with _scratch(workers) as folder:
        workers = workers.sharing(folder)
        write = partial(_write_run, selection.view, queries, chosen, folder, buckets)
        with progress("Sorting by player", len(runs)) as bar:
            for _ in workers.map(write, enumerate(runs)):
                bar.advance()
        # What comes next is NumPy's work, which cannot reuse the memory that Arrow keeps.
        pa.default_memory_pool().release_unused()
        yield Buckets([Bucket(folder, number, buckets, len(runs)) for number in range(buckets)], workers)


def require_scratch(workers: Workers) -> None:
    """Raises DataError now, and not after hours of other work, if a cluster could not share the buckets."""
    if workers.cluster:
        with _scratch(workers) as folder:
            list(workers.sharing(folder).map(str, ["any task"]))


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A draft that becomes `path` when it is written, so that a task may die, or run twice at once."""
    draft = path.with_name(f"{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write working files in {path.parent}: {error}. Is the disk full?") from None


def _scratch(workers: Workers) -> AbstractContextManager[Path]:
    return temporary_folder("a folder for working files", for_cluster=bool(workers.cluster))


def _write_run(
    view: GamesView,
    queries: dict[bool, str],
    chosen: pa.Table,
    folder: Path,
    buckets: int,
    task: tuple[int, tuple[list[Part], bool]],
) -> None:
    number, (parts, can_be_selected) = task
    with connect(threads=1, enable_external_file_cache="false") as connection:
        add_unpackers(connection)
        view.create(connection, "run", parts)
        connection.register("chosen", chosen)
        table = run_query(connection, queries[can_be_selected])
    _write_by_bucket(folder / f"run-{number}.arrow", table, table["bucket"].to_numpy(), buckets)


def _write_by_bucket(path: Path, table: pa.Table, bucket: np.ndarray, buckets: int) -> None:
    """One file, with a batch of rows for each bucket."""
    order = np.argsort(bucket.astype(np.min_scalar_type(buckets)), kind="stable")
    starts = np.searchsorted(bucket[order], np.arange(buckets + 1, dtype=bucket.dtype))
    rows = pa.record_batch(
        [column.combine_chunks().take(order) for column in table.columns], schema=table.schema
    )
    with whole_file(path) as draft, pa.ipc.new_file(str(draft), rows.schema) as file:
        for first, end in pairwise(starts):
            file.write_batch(rows.slice(first, end - first))
