"""A position as one NumPy record, and a move as 16 bits.

Squares run from a1 = 0, b1 = 1 to h8 = 63. A move is `origin | target << 6 | piece << 12`, where `piece` is
what a pawn promotes to or what is dropped. A drop has its target as origin, and the null move is 0.
Castling is written as in UCI: e1g1, or the king taking its own rook in Chess960.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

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
