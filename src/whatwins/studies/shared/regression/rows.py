"""The selected games as columns of numbers, which a study may pass over several times."""

import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.by_player import read_arrays, scratch_folder, write_arrays
from whatwins.games.selection import Player, Selection
from whatwins.studies.shared.regression.counting import Grouping, Rows, Tally

Name = TypeVar("Name", bound=Hashable)
Outcome = TypeVar("Outcome")

LOSS, DRAW, WIN = range(3)  # the column `points`, which is twice White's score

_SHARE_OF_MEMORY = 0.2

_SHARED_COLUMNS = (
    "(white_rating::INTEGER - black_rating)::SMALLINT AS gap",
    "(2 * score)::TINYINT AS points",
    "(white_berserk OR black_berserk) IS TRUE AS any_berserk",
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


class _RowsOnDemand(Rows):
    """Makes a column when it is first asked for, since most passes need only a few."""

    def __init__(self, make: Callable[[str], np.ndarray]) -> None:
        self._make = make

    def __missing__(self, name: str) -> np.ndarray:
        return self.setdefault(name, self._make(name))


def _write_block(path: Path, block: Block) -> Path:
    write_arrays(path, {**block.rows, "block.players": block.players, "block.sides": block.sides})
    return path


def _read_block(path: Path) -> Block:
    # Copies can be written to, like the arrays in memory, so no kernel is compiled a second time.
    rows = _RowsOnDemand(lambda name: read_arrays(path, [name])[name].copy())
    return Block(rows, rows["block.players"], rows["block.sides"])


def numpy_columns(table: pa.Table) -> Rows:
    return {name: table[name].to_numpy() for name in table.column_names}


class Reading(NamedTuple):
    """What a study wants of each game. `derive` must pickle; it gets a table of the `columns`, which are
    names or SQL expressions."""

    columns: Sequence[str]
    derive: Callable[[pa.Table], Rows] = numpy_columns


@dataclass(frozen=True)
class GameRows:
    """Every row has `gap` (White's rating less Black's), `points`, `any_berserk`, and
    what the `readings` derive. All come from one read of the store.

    The rows are made once and kept. A cluster makes them for each pass, unless they are `always_kept`.
    """

    selection: Selection
    readings: Sequence[Reading]
    always_kept: bool = False
    wider: "tuple[GameRows, str] | None" = None

    def only(self, narrower: Selection, column: str) -> "GameRows":
        """The games of a `narrower` selection, which are those where `column` is true."""
        return replace(self, selection=narrower, wider=(self, column))

    def map(self, function: Callable[[Block], Outcome]) -> Iterator[Outcome]:
        if self.wider:
            rows, column = self.wider
            return chain.from_iterable(rows.map(partial(_on_some, column, function)))
        if self._held is None:
            return self._read(function)
        blocks = (_read_block(kept) if isinstance(kept, Path) else kept for kept in self._held)
        return self.selection.workers.map_locally(function, blocks)

    def count(self, groupings: Mapping[Name, Grouping]) -> dict[Name, Rows]:
        """In one pass, the counts for each grouping: its columns and `games`."""
        if not groupings:
            return {}
        tallies = [Tally() for _ in groupings]
        for counts in self.map(partial(_count_block, list(groupings.values()))):
            for tally, part in zip(tallies, counts, strict=True):
                tally.add(part)
        return {name: tally.total() for name, tally in zip(groupings, tallies, strict=True)}

    @cached_property
    def dominant_player(self) -> Player | None:
        whole = self.wider[0] if self.wider else self
        if whole is not self and whole.selection.games == self.selection.games:
            return whole.dominant_player
        if whole._held is not None and not any(list(self.map(_has_dominant_player))):
            return None  # which spares a pass over the store
        return self.selection.dominant_player()

    @cached_property
    def _held(self) -> list[Block | Path] | None:
        """The first blocks in memory, and the rest in working files. None if each pass reads the store."""
        if self.selection.workers.cluster is not None and not self.always_kept:
            return None
        room = self.selection.database.memory_bytes * _SHARE_OF_MEMORY
        held: list[Block | Path] = []
        folder = None
        with ExitStack() as files:
            for block in self._read(_itself):
                room -= block.nbytes
                if room >= 0:
                    held.append(block)
                    continue
                try:
                    folder = folder or files.enter_context(scratch_folder())
                    held.append(_write_block(folder / f"{len(held)}.arrow", block))
                except DataError:
                    return None  # No room on the disk either. The files only save time.
            weakref.finalize(self, files.pop_all().close)
        return held

    def _read(self, function: Callable[[Block], Outcome]) -> Iterator[Outcome]:
        columns = list(dict.fromkeys(chain(_SHARED_COLUMNS, *(one.columns for one in self.readings))))
        return self.selection.map_parts(partial(_on_block, columns, self.readings, function), columns)


def _on_block(
    columns: list[str], readings: Sequence[Reading], function: Callable[[Block], Outcome], table: pa.Table
) -> Outcome:
    ids = np.concatenate([table[f"{side}_player"] for side in ("white", "black")])
    places, players = pd.factorize(ids, size_hint=len(ids) // 8)  # a small table stays in the cache
    rows = numpy_columns(table.select(["gap", "points", "any_berserk"]))
    for wanted, derive in readings:
        rows |= derive(table.select([columns.index(column) for column in wanted]))
    return function(Block(rows, players, places.reshape(2, -1).T.astype(np.int32, order="C")))


def _on_some(column: str, function: Callable[[Block], Outcome], block: Block) -> list[Outcome]:
    kept = block.rows[column]
    if kept.all():
        return [function(block)]
    some = Block(_RowsOnDemand(lambda name: block.rows[name][kept]), block.players, block.sides[kept])
    return [function(some)] if kept.any() else []


def _itself(block: Block) -> Block:
    return block


def _count_block(groupings: list[Grouping], block: Block) -> list[Rows]:
    return [grouping.count(block.rows) for grouping in groupings]


def _has_dominant_player(block: Block) -> bool:
    return bool(2 * np.bincount(block.sides.ravel()).max() > len(block.sides))
