"""Follow strengths that drift, one contest at a time. All in log odds."""

import math

import numpy as np

from whatwins.compiling import kernel


@kernel
def track(
    sides: np.ndarray,
    score: np.ndarray,
    advantage: np.ndarray,
    drift: np.ndarray,
    start_variance: float,
    before: np.ndarray,
    after: np.ndarray,
    variance_after: np.ndarray,
    dampings: np.ndarray,
) -> float:
    """Fill in each side's rating before and after each contest, and return the forecasts' log loss.

    `drift` is the variance that each side's strength gained since its last contest; `advantage` is the
    first side's, from anything else. Arrays about sides have shape (contests, 2).
    """
    contestants = sides.max() + 1
    rating = np.zeros(contestants)
    variance = np.full(contestants, start_variance)
    loss = 0.0
    for contest in range(len(score)):
        first, second = sides[contest, 0], sides[contest, 1]
        variance[first] += drift[contest, 0]
        variance[second] += drift[contest, 1]
        doubt = variance[first] + variance[second]
        damping = dampings[contest] = 1 / math.sqrt(1 + math.pi * doubt / 8)
        log_odds = damping * (rating[first] - rating[second] + advantage[contest])
        expected = 1 / (1 + math.exp(-log_odds))
        loss += (1 - score[contest]) * log_odds - math.log(expected)
        # The mean and variance that match the posterior, from the log forecast's derivatives.
        information = damping * damping * expected * (1 - expected)
        surprise = damping * (score[contest] - expected)
        for side in range(2):
            contestant = sides[contest, side]
            before[contest, side] = rating[contestant]
            rating[contestant] += (1 - 2 * side) * variance[contestant] * surprise
            variance[contestant] *= 1 - variance[contestant] * information
            after[contest, side] = rating[contestant]
            variance_after[contest, side] = variance[contestant]
    return loss


@kernel
def sample_backwards(
    sides: np.ndarray, drift: np.ndarray, after: np.ndarray, variance_after: np.ndarray, normals: np.ndarray
) -> np.ndarray:
    """Sample each side's strength at each contest, given its earlier and its later contests."""
    contestants = sides.max() + 1
    next_strength = np.zeros(contestants)
    next_drift = np.full(contestants, np.inf)
    strengths = np.empty(after.shape)
    for contest in range(len(sides) - 1, -1, -1):
        for side in range(2):
            contestant = sides[contest, side]
            rating, variance = after[contest, side], variance_after[contest, side]
            pull = variance / (variance + next_drift[contestant])
            strengths[contest, side] = (
                rating
                + pull * (next_strength[contestant] - rating)
                + math.sqrt(variance * (1 - pull)) * normals[contest, side]
            )
            next_strength[contestant] = strengths[contest, side]
            next_drift[contestant] = drift[contest, side]
    return strengths


@kernel
def earlier_sums(owners: np.ndarray, values: np.ndarray, restarts: np.ndarray, kept: float) -> np.ndarray:
    """For each row, the sum of its owner's earlier values, back to the last row that `restarts`.

    Each later row multiplies a value by `kept`: 1 gives the plain sum, and 0 the last value alone.
    """
    totals = np.zeros(owners.max() + 1)
    sums = np.empty(len(owners))
    for row in range(len(owners)):
        sums[row] = 0.0 if restarts[row] else totals[owners[row]]
        totals[owners[row]] = kept * sums[row] + values[row]
    return sums


@kernel
def replay_brackets(
    sides: np.ndarray, score: np.ndarray, strengths: np.ndarray, steps: np.ndarray, luck: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Play again, giving each winner the later contests of the real winner. Returns the sides and scores.

    `strengths` has one value a contestant, and `steps` (contests, 2) their changes. The first side wins if
    its lead in strength exceeds `luck`. Real draws stay draws.
    """
    stand_in = np.arange(len(strengths))
    strengths = strengths.copy()
    new_sides, new_score = np.empty_like(sides), score.copy()
    for contest in range(len(score)):
        real_first, real_second = sides[contest, 0], sides[contest, 1]
        first, second = stand_in[real_first], stand_in[real_second]
        new_sides[contest, 0], new_sides[contest, 1] = first, second
        strengths[first] += steps[contest, 0]
        strengths[second] += steps[contest, 1]
        if score[contest] != 0.5:
            new_score[contest] = 1.0 if strengths[first] - strengths[second] > luck[contest] else 0.0
        if new_score[contest] != score[contest]:
            stand_in[real_first], stand_in[real_second] = second, first
    return new_sides, new_score
