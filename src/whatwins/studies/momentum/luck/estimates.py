"""From the sums to numbers: the effect of a win, and the tests of the design."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from whatwins.stats.moments import Moments, jackknife_error
from whatwins.studies.momentum.chess.luck_pairs import FORM, LATER, PAIRING, sequel_names
from whatwins.studies.momentum.verdict import DETECTABLE, WORTH_CARING

# The estimate is a ratio, and means nothing until its divisors are this many standard errors from zero.
_STRONG = 5
_FEWEST_PAIRS, _FEWEST_CLUSTERS = 200, 10
_EVEN_GAME_LEVERAGE = 0.25
_RAREST_SEQUEL = 0.01


class Measured(NamedTuple):
    """An estimate with its 95% interval, from `pairs` pairs of games. All NaN where there are too few."""

    pairs: int
    estimate: float = math.nan
    std_error: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    p_value: float = math.nan


def effect_of_win(pairs: Moments, starts: Moments, lag: int = 1, straight_on: bool = True) -> Measured:
    """In log odds. `starts` are all the games that could have begun one of `pairs`."""
    if not is_enough(pairs):
        return Measured(pairs.count)
    slopes = pairs.slopes(["score", "later_score", "moved"], ["advantage", *PAIRING, *FORM, *LATER])
    won, rating_slope = slopes["score"]["advantage"], slopes["later_score"]["later_expected"]
    if not (_is_strong(won, pairs) and _is_strong(rating_slope, pairs)):
        return Measured(pairs.count)
    # The rating moved with the earlier game and the strength did not, so that part is given back.
    gained = (slopes["later_score"]["advantage"] + rating_slope * slopes["moved"]["advantage"]) / won
    # Unseen form and drawn games flatten a win's effect on the score just as they flatten the ratings'.
    log_odds = gained / (rating_slope * pairs.mean("leverage"))
    # Form lasts into the very next game. Of a later one, we know only that between none and all of it does.
    lost = lost_to_stopping(starts, lag)
    lasting = 1.0 if lag == 1 and straight_on else 0.5
    return _measured(log_odds + lasting * lost, pairs, doubt=abs(lost[0]) / 2)


def lost_to_stopping(starts: Moments, lag: int) -> np.ndarray:
    """How low the estimate reads, in log odds, because a lucky win keeps players in poor form playing.

    A game has three sequels: stopping, a pair, or playing on in another way, as in a rematch. The draw shows
    how many players a win moves to each. Whatever else a win says about the sequel is form, which gives the
    mean form in each. If the sequel is a logit choice, the bias is the sum of their products.
    """
    names = sequel_names(lag)
    seen = starts.slopes(names, ["score", "advantage", *PAIRING, *FORM])
    on, paired = (
        np.array([starts.mean(name), _instrumented(starts, name, []), seen[name]["score"]]) for name in names
    )
    stopped = np.array([1 - on[0], -on[1], -on[2]])
    share, caused, observed = np.stack([stopped, paired, on - paired], axis=1)
    return (caused * (observed - caused) / np.maximum(share, _RAREST_SEQUEL)).sum(axis=0)


def effect_on(outcome: str, sums: Moments, controls: list[str]) -> Measured:
    """Of a win on another outcome, in that outcome's own units."""
    if is_enough(sums) and _is_strong(
        sums.slopes(["score"], ["advantage", *PAIRING, *FORM])["score"]["advantage"], sums
    ):
        return _measured(_instrumented(sums, outcome, controls), sums)
    return Measured(sums.count)


def imbalance(starts: Moments, earlier: str) -> Measured:
    """The effect that a win would seem to have on something that came before it, in log odds."""
    if not is_enough(starts):
        return Measured(starts.count)
    slope = starts.slopes([earlier], ["advantage", *PAIRING])[earlier]["advantage"]
    if starts.slopes(["advantage"], PAIRING)["advantage"]["last_advantage"][0] < 0:
        # In a small pool the last opponent is missed from the field, and beating them has moved them to its
        # easy side. That is no sign of pairing on form, so only what lies beyond it counts.
        moved = ["rematch_advantage" if name == "last_advantage" else name for name in PAIRING]
        allowed = starts.slopes([earlier], ["advantage", *moved])[earlier]["advantage"]
        if slope[0] < 0:
            slope = allowed - max(allowed[0], 0)
    return _measured(slope / _EVEN_GAME_LEVERAGE, starts)


def expected_error(pairs: Moments) -> float:
    """The standard error that this many pairs, with draws that vary this much, should give."""
    spread = pairs.variance_left("advantage", PAIRING) if is_enough(pairs) else 0
    return error_of(pairs.count, spread)


def error_of(pairs: float, draw_variance: float) -> float:
    """The standard error in log odds if ratings predict as they should. A score's own spread is one half."""
    information = pairs * draw_variance
    return 0.5 / _EVEN_GAME_LEVERAGE / math.sqrt(information) if information > 0 else math.inf


def has_power(std_error: float) -> bool:
    return DETECTABLE * std_error <= WORTH_CARING


def is_enough(sums: Moments) -> bool:
    return sums.count >= _FEWEST_PAIRS and sums.used_clusters.sum() >= _FEWEST_CLUSTERS


def _instrumented(sums: Moments, outcome: str, controls: list[str]) -> np.ndarray:
    slopes = sums.slopes(["score", outcome], ["advantage", *PAIRING, *FORM, *controls])
    return slopes[outcome]["advantage"] / slopes["score"]["advantage"]


def _is_strong(slope: np.ndarray, sums: Moments) -> bool:
    return bool(slope[0] > _STRONG * jackknife_error(slope, sums.used_clusters))


def _measured(replicates: np.ndarray, sums: Moments, doubt: float = 0) -> Measured:
    estimate, error = float(replicates[0]), math.hypot(jackknife_error(replicates, sums.used_clusters), doubt)
    if not error > 0:
        return Measured(sums.count)
    freedom = sums.used_clusters.sum() - 1
    margin = float(stdtrit(freedom, 0.975)) * error
    p_value = 2 * float(stdtr(freedom, -abs(estimate) / error))
    return Measured(sums.count, estimate, error, estimate - margin, estimate + margin, p_value)
