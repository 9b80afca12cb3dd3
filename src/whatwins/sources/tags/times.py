"""When games began, from the tags that may say so."""

import math
from collections.abc import Callable

import numpy as np

from whatwins.sources.dates import DAY, Dates, orders_shown, read_dates, time_of_day
from whatwins.sources.tags.text_columns import Coded, Tags
from whatwins.sources.tags.text_kernels import EMPTY, UNUSUAL, read_times
from whatwins.sources.tags.values import is_not_given

Complain = Callable[[np.ndarray, str, str], None]

# The best first, each with the tags that may hold its time of day. Engine matches have GameStartTime.
_DATE_TAGS = {"UTCDate": ["UTCTime"], "GameStartTime": [], "Date": ["UTCTime", "StartTime", "Time"]}


def start_times(tags: Tags, complain: Complain) -> tuple[np.ndarray, np.ndarray]:
    """Milliseconds since 1970 in UTC, or EMPTY; and whether the time of day is known."""
    started, time_known = np.full(tags.rows, EMPTY), np.zeros(tags.rows, bool)
    for date_tag, time_tags in _DATE_TAGS.items():
        waiting = started == EMPTY
        if date_tag not in tags or not waiting.any():
            continue
        dates = _dates(tags.coded(date_tag), date_tag, waiting, complain)
        found = waiting & ~np.isnan(dates.instants)
        started[found] = dates.instants[found]
        time_known |= found & dates.has_time
        # A spreadsheet shows a bare date as its midnight, so a time given beside that still counts.
        untimed = found & dates.has_day & (started % DAY == 0)
        for time_tag in time_tags:
            if time_tag in tags and untimed.any():
                times = tags.numbers(time_tag, read_times, _time_of_day)
                complain(untimed & (times == UNUSUAL), time_tag, "is not a time of day")
                timed = untimed & (times != EMPTY) & (times != UNUSUAL)
                started = np.where(timed, started + times, started)
                time_known |= timed
                untimed &= ~timed
    return started, time_known


def _dates(column: Coded[str], tag: str, waiting: np.ndarray, complain: Complain) -> Dates:
    """Whether days or months come first is settled by the dates that can be read only one way."""
    texts = ["" if is_not_given(text) else text for text in column.values]
    orders = set(orders_shown(texts).tolist()) - {0}
    distinct = read_dates(texts, day_first=orders == {1} if len(orders) == 1 else None)
    dates = Dates(*(values.take(column.codes) for values in distinct))
    for rows, fault in (
        (dates.unclear, "could have the day or the month first"),
        (dates.unreadable, "is not a date that can be read one way"),
        (dates.short_year, "was taken to end with two digits of a past year"),
    ):
        complain(waiting & rows, tag, f"{fault}; write it as YYYY.MM.DD")
    return dates


def _time_of_day(text: str) -> int:
    if is_not_given(text.replace(":", "")):
        return EMPTY
    milliseconds = time_of_day(text)
    return UNUSUAL if math.isnan(milliseconds) else int(milliseconds)
