"""Dates and times of day from a table's columns. What could be read two ways is refused."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games import dates
from whatwins.games.dates import DAY
from whatwins.sources.tables.cells import read_numbers
from whatwins.sources.tables.rows import TableColumn, matches
from whatwins.sources.tags.text_columns import coded

_CLOCK = r"'?(\d{4}-\d\d-\d\d[ t])?\d\d?([:h]\d\d| ?[ap]\.?m).*|'?\d\d?\.\d\d\.\d\d"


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
    if column.values.null_count == len(column.values):
        return no_times(len(column.values))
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
    times = coded(column.words).map(dates.time_of_day).numpy(float)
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
