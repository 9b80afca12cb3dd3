"""When games began, from the tags that may say so."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.dates import DAY, Dates, orders_shown, read_dates, time_of_day
from whatwins.sources.tags.text_columns import OTHER_TAGS_TAG, Columns, Tags
from whatwins.sources.tags.text_kernels import EMPTY, UNUSUAL, read_times
from whatwins.sources.tags.values import if_given, is_not_given

# The best first, each with the tags that may hold its time of day. Engine matches have GameStartTime.
_DATE_TAGS = {"UTCDate": ["UTCTime"], "GameStartTime": [], "Date": ["UTCTime", "StartTime", "Time"]}
_DATE_TAGS_OF_CHAPTERS = {"GameStartTime": [], "Date": ["StartTime", "Time"]}
_STUDY = r'lichess\.org/study/|\[(Study|Chapter)Name "|\[Annotator "https?://lichess\.org/@/'
_BROADCAST = r"lichess\.org/broadcast/"


class _Starts(NamedTuple):
    milliseconds: np.ndarray  # since 1970 in UTC, or EMPTY
    time_known: np.ndarray


def time_columns(tags: Tags) -> Columns:
    """`started_at` and `time_known`, from the best tag that each game has.

    In a Lichess study or broadcast, UTCDate and UTCTime are when the chapter was made. For a broadcast
    that is the game's day or shortly before, so they still order its games, unless Date disagrees.
    """
    in_study, in_broadcast = _in_study_and_broadcast(tags)
    started, time_known = _from_tags(tags, _DATE_TAGS, ~in_study | in_broadcast)
    is_chapter = in_study | in_broadcast
    if is_chapter.any():
        own, own_time_known = _from_tags(tags, _DATE_TAGS_OF_CHAPTERS, is_chapter)
        disagrees = (own // DAY != started // DAY) & tags.coded("Date").where(lambda date: "?" not in date)
        is_better = (own != EMPTY) & (own_time_known | disagrees | (started == EMPTY))
        started = np.where(is_better, own, started)
        time_known = np.where(is_chapter, own_time_known, time_known)
    if "started_at" in tags.known:
        time_known |= np.asarray(tags.known["started_at"].is_valid())
    started_at = pa.array(started, pa.timestamp("ms"), mask=started == EMPTY)
    return tags.overruled(started_at=started_at, time_known=pa.array(time_known))


def _in_study_and_broadcast(tags: Tags) -> tuple[np.ndarray, np.ndarray]:
    """Which of the games that have a UTCDate are from a study, and which from a broadcast."""
    in_study, in_broadcast = np.zeros((2, tags.rows), bool)
    if "UTCDate" not in tags:
        return in_study, in_broadcast
    in_broadcast |= tags.coded("BroadcastName").where(bool)
    # A chapter keeps the Site of a game that was pasted in, and then only its other tags tell.
    for name, usual_length in (("Site", len("https://lichess.org/12345678")), (OTHER_TAGS_TAG, 0)):
        texts = tags.plain(name)
        # A dump has only the addresses of games, and no other tags, so it is spared the search.
        if (pc.binary_length(texts).to_numpy() != usual_length).any():
            in_study |= np.asarray(pc.match_substring_regex(texts, _STUDY))
            in_broadcast |= np.asarray(pc.match_substring_regex(texts, _BROADCAST))
    has_utc_date = pc.binary_length(tags.plain("UTCDate")).to_numpy() > 0
    return in_study & has_utc_date, in_broadcast & has_utc_date


def _from_tags(tags: Tags, date_tags: dict[str, list[str]], rows: np.ndarray) -> _Starts:
    started, time_known = np.full(tags.rows, EMPTY), np.zeros(tags.rows, bool)
    for date_tag, time_tags in date_tags.items():
        waiting = rows & (started == EMPTY)
        if date_tag not in tags or not waiting.any():
            continue
        dates = _dates(tags, date_tag, waiting)
        found = waiting & ~np.isnan(dates.instants)
        started[found] = dates.instants[found]
        time_known |= found & dates.has_time
        # A spreadsheet shows a bare date as its midnight, so a time given beside that still counts.
        untimed = found & dates.has_day & (started % DAY == 0)
        for time_tag in time_tags:
            if time_tag in tags and untimed.any():
                times = tags.numbers(time_tag, read_times, _time_of_day)
                tags.complain(untimed & (times == UNUSUAL), time_tag, "is not a time of day")
                timed = untimed & (times != EMPTY) & (times != UNUSUAL)
                started = np.where(timed, started + times, started)
                time_known |= timed
                untimed &= ~timed
    return _Starts(started, time_known)


def _dates(tags: Tags, tag: str, waiting: np.ndarray) -> Dates:
    """Whether days or months come first is settled by the dates that can be read only one way."""
    column = tags.coded(tag).map(if_given)
    orders = set(orders_shown(column.values).tolist()) - {0}
    dates = read_dates(column.values, column.codes, day_first=orders == {1} if len(orders) == 1 else None)
    for rows, fault in (
        (dates.unclear, "could have the day or the month first"),
        (dates.unreadable, "is not a date that can be read one way"),
        (dates.short_year, "was taken to end with two digits of a past year"),
    ):
        tags.complain(waiting & rows, tag, f"{fault}; write it as YYYY.MM.DD")
    return dates


def _time_of_day(text: str) -> int:
    if is_not_given(text.replace(":", "")):
        return EMPTY
    milliseconds = time_of_day(text)
    return UNUSUAL if math.isnan(milliseconds) else int(milliseconds)
