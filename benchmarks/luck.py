"""The luck of the pairing where the truth is known: its bias and coverage at lag 1, and when it withholds.

`error` is the mean over seeds of the estimate minus the truth. `bias` is the same with each later result
replaced by its true chance, which takes most of the noise out, and `uncorrected` is that without the
allowance for selective playing on.
"""

import sys
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from benchmarks.measure import arguments
from tests.simulated_history import simulate_histories, simulate_month, simulate_pool
from tests.simulated_pairs import as_player_games
from whatwins.sources.simulation.world import MONTH_TRAITS, WORLDS, World
from whatwins.studies.momentum.chess.luck import effect_of_win, is_balanced, lost_to_stopping
from whatwins.studies.momentum.chess.luck_pairs import Pairs

LARGEST_BIAS, LEAST_SHARE = 0.015, 0.9


class Trial(NamedTuple):
    world: World
    shape: str = "histories"
    sound: bool = True


def trial(name: str, shape: str = "histories", sound: bool = True, **traits: float) -> Trial:
    return Trial(replace(WORLDS[name], rematches=0.3, pairing_spread=120, **traits), shape, sound)


TRIALS = {
    "slow form": trial("slow-form"),
    "fast form": trial("fast-form"),
    "fatigue": trial("fatigue", fatigue=8),
    "stopping in bad form": trial("quitting-on-form"),
    "last game": trial("constant-momentum"),
    "last game, fast form": trial("fast-form", momentum=0.12),
    "last five": trial("lasting-momentum"),
    "whole session": trial("session-momentum"),
    "closed pool": trial("form", "pool", momentum=0.12),
    "month": trial("quitting-on-form", "month", momentum=0.12, **MONTH_TRAITS),
    "paired on form": trial("paired-on-form", sound=False),
    "paired on form, pool": trial("paired-on-form", "pool", sound=False),
}


def one_seed(chosen: Trial, rows: int, seed: int) -> dict[str, float]:
    """A game in a pool or a month is two rows."""
    if chosen.shape == "histories":
        players = rows // 1000
        games = simulate_histories(chosen.world, players, 1000, seed)
    elif chosen.shape == "pool":
        players = rows // 200
        games = simulate_pool(chosen.world, players, rows // 2, seed)
    else:
        players = rows // 60
        games = simulate_month(chosen.world, players, rows // 2, seed)
    seen, chances = as_player_games(games, players, chances=True)
    pairs = Pairs(seen, stretch=rows)
    starts = pairs.starting(pairs.pool_starts, pairs.sequels(1))
    first = pairs.pool_starts[pairs.follows(1)[pairs.pool_starts]]
    found = effect_of_win(pairs.paired(first, 1), starts)
    quiet = effect_of_win(pairs.paired(first, 1, later_score=chances[first + 1] - 0.5), starts)
    truth = chosen.world.momentum
    return {
        "error": found.value - truth,
        "std_error": found.std_error,
        "covered": found.lower <= truth <= found.upper,
        "withheld": not is_balanced(starts),
        "bias": quiet.value - truth,
        "uncorrected": quiet.value - lost_to_stopping(starts, 1)[0] - truth,
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("worlds", nargs="*", help=f"any of: {', '.join(TRIALS)}")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--rows", type=int, default=200_000)
    options = parser.parse_args()
    seeds, rows = (2, 100_000) if options.quick else (options.seeds, options.rows)
    missed = []
    for number, (name, chosen) in enumerate(TRIALS.items()):
        if options.worlds and name not in options.worlds:
            continue
        # Its two sides share their games, so a seed says less there.
        repeats = 4 * seeds if chosen.shape == "pool" and chosen.sound else seeds
        found = pd.DataFrame([one_seed(chosen, rows, 1000 * number + seed) for seed in range(repeats)])
        mean, doubt = found.mean(), found.sem()
        print(
            f"{name:22} truth {chosen.world.momentum:.2f}  error {mean['error']:+.3f} "
            f"({doubt['error']:.3f})  bias {mean['bias']:+.3f} ({doubt['bias']:.3f})  "
            f"uncorrected {mean['uncorrected']:+.3f}  "
            f"standard error {mean['std_error']:.3f}  covered {mean['covered']:.0%}  "
            f"withheld {mean['withheld']:.0%}",
            flush=True,
        )
        accurate = abs(mean["error"]) <= LARGEST_BIAS and mean["covered"] >= LEAST_SHARE
        if not (accurate if chosen.sound else mean["withheld"] >= LEAST_SHARE):
            missed.append(name)
    if missed and not options.quick:
        sys.exit(f"Missed the target in: {', '.join(missed)}")


if __name__ == "__main__":
    main()
