"""Does the number of games that the verdict asks for give an 80% chance of showing the effect?

A small sample with no effect gives the number. That many new games are then simulated, with the effect.

python -m benchmarks.games_needed [--quick] [--seeds N] [--first-seed N] [--only TEXT]
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.contests import evidence_from
from benchmarks.measure import arguments
from tests.simulated_history import simulated_history
from tests.simulated_leagues import LeagueWorld, simulate_league
from tests.verdicts import verdict_row
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.tables import verdict_table
from whatwins.studies.momentum.verdict import decide
from whatwins.studies.momentum.words import CONTESTS

LEAST_SHOWN, MOST_SHOWN = 0.7, 0.9
DRAWS = 400
_OTHER_GAMES = 1_000_000  # added to a seed


class Case(NamedTuple):
    """The small sample has `games` among `players`, and asks about an effect of `points`."""

    name: str
    world: World | LeagueWorld
    players: int
    games: int
    points: float

    def verdict(self, players: int, games: int, effect: float, seed: int) -> dict[str, Any]:
        if isinstance(self.world, World):
            history = simulated_history(replace(self.world, momentum=effect), players, games // players, seed)
            return verdict_row(history, Sampling(DRAWS, seed=seed), self.points)
        sizes = {"contestants": players, "contests": games}
        world = replace(self.world, after_win=effect / 2, after_loss=-effect / 2, **sizes)
        evidence, _ = evidence_from(simulate_league(world, seed).head(games), seed)
        return verdict_table({evidence: decide(evidence)}, self.points, CONTESTS).iloc[0].to_dict()

    def trial(self, seed: int) -> tuple[int, int, str] | None:
        """The players and games asked for, and the claim from so many. None if no number is given."""
        small = self.verdict(self.players, self.games, 0, seed)
        if pd.isna(games := small["games_needed"]):
            return None
        players = self.players if pd.isna(small["players_needed"]) else small["players_needed"]
        effect = 4 * math.atanh(self.points / 100)
        return players, games, self.verdict(players, games, effect, seed + _OTHER_GAMES)["claim"]


SHORT_SESSIONS = World(play_on_after_win=0.6, play_on_after_loss=0.6)
CASES = [
    Case("Chess, constant strength", World(), 1, 500, 5),
    Case("Chess, constant strength", World(), 1, 500, 2.5),
    Case("Chess, constant strength", World(), 1, 200, 15),
    Case("Chess, restless", WORLDS["restless"], 1, 500, 5),
    Case("Chess, short sessions", SHORT_SESSIONS, 1, 500, 10),
    Case("Chess, the rough guide", World(), 1, 40, 10),
    Case("Chess, players alike", World(), 4, 1200, 5),
    Case("Chess, players alike", World(), 2, 4000, 5),
    Case("Chess, restless players", WORLDS["restless"], 20, 2000, 5),
    Case("Chess, own effects with a spread of 0.3", World(momentum_spread=0.3), 5, 10_000, 5),
    Case("League, random pairing", LeagueWorld(), 16, 300, 10),
    Case("League, random pairing", LeagueWorld(), 64, 300, 10),
    Case("League, random pairing", LeagueWorld(), 64, 1000, 5),
    Case("League, strengths far apart", LeagueWorld(spread=2), 16, 300, 10),
    Case("League, Swiss", LeagueWorld("swiss"), 32, 500, 10),
    Case("League, knock-outs", LeagueWorld("knock-out"), 32, 500, 20),
    Case("League, the rough guide", LeagueWorld(), 16, 12, 10),
]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the cases whose name and size hold this text")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + (1 if options.quick else options.seeds))
    missed = False
    print("| World | Players | Games | Points | Players asked | Games asked (10% to 90%) | Shown | Target |")
    for case in CASES:
        label = f"{case.name} | {case.players} | {case.games:,} | {case.points:g}"
        if options.only not in label or not (trials := list(filter(None, map(case.trial, seeds)))):
            continue
        players, games, claims = zip(*trials, strict=True)
        low, middle, high = np.quantile(games, [0.1, 0.5, 0.9], method="nearest")
        shown = claims.count("effect")
        met = LEAST_SHOWN <= shown / len(trials) <= MOST_SHOWN
        asked = f"{np.median(players):,.0f} | {middle:,} ({low:,} to {high:,})"
        print(f"| {label} | {asked} | {shown} of {len(trials)} | {'met' if met else 'MISSED'} |", flush=True)
        missed |= not met
    if missed and not options.quick:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
