"""The share of `analyse`'s CPU that is the engine's, and what saving its work costs in a large part."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import whatwins
from benchmarks.measure import SHARED_DATA, arguments, command_cost
from whatwins.games.readings import Readings
from whatwins.games.schema import with_columns
from whatwins.games.store.journal import add_entry
from whatwins.games.store.manifest import Store
from whatwins.games.store.writer import commit, prepare_store

GAMES = SHARED_DATA / "histories/DrNykterstein.pgn.zst"
LEAST_SHARE = 0.95
# The whole command, start-up and import included. Its only children are engines, since it has one job.
COMMAND = """
import atexit, os, sys
from whatwins.cli.app import main
atexit.register(lambda: print(*os.times()[:4]))
main()
"""
FOLD = """
import pathlib, sys
from whatwins.games.store.journal import fold_in
fold_in(pathlib.Path(sys.argv[1]))
"""


def engine_share(folder: Path, games: int, nodes: int) -> float:
    flags = [
        "--store",
        folder / "store",
        "--last",
        games,
        "--variant",
        "standard",
        "--nodes",
        nodes,
        "--jobs",
        1,
    ]
    command = [sys.executable, "-c", COMMAND, "analyse", GAMES, "--replace", *map(str, flags)]
    environment = os.environ | {"WHATWINS_ENGINE_CACHE": str(folder / "cache")}
    costs = []
    for run in ("first", "second"):
        said = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
        own, engine = np.array(said.split()[-4:], float).reshape(2, 2).sum(axis=1)
        print(f"{games} games at {nodes:,} nodes, {run} run: engine {engine:.1f} CPU s, whatwins {own:.1f}")
        costs.append(engine / (own + engine))
    print(f"The engine has {costs[0]:.1%} of the first run's CPU; the target is {LEAST_SHARE:.0%}.")
    return costs[0]


def saving_cost(folder: Path, size: int) -> None:
    """Real games, repeated under new keys, get made-up evaluations from a thousand batches."""
    real = max(Store.open(folder / "store").parts, key=lambda part: part.games).read()
    real = real.filter(pc.greater(real["plies"], 0))
    games = real.take(np.arange(size) % len(real))
    games = with_columns(
        games,
        key=np.arange(size),
        started_at=pa.repeat(games["started_at"][0], size),
        evaluations=pa.nulls(size, pa.binary()),
        evaluated_by=pa.nulls(size, pa.string()),
    )
    store = prepare_store(folder / "large").path
    commit(store, games, [])
    for batch in np.array_split(np.arange(size), 1000):
        some = games.slice(batch[0], len(batch))
        plies = some["plies"].to_numpy()
        values = np.random.default_rng(0).integers(-300, 300, plies.sum(), np.int32)
        packed = Readings(np.append(0, plies.cumsum()).astype(np.int32), values).packed(plies, by_side=False)
        add_entry(
            store, with_columns(some, evaluations=packed, evaluated_by=["x"] * len(some)), replace=False
        )
    cost = command_cost(sys.executable, "-c", FOLD, store)
    assert whatwins.sql(store, "SELECT count(evaluated_by) AS games FROM games")["games"][0] == size
    print(
        f"Saving {size:,} games into their part: {cost.cpu_seconds:.1f} CPU s, {cost.peak_megabytes:.0f} MB"
    )


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    with TemporaryDirectory() as name:
        whatwins.ingest(GAMES, store=Path(name, "warm"), max_games=10)  # so that no kernel is left to compile
        share = engine_share(Path(name), *((2, 1000) if quick else (100, 10_000)))
        saving_cost(Path(name), 2000 if quick else 250_000)
    if share < LEAST_SHARE and not quick:
        sys.exit("Missed the target.")


if __name__ == "__main__":
    main()
