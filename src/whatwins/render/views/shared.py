"""The columns, notes and tables that several views have."""

import pandas as pd

from whatwins.render.charting import leave_out
from whatwins.render.view import Column, TableView, counted_games, estimate
from whatwins.result import Result
from whatwins.studies.shared.regression.fitting import quoted_table

GAMES, PLAYER, TERM = Column("games"), Column("player"), Column("term")
SHARE = Column("share", format=".1%")
DATE, RATING = Column("started_at", "Date", "%d %b %Y"), Column("rating", format="d")
RATING_BAND_FROM = Column("rating", "Mean rating from", "d")
MEAN_RATING = Column("middle", "Mean rating of the two players", "d")
WHITE_SCORE = Column("white_score", "White's score", ".1%")
ELO = estimate("elo", "Elo", "+z,.1f", "wider_elo_")
PLAIN = Column("plain_elo", "Plain", "+z,.1f")
WITHIN = Column("unquoted_within_elo", "Within", "+z,.1f")

INTERVALS_NOTE = "Intervals allow for games that share a player. A blank has no estimate."
WITHIN_NOTE = (
    "Plain allows only for the ratings. Where it is given, Elo is within players: it also leaves out lasting "
    "skill that the ratings miss. Under a preset, Elo is plain and Within is beside it."
)
STRETCHED_NOTE = "An interval is stretched to zero if, among so many, it could have missed zero by luck."
DRAWS_NOTE = "Drawn games are left out, unless --drawn-games half counts them."
GROUPS_NOTE = "Groups of under 100 games are left out."

_WIDEST_USEFUL = 400  # an interval, in Elo


def elo_table(title: str, columns: tuple[Column, ...], note: str, terminal_rows: int = 0) -> TableView:
    """A regression's terms but the rating slope, which is a share and has no place under "Elo"."""
    return TableView(
        title, columns, note, terminal_rows, prepare=lambda rows: quoted(rows[rows["term"] != "rating"])
    )


def quoted(effects: pd.DataFrame) -> pd.DataFrame:
    """The values that sentences give, and beside each the other kind: `PLAIN` or `WITHIN`."""
    if "within" not in effects:
        return effects
    is_within = effects["within"].astype(bool)
    return quoted_table(effects).assign(
        plain_elo=effects["elo"].where(is_within), unquoted_within_elo=effects["within_elo"].mask(is_within)
    )


def within_note(shown: pd.DataFrame) -> str:
    """For a chart of `quoted` rows."""
    is_within = shown["within"]
    if not is_within.any():
        return "The values allow only for the ratings."
    return f"The values are within players{'' if is_within.all() else ', where enough of them recur'}."


def games_of_groups(result: Result, shown: pd.DataFrame, by: str) -> str:
    """For the foot of a chart of groups. One game can be in several groups by `ply`."""
    games = shown.drop_duplicates(by)["games"]
    if by == "ply":
        return f"up to {counted_games(result, games.max(), fitted=True)} at each half-move"
    return counted_games(result, games.sum(), fitted=True)


def without_widest(effects: pd.DataFrame, label: Column) -> tuple[pd.DataFrame, str]:
    """One very wide interval would squeeze all the others into a point."""
    width = effects["wider_elo_upper"] - effects["wider_elo_lower"]
    is_narrow = width <= max(_WIDEST_USEFUL, 3 * width.median() if width.count() else 0)
    return leave_out(effects, ~is_narrow, label, "where too uncertain")


FUNNELS = TableView("The preset's filters, table by table", (Column("table"), Column("step"), GAMES))
