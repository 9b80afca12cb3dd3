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


class Tried(NamedTuple):
    """The player's `chance` of winning after the `move`, and after the better move that was found for them.

    `reply` is the line that the engine expects, in numbered SAN.
    """

    move: Line
    holds: bool
    chance: float
    chance_after_better: float
    reply: str = ""


def try_move(row: Mapping[str, Any], typed: str, engine: Engine, nodes: int) -> Tried:
    """`row` is of `repeated_mistakes` or `turning_points`. A move holds if it loses less than an inaccuracy.

    The two moves of the row keep the row's figures, so that no two pages disagree about them.
    """
    variant, fen = engine.program.variant, row["fen"]
    codes = read_line(typed, variant, fen)
    if len(codes) != 1:
        raise UsageError(f"Give one move, not {typed!r}.")
    move = describe_line(codes, variant, fen)
    if move.uci == row["better"]:
        return Tried(move, True, row["chance_before"], row["chance_before"])
    if move.uci == row["move"]:
        return Tried(move, False, row["chance_after"], row["chance_before"], row.get("refutation", ""))

    positions = [Position(fen).after(code) for code in (*codes, *read_line(row["better"], variant, fen))]
    side = 1 if row["colour"] == "white" else -1
    own, better = (Opinion.of(found, side) for found in engine.evaluate(positions, _DEPTH * nodes))
    if np.isnan(own.chance - better.chance):
        raise NoAnswerError("The engine cannot judge that move.")
    reply = describe_line(own.line[:_PLIES_OF_A_REPLY], variant, move.fen).numbered_san
    return Tried(move, better.chance - own.chance < LEAST_LOSS[INACCURACY], own.chance, better.chance, reply)
