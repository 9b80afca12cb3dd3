"""What the verdict claims in simulated worlds of chess, where the truth is known.

python -m benchmarks.verdicts [--quick] [--seeds N] [--only TEXT]
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.measure import arguments
from tests.simulated_history import (
    as_history,
    simulate_histories,
    simulate_month,
    simulate_pool,
    simulated_history,
    with_computed_ratings,
)
from tests.verdicts import verdict_row
from whatwins.games.histories import History
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.chess.loading import FEWEST_GAMES

CLAIMS = ("effect", "reverse", "streaky", "none", "too-few", "withheld")
MOST_FALSE, LEAST_FOUND = 0.1, 0.9
DRAWS = 400


class Case(NamedTuple):
    """In a `pool` the players meet each other. `recorded` is what a careless source makes of the games.

    In a `crowd` they do too, but most have few games, and those with `FEWEST_GAMES` are followed.
    Games that are `unrated` get computed ratings.
    """

    name: str
    world: World
    players: int = 20
    games: int = 20_000
    pool: bool = False
    recorded: Callable[[History], History] | None = None
    crowd: bool = False
    unrated: bool = False

    def history(self, seed: int) -> History:
        if self.unrated:
            games = (
                simulate_pool(self.world, self.players, self.games, seed)
                if self.pool
                else simulate_histories(self.world, self.players, self.games // self.players, seed)
            )
            history = as_history(with_computed_ratings(games), self.players)
            history = replace(history, rating_change=np.full(len(history), np.nan))
        elif self.crowd:
            history = as_history(simulate_month(self.world, self.players, self.games, seed), self.players)
            history = history.selecting(np.bincount(history.player)[history.player] >= FEWEST_GAMES)
        elif self.pool:
            history = as_history(simulate_pool(self.world, self.players, self.games, seed), self.players)
        else:
            history = simulated_history(self.world, self.players, self.games // self.players, seed)
        return self.recorded(history) if self.recorded else history


def form(half_life: float, spread: float = 100, **others: float) -> World:
    return World(form=spread, form_half_life=half_life, **others)


def unmarked(history: History) -> History:
    return replace(history, tournament=None, berserk=None)


def sorted_by_winner(history: History) -> History:
    """With times rounded to three minutes, and wins first among those that tie."""
    time = history.time // 180 * 180
    return replace(history, time=time).take(np.lexsort((-history.score, time, history.player)))


def entered_twice(history: History) -> History:
    twice = np.random.default_rng(0).random(len(history)) < 0.25
    doubled = history.take(np.repeat(np.arange(len(history)), 1 + twice))
    return replace(doubled, game=np.arange(len(doubled)))


LONG_SESSIONS = {"play_on_after_win": 0.96, "play_on_after_loss": 0.96}
NO_EFFECT = [
    Case("Form of 100 Elo, half-life 3", form(3)),
    Case("Form of 100 Elo, half-life 3", form(3), players=1),
    Case("Form of 100 Elo, half-life 10", form(10)),
    Case("Form of 100 Elo, half-life 1", form(1), players=4),
    Case("Form of 150 Elo, half-life 2, long sessions", form(2, 150, **LONG_SESSIONS), players=4),
    Case("Form of 100 Elo, half-life 3", form(3), 50, 200_000),
    Case("Fatigue of 5 Elo a game", WORLDS["fatigue"]),
    Case("Constant strength", WORLDS["constant"], players=1),
    Case("Form, drift and rematches", WORLDS["restless"]),
    Case("Warm-up of 100 Elo over 3 games", World(warm_up=100, warm_up_games=3), players=4),
    Case("Stopping after losses and in bad form", WORLDS["quitting-on-form"]),
    Case("Arenas", WORLDS["arena"], players=200, pool=True),
    Case("Arenas, not marked as such", WORLDS["arena"], players=200, pool=True, recorded=unmarked),
    Case("A third in arenas, not marked", World(tournaments=0.3, berserk=0.25), recorded=unmarked),
    Case("New accounts of 30 games", WORLDS["new-accounts"], players=700, games=21_000),
    Case("Rounded times, sorted by winner", WORLDS["form"], players=4, recorded=sorted_by_winner),
    Case("A quarter of the games entered twice", WORLDS["form"], players=4, recorded=entered_twice),
    Case("A crowd, constant", WORLDS["constant"], 1000, 5000, crowd=True),
    Case("A crowd, with form", form(3), 1000, 5000, crowd=True),
    Case("A crowd that stops after losses", WORLDS["stopping-after-losses"], 1000, 5000, crowd=True),
    Case("Mostly in arenas", World(tournaments=0.8, berserk=0.25), players=1, games=1500),
    Case("Unrated club, constant", WORLDS["constant"], 30, 5000, pool=True, unrated=True),
    Case(
        "Unrated club, with form, drift and rematches", WORLDS["restless"], 30, 5000, pool=True, unrated=True
    ),
    Case("Unrated crowd, with form", form(3), 300, 5000, pool=True, unrated=True),
    Case("Unrated history, with form, drift and rematches", WORLDS["restless"], 1, 3000, unrated=True),
]
ONE_GAME = [
    Case("The last game is worth 0.15", World(momentum=0.15), 50, 200_000),
    Case("A crowd whose last game is worth 0.6", World(momentum=0.6), 1000, 5000, crowd=True),
    Case("Unrated club whose last game is worth 0.6", World(momentum=0.6), 30, 5000, pool=True, unrated=True),
]
LASTING = [
    Case("Each of the last five is worth 0.15", World(momentum=0.15, momentum_lasts=5), 50, 200_000),
    Case("Each of the last five is worth 0.15", World(momentum=0.15, momentum_lasts=5)),
]


def meets_target(case: Case, shares: dict[str, float]) -> bool:
    if case in NO_EFFECT:
        return shares["effect"] + shares["reverse"] <= MOST_FALSE
    return shares["effect"] >= LEAST_FOUND if case in ONE_GAME else shares["none"] == 0


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--only", default="", help="the cases whose name and size hold this text")
    options = parser.parse_args()
    seeds = 1 if options.quick else options.seeds
    missed = False
    print(f"| World | Players | Games | {' | '.join(CLAIMS)} | Mean estimate | Target |")
    for case in [*ONE_GAME, *LASTING, *NO_EFFECT]:
        label = f"{case.name} | {case.players} | {case.games:,}"
        if options.only not in label:
            continue
        played = case._replace(games=case.games // 10) if options.quick else case
        rows = [verdict_row(played.history(seed), Sampling(DRAWS, seed=seed)) for seed in range(seeds)]
        counts = Counter(row["claim"] for row in rows)
        met = meets_target(case, {claim: counts[claim] / seeds for claim in CLAIMS})
        estimates = [row["estimate"] for row in rows if row["claim"] != "withheld"]
        mean = f"{np.mean(estimates):+.3f}" if estimates else ""
        cells = " | ".join(str(counts[claim]) for claim in CLAIMS)
        print(f"| {label} | {cells} | {mean} | {'met' if met else 'MISSED'} |", flush=True)
        missed |= not met
    if missed and not options.quick:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
