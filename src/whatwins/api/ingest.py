"""`whatwins import`."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from whatwins.api.arguments import SourceName, check_names
from whatwins.api.loading import load
from whatwins.games.store.manifest import Store, is_store
from whatwins.games.store.records import Damage, SourceRecord, warnings_about
from whatwins.result import Result
from whatwins.sources.source import ReadOptions
from whatwins.sources.tables.contest_columns import ContestColumns, ContestOptions
from whatwins.sources.tables.contests import require_same_columns, with_tables
from whatwins.text import counted
from whatwins.workers import open_workers

if TYPE_CHECKING:
    from distributed import Client


def ingest(
    *sources: SourceName,
    store: str | PathLike[str],
    headers_only: bool = False,
    max_games: int | None = None,
    jobs: int | None = None,
    cluster: "str | Client | None" = None,
    **columns: Unpack[ContestOptions],
) -> Result:
    """Read games into a store, which any other function then takes as a source.

    A game met twice counts once. If an import is stopped, the same call finishes it.

    Parameters
    ----------
    *sources
        Files, folders, accounts, months of the Lichess database, or other stores.
    store
        The store's folder. It is made if it is absent or empty.
    headers_only
        Leave out the moves, which is quicker and smaller. A later import can add them.
    max_games
        Read only so many games: the first of each file or month, and the latest of each account.
    jobs
        Threads; by default one for each core.
    cluster
        A Dask client or its scheduler's address. Its workers must see the files and the store.
    **columns
        The columns of a contest table, such as `winner` and `loser`.

    Returns
    -------
    Result
        `games` were read. The table `sources` has a row for each, and `damage` locates damaged games.

    Examples
    --------
    >>> whatwins.ingest("games.pgn", store="games-store")  # doctest: +SKIP
    """
    check_names(columns, ContestOptions)
    readable = with_tables(sources, ContestColumns.from_options(columns))
    before = 0
    if is_store(store):
        existing = Store.open(store)
        require_same_columns(existing, readable)
        before = existing.games
    with open_workers(jobs, cluster) as workers:
        imported = load(readable, Path(store), ReadOptions(headers_only, max_games), workers)
    after = Store.open(store).games
    records = imported.read + imported.known
    read = sum(record.games for record in imported.read)
    findings = []
    if imported.read or not imported.known:
        findings.append(f"Read {counted(read, 'game')} from {counted(len(imported.read), 'source')}.")
    if imported.known:
        findings.append(f"Skipped {counted(len(imported.known), 'source')} that the store already has.")
    findings.append(f"The store {store} holds {counted(after, 'game')}, {after - before:,} more than before.")
    if after - before < read:
        findings.append("The others are copies: a game met twice counts once, and its fuller copy is kept.")
    return Result(
        "import",
        "Import",
        read,
        settings={"store": str(store), "headers_only": headers_only, "max_games": max_games},
        findings=findings,
        warnings=warnings_about(records),
        tables={
            "sources": pd.DataFrame(
                [_row(record, "read") for record in imported.read]
                + [_row(record, "already there") for record in imported.known],
                columns=["source", "status", "games", "damaged", "unreadable", "owner"],
            ),
            "damage": pd.DataFrame(
                [damage for record in records for damage in record.damage], columns=list(Damage._fields)
            ).astype({"line": "Int64"}),
            "store": pd.DataFrame([{"games": after, "added": after - before}]),
        },
    )


def _row(record: SourceRecord, status: str) -> tuple[object, ...]:
    owner = record.owner[1] if record.owner else None
    return record.name, status, record.games, record.damaged, record.skipped, owner
