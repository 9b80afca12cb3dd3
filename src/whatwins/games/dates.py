"""The one reader of dates and times, in PGN, in tables and in options. docs/tables.md states its rules.

Instants are milliseconds since 1970 in UTC, held as floats so that NaN can stand for unknown.

dateutil reads a day that has its month in words. Patterns read the time of day and dates in digits, where
dateutil would double the time of a table's import, and guesses in silence: it takes 2024-13-01 for 13
January, and GMT+2 for two hours behind.
"""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from dateutil import parser

DAY = 86_400_000
_HOUR = 3_600_000
_DAY_OF_1970 = date(1970, 1, 1).toordinal()
_SPREADSHEET_DAY_OF_1970 = 25_569
_LONGEST = 100
_ZONE_HOURS = {"": 0, "utc": 0, "gmt": 0, "z": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"msk": 3, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONE_HOURS |= {"pst": -8, "pdt": -7}

_MONTHS = [names[0].lower() for names in parser.parserinfo.MONTHS]
_YEAR_FIRST = re.compile(r"([\d?]{4})(?:[-./] ?([\d?]{1,2})(?:[-./] ?([\d?]{1,2}))?)?\.?")
_YEAR_LAST = re.compile(r"(\d\d?)([-./]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?")
_NUMBER = re.compile(r"\d{5,19}(\.\d+)?")
_CLOCK = re.compile(
    r"(?<![\d:])(?P<hour>\d\d?)"
    r"(?:[:h](?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)? ?(?P<zone>[a-z]{1,5})? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)?"
    r"(?: ?[(\[].*[)\]])?"  # JavaScript and Java add the zone's name
    r"(?P<year> ?\d{4})?$"  # as in Sat Feb 24 20:41:21 2024
)


class Dates(NamedTuple):
    """What some texts say. A partial date, such as 1929.??.??, stands for its first possible day."""

    instants: np.ndarray
    has_day: np.ndarray
    has_time: np.ndarray
    short_year: np.ndarray  # two digits, taken as the latest such year that is not in the future
    unreadable: np.ndarray
    unclear: np.ndarray  # could have the day or the month first, and so is left unknown


class _Moment(NamedTuple):
    instant: float = math.nan
    has_day: bool = False
    has_time: bool = False
    short_year: bool = False
    unreadable: bool = False
    unclear: bool = False


def orders_shown(texts: Sequence[str]) -> np.ndarray:
    """1 for a date such as 31/12/2024 that can only have the day first, -1 for 12/31/2024, else 0."""
    found = (_YEAR_LAST.match(text.lstrip("'")) for text in texts)
    return np.array([(int(one[1]) > 12) - (int(one[3]) > 12) if one else 0 for one in found], np.int8)


def read_dates(texts: Sequence[str], codes: np.ndarray, day_first: bool | None) -> Dates:
    """Row i has `texts[codes[i]]`. '' is unknown, and no fault. A time without a zone is taken as UTC."""
    moments = np.array([_moment(text, day_first) for text in texts], float).reshape(-1, len(Dates._fields))
    return Dates(moments[:, 0].take(codes), *moments[:, 1:].T.astype(bool).take(codes, axis=1))


def year_first(text: str) -> list[int]:
    """The year, and any month and day, of a date such as 2024-03 or 2024.03.??, with 0 for `??`. Else []."""
    found = _YEAR_FIRST.fullmatch(text)
    return [int(part) if part.isdigit() else 0 for part in found.groups() if part] if found else []


def is_day_number(numbers: np.ndarray) -> np.ndarray:
    """Whether each could be a spreadsheet's count of days, from 1927 to 2119."""
    return (numbers >= 10_000) & (numbers < 80_000)


def instants_of_numbers(numbers: np.ndarray) -> np.ndarray:
    """Unix times in any unit, and a spreadsheet's count of days, told apart by their size."""
    with np.errstate(over="ignore"):
        seconds = ((numbers - _SPREADSHEET_DAY_OF_1970) * 86_400).round()
        instants = np.where(is_day_number(numbers), 1000 * seconds, np.nan)
        for unit in (1e3, 1, 1e-3, 1e-6):
            fits = (numbers * unit >= 1e11) & (numbers * unit < 5e12)  # 1973 to 2128
            instants = np.where(fits, (numbers * unit).round(), instants)
    return instants


def time_of_day(text: str) -> float:
    """Milliseconds from midnight UTC, which with a zone may be on another day; NaN if it is no time."""
    text = text.lower().lstrip("'")
    if re.fullmatch(r"0[.,]\d+", text):  # a spreadsheet's share of a day
        return 1000 * round(86_400 * float(text.replace(",", ".")))
    clock = _CLOCK.search(re.sub(r"^(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", text[:_LONGEST]))
    return _since_midnight(clock) if clock else math.nan


@lru_cache(maxsize=16_384)
def _moment(text: str, day_first: bool | None) -> _Moment:
    text = " ".join(text.lower().lstrip("'").split())
    if len(text) > _LONGEST:
        return _Moment(unreadable=True)
    if text[:8].isdigit() and text[8:9] == "t" and text[9:13].isdigit():  # 20240314T1305, or T130509
        text = f"{text[:11]}:{text[11:13]}{':' if text[13:15].isdigit() else ''}{text[13:]}"
    clock = _CLOCK.search(text)
    if clock is None:
        return _day(text, day_first)
    before = re.sub(r"(?<=\d)t$|,? at $|,? $", "", text[: clock.start()])
    day = _day(f"{before} {(clock['year'] or '').strip()}".strip(), day_first)
    since_midnight = _since_midnight(clock)
    if not before or math.isnan(since_midnight):
        return _Moment(unreadable=True)
    return _Moment(day.instant + since_midnight, True, True, day.short_year) if day.has_day else day


def _since_midnight(clock: re.Match[str]) -> float:
    hour, zone, offset = int(clock["hour"]), clock["zone"] or "", clock["offset"]
    if hour > (12 if clock["half"] else 23) or not (offset or zone in _ZONE_HOURS):
        return math.nan
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    ahead: float = _ZONE_HOURS.get(zone, 0)
    if offset:  # GMT+2 is two hours ahead, as everyone but POSIX means it
        digits = offset[1:].replace(":", "")
        hours, minutes = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
        ahead = (hours + minutes / 60) * (-1 if offset[0] == "-" else 1)
    seconds = 60 * int(clock["minute"] or 0) + float((clock["second"] or "0").replace(",", "."))
    return round((hour - ahead) * _HOUR + 1000 * seconds)


@lru_cache(maxsize=65_536)
def _day(text: str, day_first: bool | None) -> _Moment:
    try:
        if not text.strip("?.-/ "):
            return _Moment()
        is_compact = len(text) == len("20240314") and text.isdigit()
        if numbers := year_first(f"{text[:4]}-{text[4:6]}-{text[6:]}" if is_compact else text):
            year, month, day = (*numbers, 0, 0)[:3]
            if not year:
                return _Moment()
            return _Moment(_instant(year, month or 1, (day or 1) if month else 1), bool(month and day))
        if parts := _YEAR_LAST.fullmatch(text):
            return _with_year_last(parts, day_first)
        if _NUMBER.fullmatch(text):
            instant = float(instants_of_numbers(np.array(float(text))))
            if not math.isnan(instant):
                return _Moment(instant, has_day=True, has_time=instant % DAY != 0)
        if any(month in text for month in _MONTHS):
            return _with_month_name(text)
    except (ValueError, ArithmeticError):
        pass
    return _Moment(unreadable=True)


def _with_year_last(parts: re.Match[str], day_first: bool | None) -> _Moment:
    first, second, year = int(parts[1]), int(parts[3]), parts[4]
    if first > 12 or second > 12:
        day_first = first > 12
    elif day_first is None and parts[2] == ".":  # nobody writes month.day.year
        day_first = True
    elif day_first is None and first != second:
        return _Moment(unclear=True)
    day, month = (first, second) if day_first else (second, first)
    full_year = _past_year(int(year)) if len(year) == 2 else int(year)
    return _Moment(_instant(full_year, month, day), has_day=True, short_year=len(year) == 2)


def _with_month_name(text: str) -> _Moment:
    # The parser fills what is missing from its default, so two defaults show what the text itself says.
    one, other = (
        parser.parse(text, default=datetime(year, 1, year - 2000), dayfirst=True, ignoretz=True)
        for year in (2001, 2002)
    )
    short_year = re.search(r"\d{4}", text) is None
    if one.year != other.year or (short_year and one != other):
        return _Moment(unreadable=True)
    year = _past_year(one.year % 100) if short_year else one.year
    return _Moment(_instant(year, one.month, one.day), has_day=one == other, short_year=short_year)


def _past_year(last_digits: int) -> int:
    this_year = date.today().year
    return this_year - (this_year - last_digits) % 100


def _instant(year: int, month: int, day: int) -> int:
    return (date(year, month, day).toordinal() - _DAY_OF_1970) * DAY
