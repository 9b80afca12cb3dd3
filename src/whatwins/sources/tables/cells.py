"""Numbers, lists, yes or no, dates and times, as people and spreadsheets write them.

What could be read two ways is refused.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games import dates
from whatwins.games.dates import DAY
from whatwins.sources.tables.rows import TableColumn, matches, present
from whatwins.sources.tags.text_columns import coded

DRAW_WORDS = "(draw|tie).*"
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?"
_ANY_NUMBER = r"[+(-]?[\d.,' ]*\d[\d.,' ]*(e[+-]?\d+)?\)?"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?"
YES_WORDS = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "rated"]
NO_WORDS = ["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", "casual", "unrated"]
_CLOCK = r"'?(\d{4}-\d\d-\d\d[ t])?\d\d?([:h]\d\d| ?[ap]\.?m).*|'?\d\d?\.\d\d\.\d\d"


def read_numbers(column: TableColumn) -> np.ndarray:
    """Floats, with NaN for a cell that is no number. Refuses a column that leaves `1,234` ambiguous."""
    if column.is_number or pa.types.is_boolean(column.values.type):
        return column.values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    text = _signed(column)
    spaced = matches(text, r"[+-]?\d{1,3}([ '\x{2019}]\d{3})+([.,]\d*)?")
    text = pc.if_else(spaced, pc.replace_substring_regex(text, r"[ '\x{2019}]", ""), text)
    with_point, with_comma = _numbers_with_marks(text, ".", ","), _numbers_with_marks(text, ",", ".")
    fits_point, fits_comma = ~np.isnan(with_point), ~np.isnan(with_comma)
    marks = {"."} if (fits_point & ~fits_comma).any() else set()
    if (fits_comma & ~fits_point).any():
        marks.add(",")
    mark = column.decide("decimal_mark", next(iter(marks)) if len(marks) == 1 else None)
    differ = fits_point & fits_comma & (with_point != with_comma)
    if differ.any() and (mark is None or marks - {mark}):
        both = f"{with_point[differ][0]:g} or {with_comma[differ][0]:g}"
        column.refuse(differ, f"could be {both}. Save the column without thousands separators.")
    first_choice, second = (with_comma, with_point) if mark == "," else (with_point, with_comma)
    return np.where(np.isnan(first_choice), second, first_choice)


def finite_numbers(column: TableColumn) -> np.ndarray:
    """NaN for any other cell, which is reported."""
    numbers = read_numbers(column)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    column.report_unreadable(np.isnan(numbers), "a number")
    return numbers


def holds_numbers(column: TableColumn) -> bool:
    if column.is_number:
        return True
    is_number = column.matches(_ANY_NUMBER) & ~column.matches(r"\d+\.\d\d?\.\d+\.?")
    return bool(2 * is_number.sum() >= column.filled.sum())


def read_flags(column: TableColumn) -> pa.Array:
    is_yes, is_no = (pc.is_in(column.words, pa.array(words)) for words in (YES_WORDS, NO_WORDS))
    flags = pc.if_else(pc.or_(is_yes, is_no), is_yes, None)
    column.report_unreadable(~present(flags), "true or false")
    return flags


def read_draws(column: TableColumn) -> pa.Array:
    """True or false; or words, among which "draw" and "tie" are true."""
    says_so = column.matches(DRAW_WORDS + "|x|d")
    if column.decide("draws_in_words", True if says_so.any() else None):
        return pa.array(says_so | np.asarray(pc.is_in(column.words, pa.array(YES_WORDS))))
    return read_flags(column)


def number_text(column: TableColumn) -> pa.Array:
    """The cells, with plain digits and signs and no exponents. Points and commas stay as they are."""
    if column.values.null_count == len(column.values) or column.is_number:
        return column.cells
    text = _signed(column)
    with_exponent = pc.if_else(matches(text, r"-?\d(\.\d+)?e[+-]?\d{1,2}"), text, None)
    return pc.coalesce(with_exponent.cast(pa.float64()).cast(pa.string()), text)


def read_lists(column: TableColumn) -> pa.Array:
    """Lists of floats. As text they are `59 58 ?`, as `export` writes them, or `[59, 58, None]`."""
    kind = column.values.type
    if pa.types.is_nested(kind) and hasattr(kind, "value_type") and not pa.types.is_nested(kind.value_type):
        try:
            return column.values.cast(pa.list_(pa.float64()))
        except pa.ArrowException:
            column.refuse(column.filled, "is not a list of numbers.")
    text = pc.utf8_trim(column.words, "'[]{}() ")
    lists = pc.split_pattern_regex(pc.if_else(pc.equal(text, ""), None, text), r"[\s,;]+")
    words = lists.flatten()
    is_number = matches(words, _PLAIN)
    is_faulty = ~is_number & ~matches(words, r"\?|none|null|nan?")
    faulty_rows = pc.list_parent_indices(lists).to_numpy()[is_faulty]
    column.refuse(np.isin(np.arange(len(lists)), faulty_rows), "is not a list of numbers.")
    numbers = pc.utf8_ltrim(pc.if_else(is_number, words, None), "+").cast(pa.float64())
    return pa.ListArray.from_arrays(lists.offsets, numbers, mask=lists.is_null())


def _signed(column: TableColumn) -> pa.Array:
    """Accountants write -7 as (7) or 7-."""
    return pc.replace_substring_regex(column.words, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")


def _numbers_with_marks(text: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    valid = matches(text, _PLAIN.replace(r"\.", "\\" + decimal) + "|" + _GROUPED.format(thousands, decimal))
    ungrouped = pc.replace_substring(pc.if_else(valid, text, None), thousands, "")
    plain = pc.replace_substring(ungrouped, decimal, ".")
    return pc.utf8_ltrim(plain, "+").cast(pa.float64()).to_numpy(zero_copy_only=False)


class Times(NamedTuple):
    """Milliseconds since 1970 in UTC, NaN where unknown. A partial date lacks its day."""

    instants: np.ndarray
    has_day: np.ndarray
    time_known: np.ndarray

    def timestamps(self) -> pa.Array:
        unknown = np.isnan(self.instants)
        return pa.array(np.nan_to_num(self.instants).astype(np.int64), pa.timestamp("ms"), mask=unknown)

    def otherwise(self, other: "Times") -> "Times":
        return Times(*(np.where(np.isnan(self.instants), *pair) for pair in zip(other, self, strict=True)))

    def at(self, times_of_day: np.ndarray) -> "Times":
        """With a time of day for each bare date."""
        joins = self.has_day & (self.instants % DAY == 0) & ~np.isnan(times_of_day)
        instants = np.where(joins, self.instants + times_of_day, self.instants)
        return Times(instants, self.has_day, self.time_known | joins)


def no_times(rows: int) -> Times:
    return Times(np.full(rows, np.nan), np.zeros(rows, bool), np.zeros(rows, bool))


def read_times(column: TableColumn) -> Times:
    """Unreadable cells are reported."""
    if _is_dated(column):
        instants = _milliseconds(column.values.cast(pa.timestamp("ms"), safe=False))
        times = Times(instants, ~np.isnan(instants), ~np.isnan(instants))
    else:
        counted = are_counts(column)
        written = _dates_in_texts(column.only(~counted))
        times = Times(written.instants, written.has_day, written.has_time)
        times = times.otherwise(_times_in_numbers(column.only(counted)))
        column.report_unreadable(written.unreadable | (counted & np.isnan(times.instants)), "a date")
    # Programs write a bare date as its midnight.
    return times._replace(time_known=times.time_known & (times.instants[times.time_known] % DAY != 0).any())


def times_in_parts(year: TableColumn, month: TableColumn, day: TableColumn) -> Times:
    years, months, days = (
        pc.replace_substring_regex(part.words, r"[.,]0+$", "").fill_null("??") for part in (year, month, day)
    )
    named = pc.binary_join_element_wise(days, months, years, " ")
    numbered = pc.binary_join_element_wise(years, months, days, "-")
    texts = pc.if_else(matches(months, "[a-z].*"), pc.utf8_ltrim(named, "? "), numbered)
    return read_times(replace(year, values=texts).only(year.filled))


def read_times_of_day(column: TableColumn) -> np.ndarray:
    """Milliseconds from midnight UTC, NaN where unknown."""
    kind = column.values.type
    if pa.types.is_time(kind):
        microseconds = column.values.cast(pa.time64("us"), safe=False).cast(pa.int64())
        return microseconds.to_numpy(zero_copy_only=False) // 1000.0
    if pa.types.is_duration(kind):
        return _milliseconds(column.values.cast(pa.duration("ms"), safe=False))
    times = coded(column.words).map(dates.time_of_day).numpy(None)
    column.report_unreadable(np.isnan(times) & ~column.matches(r"[?:]+"), "a time of day")
    return times


def _is_dated(column: TableColumn) -> bool:
    return bool(pa.types.is_timestamp(column.values.type) or pa.types.is_date(column.values.type))


def holds_dates(column: TableColumn) -> bool:
    """Whether it is mostly whole dates, and not bare numbers."""
    words = coded(column.only(~are_counts(column)).words)
    has_day = dates.read_dates(words.values, words.codes, day_first=True).has_day
    return _is_dated(column) or bool(2 * has_day.sum() > column.filled.sum())


def holds_times_of_day(column: TableColumn) -> bool:
    kind = column.values.type
    return pa.types.is_time(kind) or pa.types.is_duration(kind) or column.mostly(_CLOCK)


def are_counts(column: TableColumn) -> np.ndarray:
    """Which cells are numbers that are no year, and no date such as 20240314."""
    if column.is_number:
        numbers = read_numbers(column)
        return (numbers >= 1e8) | ((numbers >= 1e4) & (numbers < 1e7))
    is_date = column.matches(r"\d+\.\d\d?\.\d+\.?|\d{8}([.,]0+)?|\d{4}(\.\d\d)?")
    return column.matches(r"[\d.,]+(e\+?\d+)?") & ~is_date


def has_day_numbers(column: TableColumn) -> bool:
    """Whether reading it as dates takes small numbers for a spreadsheet's days."""
    if _is_dated(column):
        return False
    return bool(dates.is_day_number(read_numbers(column.only(are_counts(column)))).any())


def _milliseconds(values: pa.Array) -> np.ndarray:
    return values.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _times_in_numbers(column: TableColumn) -> Times:
    numbers = read_numbers(column)
    instants = dates.instants_of_numbers(numbers)
    # A spreadsheet keeps six digits or so of a Unix time. One in five times on the hour also looks round.
    round_number = ~dates.is_day_number(numbers) & (instants % 1_000_000 == 0)
    rounded = round_number & (not column.is_number and column.matches(r"\d([.,]\d{0,6})?e\+?\d+"))
    if round_number.sum() > max(2, 0.4 * column.filled.sum()):
        rounded = round_number
    if rounded.any():
        column.rows.warn(
            f"times in column {column.title} have been rounded by up to hours, as a spreadsheet does. "
            "Only their dates are used, and they give no order of play."
        )
    known = ~np.isnan(instants)
    return Times(np.where(rounded, instants // DAY * DAY, instants), known, known & ~rounded)


def _dates_in_texts(column: TableColumn) -> dates.Dates:
    words = coded(column.words)
    texts = [text.removesuffix(".0") if len(text) == len("20240314.0") else text for text in words.values]
    orders = dates.orders_shown(texts)[words.codes]
    day_first = column.decide("day_first", bool(orders.sum() > 0) if orders.any() else None)
    found = dates.read_dates(texts, words.codes, day_first)
    fix = "Save the dates as year-month-day, such as 2024-12-31."
    column.refuse(found.unclear, f"could have the day or the month first. {fix}")
    is_contrary = orders == (-1 if day_first else 1)
    column.refuse(is_contrary, f"has day and month in another order than other rows. {fix}")
    if found.short_year.any():
        column.rows.warn(f"two-digit years in column {column.title} are taken as past years.")
    return found
