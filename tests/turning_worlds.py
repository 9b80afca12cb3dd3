"""Simulated moves of one player, with a known chance that each loses the game."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whatwins.rules.phases import PHASES
from whatwins.studies.player.moves.turning_patterns import AT_ONCE, SHORT

_MOVES = 70
_USUAL_RISK = 0.018


@dataclass(frozen=True)
class World:
    """The first five multiply the risk of a move. As on real sites, opponents err most when time is short."""

    short: float = 1
    at_once: float = 1
    opening: float = 1
    endgame: float = 1
    fast_pool: float = 1
    mopping_up: int = 15  # the most moves that a decided game goes on for


def simulated_moves(world, turning_points, seed):
    """The arguments of `patterns`, for as many games as it takes."""
    rng = np.random.default_rng(seed)
    games, move = 5 * turning_points, np.arange(_MOVES)
    is_fast = rng.random((games, 1)) < 0.5
    middlegame = rng.integers(7, 15, (games, 1))
    phase = (move >= middlegame) * 1 + (move >= middlegame + rng.integers(8, 25, (games, 1)))
    short_from = rng.normal(np.where(is_fast, 27, 45), 7)
    short = move >= short_from
    haste = np.where(is_fast, 0.3, 0.08) * rng.uniform(0.5, 1.5, (games, 1))
    at_once = rng.random((games, _MOVES)) < haste * np.where(short | (phase == 0), 2, 1)
    risk = _USUAL_RISK * np.take([world.opening, 1, world.endgame], phase)
    risk *= world.short**short * world.at_once**at_once * world.fast_pool**is_fast

    def first(chances):
        happens = rng.random((games, _MOVES)) < chances
        return np.where(happens.any(axis=1), happens.argmax(axis=1), _MOVES)

    own, theirs = first(risk), first(_USUAL_RISK * np.where(short, 3, 1))
    flag = np.minimum(short_from[:, 0] + rng.integers(3, 15, games), _MOVES - 1)
    last = np.minimum(np.minimum(own, theirs) + rng.integers(0, world.mopping_up + 1, games), flag)
    turned = np.flatnonzero((own <= theirs) & (own <= flag))[:turning_points]
    row = np.broadcast_to(np.arange(games)[:, None], phase.shape)
    played = (move <= last[:, None]) & (row <= turned[-1])
    columns = {"row": row, "ply": 2 * move, "pool": is_fast, "phase": np.take(PHASES, phase)}
    columns |= {SHORT: short * 1.0, AT_ONCE: at_once * 1.0}
    moves = pd.DataFrame({name: np.broadcast_to(one, row.shape)[played] for name, one in columns.items()})
    return moves, dict(zip(turned.tolist(), (2 * own[turned]).tolist(), strict=True))
