"""The selected games as columns of small integers, which a study may pass over several times."""

import pickle
import shutil
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.games.selection import Player, Selection
from whatwins.studies.shared.regression.counting import Grouping, Rows, Tally

Name = TypeVar("Name", bound=Hashable)
Outcome = TypeVar("Outcome")

LOSS, DRAW, WIN = range(3)  # the column `points`, which is twice White's score

_SHARE_OF_MEMORY = 0.2

_SHARED_COLUMNS = (
    "(white_rating::INTEGER - black_rating)::SMALLINT AS gap",
    "(2 * score)::TINYINT AS points",
    # A player without a name is a stranger to everyone.
    "coalesce(white_id, hash(key, 0)) AS white_player",
    "coalesce(black_id, hash(key, 1)) AS black_player",
)


@dataclass(frozen=True)
class Block:
    """Some of the games. `sides` (N, 2) are their players' places in `players`, which holds ids."""

    rows: Rows
    players: np.ndarray
    sides: np.ndarray

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self.rows.values(), self.players, self.sides))


class _KeptBlocks:
    """The first `room` bytes of blocks in memory, and the rest in temporary files."""

    def __init__(self, blocks: Iterable[Block], room: float) -> None:
        self._in_memory: list[Block] = []
        self._files: list[Path] = []
        for block in blocks:
            room -= block.nbytes
            if room >= 0:
                self._in_memory.append(block)
            else:
                self._files.append(self._folder / str(len(self._files)))
                with self._files[-1].open("wb") as file:
                    pickle.dump(block, file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[Block]:
        yield from self._in_memory
        for path in self._files:
            with path.open("rb") as file:
                yield pickle.load(file)

    @cached_property
    def _folder(self) -> Path:
        folder = mkdtemp(prefix="whatwins-spill-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


@dataclass(frozen=True)
class GameRows:
    """Every row has `gap` (White's rating less Black's) and `points`, and what `derive` adds.

    `derive` gets a table of `columns`, which are names or SQL expressions, and must pickle; by default
    the columns are taken as they are. The rows are made once and kept; a cluster makes them for each pass.
    """

    selection: Selection
    columns: Sequence[str] = ()
    derive: Callable[[pa.Table], Rows] | None = None

    def map(self, function: Callable[[Block], Outcome]) -> Iterator[Outcome]:
        if self._held is None:
            return self._read(function)
        return self.selection.workers.map_locally(function, self._held)

    def count(self, groupings: Mapping[Name, Grouping]) -> dict[Name, pd.DataFrame]:
        """In one pass, a table for each grouping: its columns and `games`."""
        if not groupings:
            return {}
        tallies = [Tally() for _ in groupings]
        for counts in self.map(partial(_count_block, list(groupings.values()))):
            for tally, part in zip(tallies, counts, strict=True):
                tally.add(part)
        totals = (pd.DataFrame(tally.total(), copy=False) for tally in tallies)
        return dict(zip(groupings, totals, strict=True))

    @cached_property
    def dominant_player(self) -> Player | None:
        if self._held is not None and not any(map(_has_dominant_player, self._held)):
            return None  # which spares a pass over the store
        return self.selection.dominant_player()

    @cached_property
    def _held(self) -> _KeptBlocks | None:
        if self.selection.workers.cluster is not None:
            return None
        try:
            return _KeptBlocks(self._read(_itself), self.selection.database.memory_bytes * _SHARE_OF_MEMORY)
        except OSError:
            return None  # no room on the disk either, so each pass reads the store

    def _read(self, function: Callable[[Block], Outcome]) -> Iterator[Outcome]:
        task = partial(_on_block, self.derive or numpy_columns, function)
        return self.selection.map_parts(task, [*_SHARED_COLUMNS, *self.columns])


def numpy_columns(table: pa.Table) -> Rows:
    return {name: table[name].to_numpy() for name in table.column_names}


def _on_block(
    derive: Callable[[pa.Table], Rows], function: Callable[[Block], Outcome], table: pa.Table
) -> Outcome:
    ids = np.concatenate([table[f"{side}_player"] for side in ("white", "black")])
    places, players = pd.factorize(ids, size_hint=len(ids) // 8)  # a small table stays in the cache
    own_columns = table.select(range(len(_SHARED_COLUMNS), table.num_columns))
    rows = numpy_columns(table.select(["gap", "points"])) | derive(own_columns)
    return function(Block(rows, players, places.reshape(2, -1).T.astype(np.int32, order="C")))


def _itself(block: Block) -> Block:
    return block


def _count_block(groupings: list[Grouping], block: Block) -> list[Rows]:
    return [grouping.count(block.rows) for grouping in groupings]


def _has_dominant_player(block: Block) -> bool:
    return bool(2 * np.bincount(block.sides.ravel()).max() > len(block.sides))
