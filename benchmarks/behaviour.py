"""How often the behaviour tables' bands and intervals hold the truth, and how often they find an effect."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.measure import arguments
from tests.simulated_history import as_history, simulated_history
from whatwins.sources.simulation.results import simulate_pool
from whatwins.sources.simulation.world import WORLDS
from whatwins.studies.momentum.behaviour.tables import behaviour

NO_EFFECT = ("constant", "form", "restless", "warm-up", "quitting")


def within(table: pd.DataFrame, band: str) -> pd.Series:
    table = table.dropna(subset=f"{band}_lower")
    return table["excess"].between(table[f"{band}_lower"], table[f"{band}_upper"])


def coverage(tables: dict[str, pd.DataFrame]) -> dict[str, float]:
    hours, differences = tables["hours"].dropna(), tables["behaviour_differences"].dropna()
    holds_zero = (differences["lower"] <= 0) & (differences["upper"] >= 0)
    return {
        "streak rows": within(tables["streaks"], "band").mean(),
        "win-loss": within(tables["streak_contrasts"], "band")[0],
        "win-loss, no form": within(tables["streak_contrasts"], "steady")[0],
        "hours": ((hours["lower"] <= 0) & (hours["upper"] >= 0)).mean(),
        "day quarters": holds_zero[2:].all(),
        "playing on": holds_zero[0],
        "first game": holds_zero[1],
    }


def main() -> None:
    seeds = 3 if arguments(__doc__).parse_args().quick else 100
    restless = WORLDS["restless"]
    cases = {
        **{f"{name}, 1 x 3,000": (WORLDS[name], 1, 3_000) for name in NO_EFFECT},
        "restless, 20 x 1,000": (restless, 20, 1_000),
        "restless, pool of 100": (restless, 100, None),
        "restless + 0.25, 1 x 3,000": (replace(restless, momentum=0.25), 1, 3_000),
        "restless + 0.12, 20 x 1,000": (replace(restless, momentum=0.12), 20, 1_000),
    }
    rows = {}
    for name, (world, players, games_each) in cases.items():
        histories = (
            simulated_history(world, players, games_each, seed)
            if games_each
            else as_history(simulate_pool(world, players, 10_000, seed), players)
            for seed in range(seeds)
        )
        found = [
            coverage(behaviour(history, seed=seed + 1_000).tables) for seed, history in enumerate(histories)
        ]
        rows[name] = pd.DataFrame(found).astype(np.float64).mean()
    print(f"Share inside the band, or whose interval holds zero, over {seeds} seeds")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.0%}".format))


if __name__ == "__main__":
    main()
