"""How far the studies' estimates fall from the simulated truth, and how fast games are simulated."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import whatwins
from benchmarks.measure import arguments, cpu_seconds
from tests.simulated_history import simulate_histories
from whatwins.sources.simulation.world import WORLDS


def errors(folder: Path, variant: str, seed: int) -> pd.DataFrame:
    """Each estimate's distance from its truth, in standard errors."""
    games, store = folder / "games.pgn", folder / f"store-{variant}-{seed}"
    made = whatwins.simulate(games, games=20_000, variant=variant, world="restless", colour=60, seed=seed)
    whatwins.ingest(games, store=store)
    effects = pd.concat(
        getattr(whatwins, study)(store).tables["effects"].assign(study=study, variant=variant)
        for study in ("calibration", "openings", "pieces")
    ).merge(made.tables["truth"], on=["study", "term"])
    return effects.assign(z=(effects["estimate"] - effects["truth"]) / effects["std_error"]).dropna(
        subset="z"
    )


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    seeds, games = (1, 50_000) if quick else (8, 2_000_000)
    with TemporaryDirectory() as folder:
        found = pd.concat(
            errors(Path(folder), variant, 100 * index + seed)
            for index, variant in enumerate(("standard", "atomic", "antichess", "horde", "crazyhouse"))
            for seed in range(seeds)
        )
        found["covered"] = found["truth"].between(found["lower"], found["upper"])
        table = found.groupby("study").agg(
            estimates=("z", "size"), mean_z=("z", "mean"), sd_z=("z", "std"), covered=("covered", "mean")
        )
        print(table.round(2).to_string())
        by_term = found[found["study"] == "pieces"].pivot_table("z", "term", "variant")
        print("Mean z of the pieces' terms", by_term.round(1).to_string(na_rep=""), sep="\n")

        simulate_histories(WORLDS["restless"], 1, 1)
        for name, call in {
            "results only": partial(simulate_histories, WORLDS["restless"], 100, games // 100),
            "Atomic .pgn.zst": partial(
                whatwins.simulate, Path(folder, "g.pgn.zst"), games=games, variant="atomic"
            ),
        }.items():
            print(f"{name}: {games:,} games at {games / cpu_seconds(call)[1]:,.0f} a CPU second")


if __name__ == "__main__":
    main()
