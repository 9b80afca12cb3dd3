"""All three studies of a contest table, in words that fit any competition."""

from collections.abc import Iterator
from dataclasses import replace

import altair as alt
import pandas as pd

from whatwins.render.charting import (
    GREY,
    HEIGHT,
    PALETTE,
    RED,
    WIDTH,
    interval_plot,
    reference_line,
    tooltips,
)
from whatwins.render.view import Chart, Column, TableView, Words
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
        leaders = interval_plot(
            ranking.head(_RANKED).rename(columns={"player": "contestant", "games": "contests"}),
            "contestant",
            "Rating after the last contest (Elo)",
            value="rating",
            reference=None,
            more_tooltips=["contests"],
        )
        yield Chart("ranking", "The highest rated", leaders, "Bars are 95% intervals.")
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
    axis_title = "Slope on earlier results (log odds)"
    if len(band) > 1:
        band = band.assign(fit=_fit_names(band))
        limits = ("no_effect_lower", "no_effect_upper")
        simulated = interval_plot(band, "fit", axis_title, value="no_effect_mean", interval=limits)
        real = alt.Chart(band).mark_tick(color=RED, thickness=3).encode(y=alt.Y("fit:N", sort=None))
    else:
        simulated = (
            alt.Chart(simulations[["slope"]], width=WIDTH, height=HEIGHT)
            .mark_bar()
            .encode(
                x=alt.X(
                    "slope:Q", bin=alt.Bin(maxbins=24), title=axis_title, axis=alt.Axis(labelOverlap=True)
                ),
                y=alt.Y("count():Q", title="Simulations"),
                tooltip=[alt.Tooltip("count():Q", title="simulations")],
            )
        )
        real = alt.Chart(band).mark_rule(color=RED, strokeWidth=3)
    real = real.encode(
        x="observed:Q", tooltip=tooltips(band, ["observed", "no_effect_lower", "no_effect_upper"])
    )
    note = "Blue is the same schedule simulated with no effect. The thick orange line is the real contests."
    return Chart("band", "The slope beside the no-effect band", simulated + real, note)


def _own_effects(players: pd.DataFrame) -> Chart:
    last_fit = players[players["fit"] == players["fit"].iloc[-1]]
    changes = last_fit[last_fit["term"] == "win_probability_change"].sort_values("estimate", ascending=False)
    numbers = ["estimate", "lower", "upper", "lower_66", "upper_66"]
    return Chart(
        "contestants",
        f"Each contestant: a win rather than a loss ({changes['fit'].iloc[0]})",
        interval_plot(
            (100 * changes[numbers]).assign(contestant=changes["player"]),
            "contestant",
            "Change in the chance of winning (percentage points)",
            inner=("lower_66", "upper_66"),
        ),
        "66% and 95% intervals. These are not corrected by the no-effect band.",
    )


def _forecasts(table: pd.DataFrame) -> alt.LayerChart | alt.FacetChart:
    percent = alt.Axis(format="%")
    scale = alt.Scale(zero=False)
    bins = alt.Chart(table.rename(columns={"games": "contests"})).encode(
        x=alt.X("forecast:Q", title="The favourite's fitted chance", axis=percent, scale=scale),
        tooltip=tooltips(table, ["forecast", "observed", "lower", "upper"]),
    )
    perfect = pd.DataFrame({"forecast": [0.5, 1], "observed": [0.5, 1]})
    won = alt.Y("observed:Q", title="How often the favourite won", axis=percent, scale=scale)
    return alt.layer(
        alt.Chart(perfect).mark_line(color=GREY, strokeDash=[4, 3]).encode(x="forecast:Q", y=won),
        bins.mark_rule().encode(y=alt.Y("lower:Q", title="How often the favourite won"), y2="upper:Q"),
        bins.mark_circle(size=70, opacity=1).encode(y=won),
    ).properties(width=WIDTH, height=HEIGHT)


def _curves(ratings: pd.DataFrame) -> alt.LayerChart | alt.FacetChart:
    ratings = ratings.rename(columns={"player": "contestant"})
    dated = ratings["started_at"].notna().any()
    lines = (
        alt.Chart(ratings)
        .mark_line(strokeWidth=1.5, point={"size": 30, "opacity": 0})
        .encode(
            x=alt.X("started_at:T", title="Date") if dated else alt.X("contest:Q", title="Contest number"),
            y=alt.Y("rating:Q", title="Rating (Elo)", scale=alt.Scale(zero=False), axis=alt.Axis(format="d")),
            color=alt.Color(
                "contestant:N", title="Contestant", legend=alt.Legend(columns=4, symbolOpacity=1)
            ),
            tooltip=tooltips(ratings, ["contestant", "contest", "rating", "deviation"]),
        )
    )
    return alt.layer(reference_line(y=1500), lines).properties(width=WIDTH, height=HEIGHT)
