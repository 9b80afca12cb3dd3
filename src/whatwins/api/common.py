"""What every study's function shares: its options, and the way from sources to selected games."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from whatwins.api.arguments import SourceName as SourceName
from whatwins.api.arguments import check_names as check_names
from whatwins.api.loading import open_store
from whatwins.errors import DataError, UsageError
from whatwins.games.database import DEFAULT_MEMORY, Database, memory_in_bytes
from whatwins.games.filters import FilterOptions, Filters
from whatwins.games.selection import Selection, select
from whatwins.sources.source import ReadOptions
from whatwins.sources.tables.contest_columns import ContestColumns, ContestOptions
from whatwins.sources.tables.contests import with_tables
from whatwins.workers import open_workers

if TYPE_CHECKING:
    from distributed import Client


class StudyOptions(FilterOptions, total=False):
    """The keyword arguments of every study: the filters, and how to run."""

    seed: int
    jobs: int | None
    memory: str
    cluster: "str | Client | None"
    max_games: int | None


class ContestStudyOptions(StudyOptions, ContestOptions, total=False):
    """For the studies that also take contest tables."""


def filters_of(options: Mapping[str, Any]) -> Filters:
    check_names(options, ContestStudyOptions)
    return Filters.from_options({name: options.get(name) for name in FilterOptions.__annotations__})


def seed_of(options: Mapping[str, Any]) -> int:
    seed = options.get("seed") or 0
    if not 0 <= seed < 2**32:
        raise UsageError(f"--seed must be between 0 and {2**32 - 1}, not {seed}.")
    return seed


@contextmanager
def open_database(
    sources: Sequence[SourceName], options: Mapping[str, Any], *, headers_only: bool = False
) -> Iterator[Database]:
    if not sources:
        raise UsageError("Give at least one source of games.")
    memory = options.get("memory") or DEFAULT_MEMORY
    memory_in_bytes(memory)  # a mistyped limit should fail before a long import
    reading = ReadOptions(headers_only=headers_only, max_games=options.get("max_games"))
    with (
        open_workers(options.get("jobs"), options.get("cluster")) as workers,
        open_store(with_tables(sources, ContestColumns.from_options(options)), reading, workers) as store,
        Database(store, memory=memory, workers=workers) as database,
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
    """`contests` says whether the study can take a contest table."""
    filters, seed = filters_of(options), seed_of(options)
    with open_database(sources, options, headers_only=headers_only) as database:
        selection = select(database, filters, seed)
        if selection.is_contests and not contests:
            raise DataError("This study needs games of chess, and these are other contests.")
        yield selection


def several(given: Any) -> tuple[Any, ...]:
    """An argument that may be None, one value or many."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
