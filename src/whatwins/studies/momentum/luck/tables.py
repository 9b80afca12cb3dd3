"""The luck of the draw's tables, from its sums."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from whatwins.games.schema import SPEEDS
from whatwins.stats.elo import ELO_PER_LOG_ODDS, in_points
from whatwins.stats.moments import Moments
from whatwins.studies.momentum.chess.luck_pairs import (
    BREAKS,
    FORM,
    LATER,
    LONGEST_LAG,
    PACE,
    POOL,
    RATING_BANDS,
    TOURNAMENTS,
    PairSet,
    Sums,
    sequel_names,
)
from whatwins.studies.momentum.luck.estimates import (
    Measured,
    effect_of_win,
    effect_on,
    expected_error,
    has_power,
    imbalance,
)

PASSES, FAILS, UNCLEAR, NO_POWER = "passes", "fails", "unclear", "no power"
# Standard errors from zero at which a test fails. With three tests, a sound design fails about once in 100.
_FAILING = 3
# In log odds. Where few are online a higher rating brings an easier draw, which the controls then absorb.
_HARMLESS_IMBALANCE = 0.005


def luck_tables(sums: Sums) -> dict[str, pd.DataFrame]:
    lags = [
        {"lag": lag, **_sized(effect_of_win(sums[PairSet("lag", lag)], sums[POOL], lag))}
        for lag in range(1, LONGEST_LAG + 1)
    ]
    balance = [{"games": "pool", **test} for test in balance_tests(sums[POOL])]
    if sums[TOURNAMENTS].count:
        balance += [{"games": "tournaments", **test} for test in balance_tests(sums[TOURNAMENTS])]
    return {
        "lags": pd.DataFrame(lags),
        "balance": pd.DataFrame(balance),
        "luck_groups": pd.DataFrame(_groups(sums)),
        "luck_outcomes": pd.DataFrame(_outcomes(sums)),
    }


def balance_tests(starts: Moments) -> Iterator[dict[str, Any]]:
    """Does the draw foretell what came before it? A test that could not have failed does not pass."""
    could_fail = has_power(expected_error(starts))
    for earlier in FORM:
        found = imbalance(starts, earlier)
        if abs(found.estimate) > _HARMLESS_IMBALANCE + _FAILING * found.std_error:
            outcome = FAILS
        elif max(found.lower, -found.upper) > _HARMLESS_IMBALANCE:
            outcome = UNCLEAR
        else:
            outcome = PASSES if could_fail else NO_POWER
        statistic = found.estimate / found.std_error
        yield {"test": earlier, **found._asdict(), "statistic": statistic, "outcome": outcome}


def is_balanced(starts: Moments) -> bool:
    return all(test["outcome"] != FAILS for test in balance_tests(starts))


def _groups(sums: Sums) -> Iterator[dict[str, Any]]:
    """The effect on the next game by rating and by speed, each with its own tests, and by the break."""
    for kind, names in (("rating", RATING_BANDS), ("speed", SPEEDS)):
        for name in names:
            if starts := sums.get(PairSet(kind, name, starts=True)):
                found = effect_of_win(sums[PairSet(kind, name)], starts)
                yield {"by": kind, "group": name, **_sized(found), "balanced": is_balanced(starts)}
    balanced = is_balanced(sums[POOL])
    for index, name in enumerate(BREAKS):
        found = effect_of_win(sums[PairSet("break", name)], sums[POOL], straight_on=index == 0)
        yield {"by": "break", "group": name, **_sized(found), "balanced": balanced}


def _outcomes(sums: Sums) -> Iterator[dict[str, Any]]:
    playing_on = effect_on(sequel_names(1)[0], sums[POOL], [])
    yield {"outcome": "playing on", "unit": "percentage points", **_in_hundredths(playing_on)}
    if sums[PACE].count:
        pace = effect_on("later_pace", sums[PACE], [*LATER, "usual_pace"])
        yield {"outcome": "time on the first 15 moves", "unit": "percent", **_in_hundredths(_as_ratio(pace))}


def _as_ratio(logarithm: Measured) -> Measured:
    """The share by which a quantity grows, from the change in its logarithm."""
    estimate, lower, upper = map(math.expm1, (logarithm.estimate, logarithm.lower, logarithm.upper))
    error = logarithm.std_error * (1 + estimate)
    return logarithm._replace(estimate=estimate, std_error=error, lower=lower, upper=upper)


def _in_hundredths(found: Measured) -> dict[str, Any]:
    scaled = {name: 100 * getattr(found, name) for name in ("estimate", "std_error", "lower", "upper")}
    return found._asdict() | scaled


def _sized(found: Measured) -> dict[str, Any]:
    return found._asdict() | {
        "elo": found.estimate * ELO_PER_LOG_ODDS,
        "points": in_points(found.estimate),
        "points_lower": in_points(found.lower),
        "points_upper": in_points(found.upper),
    }
