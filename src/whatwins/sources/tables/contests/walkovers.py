"""Contests that were awarded without play. They say nothing of who is stronger, and so have no result."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.cells import NO_WORDS, YES_WORDS
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.receipt import flag_to_ignore
from whatwins.sources.tables.rows import Rows, TableColumn, column_key, matches, present

_SCORE = r"\d+ ?[-:] ?\d+"
_IN_FULL = "walk[- ]?over|kampflos"
_ABBREVIATED = r"w ?[/.\\-] ?o"
_IN_REMARKS = (
    f"{_IN_FULL}|{_ABBREVIATED}|wo|forfeit(ed)?|forfait|no[- ]?show|not played|unplayed|cancell?ed|bye"
    rf"|{_SCORE}[ ,]*\(?ff"
)
# In a remark on animals, FF is female against female.
_IN_RESULTS = f"{_IN_REMARKS}|ff"
# After some play, a retirement or a default is a win, as it is in the sport's own records.
_BEFORE_ANY_PLAY = r"(0 ?[-:] ?0 )?\(?(ret(ired|'?d)?|def(ault(ed)?)?|w[/.]?d|withdr(ew|awn|awal))\.?\)?"
# Elsewhere "withdrew" may be how an animal lost, and "w/o injury" how it got away.
_FOR_A_SCORE = rf"{_BEFORE_ANY_PLAY}|({_IN_RESULTS}|unp|canc)\b.*"
_RESULT_KEY = re.compile("score|results?$|outcome$|method|^sets?$|ergebnis")
_REMARK_KEY = re.compile("result|outcome|status|comment|remark|notes?$|termination|reason|^how")
_FLAG_KEY = re.compile("(is|was|by)?(walkover|forfeit(ed)?|wo)")
_FALSE = "|".join([*NO_WORDS, "0[.,]0+|nein|nee|non|played|completed|not? (an? )?(walk|forf|w/?o).*"])


def walkovers(rows: Rows, columns: ContestColumns, ignored: Collection[str]) -> np.ndarray:
    """Which rows some column marks as one."""
    results = {column_key(title) for title in (*columns.scores, columns.outcome, columns.drawn) if title}
    passed_over = {column_key(title) for title, _ in columns.roles} - results
    passed_over |= set(map(column_key, ignored))
    found = np.zeros(len(rows), bool)
    for place, key in enumerate(rows.keys):
        if key in passed_over or not (_FLAG_KEY.fullmatch(key) or _may_have_marks(rows.columns[place])):
            continue
        column = rows.column_at(place)
        marked = _marked(column, key in results or bool(_RESULT_KEY.search(key)))
        if key in results:  # it may name the winner, who may be called Wo
            for side in map(rows.column, columns.sides):
                marked = marked & ~np.asarray(pc.equal(column.plain, side.plain).fill_null(False))
        if marked.any():
            _warn(column, marked, can_be_ignored=key not in results)
        found |= marked
    return found


def _may_have_marks(values: pa.Array) -> bool:
    """Quick, and leaves a text that a Parquet file holds once for many rows as it is."""
    texts = values.dictionary if pa.types.is_dictionary(values.type) else values
    if texts.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return False
    texts = texts.cast(pa.large_string())
    short = pc.utf8_lower(texts.filter(pc.less(pc.binary_length(texts), 100)))
    return bool(matches(short, rf"\s*({_cell_with(_IN_RESULTS)}|{_FOR_A_SCORE})\s*").any())


def _cell_with(marks: str) -> str:
    """Alone, or as in `3-0 (forfeit)`, `won by walkover` and `W/O (injury)`."""
    return rf"({_SCORE}[ ,]*)*((won|win) )?(by )?\(?({marks})\.?\)?( win|( ?[(,:]| -|- ).*)?"


def _marked(column: TableColumn, holds_results: bool) -> np.ndarray:
    key, words = column_key(column.title), column.words
    # "Wo" is German for "where".
    if _FLAG_KEY.fullmatch(key) and (key != "wo" or column.mostly("|".join([*YES_WORDS, _FALSE, "x"]))):
        return present(words) & ~matches(words, _FALSE)
    if matches(words, rf"{_SCORE}\b.*").any() and (
        "score" in key or column.mostly(rf"{_SCORE}\b.*|{_FOR_A_SCORE}")
    ):
        return matches(words, f"{_cell_with(_IN_RESULTS)}|{_FOR_A_SCORE}")
    if holds_results or key == "wo":
        return matches(words, _cell_with(_IN_RESULTS))
    if _REMARK_KEY.search(key):
        if matches(words, "ff").any() and not matches(words, "mm|mf|fm").any():
            _warn_of_doubt(column, "FF")
        return matches(words, _cell_with(_IN_REMARKS))
    if matches(words, rf"{_ABBREVIATED}\.?").any():  # it may mean "without"
        _warn_of_doubt(column, "W/O")
    return matches(words, _cell_with(_IN_FULL))


def _warn_of_doubt(column: TableColumn, mark: str) -> None:
    column.rows.warn_once(
        f"{mark} in column {column.title} was not taken for a walkover. If it is one, write Walkover "
        f"there; otherwise give {flag_to_ignore(column.title)}."
    )


def _warn(column: TableColumn, marked: np.ndarray, can_be_ignored: bool) -> None:
    first = int(np.argmax(marked))
    mark, line = column.rows.decisions.setdefault(
        f"first walkover in {column.title}", (str(column.cells[first])[:30], int(column.rows.lines[first]))
    )
    column.rows.warn_once(
        f"walkovers (W/O) have no result, since nobody played. The first is {mark!r} in column "
        f"{column.title}, line {line}. A retirement during play is a win."
        + (f" To count walkovers as wins too, give {flag_to_ignore(column.title)}." if can_be_ignored else "")
    )
