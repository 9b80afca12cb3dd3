"""The study `ranking`, and `summary` of a contest table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from whatwins.render.charting import intervals, lines, points, shaded_cells, with_a_line_to_pick
from whatwins.render.log_odds import log_odds_axis, log_odds_points
from whatwins.render.marks import BLACK, GREY, PALETTE, mark, number, overlay, plot
from whatwins.render.view import Chart, Column, TableView, counted_games, estimate
from whatwins.render.views.shared import DATE, RATING
from whatwins.result import Result
from whatwins.stats.runs import evenly_spaced
from whatwins.studies.ranking.tables import main_groups

_RANKED = 20
_COLOURS = [colour for colour in PALETTE if colour not in (BLACK, GREY)]
_POINTS_ON_A_LINE = 200
_POINTS_TO_PICK_FROM, _NAMES_TO_PICK_FROM = 150_000, 5000

_WHO, _PLAYED = Column("player", "Name"), Column("games", "Played")
_RATING = estimate("rating", format=".0f", reference=None)
_STRONGEST = Column("chance_first", "Strongest", "chance")
_DAY = "%Y-%m-%d"
_CHANCES = (
    Column("first"),
    Column("second"),
    estimate("chance", "First wins", "chance"),
    Column("chance_at_home", "At home", "chance"),
    Column("chance_away", "Away", "chance"),
    Column("chance_as_white", "As White", "chance"),
    Column("chance_as_black", "As Black", "chance"),
    Column("draw", format="chance"),
)
_IF_DECIDED = "Chances of a win are for a decided result."


def _without_what_says_nothing(table: pd.DataFrame) -> pd.DataFrame:
    """Where few pairs have met, David's score is near the middle of its scale for everyone."""
    if "david_normalised" in table:
        david = table["david_normalised"][table["group"] == table["group"].min()]
        if not david.max() - david.min() > david.mean() / 4:
            table = table.drop(columns="david_normalised")
    if "draw" in table and not table["draw"].any():
        table = table.drop(columns="draw")
    return table.drop(columns="group") if "group" in table and (table["group"] == 1).all() else table


_OF_EVERYONE = (_PLAYED, Column("david_normalised", "David", ".1f"))
TABLES = {
    "ranking": TableView(
        "Ranking",
        (
            Column("group"),
            Column("rank", format="d"),
            _WHO,
            _RATING,
            _STRONGEST,
            Column("beats_next", format="chance"),
            *_OF_EVERYONE,
        ),
        "Strongest is the chance of truly being so, and Beats next that of beating the next row. "
        "David's score, normalised and of the whole period, is shown where enough pairs have met.",
        terminal_rows=15,
        prepare=_without_what_says_nothing,
    ),
    "versus": TableView("The matches asked for", _CHANCES, _IF_DECIDED, prepare=_without_what_says_nothing),
    "head_to_head": TableView(
        "Who would beat whom", (Column("group"), *_CHANCES), _IF_DECIDED, prepare=_without_what_says_nothing
    ),
    "leaders": TableView(
        "Who led when",
        (
            _WHO,
            Column("from_date", "From", _DAY),
            Column("to_date", "To", _DAY),
            Column("from_contest", "From result"),
            Column("to_contest", "To result"),
            Column("share", "Share of the time", ".1%"),
        ),
        "In the largest group, by the results until then.",
    ),
    "absent": TableView(
        "Those who have left",
        (Column("group"), _WHO, _RATING, *_OF_EVERYONE, Column("last_game", "Last seen", _DAY)),
        "Their ratings stand where they left them, with intervals that have widened since.",
        prepare=_without_what_says_nothing,
    ),
    "ratings": TableView(
        "Everyone's rating after each of their results",
        (
            _WHO,
            Column("contest", "Result number"),
            Column("started_at", "Date", _DAY),
            Column("rating", format=".0f"),
            Column("deviation", format=".0f"),
        ),
    ),
    "predictions": TableView(
        "Each result, foretold from earlier ones only",
        (
            Column("contest", "Result number"),
            Column("started_at", "Date", _DAY),
            Column("first"),
            Column("second"),
            Column("chance", "First wins", "chance"),
            Column("score", "First's score", "g"),
        ),
        _IF_DECIDED,
    ),
    "forecasts": TableView(
        "The favourite's chance, and how often they won",
        (Column("forecast", format=".1%"), Column("games", "Results"), estimate("observed", "Won", ".1%")),
    ),
    "rating_method": TableView(
        "The ratings' settings, tuned on foretelling each next result",
        note="Spread and drift are standard deviations in rating points: of newcomers' strengths, and of "
        "change over a result and a year. The advantage is that of home over neutral ground, or of White. "
        "All are on the ranking's scale, so the advantage can differ from its worth in Elo.",
    ),
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    ranking = tables["ranking"][tables["ranking"]["present"]]
    groups = main_groups(ranking)
    for group in groups:
        ranked = ranking[ranking["group"] == group]
        spec = intervals(ranked.head(_RANKED), _WHO, replace(_RATING, format="d"), tips=[_STRONGEST, _PLAYED])
        others = f" The table has the other {len(ranked) - _RANKED:,}." if len(ranked) > _RANKED else ""
        title = "The ranking" if groups == [1] else f"The ranking of group {group}"
        name = "ranking" if group == 1 else f"ranking-group-{group}"
        yield Chart(name, title, spec, f"Bars are 95% intervals.{others}")
    if len(pairs := tables["head_to_head"].query("group == 1")) > 1:
        yield _head_to_head(pairs)
    if not result.settings["shuffled"]:
        yield _history(result)
    if "forecasts" in tables:
        yield forecasts_chart(result)


def _head_to_head(pairs: pd.DataFrame) -> Chart:
    order = list(dict.fromkeys([*pairs["first"], *pairs["second"]]))
    turned = pairs.assign(first=pairs["second"], second=pairs["first"], chance=1 - pairs["chance"])
    both = pd.concat([pairs, turned], ignore_index=True)
    rank = {name: place for place, name in enumerate(order, 1)}
    both = both.assign(
        row=[f"{rank[name]}. {name}" for name in both["first"]], against=both["second"].map(rank)
    )
    spec = shaded_cells(
        both,
        Column("row", "Name", order=[f"{place}. {name}" for name, place in rank.items()]),
        Column("against", "Against number", order=list(rank.values())),
        Column("chance", "Chance to win", "chance"),
        tips=[Column("first", "Name"), Column("second", "Against")],
    )
    return Chart(
        "head-to-head",
        "Who would beat whom",
        spec,
        f"The chance that each row beats each column. {_IF_DECIDED}",
    )


def _history(result: Result) -> Chart:
    ratings, ranking = result.tables["ratings"], result.tables["ranking"]
    dated = ratings["started_at"].nunique() > 1
    when = DATE if dated else Column("contest", "Result number", ",d")
    shown, note = _in_colour(result)
    idle = max(pd.Timedelta(days=730), np.ptp(ratings["started_at"]) / 10) if dated else pd.Timedelta.max
    rating, who = (
        replace(RATING, reference=1500),
        replace(_WHO, colours=dict(zip(shown, _COLOURS, strict=False))),
    )
    spec = lines(_thinned(ratings, shown, _POINTS_ON_A_LINE), when, rating, colour=who, idle=idle)

    busiest = ratings["player"].value_counts().index
    names = list(dict.fromkeys([*ranking["player"][: _NAMES_TO_PICK_FROM // 2], *busiest]))[
        :_NAMES_TO_PICK_FROM
    ]
    others = _thinned(ratings, names, min(_POINTS_TO_PICK_FROM // len(names), _POINTS_ON_A_LINE))
    spec, choices = with_a_line_to_pick({**spec, "height": 280}, others, when, rating, _WHO)
    if len(busiest) > len(names):
        note += f" The {len(names):,} highest and busiest can be picked, and any other with --player."
    return Chart("ratings", "Ratings over time", spec, note, choices=choices)


def _in_colour(result: Result) -> tuple[list[str], str]:
    ranked, everyone = result.tables["ranking"]["player"], result.tables["ratings"]["player"].unique()
    named = {name.lower() for name in result.settings.get("player", ())}
    shown, note = [name for name in everyone if name.lower() in named], "Those named."
    if not shown:
        led = result.tables["leaders"].groupby("player")["share"].sum().sort_values(ascending=False)
        shown, note = [*ranked[:1], *led.index, *ranked[:3]], "Those who rank first, and who led longest."
    there = set(everyone)
    shown = [name for name in shown if name in there]
    return list(dict.fromkeys(shown))[: len(_COLOURS)], f"{note} Each rating is from the results until then."


def _thinned(ratings: pd.DataFrame, names: list[str], most: int) -> pd.DataFrame:
    """Every line keeps both of its ends."""
    rows = ratings[ratings["player"].isin(names)]
    return rows[evenly_spaced(rows.groupby("player")["contest"], most) | ~rows["player"].duplicated()]


def forecasts_chart(result: Result) -> Chart:
    table = result.tables["forecasts"]
    games, count = counted_games(result, int(table["games"].sum())), Column("games", "Results")
    forecast = Column("forecast", "The favourite's chance", ".1%")
    won = estimate("observed", "How often the favourite won", ".1%", reference=None)
    if result.settings.get("log_odds"):
        table = table.assign(forecast=logit(table["forecast"].clip(upper=1 - 1e-9)))
        forecast, axis = replace(forecast, format=".2f", unit="log odds"), log_odds_axis(won)
        dots, ends = log_odds_points(table, forecast, won, tips=[count]), [0, table["forecast"].max()]
    else:
        axis, dots, ends = won, points(table, forecast, won, tips=[count]), [0.5, 1]
    diagonal = mark("line", {"x": number(forecast), "y": number(axis)}, color=GREY, strokeDash=[3, 3])
    spec = overlay(plot(pd.DataFrame({"forecast": ends, axis.name: ends}), diagonal), dots)
    note = "Chances that come true lie on the dashed line. Bars are 95% intervals."
    return Chart("forecasts", "Forecast and outcome", spec, note, games)
