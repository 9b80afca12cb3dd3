"""The engine's value of the tree's positions: a first pass, commonest first, and a few deeper searches.

A move's loss compares the position after it with that after the engine's choice. Some engines favour the
side to move, so that against the position before, every move would seem to lose.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whatwins.engine import judging
from whatwins.engine.positions import Evaluation, Position
from whatwins.engine.searching import Engine
from whatwins.rules.board import line_codes, move_uci
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.studies.openings.in_practice import Practice
from whatwins.studies.openings.settings import DEEPER
from whatwins.studies.shared.regression.rows import Rows

MOST_POSITIONS = 1_000


def engine_elo(centipawns: np.ndarray | float) -> np.ndarray:
    """The lead in rating that gives the same chance of winning as the evaluation does on Lichess's curve."""
    chance = judging.winning_chance(centipawns)
    return ELO_PER_LOG_ODDS * np.log(chance / (1 - chance))


class Verdict(NamedTuple):
    """A deeper search of one move: the mover's centipawns after it and after the engine's `choice`, and the
    engine's `answer` to it."""

    centipawns: float
    choice: int | None
    choice_centipawns: float
    answer: int | None

    @property
    def loss(self) -> float:
        return float(judging.loss(self.choice_centipawns, self.centipawns))


class EngineValues:
    """For each node's position: White's `centipawns`, the `best` next move, and where the tree goes on,
    the centipawns `after_best`. `verdicts` has the nodes that were searched deeper."""

    def __init__(self, engine: Engine, practice: Practice, nodes: int) -> None:
        self._engine, self._practice, self._nodes = engine, practice, nodes
        self._shape = shape = practice.tree.shape
        mains = np.unique(shape.main)
        self.positions = len(mains)
        commonest = mains[np.argsort(-practice.columns["games"][mains], kind="stable")][:MOST_POSITIONS]
        searched = self._engine.evaluate(
            [self._position(node) for node in commonest], nodes, "Valuing the tree"
        )
        found = dict(zip(commonest.tolist(), searched, strict=True))
        self.centipawns = np.array([found.get(main, Evaluation()).centipawns for main in shape.main.tolist()])
        self.best = [found.get(main, Evaluation()).best for main in shape.main.tolist()]

        after_best, unlisted = np.full(len(shape.main), np.nan), {}
        for node in found:
            valued = {shape.move[move]: move for move in shape.children[node] if shape.main[move] in found}
            if (best := self.best[node]) in valued:
                after_best[node] = self.centipawns[valued[best]]
            elif valued and best is not None:
                unlisted[node] = self._position(node).after(best)
        searched = self._engine.evaluate(list(unlisted.values()), nodes, "Valuing the engine's moves")
        after_best[list(unlisted)] = [one.centipawns for one in searched]
        self.after_best = after_best[shape.main]
        self.verdicts: dict[int, Verdict] = {}

    @cached_property
    def elo(self) -> np.ndarray:
        return engine_elo(self.centipawns)

    @cached_property
    def loss(self) -> np.ndarray:
        """Of each node's move."""
        mover = self._practice.mover
        loss = judging.loss(mover * self.after_best[self._shape.parent], mover * self.centipawns)
        return np.r_[np.nan, loss[1:]]

    @property
    def wobble(self) -> float:
        """The centipawns by which a value typically changes after the engine's own move. Ideally none."""
        changes = np.abs(self.after_best - self.centipawns)
        return float(np.nanmedian(changes)) if np.isfinite(changes).any() else 0

    def deepen(self, moves: Sequence[int]) -> None:
        """Adds the verdicts on these nodes' moves, from three searches each at most."""
        moves = [move for move in dict.fromkeys(moves) if move not in self.verdicts]
        nodes, before = DEEPER * self._nodes, [self._position(self._shape.parent[move]) for move in moves]
        choices = [one.best for one in self._engine.evaluate(before, nodes, "Confirming")]
        played = [self._position(move) for move in moves]
        chosen = [one if best is None else one.after(best) for one, best in zip(before, choices, strict=True)]
        after = self._engine.evaluate([*played, *chosen], nodes, "Confirming")
        for move, choice, own, best in zip(moves, choices, after, after[len(moves) :], strict=False):
            side = self._practice.mover[move]
            self.verdicts[move] = Verdict(side * own.centipawns, choice, side * best.centipawns, own.best)

    def columns(self) -> Rows:
        moves, sans = np.array([self.named(node, best) for node, best in enumerate(self.best)], object).T
        return {
            "engine_elo": self.elo,
            "centipawns": self.centipawns,
            "loss": self.loss,
            "engine_move": moves,
            "engine_san": sans,
            "engine_move_centipawns": self.after_best,
        }

    def named(self, node: int, move: int | None) -> tuple[str | None, str | None]:
        """A move from the node's position, in UCI and SAN."""
        if move is None:
            return None, None
        return move_uci(move), self._practice.root.san(*self._shape.moves_to(node), move)

    def _position(self, node: int) -> Position:
        root = self._practice.root
        line = line_codes([*root.line, *self._shape.moves_to(node)])
        return Position(root.fen, line.astype("<u2").tobytes())
