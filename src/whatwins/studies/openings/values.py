"""The posts' regressions: first moves, the replies to each, and the best move against the best reply."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from whatwins.rules.board import move_uci
from whatwins.stats.discoveries import Comparisons, compare, confirmed, group_letters
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95, Estimate
from whatwins.stats.logistic import SEPARATION
from whatwins.stats.small_logistic import Groups
from whatwins.studies.openings.choosers import Choosers
from whatwins.studies.openings.missed_skill import added_variance
from whatwins.studies.openings.root import BAND, Root
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.openings.sweeps import sweep_bounds
from whatwins.studies.shared.regression.fitting import (
    OTHER,
    Factor,
    Formula,
    RegressionFit,
    Row,
    as_quoted,
    has_within,
    regress,
)
from whatwins.studies.shared.regression.rows import (
    FITTED,
    GameRows,
    Grouping,
    Rows,
    games_by,
    split,
    stacked,
    subset,
)
from whatwins.studies.shared.regression.within import with_within

BEST_REPLY_COLUMNS = [
    *("first", "first_san", "term", "san", "games", "white_score", "elo", "elo_lower", "elo_upper"),
    *("clustered_elo_lower", "clustered_elo_upper", "status", "wider_elo_lower", "wider_elo_upper"),
    *("within_elo", "within_lower", "within_upper", "within", "best"),
]
BY_TWO_MOVES = Grouping(("move_0", "move_1", "answered", "points"), FITTED)

_OF_THE_MOVE_ITSELF = ("term", "san", "group", "clustered_group")
_STEEPEST_SLOPE = 4  # times the rating formula's


class Slope(NamedTuple):
    """Turns a rating gap into log odds. By default it is the rating formula's, which a pool's may miss."""

    value: float = 1 / ELO_PER_LOG_ODDS
    error: float = 0.3 / ELO_PER_LOG_ODDS


class MoveValues(NamedTuple):
    """The fit by `first` move, with a row of `effects` for each term, and the same for the `replies`.

    Rows have Tukey's letters. `comparisons` has each pair of moves from one position.
    """

    first: RegressionFit
    effects: list[Row]
    replies: list[Row]
    comparisons: Rows


def fit_moves(games: GameRows, counts: Rows, root: Root, settings: OpeningSettings) -> MoveValues:
    """`counts` are BY_TWO_MOVES. Each fit is named by the moves before those that it values."""
    side = 0 if root.white_to_move else 1
    first_moves = _commonest(counts, "move_0", settings.top, side)
    models: dict[tuple[int, ...], Formula] = {(): Formula(factor=first_moves)}
    counts_after: dict[tuple[int, ...], Rows] = {(): counts}
    for move in first_moves.levels.values():
        after = subset(counts, counts["answered"] & (counts["move_0"] == move))
        if after["games"].sum() >= settings.min_games:
            factor = _commonest(after, "move_1", settings.reply_terms, 1 - side)
            models[move,] = Formula(factor=factor, where={"move_0": move, "answered": True})
            counts_after[move,] = after
    fits = with_within(games, regress(games, models))

    effects: list[Row] = []
    replies, comparisons = [], []
    for before, fit in fits.items():
        rows, pairs = _effects_and_comparisons(fit, counts_after[before], root, before)
        _bound_sweeps(rows[1:], fit, games)
        comparisons.append(pairs)
        if before:
            names = {"first": move_uci(*before), "first_san": root.san(*before)}
            (first,) = (effect for effect in effects if effect["term"] == names["first"])
            replies += [names | _after(first, row) for row in rows]
        else:
            effects = rows
    return MoveValues(fits[()], effects, replies, stacked(comparisons))


def _after(first: Row, reply: Row) -> Row:
    """A reply's value within players also leaves out the missed skill of those who chose the `first` move."""
    if reply["term"] != "rating" and reply["games"] == first["games"]:
        # The same games have one value, and the fit of all first moves knows the rating slope better.
        return reply | {name: value for name, value in first.items() if name not in _OF_THE_MOVE_ITSELF}
    if not (has_within(first) and has_within(reply)):
        return reply
    variance = ((reply["within_upper"] - reply["within_elo"]) / Z_95) ** 2 + added_variance(first)
    value = Estimate.normal(reply["within_elo"] + first["within_elo"] - first["elo"], np.sqrt(variance))
    return reply | value.named("within_elo", "within_")


def usable_slope(regression: RegressionFit) -> Slope:
    """The fitted slope, or the rating formula's where a handful of games gives none or a wild one."""
    slope = float(regression.fit.estimate[0])
    if abs(slope) * ELO_PER_LOG_ODDS <= _STEEPEST_SLOPE:
        return Slope(slope, float(regression.fit.std_error[0] * regression.widening[0]))
    return Slope()


def is_sweep(move: Row) -> bool:
    """Whether one side won all the fitted games with this move."""
    return move["status"] == SEPARATION and move["white_score"] in (0, 1)


def _bound_sweeps(moves: list[Row], regression: RegressionFit, games: GameRows) -> None:
    """Gives each sweep among a fit's `moves` the one end that its wider interval has."""
    if not any(map(is_sweep, moves)):
        return
    model = regression.model
    counts = games.count({"gaps": model.grouping()})["gaps"]
    trials = model.design(counts, np.arange(len(counts["gap"])))[:, 1:].T * counts["games"]
    groups = Groups(trials, trials @ counts["points"] / 2, usable_slope(regression).value * counts["gap"])
    for move, lower, upper in zip(moves, *sweep_bounds(groups), strict=True):
        if is_sweep(move):
            move.update(wider_elo_lower=lower, wider_elo_upper=upper)


def _commonest(counts: Rows, column: str, most: int, side: int = 0) -> Factor:
    """The commonest moves of a column; ties go by UCI."""
    games = games_by(counts, column)
    ranked = sorted(games, key=lambda move: (-games[move], move_uci(move)))
    return Factor(column, {move_uci(move): move for move in ranked[:most]}, side)


def _effects_and_comparisons(
    regression: RegressionFit, counts: Rows, root: Root, before: tuple[int, ...]
) -> tuple[list[Row], Rows]:
    """`counts` are the fitted games by move and `points`. `before` is the first move, in a fit of replies."""
    factor = regression.model.factor
    assert factor is not None
    terms, names = np.array([*factor.levels, OTHER], object), _names(factor, root, before)
    points = _by_term(counts, factor, counts["games"] * counts["points"])

    estimate = regression.fit.estimate[1:]
    classical = compare(estimate, regression.fit.covariance[1:, 1:])
    clustered = compare(estimate, regression.clustered[1:, 1:])
    letters = group_letters(estimate, classical.p_value)
    # Clustered errors from few players can be too small, so a difference has to pass both tests.
    within = _compared_within(regression)
    plain_p_value = np.maximum(classical.p_value, clustered.p_value)
    final_p_value = confirmed(plain_p_value, classical.difference, within)
    if not regression.quotes_within:  # so a difference has to show in the plain values too
        is_reversed = classical.difference * within.difference < 0
        final_p_value = np.where(is_reversed, 1, np.maximum(final_p_value, plain_p_value))
    rating, *moves = regression.effects_with_within()
    clustered_letters = group_letters(np.array([as_quoted(move)["elo"] for move in moves]), final_p_value)
    effects = [_move_row(rating, "rating", np.nan, None, None)]
    effects += map(_move_row, moves, names, points, letters, clustered_letters)

    pairs = one, other = np.nonzero(np.triu(np.isfinite(classical.p_value)))
    wider_error = np.fmax(classical.std_error, clustered.std_error)
    comparisons = {
        "first": np.full(len(one), move_uci(*before) if before else None, object),
        "first_san": np.full(len(one), root.san(*before) if before else None, object),
        "term": terms[one],
        "san": names[one],
        "versus": terms[other],
        "versus_san": names[other],
        "estimate": classical.difference[pairs],
        "std_error": classical.std_error[pairs],
        "elo": ELO_PER_LOG_ODDS * classical.difference[pairs],
        "wider_elo_margin": ELO_PER_LOG_ODDS * Z_95 * wider_error[pairs],
        "p_value": classical.p_value[pairs],
        "clustered_p_value": clustered.p_value[pairs],
        "within_elo": ELO_PER_LOG_ODDS * within.difference[pairs],
        "within_elo_margin": ELO_PER_LOG_ODDS * Z_95 * within.std_error[pairs],
        "final_p_value": final_p_value[pairs],
    }
    return effects, comparisons


def _compared_within(regression: RegressionFit) -> Comparisons:
    """With the wider of the two errors. All is NaN without a fit within players."""
    if (within := regression.within) is None:
        return Comparisons(*np.full((3, *regression.clustered[1:, 1:].shape), np.nan))
    classical, clustered = (
        compare(within.fit.estimate[1:], one[1:, 1:]) for one in (within.fit.covariance, within.clustered)
    )
    wider = np.fmax(classical.std_error, clustered.std_error)
    return Comparisons(classical.difference, wider, np.fmax(classical.p_value, clustered.p_value))


def _move_row(effect: Row, san: str, points: float, group: str | None, clustered_group: str | None) -> Row:
    return {
        "term": effect["term"],
        "san": san,
        **effect,
        "white_score": points / 2 / effect["games"] if effect["games"] else np.nan,
        "group": group,
        "clustered_group": clustered_group,
    }


def ranked_moves(effects: Iterable[Row], for_white: bool, min_games: int, *, own: bool) -> list[Row]:
    """The named moves that have enough games, best first for one side. `other` is not a move.

    With `own`, only those games count in which the main player made the move.
    """
    moves = [
        move
        for move in effects
        if move["term"] not in ("rating", OTHER)
        and move["player_moves" if own else "games"] >= min_games
        and not np.isnan(_value(move))
    ]
    return sorted(moves, key=_value, reverse=for_white)


def _value(move: Row) -> float:
    """A move that won or lost every game has no finite value, but it does have a rank."""
    if move["status"] == SEPARATION:
        return {0: -np.inf, 1: np.inf}.get(move["white_score"], np.nan)
    return as_quoted(move)["elo"]


def best_replies(
    replies: list[Row], effects: list[Row], root: Root, min_games: int, choosers: Choosers
) -> list[Row]:
    """The best reply to each first move; the first move that fares best against its reply comes first."""
    common = {move["term"] for move in ranked_moves(effects, True, min_games, own=choosers.first)}
    best = [
        reply
        for first, of_first in groupby(replies, itemgetter("first"))
        if first in common
        for reply in ranked_moves(of_first, not root.white_to_move, min_games, own=choosers.reply)[:1]
    ]
    ranked = ranked_moves(best, root.white_to_move, min_games, own=choosers.reply)
    return [reply | {"best": reply is ranked[0]} for reply in ranked]


def first_moves(counts: Rows, root: Root, top: int) -> list[Row]:
    """From counts by `band` and `move_0`. `rating` is the lower end of the mover's band."""
    factor = _commonest(counts, "move_0", top)
    terms, names = [*factor.levels, OTHER], _names(factor, root)
    rows = []
    for band, part in split(counts, counts["band"]):
        for move, san, games in zip(terms, names, _by_term(part, factor, part["games"]), strict=True):
            share = games / part["games"].sum()
            rows.append({"rating": band * BAND, "move": move, "san": san, "games": games, "share": share})
    return rows


def _names(factor: Factor, root: Root, before: tuple[int, ...] = ()) -> np.ndarray:
    return np.array([*(root.san(*before, move) for move in factor.levels.values()), OTHER], object)


def _by_term(counts: Rows, factor: Factor, values: np.ndarray) -> list[int]:
    """The sum of `values` for each of the factor's moves, and last for the others."""
    sums = [values[counts[factor.column] == move].sum() for move in factor.levels.values()]
    return [*sums, values.sum() - sum(sums)]
