"""The verdict on a league, and whether it survives doubts about how the table was written down."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from whatwins.stats.elo import in_points
from whatwins.studies.momentum.contests.band import SIMULATIONS, Band, Simulator, same_schedule
from whatwins.studies.momentum.contests.league import League, Played
from whatwins.studies.momentum.contests.models import model_slopes, verdict_slopes
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.verdict import (
    EFFECT,
    REVERSE,
    STREAKY,
    TOO_FEW,
    Estimate,
    Verdict,
    weigh,
    withheld,
)
from whatwins.text import counted, points_text

# In log odds: 10 percentage points. Effects reported among animals are larger still.
WORTH_CARING = 0.4
TOO_LITTLE = "Too few contests follow another, or too few are upsets, to measure anything."

_NEGLIGIBLE_SHARE = 0.002
_SHUFFLES = 3
_SIMULATIONS_OF_AN_ORDER = 20
# In standard errors. A wrong order dilutes a real effect, so a trace of it is all that can be asked for.
_A_TRACE = 0.75
# In standard deviations of replays. A real effect of 0.5 in log odds gives about 2.
_SURELY_GROUPED = 3.5
_MOVED = 2
_FAILING = 2.5
_BEYOND_CHANCE = 3

_GIVE_THE_ORDER = (
    "Give the order of play: add a column that holds it, such as the time of day or the round, to --time "
    "(--time date,round)."
)


@dataclass(frozen=True)
class ContestJudgement:
    """`bands` are by model. `refits` are the adjusted model's estimates from the table changed in some way.

    `warnings` say how the verdict stood up to those changes.
    """

    verdict: Verdict
    bands: dict[str, Band] = field(default_factory=dict)
    refits: dict[str, Estimate] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def judge(played: Played, model: Model, simulator: Simulator) -> ContestJudgement:
    """`model` is the adjusted one, with the length of history and whether draws are fitted."""
    judgement = _as_written(played, model, simulator)
    for doubt in (_of_grouping, _of_repeats, _of_ties):
        if judgement.verdict.basis:
            judgement = doubt(judgement, played, model, simulator)
    return judgement


def _as_written(
    played: Played, model: Model, simulator: Simulator, count: int = SIMULATIONS
) -> ContestJudgement:
    bands = simulator.bands(played, partial(verdict_slopes, model), count)
    if not {"adjusted", "strict"} <= set(bands):
        return ContestJudgement(Verdict(TOO_FEW, TOO_LITTLE), bands)
    found = {name: band.as_estimate(name) for name, band in bands.items()}
    earlier = found.get("earlier_results")
    verdict = weigh(
        found["adjusted"],
        found["strict"],
        earlier_results_matter=earlier is not None and earlier.estimate > _FAILING * earlier.std_error,
        strictest=found.get("strictest"),
        worth_caring=WORTH_CARING,
    )
    return ContestJudgement(verdict, bands)


def repeats(played: Played) -> tuple[np.ndarray, np.ndarray]:
    """Which contests are a pair's second or later at one time, and which of those repeat a result too.

    Without dates, a pair's contests in neighbouring rows count as at one time.
    """
    league = played.league
    moments = league.moments
    if moments is None or not league.is_dated:
        same = np.diff(league.pairs) == 0
        if moments is not None:
            same |= np.diff(moments) == 0
        moments = np.cumsum(np.r_[True, ~same])
    first, second = league.schedule.sides.T
    result = np.where(first < second, played.score, 1 - played.score)
    rows = pd.DataFrame({"moment": moments, "pair": league.pairs, "result": result})
    return rows.duplicated(["moment", "pair"]).to_numpy(), rows.duplicated().to_numpy()


def _of_repeats(
    judgement: ContestJudgement, played: Played, model: Model, simulator: Simulator
) -> ContestJudgement:
    """Rematches go whatever their result: keeping only those with a new one would fake a reverse effect."""
    rematches, repeated = repeats(played)
    if not repeated.any():
        return judgement
    count = f"{counted(int(repeated.sum()), 'row')} of the {len(repeated):,} repeat an earlier one"
    if repeated.sum() == 1:
        count = f"1 row of the {len(repeated):,} repeats an earlier one"
    without = _as_written(played.take(np.flatnonzero(~rematches)), model, simulator, SIMULATIONS // 2)
    if not without.verdict.basis:
        warning = f"{count}. They count as separate contests, and too few are left without them to compare."
        return replace(judgement, warnings=(*judgement.warnings, warning))
    whole, part = judgement.bands["adjusted"], without.bands["adjusted"]
    judgement = replace(judgement, refits={"without repeats": part.as_estimate("adjusted")})
    answer = f"{_IN_BRIEF[without.verdict.claim]}: {_size(without.verdict.basis)}"
    # Hausman's test: part of the data differs from the whole by the square root of the extra variance.
    # The bands' errors are noisy, so that is at least what the share left out would add.
    odds_of_rematch = rematches.sum() / (~rematches).sum()
    chance = np.sqrt(max(part.error**2 - whole.error**2, max(odds_of_rematch, 0.1) * whole.error**2))
    if abs(whole.excess - part.excess) < _BEYOND_CHANCE * chance:
        warning = f"{count}. Repeats count as separate contests. Without them {answer}."
        return replace(judgement, warnings=(*judgement.warnings, warning))
    claims = {judgement.verdict.claim, without.verdict.claim}
    if len(claims) > 1 and claims & {EFFECT, REVERSE, STREAKY}:
        reason = (
            f"{count}, and the answer hangs on them. Without them {answer}. Remove rows that were entered "
            "twice, or give --time a column that tells real rematches apart."
        )
        return replace(judgement, verdict=withheld(reason))
    warning = f"{count}. They change the figure, so the verdict leaves them out."
    return replace(judgement, verdict=without.verdict, bands=without.bands, warnings=(warning,))


_IN_BRIEF = {
    "effect": "there is an effect",
    "reverse": "there is a reverse effect",
    "streaky": "results come in streaks",
    "none": "no effect shows",
    "too-few": "the contests cannot tell",
}


def _of_grouping(
    judgement: ContestJudgement, played: Played, model: Model, simulator: Simulator
) -> ContestJudgement:
    """Where only the rows give the order, there is nothing to shuffle; but sorting leaves a mark."""
    if played.league.moments is None and (role := _grouped_by(played)):
        reason = (
            f"The rows look grouped by {role}, so they cannot be in order of play. Name the column that "
            "gives that order with --time."
        )
        return replace(judgement, verdict=withheld(reason))
    return judgement


def _grouped_by(played: Played) -> str | None:
    """Winner or loser, if that side often recurs in the next row, and then hardly ever in the other role."""
    winners, losers = _winners_and_losers(played)
    for role, own, other in (("winner", winners, losers), ("loser", losers, winners)):
        stays, turns = np.sum(own[1:] == own[:-1]), np.sum(other[1:] == own[:-1])
        by_chance = np.sum(np.bincount(own) ** 2) / len(own)
        if stays > max(20, len(own) / 5, 2 * by_chance, 5 * turns):
            return role
    return None


def _winners_and_losers(played: Played) -> np.ndarray:
    """(2, decided contests)."""
    decided = played.score != 0.5
    sides = played.league.schedule.sides[decided]
    return np.where(played.score[decided, None] == 1, sides, sides[:, ::-1]).T


def _ties_grouped_by(played: Played, simulator: Simulator) -> str | None:
    """Winner or loser, if the rows of one time keep that side together more than the schedule explains."""
    replayed = np.array(simulator.measured(played, _returns, same_schedule, SIMULATIONS // 2))
    shortfall = (replayed.mean(axis=0) - _returns(played)) / np.maximum(replayed.std(axis=0), 1)
    return ("winner", "loser")[shortfall.argmax()] if shortfall.max() > _SURELY_GROUPED else None


def _returns(played: Played) -> np.ndarray:
    """How often a winner, and a loser, has that role again at one time after another has had it."""
    moments = np.asarray(played.league.moments)[played.score != 0.5]
    keys = moments * len(played.league.names) + _winners_and_losers(played)
    return np.array([np.count_nonzero(np.diff(key, prepend=-1)) - len(np.unique(key)) for key in keys])


def tied_contests(league: League) -> np.ndarray:
    """Those in which a contestant has an earlier one at the same time."""
    if league.moments is None:
        return np.zeros(len(league.selected), bool)
    previous = league.schedule.previous
    return ((previous >= 0) & (league.moments[previous // 2] == league.moments[:, None])).any(axis=1)


def _of_ties(
    judgement: ContestJudgement, played: Played, model: Model, simulator: Simulator
) -> ContestJudgement:
    tied = tied_contests(played.league)[played.league.wanted]
    if tied.mean() < _NEGLIGIBLE_SHARE:
        return judgement
    others = _other_orders(played, model, simulator)
    judgement = replace(judgement, refits=judgement.refits | others)
    given = judgement.bands["adjusted"].as_estimate("adjusted")
    figures = ", ".join(f"{in_points(one.estimate):+z.1f} with {name}" for name, one in others.items())
    tried = (
        f"In {counted(int(tied.sum()), 'contest')} a contestant has an earlier one at the same time. The "
        f"figure is {in_points(given.estimate):+z.1f} percentage points in the order of the rows, {figures}."
    )
    if role := _ties_grouped_by(played, simulator):
        tried += f" The rows look grouped by {role}."
    if _order_decides(given, list(others.values()), simulator.follows_results, is_grouped=role is not None):
        reason = f"The order within tied times could change the answer. {tried} {_GIVE_THE_ORDER}"
        return replace(judgement, verdict=withheld(reason))
    return replace(judgement, warnings=(*judgement.warnings, f"{tried} The verdict takes the rows' order."))


def _other_orders(played: Played, model: Model, simulator: Simulator) -> dict[str, Estimate]:
    random, rows = np.random.default_rng([simulator.seed, SIMULATIONS]), np.arange(len(played.score))
    keys = {"ties reversed": [-rows], "ties shuffled": [random.permutation(rows) for _ in range(_SHUFFLES)]}
    estimates = {}
    for name, tiebreaks in keys.items():
        bands: list[Band] = []
        for tiebreak in tiebreaks:
            reordered = played.take(np.lexsort((tiebreak, played.league.moments)))  # type: ignore[arg-type]
            bands += simulator.bands(
                reordered, partial(model_slopes, [model]), _SIMULATIONS_OF_AN_ORDER
            ).values()
        # An order in which nothing can be measured bears nothing out.
        excess, error = np.mean([(band.excess, band.error) for band in bands] or [(0, np.inf)], axis=0)
        estimates[name] = Estimate.normal(model.name, excess, error)
    return estimates


def _order_decides(
    given: Estimate, others: list[Estimate], follows_results: bool, *, is_grouped: bool
) -> bool:
    """The rows are trusted more where nothing shows that results have shaped their order."""
    for other in others:
        if other.sign != given.sign and abs(other.estimate) > _BEYOND_CHANCE * other.std_error:
            return True
        moved = abs(other.estimate - given.estimate) > _MOVED * max(other.std_error, given.std_error)
        lost = given.sign != 0 and other.sign != given.sign
        if (follows_results and (moved or lost)) or (is_grouped and lost):
            return True
    if given.sign == 0:
        return False
    traces = [given.sign * other.estimate / other.std_error for other in others]
    # A knock-out listed backwards fakes a reverse effect, and shuffling leaves half of that.
    return bool(np.mean(traces) < 0 if given.sign > 0 else min(traces) < _A_TRACE)


def _size(estimate: Estimate) -> str:
    return points_text(in_points(estimate.estimate), in_points(estimate.lower), in_points(estimate.upper))
