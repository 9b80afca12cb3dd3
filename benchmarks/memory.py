"""Whether each command stays within a small `--memory`, by its peak resident memory.

The stores are those of `scale`, and the month is that of `population`.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.contests import FOOTBALL
from benchmarks.measure import WHATWINS, arguments, command_cost
from benchmarks.population import month_file
from benchmarks.scale import COMMANDS, build
from whatwins.games.store.manifest import is_store
from whatwins.memory import memory_in_bytes

NAMES = ["football", "report", "month", *COMMANDS]


def month_of(folder: Path, games: int) -> Path:
    store = folder / f"month-{games}"
    if not is_store(store):
        command_cost(*WHATWINS, "import", month_file(folder, games), "--store", store)
    return store


def commands(folder: Path, reported: int, games: int) -> dict[str, list[object]]:
    """A report on `reported` games, and the other studies on more."""
    with ProcessPoolExecutor(1, get_context("spawn")) as builder:
        small, large = builder.map(partial(build, folder), [reported, games])
    page, json = ["-o", folder / "page.html"], ["--format", "json"]
    return {
        "football": ["report", *FOOTBALL, *page],
        "report": ["report", small, *page],
        "month": ["momentum", month_of(folder, games), *json],
        **{name: [command, large, *flags, *json] for name, (command, *flags) in COMMANDS.items()},
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--memory", default="500MB")
    parser.add_argument("--games", type=int, default=1_000_000, help="of the larger store, and of the month")
    parser.add_argument("--jobs", default="16", help="more threads than there is room for")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the stores here, or use those there")
    options = parser.parse_args()
    limit, missed = memory_in_bytes(options.memory) / 2**20, []
    print(f"--memory {options.memory} is {limit:,.0f} MB")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        few = commands(folder, 20_000, 20_000)
        measured = few if options.quick else commands(folder, 240_000, options.games)
        flags = ["--memory", options.memory, "--jobs", options.jobs]
        for name in options.only:
            command_cost(*WHATWINS, *few[name], *flags)  # compiles
            cost = command_cost(*WHATWINS, *measured[name], *flags)
            print(f"{name:12}{cost.cpu_seconds:8.1f} s{cost.peak_megabytes:8,.0f} MB", flush=True)
            if cost.peak_megabytes > limit:
                missed.append(name)
    if missed and not options.quick:
        sys.exit(f"Passed --memory: {', '.join(missed)}")


if __name__ == "__main__":
    main()
