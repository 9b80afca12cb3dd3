"""How often `player` finds a planted difference between groups, or a fall after losses, and a false one."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from benchmarks.measure import arguments
from benchmarks.player import RESTLESS
from tests import simulated_phases
from tests.one_player import Traits, as_history, compared, history_of, play, play_in
from tests.simulated_phases import World
from whatwins.sources.simulation.world import WORLDS
from whatwins.studies.momentum.verdict import Claim
from whatwins.studies.player import streaks

FALSE_AT_MOST, FOUND_AT_LEAST = 0.1, 0.8
SEEDS = {"comparison": 40, "phases": 200, "streaks": 200}
CLOCKED = World(form=70, misrating=75, pace=1)
STEADY = replace(RESTLESS, drift=0)


class Trial(NamedTuple):
    """`claims` takes a seed. Where nothing `is_planted`, a claim is false."""

    claims: Callable[[int], bool]
    is_planted: bool = False


def clear_rows(games: pd.DataFrame, split: str) -> pd.DataFrame:
    """`split` is 'periods', 'clocks' in alternate sessions, or 'eras': a clock in each half."""
    first = ~games["is_second"] if split == "clocks" else games.index < len(games) / 2
    table = compared(as_history(games), first, periods=split == "periods").tables["comparison"]
    if split == "periods" and "strength" in games:
        # Where strength drifts, the periods do differ.
        truth = games["strength"][~first].mean() - games["strength"][first].mean()
        table["is_true"] = (
            (table["measure"] == "strength") & (table["lower"] <= truth) & (truth <= table["upper"])
        )
    return table[table["clear"]]


def any_false(traits: Traits | str, games: int, split: str, seed: int) -> bool:
    played = play_in(WORLDS[traits], games, seed) if isinstance(traits, str) else play(traits, games, seed)
    clear = clear_rows(played, split)
    return len(clear) > (clear["is_true"].sum() if "is_true" in clear else 0)


def finds(measure: str, traits: Traits, games: int, split: str, seed: int) -> bool:
    return measure in set(clear_rows(play(traits, games, seed), split)["measure"])


def finds_later(measure: str, later: Traits, games: int, seed: int) -> bool:
    """In a history whose second half has other traits."""
    first, second = play(STEADY, games // 2, seed), play(later, games // 2, seed + 1_000_000)
    second["seconds"] += first["seconds"].max() - second["seconds"].min() + 86_400
    both = pd.concat([first, second.assign(opponent="later " + second["opponent"])], ignore_index=True)
    return measure in set(clear_rows(both, "periods")["measure"])


def clear_phases(first: World, second: World, seed: int) -> set[str]:
    """In 1,000 games of each, among the other differences of a history that has none."""
    games = as_history(play(STEADY, 200, seed))
    both = [simulated_phases.play(world, 1000, 2 * seed + side) for side, world in enumerate((first, second))]
    table = compared(games, ~games["is_second"], periods=False, checkpoints=both).tables["comparison"]
    return set(table["measure"][table["clear"]])


def warns(traits: Traits, games: int, seed: int) -> bool:
    found = streaks.analyse(history_of(as_history(play(traits, games, seed))), Claim.TOO_FEW, seed)
    return bool(found.tables["streaks"]["worse"].any())


TRIALS = {
    "comparison": {
        "periods, constant, 200 games": Trial(partial(any_false, Traits(), 200, "periods")),
        "periods, form and rematches, 1,000": Trial(partial(any_false, STEADY, 1000, "periods")),
        "periods, the same with drift, 1,000": Trial(partial(any_false, RESTLESS, 1000, "periods")),
        "periods, stops on bad days, 1,000": Trial(
            partial(any_false, "stopping-on-bad-days", 1000, "periods")
        ),
        "clocks, form, rematches and drift, 1,000": Trial(partial(any_false, RESTLESS, 1000, "clocks")),
        "a clock in each half, gains 400 Elo, 1,000": Trial(
            partial(any_false, replace(RESTLESS, growth=400), 1000, "eras")
        ),
        "later half 100 Elo stronger, 1,000": Trial(
            partial(finds, "strength", replace(STEADY, growth=200), 1000, "periods"), True
        ),
        "one clock 100 Elo weaker, 1,000": Trial(
            partial(finds, "strength", replace(RESTLESS, second_clock=100), 1000, "clocks"), True
        ),
        "plays on after 60% of losses, not 81%, 1,000": Trial(
            partial(finds_later, "plays on after loss", replace(STEADY, stop_after_loss=0.4), 1000), True
        ),
        "tilts by 120 Elo in one half, 4,000": Trial(
            partial(finds_later, "tilt", replace(STEADY, tilt=120), 4000), True
        ),
    },
    "phases": {
        "alike, with form and clocks": Trial(lambda seed: bool(clear_phases(CLOCKED, CLOCKED, seed))),
        "one endgame 150 Elo weaker": Trial(
            lambda seed: "endgame" in clear_phases(CLOCKED, replace(CLOCKED, phases=(0, 0, -150)), seed), True
        ),
    },
    "streaks": {
        "constant, 300 games": Trial(partial(warns, Traits(), 300)),
        "constant, 1,000": Trial(partial(warns, Traits(), 1000)),
        "constant, 5,000": Trial(partial(warns, Traits(), 5000)),
        "stops after losses, 1,000": Trial(partial(warns, Traits(stop_after_loss=0.4), 1000)),
        "nearly always stops after a loss, 1,000": Trial(partial(warns, Traits(stop_after_loss=0.8), 1000)),
        "loses 300 Elo, 1,000": Trial(partial(warns, Traits(growth=-300), 1000)),
        "tilts by 80 Elo, 1,000": Trial(partial(warns, Traits(tilt=80), 1000), True),
        "form and rematches, 5,000": Trial(partial(warns, STEADY, 5000), True),
    },
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=TRIALS, help="run one part")
    given = parser.parse_args()
    missed = []
    for part in [given.only] if given.only else TRIALS:
        seeds = 1 if given.quick else SEEDS[part]
        print(f"{part}: of {seeds} seeds, those with a claim")
        for number, (name, trial) in enumerate(TRIALS[part].items()):
            share = sum(trial.claims(1000 * number + seed) for seed in range(seeds)) / seeds
            print(f"  {name:50}{share:5.0%}  {'planted' if trial.is_planted else 'false'}", flush=True)
            if share < FOUND_AT_LEAST if trial.is_planted else share > FALSE_AT_MOST:
                missed.append(name)
    if missed and not given.quick:
        sys.exit(f"Missed the target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
