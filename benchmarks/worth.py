"""`worth` with ten terms beside `pieces`, on 10 million games with real moves and clocks."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import WHATWINS, Cost, arguments, command_cost
from benchmarks.scale import build

TERMS = (
    "clock",
    "berserk",
    "castled",
    "mobility",
    "doubled_pawns",
    "isolated_pawns",
    "passed_pawns",
    "bishop_pair",
    "rooks_on_open_files",
    "knights_on_rim",
)


def costs(store: Path) -> dict[str, Cost]:
    flags = {"pieces": [], "worth": [f"--term={term}" for term in TERMS]}
    return {study: command_cost(*WHATWINS, study, store, *flags[study], "--jobs", 1) for study in flags}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the stores here, or use those there")
    options = parser.parse_args()
    games = 200_000 if options.quick else 10_000_000
    with TemporaryDirectory() as scratch:
        # A child's peak memory starts from its parent's, so the parent must never hold the games.
        with ProcessPoolExecutor(1, get_context("spawn")) as builder:
            warm_up, store = builder.map(partial(build, options.keep or Path(scratch)), [5_000, games])
        costs(warm_up)
        measured = costs(store)
    print(f"{games:,} games, one thread")
    for study, cost in measured.items():
        print(f"{study:8} {cost.cpu_seconds:6.1f} CPU s {cost.peak_megabytes:6,.0f} MB")
    ratio = measured["worth"].cpu_seconds / measured["pieces"].cpu_seconds
    print(f"worth costs {ratio:.2f} times pieces (target: at most 1.5, and under 2,000 MB)")


if __name__ == "__main__":
    main()
