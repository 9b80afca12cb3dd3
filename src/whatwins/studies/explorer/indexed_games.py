"""The selected games, read once: an index of their positions, and what the explorer shows of each."""

import weakref
from collections import Counter
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import NoAnswerError
from whatwins.games.by_player import read_arrays, scratch_folder, write_arrays
from whatwins.games.selection import Selection
from whatwins.progress import progress
from whatwins.rules.position_index import PositionIndex, Visits
from whatwins.rules.stored_games import StoredGames
from whatwins.studies.openings.root import NO_MOVE
from whatwins.studies.shared.regression.rows import Rows, stacked

BYTES_A_GAME = 800  # of --memory: what is held of it, and what building and searching need besides
_SHARE_OF_MEMORY = 0.1  # for the index; the rest of it is in working files

_SHOWN = ("white", "white_rating", "black", "black_rating", "score", "started_at", "speed", "site", "game_id")
_OF_FEW_VALUES = ("speed", "site")


class _Part(NamedTuple):
    positions: PositionIndex
    rows: Rows
    shown: pa.Table
    openings: pa.ChunkedArray
    starts: Counter[str | None]


class Reaching(NamedTuple):
    """Each `game` that reaches a position, after `ply` half-moves. `next_move` is NULL_MOVE if it stops."""

    game: np.ndarray
    ply: np.ndarray
    next_move: np.ndarray


def require_room(selection: Selection) -> None:
    most = selection.database.memory_bytes // BYTES_A_GAME
    if selection.games > most:
        raise NoAnswerError(
            f"The explorer has room for {most:,} games, and {selection.games:,} are selected. "
            "Give it more with --memory, or take fewer with filters such as --since, --speed or --min-rating."
        )


class IndexedGames:
    """The games of a selection, which all have moves. They are numbered in the order of these arrays:

    `rows` has `gap`, `points`, `move_0`, `move_1`, `move_error`, and whether a game is `from_start`.
    `opening` is a place in `opening_names`, and `age` is 0 for the newest game.
    """

    def __init__(self, selection: Selection, start: str | None) -> None:
        parts = self._read(selection, start)
        self._indexes = [part.positions for part in parts]
        self._firsts = np.cumsum([0, *(len(part.shown) for part in parts[:-1])]).tolist()
        self._shown = pa.concat_tables(part.shown for part in parts)
        self.rows = stacked([part.rows for part in parts])
        self.starts: Counter[str | None] = sum((part.starts for part in parts), Counter())

        openings = pa.concat_arrays([chunk for part in parts for chunk in part.openings.chunks])
        self.opening = openings.indices.to_numpy()
        self.opening_names = np.array(openings.dictionary.to_pylist(), object)
        order = pc.sort_indices(self._shown, [("started_at", "descending"), ("game_id", "descending")])
        self.age = np.empty(len(order), np.int32)
        self.age[order.to_numpy()] = np.arange(len(order))
        pa.default_memory_pool().release_unused()

    def visits(self, keys: np.ndarray) -> Visits:
        """Each game's first to each of the positions with these `keys`."""
        return self._joined([index.visits(keys) for index in self._indexes])

    def reaching(self, along: np.ndarray) -> Reaching:
        """The last position of a line, whose keys are `along`.

        A line that repeats a position follows the games that repeat it too, and so gets past the loop.
        """
        visit = int((along == along[-1]).sum())
        found = [index.visits(along[-1:], visit) for index in self._indexes]
        moves = [index.next_moves(one.game, one.ply) for index, one in zip(self._indexes, found, strict=True)]
        visits = self._joined(found)
        return Reaching(visits.game, visits.ply, np.concatenate(moves))

    def _joined(self, found: list[Visits]) -> Visits:
        for some, first in zip(found, self._firsts, strict=True):
            some.game[:] += first
        return Visits(*map(np.concatenate, zip(*found, strict=True)))

    def shown(self, games: np.ndarray) -> pd.DataFrame:
        """The players, result, date and id of a few games. `is_white` is the side to see each from."""
        # `take` would first join the table's chunks.
        rows = [self._shown.slice(game, 1) for game in games.tolist()] or [self._shown.slice(0, 0)]
        table = pa.concat_tables(rows)
        plain = {name: table[name] for name in table.column_names}
        return pa.table(plain | {name: table[name].cast(pa.string()) for name in _OF_FEW_VALUES}).to_pandas()

    def _read(self, selection: Selection, start: str | None) -> list[_Part]:
        """The first parts' indexes stay in memory. The others are in files that last as long as this."""
        own = ", ".join(f"{one}::UBIGINT" for one in selection.named_players or selection.database.owner_ids)
        columns = [
            *(*_SHOWN, "start_fen", "moves", "coalesce(opening, '') AS opening"),
            "move_error IS NOT NULL AS move_error",
            f"(black_id IN ({own or 'NULL'})) IS NOT TRUE AS is_white",
        ]
        index = partial(_index_part, selection.variant, start)
        room = selection.database.memory_bytes * _SHARE_OF_MEMORY
        parts: list[_Part] = []
        folder = None
        with ExitStack() as files, progress("Indexing positions", selection.games) as bar:
            for part in selection.map_parts(index, columns):
                room -= sum(array.nbytes for array in part.positions)
                if room < 0:
                    folder = folder or files.enter_context(scratch_folder())
                    path = folder / f"{len(parts)}.arrow"
                    write_arrays(path, part.positions._asdict())
                    part = part._replace(positions=PositionIndex(**read_arrays(path, PositionIndex._fields)))
                parts.append(part)
                bar.advance(len(part.shown), games=len(part.shown))
            weakref.finalize(self, files.pop_all().close)
        return parts


def _index_part(variant: str, start: str | None, table: pa.Table) -> _Part:
    index = PositionIndex.of(StoredGames(variant, table))
    moves, firsts, fens = index.moves, index.offsets[:-1], table["start_fen"]
    from_start = fens.is_null() if start is None else pc.equal(fens, start).fill_null(False)
    rows = {
        "gap": table["white_rating"].to_numpy().astype(np.int32) - table["black_rating"].to_numpy(),
        "points": (2 * table["score"].to_numpy()).astype(np.int8),
        "move_0": moves[firsts],
        "move_1": np.where(np.diff(index.offsets) > 1, moves.take(firsts + 1, mode="clip"), NO_MOVE),
        "move_error": table["move_error"].to_numpy(),
        "from_start": from_start.to_numpy(),
    }
    shown = {name: table[name] for name in (*_SHOWN, "is_white")}
    shown |= {name: table[name].dictionary_encode() for name in _OF_FEW_VALUES}
    starts = Counter({one["values"]: one["counts"] for one in fens.value_counts().to_pylist()})
    return _Part(index, rows, pa.table(shown), table["opening"].dictionary_encode(), starts)
