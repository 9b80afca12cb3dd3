"""The options that the commands share."""

from dataclasses import dataclass
from typing import Any

from whatwins.games.filters import AliasOptions, Filters
from whatwins.options import Options, option
from whatwins.sources.tables.options import TableOptions

_MOST_JOBS = 1024


@dataclass(frozen=True)
class Seeded(Options):
    panel = "Running"

    seed: int = option(0, "N", "Fixes everything random, whatever --jobs is.", limits=(0, 2**32 - 1))


@dataclass(frozen=True)
class Running(Options):
    panel = "Running"

    jobs: int | None = option(
        None, "N", "Threads. By default one for each core, as far as --memory allows.", limits=(1, _MOST_JOBS)
    )
    memory: str = option("2GB", "SIZE", "Work on disk beyond this much memory; at least 500MB.")
    cluster: Any = option(
        None, "ADDRESS", "A Dask scheduler to spread the work over.", accepts="str | Client"
    )
    max_games: int | None = option(
        None,
        "N",
        "Read only the first N games of each file or month, and the latest N of each account.",
        limits=(1, 10**15),
    )


READING = (AliasOptions, Running, TableOptions)  # of a command that takes all the games
SELECTING = (Filters, AliasOptions, Seeded, Running, TableOptions)
