"""The way from what the user named to a store, a database and the selected games."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from whatwins.api.provenance import with_checksums
from whatwins.api.public import Running, Seeded, SourceName
from whatwins.compiling_ahead import RULES, SCANNER, compiling_ahead
from whatwins.errors import NoAnswerError, UsageError
from whatwins.folders import temporary_folder
from whatwins.games.filters import Alias, AliasOptions, Filters, with_aliases
from whatwins.games.opening_names import OpeningNameOptions
from whatwins.games.store.losses import forget_repaired_losses, repair
from whatwins.games.store.manifest import Store, is_store
from whatwins.games.store.records import SourceRecord
from whatwins.games.store.writer import prepare_store
from whatwins.memory import memory_in_bytes, restrain_allocators
from whatwins.sources.files.finding import is_named_as_table
from whatwins.sources.importing import Imported, copy_store, import_sources
from whatwins.sources.resolve import is_online, resolve
from whatwins.sources.source import ReadOptions, Source
from whatwins.sources.tables.contests.importing import import_contests, read_tables, tables_of_store
from whatwins.sources.tables.contests.stored import require_columns, tables_exported
from whatwins.sources.tables.options import STUDIES_OF_CONTESTS, ContestOptions, TableOptions
from whatwins.sources.tables.sources import FrameSource, as_read_by, is_frame
from whatwins.workers import Workers, open_workers

if TYPE_CHECKING:  # An import needs no DuckDB, which is slow to load.
    from whatwins.games.database import Database
    from whatwins.games.selection import Selection

Origin = str | PathLike[str] | Source


@contextmanager
def open_database(
    sources: Sequence[SourceName], options: Mapping[str, Any], *, headers_only: bool = False
) -> Iterator["Database"]:
    """`options` are keyword arguments: those of `Running`, the aliases, and the columns of a table."""
    with open_games(sources, options, headers_only=headers_only) as connect, connect() as database:
        yield database


@contextmanager
def open_games(
    sources: "Sequence[SourceName | Source]", options: Mapping[str, Any], *, headers_only: bool = False
) -> Iterator[Callable[[], "Database"]]:
    """Reads the sources once. Gives a function that opens a database of them, for one thread's use."""
    from whatwins.games.database import Database

    running, reading = Running.from_options(options), reading_of(options, headers_only=headers_only)
    restrain_allocators(reading.memory_bytes)
    if "where" in options:  # The store is for this study alone, which can use no other column.
        reading = replace(reading, kept_columns=Filters.from_options(options).names_in_where)
    aliases = AliasOptions.from_options(options).pairs
    listed = None
    if OpeningNameOptions.from_options(options).opening_names:
        from whatwins.sources.web.openings import listed_openings  # It loads httpx, which files do not need.

        listed = listed_openings()  # So that a failure is told before a long import, not after.
    with (
        open_workers(running.jobs, running.cluster) as workers,
        open_store(sources, reading, workers, aliases) as store,
    ):

        def connect() -> Database:
            with ExitStack() as on_failure:
                database = Database(store, memory=running.memory, workers=workers, aliases=aliases)
                on_failure.enter_context(database)
                if listed is not None:
                    from whatwins.games.opening_list import name_openings  # It loads the rules.

                    name_openings(database, listed)
                on_failure.pop_all()
            return database

        yield connect


@contextmanager
def open_selection(
    sources: Sequence[SourceName],
    options: Mapping[str, Any],
    *,
    headers_only: bool = False,
    contests: bool = False,
    needs_ratings: bool = True,
) -> Iterator["Selection"]:
    """`options` also hold the filters and the seed. `contests` says whether a contest table will do."""
    for record in (Filters, Seeded):
        record.from_options(options)  # A wrong option is refused before the games are read.
    with open_database(sources, options, headers_only=headers_only) as database:
        yield selected(database, options, contests=contests, needs_ratings=needs_ratings)


def selected(
    database: "Database", options: Mapping[str, Any], *, contests: bool = False, needs_ratings: bool = True
) -> "Selection":
    from whatwins.games.selection import select

    filters, seed = Filters.from_options(options), Seeded.from_options(options).seed
    selection = select(database, filters, seed, needs_ratings=needs_ratings)
    if selection.is_contests and not contests:
        raise NoAnswerError(
            f"This study needs games of chess, and these are other contests. {STUDIES_OF_CONTESTS}"
        )
    return selection


def require_sources(sources: Sequence[SourceName]) -> None:
    """Raises the error for one that is not there, without reading any."""
    for number, source in enumerate(sources, start=1):
        if not _names_a_store(source):
            _resolved(source, number)


def reading_of(options: Mapping[str, Any], *, headers_only: bool = False) -> ReadOptions:
    running, contests = Running.from_options(options), ContestOptions.from_options(options)
    return ReadOptions(
        headers_only=headers_only,
        max_games=running.max_games,
        memory_bytes=memory_in_bytes(running.memory),
        table=TableOptions.from_options(options),
        contests=contests.columns(),
        overlap=contests.overlap,
    )


@contextmanager
def open_store(
    sources: Sequence[Origin], read_options: ReadOptions, workers: Workers, aliases: Sequence[Alias] = ()
) -> Iterator[Store]:
    """One store is opened in place. Anything else goes through a temporary store, removed afterwards."""
    with ExitStack() as stack:
        if len(sources) == 1 and _names_a_store(sources[0]) and read_options.max_games is None:
            store, notes = _open_whole(sources[0], read_options), []
        else:
            temporary = temporary_folder("a temporary store", for_cluster=bool(workers.cluster))
            folder = stack.enter_context(temporary)
            notes = load(sources, folder, read_options, workers, aliases).notes
            store = Store.open(folder)
        records = list(store.sources)
        if notes:  # what `import` would have said of tables that repeat or replace others
            records[0] = replace(records[0], warnings=(*records[0].warnings, *notes))
        if read_options.headers_only:  # A study that asked for no moves should not warn that it has none.
            records = [replace(record, headers_only=False) for record in records]
        yield replace(store, sources=tuple(records))


def load(
    sources: Sequence[Origin],
    folder: Path,
    options: ReadOptions,
    workers: Workers,
    aliases: Sequence[Alias] = (),
) -> Imported:
    """Add the sources' games to the store in `folder`, which is made only once they are all found."""
    if not sources:
        raise UsageError("Name at least one source: a file, a folder, a store or an account.")
    others = [_open_whole(source, options) for source in sources if _names_a_store(source)]
    found = [
        as_read_by(one, options.table)
        for number, source in enumerate(sources, start=1)
        if not _names_a_store(source)
        for one in _resolved(source, number)
    ]
    others = [other for other in others if other.path != folder.resolve()]
    store = prepare_store(folder)
    aliases = with_aliases([pair for one in (store, *others) for pair in one.aliases], aliases, may_undo=True)
    contests = [tables_of_store(other, options.max_games) for other in others]
    if options.contests:
        contests += [[table] for table in read_tables(found, options.contests, options)]
        found = []
    # Contests go first, so that a refusal changes nothing; unless a file may prove to be an export of more.
    imported = Imported() if found else import_contests(folder, contests, options.overlap, aliases)
    if found or others:
        imported += _load_chess(store, others, found, options, workers)
    if found:
        contests += [tables_exported(games, record) for games, record in imported.exported_contests]
        imported += import_contests(folder, contests, options.overlap, aliases)
    return imported


def _load_chess(
    store: Store, others: list[Store], found: list[Source], options: ReadOptions, workers: Workers
) -> Imported:
    coming = [SourceRecord(source.name, fingerprint=source.fingerprint) for source in found]
    store = repair(store, coming + [record for other in others for record in other.sources])
    copied = [record for other in others for record in copy_store(other, store, options, workers)]
    receipts = {one.receipt for one in store.sources if one.receipt and not one.table}
    # A file needs the scanner at once, so this process compiles that unless it has a download to make.
    needed_later = [SCANNER] if any(map(is_online, found)) else []
    # A table may have no moves, and the rules would then be begun on every run and never finished.
    only_tables = all(isinstance(source, FrameSource) or is_named_as_table(source) for source in found)
    if not (only_tables or options.headers_only):
        needed_later.append(RULES)
    with compiling_ahead(needed_later, workers.jobs):
        imported = import_sources(store, found, replace(options, receipts=tuple(receipts)), workers)
    forget_repaired_losses(store.path, imported.read if options.overlap == "replace" else [])
    return Imported(copied) + imported


def _names_a_store(origin: Origin) -> TypeGuard[str | PathLike[str]]:
    return isinstance(origin, str | PathLike) and is_store(origin)


def _resolved(origin: Origin, number: int) -> list[Source]:
    if is_frame(origin):
        return [FrameSource(f"data frame {number}", origin)]
    if isinstance(origin, str | PathLike):
        return resolve(os.fspath(origin))
    if not hasattr(origin, "fingerprint"):
        raise UsageError(f"A source is a path or a name such as lichess:NAME, not a {type(origin).__name__}.")
    return [origin]


def _open_whole(path: str | PathLike[str], options: ReadOptions) -> Store:
    store = Store.open(path)
    for part in store.parts:
        part.verify(contents=False)
    if options.contests:
        require_columns(store, options.contests)
    return with_checksums(store)
