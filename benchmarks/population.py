"""Every player of a simulated month: what the fit costs beside the import, and how near it is to exact.

`cost` runs `momentum` with its default models, `luck` among them. `accuracy` sets the approximation beside
the sampler on a million games of players with 30 to 300 each.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import WHATWINS, Cost, arguments, command_cost, cpu_seconds
from tests.simulated_history import simulated_history
from whatwins.sources.simulation.world import World
from whatwins.stats.hierarchical import Posterior, Sampling, sample
from whatwins.stats.hierarchical.approximation import approximate, reduce_players
from whatwins.stats.hierarchical.design import scale_prior
from whatwins.stats.runs import place_in_run
from whatwins.studies.momentum.models import Model, build_regression

MOST_IMPORTS, MOST_MEGABYTES, LARGEST_GAP = 3, 2000, 0.25
SHORTEST, LONGEST = 30, 300
MONTH = ["--shape", "month", "--world", "lasting-momentum", "--pairing-spread", "120"]


def month_costs(folder: Path, games: int) -> tuple[Cost, Cost]:
    """Of the import, and of the study. A file of games that is already in `folder` is used."""
    file = folder / f"month-{games}.pgn.zst"
    if not file.exists():
        command_cost(*WHATWINS, "simulate", "-o", file, "--games", games, *MONTH)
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


def population_terms(posterior: Posterior) -> np.ndarray:
    draws = np.concatenate([posterior.means, posterior.shared, posterior.scales, posterior.correlations], -1)
    draws = draws.reshape(-1, draws.shape[-1])
    return draws[:, np.ptp(draws, axis=0) > 0]


def accuracy(games: int) -> bool:
    players = 2 * games // (SHORTEST + LONGEST)
    history = simulated_history(World(form=70, momentum=0.1, momentum_spread=0.15), players, LONGEST)
    careers = np.random.default_rng(0).integers(SHORTEST, LONGEST, players, endpoint=True)
    history = history.take(place_in_run(history.starts_player) < careers[history.player])
    prior, gaps = scale_prior("half-normal", 1), []
    for name in ("paper", "session", "adjusted", "strict"):
        design = build_regression(history, Model(name)).design()

        def reduce(guess, design=design):
            return reduce_players(design, guess, prior)

        shared = design.shared_covariates.shape[1]
        exact, sampling = cpu_seconds(lambda design=design: sample(design, Sampling(), quiet=True))
        found, passing = cpu_seconds(
            lambda reduce=reduce, shared=shared: approximate([reduce], 2, shared, 4000)
        )
        theirs, ours = population_terms(exact), population_terms(found.posterior)
        gaps.append((np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max())
        widths = ours.std(axis=0) / theirs.std(axis=0)
        print(
            f"{name:9} {len(design.player):,} rows: largest gap {gaps[-1]:.2f} standard deviations, widths "
            f"{widths.min():.2f} to {widths.max():.2f}; exact {sampling:.0f} s, approximate {passing:.0f} s",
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
    if options.only != "cost" and not accuracy(30_000 if options.quick else 1_000_000):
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
