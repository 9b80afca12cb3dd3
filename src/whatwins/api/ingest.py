"""`whatwins import`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.public import Command, Running, SourceName, options_of, public
from whatwins.games.filters import AliasOptions
from whatwins.memory import restrain_allocators
from whatwins.options import REQUIRED, option, switch
from whatwins.sources.tables.options import ContestOptions, TableOptions
from whatwins.text import abridged, counted, first_few
from whatwins.workers import open_workers

if TYPE_CHECKING:
    from whatwins.games.store.manifest import Store
    from whatwins.games.store.records import SourceRecord
    from whatwins.result import Result


@public
def ingest(
    *sources: SourceName,
    store: str | PathLike[str] = option(
        REQUIRED, "DIR", "The store, which is made if it is absent or empty."
    ),
    headers_only: bool = switch(
        "Leave out the moves, clocks and evaluations: quicker and smaller. A later import can add them."
    ),
    command: Command,
    aliases: AliasOptions,
    running: Running,
    columns: Mapping[str, Any] = options_of(TableOptions, ContestOptions),
) -> "Result":
    """Read games into a store once, to analyse them many times.

    A game met twice counts once. If an import is stopped, the same command finishes it.
    The store remembers each `alias`, for every later command.

    Returns
    -------
    Result
        `games` were read. The table `sources` has a row for each, `columns` says which column of a table
        was taken for what, and `damage` locates damaged games.

    Examples
    --------
    On the command line: ``whatwins import games.pgn.zst --store my-games``

    >>> whatwins.ingest("games.pgn", store="games-store").games
    3000
    """
    import pandas as pd

    from whatwins.api.loading import load, reading_of
    from whatwins.api.provenance import recorded, with_checksums
    from whatwins.games.schema import CONTEST
    from whatwins.games.store.manifest import Store, is_store
    from whatwins.games.store.records import Problem, warnings_about
    from whatwins.games.store.writer import remember_aliases
    from whatwins.result import Result

    reading = reading_of({**columns, **vars(running)}, headers_only=headers_only)
    restrain_allocators(reading.memory_bytes)
    earlier = Store.open(store) if is_store(store) else Store(Path(store))
    before = earlier.games
    with open_workers(running.jobs, running.cluster) as workers:
        imported = load(sources, Path(store), reading, workers, aliases.pairs)
    remember_aliases(Path(store), aliases.pairs, may_undo=True)
    filled = Store.open(store)
    after = filled.games
    records = imported.read + imported.known
    read = sum(record.games for record in imported.read)
    findings = []
    if imported.read or not imported.known:
        noun = "contest" if reading.contests else "game"
        findings.append(f"Read {counted(read, noun)} from {counted(len(imported.read), 'source')}.")
    if imported.known:
        findings.append(f"Skipped {counted(len(imported.known), 'source')} that the store already has.")
    findings += imported.notes
    change = f"{after - before:,} more" if after >= before else f"{before - after:,} fewer"
    held = counted(after, "contest" if {part.variant for part in filled.parts} == {CONTEST} else "game")
    findings.append(f"The store {store} holds {held}, {change} than before.")
    was_repaired = any(part.fault() for part in set(earlier.parts) - set(filled.parts))
    if after - before < read and not (reading.contests or was_repaired):
        findings.append("The others are copies: a game met twice counts once, and its fuller copy is kept.")
    doubts = [] if reading.contests else _doubts_about_versions(earlier, filled, imported.read)
    if aliases.pairs or filled.aliases != earlier.aliases:
        listed = [f"{name}={other}" for name, other in reversed(filled.aliases)]
        findings.append(f"Aliases that it remembers: {first_few(listed, '; ') or 'none'}.")
        from whatwins.games.database import Database  # DuckDB is slow to load.

        kept = [pair for pair in aliases.pairs if pair in filled.aliases]
        with Database(filled, memory=running.memory, aliases=kept) as database:
            doubts += database.name_warnings
    result = Result(
        "import",
        "Import",
        read,
        settings={"store": str(store), "headers_only": headers_only, "max_games": running.max_games},
        findings=findings,
        warnings=warnings_about(records) + doubts + filled.warnings_about_games,
        tables={
            "sources": pd.DataFrame(
                [_row(record, "read") for record in imported.read]
                + [_row(record, "already there") for record in imported.known],
                columns=["source", "status", "games", "damaged", "unreadable", "owner"],
            ),
            "columns": pd.DataFrame(_receipt(records), columns=["source", "role", "column"]),
            "damage": pd.DataFrame(
                [damage for record in records for damage in record.damage], columns=list(Problem._fields)
            ).astype({"line": "Int64"}),
            "store": pd.DataFrame([{"games": after, "added": after - before}]),
        },
    )
    return recorded(result, command, with_checksums(Store(filled.path, sources=tuple(records))))


def _doubts_about_versions(earlier: "Store", filled: "Store", read: list["SourceRecord"]) -> list[str]:
    """A game without an id is known only by what it says, so a source that comes again may mislead."""
    from whatwins.games.store import migration

    before, after = (
        sum(part.games for part in store.parts if part.site == "other") for store in (earlier, filled)
    )
    doubts = migration.warnings_about_reading(earlier.sources, read) if before else []
    had = {record.name: record.games for record in earlier.sources if record.whole}
    unchanged = {None, *(record.fingerprint for record in earlier.sources)}
    changed = [record.name for record in read if record.name in had and record.fingerprint not in unchanged]
    if changed and after - before > max(sum(one.games - had.get(one.name, 0) for one in read), 0):
        doubts.append(
            f"The store keeps the games of the earlier version of {first_few(changed)}. "
            "If you corrected a game that has no id, it counts twice: import into a new store."
        )
    return doubts


def _receipt(records: list["SourceRecord"]) -> list[tuple[str, str, str]]:
    """Tables that were read alike share their lines, and the columns that were left out share one."""
    from whatwins.sources.tables.rows import LEFT_OUT

    by_table: dict[str, dict[str, list[str]]] = {}
    for record in records:
        for table, column, role in record.receipt:
            by_table.setdefault(table, {}).setdefault(role, []).append(column)
    alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for table, columns in by_table.items():
        roles = sorted(columns, key=lambda role: role == LEFT_OUT)
        lines = tuple((role, ", ".join(dict.fromkeys(columns[role]))) for role in roles)
        alike.setdefault(lines, []).append(table)
    return [(abridged(tables, 1), *line) for lines, tables in alike.items() for line in lines]


def _row(record: "SourceRecord", status: str) -> tuple[object, ...]:
    owner = record.owner[1] if record.owner else None
    return record.name, status, record.games, record.damaged, record.skipped, owner
