"""What a user waits for on small and middling inputs, in start-ups: the time of loading the big libraries."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import whatwins
from benchmarks.contests import FOOTBALL
from benchmarks.measure import SHARED_DATA, WHATWINS, command_cost, run_parts
from tests.simulated_leagues import LeagueWorld, simulate_league

START_UP = (sys.executable, "-c", "import duckdb, numba, pandas, pyarrow")
CARLSEN = SHARED_DATA / "histories" / "DrNykterstein.pgn.zst"
CLUB_PLAYER = SHARED_DATA / "histories" / "cmrade.pgn.zst"
ARENA = SHARED_DATA / "populations" / "lichess-yearly-arena.csv.gz"

MOST_GROWTH = 12  # in time, for ten times the data
_PLAYERS, _GAMES_EACH = (10, 100, 1000, 10_000), (10, 100, 1000, 10_000)


def print_row(name: str, seconds: float, start_up: float, target: float, measure: str) -> Iterator[str]:
    cost = seconds / start_up
    print(f"{name:<34}{seconds:6.1f} s {measure:<13}{cost:5.1f} start-ups, target {target:g}")
    if cost > target:
        yield name


def later_runs(quick: bool) -> Iterator[str]:
    """Each run stands beside a start-up, so that a busy machine slows both alike."""
    with TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        commands = {
            "momentum, 474 games": (2.5, ("momentum", CLUB_PLAYER)),
            "report, 10,024 games": (5, ("report", CARLSEN, "-o", page)),
            "momentum, 1,432 players": (12, ("momentum", ARENA, "--min-games", 30)),
            "report, 49,520 contests": (18, ("report", *FOOTBALL, "-o", page)),
        }
        for name, (target, words) in list(commands.items())[: 1 if quick else None]:
            command_cost(*WHATWINS, *words)  # fills the caches of the kernels and of the engine
            runs = [(command_cost(*START_UP), command_cost(*WHATWINS, *words)) for _ in range(3)]
            start_up = median(start.cpu_seconds for start, _ in runs)
            yield from print_row(name, median(run.cpu_seconds for _, run in runs), start_up, target, "of CPU")
            clock = median(run.wall_seconds for _, run in runs)
            print(f"{'':<34}{clock:6.1f} s by the clock; a start-up is {start_up:.2f} s", flush=True)


def first_run(quick: bool) -> Iterator[str]:
    if quick:
        return
    start_up = median(command_cost(*START_UP).cpu_seconds for _ in range(3))
    with TemporaryDirectory() as folder, patch.dict(os.environ, WHATWINS_CACHE=folder):
        cost = command_cost(*WHATWINS, "report", CLUB_PLAYER, "--engine", "none", "-o", f"{folder}/page.html")
    yield from print_row("report, 474 games, empty cache", cost.wall_seconds, start_up, 20, "by the clock")
    print(f"{'':<34}{cost.cpu_seconds:6.1f} s of CPU; a start-up is {start_up:.2f} s")


def _chess(folder: str, players: int, games_each: int) -> Sequence[object]:
    """Each player's own history, against strangers."""
    file = Path(folder, "games.pgn")
    whatwins.simulate(file, games=players * games_each, players=players, shape="histories")
    return file, "--min-games", games_each // 2


def _contests(folder: str, players: int, games_each: int) -> Sequence[object]:
    file = Path(folder, "contests.csv")
    world = LeagueWorld(contests=players * games_each // 2, contestants=players, entrants=min(players, 16))
    simulate_league(world).to_csv(file, index=False)
    return file, "--winner", "winner", "--loser", "loser", "--time", "time"


def growth(quick: bool) -> Iterator[str]:
    """`momentum` from the file, in CPU seconds, over the number of players and the games of each."""
    for kind, write in (("chess", _chess), ("contests", _contests)):
        seconds = _costs(write, most_rows=1000 if quick else 1_000_000)
        print(f"| Players, {kind} |", *(f"{games:,} each |" for games in _GAMES_EACH))
        for players in _PLAYERS:
            cells = (seconds.get((players, games)) for games in _GAMES_EACH)
            print(f"| {players:,} |", *(f"{cell:.1f} |" if cell else "|" for cell in cells), flush=True)
        steepest = max(
            seconds.get(larger, 0) / cost
            for (players, games), cost in seconds.items()
            for larger in ((10 * players, games), (players, 10 * games))
        )
        print(f"Ten times the data costs at most {steepest:.1f} times the time; target {MOST_GROWTH}")
        if steepest > MOST_GROWTH:
            yield f"growth of {kind}"


def _costs(
    write: Callable[[str, int, int], Sequence[object]], most_rows: int
) -> dict[tuple[int, int], float]:
    seconds = {}
    with TemporaryDirectory() as folder:
        command_cost(*WHATWINS, "momentum", *write(folder, 200, 10))  # compiles
        for players, games in product(_PLAYERS, _GAMES_EACH):
            if players * games <= most_rows:
                words = write(folder, players, games)
                seconds[players, games] = command_cost(*WHATWINS, "momentum", *words).cpu_seconds
    return seconds


if __name__ == "__main__":
    on_real_games = {"later": later_runs, "first": first_run}
    if not CARLSEN.is_file():
        print("Only `growth` runs: the real games in ../shared are absent.")
    run_parts(__doc__, (on_real_games if CARLSEN.is_file() else {}) | {"growth": growth})
