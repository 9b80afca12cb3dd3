"""In one player's history, a move can stand for who made it."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from whatwins.rules.uci import move_uci
from whatwins.studies.shared.regression.rows import Block, GameRows

_LOPSIDED = 0.25  # a gap between the shares of two moves that the player made


def repertoire_warning(games: GameRows, ranked: pd.DataFrame, white_to_move: bool) -> Iterator[str]:
    """When the first of the `ranked` moves is the player's much more or less often than another is."""
    player = games.dominant_player
    if player is None or len(ranked) < 2:
        return
    counts = pd.concat(games.map(partial(_own_moves, player.id, 0 if white_to_move else 1)))
    counts = counts.groupby(level=0).sum().rename(index=move_uci)
    shares = (counts["sum"] / counts["size"])[ranked["term"]].set_axis(ranked["san"])
    gaps = (shares - shares.iloc[0]).abs()
    if gaps.max() > _LOPSIDED:
        best, other = shares.index[0], gaps.idxmax()
        yield (
            f"It was {player.name} who played {best} in {shares[best]:.0%} of its games, and {other} in "
            f"{shares[other]:.0%}. If that player does better or worse here than their rating says, the gap "
            "between the two moves shows that too."
        )


def _own_moves(player: int, side: int, block: Block) -> pd.DataFrame:
    is_own = pd.Series((block.players == player)[block.sides[:, side]])
    return is_own.groupby(block.rows["move_0"]).agg(["sum", "size"])
