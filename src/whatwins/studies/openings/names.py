"""Name positions from the openings that the games are given."""

import numpy as np
import pandas as pd

from whatwins.games.opening_names import opening_levels

_LEAST_SHARE_OF_VOTES = 0.6


def position_names(positions: np.ndarray, next_moves: np.ndarray, openings: np.ndarray) -> dict[int, str]:
    """`positions` (depth, games) are 0 where no name is wanted, and `next_moves` have one row fewer.

    A game is named after the deepest known position that it reaches, so a position's own name is what the
    games through it share whichever move comes next. Each next move has one vote, split among its games.
    """
    levels = opening_levels(pd.Series(openings).value_counts().to_dict())
    names = pd.Index(sorted(name for name in levels if levels[name]), dtype=object)
    name_of_game = names.get_indexer(openings)
    wanted = (positions > 0) & (name_of_game >= 0)
    if not wanted.any():
        return {}
    next_moves = np.vstack([next_moves, np.zeros_like(next_moves, shape=(1, len(openings)))])
    columns = positions[wanted], next_moves[wanted], np.broadcast_to(name_of_game, wanted.shape)[wanted]
    seen = pd.DataFrame(dict(zip(("position", "move", "name"), columns, strict=True)))
    votes = seen.value_counts(sort=False).rename("games").reset_index()
    votes["share"] = votes["games"] / votes.groupby(["position", "move"])["games"].transform("sum")
    votes["share"] /= votes.groupby("position")["share"].transform("sum")

    beginnings = pd.DataFrame(
        [(number, beginning) for number, name in enumerate(names) for beginning in levels[name]],
        columns=["name", "beginning"],
    )
    shares = votes.merge(beginnings).groupby(["position", "beginning"])["share"].sum()
    # Names that both have most of the votes begin alike, so the last in sorted order is the longest.
    return dict(shares.index[shares.round(9) > _LEAST_SHARE_OF_VOTES].tolist())
