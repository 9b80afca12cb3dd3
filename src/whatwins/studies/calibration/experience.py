"""How many earlier games each player had, in a few classes.

The filter on prior games also orders games that start at the same moment. A table of slopes can do
without that, which makes this several times cheaper than `Selection.with_prior_games`.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.filters import Filters
from whatwins.games.selection import Selection
from whatwins.studies.shared.regression.counting import Rows
from whatwins.studies.shared.regression.rows import numpy_columns

# The fewest earlier games in each class.
CLASSES = (0, 10, 50, 200, 1000)

GAMES_IN_A_PILE = 1_000_000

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
    piles = sum(part.games for part in whole.parts) // GAMES_IN_A_PILE + 1
    try:
        with TemporaryDirectory(prefix="whatwins-spill-") as folder:
            files = [Path(folder, str(pile)) for pile in range(piles)]
            for dealt in whole.map_query(_DATED_GAMES, partial(_deal, piles)):
                for path, appearances in zip(files, dealt, strict=True):
                    with path.open("ab") as file:
                        file.write(appearances)
            found = [_milestones(np.fromfile(path, np.int64)) for path in files if path.exists()]
    except OSError as error:
        raise DataError(f"Cannot write a temporary file: {error}.") from None
    found.append((np.zeros(1, np.uint64), np.full((1, len(CLASSES) - 1), _NEVER)))
    return Experience(*map(np.concatenate, zip(*found, strict=True)))


def _deal(piles: int, table: pa.Table) -> list[bytes]:
    """Pairs of a player and a moment, split so that each player is always in the same pile."""
    white, black, moment = (table[name].to_numpy() for name in ("white_id", "black_id", "moment"))
    players = np.concatenate([white, np.where(black == white, 0, black)])
    appearances = np.column_stack([players.view(np.int64), np.tile(moment, 2)])
    pile = ((players >> 32) * piles >> 32).astype(np.uint16)  # ids are hashes, and this spares a division
    pile[players == 0] = piles
    ends = np.cumsum(np.bincount(pile, minlength=piles))[:piles]
    dealt = np.split(appearances.take(np.argsort(pile, kind="stable"), axis=0), ends)
    return [part.tobytes() for part in dealt[:piles]]


def _milestones(pile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    player, players = pd.factorize(pile[0::2].view(np.uint64), size_hint=len(pile) // 64)
    ranked = np.sort(player << _MOMENT_BITS | pile[1::2])
    games, wanted = np.bincount(player)[:, None], np.array(CLASSES[1:])
    moments = ranked.take(games.cumsum(axis=0) - games + wanted - 1, mode="clip") & (2**_MOMENT_BITS - 1)
    return players, np.where(games >= wanted, moments, _NEVER)
