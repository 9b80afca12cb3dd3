"""The posts' regressions: first moves, the replies to each, and the best move against the best reply."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from whatwins.rules.board import move_uci
from whatwins.stats.discoveries import compare, group_letters
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95
from whatwins.stats.logistic import SEPARATION
from whatwins.studies.openings.root import BAND, Root
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.shared.regression.fitting import OTHER, Factor, Formula, RegressionFit, Row, regress
from whatwins.studies.shared.regression.rows import (
    FITTED,
    Block,
    GameRows,
    Grouping,
    Rows,
    games_by,
    split,
    stacked,
    subset,
)

BEST_REPLY_COLUMNS = [
    *("first", "first_san", "term", "san", "games", "white_score", "elo", "elo_lower", "elo_upper"),
    *("clustered_elo_lower", "clustered_elo_upper", "status", "wider_elo_lower", "wider_elo_upper"),
    "best",
]
BY_TWO_MOVES = Grouping(("move_0", "move_1", "answered", "points"), FITTED)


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
    first_moves = _commonest(counts, "move_0", settings.top)
    models: dict[tuple[int, ...], Formula] = {(): Formula(factor=first_moves)}
    counts_after: dict[tuple[int, ...], Rows] = {(): counts}
    for move in first_moves.levels.values():
        after = subset(counts, counts["answered"] & (counts["move_0"] == move))
        if after["games"].sum() >= settings.min_games:
            factor = _commonest(after, "move_1", settings.reply_terms)
            models[move,] = Formula(factor=factor, where={"move_0": move, "answered": True})
            counts_after[move,] = after
    fits = regress(games, models)

    effects, replies, comparisons = [], [], []
    for before, fit in fits.items():
        rows, pairs = _effects_and_comparisons(fit, counts_after[before], root, before)
        comparisons.append(pairs)
        if before:
            names = {"first": move_uci(*before), "first_san": root.san(*before)}
            replies += [names | row for row in rows]
        else:
            effects = rows
    return MoveValues(fits[()], effects, replies, stacked(comparisons))


def _commonest(counts: Rows, column: str, most: int) -> Factor:
    """The commonest moves of a column; ties go by UCI."""
    games = games_by(counts, column)
    ranked = sorted(games, key=lambda move: (-games[move], move_uci(move)))
    return Factor(column, {move_uci(move): move for move in ranked[:most]})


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
    clustered_letters = group_letters(estimate, np.maximum(classical.p_value, clustered.p_value))

    rating, *moves = regression.effects()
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
    }
    return effects, comparisons


def _move_row(effect: Row, san: str, points: float, group: str | None, clustered_group: str | None) -> Row:
    return {
        "term": effect["term"],
        "san": san,
        **effect,
        "white_score": points / 2 / effect["games"] if effect["games"] else np.nan,
        "group": group,
        "clustered_group": clustered_group,
    }


def ranked_moves(effects: Iterable[Row], for_white: bool, min_games: int) -> list[Row]:
    """The named moves that have enough games, best first for one side. `other` is not a move.

    In one player's games only those count in which that player made the move.
    """
    moves = [
        move
        for move in effects
        if move["term"] not in ("rating", OTHER)
        and move["player_moves" if "player_moves" in move else "games"] >= min_games
        and not np.isnan(_value(move))
    ]
    return sorted(moves, key=_value, reverse=for_white)


def _value(move: Row) -> float:
    """A move that won or lost every game has no finite value, but it does have a rank."""
    if move["status"] == SEPARATION:
        return {0: -np.inf, 1: np.inf}.get(move["white_score"], np.nan)
    return move["elo"]


def best_replies(replies: list[Row], effects: list[Row], root: Root, min_games: int) -> list[Row]:
    """The best reply to each first move; the first move that fares best against its reply comes first."""
    common = {move["term"] for move in ranked_moves(effects, True, min_games)}
    best = [
        reply
        for first, of_first in groupby(replies, itemgetter("first"))
        if first in common
        for reply in ranked_moves(of_first, not root.white_to_move, min_games)[:1]
    ]
    ranked = ranked_moves(best, root.white_to_move, min_games)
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


def add_player_moves(effects: list[Row], replies: list[Row], games: GameRows, white_to_move: bool) -> None:
    """In one player's games, each row gains `player_moves`: the games in which that player made the move."""
    player = games.dominant_player
    if player is None:
        return
    own: Counter[tuple[str, ...]] = Counter()
    for part in games.map(partial(_own_moves, player.id, 0 if white_to_move else 1)):
        own += part
    for effect in effects:
        effect["player_moves"] = own[effect["term"],]
    for effect in replies:
        effect["player_moves"] = own[effect["first"], effect["term"]]


def _own_moves(player: int, side: int, block: Block) -> Counter[tuple[str, ...]]:
    """How often the player made each first move, and each reply to a first move."""
    rows, is_player = block.rows, (block.players == player)[block.sides]
    moved_first = rows["fitted"] & is_player[:, side]
    replied = rows["fitted"] & rows["answered"] & is_player[:, 1 - side] & ~moved_first
    lines = Counter[tuple[int, ...]](zip(rows["move_0"][moved_first].tolist()))
    lines.update(zip(rows["move_0"][replied].tolist(), rows["move_1"][replied].tolist(), strict=True))
    return Counter({tuple(map(move_uci, line)): games for line, games in lines.items()})
