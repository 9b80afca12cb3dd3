"""The moves that a player has made from one position in several games, by whatever way they got there."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whatwins.engine.positions import Position
from whatwins.rules.board import line_codes, move_arrays
from whatwins.rules.notation import Line, describe_line
from whatwins.rules.stored_games import NO_POSITION, StoredGames
from whatwins.stats.runs import changes
from whatwins.studies.player.played import PlayedGames

_FEWEST_GAMES = 2
_MOVES_AT_ONCE = 20
# A move has been dropped if a habit that went on would so rarely leave so long a gap since its last game.
_GAP_BY_CHANCE = 0.02
_WEIGHT_IF_DROPPED = 0.2


@dataclass(frozen=True, eq=False)
class RepeatedMove:
    """It was made in the games `rows`, after `plies` half-moves. `key` stands for the position before it,
    which the player had in `reached` games. It is `dropped` if they have clearly stopped playing it."""

    played: PlayedGames
    key: int
    move: int
    rows: np.ndarray
    plies: np.ndarray
    reached: int
    dropped: bool

    @cached_property
    def position(self) -> Position:
        """By the commonest way to it."""
        ways = map(self.played.position, self.rows.tolist(), self.plies.tolist())
        return Counter(ways).most_common(1)[0][0]

    @cached_property
    def line(self) -> Line:
        """The way to the position."""
        return describe_line(self.position.moves, self.played.variant, self.position.start_fen)

    @cached_property
    def ply_by_row(self) -> dict[int, int]:
        return dict(zip(self.rows.tolist(), self.plies.tolist(), strict=True))

    @cached_property
    def side(self) -> int:
        return int(self.played.side[self.rows[0]])

    @property
    def weight(self) -> float:
        """Its games, which count for less once the player has stopped."""
        return len(self.rows) * (_WEIGHT_IF_DROPPED if self.dropped else 1)

    def described(self, moves: Iterable[int]) -> Line:
        """Some moves from the position."""
        whole = describe_line(
            [*line_codes(self.position.moves), *moves], self.played.variant, self.position.start_fen
        )
        return whole.without_first(len(self.line.san))

    def plies_after(self, other: "RepeatedMove") -> int | None:
        """How much later it usually comes than `other`; None unless the rarer mostly goes with the other."""
        shared = self.ply_by_row.keys() & other.ply_by_row.keys()
        if 2 * len(shared) < min(len(self.rows), len(other.rows)):
            return None
        return int(np.median([self.ply_by_row[row] - other.ply_by_row[row] for row in shared]))


def moves_from_known_positions(played: PlayedGames) -> pd.DataFrame:
    """The player's moves from positions that they had in several games: `row`, `ply`, `key` and `move`.

    A game that comes back to a position and makes the same move again counts once.
    """
    codes, offsets = move_arrays(played.stored["moves"])
    lengths = np.where(played.has_moves, played.replayed.plies, 0)
    first_ply = np.where(played.moves_first, 0, 1)
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.uint64))]
    for start in range(0, lengths.max(initial=0), 2 * _MOVES_AT_ONCE):
        rows = np.flatnonzero(lengths > start)
        plies = start + first_ply[rows, None] + 2 * np.arange(_MOVES_AT_ONCE)
        is_made = plies < lengths[rows, None]
        games = StoredGames(played.variant, played.stored.select(["start_fen", "moves"]).take(rows))
        runs = games.positions(np.where(is_made, plies, NO_POSITION))
        keys = np.concatenate([run.keys().T for run in runs])
        found.append((rows[is_made.nonzero()[0]], plies[is_made], keys[is_made]))
    rows, plies, keys = map(np.concatenate, zip(*found, strict=True))
    # Most positions come once, and sorting finds the others sooner than hashing them all.
    in_order = np.sort(keys)
    recurs = pd.Index(keys).isin(in_order[~changes(in_order)])
    rows, plies, keys = rows[recurs], plies[recurs], keys[recurs]
    moves = pd.DataFrame({"row": rows, "ply": plies, "key": keys, "move": codes[offsets[rows] + plies]})
    return moves.drop_duplicates(["key", "move", "row"], ignore_index=True)


def repeated_moves(played: PlayedGames, moves: pd.DataFrame) -> Iterator[RepeatedMove]:
    """Among `moves_from_known_positions`: the commonest first, and of those the latest."""
    dates = played.games["started_at"]
    # A game without a date may be the latest.
    order = dates.rank(method="max", na_option="bottom").to_numpy()
    rows, plies = moves["row"].to_numpy(), moves["ply"].to_numpy()
    by_move = moves.assign(order=order[rows]).groupby(["key", "move"])
    counts = by_move["order"].agg(games="size", last="max")
    counts = counts[counts["games"] >= _FEWEST_GAMES]
    of_move, of_position = by_move.indices, moves.groupby("key").indices
    for key, move in counts.sort_values(["games", "last"], ascending=False, kind="stable").index:
        own, visits = of_move[key, move], np.unique(rows[of_position[key]])
        last = order[rows[own]].max()
        share_before = min(np.mean(order[visits] <= last), last / len(order))
        dropped = bool(share_before ** len(own) < _GAP_BY_CHANCE)
        yield RepeatedMove(played, int(key), int(move), rows[own], plies[own], len(visits), dropped)
