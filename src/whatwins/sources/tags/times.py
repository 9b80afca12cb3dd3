"""When games began, from dates and times in any spelling."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from dateutil import parser

from whatwins.sources.tags.text_columns import Coded, Tags
from whatwins.sources.tags.text_kernels import EMPTY, UNUSUAL, read_times
from whatwins.sources.tags.values import is_not_given

Complain = Callable[[np.ndarray, str, str], None]

_DAY = 86_400_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_YEAR_FIRST = re.compile(r"(\d{4}|[\d?]{4})(?:[-./]([\d?]{1,2})(?:[-./]([\d?]{1,2}))?)?\.?")
_YEAR_LAST = re.compile(r"(\d\d?)([-./]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_TIME_OF_DAY = re.compile(r"\d:\d\d|\dT\d\d|\d ?[ap]m", re.IGNORECASE)
_LONGEST = 64


class _Moment(NamedTuple):
    milliseconds: int  # since 1970; or EMPTY or UNUSUAL
    has_day: bool = True
    has_time: bool = False


def start_times(tags: Tags, complain: Complain) -> tuple[np.ndarray, np.ndarray]:
    """Milliseconds since 1970 in UTC, or EMPTY; and whether the time of day is known."""
    started, time_known = np.full(tags.rows, EMPTY), np.zeros(tags.rows, bool)
    for date_tag, time_tags in (("UTCDate", ["UTCTime"]), ("Date", ["UTCTime", "StartTime", "Time"])):
        waiting = started == EMPTY
        if date_tag not in tags or not waiting.any():
            continue
        moments = _moments(tags.coded(date_tag), date_tag, waiting, complain)
        dates, has_day, has_time = np.array(moments.values, np.int64).reshape(-1, 3).T.take(moments.codes, 1)
        found = waiting & (dates != EMPTY) & (dates != UNUSUAL)
        started = np.where(found, dates, started)
        time_known |= found & (has_time == 1)
        # A spreadsheet shows a bare date as its midnight, so a time given beside that still counts.
        untimed = found & (has_day == 1) & (dates % _DAY == 0)
        for time_tag in time_tags:
            if time_tag in tags and untimed.any():
                times = tags.numbers(time_tag, read_times, _time_of_day)
                complain(untimed & (times == UNUSUAL), time_tag, "is not a time of day")
                timed = untimed & (times != EMPTY) & (times != UNUSUAL)
                started = np.where(timed, started + times, started)
                time_known |= timed
                untimed &= ~timed
    return started, time_known


def _moments(dates: Coded[str], tag: str, waiting: np.ndarray, complain: Complain) -> Coded[_Moment]:
    """Whether days or months come first is settled by the dates that can be read only one way."""
    numbers = [(int(found[1]), int(found[3])) for found in map(_YEAR_LAST.match, dates.values) if found]
    day_first, month_first = (any(pair[place] > 12 for pair in numbers) for place in (0, 1))
    moments = dates.map(lambda text: _moment(text, day_first))
    if numbers and day_first == month_first:
        ambiguous = dates.where(lambda text: _moment(text, True) != _moment(text, False))
        complain(ambiguous & waiting, tag, "could have the day or the month first; write it as YYYY.MM.DD")
        moments = moments.unless(ambiguous, dates.map(lambda _: _Moment(EMPTY)))
    complain(
        waiting & moments.where(lambda moment: moment.milliseconds == UNUSUAL),
        tag,
        "is not a date that can be read one way; write it as YYYY.MM.DD",
    )
    return moments


@lru_cache(maxsize=8192)
def _moment(text: str, day_first: bool) -> _Moment:
    """A partial date stands for the first day that it could be."""
    text = text.lstrip("'")
    try:
        if is_not_given(text.replace(".", "")):
            return _Moment(EMPTY)
        if parts := _YEAR_FIRST.fullmatch(text):
            year, month, day = (int(part) if part and part.isdigit() else 0 for part in parts.groups())
            if not year:
                return _Moment(EMPTY)
            date = datetime(year, month or 1, (day or 1) if month else 1)
            return _Moment(_milliseconds(date), has_day=bool(month and day))
        if text.isdigit() and len(text) != len("YYYYMMDD"):
            return _Moment(UNUSUAL)
        year_last = _YEAR_LAST.match(text)
        if year_last and year_last[2] != "/" and len(year_last[4]) == 2:  # The year could be first.
            return _Moment(UNUSUAL)
        # Nobody who writes dates with dots puts the month first.
        day_first = year_last is not None and (day_first or year_last[2] == ".")
        first, second = (_parsed(text, day_first, datetime(year, 1, year - 2000)) for year in (2001, 2002))
        if first.year != second.year:
            return _Moment(UNUSUAL)
        return _Moment(_milliseconds(first), first == second, _TIME_OF_DAY.search(text) is not None)
    except (ValueError, ArithmeticError):
        return _Moment(UNUSUAL)


def _time_of_day(text: str) -> int:
    """Milliseconds from midnight UTC, which with a zone may be on another day."""
    if is_not_given(text.replace(":", "")):
        return EMPTY
    try:
        if re.fullmatch(r"0[.,]\d+", text):  # a spreadsheet's share of a day
            return 1000 * round(86_400 * float(text.replace(",", ".")))
        text = re.sub(r"^(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", text.lstrip("'"))
        if not _TIME_OF_DAY.search(text):
            return UNUSUAL
        moment = _parsed(text, False, datetime(1970, 1, 1))
        return _milliseconds(moment.replace(year=1970, month=1, day=1))
    except (ValueError, ArithmeticError):
        return UNUSUAL


def _parsed(text: str, day_first: bool, default: datetime) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    # dateutil reads GMT+2 as POSIX does, as two hours behind.
    text = re.sub(r"(GMT|UTC)(?=[-+]\d)", "", text)
    return parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_offset)


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is None and name is not None and name not in _ZONE_HOURS:
        raise ValueError(name)
    return 3600 * _ZONE_HOURS[name or "UTC"] if offset is None else offset


def _milliseconds(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
