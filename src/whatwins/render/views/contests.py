"""All three studies of a contest table, in words that fit any competition."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from whatwins.render.charting import histogram, intervals, leave_out, lines, points
from whatwins.render.marks import GREY, PALETTE, RED, category, mark, number, overlay, plot
from whatwins.render.view import Chart, Column, Spec, TableView, Words
from whatwins.render.views import momentum_checks
from whatwins.result import Result

_WORDS = Words(player="contestant", game="contest")
_GROUP = (Column("cohort"), Column("subset", "Period"))
_WHO, _COUNT = Column("player", "Contestant"), Column("games", "Contests")
_ESTIMATE = (Column("estimate", format="+.3g"), Column("lower", "95% interval", "+.3g", "upper"))
_TERM = Column("term", shown_as={"colour": "home", "gamma_colour": "gamma_home"})
_RANKED = 25

TABLES = {
    "effects": TableView(
        "Effects, in log odds",
        (
            Column("fit"),
            _TERM,
            *_ESTIMATE,
            Column("r_hat", "R-hat", ".2f"),
        ),
        note="home (colour in the data) is at home against away, twice the home advantage. rating is for one "
        "point. opponent is the slope on the other side's recent results. A blank term is not estimable.",
        terminal_rows=24,
    ),
    "comparison": TableView(
        "Each model's figure for one earlier win in place of a loss",
        (
            Column("fit"),
            _COUNT,
            Column("points", format="+.1f"),
            Column("points_lower", "95% interval", "+.1f", "points_upper"),
        ),
    ),
    "controls": TableView("What the models allow for, in log odds", (Column("fit"), _TERM, *_ESTIMATE)),
    "band": TableView(
        "The slope beside the no-effect band, in log odds",
        (
            *_GROUP,
            Column("history"),
            Column("observed", format="+.2f"),
            Column("no_effect_lower", "With no effect", "+.2f", "no_effect_upper"),
            Column("estimate", "Excess", "+.2f"),
            Column("p_value", "p", ".2f"),
        ),
        terminal_rows=12,
    ),
    "band_simulations": TableView("The slopes simulated with no effect"),
    "players": TableView(
        "Each contestant's terms",
        (Column("fit"), _WHO, _COUNT, Column("term"), *_ESTIMATE),
    ),
    "ranking": TableView(
        "Ranking, after each contestant's last contest",
        (
            Column("rank"),
            _WHO,
            _COUNT,
            Column("wins"),
            Column("rating", format=".0f"),
            Column("lower", "95% interval", ".0f", "upper"),
            Column("last_game", "Last seen", "%Y-%m-%d"),
        ),
        terminal_rows=15,
    ),
    "ratings": TableView(
        "Ratings over time",
        (
            _WHO,
            Column("contest"),
            Column("started_at", "Date", "%Y-%m-%d"),
            Column("rating", format=".0f"),
            Column("deviation", format=".0f"),
        ),
    ),
    "rating_method": TableView(
        "The ratings' settings, tuned on predicting each next contest",
        note="Standard deviations in Elo: of newcomers' strengths, and of change over a contest and a year.",
        terminal_rows=1,
    ),
    "forecasts": TableView(
        "The favourite's chance, and how often they won",
        (
            Column("forecast", format=".1%"),
            _COUNT,
            Column("observed", "Won", ".1%"),
            Column("lower", "95% interval", ".1%", "upper"),
        ),
        terminal_rows=10,
    ),
    "predictive": TableView(
        "Predictive check: the last contests, foretold from those before",
        (_WHO, *momentum_checks.TABLES["predictive"].columns[1:]),
        terminal_rows=15,
    ),
    "predictive_ratings": TableView(
        "Predictive check: ratings contest by contest",
        (_WHO, Column("game", "Contest"), *momentum_checks.TABLES["predictive_ratings"].columns[2:]),
    ),
    "permutation": TableView(
        "Permutation check: real estimates beside shuffled orders",
        (_TERM, _WHO, *momentum_checks.TABLES["permutation"].columns[2:]),
        terminal_rows=20,
    ),
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    if "band" in tables:
        yield _band(tables["band"], tables["band_simulations"])
    if "players" in tables:
        yield _own_effects(tables["players"])
        yield from momentum_checks.charts(_in_contest_terms(result), _WORDS)
    if "forecasts" in tables:
        yield Chart(
            "forecasts", "Forecast and outcome", _forecasts(tables["forecasts"]), "Bars are 95% intervals."
        )
    if "ranking" in tables:
        ranking = tables["ranking"]
        rating = Column("rating", "Rating after the last contest", "d", interval=("lower", "upper"))
        leaders, left_out = leave_out(ranking, ranking["rank"] > _RANKED, _WHO, "lower rated")
        spec = intervals(leaders, _WHO, rating, reference=None, tips=[_COUNT])
        yield Chart("ranking", "The highest rated", spec, f"Bars are 95% intervals. {left_out}")
        surest = ranking.nlargest(len(PALETTE), "lower")["player"]
        curves = _curves(tables["ratings"][tables["ratings"]["player"].isin(surest)])
        yield Chart("ratings", "Ratings over time", curves, "The contestants most surely near the top.")


def _in_contest_terms(result: Result) -> Result:
    if "permutation" not in result.tables:
        return result
    renamed = result.tables["permutation"].replace({"term": _TERM.shown_as})
    return replace(result, tables={**result.tables, "permutation": renamed})


def _fit_names(table: pd.DataFrame) -> pd.Series:
    names = "history " + table["history"].astype(str)
    for label in ("subset", "cohort"):
        names = table[label] + ", " + names if label in table else names
    return names


def _band(band: pd.DataFrame, simulations: pd.DataFrame) -> Chart:
    slope = Column("observed", "Slope on earlier results", "+z.2f", unit="log odds")
    place = {"x": number(slope)}
    tips = [slope, Column("no_effect_lower", "With no effect", "+z.2f", "no_effect_upper")]
    if len(band) > 1:
        band = band.assign(fit=_fit_names(band))
        no_effect = replace(slope, name="no_effect_mean", interval=("no_effect_lower", "no_effect_upper"))
        simulated = intervals(band, Column("fit"), no_effect)
        real = mark("tick", {**place, "y": category(Column("fit"))}, color=RED, thickness=3, size=18)
    else:
        simulated = histogram(simulations["slope"], slope, "Simulations")
        real = mark("rule", place, color=RED, strokeWidth=3)
    note = "Blue is the same schedule simulated with no effect. The thick orange line is the real contests."
    spec = overlay(simulated, plot(band, real, tips=tips))
    return Chart("band", "The slope beside the no-effect band", spec, note)


def _own_effects(players: pd.DataFrame) -> Chart:
    last_fit = players[players["fit"] == players["fit"].iloc[-1]]
    changes = last_fit[last_fit["term"] == "win_probability_change"].sort_values("estimate", ascending=False)
    numbers = ["estimate", "lower", "upper", "lower_66", "upper_66"]
    change = Column(
        "estimate", "Chance of winning", "+z.1f", unit="percentage points", interval=("lower", "upper")
    )
    return Chart(
        "contestants",
        f"Each contestant: a win rather than a loss ({changes['fit'].iloc[0]})",
        intervals(changes.assign(**(100 * changes[numbers])), _WHO, change, inner=("lower_66", "upper_66")),
        "66% and 95% intervals. These are not corrected by the no-effect band.",
    )


def _forecasts(table: pd.DataFrame) -> Spec:
    forecast = Column("forecast", "The favourite's chance", ".1%")
    won = Column("observed", "How often the favourite won", ".1%", interval=("lower", "upper"))
    diagonal = mark("line", {"x": number(forecast), "y": number(won)}, color=GREY, strokeDash=[3, 3])
    perfect = plot(pd.DataFrame({"forecast": [0.5, 1], "observed": [0.5, 1]}), diagonal)
    return overlay(perfect, points(table, forecast, won, tips=[_COUNT]))


def _curves(ratings: pd.DataFrame) -> Spec:
    dated = ratings["started_at"].notna().any()
    when = Column("started_at", "Date", "%d %b %Y") if dated else Column("contest", "Contest number", ",d")
    rating = Column("rating", format="d")
    return lines(ratings, when, rating, colour=_WHO, reference=1500, idle=pd.Timedelta(days=730))
