"""How often 60 turning points are said to share something: when they do not, and when they do."""

import sys

import pandas as pd

from benchmarks.measure import arguments
from tests.turning_worlds import World, simulated_moves
from whatwins.studies.player.moves.turning_patterns import AT_ONCE, SHORT, patterns

TURNING_POINTS = 60
FALSE_AT_MOST, FOUND_AT_LEAST = 0.1, 0.5
ANY = slice(None)
# Each world, its seeds, and the claims that are counted.
NULL = {
    "every move as risky as any": (World(), 300, ANY),
    "and decided games end at once": (World(mopping_up=0), 200, ANY),
    "and decided games drag on": (World(mopping_up=40), 200, ANY),
    "a safe opening, a risky pool": (World(opening=0.2, fast_pool=2), 200, [SHORT, AT_ONCE]),
}
PLANTED = {
    "5 times the risk short of time": (World(short=5), 100, [SHORT]),
    "3 times at once, a safe opening": (World(at_once=3, opening=0.2), 100, [AT_ONCE]),
    "3 times in the endgame": (World(endgame=3), 100, ["endgame"]),
}


def main() -> None:
    quick, missed = arguments(__doc__).parse_args().quick, []
    for name, (world, seeds, counted) in (NULL | PLANTED).items():
        seeds = 2 if quick else seeds
        tables = (patterns(*simulated_moves(world, TURNING_POINTS, seed)) for seed in range(seeds))
        share = pd.Series(table.set_index("what")["clear"][counted].any() for table in tables).mean()
        print(f"{name:34}claimed in {share:.1%} of {seeds} seeds")
        if share > FALSE_AT_MOST if name in NULL else share < FOUND_AT_LEAST:
            missed.append(name)
    if missed and not quick:
        sys.exit(f"Missed the target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
