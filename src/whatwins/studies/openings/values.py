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
from whatwins.studies.shared.regression.counting import Rows, distinct_rows, games_by, split, subset
from whatwins.studies.shared.regression.effects import Row, effects_of
from whatwins.studies.shared.regression.fitting import OTHER, Factor, RegressionFit, fitted_places
from whatwins.studies.shared.regression.rows import Block, GameRows
from whatwins.studies.shared.settings import RegressionSettings

BEST_REPLY_COLUMNS = [
    *("first", "first_san", "term", "san", "games", "white_score", "elo", "elo_lower", "elo_upper"),
    *("clustered_elo_lower", "clustered_elo_upper", "status", "wider_elo_lower", "wider_elo_upper"),
    "best",
]


class MoveValues(NamedTuple):
    """`effects` has a row for each term, with Tukey's letters. `comparisons` has each pair of moves."""

    effects: list[Row]
    comparisons: Rows


def commonest(counts: Rows, column: str, most: int) -> Factor:
    """The commonest moves of a column; ties go by UCI."""
    games = games_by(counts, column)
    ranked = sorted(games, key=lambda move: (-games[move], move_uci(move)))
    return Factor(column, {move_uci(move): move for move in ranked[:most]})


def move_values(
    regression: RegressionFit, counts: Rows, root: Root, before: tuple[int, ...] = ()
) -> MoveValues:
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

    rating, *moves = effects_of(regression)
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
    return MoveValues(effects, comparisons)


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
    factor = commonest(counts, "move_0", top)
    terms, names = [*factor.levels, OTHER], _names(factor, root)
    return [
        {
            "rating": band * BAND,
            "move": move,
            "san": san,
            "games": games,
            "share": games / part["games"].sum(),
        }
        for band, part in split(counts, counts["band"])
        for move, san, games in zip(terms, names, _by_term(part, factor, part["games"]), strict=True)
    ]


def _names(factor: Factor, root: Root, before: tuple[int, ...] = ()) -> np.ndarray:
    return np.array([*(root.san(*before, move) for move in factor.levels.values()), OTHER], object)


def _by_term(counts: Rows, factor: Factor, values: np.ndarray) -> list[int]:
    """The sum of `values` for each of the factor's moves, and last for the others."""
    sums = [values[counts[factor.column] == move].sum() for move in factor.levels.values()]
    return [*sums, values.sum() - sum(sums)]


def count_player_moves(
    effects: list[Row], replies: list[Row], games: GameRows, white_to_move: bool, settings: RegressionSettings
) -> None:
    """In one player's games, each row gains `player_moves`: the games in which that player made the move."""
    player = games.dominant_player
    if player is None:
        return
    own: Counter[tuple[str, ...]] = Counter()
    for part in games.map(partial(_own_moves, player.id, 0 if white_to_move else 1, settings)):
        for moved_first, move, reply, count in zip(
            *(column.tolist() for column in part.values()), strict=True
        ):
            own[tuple(map(move_uci, [move] if moved_first else [move, reply]))] += count
    for effect in effects:
        effect["player_moves"] = own[effect["term"],]
    for effect in replies:
        effect["player_moves"] = own[effect["first"], effect["term"]]


def _own_moves(player: int, side: int, settings: RegressionSettings, block: Block) -> Rows:
    rows, is_player = block.rows, (block.players == player)[block.sides]
    places = fitted_places(rows["points"], settings)
    moved_first = is_player[places, side]
    moves = {"moved_first": moved_first} | {name: rows[name][places] for name in ("move_0", "move_1")}
    replied = is_player[places, 1 - side] & rows["answered"][places]
    return distinct_rows(subset(moves, moved_first | replied))
