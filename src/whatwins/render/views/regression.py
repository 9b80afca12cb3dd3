"""What the regressions' views share."""

from collections.abc import Sequence

import pandas as pd

from whatwins.render.charting import leave_out
from whatwins.render.view import Column, TableView, interval_column

GAMES = Column("games")
RATING_BAND_FROM = Column("rating", "Mean rating from", "d")
MEAN_RATING = Column("middle", "Mean rating of the two players", "d")
TERM = Column("term")
ELO = Column("elo", "Elo", "+z,.1f")
INTERVAL = interval_column("wider_elo_", "+z,.1f")
CORRECTED = Column("corrected_elo", "Corrected", "+z,.1f")
WIDER = ("wider_elo_lower", "wider_elo_upper")

INTERVALS_NOTE = "Intervals allow for games that share a player. A blank has no estimate."
CORRECTED_NOTE = "Corrected is what the value would be if ratings were exact."

_WIDEST_USEFUL = 400  # an interval, in Elo


def _without_slope(effects: pd.DataFrame) -> pd.DataFrame:
    """The rating slope is a share, so it has no place under "Elo"."""
    return effects[effects["term"] != "rating"]


def elo_table(title: str, columns: Sequence[Column], note: str, terminal_rows: int = 0) -> TableView:
    return TableView(title, tuple(columns), note, terminal_rows, prepare=_without_slope)


def without_widest(effects: pd.DataFrame, label: Column) -> tuple[pd.DataFrame, str]:
    """One very wide interval would squeeze all the others into a point."""
    width = effects[WIDER[1]] - effects[WIDER[0]]
    is_narrow = width <= max(_WIDEST_USEFUL, 3 * width.median() if width.count() else 0)
    return leave_out(effects, ~is_narrow, label, "where too uncertain")


RATING_NOISE = elo_table(
    "Values corrected for noise in the ratings",
    (Column("noise", "Rating error", ".0f"), TERM, Column("san", "Move"), ELO, Column("shift", "", "+z.1f")),
    "What each value would be with exact ratings, if each is typically off by this many points.",
)
FUNNELS = TableView("The preset's filters, table by table", (Column("table"), Column("step"), GAMES))
