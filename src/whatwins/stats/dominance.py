"""What a list of winners and losers shows without a model: David's scores, and the marks of sorting."""

from typing import NamedTuple

import numpy as np


class DavidsScores(NamedTuple):
    """Wins weighted by the wins of the beaten, less losses weighted by the victors' losses.

    There is one value a contestant, and NaN for those with no contest.
    `score` is from each pair's shares of wins. `corrected` is from de Vries, Stevens and Vervaecke's
    index, which pulls the shares of pairs who seldom met towards a half. `normalised` puts that on a scale
    from 0 to N - 1.
    """

    score: np.ndarray
    corrected: np.ndarray
    normalised: np.ndarray


def davids_scores(sides: np.ndarray, score: np.ndarray, group: np.ndarray) -> DavidsScores:
    """`sides` is (contests, 2), `score` the first side's, and `group` a number for each contestant's."""
    contestants = len(group)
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

    corrected, number = david((wins + 0.5) / (meetings + 1)), np.bincount(group, took_part)[group]
    return DavidsScores(david(wins / meetings), corrected, corrected / number + (number - 1) / 2)


def winners_and_losers(sides: np.ndarray, score: np.ndarray) -> np.ndarray:
    """(2, decided contests)."""
    decided = score != 0.5
    return np.where(score[decided, None] == 1, sides[decided], sides[decided, ::-1]).T


def grouped_by(sides: np.ndarray, score: np.ndarray) -> str | None:
    """Winner or loser, if that side often recurs in the next row, and then hardly ever in the other role."""
    winners, losers = winners_and_losers(sides, score)
    for role, own, other in (("winner", winners, losers), ("loser", losers, winners)):
        stays, turns = np.sum(own[1:] == own[:-1]), np.sum(other[1:] == own[:-1])
        by_chance = np.sum(np.bincount(own) ** 2) / max(len(own), 1)
        if stays > max(20, len(own) / 5, 2 * by_chance, 5 * turns):
            return role
    return None


def sorted_by(sides: np.ndarray, score: np.ndarray) -> str | None:
    """As `grouped_by`, where the runs are too few or too long for a record of bouts as they came."""
    if not (role := grouped_by(sides, score)):
        return None
    own = winners_and_losers(sides, score)[int(role == "loser")]
    runs = 1 + np.count_nonzero(np.diff(own))
    return role if runs <= max(2 * len(np.unique(own)), len(own) / 8) else None
