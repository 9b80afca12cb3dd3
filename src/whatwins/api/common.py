"""The way from sources to selected games, which most public functions share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from whatwins.api.loading import open_store, reading_of
from whatwins.api.public import SourceName
from whatwins.api.running import Running, Seeded
from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.database import Database
from whatwins.games.filters import AliasOptions, Filters
from whatwins.games.selection import Selection, select
from whatwins.sources.tables.options import STUDIES_OF_CONTESTS
from whatwins.workers import open_workers


@contextmanager
def open_database(
    sources: Sequence[SourceName], options: Mapping[str, Any], *, headers_only: bool = False
) -> Iterator[Database]:
    """`options` are keyword arguments: those of `Running`, the aliases, and the columns of a table."""
    if not sources:
        raise UsageError("Give at least one source of games.")
    running, reading = Running.from_options(options), reading_of(options, headers_only=headers_only)
    aliases = AliasOptions.from_options(options).pairs
    with (
        open_workers(running.jobs, running.cluster) as workers,
        open_store(sources, reading, workers, aliases) as store,
        Database(store, memory=running.memory, workers=workers, aliases=aliases) as database,
    ):
        yield database


@contextmanager
def open_selection(
    sources: Sequence[SourceName],
    options: Mapping[str, Any],
    *,
    headers_only: bool = False,
    contests: bool = False,
) -> Iterator[Selection]:
    """`options` also hold the filters and the seed. `contests` says whether a contest table will do."""
    filters, seed = Filters.from_options(options), Seeded.from_options(options).seed
    with open_database(sources, options, headers_only=headers_only) as database:
        selection = select(database, filters, seed)
        if selection.is_contests and not contests:
            raise NoAnswerError(
                f"This study needs games of chess, and these are other contests. {STUDIES_OF_CONTESTS}"
            )
        yield selection
