"""When each contest took place, or else only its place in the order of play.

Seasons such as 2011-12 give only an order. Some could also be a year and a month.
"""

import math
import re
import shlex
from typing import NamedTuple

import numpy as np

from whatwins.games.dates import DAY
from whatwins.games.schema import column_key
from whatwins.sources.tables import cells
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import Question, Rows, TableColumn
from whatwins.sources.tags.text_columns import coded

# A knock-out's rounds come after any numbered ones, each placed by how many contestants are left in it.
_END = 10_000
_LEFT_IN_STAGE = {
    r"rr|round robin|groups?( stage)?( [a-z])?|er": 2000,
    r"qf|quarter.?finals?": 8,
    r"sf|semi.?finals?": 4,
    r"br|bronze.*|third place.*|3rd place.*": 3,
    r"f|(the |grand )?finals?": 2,
}
_NAMED_AS_TIME = re.compile("date|time|day|stamp|when|start|created|played|epoch|unix|^ts?$")

_SEASON = re.compile(r"(?:season )?(\d{4})(?: ?[-/_] ?(\d\d?|\d{4})|(\d{4}))(?: season)?")
_YEAR = r"\d{4}"
_MONTH = r"\d{4}[-/] ?(0?[1-9]|1[0-2])"
_ID_OR_DATE = r"\d{8}"  # 20112012 is also 20 November 2012


class When(NamedTuple):
    """`order` stands in for dates where there are none. Each of `ties` orders rows that are equal so far."""

    times: cells.Times
    order: np.ndarray
    ties: list[np.ndarray]


def read_when(rows: Rows, columns: ContestColumns) -> When:
    times, order = cells.no_times(len(rows)), np.full(len(rows), np.nan)
    if not columns.time:
        return When(times, order, [])
    first, *later = map(rows.column, columns.time)
    if [column_key(title) for title in columns.time[:3]] == ["year", "month", "day"]:
        times, later = cells.times_in_parts(first, *later[:2]), later[2:]
    elif columns.time_is != "date" and _decided(first, "is_order", bool(columns.time_is) or _is_order(first)):
        order = _places(first)
        if not columns.time_is:
            _warn_of_months(first, columns)
    else:
        times = cells.read_times(first)
        if not columns.time_is:
            _warn_of_numbers(first, times, columns)
    ties = []
    for column in later:
        if times.has_day.any() and _decided(column, "times_of_day", cells.holds_times_of_day(column)):
            times = times.at(cells.read_times_of_day(column))
        else:
            ties.append(_places(column))
    return When(times, order, ties)


def _decided(column: TableColumn, question: Question, answer: bool) -> bool:
    """The first run in which the column has anything answers for the whole table."""
    return bool(column.decide(question, answer if column.filled.any() else None))


def _is_order(column: TableColumn) -> bool:
    if _holds_seasons(column):
        return True
    if cells.holds_dates(column):
        return False
    if cells.holds_numbers(column):
        return bool(column.matches(r"-?\d{1,4}([.,]\d+)?").any())
    holds_rounds = column.mostly(rf"[a-z .#]*\d+[a-z .]*|{'|'.join(_LEFT_IN_STAGE)}")
    return holds_rounds and not cells.holds_times_of_day(column)


def _warn_of_numbers(column: TableColumn, times: cells.Times, columns: ContestColumns) -> None:
    is_counted = cells.are_counts(column) & ~np.isnan(times.instants)
    if is_counted.any() and (cells.has_day_numbers(column) or not _NAMED_AS_TIME.search(column.key)):
        row = int(np.argmax(is_counted))
        day = np.datetime64(int(times.instants[row] // DAY), "D")
        column.rows.warn(
            f"the numbers in column {column.title} were taken for dates, {column.cells[row]} for {day}. "
            f"If they give only an order, write {_time_flag(columns, 'order')}; "
            f"if they are dates, {_time_flag(columns, 'date')}."
        )


def _warn_of_months(column: TableColumn, columns: ContestColumns) -> None:
    """The order is the same either way, but months would also give the time between contests."""
    cannot_be_month = _are_seasons(column) & ~column.matches(_MONTH)  # as 2012-13
    if _holds_seasons(column) and not _decided(column, "shows_seasons", cannot_be_month.any()):
        column.rows.warn(
            f"column {column.title} was taken for seasons, which give only an order, but it could hold "
            "months: 2011-12 can be December 2011. "
            f"If they are seasons, write {_time_flag(columns, 'order')}; "
            f"if they are months, {_time_flag(columns, 'date')}."
        )


def _time_flag(columns: ContestColumns, kind: str) -> str:
    first, *later = columns.time
    return "--time " + shlex.quote(",".join([f"{first}:{kind}", *later]))


def _places(column: TableColumn) -> np.ndarray:
    """Numbers that sort as the column's numbers, times, seasons or rounds were played.

    Integers are not made floats, since a contest's id depends on how they are written.
    """
    if _decided(column, "seasons", _holds_seasons(column)):
        return _places_of_seasons(column)
    if _decided(column, "dates", cells.holds_dates(column) and not cells.holds_numbers(column)):
        return cells.read_times(column).instants
    if _decided(column, "times_of_day", cells.holds_times_of_day(column)):
        return cells.read_times_of_day(column)
    if _decided(column, "numbers", cells.holds_numbers(column)):
        return cells.finite_numbers(column)
    rounds = coded(column.words)
    # R16 is the round of 16, unless it is one of R1, R2, R3 and so on.
    numbered = [int(found[1]) for text in rounds.values if (found := re.fullmatch(r"r ?(\d{1,4})", text))]
    are_sizes = all(number >= 8 and number.bit_count() == 1 for number in numbered)
    counts_down = _decided(column, "counts_down", are_sizes)
    places = rounds.map(lambda text: _place_of_round(text, counts_down)).numpy(None)
    column.refuse(
        np.isnan(places) & column.filled,
        "gives no order. --time takes dates, times of day, numbers, seasons such as 2011-12, "
        "or rounds such as R32, QF and F.",
    )
    return places


def _place_of_round(text: str, counts_down: bool) -> float:
    for pattern, left in _LEFT_IN_STAGE.items():
        if re.fullmatch(pattern, text):
            return _END - left
    found = re.fullmatch(r"(\D*)(\d{1,9})\D*", text)
    if not found:
        return math.nan
    before, number = found[1].strip(), int(found[2])
    if before in ("round of", "last") or (before == "r" and counts_down):
        return _END - number
    return number - _END if before.startswith("q") else number  # qualifying comes first


def _holds_seasons(column: TableColumn) -> bool:
    """Whether any cell can only be a season, or else all could be. Plain years may stand among them."""
    is_season = _are_seasons(column)
    is_other = column.filled & ~is_season & ~column.matches(_YEAR)
    is_sure = is_season & ~column.matches(f"{_MONTH}|{_ID_OR_DATE}")
    return bool(is_sure.any() or (is_season.any() and not is_other.any()))


def _places_of_seasons(column: TableColumn) -> np.ndarray:
    places = coded(column.words).map(_place_of_season).numpy(None)
    column.refuse(
        np.isnan(places) & column.filled,
        "is not a season, though other rows have seasons such as 2011-12. Write them all one way; "
        "if the column holds dates or months, put :date after its name in --time.",
    )
    return places


def _are_seasons(column: TableColumn) -> np.ndarray:
    return coded(column.words).where(_is_season)


def _is_season(text: str) -> bool:
    """Whether it is a year, and then the last digits of the next."""
    found = _SEASON.fullmatch(text)
    return found is not None and str(int(found[1]) + 1).endswith(found[2] or found[3])


def _place_of_season(text: str) -> float:
    """2011-12 comes after the year 2011 and before 2012."""
    if _is_season(text):
        return int(text.removeprefix("season ")[:4]) + 0.5
    return int(text) if re.fullmatch(_YEAR, text) else math.nan
