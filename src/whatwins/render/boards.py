"""Positions for a page to draw, each with its caption. A study's view gathers them in named galleries."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from whatwins.rules.notation import describe_tree, numbered_move, read_line

BOARDS_IN_A_ROW = 4


@dataclass(frozen=True)
class Board:
    """`frames` are the positions to step through, each with the move that led to it; it opens at `at`.

    There, `played` and `better` are drawn as arrows. Moves are in UCI, and `links` are separated by spaces.
    `tag` is a word or two that sets this board apart from the others.
    """

    title: str
    frames: list[dict[str, str]]
    notes: tuple[str, ...] = ()
    at: int = 0
    as_black: bool = False
    played: str | None = None
    better: str | None = None
    links: str = ""
    tag: str = ""

    @property
    def drawing(self) -> dict[str, Any]:
        """For boards.js."""
        return {name: getattr(self, name) for name in ("frames", "at", "as_black", "played", "better")}

    @property
    def still(self) -> dict[str, Any]:
        """As `drawing`, with nothing to step through."""
        return self.drawing | {"frames": self.frames[self.at : self.at + 1], "at": 0}


@dataclass(frozen=True)
class Gallery:
    """The first `rows` rows of boards lie open, and `more` names the fold that has the rest."""

    boards: list[Board] = field(default_factory=list)
    note: str = ""
    more: str = "More positions"
    rows: int = 2

    @property
    def open(self) -> list[Board]:
        return self.boards[: self.rows * BOARDS_IN_A_ROW]

    @property
    def folded(self) -> list[Board]:
        return self.boards[len(self.open) :]


def one_frame(fen: str, last_move: str = "") -> list[dict[str, str]]:
    return [{"fen": fen, "move": last_move}]


def frames_of(uci: str, variant: str, start_fen: str | None) -> list[dict[str, str]]:
    """The start, and the position after each of these moves."""
    moves = read_line(uci, variant, start_fen)
    positions = describe_tree((), [0, *range(len(moves))], [0, *moves], variant, start_fen)
    return one_frame(positions[0][1]) + [
        {"fen": fen, "move": move, "san": numbered_move(before, san or "")}
        for move, ((_, before), (san, fen)) in zip(uci.split(), pairwise(positions), strict=True)
    ]
