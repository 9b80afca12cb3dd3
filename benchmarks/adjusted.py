"""Is the adjusted estimate right when the truth is known? Bias, coverage, lasting effects and power.

python -m benchmarks.adjusted [--quick]
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.measure import arguments
from tests.simulated_history import simulated_history
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.hierarchical import Sampling, fit_mode
from whatwins.studies.momentum.chess.measure import Games, earlier_slopes
from whatwins.studies.momentum.chess.screening import Screening
from whatwins.studies.momentum.fit import fit
from whatwins.studies.momentum.models import Model, build_regression
from whatwins.studies.momentum.tables import checks_table, comparison_row

NAMES = ("constant", "form", "restless", "constant-momentum", "restless-momentum")
MOST_BIAS, LEAST_COVERAGE, MOST_WIDTH = 0.015, 0.9, 1.5


def estimates(world: World, shape: tuple[int, int], seeds: Iterable[int], draws: int):
    """A row for each seed: the adjusted effect of one result, the lag check, and the paper's slope."""
    rows = []
    for seed in seeds:
        history = simulated_history(world, *shape, seed)
        regression = build_regression(history, Model("adjusted"))
        row = comparison_row(fit(regression, Sampling(draws, seed=seed), quiet=True)).iloc[0]
        unscreened = Games(history, Screening(history, None, None, pd.DataFrame()), Sampling())
        check = checks_table(earlier_slopes(unscreened, regression.model)).iloc[0]
        paper = fit_mode(build_regression(history, Model("paper")).design()).means[1]
        rows.append(
            {
                **row[["estimate", "lower", "upper", "detectable_elo"]],
                "truth": world.momentum,
                "paper": paper,
                "lag": check["estimate"],
                "lag_fails": check["lower"] > 0 or check["upper"] < 0,
            }
        )
    return pd.DataFrame(rows)


def mark(met: bool) -> str:
    return "met" if met else "MISSED"


def bias(shape: tuple[int, int], seeds: int) -> None:
    print(f"Bias: {shape[0]} players x {shape[1]:,} games, mean of {seeds} seeds (target {MOST_BIAS})")
    print(f"{'world':<20}{'truth':>7}{'paper':>8}{'adjusted':>10}{'s.e.':>7}{'lag two':>9}")
    for number, name in enumerate(NAMES):
        runs = estimates(WORLDS[name], shape, range(number * seeds, (number + 1) * seeds), draws=400)
        mean = runs.mean()
        print(
            f"{name:<20}{mean['truth']:>7.2f}{mean['paper']:>+8.3f}{mean['estimate']:>+10.3f}"
            f"{runs['estimate'].sem():>7.3f}{mean['lag']:>+9.3f}  "
            + mark(abs(mean["estimate"] - mean["truth"]) <= MOST_BIAS),
            flush=True,
        )


def coverage(shape: tuple[int, int], each: int) -> None:
    print(f"\nCoverage: {each * len(NAMES)} worlds of {shape[0]} players x {shape[1]:,} games")
    print(f"{'world':<20}{'covered':>8}{'width':>7}{'bias':>8}{'lag check fails':>17}")
    by_world = {
        name: estimates(WORLDS[name], shape, range(1000 + number * each, 1000 + (number + 1) * each), 2000)
        for number, name in enumerate(NAMES)
    }
    by_world = {
        name: runs.assign(noise=runs["estimate"] - runs["estimate"].mean()) for name, runs in by_world.items()
    }
    for name, runs in {**by_world, "all": pd.concat(by_world.values())}.items():
        covered = runs["truth"].between(runs["lower"], runs["upper"]).mean()
        spread = np.sqrt((runs["noise"] ** 2).mean() * each / (each - 1))
        width = (runs["upper"] - runs["lower"]).mean() / (2 * 1.96 * spread)
        error = (runs["estimate"] - runs["truth"]).mean()
        print(f"{name:<20}{covered:>8.1%}{width:>7.2f}{error:>+8.3f}{runs['lag_fails'].mean():>17.1%}")
    print(f"Coverage at least {LEAST_COVERAGE:.0%}: {mark(covered >= LEAST_COVERAGE)}")
    print(f"Width at most {MOST_WIDTH} times what the spread requires: {mark(width <= MOST_WIDTH)}")


def lasting(shape: tuple[int, int], seeds: int) -> None:
    print(f"\nLasting effects: 0.12 for each of the last N results, mean of {seeds} seeds")
    print(f"{'world':<20}{'N':>2}{'adjusted':>10}{'s.e.':>7}{'lag two':>9}{'check fails':>13}")
    for name in ("constant-momentum", "restless-momentum"):
        for lasts in (3, 5):
            world = replace(WORLDS[name], momentum_lasts=lasts)
            runs = estimates(world, shape, range(2000, 2000 + seeds), draws=400)
            print(
                f"{name:<20}{lasts:>2}{runs['estimate'].mean():>+10.3f}{runs['estimate'].sem():>7.3f}"
                f"{runs['lag'].mean():>+9.3f}{runs['lag_fails'].mean():>13.0%}",
                flush=True,
            )


def power(shapes: Iterable[tuple[int, int]], seeds: int) -> None:
    print(f"\nPower: plant what null fits say that they could show, in {seeds} restless worlds (claim: 80%)")
    for shape in shapes:
        null = estimates(WORLDS["restless"], shape, range(3000, 3000 + seeds // 4), draws=1000)
        claimed = null["detectable_elo"].mean() * LOG_ODDS_PER_ELO
        runs = estimates(
            replace(WORLDS["restless"], momentum=claimed), shape, range(4000, 4000 + seeds), 1000
        )
        print(f"{shape[0]:>3} x {shape[1]:<7,}{claimed:>6.3f} shown in {(runs['lower'] > 0).mean():.0%}")


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    large = (10, 2000) if quick else (50, 10_000)
    bias(large, 2 if quick else 10)
    coverage((20, 1000), 2 if quick else 40)
    lasting(large, 2 if quick else 10)
    power([(1, 5000), (20, 1000)], 4 if quick else 100)


if __name__ == "__main__":
    main()
