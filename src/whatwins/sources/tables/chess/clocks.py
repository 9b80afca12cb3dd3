"""Time controls, clock readings and evaluations, as tables hold them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import MATE
from whatwins.sources.tables.cells import number_text, read_lists
from whatwins.sources.tables.chess.columns import Roles
from whatwins.sources.tables.rows import Rows, column_key, matches, present
from whatwins.sources.tags.text_columns import coded
from whatwins.sources.tags.time_controls import time_control_of

# Aix counts mates down from the ends of 16 bits: 32767 is mate in 1, and -32768 is Black's.
_AIX_MOST = 32_767
_AIX_LONGEST_MATE = 512


def time_controls(rows: Rows, roles: Roles) -> pa.Array:
    """As PGN's tag would have them."""
    written = pc.utf8_ltrim(roles.column(rows, "time_control").cells, "'")
    if "time_control_minutes" in roles:
        in_minutes = coded(roles.column(rows, "time_control_minutes").cells).map(time_control_of)
        seconds = in_minutes.map(lambda control: control.as_minutes(longest=np.inf).text).text()
        return pc.coalesce(seconds.cast(pa.string()), written)
    if "initial_time" in roles:
        initial, increment = (number_text(roles.column(rows, role)) for role in ("initial_time", "increment"))
        written = pc.coalesce(pc.binary_join_element_wise(initial, increment.fill_null("0"), "+"), written)
    elif "increment" in roles:
        initial, increment = (number_text(roles.column(rows, role)) for role in ("time_control", "increment"))
        both = pc.binary_join_element_wise(initial, increment, "+")
        written = pc.if_else(matches(both, r"[\d.]+\+[\d.]+"), both, written)
    if _is_aix(rows):  # which leaves the clock of a correspondence game empty
        written = written.fill_null("-")
    return written


def readings(rows: Rows, roles: Roles) -> dict[str, pa.Array]:
    """Lists of seconds left and of centipawns, with an entry for each half-move."""
    found = {
        role: read_lists(roles.column(rows, role)) for role in ("clocks", "evaluations") if role in roles
    }
    if "clocks" in found and "clockinitial" in rows.keys:  # Lichess's JSON, made flat, has hundredths
        found["clocks"] = _with_values(found["clocks"], _values(found["clocks"]) / 100)
    if "white_clocks" in roles or "black_clocks" in roles:
        found["clocks"] = _by_turns(
            *(read_lists(roles.column(rows, f"{side}_clocks")) for side in ("white", "black"))
        )
    if "evaluations" in found and column_key(roles.titles["evaluations"][0]) == "evals" and _is_aix(rows):
        values = _values(found["evaluations"])
        mate_in = np.where(values > 0, _AIX_MOST + 1 - values, _AIX_MOST + 2 + values)
        values = np.where(mate_in <= _AIX_LONGEST_MATE, np.sign(values) * (MATE - mate_in), values)
        found["evaluations"] = _with_values(found["evaluations"], values)
    return found


def _is_aix(rows: Rows) -> bool:
    return {"lichessid", "timeinitial"} <= set(rows.keys)


def _values(lists: pa.Array) -> np.ndarray:
    return lists.flatten().to_numpy(zero_copy_only=False)


def _lengths(lists: pa.Array) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _lists(lengths: np.ndarray, values: np.ndarray, known: np.ndarray) -> pa.Array:
    offsets = pa.array(np.append(0, lengths.cumsum()), pa.int32())
    return pa.ListArray.from_arrays(offsets, pa.array(values, from_pandas=True), mask=pa.array(~known))


def _with_values(lists: pa.Array, values: np.ndarray) -> pa.Array:
    return _lists(_lengths(lists), values, present(lists))


def _by_turns(white: pa.Array, black: pa.Array) -> pa.Array:
    lengths = np.maximum(2 * _lengths(white) - 1, 2 * _lengths(black))
    starts, values = lengths.cumsum() - lengths, np.full(lengths.sum(), np.nan)
    for turn, lists in enumerate((white, black)):
        moves = _lengths(lists)
        move = np.arange(moves.sum()) - np.repeat(moves.cumsum() - moves, moves)
        values[np.repeat(starts, moves) + 2 * move + turn] = _values(lists)
    return _lists(lengths, values, lengths > 0)
