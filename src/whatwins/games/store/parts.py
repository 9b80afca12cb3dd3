"""Cut games into parts, and write those as Parquet."""

import os
import re
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whatwins.games.schema import GAME_SCHEMA, conformed
from whatwins.games.store.manifest import Part, checksum_of

# A file costs milliseconds in every query, so months share one until it has this many games.
GAMES_WORTH_A_FILE = 50_000

# Two players may play a shorter game twice, but hardly one of this length.
ORDINARY_PLIES = 20
_GAMES_SAMPLED = 8

PART_NAME = re.compile(r"[a-z0-9-]+-[0-9a-f]{16}\.(parquet|draft)")

# The other columns have few values, and get dictionaries.
_ENCODINGS = {
    # DuckDB 1.5 cannot read integers in BYTE_STREAM_SPLIT, which would be a little smaller.
    **dict.fromkeys(["key", "white_rating", "black_rating", "plies", "duration"], "PLAIN"),
    "started_at": "DELTA_BINARY_PACKED",
    **dict.fromkeys(
        ["game_id", "white", "black", "moves", "clocks", "evaluations"], "DELTA_LENGTH_BYTE_ARRAY"
    ),
    **dict.fromkeys(["content_key", "pairing_key"], "PLAIN"),
    **dict.fromkeys(["other_tags", "unread_moves"], "DELTA_LENGTH_BYTE_ARRAY"),
}
# Moves are four fifths of a part. Level 1 leaves them 5% larger; level 3 takes 70% longer to save 3%.
_ZSTD_LEVEL = 2


def only(games: pa.Table, rows: np.ndarray) -> pa.Table:
    """The marked rows, without a copy when that is all of them."""
    if rows.all():
        return games
    # Column by column, Arrow copies whole runs. A table it would first join, and then copy row by row.
    marks = pa.array(rows)
    return pa.table([column.filter(marks) for column in games.columns], schema=games.schema)


def split_by(games: pa.Table, column: str) -> Iterator[tuple[str, pa.Table]]:
    for value, rows in rows_by_value(games[column]):
        yield value, only(games, rows)


def rows_by_value(column: pa.ChunkedArray) -> Iterator[tuple[str, np.ndarray]]:
    """Each value of a column without nulls, in order, with its rows marked."""
    encoded = column.dictionary_encode().combine_chunks()
    codes, values = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    for value in sorted(values):
        if (rows := codes == values.index(value)).any():
            yield value, rows


def plan_parts(games: pa.Table, folder: Path) -> Iterator[tuple[Part, np.ndarray]]:
    """Parts for games of one site, each with its rows marked: runs of whole months in one variant.

    Undated games stand apart. Each part has a name that nothing else has.
    """
    times = games["started_at"].to_numpy()
    time_known = games["time_known"].fill_null(False).to_numpy()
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
    in_order = np.sort(times[rows & ~undated].view(np.int64), kind="stable").view(times.dtype)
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
    return tuple(map(_as_datetime, (times.min(), times.max(), np.hstack([times, *ends]).max())))


def _as_datetime(time: np.datetime64) -> datetime:
    within_range = np.clip(time, np.datetime64(datetime.min, "ms"), np.datetime64(datetime.max, "ms"))
    return cast(datetime, within_range.item())


def draft_of(part: Part) -> Path:
    """Where a part waits until the manifest is about to name it."""
    return part.path.with_suffix(".draft")


def write_draft(games: pa.Table, part: Part) -> Part:
    """Gives the part with its size and checksum."""
    if len(games) < GAMES_WORTH_A_FILE:
        games = conformed(games)  # or it would carry the dictionaries of its whole commit
    with draft_of(part).open("w+b") as file:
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
    part = replace(part, checksum=checksum, size=size, sample=_sample(games))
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
    if not games["started_at"].null_count:
        return np.zeros(len(games), bool)
    return np.asarray(is_results_only(games) & games["started_at"].is_null().to_numpy())


def _look_alikes(games: pa.Table) -> int:
    if games["content_key"].null_count == len(games):
        return 0
    contents = games["content_key"].filter(plies_played(games) >= ORDINARY_PLIES).drop_null()
    return len(contents) - len(contents.unique())


def _sample(games: pa.Table) -> tuple[int, ...]:
    """A pairing's key outlasts a correction of the game's moves or result."""
    rows = np.unique(np.linspace(0, len(games) - 1, _GAMES_SAMPLED).astype(int)).tolist()
    return tuple(games["pairing_key"][row].as_py() or games["key"][row].as_py() for row in rows)
