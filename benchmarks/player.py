"""How often `player` finds what was planted, and how often its page claims what is not there."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

import whatwins
from benchmarks.measure import run_parts
from tests.one_player import OPENINGS, Traits, as_history, play, play_in, tables_of
from whatwins.sources.simulation.world import WORLDS as SIMULATED

Tables = dict[str, pd.DataFrame]

RESTLESS = Traits(form=70, drift=4, misrating=75, rematches=0.4)
WORLDS = {
    "constant": Traits(),
    "form": Traits(form=70),
    "form, drift, rematches": RESTLESS,
    "the same, an opening for each session": replace(RESTLESS, habit=0.7),
    "the same, stops when losing": replace(RESTLESS, stop_after_loss=0.26, stop_after_win=0.12),
    "the same, gains 600 Elo as openings change": replace(RESTLESS, growth=600, eras=True),
}
FOUND_AT_LEAST, NAMED_AT_MOST = 0.9, 0.1
# In none of these does any set of games, or any period, differ from another.
MISLEADING = ("never-resigns", "opponents-resign-sooner", "stopping-on-bad-days", "arenas-then-pool")
SEEDS = 40


def finds_warm_up(tables: Tables) -> bool:
    return "First game of a session" in set(tables["leaks"]["name"])


def finds_fatigue(tables: Tables) -> bool:
    leaks, strengths = set(tables["leaks"]["name"]), set(tables["strengths"]["name"])
    early = {"First game of a session", "Games 2 to 4 of a session"}
    return "Long sessions, from game 11" in leaks or bool(early & strengths)


def finds_the_late_hours(tables: Tables) -> bool:
    return bool(tables["leaks"]["name"].str.match("Games from 2[0-3]:00").any())


def finds_improvement(tables: Tables) -> bool:
    return bool(tables["progress"]["lower"].iloc[0] > 0)


class Planted(NamedTuple):
    """The sizes are such that the effect is sometimes missed, so that a loss of power would show.

    `at_least` is four seeds fewer than a search finds that allows for neither stopping nor the opposition.
    """

    games: Callable[[int], pd.DataFrame]
    is_found: Callable[[Tables], bool]
    at_least: int


def simulated(world: str, games: int, **traits: float) -> Callable[[int], pd.DataFrame]:
    return lambda seed: play_in(replace(SIMULATED[world], **traits), games, seed)


def played(games: int, **traits: float) -> Callable[[int], pd.DataFrame]:
    return lambda seed: play(replace(Traits(), **traits), games, seed)


PLANTED = {
    "warm-up": Planted(simulated("warm-up", 8_000), finds_warm_up, 26),
    "warm-up, with form": Planted(simulated("warm-up", 8_000, form=70), finds_warm_up, 20),
    "warm-up, stops after losses": Planted(
        simulated("stopping-after-losses", 8_000, warm_up=40), finds_warm_up, 25
    ),
    "warm-up, stops on bad days": Planted(
        simulated("stopping-on-bad-days", 8_000, warm_up=60), finds_warm_up, 36
    ),
    "fatigue": Planted(simulated("fatigue", 8_000), finds_fatigue, 35),
    "fatigue, with form": Planted(simulated("fatigue", 8_000, form=70), finds_fatigue, 35),
    "fatigue, stops after losses": Planted(simulated("quitting", 8_000, fatigue=5), finds_fatigue, 24),
    "fatigue, stops on bad days": Planted(
        simulated("stopping-on-bad-days", 8_000, fatigue=5), finds_fatigue, 35
    ),
    "fatigue, stops on good days": Planted(
        simulated("stopping-on-bad-days", 8_000, fatigue=5, play_on_by_form=-1), finds_fatigue, 36
    ),
    "planned-sessions": Planted(simulated("planned-sessions", 2_000), finds_fatigue, 35),
    "a bad hour": Planted(played(8_000, form=70, late_night=50), finds_the_late_hours, 29),
    "improving": Planted(played(1_000, form=70, growth=200), finds_improvement, 33),
}


def extremes(played: pd.DataFrame, named: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    tables = tables_of(as_history(played, named=named))
    return tables["leaks"], tables["strengths"]


def trial(traits: Traits, games: int, seed: int) -> dict[str, float]:
    """Odd seeds have no opening names, and each opening takes its turn as the weak one."""
    named, weak = seed % 2 == 0, list(OPENINGS)[seed // 2 % len(OPENINGS)]
    leaks, strengths = extremes(play(traits, games, seed), named)
    outcome = {
        "none planted: a leak": len(leaks) > 0,
        "a leak or a strength": len(leaks) + len(strengths) > 0,
    }
    played = play(replace(traits, weak_opening=weak), games, 1_000_000 + seed)
    leaks, _ = extremes(played, named)
    colour, line = OPENINGS[weak]
    outcome["planted: first leak"] = False
    if len(leaks):
        first = leaks.iloc[0]
        moves = " ".join(word for word in first["name"].split() if not word[0].isdigit())
        same_games = (first["colour"], first["games"]) == (colour, (played["opening"] == weak).sum())
        if same_games and (first["name"] == weak or line.startswith(moves)):
            outcome |= {"planted: first leak": True, "its Elo": first["elo"], "unshrunk": first["raw_elo"]}
    return outcome


def weak_openings(quick: bool) -> Iterator[str]:
    seeds, games = (2, 3_000) if quick else (SEEDS, 12_000)
    table = pd.DataFrame(
        {
            name: pd.DataFrame([trial(traits, games, 1000 * number + seed) for seed in range(seeds)])
            .astype(float)
            .mean()
            for number, (name, traits) in enumerate(WORLDS.items())
        }
    ).T
    print(f"{seeds} seeds of {games:,} games; the planted opening is 90 Elo weaker")
    print(table.to_string(float_format="{:.2f}".format))
    missed = (table["planted: first leak"] < FOUND_AT_LEAST) | (table["a leak or a strength"] > NAMED_AT_MOST)
    yield from table.index[missed]


def claims(world: str, games: int, seed: int) -> dict[str, bool]:
    """What the whole page says of games with moves and clocks. A cost is any other interval that misses 0."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "games.pgn"
        whatwins.simulate(
            path, games=games, players=1, shape="histories", world=world, moves="irrelevant", seed=seed
        )
        tables = whatwins.player(path, jobs=1, engine="none").tables

    def excludes_zero(name: str) -> bool:
        return bool(((tables[name]["lower"] > 0) | (tables[name]["upper"] < 0)).any())

    in_elo = {name for name, table in tables.items() if "elo" in table} - {"verdict", "progress"}
    made = {
        "a leak or a strength": len(tables["leaks"]) + len(tables["strengths"]) > 0,
        "or another cost": any(map(excludes_zero, in_elo)),
        "a trend": excludes_zero("progress"),
    }
    return made | {"any": any(made.values())}


def false_claims(quick: bool) -> Iterator[str]:
    seeds, sizes = (1, [500]) if quick else (SEEDS, [1_000, 5_000])
    table = pd.DataFrame(
        {
            f"{world}, {games:,} games": pd.DataFrame(
                claims(world, games, seed) for seed in range(seeds)
            ).sum()
            for world in MISLEADING
            for games in sizes
        }
    ).T
    print(f"Of {seeds} seeds, those with a false claim\n{table.to_string()}")
    yield from table.index[table["any"] > NAMED_AT_MOST * seeds]


def other_effects(quick: bool) -> Iterator[str]:
    seeds = 1 if quick else SEEDS
    print(f"Of {seeds} seeds, those in which the planted effect is named")
    for name, planted in PLANTED.items():
        found = sum(planted.is_found(tables_of(as_history(planted.games(seed)))) for seed in range(seeds))
        print(f"{name:30}{found:3}   (target {planted.at_least})")
        if found < planted.at_least:
            yield name


def main() -> None:
    parts = {"openings": weak_openings, "false-claims": false_claims, "effects": other_effects}
    run_parts(__doc__, parts)


if __name__ == "__main__":
    main()
