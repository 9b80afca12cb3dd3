"""The evidence from a league: its slopes, and how they stand up to repeated rows and tied times."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.stats.dominance import grouped_by, winners_and_losers
from whatwins.stats.estimate import Estimate
from whatwins.stats.runs import changes
from whatwins.studies.momentum.contests import models
from whatwins.studies.momentum.contests.band import SIMULATIONS, Band, Simulator, same_schedule
from whatwins.studies.momentum.contests.league import RatedLeague
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.verdict import (
    BEYOND_CHANCE,
    CHECK_FAILS_AT,
    EarlierResults,
    Evidence,
    Obstacle,
    Precision,
    Reason,
    Repeats,
    Slopes,
    Ties,
    decide,
)

# In log odds: 10 percentage points. Effects reported among animals are larger still.
WORTH_CARING = 0.4
# The strict model's error from one contest, in log odds. Two sides' results of plus or minus a half give 2.8
# in an even contest, which about doubles with uneven sides and the allowance for form.
_USUAL_ERROR = 5.5

_NEGLIGIBLE_SHARE = 0.002
_SHUFFLES = 3
_SIMULATIONS_OF_AN_ORDER = 20
# In standard deviations of replays. A real effect of 0.5 in log odds gives about 2.
_SURELY_GROUPED = 3.5


class Gathered(NamedTuple):
    """`bands` are by model, and from the same rows as the verdict, as every other figure must be."""

    evidence: Evidence
    bands: dict[str, Band]


def gather_evidence(rated: RatedLeague, model: Model, simulator: Simulator) -> Gathered:
    """`model` is the adjusted one, with the length of history and whether draws are fitted."""
    league, measure = rated.league, partial(models.verdict_slopes, model)
    evidence = Evidence(
        worth_caring=WORTH_CARING,
        history=model.length,
        players=tuple(np.array(league.names, object)[league.focal]),
        games=int(league.outcomes(rated.score, model.include_drawn).sum()),
    )
    bands, played = simulator.bands(rated, measure), int(league.wanted.sum())
    if not (slopes := _slopes(bands)):
        why = "Too few contests follow another, or too few are upsets, to measure anything."
        evidence = replace(evidence, precision=Precision(played, _USUAL_ERROR, is_rough=True))
        return Gathered(replace(evidence, obstacle=Obstacle(Reason.NOTHING_TO_MEASURE, why)), bands)
    # Where only the rows give the order, there is nothing to shuffle; but sorting leaves a mark.
    if league.moments is None and (role := grouped_by(league.schedule.sides, rated.score)):
        why = (
            f"The rows look grouped by {role}, so they cannot be in order of play. Name the column that "
            "gives that order with --time."
        )
        return Gathered(replace(evidence, obstacle=Obstacle(Reason.ROWS_GROUPED, why)), bands)
    ties = _ties(rated, model, simulator)
    evidence = replace(evidence, slopes=slopes, ties=ties, precision=_precision(slopes, played))

    rematches, repeated = _rematches_and_repeats(rated)
    if not repeated.any():
        return Gathered(evidence, bands)
    if rematches.mean() < _NEGLIGIBLE_SHARE:
        # A second band would differ from the first only by the luck of its simulations.
        few = Repeats(int(repeated.sum()), len(repeated), are_negligible=True)
        return Gathered(replace(evidence, repeats=few), bands)
    # Rematches go whatever their result: keeping only those with a new one would fake a reverse effect.
    distinct = rated.take(np.flatnonzero(~rematches))
    bands_without = simulator.bands(distinct, measure, count=SIMULATIONS // 2)
    without = _slopes(bands_without)
    differs = without is not None and _differs(slopes.adjusted, without.adjusted, rematches.mean())
    evidence = replace(evidence, repeats=Repeats(int(repeated.sum()), len(repeated), without, differs))
    if not (without and decide(evidence).leaves_out_repeats):
        return Gathered(evidence, bands)
    games = int(distinct.league.outcomes(distinct.score, model.include_drawn).sum())
    return Gathered(replace(evidence, games=games, precision=_precision(without, played)), bands_without)


def _precision(slopes: Slopes, contests: int) -> Precision:
    """The slope is one for all contestants, so how they differ puts no floor under its error."""
    return Precision(contests, slopes.strict.std_error * math.sqrt(contests))


def _slopes(bands: Mapping[str, Band]) -> Slopes | None:
    excess = {name: band.excess for name, band in bands.items()}
    if "adjusted" not in excess or "strict" not in excess:
        return None
    earlier = excess.get("earlier_results", Estimate())
    they_help = earlier.value > CHECK_FAILS_AT * earlier.std_error
    added = EarlierResults.HELP if they_help else EarlierResults.ADD_NOTHING
    return Slopes(excess["adjusted"], excess["strict"], added, excess.get("strictest"))


def _differs(whole: Estimate, part: Estimate, share_left_out: float) -> bool:
    """Hausman's test: part of the data differs from the whole by the square root of the extra variance."""
    # The bands' errors are noisy, so that is at least what the share left out would add.
    least = max(share_left_out / (1 - share_left_out), 0.1) * whole.std_error**2
    by_chance = np.sqrt(max(part.std_error**2 - whole.std_error**2, least))
    return bool(abs(whole.value - part.value) >= BEYOND_CHANCE * by_chance)


def _rematches_and_repeats(rated: RatedLeague) -> tuple[np.ndarray, np.ndarray]:
    """Which contests are a pair's second or later at one time, and which of those repeat a result too.

    Without dates, a pair's contests in neighbouring rows count as at one time.
    """
    league = rated.league
    moments = league.moments
    if moments is None or not league.is_dated:
        same = np.diff(league.pairs) == 0
        if moments is not None:
            same |= np.diff(moments) == 0
        moments = np.cumsum(np.r_[True, ~same])
    first, second = league.schedule.sides.T
    result = np.where(first < second, rated.score, 1 - rated.score)
    rows = pd.DataFrame({"moment": moments, "pair": league.pairs, "result": result})
    return rows.duplicated(["moment", "pair"]).to_numpy(), rows.duplicated().to_numpy()


def _ties_grouped_by(rated: RatedLeague, simulator: Simulator) -> str | None:
    """Winner or loser, if the rows of one time keep that side together more than the schedule explains."""
    replayed = np.array(simulator.measured(rated, _returns_to_role, same_schedule, SIMULATIONS // 2))
    shortfall = (replayed.mean(axis=0) - _returns_to_role(rated)) / np.maximum(replayed.std(axis=0), 1)
    return ("winner", "loser")[shortfall.argmax()] if shortfall.max() > _SURELY_GROUPED else None


def _returns_to_role(rated: RatedLeague) -> np.ndarray:
    """How often a winner, and a loser, has that role again at one time after another has had it."""
    moments = np.asarray(rated.league.moments)[rated.score != 0.5]
    keys = moments * len(rated.league.names) + winners_and_losers(rated.league.schedule.sides, rated.score)
    return np.array([changes(key).sum() - changes(np.sort(key)).sum() for key in keys])


def _ties(rated: RatedLeague, model: Model, simulator: Simulator) -> Ties | None:
    """None where hardly any contestant has an earlier contest at the same time."""
    league = rated.league
    if league.moments is None:
        return None
    tied = league.schedule.appears_again(league.moments)[league.wanted].any(axis=1)
    if tied.mean() < _NEGLIGIBLE_SHARE:
        return None
    orders, role = _other_orders(rated, model, simulator), _ties_grouped_by(rated, simulator)
    return Ties(int(tied.sum()), orders, role, simulator.follows_results)


def _other_orders(rated: RatedLeague, model: Model, simulator: Simulator) -> dict[str, Estimate]:
    random, rows = np.random.default_rng([simulator.seed, SIMULATIONS]), np.arange(len(rated.score))
    keys = {"ties reversed": [-rows], "ties shuffled": [random.permutation(rows) for _ in range(_SHUFFLES)]}
    estimates = {}
    for name, tiebreaks in keys.items():
        found: list[Estimate] = []
        for tiebreak in tiebreaks:
            reordered = rated.take(np.lexsort((tiebreak, np.asarray(rated.league.moments))))
            bands = simulator.bands(
                reordered, partial(models.model_slopes, [model]), count=_SIMULATIONS_OF_AN_ORDER
            )
            found += [band.excess for band in bands.values()]
        # An order in which nothing can be measured bears nothing out.
        means = np.mean([(one.value, one.std_error) for one in found] or [(0, np.inf)], axis=0)
        estimates[name] = Estimate.normal(*means)
    return estimates
