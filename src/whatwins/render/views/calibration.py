from collections.abc import Iterator

import pandas as pd
from scipy.special import expit

from whatwins.render.charting import intervals, leave_out, lines, points
from whatwins.render.marks import BLACK, ORANGE, overlay
from whatwins.render.view import Chart, Column, Spec, TableView, estimate
from whatwins.render.views import shared
from whatwins.render.views.shared import ELO, GAMES, MEAN_RATING, SHARE, TERM
from whatwins.result import Result
from whatwins.studies.calibration.findings import slope_chart_name

_LOG_ODDS = estimate("log_odds", "Log odds", "z.3f")
_DRAWS = (shared.RATING_BAND_FROM, GAMES, Column("draws"), Column("share", "", ".2%"), _LOG_ODDS)
_SLOPE = estimate("slope", "Rating slope", "z.2f", "wider_slope_", reference=1)


def _slope_apart(effects: pd.DataFrame) -> pd.DataFrame:
    """The rating slope is a share, so it gets columns of its own."""
    names = {"elo": "slope", "wider_elo_lower": "wider_slope_lower", "wider_elo_upper": "wider_slope_upper"}
    return pd.DataFrame(
        {names.get(name, name) if row["term"] == "rating" else name: value for name, value in row.items()}
        for row in effects.to_dict("records")
    )


def _effects(title: str, note: str, terminal_rows: int = 2) -> TableView:
    note += f" At a slope of 1, gaps count just as the rating formula expects. {shared.INTERVALS_NOTE}"
    return TableView(title, (TERM, ELO, _SLOPE, GAMES), note, terminal_rows, prepare=_slope_apart)


TABLES = {
    "effects": _effects(
        "White's advantage and the rating slope", "Of all the games, with or without berserk."
    ),
    "berserk": _effects(
        "Berserk by either side",
        "For whichever side goes berserk, against what the rating gap predicts. What it costs one player is "
        "another question, which the player study answers from their own games, with draws as half a point.",
        terminal_rows=0,
    ),
    "without_berserk": _effects("The slope without berserk", "Of the games in which nobody went berserk."),
    "endings": TableView(
        "How the games ended",
        (
            Column("termination"),
            GAMES,
            SHARE,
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
            shared.WHITE_SCORE,
            _LOG_ODDS,
            Column("nominal", "Formula", "z.3f"),
        ),
        note="Bins are 25 points wide and named by their middle. Games with berserk are left out.",
    ),
    "draws": TableView("Draws by rating", _DRAWS),
    "draws_by_termination": TableView("Draws by termination and rating", (Column("termination"), *_DRAWS)),
    "slopes": TableView(
        "The rating slope within groups of games",
        (Column("by"), Column("group"), GAMES, _SLOPE, estimate("white_elo", "White", "+z.0f", "white_elo_")),
        note="Slopes are shares of the rating formula's, and White's advantage is in Elo. "
        "Games with berserk, and groups of under 100 games, are left out. Prior games are those in these "
        "sources, of the newer player, or of the main player in a personal history.",
    ),
    "funnels": shared.FUNNELS,
}

_FEWEST_IN_A_POINT = 10
_FEWEST_EXPECTED_UPSETS = 3
_GAP = Column("mean_gap", "White's rating less Black's", "+.0f", unit="rating points")


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    # In a sparse bin far out, only an upset gives finite log odds, so plotting those would flatten the tails.
    upsets = tables["bins"]["games"] * expit(-tables["bins"]["fitted"].abs())
    sparse = (upsets < _FEWEST_EXPECTED_UPSETS) | _too_few(tables["bins"])
    bins, left_out = leave_out(tables["bins"], sparse, Column("gap", format="+d"), "too few games")
    if len(bins):
        note = "Bins of 25 points. With perfect ratings and no advantage for White they follow the formula."
        yield Chart("calibration", "How White does, by rating gap", _fit(bins), f"{note} {left_out}")
    yield from _draws(tables["draws"], "draws", "Draws, by rating")
    split = tables["draws_by_termination"]
    if split.loc[~_too_few(split), "termination"].nunique() > 1:
        title = "Draws, by how games end"
        yield from _draws(split, "draws-by-termination", title, Column("termination"))
    for by, groups in tables["slopes"].groupby("by", sort=False):
        if groups["slope"].count() > 1:
            spec = intervals(groups, Column("group", by.capitalize()), _SLOPE, tips=[GAMES])
            yield Chart(slope_chart_name(by), f"The rating slope, by {by}", spec)


def _too_few(table: pd.DataFrame) -> pd.Series:
    return table["log_odds"].isna() | (table["games"] < _FEWEST_IN_A_POINT)


def _fit(bins: pd.DataFrame) -> Spec:
    bins = bins.assign(**{name: expit(bins[name]) for name in ("lower", "upper", "nominal", "fitted")})
    score = estimate("white_score", "White's score", ".1%", reference=None)
    named = bins.rename(columns={"nominal": "The rating formula", "fitted": "These games"})
    colours = {"The rating formula": BLACK, "These games": ORANGE}
    both = named.melt("mean_gap", list(colours), "line").dropna()
    value = Column("value", score.heading, score.format)
    curves = lines(both, _GAP, value, colour=Column("line", colours=colours))
    return overlay(curves, points(bins, _GAP, score, tips=[GAMES]))


def _draws(table: pd.DataFrame, name: str, title: str, colour: Column | None = None) -> Iterator[Chart]:
    table = table.assign(middle=table["rating"] + 50)
    table, left_out = leave_out(table, _too_few(table), MEAN_RATING, "too few games or draws")
    if len(table):
        table = table.assign(lower=expit(table["lower"]), upper=expit(table["upper"]))
        share = estimate("share", "Games drawn", ".1%", reference=None)
        yield Chart(name, title, points(table, MEAN_RATING, share, colour=colour, tips=[GAMES]), left_out)
