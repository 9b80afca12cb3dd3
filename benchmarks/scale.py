"""Every study on a store of 3 million games and on one of 30 million: CPU time and peak memory.

The stores hold one real history's moves and clocks over and over, under fresh ids, players and times.
As in a month of Lichess, there is a player for every 55 games, and some play far more than others.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import whatwins
from benchmarks.measure import SHARED_DATA, WHATWINS, Cost, arguments, command_cost
from whatwins.api.loading import open_store
from whatwins.games.schema import GAME_SCHEMA
from whatwins.games.store.manifest import is_store
from whatwins.sources.source import Batch, ReadOptions
from whatwins.workers import Workers

HISTORY = SHARED_DATA / "histories" / "jishanshaikh4.pgn.zst"
GAMES_PER_PLAYER = 55
GAMES_PER_BATCH = 50_000
MILLISECONDS = 90 * 24 * 3600 * 1000

COMMANDS = {
    "count": ["sql", "SELECT speed, count(*) FROM games GROUP BY speed"],
    "one-week": ["calibration", "--since", "2021-02-01", "--until", "2021-02-07"],
    "calibration": ["calibration"],
    "prior-games": ["calibration", "--min-prior-games", "50"],
    "openings": ["openings"],
    "pieces": ["pieces"],
    "mates": ["mates"],
    "summary": ["summary"],
    "one-player": ["momentum", "--player", "player0"],
    "momentum": ["momentum"],
}


@dataclass(frozen=True)
class Population:
    """A source of `games` games among players whose ratings predict the results."""

    template: pa.Table
    games: int
    name = "population"
    size = None
    fingerprint = None

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        random = np.random.default_rng(0)
        players = self.games // GAMES_PER_PLAYER
        ratings = random.normal(1600, 300, players).clip(600, 3000)
        ratings[1:].sort()
        activity = random.lognormal(0, 1.3, players)
        activity[0] = activity.max()
        shares = activity.cumsum() / activity.sum()
        names = pa.array([f"player{number}" for number in range(players)])
        for first in range(0, self.games, GAMES_PER_BATCH):
            numbers = np.arange(first, min(first + GAMES_PER_BATCH, self.games))
            games = self.template.take(random.integers(len(self.template), size=len(numbers)))
            one = np.searchsorted(shares, random.random(len(numbers))).clip(0, players - 1)
            other = (one + random.integers(1, players // 10, len(numbers))) % players
            one_wins = random.random(len(numbers)) < 1 / (1 + 10 ** ((ratings[other] - ratings[one]) / 400))
            one_is_white = one_wins == (games["score"].to_numpy() == 1)
            columns = {
                "key": numbers * 0x1E3779B97F4A7C15,
                "game_id": pc.utf8_lpad(pa.array(numbers).cast(pa.string()), 8, "0"),
                "started_at": np.datetime64("2021-01-01", "ms") + numbers * (MILLISECONDS // self.games),
            }
            for side, is_one in (("white", one_is_white), ("black", ~one_is_white)):
                player = np.where(is_one, one, other)
                columns[side] = names.take(player)
                columns[f"{side}_rating"] = random.normal(ratings[player], 20).astype(np.int16)
            yield Batch(pa.table({name: games[name] for name in GAME_SCHEMA.names} | columns, GAME_SCHEMA))


def build(folder: Path, games: int) -> Path:
    store = folder / f"{games}-games"
    if not is_store(store):
        with open_store([HISTORY], ReadOptions(), Workers()) as history:
            template = pa.concat_tables(part.read() for part in history.parts if part.variant == "standard")
        whatwins.ingest(Population(template.combine_chunks(), games), store=store, jobs=1)
    return store


def measure(store: Path, command: list[str], memory: str) -> Cost | None:
    try:
        return command_cost(
            *WHATWINS, command[0], store, *command[1:], "--memory", memory, "--format", "json"
        )
    except subprocess.CalledProcessError:
        return None


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--games", type=int, nargs="+", help="the stores' sizes")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--memory", default="2GB")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the stores here, or use those there")
    options = parser.parse_args()
    sizes = options.games or ([30_000, 300_000] if options.quick else [3_000_000, 30_000_000])
    with tempfile.TemporaryDirectory() as scratch:
        # A child's peak memory starts from its parent's, so the parent must never hold the games.
        with ProcessPoolExecutor(1, get_context("spawn")) as builder:
            warm_up, *stores = builder.map(partial(build, options.keep or Path(scratch)), [5_000, *sizes])
        print(f"{'--memory ' + options.memory:16}" + "".join(f"{size:>14,} games" for size in sizes), end="")
        print(f"   CPU grew (games grew {sizes[-1] / sizes[0]:.0f} times)")
        for name in options.only:
            measure(warm_up, COMMANDS[name], options.memory)
            costs = [measure(store, COMMANDS[name], options.memory) for store in stores]
            cells = [f"{c.cpu_seconds:.1f} s {c.peak_megabytes:6,.0f} MB" if c else "failed" for c in costs]
            first, last = costs[0], costs[-1]
            growth = f"{last.cpu_seconds / first.cpu_seconds:8.1f} times" if first and last else ""
            print(f"{name:16}" + "".join(f"{cell:>20}" for cell in cells) + growth, flush=True)


if __name__ == "__main__":
    main()
