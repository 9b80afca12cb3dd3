"""Simulation-based calibration: over worlds drawn from the prior, the truth's rank must be uniform."""

import numpy as np
from scipy.stats import kstest

from benchmarks.measure import arguments
from tests.stats.hierarchical.oracle import calibration_ranks

# Players, games each, effects each, prior, and worlds.
CASES = [
    (1, 10, 2, "half-normal", 1000),
    (1, 50, 2, "half-normal", 500),
    (10, 20, 2, "half-normal", 1000),
    (8, 500, 2, "half-normal", 500),
    (8, 50, 3, "half-normal", 500),
    (10, 50, 2, "inverse-gamma", 500),
]


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    print("players  games  K  prior          worlds  least p (corrected)  in 66%  in 95% (worst quantity)")
    for players, games, own, prior, worlds in CASES:
        worlds = 20 if quick else worlds
        ranks = calibration_ranks(worlds, players, games, own, prior, draws=400)
        least = min(1, ranks.shape[1] * min(kstest(column, "uniform").pvalue for column in ranks.T))
        inner, outer = ((np.abs(ranks - 0.5) < level / 2).mean(axis=0) for level in (0.66, 0.95))
        print(
            f"{players:7} {games:6} {own:2}  {prior:14} {worlds:6} {least:20.3f} "
            f"{inner.mean():7.1%} {outer.mean():7.1%} ({outer.min():.1%})",
            flush=True,
        )


if __name__ == "__main__":
    main()
