"""Ratings for games of chess that come without any. They are those of the study `ranking`."""

from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from whatwins.games.database import GamesView
from whatwins.games.meetings import read_meetings
from whatwins.stats.standing import Standing
from whatwins.stats.strengths import strengths_from

if TYPE_CHECKING:
    from whatwins.games.selection import Selection

_WITH_COMPUTED_RATINGS = """
    SELECT below.* REPLACE (
        computed.white_rating AS white_rating, computed.black_rating AS black_rating,
        NULL::SMALLINT AS white_rating_change, NULL::SMALLINT AS black_rating_change)
    FROM below LEFT JOIN computed_ratings AS computed ON computed.key = below.key"""


class ComputedRatings(NamedTuple):
    """`games` has each `key`, and its `white_rating` and `black_rating` from the results before it.

    They are `steady` where the games have no order. Where they are all an `owner`'s, no opponent is known.
    """

    games: pa.Table
    steady: bool
    owner: str | None

    def over(self, view: GamesView) -> GamesView:
        return view.with_layer(_WITH_COMPUTED_RATINGS, computed_ratings=self.games)

    @property
    def note(self) -> str:
        note = (
            "These games have no ratings, or hardly any, so each player's is computed from their earlier "
            "results, as in `whatwins ranking`. Such ratings fit these results by design, and 1500 is these "
            "players' average."
        )
        if self.owner:
            note += f" Nearly all are {self.owner}'s, so nothing allows for how strong the opponents were."
        return note


def computed_ratings(selection: "Selection") -> ComputedRatings:
    meetings = read_meetings(selection)
    strengths = strengths_from(meetings.schedule, meetings.score, steady=meetings.has_no_order)
    standing = Standing(strengths, is_in_order=not meetings.has_no_order)
    white, black = (
        standing.in_elo(strengths.track.before, meetings.sides).round().clip(1, 9999).astype("int16").T
    )
    games = pa.table({"key": meetings.rows["key"], "white_rating": white, "black_rating": black})
    return ComputedRatings(games, meetings.has_no_order, meetings.owner)
