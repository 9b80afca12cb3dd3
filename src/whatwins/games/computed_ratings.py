"""Ratings for games of chess that come without any. They are those of the study `ranking`."""

from typing import TYPE_CHECKING

import pyarrow as pa

from whatwins.games.meetings import read_meetings
from whatwins.stats.standing import Standing
from whatwins.stats.strengths import strengths_from

if TYPE_CHECKING:
    from whatwins.games.selection import Selection


def computed_ratings(selection: "Selection") -> pa.Table:
    """Each game's `key`, and its `white_rating` and `black_rating` from the results before it."""
    meetings = read_meetings(selection)
    strengths = strengths_from(meetings.schedule, meetings.score, steady=meetings.has_no_order)
    ratings = Standing(strengths).in_elo(strengths.track.before, meetings.sides).round().clip(1, 9999)
    white, black = ratings.astype("int16").T
    return pa.table({"key": meetings.rows["key"], "white_rating": white, "black_rating": black})
