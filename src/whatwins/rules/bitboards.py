"""Sets of squares as 64-bit integers: tables of where pieces go, and the processor's bit operations."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from whatwins.compiling import inner_kernel, kernel
from whatwins.rules.board import BISHOP, BLACK, KING, KNIGHT, PAWN, QUEEN, ROOK, WHITE

# Nothing in the rules allocates, so nothing needs Numba's reference counts. Left unsaid, forceinline would
# be inherited from whichever caller was compiled first.
rule = partial(kernel, _nrt=False, forceinline=False)
inner_rule = partial(inner_kernel, no_rewrites=True, _nrt=False, forceinline=False)
inlined_rule = partial(inner_rule, forceinline=True)

EMPTY, ONE, EVERY_SQUARE = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
ANY = 8  # as a file or rank
FILES = np.array([0x0101010101010101 << file for file in range(8)] + [EVERY_SQUARE], np.uint64)
RANKS = np.array([0xFF << 8 * rank for rank in range(8)] + [EVERY_SQUARE], np.uint64)
LAST_RANK, BACK_RANKS = RANKS[7], RANKS[0] | RANKS[7]
HOME_RANKS = RANKS[[0, 7]]  # by colour
DARK_SQUARES = np.uint64(0xAA55AA55AA55AA55)
HILL = (FILES[3] | FILES[4]) & (RANKS[3] | RANKS[4])

_BIT = ir.IntType(1)
_UPWARD_LINES = ((1, 0), (0, 1), (1, 1), (-1, 1))
_DOWNWARD_LINES = tuple((-files, -ranks) for files, ranks in _UPWARD_LINES)
_JUMPS = [(files, ranks) for files in (-2, -1, 1, 2) for ranks in (-2, -1, 1, 2) if abs(files) != abs(ranks)]


def _walks(directions: Iterable[tuple[int, int]], steps: int = 7) -> np.ndarray:
    """For each square, where up to `steps` steps lead. A 65th, empty set serves a king that is not there."""
    sets = [0] * 65
    for files, ranks in directions:
        for square in range(64):
            for step in range(1, steps + 1):
                file, rank = square % 8 + step * files, square // 8 + step * ranks
                if not (0 <= file < 8 and 0 <= rank < 8):
                    break
                sets[square] |= 1 << 8 * rank + file
    return np.array(sets, np.uint64)


# By square: the four rays towards higher squares, then their opposites.
RAYS = np.stack([_walks([direction]) for direction in _UPWARD_LINES + _DOWNWARD_LINES], axis=1)

# The squares between two that share a line.
BETWEEN = np.bitwise_or.reduce(RAYS[:64, None] & np.roll(RAYS[None, :64], 4, axis=2), axis=2)

# Where a piece goes on an empty board, by kind and square. Pawns have these rows instead, plus their colour.
PAWN_CAPTURES, PAWN_PUSHES, PAWN_PUSH_ORIGINS = 7, 9, 11
REACH = np.zeros((13, 65), np.uint64)
REACH[KNIGHT] = _walks(_JUMPS, 1)
REACH[BISHOP] = np.bitwise_or.reduce(RAYS[:, [2, 3, 6, 7]], axis=1)
REACH[ROOK] = np.bitwise_or.reduce(RAYS[:, [0, 1, 4, 5]], axis=1)
REACH[QUEEN] = REACH[BISHOP] | REACH[ROOK]
REACH[KING] = _walks(_UPWARD_LINES + _DOWNWARD_LINES, 1)
for _colour, _forward, _home in ((WHITE, 1, slice(0, 16)), (BLACK, -1, slice(48, 64))):
    REACH[PAWN_CAPTURES + _colour] = _walks([(-1, _forward), (1, _forward)], 1)
    REACH[PAWN_PUSHES + _colour] = _walks([(0, _forward)], 1)
    REACH[PAWN_PUSHES + _colour, _home] = _walks([(0, _forward)], 2)[_home]  # Horde has pawns on rank 1
    REACH[PAWN_PUSH_ORIGINS + _colour] = _walks([(0, -_forward)], 1) | (
        _walks([(0, -_forward)], 2) & np.uint64(0xFFFF << _home.start)
    )


def _compiled_as(signature: Any, emit: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    """In kernels, a call of the decorated function becomes the LLVM instruction that `emit` builds."""

    def register(plain: Any) -> Any:
        type_callable(plain)(lambda context: lambda value: signature)
        lower_builtin(plain, *signature.args)(lambda context, builder, _, values: emit(builder, values[0]))
        return plain

    return register


@_compiled_as(types.uint64(types.int64), lambda builder, square: builder.shl(square.type(1), square))
def only(square: int) -> np.uint64:
    return np.uint64(1 << int(square))


@_compiled_as(types.int64(types.uint64), lambda builder, squares: builder.ctpop(squares))
def count(squares: np.uint64) -> int:
    return int(squares).bit_count()


@_compiled_as(types.int64(types.uint64), lambda builder, squares: builder.cttz(squares, _BIT(0)))
def first(squares: np.uint64) -> int:
    """64 for the empty set."""
    return (int(squares) & -int(squares)).bit_length() - 1 if squares else 64


@_compiled_as(
    types.int64(types.uint64),
    lambda builder, squares: builder.xor(builder.ctlz(squares, _BIT(1)), squares.type(63)),
)
def last(squares: np.uint64) -> int:
    """Not for the empty set."""
    return int(squares).bit_length() - 1


@_compiled_as(types.uint64(types.boolean), lambda builder, condition: builder.sext(condition, ir.IntType(64)))
def where(condition: Any) -> np.uint64:
    """All of the board or none of it: a condition without a branch, which a processor can guess wrongly."""
    return EVERY_SQUARE if condition else EMPTY


@inlined_rule
def sight(square: int, occupied: np.uint64) -> np.uint64:
    """What a queen or a knight on `square` would attack (Hoffmann's obstruction difference)."""
    seen = REACH[KNIGHT, square]
    for line in range(4):
        upward, downward = RAYS[square, line], RAYS[square, line + 4]
        above, nearest_below = upward & occupied, only(last(downward & occupied | ONE))
        seen |= (upward | downward) & (above ^ (above - nearest_below))
    return seen


@inlined_rule
def is_attacked(pieces: Any, square: int, colour: int, enemies: np.uint64, occupied: np.uint64) -> bool:
    """Whether one of `enemies` attacks `colour`'s piece on `square` when just `occupied` is in the way."""
    if enemies & _leapers_attacking(pieces, square, colour):
        return True
    in_line = enemies & (
        REACH[BISHOP, square] & (pieces[BISHOP] | pieces[QUEEN])
        | REACH[ROOK, square] & (pieces[ROOK] | pieces[QUEEN])
    )
    while in_line:
        if not BETWEEN[square, first(in_line)] & occupied:
            return True
        in_line &= in_line - ONE
    return False


@inlined_rule
def is_exposed(pieces: Any, square: int, colour: int, enemies: np.uint64, occupied: np.uint64) -> bool:
    """`is_attacked` without a branch, for replay's shortcut. Anywhere else it is the slower of the two."""
    found = enemies & _leapers_attacking(pieces, square, colour)
    straight, diagonal = (pieces[ROOK] | pieces[QUEEN]) & enemies, (pieces[BISHOP] | pieces[QUEEN]) & enemies
    for line in range(4):
        sliders = straight if line < 2 else diagonal
        above, below = RAYS[square, line] & occupied, RAYS[square, line + 4] & occupied
        # The nearest piece is the lowest bit above the square, and the highest bit below.
        found |= above & -above & sliders | where(below & sliders > below & ~sliders)
    return found != EMPTY


@inlined_rule
def _leapers_attacking(pieces: Any, square: int, colour: int) -> np.uint64:
    """The pawns, knights and kings that, if they were enemies, would attack `colour`'s piece on `square`."""
    pawns = REACH[PAWN_CAPTURES + (colour & 1), square] & pieces[PAWN]
    return pawns | REACH[KNIGHT, square] & pieces[KNIGHT] | REACH[KING, square] & pieces[KING]


@inlined_rule
def span(one: int, other: int) -> np.uint64:
    """Two squares of a rank and those between them."""
    return (only(max(one, other)) << ONE) - only(min(one, other))
