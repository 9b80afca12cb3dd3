from collections.abc import Iterator

import pandas as pd

from whatwins.render.boards import BOARDS_IN_A_ROW, Board, Gallery, frames_of
from whatwins.render.charting import columns, leave_out_sparse, points
from whatwins.render.marks import BLUE, ORANGE
from whatwins.render.view import Chart, Column, Spec, TableView, counted_games, estimate
from whatwins.render.views.shared import GAMES, MEAN_RATING, RATING_BAND_FROM
from whatwins.result import Result, json_rows
from whatwins.studies.mates.study import FEWEST_FOR_A_TREND, RATING_BAND
from whatwins.text import counted

_WINS = Column("wins", "Quick wins")
_LINES = (
    Column("san", "Moves"),
    Column("winner", "Won by", shown_as={"white": "White", "black": "Black"}),
    GAMES,
    Column("loser_rating", "Loser's rating", ".0f"),
    Column("start_fen", "Start"),
)

TABLES = {
    "mates": TableView(
        "The commonest quick wins",
        _LINES,
        note="Games won by the variant's own rule. The same moves in another order are another line.",
        terminal_rows=10,
    ),
    "shortest": TableView("The shortest wins", _LINES),
    "by_length": TableView(
        "Quick wins by length",
        (
            Column("plies", "Half-moves"),
            GAMES,
            Column("white_wins", "White won"),
            Column("black_wins", "Black won"),
            Column("lines", "Different lines"),
            Column("share", "Of all games", ".3%"),
        ),
    ),
    "by_rating": TableView(
        "Quick wins by rating",
        (RATING_BAND_FROM, GAMES, _WINS, estimate("share", "Of all games", ".3%")),
        terminal_rows=15,
    ),
    "trend": TableView(
        f"What {RATING_BAND} points of rating do to the odds of a quick win",
        (estimate("odds_ratio", "", ".2f", "odds_ratio_"),),
        f"With under {FEWEST_FOR_A_TREND} quick wins, do not go by this figure or its interval.",
    ),
}

_FEWEST_IN_A_POINT = 100


def charts(result: Result) -> Iterator[Chart]:
    bands = result.tables["by_rating"]
    bands = bands.assign(middle=bands["rating"] + RATING_BAND // 2)
    bands, left_out = leave_out_sparse(bands, _FEWEST_IN_A_POINT, MEAN_RATING)
    if len(bands) > 1:
        share = estimate("share", "Share of games", ".2%", reference=None)
        spec = points(bands, MEAN_RATING, share, tips=[_WINS, GAMES])
        title = f"Games won on the board within {result.settings['max_plies']} half-moves, by rating"
        yield Chart("quick-wins-by-rating", title, spec, left_out)
    lengths = result.tables["by_length"]
    wins = f"{lengths['games'].sum():,} of {counted_games(result, result.games)}"
    yield Chart("quick-wins-by-length", "Quick wins, by length", _by_length(lengths), games=wins)


def galleries(result: Result) -> Iterator[tuple[str, Gallery]]:
    boards = []
    for mate in json_rows(result.tables["mates"].head(BOARDS_IN_A_ROW)):
        frames = frames_of(mate["line"], result.settings["variant"], mate["start_fen"])
        games = counted(mate["games"], "game")
        boards.append(Board(f"{mate['won_by']} wins", frames, at=len(frames) - 1, tag=games))
    yield "quick-wins", Gallery(boards)


def _by_length(lengths: pd.DataFrame) -> Spec:
    named = lengths.rename(columns={"white_wins": "White", "black_wins": "Black"})
    wins = named.melt("plies", ["White", "Black"], "winner", "wins")
    plies = Column("plies", "Half-moves", order=range(lengths["plies"].min(), lengths["plies"].max() + 1))
    winner = Column("winner", colours={"White": ORANGE, "Black": BLUE})  # dark mode would turn black to white
    return columns(wins[wins["wins"] > 0], plies, Column("wins", "Games", ",d"), colour=winner)
