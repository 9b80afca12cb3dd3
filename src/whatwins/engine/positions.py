"""Positions as an engine is asked about them, and its replies as evaluations for White."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whatwins.engine.finding import Program
from whatwins.engine.judging import AT_THE_END
from whatwins.engine.uci import Reply
from whatwins.rules.board import (
    BLACK,
    KING,
    NULL_MOVE,
    WHITE,
    line_codes,
    move_uci,
    uci_column,
)
from whatwins.rules.fen import boards_of, find_start, write_fen
from whatwins.rules.notation import describe_line
from whatwins.rules.replay import replay
from whatwins.rules.stored_games import StoredGames
from whatwins.rules.variants import VARIANTS

_CHECKS_GIVEN = re.compile(r"( \d+ \d+) \+(\d)\+(\d)$")
_MOST_MEN = 32


class Position(NamedTuple):
    """After `moves` from `start_fen`, as the store has those columns. The moves let repetitions count."""

    start_fen: str | None
    moves: bytes = b""

    def after(self, move: int) -> "Position":
        return Position(self.start_fen, self.moves + int(move).to_bytes(2, "little"))


class Evaluation(NamedTuple):
    """`centipawns` are White's, with mates as in `games.readings`; NaN where an engine cannot be asked.

    `line` has the codes of the moves that the engine expects, all legal. It is empty once a game is over.
    """

    centipawns: float = math.nan
    line: tuple[int, ...] = ()

    @property
    def best(self) -> int | None:
        return self.line[0] if self.line else None


class Questions:
    """Some positions. `commands` has UCI's for each, or None where the engine is not to be asked."""

    def __init__(self, program: Program, positions: Sequence[Position]) -> None:
        self._program = program
        self._fens = pa.array([one.start_fen for one in positions], pa.string())
        moves = pa.array([one.moves for one in positions], pa.binary())
        games = StoredGames(program.variant, pa.table({"start_fen": self._fens, "moves": moves}))
        self._outcomes = games.outcomes().tolist()
        self._signs = np.where((games.first_turn + games.plies) % 2 == WHITE, 1, -1).tolist()
        self._played = uci_column(moves).to_pylist()
        self.commands = [
            None if outcome in AT_THE_END else _command(program.variant, position.start_fen, played)
            for position, played, outcome in zip(positions, self._played, self._outcomes, strict=True)
        ]

    def evaluations(self, replies: Sequence[Reply]) -> list[Evaluation]:
        """From a reply for each position, an empty one where none was asked for."""
        texts = [
            f"{played} {reply.line}".strip() for played, reply in zip(self._played, replies, strict=True)
        ]
        variants = np.full(len(texts), VARIANTS.index(self._program.variant))
        lines = replay(variants, self._fens, pa.array(texts, pa.string())).moves.to_pylist()
        return [
            self._evaluation(number, *pair) for number, pair in enumerate(zip(replies, lines, strict=True))
        ]

    def _evaluation(self, number: int, reply: Reply, whole_line: bytes) -> Evaluation:
        if reply.score is None:
            return Evaluation(AT_THE_END.get(self._outcomes[number], math.nan))
        line = line_codes(whole_line)[len(self._played[number].split()) :].tolist()
        if not line:
            raise self._program.breaks_the_rules(
                f"its move {reply.line.split()[0][:8]} is illegal after: {self.commands[number]}"
            )
        return Evaluation(self._signs[number] * reply.score, tuple(line))


def _command(variant: str, start_fen: str | None, played: str) -> str | None:
    """Engines drop a move that they cannot read, such as a pass, and all after it, without a word."""
    start = _start(variant, start_fen)
    if start is None or move_uci(NULL_MOVE) in played:
        return None
    return f"position {start} moves {played}" if played else f"position {start}"


@lru_cache(maxsize=4096)
def _start(variant: str, start_fen: str | None) -> str | None:
    if start_fen is None:
        return "startpos"
    start = find_start(variant, start_fen)
    boards = boards_of([start])
    if start.error or not _is_safe(variant, boards):
        return None
    # Three-check: the checks that remain, before the counters. Older engines misread Lichess's form.
    fen = write_fen(boards[0])
    return "fen " + _CHECKS_GIVEN.sub(lambda end: f" {3 - int(end[2])}+{3 - int(end[3])}{end[1]}", fen)


def _is_safe(variant: str, boards: np.ndarray) -> bool:
    """Engines crash on a set-up position that no game could reach, and misread unusual castling."""
    board = boards[0]
    kings = [int(board["pieces"][KING] & board["colours"][colour]) for colour in (WHITE, BLACK)]
    if variant != "antichess" and not all(kings[variant == "horde" :]):
        return False
    if variant != "horde" and np.count_nonzero(board["squares"]) > _MOST_MEN:
        return False
    castling = int(board["castling"])
    for home, king in zip((0, 56), kings, strict=True):
        rooks = castling >> home & 0xFF
        if variant != "chess960" and rooks and (rooks & ~0x81 or king != 1 << home + 4):
            return False
    replies = describe_line((), variant, write_fen(board)).legal_moves
    return variant == "antichess" or not any(
        kings[1 - board["turn"]] >> (move >> 6 & 63) & 1 for move in replies
    )
