"""Where the opening, the middlegame and the endgame begin, by Lichess's rule.

Horde and Racing Kings start in what that rule calls a middlegame, so there the opening is ten moves long.
Horde starts with few pieces, and in Crazyhouse they come back, so those two have no endgame.
"""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import HOME_RANKS, count, inner_rule
from whatwins.rules.board import BLACK, KING, PAWN, WHITE, integer
from whatwins.rules.variants import CRAZYHOUSE, HORDE, RACING_KINGS

PHASES = ("opening", "middlegame", "endgame")
OPENING, MIDDLEGAME, ENDGAME = map(integer, range(3))

_PIECES_IN_A_MIDDLEGAME, _PIECES_IN_AN_ENDGAME = 10, 6  # at most, besides kings and pawns
_UNDEVELOPED = 4  # men on a home rank, at least
_MIXED = 150
_PLIES_OF_A_FIXED_OPENING = 20
_BLOCK = np.uint64(0x0303)

# What a block of two by two squares adds to how mixed the armies are: by White's men in it and Black's,
# and then by its lower rank.
_MIXING = np.zeros((5, 5, 7), np.int64)
_MIXING[1, 0] = 8, 7, 6, 5, 4, 3, 2
_MIXING[2, 0] = 0, 0, 3, 4, 5, 6, 7
_MIXING[3:, 0] = 0, 4, 5, 6, 7, 8, 9
_MIXING[0, 1] = 2, 3, 4, 5, 6, 7, 8
_MIXING[0, 2] = 7, 6, 5, 4, 3, 0, 0
_MIXING[0, 3:] = 9, 8, 7, 6, 5, 4, 0
_MIXING[1, 1] = 8, 7, 6, 5, 6, 7, 8
_MIXING[2, 1] = 4, 5, 6, 7, 8, 9, 10
_MIXING[3, 1] = 5, 6, 7, 8, 9, 10, 11
_MIXING[1, 2] = 10, 9, 8, 7, 6, 5, 4
_MIXING[1, 3] = 11, 10, 9, 8, 7, 6, 5
_MIXING[2, 2] = 7


@inner_rule
def phase_after(board: Any, earlier: int) -> int:
    """The phase of a position, given that of the one before it. A game never goes back a phase."""
    white, black = board.colours[WHITE], board.colours[BLACK]
    pieces = count((white | black) & ~(board.pieces[KING] | board.pieces[PAWN]))
    if pieces <= _PIECES_IN_AN_ENDGAME and board.variant != HORDE and board.variant != CRAZYHOUSE:
        return ENDGAME
    if earlier != OPENING:
        return earlier
    if board.variant == HORDE or board.variant == RACING_KINGS:
        return MIDDLEGAME if board.ply >= _PLIES_OF_A_FIXED_OPENING else OPENING
    at_home = min(count(white & HOME_RANKS[WHITE]), count(black & HOME_RANKS[BLACK]))
    if pieces <= _PIECES_IN_A_MIDDLEGAME or at_home < _UNDEVELOPED:
        return MIDDLEGAME
    mixing = 0
    for rank in range(7):
        for file in range(7):
            block = _BLOCK << np.uint64(8 * rank + file)
            mixing += _MIXING[count(white & block), count(black & block), rank]
    return MIDDLEGAME if mixing > _MIXED else OPENING
