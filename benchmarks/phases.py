"""Whether "Where do my points go?" finds what is there and nothing else: in real histories, and in worlds
where the truth is known. The real histories need Stockfish and Fairy-Stockfish."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import SHARED_DATA, run_parts
from tests.simulated_phases import World, play, played_in, with_random_sides, with_sides
from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import open_engine
from whatwins.studies.player.moves.checkpoints import Checkpoints, checkpoints_of
from whatwins.studies.player.moves.phase_steps import PARTS, steps_of
from whatwins.studies.player.moves.phases import table_of
from whatwins.studies.player.settings import USUAL_NODES

OTHER_HISTORIES = (
    *("formats/chesscom*", "formats/lichess-2016*", "formats/lichess-analysed*", "formats/lichess-api*"),
    *("variants/antichess*", "variants/eight-variants*"),
)
FALSE_AT_MOST, FOUND_AT_LEAST, AGREEMENT_AT_LEAST = 0.1, 0.9, 0.6
# Of the differences between halves, in standard errors. It is 1 if the intervals are right.
SPREAD_AT_MOST = 1.2

RESTLESS = World(form=50, misrating=60, pace=1)
# Each world, and the parts in which its player differs from the opponents, with their signs.
WORLDS = {
    "no difference": (RESTLESS, {}),
    "30 opponents": (replace(RESTLESS, opponents=30), {}),
    "always stronger": (World(gap=210, gaps=180, misrating=120), {}),
    "always paired upwards": (World(gap=-150, gaps=40, misrating=40), {}),
    "always White": (World(white=1), {}),
    "weak endgame": (World((0, 0, -150)), {"endgame": -1}),
    "good opening, weak endgame": (World((150, 0, -150), engine_scale=2), {"opening": 1, "endgame": -1}),
    "slow": (replace(RESTLESS, pace=1.2), {"clock": -1}),
    "fast": (replace(RESTLESS, pace=0.8), {"clock": 1}),
    "berserk": (replace(RESTLESS, berserk=0.3), {"clock": -1}),
}


def checkpoints_in(path: Path) -> Checkpoints:
    played = played_in(path)
    with open_engine("auto", played.variant, 1) as engine:
        if isinstance(engine, NoEngine):
            sys.exit(engine.reason)
        return checkpoints_of(played, engine, USUAL_NODES)


def parts_at(checkpoints: Checkpoints) -> pd.DataFrame:
    return table_of(steps_of(checkpoints), are_chosen=checkpoints.are_chosen).set_index("phase")


def of_the_stronger_side(checkpoints: Checkpoints) -> list[float]:
    """In standard errors. The player is that side in half of the games, so their own traits cancel."""
    games = checkpoints.games[checkpoints.games["gap"] != 0]
    sides = games.groupby(games["gap"] > 0)
    games = sides.tail(min((games["gap"] > 0).sum(), (games["gap"] < 0).sum()))
    if len(games) < 200:
        return []
    steps = steps_of(with_sides(replace(checkpoints, games=games), np.sign(games["gap"])))
    return [part.value / part.std_error for part in steps.parts_beyond_their_shares().values()]


def real_histories(quick: bool) -> Iterator[str]:
    paths = [path for pattern in ("histories/*", *OTHER_HISTORIES) for path in SHARED_DATA.glob(pattern)]
    if not paths:
        sys.exit(f"There are no real histories in {SHARED_DATA}.")
    paths = sorted(paths, key=lambda path: path.stat().st_size if quick else path.name)
    paths, seeds = ([path for path in paths if path.is_file()][:2], 2) if quick else (paths, 20)
    rows, halves, stronger = [], [], []
    for number, path in enumerate(paths):
        checkpoints = checkpoints_in(path)
        parts, games = parts_at(checkpoints), checkpoints.games
        false = [
            parts_at(with_random_sides(checkpoints, 100 * number + seed))["clear"].any()
            for seed in range(seeds)
        ]
        # Each half has fits of its own.
        odd, even = (parts_at(replace(checkpoints, games=games.iloc[first::2])) for first in (0, 1))
        halves.append(odd.join(even.add_suffix("_even"), how="inner"))
        stronger += of_the_stronger_side(checkpoints)
        shown = parts["elo"].map("{:+.0f}".format) + np.where(parts["clear"], "*", " ")
        clear = {
            "a part": parts["clear"].any(),
            "a phase": parts["clear"].drop("clock", errors="ignore").any(),
        }
        rows.append({"games": len(games), **shown, **clear, "false": np.mean(false)})
    table, both = pd.DataFrame(rows), pd.concat(halves)
    print(
        f"Elo, with a star where it is clear. `false` is the share of {seeds} seeds of random sides with one"
    )
    print(table.to_string(na_rep=""))
    print(f"Of {len(table)}, {table['a part'].sum()} have a clear part, and {table['a phase'].sum()} a phase")
    print(f"With random sides, {table['false'].mean():.1%} of seeds have one (at most {FALSE_AT_MOST:.0%})")
    if table["false"].mean() > FALSE_AT_MOST:
        yield "random sides"
    spread = np.sqrt(np.mean(np.square(stronger)))
    print(
        f"With the higher-rated side as the player, {len(stronger)} parts are {spread:.2f} standard errors "
        f"from their shares of the whole (at most {SPREAD_AT_MOST})"
    )
    if spread > SPREAD_AT_MOST:
        yield "the higher-rated side"
    for name, some in {"All parts": both, "The phases alone": both.drop("clock", errors="ignore")}.items():
        agreement = some["elo"].corr(some["elo_even"])
        differences = (some["elo"] - some["elo_even"]) / np.hypot(some["std_error"], some["std_error_even"])
        spread = np.sqrt((differences**2).mean())
        print(
            f"{name}, odd against even games: r = {agreement:.2f} in {len(some)} pairs (at least "
            f"{AGREEMENT_AT_LEAST}); they differ by {spread:.2f} standard errors (at most {SPREAD_AT_MOST})"
        )
        if agreement < AGREEMENT_AT_LEAST or spread > SPREAD_AT_MOST:
            yield f"odd against even games ({name.lower()})"


def simulated_worlds(quick: bool) -> Iterator[str]:
    seeds, games = (2, 500) if quick else (60, 1500)
    rows = {}
    for number, (name, (world, truth)) in enumerate(WORLDS.items()):
        tables = [parts_at(play(world, games, 1000 * number + seed)) for seed in range(seeds)]
        elo = pd.DataFrame([table["elo"] for table in tables])
        named = pd.DataFrame([np.sign(table["elo"]) * table["clear"] for table in tables])
        rows[name] = {
            **elo.mean(),
            "found": (named[list(truth)] == pd.Series(truth, dtype=float)).all(axis=1).mean()
            if truth
            else np.nan,
            "false": named.drop(columns=list(truth)).any(axis=1).mean(),
        }
    table = pd.DataFrame(rows).T[[*PARTS, "found", "false"]]
    print(f"Mean Elo in {seeds} seeds of {games:,} games, and how often parts are named rightly or not")
    print(table.to_string(na_rep="", float_format="{:.2f}".format))
    yield from table.index[(table["found"] < FOUND_AT_LEAST) | (table["false"] > FALSE_AT_MOST)]


def main() -> None:
    parts = {"real": real_histories, "simulated": simulated_worlds}
    run_parts(__doc__, parts)


if __name__ == "__main__":
    main()
