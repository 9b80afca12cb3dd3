"""Names for games that have none, from a list of named positions such as Lichess's."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.database import Database
from whatwins.games.filters import Filters
from whatwins.games.opening_names import opening_levels
from whatwins.games.selection import Selection
from whatwins.rules.stored_games import StoredGames

_DEEPEST_PLY = 40  # the longest line in Lichess's list has 36 half-moves
_GAMES_AT_ONCE = 8192
_PLACES = pa.schema({"key": pa.int64(), "place": pa.int32()})

_FROM_THE_USUAL_START = f"""SELECT key, opening, start_fen, moves[:{2 * _DEEPEST_PLY}] AS moves FROM selected
    WHERE start_fen IS NULL AND plies > 0"""


def name_openings(database: Database, listed: pa.Table) -> None:
    """Each game of standard chess without a name takes that of the last `listed` position that it reaches.

    `listed` has `eco`, `name`, and the `position` as a hash. Only the view of the games changes.
    """
    listed = listed.take(np.unique(listed["position"].to_numpy(), return_index=True)[1])
    standard = Selection(database, "standard", Filters(), 0, database.view)
    found = standard.map_query(_FROM_THE_USUAL_START, partial(_places, listed["position"].to_numpy()))
    places = pa.Table.from_batches([batch for batches in found for batch in batches], _PLACES)
    database.show_openings(places, listed.append_column("place", pa.array(np.arange(len(listed)))))


def _places(positions: np.ndarray, games: pa.Table) -> list[pa.RecordBatch]:
    """Of the games that lack a name and reach any of the `positions`: the place of the last they reach."""
    levels = opening_levels(dict.fromkeys(games["opening"].drop_null().unique().to_pylist(), 1))
    names = pa.array([name for name in levels if levels[name]], pa.string())
    nameless, index, found = (
        games.filter(pc.invert(pc.is_in(games["opening"], names))),
        pd.Index(positions),
        [],
    )
    for at in range(0, len(nameless), _GAMES_AT_ONCE):
        some = nameless.slice(at, _GAMES_AT_ONCE)
        stored = StoredGames("standard", some)
        backwards = np.minimum(np.arange(_DEEPEST_PLY, 0, -1), stored.plies[:, None])
        keys = np.hstack([run.keys() for run in stored.positions(backwards)])
        places = index.get_indexer(keys.ravel()).reshape(keys.shape)
        last = places[(places >= 0).argmax(axis=0), np.arange(len(some))]
        found.append(pa.record_batch([some["key"].to_numpy()[last >= 0], last[last >= 0]], _PLACES))
    return found
