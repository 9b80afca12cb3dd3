"""The posts' regressions: first moves, the replies to each, and the best move against the best reply."""

import numpy as np
import pandas as pd

from whatwins.rules.uci import move_uci
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.logistic import SEPARATION
from whatwins.stats.tukey import compare, group_letters
from whatwins.studies.openings.root import BAND, Root
from whatwins.studies.shared.regression.effects import Z_95, effects_table
from whatwins.studies.shared.regression.fitting import OTHER, Factor, RegressionFit

BEST_REPLY_COLUMNS = [
    *("first", "first_san", "term", "san", "games", "white_score", "elo", "elo_lower", "elo_upper"),
    *("clustered_elo_lower", "clustered_elo_upper", "status", "wider_elo_lower", "wider_elo_upper"),
]


def commonest(counts: pd.DataFrame, column: str, most: int) -> Factor:
    """The commonest moves of a column; ties go by UCI."""
    games = counts.groupby(column)["games"].sum()
    ranked = sorted(games.index, key=lambda move: (-games[move], move_uci(int(move))))
    return Factor(column, {move_uci(int(move)): int(move) for move in ranked[:most]})


def move_values(
    regression: RegressionFit, counts: pd.DataFrame, root: Root, before: tuple[int, ...] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The effects of a fit by move, with Tukey's letters, and its table of comparisons.

    `counts` are the fitted games by move and `points`; `before` leads from the root to these moves.
    """
    factor = regression.model.factor
    assert factor is not None
    effects = effects_table(regression)
    names = {uci: root.san(*before, move) for uci, move in factor.levels.items()}
    effects.insert(1, "san", [names.get(term, term) for term in effects["term"]])
    points = (counts["games"] * counts["points"]).groupby(_terms(counts, factor)).sum()
    effects["white_score"] = effects["term"].map(points) / 2 / effects["games"]

    estimate = regression.fit.estimate[1:]
    classical = compare(estimate, regression.fit.covariance[1:, 1:])
    clustered = compare(estimate, regression.clustered[1:, 1:])
    effects["group"] = [None, *group_letters(estimate, classical.p_value)]
    # Clustered errors from few players can be too small, so a difference has to pass both tests.
    effects["clustered_group"] = [
        None,
        *group_letters(estimate, np.maximum(classical.p_value, clustered.p_value)),
    ]

    pairs = np.nonzero(np.triu(np.isfinite(classical.p_value)))
    moves = effects.iloc[1:]
    comparisons = pd.DataFrame(
        {
            "term": moves["term"].to_numpy()[pairs[0]],
            "san": moves["san"].to_numpy()[pairs[0]],
            "versus": moves["term"].to_numpy()[pairs[1]],
            "versus_san": moves["san"].to_numpy()[pairs[1]],
            "estimate": classical.difference[pairs],
            "std_error": classical.std_error[pairs],
            "elo": ELO_PER_LOG_ODDS * classical.difference[pairs],
            "wider_elo_margin": ELO_PER_LOG_ODDS
            * Z_95
            * np.fmax(classical.std_error, clustered.std_error)[pairs],
            "p_value": classical.p_value[pairs],
            "clustered_p_value": clustered.p_value[pairs],
        }
    )
    return effects, comparisons


def ranked_moves(effects: pd.DataFrame, for_white: bool, min_games: int) -> pd.DataFrame:
    """The named moves that have enough games, best first for one side. `other` is not a move.

    In one player's games only those count in which that player made the move.
    """
    games = effects.get("player_moves", effects["games"])
    moves = effects[~effects["term"].isin(["rating", OTHER]) & (games >= min_games)]
    # A move that won or lost every game has no finite value, but it does have a rank.
    unbeaten = moves["white_score"].map({0.0: -np.inf, 1.0: np.inf}).where(moves["status"] == SEPARATION)
    value = moves["elo"].fillna(unbeaten).dropna()
    return moves.loc[value.sort_values(ascending=not for_white, kind="stable").index]


def best_replies_table(
    replies: pd.DataFrame, effects: pd.DataFrame, root: Root, min_games: int
) -> pd.DataFrame:
    """The best reply to each first move; the first move that fares best against its reply comes first."""
    replies = replies[replies["first"].isin(ranked_moves(effects, True, min_games)["term"])]
    best = [
        place
        for _, of_first in replies.groupby("first", sort=False)
        for place in ranked_moves(of_first, not root.white_to_move, min_games).index[:1]
    ]
    table = ranked_moves(replies.loc[best], root.white_to_move, min_games)[BEST_REPLY_COLUMNS]
    return table.reset_index(drop=True).assign(best=np.arange(len(table)) == 0)


def first_moves_table(counts: pd.DataFrame, root: Root, top: int) -> pd.DataFrame:
    """From counts by `band` and `move_0`. `rating` is the lower end of the mover's band."""
    factor = commonest(counts, "move_0", top)
    terms = pd.Categorical(_terms(counts, factor), [*factor.levels, OTHER])
    games = counts["games"].groupby([counts["band"].astype(np.int64) * BAND, terms], observed=False).sum()
    table = games.rename_axis(["rating", "move"]).reset_index().astype({"move": str})
    names = {uci: root.san(move) for uci, move in factor.levels.items()}
    table.insert(2, "san", [names.get(move, move) for move in table["move"]])
    return table.assign(share=table["games"] / table.groupby("rating")["games"].transform("sum"))


def _terms(counts: pd.DataFrame, factor: Factor) -> pd.Series:
    names = {move: uci for uci, move in factor.levels.items()}
    return counts[factor.column].map(lambda move: names.get(move, OTHER))
