"""One line of play, between text and move codes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whatwins.errors import UsageError
from whatwins.rules.board import MAX_LEGAL_MOVES, line_codes, line_uci
from whatwins.rules.fen import boards_of, find_start, write_fen
from whatwins.rules.replay import replay
from whatwins.rules.san import MAX_SAN_LENGTH, follow_line
from whatwins.rules.stored_games import StoredGames
from whatwins.rules.variants import DISPLAY_NAMES, VARIANTS

_NUMBERS_AND_SEPARATORS = re.compile(r"(?<![^\s,])\d+\s*(?:\.+|…)|[\s,]")


@dataclass(frozen=True)
class Line:
    """Some moves and where they lead. `outcome` is ONGOING, WHITE_WINS, BLACK_WINS or DRAWN."""

    uci: str
    san: list[str]
    first_ply: int
    fen: str
    legal_moves: list[int]
    outcome: int

    @property
    def numbered_san(self) -> str:
        """As in `1. e4 e5 2. Nf3`."""
        words = [f"{self.first_ply // 2 + 1}..."] if self.first_ply % 2 and self.san else []
        for ply, move in enumerate(self.san, self.first_ply):
            words += [move] if ply % 2 else [f"{ply // 2 + 1}.", move]
        return " ".join(words)


def numbered_move(fen: str, san: str) -> str:
    """As in `3... Qa5`, for a move from a position that `write_fen` gave."""
    _, turn, _, _, _, number, *_ = fen.split()
    return f"{number}{'.' if turn == 'w' else '...'} {san}"


def read_line(text: str, variant: str, fen: str | None = None) -> list[int]:
    """The codes of moves typed in SAN or UCI, with or without numbers. Raises UsageError."""
    tokens = _NUMBERS_AND_SEPARATORS.sub(" ", text).encode(errors="replace")
    replayed = replay(np.array([VARIANTS.index(variant)]), pa.array([fen], pa.string()), pa.array([tokens]))
    if error := replayed.move_error[0].as_py():
        raise UsageError(f"The line {text!r} cannot be played in {DISPLAY_NAMES[variant]}: {error}.")
    return line_codes(replayed.moves[0].as_py()).tolist()


def describe_line(line: bytes | Iterable[int], variant: str, fen: str | None = None) -> Line:
    """`line` is a value of the `moves` column or a sequence of codes, and must be legal from `fen`."""
    return _play_line(boards_of([find_start(variant, fen)]), line)


def describe_tree(
    line: Iterable[int], parents: list[int], moves: list[int], variant: str, fen: str | None = None
) -> list[tuple[str | None, str]]:
    """The last move in SAN, and the FEN, for each node. Node 0 is the end of `line`, and any other is one
    of `moves` after an earlier node. That is much cheaper than describing each node's whole line."""
    boards = np.repeat(boards_of([find_start(variant, fen)]), len(parents))
    described = []
    for node, (parent, move) in enumerate(zip(parents, moves, strict=True)):
        boards[node] = boards[parent]
        played = _play_line(boards[node:], [move] if node else line)
        described.append((played.san[-1] if played.san else None, played.fen))
    return described


def _play_line(boards: np.ndarray, line: bytes | Iterable[int]) -> Line:
    """Leaves `boards[0]` at the end of the line."""
    codes, first_ply = line_codes(line), int(boards[0]["ply"])
    text = np.empty(len(codes) * (MAX_SAN_LENGTH + 1), np.uint8)
    replies = np.empty(MAX_LEGAL_MOVES, np.uint16)
    length, reply_count, outcome = follow_line(boards, codes, text, replies)
    san, legal_moves = text[:length].tobytes().decode().split(), replies[:reply_count].tolist()
    return Line(line_uci(codes), san, first_ply, write_fen(boards[0]), legal_moves, outcome)


def warm_up() -> None:
    """Call the kernels that read, write and replay moves, for `compiling_ahead`."""
    codes = line_codes(read_line("e4", "standard"))
    describe_line(codes, "standard")
    game = pa.table({"start_fen": pa.nulls(1, pa.string()), "moves": [codes.tobytes()]})
    next(StoredGames("standard", game).positions(np.ones((1, 1)))).keys()
