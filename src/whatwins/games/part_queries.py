"""One query over a store's parts, a few parts at a time, or over the whole of a small store in memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from whatwins.games.database import Database, GamesView, connect, query_in_pieces, task_connection
from whatwins.games.store.parts import Part
from whatwins.memory import MOST_ROWS_AT_ONCE, room_in, rows_at_once
from whatwins.progress import progress
from whatwins.workers import Outcome

GAMES_IN_A_RUN = MOST_ROWS_AT_ONCE
_ROOM_FOR_A_HELD_GAME = 6400  # A game takes about 600 bytes, and the studies need the rest.


def hold_if_small(database: Database) -> None:
    """For many small queries, which are quicker from memory."""
    most_held = min(GAMES_IN_A_RUN, room_in(database.memory_bytes) // _ROOM_FOR_A_HELD_GAME)
    if database.store.games <= most_held and not database.workers.cluster and not database.is_held:
        database.hold()


def map_runs(
    database: Database,
    view: GamesView,
    parts: Sequence[Part],
    sql: str,
    function: Callable[[pa.Table], Outcome],
) -> Iterator[Outcome]:
    """`function` of the rows of `sql`, in which `selected` is the `view` of one run of the `parts`."""
    if database.is_held:
        database.define("selected", view, parts)
        if (table := database.query(sql)).num_rows:
            yield function(table)
        return
    runs = runs_that_fit(parts)
    largest = max((sum(part.games for part in run) for run in runs), default=0)
    workers, at_once = (
        database.workers.within(database.memory_bytes, largest),
        rows_at_once(database.memory_bytes),
    )
    with progress("Counting", len(runs)) as bar:
        if at_once < min(largest, MOST_ROWS_AT_ONCE) and not workers.cluster:
            # Nor is there room for the outcomes of a whole run, so each is passed on as it comes.
            for run in runs:
                yield from workers.map(function, read_run(view, sql, run, at_once))
                bar.advance()
        else:
            for outcomes in workers.map(partial(_map_run, view, sql, function), runs):
                bar.advance()
                yield from outcomes


def runs_that_fit(parts: Sequence[Part]) -> list[list[Part]]:
    """Small parts side by side: a query has a fixed cost."""
    runs: list[list[Part]] = []
    room = 0
    for part in parts:
        if part.games > room:
            runs.append([])
            room = GAMES_IN_A_RUN
        runs[-1].append(part)
        room -= part.games
    return runs


def read_run(
    view: GamesView, sql: str, parts: list[Part], at_once: int = MOST_ROWS_AT_ONCE
) -> Iterator[pa.Table]:
    """The answer's rows, in tables that are never empty."""
    # The connections of tasks share their functions, and one that closes takes its own away.
    frugal = at_once < MOST_ROWS_AT_ONCE
    with connect(threads=1, frugal=frugal) if view.prepare or frugal else task_connection() as connection:
        view.create(connection, "selected", parts)
        yield from filter(len, query_in_pieces(connection, sql, at_once))


def _map_run(
    view: GamesView, sql: str, function: Callable[[pa.Table], Outcome], parts: list[Part]
) -> list[Outcome]:
    return [function(table) for table in list(read_run(view, sql, parts))]
