"""What a user waits for on small inputs, in start-ups: the time of importing the four big libraries."""

import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.measure import SHARED_DATA, WHATWINS, arguments, command_cost

START_UP = (sys.executable, "-c", "import duckdb, numba, pandas, pyarrow")
CARLSEN = SHARED_DATA / "histories" / "DrNykterstein.pgn.zst"
CLUB_PLAYER = SHARED_DATA / "histories" / "cmrade.pgn.zst"


def print_row(name: str, seconds: float, start_up: float, target: float, measure: str) -> None:
    cost = seconds / start_up
    verdict = "met" if cost <= target else "MISSED"
    print(f"{name:<34}{seconds:6.1f} s {measure:<13}{cost:5.1f} start-ups, target {target:g}: {verdict}")


def later_runs(page: Path, repeats: int) -> None:
    """Each run stands beside a start-up, so that a busy machine slows both alike."""
    commands = {
        "report, 10,024 games": (5, ("report", CARLSEN, "--engine", "none", "-o", page)),
        "momentum, 474 games": (2.5, ("momentum", CLUB_PLAYER)),
    }
    for name, (target, words) in commands.items():
        command_cost(*WHATWINS, *words)  # fills the cache
        runs = [(command_cost(*START_UP), command_cost(*WHATWINS, *words)) for _ in range(repeats)]
        start_up = median(start.cpu_seconds for start, _ in runs)
        print_row(name, median(run.cpu_seconds for _, run in runs), start_up, target, "of CPU")
        clock = median(run.wall_seconds for _, run in runs)
        print(f"{'':<34}{clock:6.1f} s by the clock; a start-up is {start_up:.2f} s")


def first_run(page: Path) -> None:
    start_up = median(command_cost(*START_UP).cpu_seconds for _ in range(3))
    with patch.dict(os.environ, WHATWINS_CACHE=str(page.with_name("empty-cache"))):
        cost = command_cost(*WHATWINS, "report", CLUB_PLAYER, "--engine", "none", "-o", page)
    print_row("report, 474 games, empty cache", cost.wall_seconds, start_up, 20, "by the clock")
    print(f"{'':<34}{cost.cpu_seconds:6.1f} s of CPU; a start-up is {start_up:.2f} s")


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    if not CARLSEN.is_file():
        print("Skipped: the real games in ../shared are absent.")
        return
    with TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        later_runs(page, repeats=1 if quick else 5)
        if not quick:
            first_run(page)


if __name__ == "__main__":
    main()
