from collections.abc import Iterator

import pandas as pd
from scipy.special import expit

from whatwins.render.charting import intervals, leave_out, lines, points
from whatwins.render.marks import BLACK, ORANGE, overlay
from whatwins.render.view import Chart, Column, Spec, TableView
from whatwins.render.views.regression import CLUSTERED, EFFECTS_NOTE, ELO, FUNNELS, GAMES, INTERVAL
from whatwins.result import Result

_LOG_ODDS = (Column("log_odds", "Log odds", "z.3f"), Column("lower", "95% interval", "z.3f", upper="upper"))
_DRAWS = (Column("rating", "Mean rating from", "d"), GAMES, Column("draws"), Column("share", "", ".2%"))

TABLES = {
    "effects": TableView(
        "White's advantage and the rating slope",
        (Column("term"), ELO, INTERVAL, CLUSTERED, Column("statistic", "z", "z.1f"), GAMES),
        note=EFFECTS_NOTE,
        terminal_rows=2,
    ),
    "endings": TableView(
        "How the games ended",
        (
            Column("termination"),
            GAMES,
            Column("share", "", ".1%"),
            Column("white_wins", "White won"),
            Column("draws", "Drawn"),
            Column("black_wins", "Black won"),
            Column("ended_on_board", "On the board"),
        ),
        note="A game ends on the board when its last move ends it by the variant's rules.",
        terminal_rows=5,
    ),
    "bins": TableView(
        "White's results by rating gap",
        (
            Column("gap", "Gap", "+d"),
            GAMES,
            Column("white_score", "White's score", ".1%"),
            *_LOG_ODDS,
            Column("nominal", "", "z.3f"),
        ),
        note="Bins are 25 points wide and named by their middle.",
    ),
    "draws": TableView("Draws by rating", (*_DRAWS, *_LOG_ODDS)),
    "draws_by_termination": TableView(
        "Draws by termination and rating", (Column("termination"), *_DRAWS, *_LOG_ODDS)
    ),
    "slopes": TableView(
        "The rating slope within groups of games",
        (
            Column("by"),
            Column("group"),
            GAMES,
            Column("slope", "", "z.2f"),
            Column("slope_lower", "95% interval", "z.2f", upper="slope_upper"),
            Column("white_elo", "White", "+z.0f"),
            Column("white_elo_lower", "95% interval", "+z.0f", upper="white_elo_upper"),
        ),
        note="Slopes are shares of nominal, White's advantage is in Elo, and intervals are classical. "
        "Groups of under 100 games are left out. Prior games are those in these sources, of the newer "
        "player, or of the main player in a personal history.",
    ),
    "funnels": FUNNELS,
}

_FEWEST_IN_A_POINT = 10
_FEWEST_EXPECTED_UPSETS = 3
_GAP = Column("mean_gap", "White's rating less Black's", "+.0f", unit="rating points")
_MIDDLE = Column("middle", "Mean rating of the two players", "d")


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    # In a sparse bin far out, only an upset gives finite log odds, so drawing those would flatten the tails.
    upsets = tables["bins"]["games"] * expit(-tables["bins"]["fitted"].abs())
    sparse = (upsets < _FEWEST_EXPECTED_UPSETS) | _too_few(tables["bins"])
    bins, left_out = leave_out(tables["bins"], sparse, Column("gap", format="+d"), "too few games")
    if len(bins):
        note = "Bins of 25 points. Perfect ratings and no first-move advantage would follow the nominal line."
        yield Chart("calibration", "White's odds of winning, by rating gap", _fit(bins), f"{note} {left_out}")
    yield from _draws(tables["draws"], "draws", "The odds of a draw, by rating")
    split = tables["draws_by_termination"]
    if split.loc[~_too_few(split), "termination"].nunique() > 1:
        title = "The odds of a draw, by how games end"
        yield from _draws(split, "draws-by-termination", title, Column("termination"))
    slope = Column("slope", "Rating slope", "z.2f", interval=("slope_lower", "slope_upper"))
    for by, groups in tables["slopes"].groupby("by", sort=False):
        if groups["slope"].count() > 1:
            spec = intervals(groups, Column("group", by.capitalize()), slope, reference=1, tips=[GAMES])
            yield Chart(f"slope-by-{by.replace(' ', '-')}", f"The rating slope, by {by}", spec)


def _too_few(table: pd.DataFrame) -> pd.Series:
    return table["log_odds"].isna() | (table["games"] < _FEWEST_IN_A_POINT)


def _fit(bins: pd.DataFrame) -> Spec:
    odds = Column("log_odds", "Log odds of a White win", "+z.2f", interval=("lower", "upper"))
    curves = lines(
        bins.melt("mean_gap", ["nominal", "fitted"], "line").dropna(),
        _GAP,
        Column("value", odds.heading, odds.format),
        colour=Column("line"),
        colours={"nominal": BLACK, "fitted": ORANGE},
    )
    score = Column("white_score", "White's score", ".1%")
    return overlay(curves, points(bins, _GAP, odds, tips=[score, GAMES]))


def _draws(table: pd.DataFrame, name: str, title: str, colour: Column | None = None) -> Iterator[Chart]:
    table = table.assign(middle=table["rating"] + 50)
    table, left_out = leave_out(table, _too_few(table), _MIDDLE, "too few games or draws")
    if len(table):
        odds = Column("log_odds", "Log odds of a draw", "+z.2f", interval=("lower", "upper"))
        tips = [Column("share", "Drawn", ".1%"), GAMES]
        yield Chart(name, title, points(table, _MIDDLE, odds, colour=colour, tips=tips), left_out)
