"""The commonest unsound moves, and what each costs in practice.

They are chosen by the engine and by how often they are played, never by their results, so chance does not
flatter their figures as it does a trap's.
"""

from typing import NamedTuple

import numpy as np

from whatwins.stats.discoveries import discoveries
from whatwins.stats.estimate import Estimate
from whatwins.studies.openings.engine_values import EngineValues, engine_elo
from whatwins.studies.openings.in_practice import Practice
from whatwins.studies.openings.surprises import (
    DOUBTFUL,
    FALSE_SHARE,
    TRAP,
    UNSOUND,
    Claim,
    against_sound_moves,
    shares_of,
    widened,
)

COSTS_LESS, COSTS, UNCLEAR = "costs less", "costs", "unclear"
MOST_SEARCHED = 12


class Unsound(NamedTuple):
    """`engine_gain` is the claim's gain as the engine has it. A move with no rivals has neither."""

    claim: Claim
    engine_gain: float
    verdict: str


def common_unsound(practice: Practice, engine: EngineValues, traps: list[Claim]) -> list[Unsound]:
    """Apart from the `traps`. Those that clearly cost less than the engine says come first."""
    loss, named = engine.loss, {(id(trap.scores), trap.node) for trap in traps}
    doubted = [
        (scores, node)
        for scores in practice.scores
        for node in np.flatnonzero((loss >= DOUBTFUL) & (scores.games >= practice.min_games)).tolist()
        if (id(scores), node) not in named
    ]
    doubted.sort(key=lambda one: (loss[one[1]] < UNSOUND, -one[0].games[one[1]] * loss[one[1]]))
    engine.deepen([node for _, node in doubted[:MOST_SEARCHED]])
    claims = [
        against_sound_moves(practice, engine, scores, node, TRAP)
        or Claim(TRAP, scores, node, (), np.nan, Estimate(), 0, False)
        for scores, node in doubted[:MOST_SEARCHED]
        if engine.verdicts[node].loss >= UNSOUND
    ]
    allowing = widened(practice, [claim for claim in claims if claim.rivals])
    claims = [allowing.get(claim, claim) for claim in claims]
    gaps = [_engine_gain(practice, engine, claim) for claim in claims]
    costs = _clear([-claim.gain.value for claim in claims], claims)
    costs_less = _clear([claim.gain.value - gap for claim, gap in zip(claims, gaps, strict=True)], claims)
    verdicts = np.select([costs_less & (np.array(gaps) < 0), costs], [COSTS_LESS, COSTS], UNCLEAR)
    return sorted(map(Unsound, claims, gaps, verdicts.tolist()), key=_place)


def _place(move: Unsound) -> tuple[int, float]:
    """A forced loss can cost less than the engine says and still cost a lot, so the surely cheap lead."""
    if move.verdict == COSTS_LESS:
        return 0, -move.claim.gain.lower
    return 1 if move.verdict == COSTS else 2, 0


def _engine_gain(practice: Practice, engine: EngineValues, claim: Claim) -> float:
    if not (rivals := list(claim.rivals)):
        return np.nan
    theirs = practice.mover[claim.node] * shares_of(claim.scores, rivals) @ engine.elo[rivals]
    return float(engine_elo(engine.verdicts[claim.node].centipawns) - theirs)


def _clear(sizes: list[float], claims: list[Claim]) -> np.ndarray:
    """Which of these sizes are above zero, by their claims' errors and allowing for their number."""
    tests = [
        Estimate.student(size, claim.gain.std_error, claim.freedom).p_value if size > 0 else 1
        for size, claim in zip(sizes, claims, strict=True)
    ]
    return discoveries(np.nan_to_num(tests, nan=1), FALSE_SHARE)
