"""Who took part in each contest, and who won. A walkover says nothing of strength, and has no result."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.cells import (
    DRAW_WORDS,
    NO_WORDS,
    YES_WORDS,
    finite_numbers,
    number_text,
    read_draws,
)
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import Rows, TableColumn, column_key, matches, present
from whatwins.sources.tags.text_columns import coded

_NO_RESULT = r"nc|no ?contest|no ?result|abandoned|cancell?ed|postponed|void|\*"
_SCORES = {
    1.0: r"1([.,]0*)?|true|1 ?[-:] ?0",
    0.5: r"0?[.,]50*|1/2( ?[-:] ?1/2)?",
    0.0: r"0([.,]0*)?|false|0 ?[-:] ?1",
}
# More unknown outcomes than this are a label, not slips of typing, and leaving them out would bias the rest.
_SLIPS = 0.01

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


def names(rows: Rows, title: str) -> TableColumn:
    """Data frames save a column of numeric ids as `3.0` once it has an empty cell."""
    column = rows.column(title)
    column = replace(column, values=column.text)
    as_decimals = matches(column.cells, r"\d+[.,]0+") | ~present(column.cells)
    if not column.decide("numbered_names", as_decimals.all()):
        return column
    return replace(column, values=pc.replace_substring_regex(column.cells, r"^(\d+)[.,]0+$", r"\1"))


def lower(column: TableColumn) -> Any:
    return pc.utf8_lower(column.cells).to_numpy(zero_copy_only=False)


def scores(rows: Rows, columns: ContestColumns) -> np.ndarray:
    """The first side's: 1, 0.5 or 0, and NaN where there was no result."""
    if columns.scores:
        first, second = (finite_numbers(rows.column(title)) for title in columns.scores)
        return (np.sign(first - second) + 1) / 2
    score = _outcomes(rows, columns, columns.outcome) if columns.outcome else np.ones(len(rows))
    if columns.drawn:
        column = rows.column(columns.drawn)
        drawn = read_draws(column)
        score = np.select([drawn.fill_null(False), column.filled & ~present(drawn)], [0.5, np.nan], score)
    return score


def _outcomes(rows: Rows, columns: ContestColumns, title: str) -> np.ndarray:
    column = names(rows, title)
    if columns.labels:
        values = [1, 0] + [0.5] * (len(columns.labels) - 2)
        score = np.select([lower(column) == label.lower() for label in columns.labels], values, np.nan)
    else:
        score = _unlabelled(column, columns.sides)
    score = np.where(np.isnan(score) & column.matches(DRAW_WORDS), 0.5, score)
    unknown = np.isnan(score) & column.filled & ~column.matches(_NO_RESULT)
    if unknown.sum() > _SLIPS * len(rows):
        example = ",".join(columns.labels or ("FIRST", "SECOND"))
        column.refuse(
            unknown,
            f"names neither side. Give the labels of the first side, the second and any draws, as in "
            f"--outcome {column.title}:{example},DRAW. An empty cell means no result.",
        )
    column.report_unreadable(unknown, "an outcome")
    return score


def _unlabelled(column: TableColumn, sides: tuple[str, ...]) -> np.ndarray:
    """Contestants may be numbered, so the column as a whole says whether 1 is a name or a score."""
    rows, keys = column.rows, coded(column.cells).map(lambda text: column_key(text) or None).numpy(object)
    first, second = (lower(column) == lower(names(rows, title)) for title in sides)
    is_first_title, is_second_title = (keys == column_key(title) for title in sides)
    by_name = np.select([first, second, is_first_title, is_second_title], [1, 0, 1, 0], np.nan)
    text = number_text(column)
    by_number = np.select([matches(text, pattern) for pattern in _SCORES.values()], list(_SCORES), np.nan)
    named, numbered = ~np.isnan(by_name), ~np.isnan(by_number)
    is_win_or_loss = numbered & (by_number != 0.5)
    if (named == is_win_or_loss).all():
        column.refuse(
            named & (by_name != by_number),
            f"could be a contestant or a score. For scores give --outcome {column.title}:1,0,0.5; "
            "else rename the contestants.",
        )
    are_scores = is_win_or_loss.sum() >= max(named.sum(), 1)
    if rows.decide("outcomes_are_scores", are_scores if (named | numbered).any() else None):
        return np.where(numbered, by_number, by_name)
    return np.where(~named & (by_number == 0.5), 0.5, by_name)


def walkovers(rows: Rows, columns: ContestColumns, ignored: Collection[str]) -> np.ndarray:
    """The rows that some column marks as awarded without play."""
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
    key = column.key
    # "Wo" is German for "where".
    if _FLAG_KEY.fullmatch(key) and (key != "wo" or column.mostly("|".join([*YES_WORDS, _FALSE, "x"]))):
        return present(column.words) & ~column.matches(_FALSE)
    may_hold_scores = "score" in key or column.mostly(rf"{_SCORE}\b.*|{_FOR_A_SCORE}")
    if may_hold_scores and column.matches(rf"{_SCORE}\b.*").any():
        return column.matches(f"{_cell_with(_IN_RESULTS)}|{_FOR_A_SCORE}")
    if holds_results or key == "wo":
        return column.matches(_cell_with(_IN_RESULTS))
    if _REMARK_KEY.search(key):
        if column.matches("ff").any() and not column.matches("mm|mf|fm").any():
            _warn_of_doubt(column, "FF")
        return column.matches(_cell_with(_IN_REMARKS))
    if column.matches(rf"{_ABBREVIATED}\.?").any():  # it may mean "without"
        _warn_of_doubt(column, "W/O")
    return column.matches(_cell_with(_IN_FULL))


def _warn_of_doubt(column: TableColumn, mark: str) -> None:
    column.rows.warn(
        f"{mark} in column {column.title} was not taken for a walkover. If it is one, write Walkover "
        f"there; otherwise give {column.flag_to_ignore}."
    )


def _warn(column: TableColumn, marked: np.ndarray, can_be_ignored: bool) -> None:
    first = int(np.argmax(marked))
    mark, line = column.decide("first_walkover", (str(column.cells[first])[:30], column.rows.lines[first]))
    column.rows.warn(
        f"walkovers (W/O) have no result, since nobody played. The first is {mark!r} in column "
        f"{column.title}, line {line}. A retirement during play is a win."
        + (f" To count walkovers as wins too, give {column.flag_to_ignore}." if can_be_ignored else "")
    )
