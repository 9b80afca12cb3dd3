"""In one player's history, a move can stand for who made it."""

from collections import Counter
from functools import partial

from whatwins.rules.uci import move_uci
from whatwins.studies.shared.regression.counting import Rows, distinct_rows, subset
from whatwins.studies.shared.regression.effects import Row
from whatwins.studies.shared.regression.fitting import fitted_places
from whatwins.studies.shared.regression.rows import Block, GameRows
from whatwins.studies.shared.regression.settings import RegressionSettings

_LOPSIDED = 0.25  # a gap between the shares of two moves that the player made


def count_player_moves(
    effects: list[Row], replies: list[Row], games: GameRows, white_to_move: bool, settings: RegressionSettings
) -> None:
    """In one player's games, each row gains the games in which that player made the move."""
    player = games.dominant_player
    if player is None:
        return
    own: Counter[tuple[str, ...]] = Counter()
    for part in games.map(partial(_own_moves, player.id, 0 if white_to_move else 1, settings)):
        for moved_first, move, reply, count in zip(
            *(column.tolist() for column in part.values()), strict=True
        ):
            own[tuple(map(move_uci, [move] if moved_first else [move, reply]))] += count
    for effect in effects:
        effect["player_moves"] = own[effect["term"],]
    for effect in replies:
        effect["player_moves"] = own[effect["first"], effect["term"]]


def repertoire_warning(player: str | None, ranked: list[Row]) -> str:
    """When the first of the `ranked` moves is the player's much more or less often than another is."""
    if player is None or len(ranked) < 2:
        return ""
    shares = {move["san"]: move["player_moves"] / move["games"] for move in ranked}
    best = ranked[0]["san"]
    other = max(shares, key=lambda move: abs(shares[move] - shares[best]))
    if abs(shares[other] - shares[best]) <= _LOPSIDED:
        return ""
    return (
        f"It was {player} who played {best} in {shares[best]:.0%} of its games, and {other} in "
        f"{shares[other]:.0%}. If that player does better or worse here than their rating says, the gap "
        "between the two moves shows that too."
    )


def _own_moves(player: int, side: int, settings: RegressionSettings, block: Block) -> Rows:
    rows, is_player = block.rows, (block.players == player)[block.sides]
    places = fitted_places(rows["points"], settings)
    moved_first = is_player[places, side]
    moves = {"moved_first": moved_first} | {name: rows[name][places] for name in ("move_0", "move_1")}
    replied = is_player[places, 1 - side] & rows["answered"][places]
    return distinct_rows(subset(moves, moved_first | replied))
