from collections.abc import Iterator

import pandas as pd
from scipy.special import expit

from whatwins.render.charting import intervals, leave_out_sparse, lines, points
from whatwins.render.log_odds import log_odds_axis, log_odds_points
from whatwins.render.marks import BLACK, ORANGE, overlay
from whatwins.render.view import Chart, Column, Spec, TableView, counted_games, estimate
from whatwins.render.views import shared
from whatwins.render.views.shared import ELO, GAMES, MEAN_RATING, SHARE, TERM
from whatwins.result import Result
from whatwins.studies.calibration.findings import slope_chart_name

_LOG_ODDS = estimate("log_odds", "Log odds", "z.3f")
_DRAWS = (
    shared.RATING_BAND_FROM,
    GAMES,
    Column("draws"),
    estimate("share", "", ".2%", "share_"),
    Column("log_odds", format="z.3f"),
)
_SLOPE = estimate("slope", "Rating slope", "z.2f", "wider_slope_", reference=1)


def _slope_apart(effects: pd.DataFrame) -> pd.DataFrame:
    """The rating slope is a share, so it gets columns of its own."""
    names = {"elo": "slope", "wider_elo_lower": "wider_slope_lower", "wider_elo_upper": "wider_slope_upper"}
    return pd.DataFrame(
        {names.get(name, name) if row["term"] == "rating" else name: value for name, value in row.items()}
        for row in effects.to_dict("records")
    )


def _effects(title: str, note: str) -> TableView:
    note += f" At a slope of 1, gaps count just as the rating formula expects. {shared.INTERVALS_NOTE}"
    return TableView(title, (TERM, ELO, _SLOPE, GAMES), note, 2, prepare=_slope_apart)


TABLES = {
    "effects": _effects(
        "White's advantage and the rating slope",
        f"With or without berserk. {shared.DRAWS_NOTE}",
    ),
    "berserk": TableView(
        "Going berserk",
        (TERM, ELO, GAMES),
        f"For the side that goes berserk, in the games in which only one does. {shared.INTERVALS_NOTE}",
        prepare=lambda terms: terms.tail(1),  # the others are only its controls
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
        note="Bins are 25 points wide and named by their middle. Games with berserk are left out, if 100 "
        "others remain, and so are drawn games, unless --drawn-games half counts them.",
    ),
    "draws": TableView("Draws by rating", _DRAWS),
    "draws_by_termination": TableView("Draws by termination and rating", (Column("termination"), *_DRAWS)),
    "slopes": TableView(
        "The rating slope within groups of games",
        (Column("by"), Column("group"), GAMES, _SLOPE, estimate("white_elo", "White", "+z.0f", "white_elo_")),
        note="Slopes are shares of the rating formula's, and White's advantage is in Elo. "
        "Games with berserk are left out, if 100 others remain, and so are groups of under 100 games. Prior "
        "games are those in these sources, of the newer player, or of the main player in a personal history.",
    ),
    "funnels": shared.FUNNELS,
}

_FEWEST_IN_A_POINT = 10
_GAP = Column("mean_gap", "White's rating less Black's", "+.0f", unit="rating points")


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    bins, left_out = leave_out_sparse(tables["bins"], _FEWEST_IN_A_POINT, Column("gap", format="+d"))
    calm = " without berserk" if "without_berserk" in tables else ""
    if len(bins):
        games = counted_games(result, tables["bins"]["games"].sum(), fitted=True) + calm
        note = (
            f"Bins of 25 points, from {games}. With perfect ratings and no advantage for White they follow "
            f"the formula. {left_out}"
        )
        spec = _fit(bins, result.settings.get("log_odds", False))
        yield Chart("calibration", "How White does, by rating gap", spec, note, games)
    yield from _draws(result, "draws", "Draws, by rating")
    split = tables["draws_by_termination"]
    if split.loc[split["games"] >= _FEWEST_IN_A_POINT, "termination"].nunique() > 1:
        yield from _draws(result, "draws_by_termination", "Draws, by how games end", Column("termination"))
    for by, groups in tables["slopes"].groupby("by", sort=False):
        if groups["slope"].count() > 1:
            spec = intervals(groups, Column("group", by.capitalize()), _SLOPE, tips=[GAMES])
            games = counted_games(result, groups["games"].sum(), fitted=True) + calm
            yield Chart(slope_chart_name(by), f"The rating slope, by {by}", spec, shared.GROUPS_NOTE, games)


def _fit(bins: pd.DataFrame, in_log_odds: bool) -> Spec:
    score = estimate("white_score", "White's score", ".1%", "white_score_", reference=None)
    if in_log_odds:
        axis, dots = log_odds_axis(score), log_odds_points(bins, _GAP, score, tips=[GAMES])
    else:
        axis, dots = score, points(bins, _GAP, score, tips=[GAMES])
        bins = bins.assign(**{name: expit(bins[name]) for name in ("nominal", "fitted")})
    named = bins.rename(columns={"nominal": "The rating formula", "fitted": "These games"})
    colours = {"The rating formula": BLACK, "These games": ORANGE}
    both = named.melt("mean_gap", list(colours), "line").dropna()
    value = Column("value", axis.heading, axis.format, unit=axis.unit)
    curves = lines(both, _GAP, value, colour=Column("line", colours=colours))
    return overlay(curves, dots)


def _draws(result: Result, name: str, title: str, colour: Column | None = None) -> Iterator[Chart]:
    table = result.tables[name]
    games, middle = counted_games(result, table["games"].sum()), table["rating"] + 50
    band = middle.astype(str) + (" " + table[colour.name] if colour else "")
    kept, left_out = leave_out_sparse(
        table.assign(middle=middle, band=band), _FEWEST_IN_A_POINT, Column("band")
    )
    if len(kept) and table["draws"].any():
        share = estimate("share", "Games drawn", ".1%", "share_", reference=None)
        draw = log_odds_points if result.settings.get("log_odds") else points
        spec = draw(kept, MEAN_RATING, share, colour=colour, tips=[GAMES])
        yield Chart(name.replace("_", "-"), title, spec, left_out, games)
