"""Lichess's rules: the chance of winning that an evaluation stands for, and how bad a move was.

Evaluations are centipawns with mates as in `games.readings`, and NaN where there is none.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from whatwins.games.readings import LARGEST_CENTIPAWNS, MATE
from whatwins.rules.board import BLACK_WINS, DRAWN, WHITE_WINS

AT_THE_START = 15  # White's centipawns, before the first move of standard chess
AT_THE_END = {WHITE_WINS: MATE, BLACK_WINS: -MATE, DRAWN: 0}  # and where the rules end the game
JUDGEMENTS = ("", "inaccuracy", "mistake", "blunder")
INACCURACY, MISTAKE, BLUNDER = 1, 2, 3
LEAST_LOSS = {INACCURACY: 0.05, MISTAKE: 0.10, BLUNDER: 0.15}

_SLOPE = 0.00368208
_DECISIVE = 1000
# A mate that is allowed or missed matters less if the game is decided anyway, by more than these centipawns.
_ALL_BUT_DECIDED, _DECIDED = 700, 999


def before_first_move(variant: str, games: pa.Table) -> np.ndarray:
    """White's centipawns in each of the stored games. Only the usual start of standard chess has any."""
    is_usual_start = games["start_fen"].is_null().to_numpy() & (variant == "standard")
    return np.where(is_usual_start, AT_THE_START, np.nan)


def winning_chance(centipawns: ArrayLike) -> np.ndarray:
    """From 0 to 1, for the side that the evaluation is for. A mate counts as ten pawns."""
    return _curve(np.clip(centipawns, -_DECISIVE, _DECISIVE))


def loss(before: ArrayLike, after: ArrayLike) -> np.ndarray:
    """The fall in the mover's chance of winning, from 0 to 1. Both evaluations are the mover's."""
    return np.maximum(winning_chance(before) - winning_chance(after), 0)


def judgement(before: ArrayLike, after: ArrayLike) -> np.ndarray:
    """A place in JUDGEMENTS, or NaN if either evaluation is missing. Both are the mover's."""
    before, after = np.asarray(before, float), np.asarray(after, float)
    was_mate, is_mate = np.abs(before) > LARGEST_CENTIPAWNS, np.abs(after) > LARGEST_CENTIPAWNS
    fall = _curve(before) - _curve(after)
    by_fall = sum(fall >= least for least in LEAST_LOSS.values())
    return np.select(
        [
            np.isnan(fall),
            ~was_mate & ~is_mate,
            ~was_mate & (after < 0),  # allows mate
            was_mate & (before > 0) & ~is_mate,  # loses a forced mate
            was_mate & (before > 0) & (after < 0),  # both
        ],
        [np.nan, by_fall, _by_margin(-before), _by_margin(after), BLUNDER],
        0,
    )


def _by_margin(centipawns: np.ndarray) -> np.ndarray:
    return np.select([centipawns > _DECIDED, centipawns > _ALL_BUT_DECIDED], [INACCURACY, MISTAKE], BLUNDER)


def _curve(centipawns: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(_SLOPE / 2 * centipawns)) / 2
