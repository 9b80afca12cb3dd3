"""The columns of a game, as sources yield them and the store keeps them; and steps on tables of games."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

FORMAT_VERSION = 3
CONTEST = "contest"  # the variant of rows that are not chess
SIMULATED_MARK = "(simulated)"  # ends the event of a simulated game
SITES = ("lichess", "chesscom", "other")
SPEEDS = ("ultrabullet", "bullet", "blitz", "rapid", "classical", "correspondence")
TERMINATIONS = ("normal", "time-forfeit", "abandoned", "other")

# New columns go last.
GAME_SCHEMA = pa.schema(
    [
        ("key", pa.int64()),  # stands for site and game_id
        ("site", pa.string()),
        ("game_id", pa.string()),
        ("variant", pa.string()),
        ("event", pa.string()),
        ("white", pa.string()),
        ("black", pa.string()),
        ("white_title", pa.string()),
        ("black_title", pa.string()),
        ("white_rating", pa.int16()),  # as the source gives it: on Chess.com, after the game
        ("black_rating", pa.int16()),
        ("white_rating_change", pa.int16()),
        ("black_rating_change", pa.int16()),
        ("started_at", pa.timestamp("ms")),  # UTC
        ("time_known", pa.bool_()),
        ("score", pa.float32()),
        ("rated", pa.bool_()),
        ("tournament", pa.bool_()),
        ("time_control", pa.string()),
        ("speed", pa.string()),
        ("pool", pa.string()),  # site/speed for standard chess, else site/variant
        ("termination", pa.string()),
        ("ended_on_board", pa.bool_()),
        ("start_fen", pa.string()),  # null for the variant's fixed start; Chess960 has none
        ("custom_start", pa.bool_()),
        ("moves", pa.binary()),  # 16 bits a half-move, little-endian; null when moves were not read
        ("plies", pa.int16()),
        ("move_error", pa.string()),
        ("contest", pa.string()),  # JSON: what a row of a contest table has besides; null for chess
        ("clocks", pa.binary()),  # packed: see readings.py
        ("evaluations", pa.binary()),
        ("white_berserk", pa.bool_()),
        ("black_berserk", pa.bool_()),
        ("eco", pa.string()),
        ("opening", pa.string()),
        ("duration", pa.float32()),  # seconds, by the clocks
        ("white_opening_seconds", pa.float32()),  # used on the first 15 moves
        ("black_opening_seconds", pa.float32()),
        ("format", pa.int8()),  # that of the release which read the game, if known
        # The next five are null for a game with an id: see store/look_alikes.py.
        ("content_key", pa.int64()),
        ("pairing_key", pa.int64()),
        ("other_tags", pa.binary()),  # its tags or cells that have no column, in the form [Name "value"]
        ("cut_short", pa.bool_()),  # whether it is unfinished, or its text stops without a result
        ("unread_moves", pa.binary()),  # its moves, when `moves` is left out
        ("paired_by", pa.string()),  # pool, lobby, challenge or tournament
        ("evaluated_by", pa.string()),  # null for the source's own evaluations: see scales.py
        ("table_cells", pa.string()),  # JSON: a contest's row as its table gave it; see table_cells.py
    ]
)
_OF_FEW_VALUES = (
    *("site", "variant", "event", "white_title", "black_title", "time_control", "speed", "pool"),
    *("termination", "eco", "opening", "paired_by", "evaluated_by"),
)
# Games travel to the store in this form, which spares spelling such text out for Parquet to code it again.
CODED_SCHEMA = pa.schema(
    one.with_type(pa.dictionary(pa.int32(), pa.string())) if one.name in _OF_FEW_VALUES else one
    for one in GAME_SCHEMA
)
# `--headers-only` leaves these out.
MOVE_COLUMNS = ("moves", "plies", "move_error", "ended_on_board", "clocks", "evaluations", "evaluated_by")
AFTER_THE_GAME = frozenset(
    (*MOVE_COLUMNS, "score", "termination", "duration", "white_rating_change", "black_rating_change")
)
# Users never see these.
OWN_COLUMNS = ("key", "format", "content_key", "pairing_key", "other_tags", "cut_short", "unread_moves")


@lru_cache(maxsize=4096)
def column_key(title: str) -> str:
    """What `WhiteElo`, `white_elo` and `White Elo` have in common."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", title).casefold())


def conformed(games: pa.Table, schema: pa.Schema = GAME_SCHEMA) -> pa.Table:
    """In the schema, with nulls for the columns that the games lack."""
    if games.schema == schema:
        return games
    given = set(games.column_names)
    columns = [games[one.name] if one.name in given else pa.nulls(len(games), one.type) for one in schema]
    return pa.table(columns, schema=schema)


def with_columns(games: pa.Table, **columns: Any) -> pa.Table:
    """The games in their own schema, with these columns replaced."""
    by_name = dict(zip(games.column_names, games.columns, strict=True)) | columns
    return conformed(pa.table(by_name), games.schema)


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


def numbers_of(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.fill_null(0).to_numpy())


def flags_of(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.fill_null(False).to_numpy())
