"""How many earlier games each player had, in a few classes.

The filter on prior games also orders games that start at the same moment. A table of slopes can do
without that, which makes this several times cheaper than that filter.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.games.by_player import regrouped
from whatwins.games.filters import Filters
from whatwins.games.selection import Selection
from whatwins.studies.shared.regression.rows import Rows, numpy_columns

# The fewest earlier games in each class.
CLASSES = (0, 10, 50, 200, 1000)

GAMES_IN_A_BUCKET = 1_000_000

# A moment is in seconds, counted from long enough ago to be positive, and leaves 24 bits for a player.
_MOMENT_BITS = 39
_SECONDS = f"epoch_ms(started_at) // 1000 + {2 ** (_MOMENT_BITS - 1)}"
COLUMNS = (
    "coalesce(white_id, 0) AS white_id",
    "coalesce(black_id, 0) AS black_id",
    f"least(greatest({_SECONDS}, 0), {2**_MOMENT_BITS - 1}) AS moment",
    "started_at IS NOT NULL AS dated",
)
_DATED_GAMES = f"SELECT {', '.join(COLUMNS)} FROM selected WHERE started_at IS NOT NULL"
_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Experience:
    """`moments` (players, classes - 1) are the starts of each player's 10th, 50th and later games.

    The last player stands for those without a name.
    """

    players: np.ndarray
    moments: np.ndarray

    def __call__(self, table: pa.Table) -> Rows:
        """Replaces `COLUMNS` by the classes of the `newer` and the `older` player: -1 without a date."""
        rows, players = numpy_columns(table), pd.Index(self.players)
        moment, dated = rows.pop("moment"), rows.pop("dated")
        classes = np.zeros((2, len(moment)), np.int8)
        for side, reached in zip(("white", "black"), classes, strict=True):
            player = players.get_indexer(rows.pop(f"{side}_id"))
            for milestones in self.moments.take(player, axis=0).T:
                reached += moment > milestones
        classes[:, ~dated] = -1
        return {**rows, "newer": classes.min(axis=0), "older": classes.max(axis=0)}


def experience_of(selection: Selection) -> Experience:
    """From all the games of the variant, before any filter. They are sorted a few players at a time."""
    database, site = selection.database, Filters(site=selection.filters.site)
    whole = Selection(database, selection.variant, site, 0, database.view)
    buckets = sum(part.games for part in whole.parts) // GAMES_IN_A_BUCKET + 1
    found = [_milestones(rows) for rows in regrouped(whole.map_query(_DATED_GAMES, _appearances), buckets)]
    found.append((np.zeros(1, np.uint64), np.full((1, len(CLASSES) - 1), _NEVER)))
    return Experience(*map(np.concatenate, zip(*found, strict=True)))


def _appearances(games: pa.Table) -> pa.Table:
    """A `player` and a `moment` for each side that has a name. Playing oneself counts once."""
    white, black, moment = (games[name].to_numpy() for name in ("white_id", "black_id", "moment"))
    players = np.concatenate([white, np.where(black == white, 0, black)])
    return pa.table({"player": players, "moment": np.tile(moment, 2)}).filter(players != 0)


def _milestones(appearances: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The players, and their `moments`."""
    player, players = pd.factorize(appearances["player"].to_numpy(), size_hint=len(appearances) // 32)
    ranked = np.sort(player << _MOMENT_BITS | appearances["moment"].to_numpy())
    games, wanted = np.bincount(player)[:, None], np.array(CLASSES[1:])
    moments = ranked.take(games.cumsum(axis=0) - games + wanted - 1, mode="clip") & (2**_MOMENT_BITS - 1)
    return players, np.where(games >= wanted, moments, _NEVER)
