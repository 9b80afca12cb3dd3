"""The selected games as columns of numbers, which a study may pass over several times, and their counts.

Counts are plain arrays, since a report has hundreds of small ones, and a data frame of each costs more
than its fit.
"""

import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import DataError, NoAnswerError
from whatwins.games.by_player import read_arrays, scratch_folder, write_arrays
from whatwins.games.conditions import games_by_variant
from whatwins.games.selection import Player, Selection
from whatwins.memory import room_in
from whatwins.stats.clustering import pairs_to_follow, sampled_pairs
from whatwins.stats.runs import sorted_runs
from whatwins.studies.shared.settings import PRESETS, RegressionSettings
from whatwins.workers import Outcome

Rows = dict[str, np.ndarray]
Name = TypeVar("Name", bound=Hashable)

LOSS, DRAW, WIN = range(3)  # the column `points`, which is twice White's score
FITTED = {"fitted": True}  # the games that --drawn-games lets into a fit

# Changed rows are held beside those that they come from.
_SHARE_OF_ROOM, _SHARE_FOR_CHANGED_ROWS = 0.25, 0.0625
# Beyond this many games, pairs of players are followed from part to part only in a sample.
_GAMES_OF_FOLLOWED_PAIRS = 1_000_000

_SHARED_COLUMNS = (
    "(white_rating::INTEGER - black_rating)::SMALLINT AS gap",
    "(2 * score)::TINYINT AS points",
    "(white_berserk OR black_berserk) IS TRUE AS any_berserk",
    "(white_berserk IS TRUE)::TINYINT - (black_berserk IS TRUE)::TINYINT AS berserk",
    "coalesce(epoch_ms(started_at) // 60000, 0)::INTEGER AS minute",
    # A player without a name is a stranger to everyone.
    "coalesce(white_id, hash(key, 0)) AS white_player",
    "coalesce(black_id, hash(key, 1)) AS black_player",
)


def selections_for(tables: Sequence[str], selection: Selection, preset: str | None) -> dict[str, Selection]:
    """The games for each table. Tables with the same filters get the very same Selection."""
    if preset is None:
        return dict.fromkeys(tables, selection)
    given, variant = selection.filters.given(), preset.removesuffix("-post")
    if variant in games_by_variant(selection.database):
        given.setdefault("variant", variant)
    filters, made = PRESETS[preset], dict[str, Selection]()
    for table in tables:
        wanted = filters[table] | given  # the user's own flags win
        alike = [made[other] for other in made if filters[other] | given == wanted]
        try:
            made[table] = alike[0] if alike else selection.refiltered(**wanted)
        except NoAnswerError as error:
            raise NoAnswerError(
                f"{error} Presets are for whole dumps; flags such as --min-prior-games 0 override them."
            ) from None
    return made


@dataclass(frozen=True)
class Grouping:
    """Count by `columns` the games whose columns have the values in `where`."""

    columns: tuple[str, ...]
    where: Mapping[str, int] = field(default_factory=dict)

    def places(self, rows: Rows) -> np.ndarray:
        """Of the games that `where` keeps."""
        kept = np.ones(len(rows[self.columns[0]]), bool)
        for column, value in self.where.items():
            kept &= rows[column] == value
        return np.flatnonzero(kept)

    def count(self, rows: Rows) -> Rows:
        kept = self.places(rows) if self.where else slice(None)
        return distinct_rows({column: rows[column][kept] for column in self.columns})


class Block(NamedTuple):
    """Some of the games. `sides` (N, 2) are their players' places in `players`, which holds ids."""

    rows: Rows
    players: np.ndarray
    sides: np.ndarray


class Clusters(NamedTuple):
    """What clustered errors must keep sums for: a number of `players`, and some pairs of them."""

    players: int
    pair_sampling: int
    followed_pairs: np.ndarray


class _RowsOnDemand(Rows):
    """Makes a column when it is first asked for, since most passes need only a few."""

    def __init__(self, make: Callable[[str], np.ndarray]) -> None:
        self._make = make

    def __missing__(self, name: str) -> np.ndarray:
        return self.setdefault(name, self._make(name))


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
    """Every row has `gap` (White's rating less Black's), `points`, `any_berserk`, `berserk`,
    `minute`, `fitted`, and what the `readings` derive. All come from one read of the store.

    The rows are made once and kept. A cluster makes them for each pass, unless they are `always_kept`.
    """

    selection: Selection
    settings: RegressionSettings
    readings: Sequence[Reading]
    always_kept: bool = False
    wider: "tuple[GameRows, str] | None" = None
    source: "tuple[GameRows, Callable[[Block], Block]] | None" = None

    def only(self, narrower: Selection, column: str) -> "GameRows":
        """The games of a `narrower` selection, which are those where `column` is true."""
        return replace(self, selection=narrower, wider=(self, column))

    def changed(self, change: Callable[[Block], Block]) -> "GameRows":
        """The same games with other columns, which are made once and kept. `change` must pickle."""
        return replace(self, always_kept=True, wider=None, source=(self, change))

    def blocks(self) -> Iterator[Block]:
        """One at a time, for work that cannot be shared out."""
        if self.wider or self._held is None:
            return self.map(_itself)
        return (_read_block(kept) if isinstance(kept, Path) else kept for kept in self._held)

    def map(self, function: Callable[[Block], Outcome]) -> Iterator[Outcome]:
        if self.wider:
            rows, column = self.wider
            return chain.from_iterable(rows.map(partial(_on_some, column, function)))
        if self._held is None:
            return self._read(function)
        workers = self.selection.workers.within(self.selection.database.memory_bytes)
        return workers.map_locally(function, self.blocks())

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
        if self.source:
            return self.source[0].dominant_player
        whole = self.wider[0] if self.wider else self
        if whole._held is not None and not any(list(self.map(_has_dominant_player))):
            return None  # which spares a pass over the store
        return self.selection.dominant_player

    @cached_property
    def clusters(self) -> Clusters:
        if self.source:
            return self.source[0].clusters
        pair_sampling = -(-self.selection.games // _GAMES_OF_FOLLOWED_PAIRS)
        players, sampled = [np.empty(0, np.uint64)], []
        for ids, pairs in self.map(partial(_who_meets, pair_sampling)):
            players.append(ids)
            sampled.append(pairs)
            if sum(map(len, players)) > 4 * len(players[0]):
                players = [pd.unique(np.concatenate(players))]
        return Clusters(len(pd.unique(np.concatenate(players))), pair_sampling, pairs_to_follow(sampled))

    @cached_property
    def _held(self) -> list[Block | Path] | None:
        """The first blocks in memory, and the rest in working files. None if each pass reads the store."""
        if self.selection.workers.cluster is not None and not self.always_kept:
            return None
        share = _SHARE_FOR_CHANGED_ROWS if self.source else _SHARE_OF_ROOM
        room = room_in(self.selection.database.memory_bytes) * share
        held: list[Block | Path] = []
        folder = None
        with ExitStack() as files:
            for block in self._read(_itself):
                arrays = {**block.rows, "block.players": block.players, "block.sides": block.sides}
                room -= sum(array.nbytes for array in arrays.values())
                if room >= 0:
                    # A read-only column is a view, and would keep the moves that were read with it.
                    own = {name: np.require(one, requirements="W") for name, one in block.rows.items()}
                    held.append(block._replace(rows=own))
                    continue
                try:
                    folder = folder or files.enter_context(scratch_folder())
                    path = folder / f"{len(held)}.arrow"
                    write_arrays(path, arrays)
                except DataError:
                    return None  # No room on the disk either. The files only save time.
                held.append(path)
            weakref.finalize(self, files.pop_all().close)
        return held

    def _read(self, function: Callable[[Block], Outcome]) -> Iterator[Outcome]:
        if self.source:
            rows, change = self.source
            return rows.map(partial(_on_changed, change, function))
        fitted = "true AS fitted" if self.settings.drawn_games == "half" else "score != 0.5 AS fitted"
        wanted = chain(_SHARED_COLUMNS, [fitted], *(one.columns for one in self.readings))
        columns = list(dict.fromkeys(wanted))
        return self.selection.map_parts(partial(_on_block, columns, self.readings, function), columns)


def _on_block(
    columns: list[str], readings: Sequence[Reading], function: Callable[[Block], Outcome], table: pa.Table
) -> Outcome:
    ids = np.concatenate([table[f"{side}_player"] for side in ("white", "black")])
    places, players = pd.factorize(ids, size_hint=len(ids) // 8)  # a small table stays in the cache
    rows = numpy_columns(table.select(["gap", "points", "any_berserk", "berserk", "minute", "fitted"]))
    for wanted, derive in readings:
        rows |= derive(table.select([columns.index(column) for column in wanted]))
    return function(Block(rows, players, places.reshape(2, -1).T.astype(np.int32, order="C")))


def _on_some(column: str, function: Callable[[Block], Outcome], block: Block) -> list[Outcome]:
    kept = block.rows[column]
    if kept.all():
        return [function(block)]
    some = Block(_RowsOnDemand(lambda name: block.rows[name][kept]), block.players, block.sides[kept])
    return [function(some)] if kept.any() else []


def _on_changed(
    change: Callable[[Block], Block], function: Callable[[Block], Outcome], block: Block
) -> Outcome:
    return function(change(block))


def _itself(block: Block) -> Block:
    return block


def _count_block(groupings: list[Grouping], block: Block) -> list[Rows]:
    return [grouping.count(block.rows) for grouping in groupings]


def _who_meets(pair_sampling: int, block: Block) -> tuple[np.ndarray, np.ndarray]:
    return block.players, sampled_pairs(block.players, block.sides, pair_sampling)


def _has_dominant_player(block: Block) -> bool:
    return bool(2 * np.bincount(block.sides.ravel()).max() > len(block.sides))


class Tally:
    """Adds up counts, in memory that grows with the distinct rows."""

    def __init__(self) -> None:
        self._parts: list[Rows] = []

    def add(self, counts: Rows) -> None:
        self._parts.append(counts)
        if sum(len(part["games"]) for part in self._parts) > 4 * len(self._parts[0]["games"]):
            self._parts = [self.total()]

    def total(self) -> Rows:
        if len(self._parts) == 1:
            return self._parts[0]
        rows = stacked(self._parts)
        games = rows.pop("games")
        return distinct_rows(rows, games)


def stacked(parts: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def subset(rows: Rows, kept: np.ndarray) -> Rows:
    return {name: column[kept] for name, column in rows.items()}


def split(rows: Rows, labels: np.ndarray) -> Iterator[tuple[int, Rows]]:
    """Each of a few distinct `labels`, in order, with its rows."""
    for label in np.unique(labels).tolist():
        yield label, subset(rows, np.flatnonzero(labels == label))


def totals(labels: np.ndarray, **columns: np.ndarray) -> tuple[np.ndarray, Rows]:
    """The distinct `labels`, in order, and the sum of each column for each."""
    distinct, places = np.unique(labels, return_inverse=True)
    return distinct, {name: np.bincount(places, one).astype(one.dtype) for name, one in columns.items()}


def games_by(counts: Rows, column: str) -> dict[int, int]:
    values, sums = totals(counts[column], games=counts["games"])
    return dict(zip(values.tolist(), sums["games"].tolist(), strict=True))


def distinct_rows(rows: Rows, games: np.ndarray | None = None) -> Rows:
    """Each distinct row once, in order, with its number of `games`."""
    size = len(next(iter(rows.values())))
    if not size:
        return {**rows, "games": np.zeros(0, np.int64)}
    cell, cells = np.zeros(size, np.int64), 1
    for column in rows.values():
        least = int(column.min())
        values = int(column.max()) - least + 1
        if cells * values >= 2**62:
            cell, distinct = pd.factorize(cell)
            cells = len(distinct)
        cell *= values
        cell += column
        cell -= least
        cells *= values
    if cells <= size:
        counts = np.bincount(cell, games).astype(np.int64, copy=False)
        examples = np.empty(len(counts), np.int64)
        examples[cell] = np.arange(size)
        examples, counts = examples[counts > 0], counts[counts > 0]
    else:
        order, starts = sorted_runs(cell, cells)
        examples = order[starts]
        counts = np.diff(starts, append=size) if games is None else np.add.reduceat(games[order], starts)
    return {**{name: column[examples] for name, column in rows.items()}, "games": counts}
