"""How much of the engine's difference between two moves shows in their results."""

import numpy as np
import pandas as pd

from whatwins.stats.estimate import Estimate
from whatwins.studies.openings.engine_values import EngineValues, engine_elo
from whatwins.studies.openings.in_practice import Practice
from whatwins.studies.openings.surprises import FEWEST_GAMES

ELO_OF_A_PAWN = float(engine_elo(100))

_LEAST_FREEDOM = 3
_SPREADS = np.r_[0, np.geomspace(2, 1000, 60)]  # Elo


def scale_table(practice: Practice, engine: EngineValues) -> pd.DataFrame:
    """One row. `share` is the slope of Elo in practice on the engine's, among moves from one position.

    A position's games are also those of the positions before it. Comparing only its own moves with each
    other counts each game once for each choice, and leaves out how good the position was already.
    """
    shape, by_engine, parts = practice.tree.shape, engine.elo, []
    is_valued = (shape.depth > 0) & ~np.isnan(by_engine)
    for seat, scores in enumerate(practice.scores):
        part = {"engine": by_engine, "elo": scores.value, "error": scores.error}
        part |= {"position": shape.parent, "choice": 2 * shape.parent + seat}
        parts.append(pd.DataFrame(part)[is_valued & (scores.games >= FEWEST_GAMES)])
    moves = pd.concat(parts)
    moves = moves[moves["choice"].duplicated(keep=False)]
    by_engine, elo, error = moves[["engine", "elo", "error"]].to_numpy().T
    share = _slope(by_engine, elo, error, pd.factorize(moves["choice"])[0])
    row = {"positions": moves["position"].nunique(), "moves": moves.index.nunique(), **share.named("share")}
    return pd.DataFrame([row | share.times(ELO_OF_A_PAWN).named("pawn_elo")])


def _slope(engine: np.ndarray, elo: np.ndarray, error: np.ndarray, choice: np.ndarray) -> Estimate:
    """With a level for each `choice`. Moves also differ in ways that the engine does not see, so each gains
    the least spread that accounts for their scatter, after Paule and Mandel (1982)."""
    freedom = len(choice) - len(set(choice)) - 1
    if freedom < _LEAST_FREEDOM:
        return Estimate()
    for spread in _SPREADS:
        weight = 1 / (error**2 + spread**2)
        totals = np.bincount(choice, weight)
        x, y = (one - (np.bincount(choice, weight * one) / totals)[choice] for one in (engine, elo))
        if (information := weight @ x**2) < 1e-9:
            return Estimate()
        slope = weight @ (x * y) / information
        if weight @ (y - slope * x) ** 2 <= freedom:
            break
    return Estimate.student(slope, information**-0.5, freedom)
