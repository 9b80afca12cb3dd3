"""Whether a move holds, in a position where the player once went wrong."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from whatwins.engine.judging import INACCURACY, LEAST_LOSS
from whatwins.engine.positions import Position
from whatwins.engine.searching import Engine
from whatwins.errors import NoAnswerError, UsageError
from whatwins.rules.notation import Line, describe_line, read_line
from whatwins.studies.player.moves.opinions import Opinion

_DEPTH = 100  # times --nodes, which is twice as deep as the positions were found
_PLIES_OF_A_REPLY = 4


class Judged(NamedTuple):
    """The player's `chance` of winning after a `move`. `line` goes on with what the engine expects."""

    move: Line
    line: Line
    chance: float
    holds: bool


class Tried(NamedTuple):
    """The `best` move is the one that was found for the player, unless a deeper look refutes it."""

    own: Judged
    best: Judged


def try_move(row: Mapping[str, Any], typed: str, engine: Engine, nodes: int) -> Tried:
    """`row` is of `repeated_mistakes` or `turning_points`. A move holds if it loses less than an inaccuracy.

    Each move is valued by the position after it, so that no side to move is favoured.
    """
    variant, fen = engine.program.variant, row["fen"]
    if len(codes := read_line(typed, variant, fen)) != 1:
        raise UsageError(f"Give one move, not {typed!r}.")
    (own,), (better,) = codes, read_line(row["better"], variant, fen)
    (deeper,) = engine.evaluate([Position(fen)], _DEPTH * nodes)
    choice = better if deeper.best is None else deeper.best

    moves, side = [own, better, choice], 1 if row["colour"] == "white" else -1
    found = engine.evaluate([Position(fen).after(move) for move in moves], _DEPTH * nodes)
    opinions = {move: Opinion.of(one, side) for move, one in zip(moves, found, strict=True)}
    if any(np.isnan(opinion.chance) for opinion in opinions.values()):
        raise NoAnswerError("The engine cannot judge that move.")
    least = max(opinions[better].chance, opinions[choice].chance) - LEAST_LOSS[INACCURACY]

    def judged(move: int) -> Judged:
        chance, reply = opinions[move]
        line = describe_line([move, *reply[:_PLIES_OF_A_REPLY]], variant, fen)
        return Judged(describe_line([move], variant, fen), line, chance, chance > least)

    return Tried(judged(own), judged(better if opinions[better].chance > least else choice))
