"""A position as one NumPy record, and a move as 16 bits, which give its UCI text without a board.

Squares run from a1 = 0, b1 = 1 to h8 = 63. A move is `origin | target << 6 | piece << 12`, where `piece` is
what a pawn promotes to or what is dropped. A drop has its target as origin, and the null move is 0.
Castling is written as in UCI: e1g1, or the king taking its own rook in Chess960.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Numba compiles a function again for each Python integer that it is given, and for each width of integer.
integer = cast(Callable[[object], int], np.int64)

WHITE, BLACK = map(integer, range(2))
NO_PIECE, PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = map(integer, range(7))
ONGOING, WHITE_WINS, BLACK_WINS, DRAWN = map(integer, range(4))
NULL_MOVE = integer(0)

PIECE_LETTERS = " PNBRQK"
SQUARE_NAMES = tuple(file + rank for rank in "12345678" for file in "abcdefgh")
MAX_LEGAL_MOVES = 1024
MAX_PLIES = 20_000

# Each uint64 is a set of squares.
BOARD = np.dtype(
    [
        ("pieces", np.uint64, 7),  # by kind; the set for NO_PIECE means nothing
        ("colours", np.uint64, 2),
        ("castling", np.uint64),  # rooks that may still castle
        ("en_passant", np.uint64),  # the square that a pawn has just passed over
        ("promoted", np.uint64),  # kept in Crazyhouse only
        ("squares", np.uint8, 64),  # the kind of piece on each
        ("pockets", np.uint8, (2, 7)),  # by colour and kind
        ("checks", np.uint8, 2),  # given by each colour; kept in Three-check only
        ("castled", np.uint8, 2),  # 1 for a colour that castled in the moves played from the start position
        ("variant", np.uint8),
        ("turn", np.uint8),
        ("reversible_plies", np.int32),  # since the last capture or pawn move
        ("ply", np.int32),  # 0 before White's first move
    ],
    align=True,
)


def move_uci(move: int) -> str:
    """As in e2e4, e7e8q, N@f3, and 0000 for the null move."""
    origin, target, letter = move & 63, move >> 6 & 63, PIECE_LETTERS[move >> 12].strip()
    if move == NULL_MOVE:
        return "0000"
    if origin == target:
        return f"{letter}@{SQUARE_NAMES[target]}"
    return SQUARE_NAMES[origin] + SQUARE_NAMES[target] + letter.lower()


def line_uci(line: bytes | Iterable[int]) -> str:
    """A value of the `moves` column, or a sequence of codes, as UCI moves separated by spaces."""
    return " ".join(map(move_uci, line_codes(line).tolist()))


def line_codes(line: bytes | Iterable[int]) -> np.ndarray:
    """A new uint16 array of a line's move codes."""
    if isinstance(line, bytes | bytearray):
        return np.frombuffer(line, "<u2").copy()
    return np.fromiter(line, np.uint16)


def column_bytes(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """A column of text or bytes as one read-only uint8 array, and the int64 offsets of its rows in that."""
    column = column.cast(pa.large_binary())
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, offset_buffer, data_buffer = column.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(column) + 1, 8 * column.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8, offsets[-1] - offsets[0], offsets[0])
    data.flags.writeable = False
    return data, offsets - offsets[0]


def move_arrays(moves: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """A `moves` column as all its uint16 codes, read-only, and the int64 offsets of each game among them."""
    data, offsets = column_bytes(moves)
    return data.view("<u2"), offsets // 2


def uci_column(moves: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A `moves` column as UCI moves separated by spaces; null stays null."""
    codes, offsets = move_arrays(moves)
    unread = pa.array(moves.is_null().to_numpy(zero_copy_only=False), pa.bool_())
    lines = pa.ListArray.from_arrays(offsets.astype(np.int32), _every_uci().take(codes), mask=unread)
    return pc.binary_join(lines, " ")


@cache
def _every_uci() -> pa.Array:
    return pa.array([move_uci(move) for move in range((KING + 1) << 12)], pa.string())
