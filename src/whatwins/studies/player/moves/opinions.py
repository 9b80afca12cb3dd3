"""What an engine thinks of a position, from the player's side."""

from typing import NamedTuple

from whatwins.engine.judging import winning_chance
from whatwins.engine.positions import Evaluation


class Opinion(NamedTuple):
    """The player's chance of winning, and the moves that are expected. Stored evaluations have no moves."""

    chance: float
    line: tuple[int, ...] = ()

    @classmethod
    def of(cls, evaluation: Evaluation, side: int) -> "Opinion":
        return cls(float(winning_chance(side * evaluation.centipawns)), evaluation.line)

    def with_move_tried(self, after: "Opinion") -> "Opinion":
        """A search tends to favour the side to move, which makes every move look like a loss.

        So the position `after` the engine's own move is searched too, and the lower chance is kept.
        """
        return Opinion(min(self.chance, after.chance), (self.line[0], *after.line))
