"""Dates and times in their many spellings. What could be read two ways is refused."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.numbers import read_numbers
from whatwins.sources.tables.rows import Column, matches, present

DAY = 86_400_000
_SPREADSHEET_DAY_OF_1970 = 25_569
_YEAR_LAST = r"^(?P<first>\d\d?)[-./] ?(?P<second>\d\d?)[-./] ?(?P<year>\d{4}|\d\d)(?P<rest>$|[ ,t].*)"
_MONTH_NAME = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"


class Times(NamedTuple):
    """Milliseconds since 1970 in UTC, NaN where unknown; and whether the time of day is known."""

    instants: np.ndarray
    time_known: np.ndarray

    def timestamps(self) -> pa.Array:
        unknown = np.isnan(self.instants)
        return pa.array(
            np.where(unknown, 0, self.instants).astype(np.int64), pa.timestamp("ms"), mask=unknown
        )


def read_times(column: Column) -> Times:
    """A time without a zone is taken as UTC. Unreadable cells are reported."""
    words = column.words()
    counted = matches(words, r"[\d.,]+(e\+?\d+)?") & ~matches(words, r"\d+\.\d\d?\.\d+\.?|\d{8}")
    written, counts = _written(column.only(~counted)), _counted(column.only(counted))
    instants = np.where(counted, counts.instants, written.instants)
    column.report_unreadable(np.isnan(instants), "a date")
    time_known = np.where(counted, counts.time_known, written.time_known) & ~np.isnan(instants)
    # Programs write a bare date as its midnight.
    return Times(instants, time_known & (instants[time_known] % DAY != 0).any())


def _counted(column: Column) -> Times:
    """Unix times in any unit, and a spreadsheet's count of days, told apart by their size."""
    numbers = read_numbers(column)
    in_days = (numbers >= 10_000) & (numbers < 80_000)
    instants = np.where(in_days, ((numbers - _SPREADSHEET_DAY_OF_1970) * 86_400).round() * 1000, np.nan)
    for unit in (1e3, 1, 1e-3, 1e-6):
        fits = (numbers * unit >= 1e11) & (numbers * unit < 5e12)  # 1973 to 2128
        instants = np.where(fits, (numbers * unit).round(), instants)
    # A spreadsheet keeps six digits or so of a Unix time. One in five times on the hour also looks round.
    round_number = ~in_days & (instants % 1_000_000 == 0)
    rounded = round_number & matches(column.words(), r"\d([.,]\d{0,6})?e\+?\d+")
    if round_number.sum() > max(2, 0.4 * present(column.cells).sum()):
        rounded = round_number
    if rounded.any():
        column.rows.warn_once(
            f"{column.rows.file}: times in column {column.title} have been rounded by up to hours, as a "
            "spreadsheet does. Only their dates are used, and they give no order of play."
        )
    return Times(np.where(rounded, instants // DAY * DAY, instants), ~rounded)


def _written(column: Column) -> Times:
    text = pc.replace_substring_regex(column.words(), r"^(\d{4})[./](\d\d?)[./](\d\d?)\.?", r"\1-\2-\3")
    text = pc.replace_substring_regex(_year_first(column, text), r" ?(utc|gmt)$", "z")
    iso = matches(text, r"\d{4}-\d\d?-\d\d?([ t].*)?|\d{8}(t.*)?")
    instants = _parse(pc.if_else(iso, text, None), "ISO8601")
    # The general parser fills what is missing from today's date, so it sees only whole dates.
    named = matches(text, rf".*({_MONTH_NAME}\.?[ /-]\d\d?(st|nd|rd|th)?,?[ /-]\d{{4}}).*")
    named |= matches(text, rf"([a-z]+,? )?\d\d?(st|nd|rd|th|\.)?[ /-]?{_MONTH_NAME}[.,]?[ /-]?\d{{4}}.*")
    named |= matches(text, rf"\d\d?-{_MONTH_NAME}-\d\d( .*)?")
    instants = np.fmax(instants, _parse(pc.if_else((iso | named) & np.isnan(instants), text, None), "mixed"))
    return Times(instants, matches(text, r".*\d(:\d\d|t\d{4}| ?[ap]m).*"))


def _year_first(column: Column, text: pa.Array) -> pa.Array:
    """Rewrites 31/12/2024 or 12/31/2024, whichever the column shows itself to hold."""
    parts = _groups(text, _YEAR_LAST)
    first, second = _floats(parts["first"]), _floats(parts["second"])
    if np.isnan(first).all():
        return text
    shows_day_first, shows_month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    decision = f"day first in {column.title}"
    if shows_day_first.any() or shows_month_first.any():
        column.rows.decisions.setdefault(decision, shows_day_first.sum() > shows_month_first.sum())
    elif (matches(text, r"\d\d?\..*") == ~np.isnan(first)).all():  # nobody writes month.day.year
        column.rows.decisions.setdefault(decision, True)
    day_first = column.rows.decisions.get(decision)
    fix = "Save the dates as year-month-day, such as 2024-12-31."
    if day_first is None and (unclear := (first != second) & (first <= 12)).any():
        raise column.refusal(unclear, f"could have the day or the month first. {fix}")
    if (contrary := shows_month_first if day_first else shows_day_first).any():
        raise column.refusal(contrary, f"has day and month in another order than other rows. {fix}")
    day, month = (parts["first"], parts["second"]) if day_first else (parts["second"], parts["first"])
    year = _floats(parts["year"])
    if (short := year < 100).any():
        this_year = pd.Timestamp.now().year
        year = np.where(short, this_year - (this_year - year) % 100, year)
        column.rows.warn_once(
            f"{column.rows.file}: two-digit years in column {column.title} are taken as past years."
        )
    years = pa.array(year, from_pandas=True).cast(pa.int64()).cast(pa.string())
    date = pc.binary_join_element_wise(years, month, day, "-")
    return pc.coalesce(pc.binary_join_element_wise(date, pc.utf8_ltrim(parts["rest"], ","), ""), text)


def _parse(text: pa.Array, layout: str) -> np.ndarray:
    # Zone names such as CST mean several things, and "GMT+2" is read with either sign.
    text = pc.if_else(
        matches(text, r".*:\d\d.* ([a-z]{1,4}t|msk)([+-][\d:]+)?|.*(utc|gmt)[+-].*"), None, text
    )
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(pc.utf8_upper(text).to_pandas(), format=layout, errors="coerce", utc=True)
    return np.where(times.isna(), np.nan, times.dt.tz_localize(None).to_numpy("datetime64[ms]").astype(float))


def _groups(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    found = pc.extract_regex(text, pattern)
    return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def _floats(digits: pa.Array) -> np.ndarray:
    return pc.if_else(pc.equal(digits, ""), None, digits).cast(pa.float64()).to_numpy(zero_copy_only=False)
