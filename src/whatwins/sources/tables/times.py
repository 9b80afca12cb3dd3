"""Dates and times of day from a table's columns. What could be read two ways is refused."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.dates import (
    DAY,
    Dates,
    instants_of_numbers,
    is_day_number,
    orders_shown,
    read_dates,
    time_of_day,
)
from whatwins.sources.tables.cells import read_numbers
from whatwins.sources.tables.rows import TableColumn, matches

_CLOCK = r"'?(\d{4}-\d\d-\d\d[ t])?\d\d?([:h]\d\d| ?[ap]\.?m).*|'?\d\d?\.\d\d\.\d\d"


class Times(NamedTuple):
    """Milliseconds since 1970 in UTC, NaN where unknown. A partial date lacks its day."""

    instants: np.ndarray
    has_day: np.ndarray
    time_known: np.ndarray

    def timestamps(self) -> pa.Array:
        unknown = np.isnan(self.instants)
        return pa.array(
            np.where(unknown, 0, self.instants).astype(np.int64), pa.timestamp("ms"), mask=unknown
        )

    def otherwise(self, other: "Times") -> "Times":
        return Times(*(np.where(np.isnan(self.instants), *pair) for pair in zip(other, self, strict=True)))

    def at(self, times_of_day: np.ndarray) -> "Times":
        """With a time of day for each bare date."""
        joins = self.has_day & (self.instants % DAY == 0) & ~np.isnan(times_of_day)
        return Times(
            np.where(joins, self.instants + times_of_day, self.instants),
            self.has_day,
            self.time_known | joins,
        )


def no_times(rows: int) -> Times:
    return Times(np.full(rows, np.nan), np.zeros(rows, bool), np.zeros(rows, bool))


def read_times(column: TableColumn) -> Times:
    """Unreadable cells are reported."""
    if column.values.null_count == len(column.values):
        return no_times(len(column.values))
    if is_dated(column):
        instants = _milliseconds(column.values.cast(pa.timestamp("ms"), safe=False))
        times = Times(instants, ~np.isnan(instants), ~np.isnan(instants))
    else:
        counted = are_counts(column)
        dates = _from_texts(column.only(~counted))
        times = Times(dates.instants, dates.has_day, dates.has_time)
        times = times.otherwise(_from_numbers(column.only(counted)))
        column.report_unreadable(dates.unreadable | (counted & np.isnan(times.instants)), "a date")
    # Programs write a bare date as its midnight.
    return times._replace(time_known=times.time_known & (times.instants[times.time_known] % DAY != 0).any())


def times_in_parts(year: TableColumn, month: TableColumn, day: TableColumn) -> Times:
    years, months, days = (
        pc.replace_substring_regex(part.words, r"[.,]0+$", "").fill_null("??") for part in (year, month, day)
    )
    named = pc.binary_join_element_wise(days, months, years, " ")
    numbered = pc.binary_join_element_wise(years, months, days, "-")
    dates = pc.if_else(matches(months, "[a-z].*"), pc.utf8_ltrim(named, "? "), numbered)
    return read_times(replace(year, values=dates).only(year.filled))


def read_times_of_day(column: TableColumn) -> np.ndarray:
    """Milliseconds from midnight UTC, NaN where unknown."""
    kind = column.values.type
    if pa.types.is_time(kind):
        microseconds = column.values.cast(pa.time64("us"), safe=False).cast(pa.int64())
        return microseconds.to_numpy(zero_copy_only=False) // 1000.0
    if pa.types.is_duration(kind):
        return _milliseconds(column.values.cast(pa.duration("ms"), safe=False))
    texts, codes = distinct_words(column)
    times = np.array([time_of_day(text) if text else math.nan for text in texts])[codes]
    column.report_unreadable(np.isnan(times) & ~matches(column.words, r"[?:]+"), "a time of day")
    return times


def is_dated(column: TableColumn) -> bool:
    return bool(pa.types.is_timestamp(column.values.type) or pa.types.is_date(column.values.type))


def holds_dates(column: TableColumn) -> bool:
    """Whether it is mostly whole dates, and not bare numbers."""
    texts, codes = distinct_words(column.only(~are_counts(column)))
    return is_dated(column) or bool(2 * read_dates(texts, codes, True).has_day.sum() > column.filled.sum())


def holds_times_of_day(column: TableColumn) -> bool:
    kind = column.values.type
    return pa.types.is_time(kind) or pa.types.is_duration(kind) or column.mostly(_CLOCK)


def are_counts(column: TableColumn) -> np.ndarray:
    """Which cells are numbers that are no year, and no date such as 20240314."""
    if column.is_number:
        numbers = read_numbers(column)
        return (numbers >= 1e8) | ((numbers >= 1e4) & (numbers < 1e7))
    return matches(column.words, r"[\d.,]+(e\+?\d+)?") & ~matches(
        column.words, r"\d+\.\d\d?\.\d+\.?|\d{8}([.,]0+)?|\d{4}(\.\d\d)?"
    )


def has_day_numbers(column: TableColumn) -> bool:
    """Whether reading it as dates takes small numbers for a spreadsheet's days."""
    return not is_dated(column) and bool(is_day_number(read_numbers(column.only(are_counts(column)))).any())


def _milliseconds(values: pa.Array) -> np.ndarray:
    return values.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def distinct_words(column: TableColumn) -> tuple[list[str], np.ndarray]:
    """Each different text, with '' for an empty cell, and which of them each row has."""
    coded = column.words.fill_null("").dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _from_numbers(column: TableColumn) -> Times:
    numbers = read_numbers(column)
    instants = instants_of_numbers(numbers)
    # A spreadsheet keeps six digits or so of a Unix time. One in five times on the hour also looks round.
    round_number = ~is_day_number(numbers) & (instants % 1_000_000 == 0)
    rounded = round_number & (not column.is_number and matches(column.words, r"\d([.,]\d{0,6})?e\+?\d+"))
    if round_number.sum() > max(2, 0.4 * column.filled.sum()):
        rounded = round_number
    if rounded.any():
        column.rows.warn_once(
            f"times in column {column.title} have been rounded by up to hours, as a spreadsheet does. "
            "Only their dates are used, and they give no order of play."
        )
    known = ~np.isnan(instants)
    return Times(np.where(rounded, instants // DAY * DAY, instants), known, known & ~rounded)


def _from_texts(column: TableColumn) -> Dates:
    texts, codes = distinct_words(column)
    texts = [text.removesuffix(".0") if len(text) == len("20240314.0") else text for text in texts]
    orders, decision = orders_shown(texts)[codes], f"day first in {column.title}"
    if orders.any():
        column.rows.decisions.setdefault(decision, bool(orders.sum() > 0))
    day_first = column.rows.decisions.get(decision)
    dates = read_dates(texts, codes, day_first)
    fix = "Save the dates as year-month-day, such as 2024-12-31."
    if dates.unclear.any():
        raise column.refusal(dates.unclear, f"could have the day or the month first. {fix}")
    if (contrary := orders == (-1 if day_first else 1)).any():
        raise column.refusal(contrary, f"has day and month in another order than other rows. {fix}")
    if dates.short_year.any():
        column.rows.warn_once(f"two-digit years in column {column.title} are taken as past years.")
    return dates
