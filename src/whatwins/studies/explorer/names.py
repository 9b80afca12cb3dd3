"""The name of a position's opening, from the names of the games that pass through it."""

import numpy as np

from whatwins.rules.position_index import Visits
from whatwins.studies.explorer.indexed_games import IndexedGames
from whatwins.studies.openings.tree_counts import position_names

_VOTERS = 2_000
_PLIES_OF_AN_OPENING = 20


def opening_name(games: IndexedGames, along: np.ndarray, here: Visits) -> str:
    """`along` has the keys of a line's positions, and `here` the visits to the last.

    A game is named after a position that may still lie ahead. So early in a line, where all the games go
    the same way, the name is that of the last position at which they part.
    """
    if not len(here.game) or not any(games.opening_names):
        return ""
    ply = len(along) - 1
    while 0 < ply < _PLIES_OF_AN_OPENING and (here.next_move == here.next_move[:1]).all():
        ply -= 1
        here = games.visits(along[ply : ply + 1])
    if not ply:
        return ""
    step = -(-len(here.game) // _VOTERS)
    voters, next_moves = here.game[::step], here.next_move[::step]
    positions = np.repeat([[1], [0]], len(voters), axis=1)
    return position_names(positions, next_moves[None], games.opening_names[games.opening[voters]]).get(1, "")
