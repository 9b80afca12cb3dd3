"""The name of a position's opening, from the names of the games that pass through it."""

import numpy as np

from whatwins.rules.board import NULL_MOVE
from whatwins.studies.explorer.indexed_games import IndexedGames, Reaching
from whatwins.studies.openings.tree_counts import position_names

_VOTERS = 2_000
_PLIES_OF_AN_OPENING = 20


def opening_name(games: IndexedGames, along: np.ndarray, here: Reaching) -> str:
    """`along` has the keys of a line's positions, and `here` the games that reach the last.

    A game is named after a position that may still lie ahead. So early in a line, where all the games go
    the same way, the name is that of the last position at which they part.
    """
    if not len(here.game) or not any(games.opening_names):
        return ""
    ply = len(along) - 1
    while 0 < ply < _PLIES_OF_AN_OPENING and _all_go_on_alike(here):
        ply -= 1
        here = games.reaching(along[: ply + 1])
    if not ply:
        return ""
    step = -(-len(here.game) // _VOTERS)
    voters, next_moves = here.game[::step], here.next_move[::step]
    positions = np.repeat([[1], [0]], len(voters), axis=1)
    return position_names(positions, next_moves[None], games.opening_names[games.opening[voters]]).get(1, "")


def _all_go_on_alike(here: Reaching) -> bool:
    """True of no games too."""
    return bool(((here.next_move == here.next_move[:1]) & (here.next_move != NULL_MOVE)).all())
