"""Momentum in chess: the verdict and its models, the luck of the pairing among them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from whatwins.render.charting import histogram, intervals, leave_out, points
from whatwins.render.outline import games_before_rows
from whatwins.render.view import Chart, Column, Spec, Tables, TableView, counted_games, estimate
from whatwins.render.views import momentum_behaviour, momentum_checks
from whatwins.render.views.shared import GAMES, PLAYER, TERM
from whatwins.result import Result
from whatwins.studies.momentum.chess.luck import PLAYING_ON
from whatwins.studies.momentum.settings import LUCK
from whatwins.studies.momentum.verdict import Outcome, Reason, could_show
from whatwins.studies.momentum.words import CHESS, Nouns, whose_games

FIT = Column("fit")
CHANGE = estimate("points", "Chance of winning", "+z.1f", "points_", "percentage points")
OWN_CHANGE = estimate("estimate", "Chance of winning", "+z.1f", unit="percentage points")

_GROUP_NAMES = ("cohort", "subset")
_GROUPS = tuple(map(Column, _GROUP_NAMES))
_ELO = Column("elo", format="+z.0f")
_SIZE = (estimate("points", "", "+z.1f", "points_"), _ELO)
_P_VALUE = Column("p_value", "p", ".2g")
_TERMS = (FIT, TERM, estimate("estimate"), Column("r_hat", "R-hat", ".2f"), Column("ess", "ESS", ",.0f"))
_PLAYERS_TERMS = (FIT, PLAYER, TERM, GAMES, estimate("estimate"))
_PAIRS, _LAG = Column("pairs", "Pairs of games"), Column("lag", "Games after the win", "d")

_POINTS_NOTE = "Points are percentage points in the chance of winning, after a win rather than a loss."
_EVEN_GAME_NOTE = "Points are percentage points in the chance of winning an otherwise even game."
_BARS_NOTE = "Thick bars hold 66% of the posterior and thin bars 95%."
_MODELS_NOTE = (
    "The paper model, by Gee, Seese, Curley and Ward, makes no allowance for form. The adjusted model allows "
    "for form that lasts a session, and the strict model for quicker changes too."
)
_IF_BALANCED = "They mean nothing where the pool fails a test of balance, or the results do not agree."
_SOME_BY_CHANCE = "Among this many intervals, one or two can exclude zero by chance."

_CLAIMS = {"none": "no effect", "too-few": "cannot tell"}
_TESTS = {"last_surprise": "last result", "session_form": "session's form", "recent_form": "recent form"}
_BY_RESULTS = {
    "with_form": "form and all",
    "less_lasting_form": "less form that lasts",
    "less_fading_form": "less form that fades, too",
}
_LUCK_BY = {"break": "the break before the next game", "rating": "rating", "speed": "speed"}
_GLOBAL_TERMS = {
    "mu_beta": ("mean-effect", "Mean effect of earlier results (mu_beta)", "Log odds"),
    "gamma_colour": ("colour", "White against Black (gamma_colour)", "Log odds"),
    "gamma_rating": ("rating", "Rating gap (gamma_rating)", "Log odds per rating point"),
    "tau_beta": ("spread", "Spread of the effect between players (tau_beta)", "Log odds"),
}
_FEWEST_IN_HISTOGRAM = 5
_MOST_PLOTTED = 300


def _without_a_second_verdict(players: pd.DataFrame) -> pd.DataFrame:
    """For one player, the change in win probability would be the verdict's figure on a scale a little off."""
    if players["player"].nunique() > 1:
        return players
    return players[players["term"] != "win_probability_change"]


def _has_verdicts(tables: Tables) -> bool:
    return bool((tables["verdict"]["reason_code"] != Reason.MODELS_NOT_ASKED).any())


def _overall(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.filter(_GROUP_NAMES).isna().all(axis=1)]


def _luck_holds(tables: Tables) -> bool:
    """Whether all the games together give an estimate, pass the tests of balance, and are borne out."""
    balance = _overall(tables["balance"])
    fails = ((balance["games"] == "pool") & (balance["outcome"] == Outcome.FAILS)).any()
    fails |= (_overall(tables["luck_results"])["outcome"] == Outcome.FAILS).any()
    return bool(_overall(tables["lags"])["points"].notna().any() and not fails)


def _luck_can_tell(tables: Tables) -> bool:
    """Where games are too few, many rough figures would only invite picking one that excludes zero."""
    if not _luck_holds(tables):
        return False
    is_effect = tables["verdict"]["reason_code"].iloc[0] == Reason.LUCK_SHOWS_EFFECT
    return is_effect or could_show(_overall(tables["lags"])["std_error"].iloc[0])


_NEEDED = Column("games_needed", "Needed", ",d")

TABLES = {
    "verdict": TableView(
        "The verdict",
        (*_GROUPS, Column("history"), Column("claim", shown_as=_CLAIMS), Column("model"), *_SIZE, _NEEDED),
        f"{_POINTS_NOTE} Needed is how many results in all give an 80% chance of showing an effect of "
        "--effect-size, which by default is 5 points in chess and 10 in other contests.",
        terminal_rows=12,
        # The first row is the answer above it.
        in_terminal=lambda tables: len(tables["verdict"]) > 1 and _has_verdicts(tables),
    ),
    "lags": TableView(
        "The luck of the pairing: what a win causes",
        (*_GROUPS, _LAG, _PAIRS, *_SIZE),
        f"{_POINTS_NOTE} {_IF_BALANCED} {_SOME_BY_CHANCE}",
        terminal_rows=10,
        in_terminal=_luck_can_tell,
    ),
    "balance": TableView(
        "Is the pairing really luck?",
        (
            *_GROUPS,
            GAMES,
            Column("test", "Against the", shown_as=_TESTS),
            Column("pairs", "Pairings"),
            Column("statistic", "Standard errors", "+z.1f"),
            Column("outcome"),
        ),
        "An opponent who is easier by luck says nothing about how the player was doing before. Only the "
        "pool's games are used; those of tournaments are tested for comparison.",
        terminal_rows=6,
        in_terminal=lambda tables: bool(tables["balance"]["statistic"].notna().any()),
    ),
    "luck_results": TableView(
        "Do the results bear the pairing out?",
        (
            *_GROUPS,
            Column("measure", "What a win foretells", shown_as=_BY_RESULTS),
            *_SIZE,
            Column("outcome"),
        ),
        f"{_POINTS_NOTE} If the win itself does it, the results show it too. If a hard game tells on the "
        "next one whoever wins it, they do not. The outcome is that of the three together. "
        f"{_SOME_BY_CHANCE}",
        terminal_rows=3,
        in_terminal=lambda tables: bool(_overall(tables["luck_results"])["outcome"].notna().any()),
    ),
    "luck_groups": TableView(
        "What a win causes in the next game, by rating, speed and break",
        (*_GROUPS, Column("by"), Column("group"), _PAIRS, *_SIZE, Column("balanced")),
        f"{_POINTS_NOTE} {_IF_BALANCED} {_SOME_BY_CHANCE} A break runs from the end of one game to the "
        "start of the next.",
        prepare=lambda groups: groups[groups["pairs"] > 0],
    ),
    "luck_outcomes": TableView(
        "What else a win causes",
        (
            *_GROUPS,
            Column("outcome", shown_as={PLAYING_ON: "playing on, as caused by a win"}),
            Column("pairs", "Games"),
            estimate("estimate", "Change", "+z.1f"),
            Column("unit"),
        ),
        f"Changes are after a win rather than a loss. {_IF_BALANCED} The other models' table "
        '"Playing on" answers another question: how often a session goes on after each result, whatever '
        "the cause.",
    ),
    "differences": TableView(
        "Differences between the groups: the second minus the first",
        (Column("first"), Column("second"), Column("paired"), *_SIZE, _P_VALUE),
        "Paired groups are compared within the players whom they share.",
        terminal_rows=6,
    ),
    "pairing": TableView(
        "The next opponent, after a win rather than a loss",
        (
            *_GROUPS,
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
        _TERMS,
        "A term is blank where it cannot be estimated, as a population's cannot from one player.",
    ),
    "comparison": TableView(
        "One earlier win in place of a loss",
        (FIT, Column("players"), GAMES, *_SIZE, Column("method")),
        _EVEN_GAME_NOTE,
        terminal_rows=24,
    ),
    "players": TableView(
        "Each player",
        _PLAYERS_TERMS,
        "alpha and beta are in log odds. The change in win probability is at equal ratings, averaged over "
        "colours, for one earlier result changed from a loss to a win.",
        prepare=_without_a_second_verdict,
    ),
    "own_effects": TableView(
        "Players' own effects, in percentage points",
        (
            FIT,
            Column("players"),
            Column("percentile_5", "Nine in ten", "+z.1f", upper="percentile_95"),
            estimate("spread", "Standard deviation", ".1f", "spread_"),
            Column("discovered", "Show one alone", ",.0f"),
        ),
        "The last column counts those whose own games show an effect; at most 5% of them should be false. "
        "Only the strict model counts them, as the others take form for an effect.",
    ),
    "discoveries": TableView(
        "Players whose own games show an effect",
        (FIT, PLAYER, GAMES, Column("points", format="+z.1f"), _P_VALUE),
        "These figures are not shrunk, and were picked for being large, so they overstate.",
    ),
    "controls": TableView(
        "Controls of the adjusted and the strict model",
        _TERMS,
        "Where gamma_berserk appears, it is only a control: it is not what berserk is worth.",
    ),
    "contrasts": TableView(
        "Kinds of earlier result",
        (FIT, TERM, *_SIZE, Column("outcome", "Check")),
        _EVEN_GAME_NOTE,
    ),
    "player_contrasts": TableView("Kinds of earlier result, for each player, in log odds", _PLAYERS_TERMS),
    "player_slopes": TableView("Each player's own slopes, in log odds", _PLAYERS_TERMS),
    "held_out": TableView(
        "Each player's own slopes on held-out games",
        (
            FIT,
            GAMES,
            Column("plain", "Shared slopes", ",.1f"),
            Column("player_slopes", "Own slopes", ",.1f"),
            estimate("gain", "", "+.1f"),
        ),
        "Log scores of the last fifth of each player's games, from fits to the rest. Higher is better.",
    ),
    **momentum_behaviour.TABLES,
    **{name: replace(view, columns=_GROUPS + view.columns) for name, view in momentum_checks.TABLES.items()},
}


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    yield from verdict_chart(result)
    if "lags" in tables and _luck_can_tell(tables):
        yield from _luck_charts(result, _overall(tables["lags"]), _overall(tables["luck_groups"]))
    if "comparison" not in tables:
        return
    fits, effects = tables["comparison"], tables["effects"]
    colour = if_several(fits, Column("model"))
    title = "After a win rather than a loss, by each model"
    yield Chart("comparison", title, _sizes(fits, FIT, colour), _MODELS_NOTE, _of_fits(result, fits))
    yield from _for_each_group(tables, ["cohort"], partial(_player_charts, result))
    for term, (name, title, axis) in _GLOBAL_TERMS.items():
        rows = effects[effects["term"] == term]
        if rows["estimate"].notna().any():
            spec = intervals(rows, FIT, estimate("estimate", axis), inner=True, colour=colour)
            yield Chart(name, title, spec, _BARS_NOTE, _of_fits(result, rows.dropna(subset="estimate")))
    contrasts = tables.get("contrasts")
    if contrasts is not None and not contrasts["term"].str.startswith("earlier").all():
        spec = _sizes(contrasts, TERM, if_several(contrasts, FIT))
        note = "Winner and loser are against a draw; a result on time is against the same result otherwise."
        yield Chart("contrasts", "Kinds of earlier result", spec, note, _of_fits(result, contrasts))
    count = partial(_of_rows, result)
    yield from _for_each_group(tables, _GROUP_NAMES, partial(_check_charts, count))
    yield from momentum_behaviour.charts(tables, count)


def _check_charts(count: Callable[[int], str], tables: Tables) -> Iterator[Chart]:
    """Those that count no games of their own are of the first fit."""
    for chart in momentum_checks.charts(tables, count):
        yield replace(chart, games=chart.games or count(int(tables["comparison"]["games"].iloc[0])))


def _of_fits(result: Result, shown: pd.DataFrame) -> str:
    """The games behind a chart of the fits that are named in `shown`."""
    fits = result.tables["comparison"]
    rows = fits.loc[fits["fit"].isin(shown["fit"]), "games"]
    games = _of_rows(result, int(rows.max()))
    if rows.min() < rows.max():
        games = f"{rows.min():,} to {games}"
    return f"{games} in each fit" if len(rows) > 1 else games


def _of_rows(result: Result, rows: int) -> str:
    """A game between two focal players can count for each, and is then two rows."""
    return counted_games(result, rows, unit="game" if games_before_rows(result) == result.games else "row")


def _in_pairs(result: Result, pairs: int) -> str:
    return f"{pairs:,} pairs of {counted_games(result, pairs).partition(' ')[2]}"


def verdict_chart(result: Result, nouns: Nouns = CHESS) -> Iterator[Chart]:
    """The very intervals that the verdict's sentences give."""
    verdict = result.tables["verdict"]
    if verdict["points"].isna().all():
        return
    games, labels = f"{nouns.game}s", group_labels(verdict)
    if verdict["history"].nunique() > 1:
        labels = [f"{label}, last {length}" for label, length in zip(labels, verdict["history"], strict=True)]
    spec = _sizes(verdict.assign(group=labels), Column("group"), None, games)
    note, behind = "The bar is the 95% interval.", ""
    if pd.notna((overall := verdict.iloc[0])["points"]):
        note += f" The overall figure is from {whose_games(overall, nouns)}."
        behind = (_in_pairs if overall["model"] == LUCK else counted_games)(result, int(overall["games"]))
    yield Chart("verdict", "After a win rather than a loss", spec, note, behind)


def group_labels(table: pd.DataFrame) -> list[str]:
    """Each row's cohort and subset."""
    groups = table.filter(_GROUP_NAMES).fillna("").to_numpy()
    return [", ".join(filter(None, group)) or "Overall" for group in groups]


def if_several(table: pd.DataFrame, colour: Column) -> Column | None:
    """One value needs no colour."""
    return colour if table[colour.name].nunique() > 1 else None


def own_changes(players: pd.DataFrame) -> pd.DataFrame:
    """Each player's change in win probability, in percentage points."""
    changes = players[players["term"] == "win_probability_change"]
    return changes.assign(**(100 * changes[["estimate", "lower", "upper", "lower_66", "upper_66"]]))


def _for_each_group(
    tables: Tables, labels: Sequence[str], charts_of: Callable[[Tables], Iterator[Chart]]
) -> Iterator[Chart]:
    """The charts of each group's own rows, for charts that one group fills."""
    labels = [label for label in labels if label in tables["comparison"]]
    if not labels:
        yield from charts_of(tables)
        return
    for place, (_, group) in enumerate(tables["comparison"][labels].drop_duplicates().iterrows(), 1):
        own = {
            name: rows[(rows.reindex(columns=labels) == group).all(axis=1)] for name, rows in tables.items()
        }
        for chart in charts_of({name: rows for name, rows in own.items() if len(rows)}):
            yield replace(chart, name=f"{chart.name}-{place}", title=f"{chart.title}: {', '.join(group)}")


def _sizes(table: pd.DataFrame, label: Column, colour: Column | None, games: str = "games") -> Spec:
    return intervals(table, label, CHANGE, colour=colour, tips=[_ELO, Column("games", games.capitalize())])


def _player_charts(result: Result, tables: Tables) -> Iterator[Chart]:
    players = tables["players"]
    names = players["player"].unique()
    if len(names) == 1:
        return
    busiest, bars_note = players[players["player"].isin(names[:_MOST_PLOTTED])], _BARS_NOTE
    if len(names) > _MOST_PLOTTED:
        bars_note += f" These are the {_MOST_PLOTTED} players with most games; the table has them all."
    spec, games = _by_player(own_changes(busiest), OWN_CHANGE), _of_fits(result, players)
    yield Chart("players", "Each player, after a win rather than a loss", spec, bars_note, games)
    changes = own_changes(players)
    if changes["player"].nunique() >= _FEWEST_IN_HISTOGRAM:
        fit = changes["fit"].iloc[-1]
        of_fit = changes[changes["fit"] == fit]
        spread = histogram(of_fit["estimate"], OWN_CHANGE, "Players")
        note = "Each estimate is shrunk towards the mean, so the true effects vary more than these."
        title = f"How that varies between players ({fit})"
        yield Chart("players-histogram", title, spread, note, _of_fits(result, of_fit))
    spec = _by_player(busiest[busiest["term"] == "alpha"], estimate("estimate", "Log odds"))
    title = "Each player's edge at equal ratings, with Black (alpha)"
    yield Chart("players-alpha", title, spec, bars_note, games)


def _by_player(table: pd.DataFrame, value: Column) -> Spec:
    rank = table.groupby("player")["estimate"].transform("last")
    ordered = table.loc[rank.sort_values(ascending=False, kind="stable").index]
    return intervals(ordered, PLAYER, value, inner=True, colour=if_several(table, FIT), tips=[GAMES])


def _luck_charts(result: Result, lags: pd.DataFrame, groups: pd.DataFrame) -> Iterator[Chart]:
    spec = points(lags, replace(_LAG, order=list(lags["lag"])), CHANGE, tips=[_PAIRS])
    note = "A win rather than a loss, measured by the luck of meeting an easier or a harder opponent."
    title, pairs = "What a win causes in each later game of the session", int(lags["pairs"].iloc[0])
    behind = f"{_in_pairs(result, pairs)} for the next game, and fewer for later ones"
    yield Chart("luck-fading", title, spec, f"{note} {_SOME_BY_CHANCE}", behind)
    for by, words in _LUCK_BY.items():
        rows, label = groups[groups["by"] == by], Column("group", by.capitalize())
        rows, note = leave_out(rows, ~rows["balanced"], label, "the pairing is not luck")
        if rows["points"].count() > 1:
            title = f"What a win causes in the next game, by {words}"
            behind = _in_pairs(result, int(rows.dropna(subset="points")["pairs"].sum()))
            yield Chart(f"luck-by-{by}", title, intervals(rows, label, CHANGE, tips=[_PAIRS]), note, behind)
