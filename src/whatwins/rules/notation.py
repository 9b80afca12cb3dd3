"""One line of play, between text and move codes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from whatwins.errors import UsageError
from whatwins.rules.bitboards import rule
from whatwins.rules.board import MAX_LEGAL_MOVES, integer, line_codes, line_uci, uci_column
from whatwins.rules.fen import boards_of, find_start, write_fen
from whatwins.rules.replay import Replayed, replay
from whatwins.rules.san import MAX_SAN_LENGTH, follow_line, play_as_san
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

    def without_first(self, plies: int) -> "Line":
        uci = " ".join(self.uci.split()[plies:])
        return replace(self, uci=uci, san=self.san[plies:], first_ply=self.first_ply + plies)


def numbered_move(fen: str, san: str) -> str:
    """As in `3... Qa5`, for a move from a position that `write_fen` gave."""
    _, turn, _, _, _, number, *_ = fen.split()
    return f"{number}{'.' if turn == 'w' else '...'} {san}"


def read_line(text: str, variant: str, fen: str | None = None) -> list[int]:
    """The codes of moves typed in SAN or UCI, with or without numbers. Raises UsageError."""
    replayed = replay_lines([text], variant, fen)
    if error := replayed.move_error[0].as_py():
        raise UsageError(f"The line {text!r} cannot be played in {DISPLAY_NAMES[variant]}: {error}.")
    return line_codes(replayed.moves[0].as_py()).tolist()


def replay_lines(texts: Sequence[str], variant: str, fen: str | None = None) -> Replayed:
    """Many lines as `read_line` takes them, each as far as it can be played."""
    tokens = [_NUMBERS_AND_SEPARATORS.sub(" ", text).encode(errors="replace") for text in texts]
    variants, fens = np.full(len(texts), VARIANTS.index(variant)), pa.array([fen] * len(texts), pa.string())
    return replay(variants, fens, pa.array(tokens, pa.binary()))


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


def san_of_each(
    line: Iterable[int], next_moves: Sequence[int], variant: str, fen: str | None = None
) -> list[str | None]:
    """Of moves that are each legal after the `line`."""
    nodes = describe_tree(line, [0] * (len(next_moves) + 1), [0, *next_moves], variant, fen)
    return [san for san, _ in nodes[1:]]


def _play_line(boards: np.ndarray, line: bytes | Iterable[int]) -> Line:
    """Leaves `boards[0]` at the end of the line."""
    codes, first_ply = line_codes(line), int(boards[0]["ply"])
    text = np.empty(len(codes) * (MAX_SAN_LENGTH + 1), np.uint8)
    replies = np.empty(MAX_LEGAL_MOVES, np.uint16)
    length, reply_count, outcome = follow_line(boards, codes, text, replies)
    san, legal_moves = text[:length].tobytes().decode().split(), replies[:reply_count].tolist()
    return Line(line_uci(codes), san, first_ply, write_fen(boards[0]), legal_moves, outcome)


def written_moves(boards: np.ndarray, moves: np.ndarray) -> tuple[pa.Array, pa.Array]:
    """One legal move on each of the boards, in UCI and in SAN."""
    moves = np.array(moves, "<u2")
    lines = pa.Array.from_buffers(pa.binary(2), len(moves), [None, pa.py_buffer(moves)])
    text, ends = np.empty(len(moves) * MAX_SAN_LENGTH, np.uint8), np.zeros(len(moves) + 1, np.int32)
    _write_san(boards.copy(), moves, text, ends, np.empty(MAX_LEGAL_MOVES, np.uint16))
    return uci_column(lines), pa.StringArray.from_buffers(len(moves), pa.py_buffer(ends), pa.py_buffer(text))


@rule
def _write_san(
    boards: np.ndarray, moves: np.ndarray, text: np.ndarray, ends: np.ndarray, scratch: np.ndarray
) -> None:
    for place in range(len(moves)):
        ends[place + 1] = play_as_san(
            boards[place], integer(moves[place]), text, integer(ends[place]), scratch
        )


def warm_up() -> None:
    """Call the kernels that read, write and replay moves, for `compiling_ahead`."""
    codes = line_codes(read_line("e4", "standard"))
    describe_line(codes, "standard")
    game = pa.table({"start_fen": pa.nulls(1, pa.string()), "moves": [codes.tobytes()]})
    stored = StoredGames("standard", game)
    next(stored.positions(np.ones((1, 1)))).keys()
    stored.phase_starts()
