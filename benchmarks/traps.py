"""Are a planted trap and a planted misplayed move named, and how often is a move named when none is?"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import whatwins
from benchmarks.measure import arguments
from tests.engines import Scripted
from tests.planted_traps import (
    MISPLAYED,
    PLANTED,
    TRAP,
    WITH_NOTHING_TO_NAME,
    World,
    book_engine,
    named,
    wrong_verdicts,
)

MOST_FALSE, LEAST_FOUND = 0.1, 0.8


def studies(world: World, engine: Scripted, seeds: range) -> Iterator[whatwins.Result]:
    for seed in seeds:
        with TemporaryDirectory() as store:
            yield world.study(Path(store), engine, seed)


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    count, is_missed = 2 if quick else 30, False
    with TemporaryDirectory() as folder:
        os.environ["WHATWINS_ENGINE_CACHE"] = folder
        engine = book_engine(Path(folder))
        found = list(map(named, studies(PLANTED, engine, range(count))))
        traps, sound = sum(TRAP in one for one, _ in found), sum(MISPLAYED in one for _, one in found)
        others = sum(bool({*one, *other} - {TRAP, MISPLAYED}) for one, other in found)
        print(f"Of {count} seeds: the trap in {traps}, the misplayed move in {sound}, another in {others}")
        is_missed |= min(traps, sound) < LEAST_FOUND * count
        for number, (name, world) in enumerate(WITH_NOTHING_TO_NAME.items(), 1):
            results = list(studies(world, engine, range(number * count, (number + 1) * count)))
            false = sum(any(named(result)) for result in results)
            scales = [result.tables["engine_scale"].iloc[0] for result in results]
            covered = sum(one["share_lower"] <= world.scale <= one["share_upper"] for one in scales)
            wrong = sum(bool(wrong_verdicts(result, world)) for result in results)
            costs = pd.concat([result.tables["unsound"] for result in results]).dropna(subset="gain_lower")
            holds = (world.scale * costs["engine_gain"]).between(costs["gain_lower"], costs["gain_upper"])
            less = sum((result.tables["unsound"]["verdict"] == "costs less").any() for result in results)
            print(
                f"{name}: a move is named in {false} of {count}; the scale is covered in {covered}; "
                f"a move costs less in {less}, a verdict is wrong in {wrong}, and {holds.mean():.0%} of "
                "costs are covered",
                flush=True,
            )
            is_missed |= max(false, wrong) > MOST_FALSE * count
    sys.exit("A target was missed." if is_missed and not quick else 0)


if __name__ == "__main__":
    main()
