"""A store's Parquet files: how games are cut into them, written, checked and read."""

import os
import re
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whatwins.errors import DataError
from whatwins.games.schema import (
    FORMAT_VERSION,
    GAME_SCHEMA,
    conformed,
    flags_of,
    rows_by_value,
)
from whatwins.text import first_few

# A file costs milliseconds in every query, so months share one until it has this many games.
GAMES_WORTH_A_FILE = 50_000

# Two players may play a shorter game twice, but hardly one of this length.
ORDINARY_PLIES = 20
_GAMES_SAMPLED = 8
_GAMES_IN_A_PIECE = 8192
_BYTES_OF_CODED_CELLS = 250  # of a game, which its file holds as a few bits each

PART_NAME = re.compile(r"[a-z0-9-]+-[0-9a-f]{16}\.(parquet|draft)")

# The columns not named here have few values, and get dictionaries.
_OF_MANY_NUMBERS = ["key", "content_key", "pairing_key", "white_rating", "black_rating", "plies", "duration"]
_OF_MANY_TEXTS = ["game_id", "white", "black", "moves", "clocks", "evaluations", "other_tags", "unread_moves"]
_ENCODINGS = {
    # DuckDB 1.5 cannot read integers in BYTE_STREAM_SPLIT, which would be a little smaller.
    **dict.fromkeys(_OF_MANY_NUMBERS, "PLAIN"),
    **dict.fromkeys([*_OF_MANY_TEXTS, "table_cells"], "DELTA_LENGTH_BYTE_ARRAY"),
    "started_at": "DELTA_BINARY_PACKED",
}
# Moves are four fifths of a part. Level 1 leaves them 5% larger; level 3 takes 70% longer to save 3%.
_ZSTD_LEVEL = 2


@dataclass(frozen=True)
class Part:
    """One Parquet file of `GAME_SCHEMA`, which never changes. Its games are all dated or all undated.

    `reach` is the latest that a game can really have started, given that some dates are partial.
    `sources` names those whose games may be here; none stands for any. `checksum` is a CRC-32. `look_alikes`
    of its games are copies of others, and `undated_results` have no id, moves or date. `sample` has the keys
    of a few games, or of their pairings, to know them by if it is lost. It has the schema's first `columns`;
    0 stands for as many as its format began with.
    """

    path: Path
    site: str
    variant: str
    games: int
    earliest: datetime | None
    latest: datetime | None
    reach: datetime | None
    format: int = FORMAT_VERSION
    size: int | None = field(default=None, compare=False)
    checksum: int | None = field(default=None, compare=False)
    sources: tuple[str, ...] = field(default=(), compare=False)
    look_alikes: int = 0
    undated_results: int = 0
    sample: tuple[int, ...] = field(default=(), compare=False)
    columns: int = field(default=0, compare=False)

    @property
    def draft(self) -> Path:
        """Where it waits until the manifest is about to name it."""
        return self.path.with_suffix(".draft")

    def overlaps(self, since: datetime | None, until: datetime | None) -> bool:
        """Whether a game here may have started within these bounds, which are inclusive and in UTC."""
        if self.earliest is None or self.latest is None:
            return since is None and until is None
        return (since is None or self.latest >= since) and (until is None or self.earliest <= until)

    @cached_property
    def as_json(self) -> dict[str, Any]:
        times = {"earliest": self.earliest, "latest": self.latest, "reach": self.reach}
        described = {one.name: getattr(self, one.name) for one in fields(self)}
        return described | {"path": self.path.name} | {name: one and str(one) for name, one in times.items()}

    def read(self, columns: list[str] | None = None) -> pa.Table:
        """A column that the file lacks is null."""
        self.verify()
        columns = columns or GAME_SCHEMA.names
        with pq.ParquetFile(self.path) as file:
            # Not `file.schema`, which is in a cycle with the whole footer, and so outlives the file.
            held = set(file.schema_arrow.names)
            if held.issuperset(columns):
                return file.read(columns, use_threads=False)
            return conformed(file.read(list(held & {"key", *columns}), use_threads=False)).select(columns)

    def pieces(self) -> Iterator[pa.Table]:
        """All of it, a few games at a time."""
        self.verify()
        with pq.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20) as file:
            for batch in file.iter_batches(_GAMES_IN_A_PIECE, use_threads=False):
                yield conformed(pa.table(batch))

    def bytes_in_memory(self) -> int:
        """Roughly, once it is read."""
        self.verify()
        footer = pq.read_metadata(self.path)
        unpacked = sum(footer.row_group(group).total_byte_size for group in range(footer.num_row_groups))
        return int(unpacked) + self.games * _BYTES_OF_CODED_CELLS

    def keys(self) -> np.ndarray:
        return self.read(["key"])["key"].to_numpy()

    def keys_and_pairings(self) -> np.ndarray:
        """All the keys that its games are known by, in no order."""
        keys = self.read(["key", "pairing_key"])
        return np.concatenate([column.drop_null().to_numpy() for column in keys.columns])

    def verify(self, *, contents: bool = True) -> None:
        if fault := self.fault(contents=contents):
            sources = first_few(list(self.sources)) or "its sources"
            raise DataError(
                f"{self.path}, a part of the store, {fault}. "
                f"To repair the store, restore that file, or import {sources} again."
            )

    def fault(self, *, contents: bool = True) -> str | None:
        """What is wrong with the file, as in "is empty". Looking at its `contents` reads all of it."""
        try:
            status = self.path.stat()
            if not status.st_size:
                return "is empty"
            is_whole = self.size in (None, status.st_size)
            if is_whole and contents:
                is_whole = _is_intact(self, self.checksum, status.st_mtime_ns, status.st_ctime_ns)
        except FileNotFoundError:
            return "is missing"
        except OSError as error:
            raise DataError(f"Cannot read {self.path}, a part of the store: {error.strerror}.") from None
        return None if is_whole else "is damaged"


@lru_cache(maxsize=100_000)
def _is_intact(part: Part, checksum: int | None, *times_of_change: int) -> bool:
    """A part without a checksum is read whole instead."""
    with part.path.open("rb") as file:
        if checksum is not None:
            return checksum_of(file) == checksum
        try:
            games = pq.ParquetFile(file).read(use_threads=False)
            games.validate(full=True)
        except (OSError, ValueError, pa.ArrowException):
            return False
    return len(games) == part.games and games.column_names == GAME_SCHEMA.names[: games.num_columns]


def checksum_of(file: BinaryIO) -> int:
    checksum = 0
    while piece := file.read(1 << 18):
        checksum = zlib.crc32(piece, checksum)
    return checksum


def plan_parts(games: pa.Table, folder: Path) -> Iterator[tuple[Part, np.ndarray]]:
    """Parts for games of one site, each with its rows marked: runs of whole months in one variant.

    Undated games stand apart. Each part has a name that nothing else has.
    """
    times = games["started_at"].to_numpy()
    time_known = flags_of(games["time_known"])
    for variant, of_variant in rows_by_value(games["variant"]):
        site = games["site"][0].as_py()
        for rows in _runs_of_months(times, of_variant):
            earliest, latest, reach = _span(times[rows], time_known[rows])
            label = f"{site}-{variant}-{earliest.isoformat()[:7] if earliest else 'undated'}"
            name = f"{re.sub('[^a-z0-9]+', '-', label.lower())[:80]}-{uuid.uuid4().hex[-16:]}.parquet"
            yield Part(folder / name, site, variant, int(rows.sum()), earliest, latest, reach), rows


def _runs_of_months(times: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    undated = rows & np.isnat(times)
    if undated.any():
        yield undated
    in_order = np.sort(times[rows & ~undated].view(np.int64)).view(times.dtype)
    while len(in_order):
        last_month = in_order[:GAMES_WORTH_A_FILE][-1].astype("datetime64[M]")
        end = (last_month + np.timedelta64(1, "M")).astype(times.dtype)
        yield rows & (times >= in_order[0]) & (times < end)
        in_order = in_order[np.searchsorted(in_order, end) :]


def _span(times: np.ndarray, time_known: np.ndarray) -> tuple[datetime | None, ...]:
    """A part's `earliest`, `latest` and `reach`."""
    if np.isnat(times[0]):
        return None, None, None
    # A date that lacks its day or its month is kept as the first of them.
    vague = times[~time_known]
    ends = []
    for unit in ("M", "Y"):
        starts = vague.astype(f"datetime64[{unit}]")
        ends.append((starts[starts == vague] + np.timedelta64(1, unit)).astype(times.dtype))
    span = np.array([times.min(), times.max(), np.hstack([times, *ends]).max()])
    return tuple(span.clip(np.datetime64(datetime.min, "ms"), np.datetime64(datetime.max, "ms")).tolist())


def write_draft(games: pa.Table, part: Part) -> Part:
    """Gives the part with its size and checksum."""
    if len(games) < GAMES_WORTH_A_FILE:
        games = conformed(games)  # or it would carry the dictionaries of its whole commit
    with part.draft.open("w+b") as file:
        pq.write_table(
            games,
            file,
            row_group_size=125_000,
            compression="zstd",
            compression_level=_ZSTD_LEVEL,
            use_dictionary=[name for name in GAME_SCHEMA.names if name not in _ENCODINGS],
            column_encoding=_ENCODINGS,
            write_statistics=["site", "variant", "started_at"],
            store_schema=False,
        )
        file.flush()
        os.fsync(file.fileno())
        file.seek(0)
        checksum, size = checksum_of(file), file.tell()
    part = replace(part, checksum=checksum, size=size, sample=_sample(games), columns=games.num_columns)
    return replace(part, look_alikes=_look_alikes(games), undated_results=int(is_undated_result(games).sum()))


def plies_played(games: pa.Table) -> np.ndarray:
    """Of games without an id, whether or not their moves are stored."""
    unread = pc.divide(pc.binary_length(games["unread_moves"]), 2)
    return np.asarray(pc.coalesce(games["plies"].cast(pa.int32()), unread, 0).to_numpy())


def is_results_only(games: pa.Table) -> np.ndarray:
    """Marks the games with a result, but no id and no moves."""
    is_finished = pc.and_(games["content_key"].is_valid(), games["score"].is_valid()).to_numpy()
    return is_finished & (plies_played(games) == 0) if is_finished.any() else is_finished


def is_undated_result(games: pa.Table) -> np.ndarray:
    return np.asarray(is_results_only(games) & games["started_at"].is_null().to_numpy())


def _look_alikes(games: pa.Table) -> int:
    contents = games["content_key"].filter(plies_played(games) >= ORDINARY_PLIES).drop_null()
    return len(contents) - len(contents.unique())


def _sample(games: pa.Table) -> tuple[int, ...]:
    """A pairing's key outlasts a correction of the game's moves or result."""
    rows = np.unique(np.linspace(0, len(games) - 1, _GAMES_SAMPLED).astype(int)).tolist()
    return tuple(games["pairing_key"][row].as_py() or games["key"][row].as_py() for row in rows)


def each_row(games: pa.Table) -> Iterator[dict[str, Any]]:
    for batch in games.to_batches(10_000):
        yield from batch.to_pylist()
