"""Results, endings, time controls, clock readings and evaluations, as chess tables hold them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import MATE
from whatwins.sources.tables.cells import number_text, read_draws, read_lists
from whatwins.sources.tables.chess.columns import Roles
from whatwins.sources.tables.options import SIDES
from whatwins.sources.tables.rows import Rows, TableColumn, column_key, matches, present
from whatwins.sources.tags.text_columns import coded
from whatwins.sources.tags.time_controls import time_control_of
from whatwins.sources.tags.values import UNREADABLE_SCORE, score_of

_NO_TEXT = pa.scalar(None, pa.string())
# Chess.com's word for each side, and Lichess's status of a game without a winner.
_LOST = "checkmated|timeout|resigned|lose|loss|lost|abandoned|kingofthehill|threecheck"
_DREW = "draw|drawn|agreed|repetition|stalemate|insufficient|50move|timevsinsufficient"
_ON_TIME = "timeout|timevsinsufficient"
_UNWON = "draw|stalemate|variantend|insufficientmaterialclaim|outoftime|timeout"
_UNPLAYED = r"forfeit(ed)?|forfait|default(ed)?|walk[- ]?over|w[/.]?o|no[- ]?show|unplayed|kampflos|bye"
_MARK = rf"\(?({_UNPLAYED}|ff?|k|def)\.?\)?"
# As in `+ - -`, `1F-0F`, `1-0 (forfeit)` and `w/o`.
_FORFEIT = rf"[+-]( ?[-:/]? ?[+-])?|([01+-] ?({_MARK})? ?[-:] ?)?[01+-]? ?{_MARK}|[01] ?{_MARK} ?[-:] ?[01]"

# Aix counts mates down from the ends of 16 bits: 32767 is mate in 1, and -32768 is Black's.
_AIX_MOST = 32_767
_AIX_LONGEST_MATE = 512


def results(rows: Rows, roles: Roles) -> pa.Array:
    """As PGN's tag would have them."""
    column, termination = roles.column(rows, "result"), roles.column(rows, "termination")
    texts = pc.utf8_rtrim(number_text(column), ".")
    for side in SIDES:
        has_won = pc.equal(pc.utf8_lower(column.cells), pc.utf8_lower(roles.column(rows, side).cells))
        if column.key == "winner" or not column.is_number:
            is_name = column.key == "winner" or ~matches(texts, "[01]|white|black|draw")
            texts = pc.if_else(np.asarray(has_won.fill_null(False)) & is_name, side, texts)
    texts = pc.if_else(matches(texts, _FORFEIT), "*", texts)
    if "white_result" in roles:
        texts = pc.coalesce(texts, _from_sides(rows, roles))
    if "drawn" in roles:
        texts = pc.if_else(read_draws(roles.column(rows, "drawn")).fill_null(False), "draw", texts)
    if column.key == "winner":
        texts = pc.if_else(~present(texts) & termination.matches(_UNWON), "draw", texts)
        if texts.null_count:
            rows.warn(
                f"games with an empty {column.title} are taken as unfinished. Write draw there for draws."
            )
    if (unplayed := termination.matches(_UNPLAYED)).any():
        texts = pc.if_else(unplayed & ~roles.column(rows, "moves").filled, "*", texts)
    _require_results(column, texts)
    return texts


def terminations(rows: Rows, roles: Roles) -> pa.Array:
    written = pc.utf8_rtrim(roles.column(rows, "termination").words, ".")
    if "white_result" not in roles:
        return written
    white, black = (roles.column(rows, f"{side}_result").words for side in SIDES)
    reason = pc.if_else(pc.equal(white, "win"), black, white)
    has_reason = matches(reason, f"{_LOST}|{_DREW}") & ~matches(reason, "lose|loss|lost|draw|drawn")
    meant = pc.if_else(matches(reason, _ON_TIME), "time forfeit", "normal")
    meant = pc.if_else(matches(reason, "abandoned"), "left the game", meant)
    return pc.coalesce(written, pc.if_else(has_reason, meant, _NO_TEXT))


def _from_sides(rows: Rows, roles: Roles) -> pa.Array:
    column = roles.column(rows, "white_result")
    texts = number_text(column)
    for pattern, result in (("win|won", "1-0"), (_LOST, "0-1"), (_DREW, "1/2-1/2"), ("bughouse.*", "*")):
        texts = pc.if_else(column.matches(pattern), result, texts)
    _require_results(column, texts)
    return texts


def _require_results(column: TableColumn, texts: pa.Array) -> None:
    """Leaving such rows out would bias everything: a spreadsheet spoils 1-0, but not 0-1."""
    column.refuse(
        coded(texts).where(lambda text: score_of(text) == UNREADABLE_SCORE),
        "is not a result: write 1-0, 0-1 or 1/2-1/2, or name another column with --column result=COL. "
        "If a spreadsheet made dates of the results, open the original again with that column as text.",
    )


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
        found["clocks"] = _by_turns(*(read_lists(roles.column(rows, f"{side}_clocks")) for side in SIDES))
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
