"""How often the behaviour tables' bands and intervals hold the truth, and how often they find an effect."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.measure import arguments
from tests.simulated_history import as_history, simulate_pool, simulated_history
from whatwins.result import Found
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.studies.momentum.chess.behaviour import behaviour

NO_EFFECT = ("constant", "form", "restless", "warm-up", "quitting")


def within(table: pd.DataFrame, band: str) -> pd.Series:
    table = table.dropna(subset=f"{band}_lower")
    return table["excess"].between(table[f"{band}_lower"], table[f"{band}_upper"])


def coverage(found: Found) -> dict[str, float]:
    """NaN where the tables decline to give a band or an interval."""
    tables = found.tables
    differences = tables["behaviour_differences"]
    holds_zero = (differences["lower"] * differences["upper"] <= 0).where(differences["lower"].notna())
    last_result = tables["streak_contrasts"][:1]
    return {
        "has a band": last_result["band_lower"].notna().all(),
        "streak rows": within(tables["streaks"], "band").mean(),
        "win-loss": within(last_result, "band").mean(),
        "win-loss, no form": within(last_result, "steady").mean(),
        "playing on": holds_zero[0],
        "no side answer": not found.answers,
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--only", default="", help="the cases whose name holds this text")
    options = parser.parse_args()
    seeds = 3 if options.quick else options.seeds
    restless = WORLDS["restless"]
    cases = {
        **{f"{name}, 1 x 3,000": (WORLDS[name], 1, 3_000) for name in NO_EFFECT},
        "restless, 1 x 400": (restless, 1, 400),
        "restless, 20 x 1,000": (restless, 20, 1_000),
        "restless, pool of 100": (restless, 100, None),
        "new accounts, 300 x 30": (WORLDS["new-accounts"], 300, 30),
        "arenas, pool of 100": (WORLDS["arena"], 100, None),
        "a third in arenas, 3 x 3,000": (World(tournaments=0.3, berserk=0.25), 3, 3_000),
        "restless + 0.25, 1 x 3,000": (replace(restless, momentum=0.25), 1, 3_000),
        "restless + 0.12, 20 x 1,000": (replace(restless, momentum=0.12), 20, 1_000),
    }
    rows = {}
    for name, (world, players, games_each) in cases.items():
        if options.only not in name:
            continue
        histories = (
            simulated_history(world, players, games_each, seed)
            if games_each
            else as_history(simulate_pool(world, players, 10_000, seed), players)
            for seed in range(seeds)
        )
        found = [coverage(behaviour(history, seed=seed + 1_000)) for seed, history in enumerate(histories)]
        rows[name] = pd.DataFrame(found).astype(np.float64).mean()
    print(f"Share inside the band, or whose interval holds zero, over {seeds} seeds")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.0%}".format))


if __name__ == "__main__":
    main()
