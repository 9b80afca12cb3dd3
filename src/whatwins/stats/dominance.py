"""David's scores: wins weighted by the wins of the beaten, less losses weighted by the victors' losses."""

from typing import NamedTuple

import numpy as np


class DavidsScores(NamedTuple):
    """One value a contestant; NaN for those with no contest.

    `score` is from each pair's shares of wins. `corrected` is from de Vries, Stevens and Vervaecke's
    index, which pulls the shares of pairs who seldom met towards a half. `normalised` puts that on a scale
    from 0 to N - 1.
    """

    score: np.ndarray
    corrected: np.ndarray
    normalised: np.ndarray


def davids_scores(sides: np.ndarray, score: np.ndarray, contestants: int) -> DavidsScores:
    """`sides` is (contests, 2), and `score` the first side's."""
    pairs, pair = np.unique(sides * contestants + sides[:, ::-1], return_inverse=True)
    own, other = np.divmod(pairs, contestants)
    meetings = np.bincount(pair.ravel())
    wins = np.bincount(pair.ravel(), np.column_stack([score, 1 - score]).ravel())
    took_part = np.bincount(own, minlength=contestants) > 0

    def weighted(shares: np.ndarray) -> np.ndarray:
        total = np.bincount(own, shares, contestants)
        return total + np.bincount(own, shares * total[other], contestants)

    def david(shares: np.ndarray) -> np.ndarray:
        return np.where(took_part, weighted(shares) - weighted(1 - shares), np.nan)

    corrected, number = david((wins + 0.5) / (meetings + 1)), took_part.sum()
    return DavidsScores(david(wins / meetings), corrected, corrected / number + (number - 1) / 2)
