"""Every player of a simulated month: what the fit costs beside the import, and how near it is to exact.

`cost` runs `momentum` with its default models, `luck` among them. `accuracy` sets the approximation beside
the sampler: on a million games, where `auto` first chooses it, and on real contests.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import SHARED_DATA, WHATWINS, Cost, arguments, command_cost, cpu_seconds
from benchmarks.ranking import TABLES
from tests.simulated_history import simulated_history
from whatwins.api.loading import open_selection
from whatwins.sources.simulation.world import World
from whatwins.stats.hierarchical import Sampling
from whatwins.stats.runs import place_in_run
from whatwins.studies.momentum.contests.league import load_contests
from whatwins.studies.momentum.contests.models import league_regression
from whatwins.studies.momentum.fit import Fit, approximate_fit, estimable, fit
from whatwins.studies.momentum.models import Model, Regression, build_regression

MOST_IMPORTS, MOST_MEGABYTES, LARGEST_GAP = 3, 2e9 / 2**20, 0.25
SHORTEST, LONGEST = 30, 300
MONTH = ["--shape", "month", "--world", "lasting-momentum", "--pairing-spread", "120"]


def month_file(folder: Path, games: int) -> Path:
    """One that is already in `folder` is used."""
    file = folder / f"month-{games}.pgn.zst"
    if not file.exists():
        command_cost(*WHATWINS, "simulate", "-o", file, "--games", games, *MONTH)
    return file


def month_costs(folder: Path, games: int) -> tuple[Cost, Cost]:
    """Of the import, and of the study."""
    file = month_file(folder, games)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        store = Path(scratch) / "store"
        imported = command_cost(*WHATWINS, "import", file, "--store", store)
        return imported, command_cost(*WHATWINS, "momentum", store, "--memory", "2GB", "--format", "json")


def cost(folder: Path, sizes: list[int]) -> bool:
    month_costs(folder, 20_000)  # compiles
    for games in sizes:
        imported, studied = month_costs(folder, games)
        imports = studied.cpu_seconds / imported.cpu_seconds
        print(
            f"{games:12,} games: import {imported.cpu_seconds:.0f} CPU s; momentum "
            f"{studied.cpu_seconds:.0f} CPU s ({imports:.2f} imports), {studied.peak_megabytes:,.0f} MB",
            flush=True,
        )
    return imports <= MOST_IMPORTS and studied.peak_megabytes < MOST_MEGABYTES


def population_terms(fitted: Fit) -> np.ndarray:
    terms = estimable(fitted.population() | fitted.adjustments())
    return np.column_stack([samples.ravel() for samples in terms.values()])


def regressions(quick: bool) -> Iterator[tuple[str, Regression]]:
    """Many players; just enough for `auto` to approximate, with ever fewer games; and real contests."""
    world = World(form=70, momentum=0.1, momentum_spread=0.15)
    players = 2 * (30_000 if quick else 1_000_000) // (SHORTEST + LONGEST)
    history = simulated_history(world, players, LONGEST)
    careers = np.random.default_rng(0).integers(SHORTEST, LONGEST, players, endpoint=True)
    history = history.take(place_in_run(history.starts_player) < careers[history.player])
    for name in ("paper", "session", "adjusted", "strict"):
        yield f"{SHORTEST} to {LONGEST} games each", build_regression(history, Model(name))
    if quick:
        return
    for players, games in ((50, 2500), (200, 100), (200, 10), (200, 4), (1000, 4)):
        history = simulated_history(world, players, games)
        yield f"{games} games each", build_regression(history, Model("strict"))
    for name in ("tennis-atp.csv.zst", "football.csv.zst"):
        if (path := SHARED_DATA / "contests" / name).is_file():
            with open_selection([path], TABLES[name], contests=True) as selection:
                yield name, league_regression(load_contests(selection).rated, Model("strict"))


def accuracy(quick: bool) -> bool:
    gaps = []
    print("| Games | Model | Players | Rows | Largest gap, in SDs | Widths | Exact, s | Approximate, s |")
    for name, regression in regressions(quick):
        exact, sampling = cpu_seconds(partial(fit, regression, Sampling(), quiet=True))
        found, passing = cpu_seconds(partial(approximate_fit, regression, Sampling()))
        theirs, ours = population_terms(exact), population_terms(found)
        gaps.append((np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max())
        widths = ours.std(axis=0) / theirs.std(axis=0)
        print(
            f"| {name} | {regression.model.name} | {len(regression.names):,} | {len(regression.rows):,} | "
            f"{gaps[-1]:.2f} | {widths.min():.2f} to {widths.max():.2f} | {sampling:.0f} | {passing:.1f} |",
            flush=True,
        )
    return max(gaps) < LARGEST_GAP


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["cost", "accuracy"])
    parser.add_argument("--games", type=int, nargs="+", help="the months' sizes")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the months here, or use those there")
    options = parser.parse_args()
    missed = []
    if options.only != "cost" and not accuracy(options.quick):
        missed.append("accuracy")
    if options.only != "accuracy":
        sizes = options.games or ([200_000] if options.quick else [3_000_000, 30_000_000])
        with tempfile.TemporaryDirectory() as scratch:
            if not cost(options.keep or Path(scratch), sizes):
                missed.append("cost")
    if missed and not options.quick:
        sys.exit(f"Missed the target for {' and '.join(missed)}")


if __name__ == "__main__":
    main()
