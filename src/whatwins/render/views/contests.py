"""`momentum` and `calibration` of a contest table, in words that fit any competition."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from whatwins.render.charting import histogram, intervals
from whatwins.render.marks import RED, category, mark, number, overlay, plot
from whatwins.render.view import Chart, Column, Spec, Tables, TableView, counted_games, estimate
from whatwins.render.views import momentum, momentum_checks
from whatwins.render.views.momentum import CHANGE, FIT
from whatwins.render.views.ranking import forecasts_chart
from whatwins.render.views.shared import TERM
from whatwins.result import Result
from whatwins.studies.momentum.contests.band import CLEAR_LINK, LINKS
from whatwins.studies.momentum.contests.models import DECLINE, IMBALANCE
from whatwins.studies.momentum.verdict import CHECK_FAILS_AT
from whatwins.studies.momentum.words import CONTESTS

_GROUP = (Column("cohort"), Column("subset", "Period"))
_WHO, _COUNT = Column("player", "Contestant"), Column("games", "Contests")
_ESTIMATE = estimate("estimate", format="+.3g")
_TERM = Column("term", shown_as={"colour": "home", "gamma_colour": "gamma_home"})
_HOME = "home, against away"
_POINTS = estimate("points", "Percentage points", "+z.1f", "points_")
_CORRECTED = "Corrected by the no-effect band."

TABLES = {
    "verdict": momentum.TABLES["verdict"],
    "winner_loser": TableView(
        "A win and a loss apart",
        (*_GROUP, TERM, Column("baseline", "Against"), _POINTS),
        "Winner plus loser is 0 where a win adds as much as a loss takes away. By the strict model. "
        f"{_CORRECTED}",
    ),
    "fading": TableView(
        "A win rather than a loss, by the wait for the next contest",
        (*_GROUP, Column("wait"), Column("results"), _POINTS),
        f"By the strict model. {_CORRECTED}",
    ),
    "earlier_results": TableView(
        "What the last few results add to the adjusted model, in log odds",
        (*_GROUP, Column("history"), _ESTIMATE, Column("std_error", "Standard error", ".2g")),
        f"From {CHECK_FAILS_AT} standard errors above zero, results come in streaks. {_CORRECTED}",
    ),
    "differences": TableView(
        "Differences between the groups: the second minus the first",
        (Column("first"), Column("second"), Column("paired"), _POINTS, Column("p_value", "p", ".2g")),
    ),
    "refits": TableView(
        "The adjusted model's figure, with the rows taken otherwise",
        (*_GROUP, Column("history"), Column("change"), _POINTS),
    ),
    "pairing": TableView(
        "Does the schedule depend on results?",
        (
            Column("link", "A result may foretell", shown_as=LINKS),
            Column("statistic", "Standard deviations from chance", "+z.1f"),
            Column("follows_results", "Clearly so"),
        ),
        f"A link counts as clear only beyond {CLEAR_LINK} standard deviations.",
    ),
    "effects": TableView(
        "Terms of the models, in log odds",
        (
            FIT,
            Column("term", shown_as={"colour": _HOME, "gamma_colour": "gamma_home, against away"}),
            _ESTIMATE,
            Column("r_hat", "R-hat", ".2f"),
        ),
        "The rating's term is for one point, and a blank term is not estimable. In the models of momentum, "
        "gamma_opponent is the slope on the other side's recent results; it and mu_beta are corrected by the "
        "no-effect band.",
    ),
    "covariates": TableView(
        "What else goes with winning, in log odds for one unit",
        (
            Column("term", shown_as={"colour": _HOME}),
            estimate("estimate", "At equal ratings", "+.3g"),
            estimate("total", "With what the ratings hold", "+.3g", "total_"),
        ),
        "These allow for the ratings and for each other, and not for earlier results.",
    ),
    "comparison": TableView(
        "Each model's figure for one earlier win in place of a loss",
        (FIT, _COUNT, _POINTS),
        f"{_CORRECTED} The paper and session models do not allow for form.",
    ),
    "corrections": TableView(
        "The typical slope before and after correcting by the band, in log odds",
        (FIT, Column("as_fitted", format="+z.2f"), Column("corrected", format="+z.2f")),
        "These fits give each contestant a slope. The band fits one for all, and so has another figure.",
    ),
    "controls": TableView("What the models allow for, in log odds", (FIT, _TERM, _ESTIMATE)),
    "band": TableView(
        "The adjusted model's slope beside the no-effect band, in log odds",
        (
            *_GROUP,
            Column("history"),
            Column("observed", format="+.2f"),
            Column("no_effect_lower", "With no effect", "+.2f", "no_effect_upper"),
            Column("estimate", "Excess", "+.2f"),
            Column("p_value", "p", ".2f"),
        ),
    ),
    "band_simulations": TableView("The slopes simulated with no effect", on_page=False),
    "players": TableView("Each contestant's terms", (FIT, _WHO, _COUNT, TERM, _ESTIMATE), _CORRECTED),
    "forecasts": TableView(
        "The favourite's chance, and how often they won",
        (Column("forecast", format=".1%"), _COUNT, estimate("observed", "Won", ".1%")),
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
    """The heading counts the verdict's contests, which may leave out repeats that the other fits keep."""
    for chart in _charts(result):
        yield replace(chart, games=chart.games or counted_games(result, result.games))


def _charts(result: Result) -> Iterator[Chart]:
    tables, count = dict(result.tables), partial(counted_games, result)
    if "permutation" in tables:
        tables["permutation"] = tables["permutation"].replace({"term": _TERM.shown_as})
    if "verdict" in tables:
        yield from momentum.verdict_chart(result, CONTESTS)
        if tables["verdict"]["points"].notna().iloc[0]:
            yield from _further_questions(tables)
            band = _band(tables["band"], tables["band_simulations"])
            yield replace(band, games=count(int(tables["band"]["games"].max())))
            yield from _own_effects(tables["players"], tables["verdict"])
        yield from momentum_checks.charts(tables, partial(_for_each_side, result), CONTESTS)
    if "forecasts" in tables:
        yield forecasts_chart(result)


def _for_each_side(result: Result, results: int) -> str:
    """A contest gives a result to each side, and the checks count both."""
    return counted_games(result, results, unit="result")


def _further_questions(tables: Tables) -> Iterator[Chart]:
    if (apart := tables.get("winner_loser")) is not None and apart["points"].notna().any():
        term = Column("term", "After", shown_as={"winner": "a win", "loser": "a loss"})
        spec = _changes(apart[apart["term"] != IMBALANCE], term)
        note = f"Compared with {', or '.join(apart['baseline'].unique())}. Bars are 95% intervals."
        yield Chart("winner_loser", "After a win, and after a loss", spec, note)
    if (fading := tables.get("fading")) is not None and fading["points"].notna().any():
        spec = _changes(fading[fading["wait"] != DECLINE], Column("wait"), Column("results"))
        title = "After a win rather than a loss, by the wait for the next contest"
        yield Chart("fading", title, spec, "Bars are 95% intervals.")


def _changes(table: pd.DataFrame, label: Column, *tips: Column) -> Spec:
    table = table.assign(group=momentum.group_labels(table))
    return intervals(table, label, CHANGE, colour=momentum.if_several(table, Column("group")), tips=tips)


def _band(band: pd.DataFrame, simulations: pd.DataFrame) -> Chart:
    slope = Column("observed", "Slope on earlier results", "+z.2f", unit="log odds")
    place = {"x": number(slope)}
    tips = [slope, Column("no_effect_lower", "With no effect", "+z.2f", "no_effect_upper")]
    if len(band) > 1:
        fits = zip(momentum.group_labels(band), band["history"], strict=True)
        band = band.assign(fit=[f"{group}, history {length}" for group, length in fits])
        no_effect = estimate("no_effect_mean", slope.heading, slope.format, "no_effect_", slope.unit)
        simulated = intervals(band, FIT, no_effect)
        real = mark("tick", {**place, "y": category(FIT)}, color=RED, thickness=3, size=18)
    else:
        simulated = histogram(simulations["slope"], slope, "Simulations")
        real = mark("rule", place, color=RED, strokeWidth=3)
    note = "Blue is these contests played again with no effect. The thick orange line is the real contests."
    spec = overlay(simulated, plot(band, real, tips=tips))
    return Chart("band", "The slope beside the no-effect band", spec, note)


def _own_effects(players: pd.DataFrame, verdicts: pd.DataFrame) -> Iterator[Chart]:
    """By the verdict's own model, so that the two agree."""
    changes = momentum.own_changes(players[players["model"] == verdicts["model"][0]])
    if changes["fit"].nunique() != 1 or len(verdicts) > 1:
        return
    spec = intervals(changes.sort_values("estimate", ascending=False), _WHO, momentum.OWN_CHANGE, inner=True)
    note = f"66% and 95% intervals. {_CORRECTED} Those with few contests are shrunk towards the average."
    yield Chart("contestants", "Each contestant, after a win rather than a loss", spec, note)
