from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from whatwins.render.charting import histogram, intervals
from whatwins.render.view import Chart, Column, Spec, TableView
from whatwins.render.views import luck, momentum_behaviour, momentum_checks
from whatwins.result import Result

_FIT = Column("fit")
_POSTERIOR = (Column("estimate"), Column("lower", "95% interval", upper="upper"))
_MIXING = (Column("r_hat", "R-hat", ".2f"), Column("ess", "ESS", ",.0f"))
_SIZE = (
    Column("points", format="+z.1f"),
    Column("points_lower", "95% interval", "+z.1f", upper="points_upper"),
    Column("elo", format="+z.0f"),
    Column("detectable_points", "Could show", ".1f"),
)
_PLAYER = (_FIT, Column("player"), Column("term"), Column("games"), *_POSTERIOR)
_POINTS_NOTE = (
    'Points are percentage points in the chance of winning an otherwise even game. "Could show" is the '
    "smallest effect that these games would reveal four times in five."
)
_CHANGE = Column(
    "estimate", "Chance of winning", "+z.1f", unit="percentage points", interval=("lower", "upper")
)
_INNER = ("lower_66", "upper_66")
_BARS_NOTE = "Thick bars hold 66% of the posterior and thin bars 95%."
_MODELS_NOTE = (
    "The paper model, by Gee, Seese, Curley and Ward, makes no allowance for form. The adjusted model allows "
    "for form that lasts a session, and the strict model for quicker changes too."
)
_GLOBAL_TERMS = {
    "mu_beta": ("mean-effect", "Mean effect of earlier results (mu_beta)", "Log odds"),
    "gamma_colour": ("colour", "White against Black (gamma_colour)", "Log odds"),
    "gamma_rating": ("rating", "Rating gap (gamma_rating)", "Log odds per rating point"),
    "tau_beta": ("spread", "Spread of the effect between players (tau_beta)", "Log odds"),
}
_FEWEST_IN_HISTOGRAM = 5
_MOST_DRAWN = 300
_GROUPS = ("cohort", "subset")

_CLAIMS = {"none": "no effect", "too-few": "cannot tell"}
VERDICT_TABLE = TableView(
    "The verdict",
    (
        *map(Column, _GROUPS),
        Column("history"),
        Column("claim", shown_as=_CLAIMS),
        Column("model"),
        *_SIZE[:3],
    ),
    "Points are percentage points in the chance of winning, after a win rather than a loss.",
    terminal_rows=12,
    # The first row is the answer above it.
    in_terminal=lambda tables: len(tables["verdict"]) > 1,
)


def _without_a_second_verdict(players: pd.DataFrame) -> pd.DataFrame:
    """For one player, the change in win probability would be the verdict's figure on a scale a little off."""
    return (
        players if players["player"].nunique() > 1 else players[players["term"] != "win_probability_change"]
    )


TABLES = {
    "verdict": VERDICT_TABLE,
    **luck.TABLES,
    "differences": TableView(
        "Differences between the groups: the second minus the first",
        (Column("first"), Column("second"), Column("paired"), *_SIZE[:3], Column("p_value", "p", ".2g")),
        "Paired groups are compared within the players whom they share.",
        terminal_rows=6,
    ),
    "pairing": TableView(
        "The next opponent, after a win rather than a loss",
        (
            *map(Column, _GROUPS),
            Column("kind", "Games"),
            Column("measure", shown_as={"opponent_rating": "rating", "opponent_last_score": "last score"}),
            Column("estimate", "Difference", "+z.2f"),
            Column("std_error", "Standard error", ".2f"),
            Column("follows_results"),
        ),
        "As much as the player's own rating moved is not counted: pairing by rating passes that on.",
    ),
    "effects": TableView(
        "Terms of the models, in log odds",
        (_FIT, Column("term"), *_POSTERIOR, *_MIXING),
        "Blank terms are not estimable: one player says nothing of a population.",
    ),
    "comparison": TableView(
        "One earlier win in place of a loss",
        (_FIT, Column("players"), Column("games"), *_SIZE, Column("method")),
        _POINTS_NOTE,
        terminal_rows=24,
    ),
    "players": TableView(
        "Each player",
        _PLAYER,
        "alpha and beta are in log odds. The change in win probability is at equal ratings, averaged over "
        "colours, for one earlier result changed from a loss to a win.",
        prepare=_without_a_second_verdict,
    ),
    "own_effects": TableView(
        "Players' own effects, in percentage points",
        (
            _FIT,
            Column("players"),
            Column("percentile_5", "Nine in ten", "+z.1f", upper="percentile_95"),
            Column("spread", "Standard deviation", ".1f"),
            Column("spread_lower", "95% interval", ".1f", upper="spread_upper"),
            Column("discovered", "Show one alone", ",.0f"),
        ),
        "The last column counts those whose own games show an effect; at most 5% of them should be false. "
        "Only the strict model counts them, as the others take form for an effect.",
    ),
    "discoveries": TableView(
        "Players whose own games show an effect",
        (_FIT, Column("player"), Column("games"), _SIZE[0], Column("p_value", "p", ".2g")),
        "These figures are not shrunk, and were picked for being large, so they overstate.",
    ),
    "controls": TableView(
        "Controls of the adjusted and the strict model", (_FIT, Column("term"), *_POSTERIOR, *_MIXING)
    ),
    "contrasts": TableView(
        "Kinds of earlier result", (_FIT, Column("term"), *_SIZE, Column("outcome", "Check")), _POINTS_NOTE
    ),
    "player_contrasts": TableView("Kinds of earlier result, for each player, in log odds", _PLAYER),
    "player_slopes": TableView("Each player's own slopes, in log odds", _PLAYER),
    "held_out": TableView(
        "Each player's own slopes on held-out games",
        (
            _FIT,
            Column("games"),
            Column("plain", "Shared slopes", ",.1f"),
            Column("player_slopes", "Own slopes", ",.1f"),
            Column("gain", format="+.1f"),
            Column("lower", "95% interval", "+.1f", upper="upper"),
        ),
        "Log scores of the last fifth of each player's games, from fits to the rest. Higher is better.",
    ),
    **momentum_behaviour.TABLES,
    **{
        name: replace(view, columns=(*map(Column, _GROUPS), *view.columns))
        for name, view in momentum_checks.TABLES.items()
    },
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    yield from verdict_chart(tables["verdict"])
    yield from luck.charts(tables)
    if "comparison" not in tables:
        return
    fits, effects = tables["comparison"], tables["effects"]
    colour = Column("model") if fits["model"].nunique() > 1 else None
    title = "After a win rather than a loss, by each model"
    yield Chart("comparison", title, _sizes(fits, _FIT, colour), _MODELS_NOTE)
    yield from _for_each_group(result, ["cohort"], _player_charts)
    for term, (name, title, axis) in _GLOBAL_TERMS.items():
        rows = effects[effects["term"] == term]
        if rows["estimate"].notna().any():
            value = Column("estimate", axis, interval=("lower", "upper"))
            yield Chart(name, title, intervals(rows, _FIT, value, inner=_INNER, colour=colour), _BARS_NOTE)
    if (contrasts := tables.get("contrasts")) is not None and not contrasts["term"].str.startswith(
        "earlier"
    ).all():
        yield Chart(
            "contrasts",
            "Kinds of earlier result",
            _sizes(contrasts, Column("term"), _FIT if contrasts["fit"].nunique() > 1 else None),
            "Winner and loser are against a draw; a result on time is against the same result otherwise.",
        )
    yield from _for_each_group(result, _GROUPS, momentum_checks.charts)
    yield from momentum_behaviour.charts(result)


def verdict_chart(verdict: pd.DataFrame, games: str = "games") -> Iterator[Chart]:
    """The very intervals that the verdict's sentences give."""
    if verdict["points"].isna().all():
        return
    groups = verdict.filter(_GROUPS).fillna("").to_numpy()
    labels = [", ".join(filter(None, group)) or f"All {games}" for group in groups]
    if verdict["history"].nunique() > 1:
        labels = [f"{label}, last {length}" for label, length in zip(labels, verdict["history"], strict=True)]
    spec = _sizes(verdict.assign(group=labels), Column("group"), None, games)
    yield Chart("verdict", "After a win rather than a loss", spec, "The bar is the 95% interval.")


def _for_each_group(
    result: Result, labels: Sequence[str], draw: Callable[[Result], Iterator[Chart]]
) -> Iterator[Chart]:
    """`draw` of each group's own rows, for charts that one group fills."""
    labels = [label for label in labels if label in result.tables["comparison"]]
    if not labels:
        yield from draw(result)
        return
    for number, (_, group) in enumerate(result.tables["comparison"][labels].drop_duplicates().iterrows(), 1):
        own = {
            name: table[(table.reindex(columns=labels) == group).all(axis=1)]
            for name, table in result.tables.items()
        }
        for chart in draw(replace(result, tables={name: table for name, table in own.items() if len(table)})):
            yield replace(chart, name=f"{chart.name}-{number}", title=f"{chart.title}: {', '.join(group)}")


def _sizes(table: pd.DataFrame, label: Column, colour: Column | None, games: str = "games") -> Spec:
    tips = [Column("elo", format="+z.0f"), Column("games", games.capitalize())]
    return intervals(table, label, luck.CHANGE, colour=colour, tips=tips)


def _player_charts(result: Result) -> Iterator[Chart]:
    players = result.tables["players"]
    if players["player"].nunique() == 1:
        return
    changes = players[players["term"] == "win_probability_change"]
    changes = changes.assign(
        **{name: 100 * changes[name] for name in ("estimate", "lower", "upper", *_INNER)}
    )
    title = "Each player, after a win rather than a loss"
    busiest = players["player"].unique()[:_MOST_DRAWN]
    bars_note = _BARS_NOTE
    if len(busiest) < players["player"].nunique():
        bars_note += f" These are the {_MOST_DRAWN} players with most games; the table has them all."
    yield Chart("players", title, _by_player(changes[changes["player"].isin(busiest)], _CHANGE), bars_note)
    if changes["player"].nunique() >= _FEWEST_IN_HISTOGRAM:
        fit = changes["fit"].iloc[-1]
        spread = histogram(changes.loc[changes["fit"] == fit, "estimate"], _CHANGE, "Players", reference=0)
        note = "Each estimate is drawn towards the mean, so the true effects vary more than these."
        yield Chart("players-histogram", f"How that varies between players ({fit})", spread, note)
    yield Chart(
        "players-alpha",
        "Each player's edge at equal ratings, with Black (alpha)",
        _by_player(
            players[(players["term"] == "alpha") & players["player"].isin(busiest)],
            Column("estimate", "Log odds", interval=("lower", "upper")),
        ),
        bars_note,
    )


def _by_player(table: pd.DataFrame, value: Column) -> Spec:
    rank = table.groupby("player")["estimate"].transform("last")
    ordered = table.loc[rank.sort_values(ascending=False, kind="stable").index]
    colour = _FIT if table["fit"].nunique() > 1 else None
    return intervals(ordered, Column("player"), value, inner=_INNER, colour=colour, tips=[Column("games")])
