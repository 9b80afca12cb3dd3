"""In one player's history, a move can stand for who made it."""

from functools import partial

import pandas as pd

from whatwins.rules.uci import move_uci
from whatwins.studies.shared.regression.fitting import fitted_places
from whatwins.studies.shared.regression.rows import Block, GameRows
from whatwins.studies.shared.regression.settings import RegressionSettings

_LOPSIDED = 0.25  # a gap between the shares of two moves that the player made


def with_player_moves(
    tables: dict[str, pd.DataFrame], games: GameRows, white_to_move: bool, settings: RegressionSettings
) -> dict[str, pd.DataFrame]:
    """In one player's games, `effects` and `replies` gain the games in which that player made the move."""
    player = games.dominant_player
    if player is None:
        return tables
    own = pd.concat(games.map(partial(_own_moves, player.id, 0 if white_to_move else 1, settings)))
    first = own[own["moved_first"]].groupby("move_0")["games"].sum().rename(index=move_uci)
    replied = own[~own["moved_first"]].groupby(["move_0", "move_1"])["games"].sum()
    by_pair = {(move_uci(move), move_uci(reply)): n for (move, reply), n in replied.to_dict().items()}
    effects, replies = tables["effects"], tables["replies"]
    pairs = zip(replies["first"], replies["term"], strict=True)
    return tables | {
        "effects": effects.assign(player_moves=[first.get(move, 0) for move in effects["term"]]),
        "replies": replies.assign(player_moves=[by_pair.get(pair, 0) for pair in pairs]),
    }


def repertoire_warning(player: str | None, ranked: pd.DataFrame) -> str:
    """When the first of the `ranked` moves is the player's much more or less often than another is."""
    if player is None or len(ranked) < 2:
        return ""
    shares = (ranked["player_moves"] / ranked["games"]).set_axis(ranked["san"])
    gaps = (shares - shares.iloc[0]).abs()
    if gaps.max() <= _LOPSIDED:
        return ""
    best, other = shares.index[0], gaps.idxmax()
    return (
        f"It was {player} who played {best} in {shares[best]:.0%} of its games, and {other} in "
        f"{shares[other]:.0%}. If that player does better or worse here than their rating says, the gap "
        "between the two moves shows that too."
    )


def _own_moves(player: int, side: int, settings: RegressionSettings, block: Block) -> pd.DataFrame:
    rows, is_player = block.rows, (block.players == player)[block.sides]
    places = fitted_places(rows["points"], settings)
    moved_first = is_player[places, side]
    moves = pd.DataFrame(
        {"moved_first": moved_first} | {name: rows[name][places] for name in ("move_0", "move_1")}
    )
    replied = is_player[places, 1 - side] & rows["answered"][places]
    return moves[moved_first | replied].value_counts().rename("games").reset_index()
