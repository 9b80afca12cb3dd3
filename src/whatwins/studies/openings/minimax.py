"""Choose the best line: shrink each move towards its parent, stop where moves no longer differ, back up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from whatwins.rules.board import move_uci
from whatwins.rules.notation import describe_tree
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95
from whatwins.stats.shrinkage import shrink
from whatwins.stats.small_logistic import Groups
from whatwins.studies.openings.root import Root
from whatwins.studies.openings.tree_counts import TreeCounts, TreeShape
from whatwins.studies.shared.regression.fitting import in_elo
from whatwins.studies.shared.regression.rows import Rows, subset

# At most this often does a tree in which no move matters have its best line go beyond the first move.
FALSE_DEPTH_RATE = 0.1

_PRIOR_SCALES = np.array([0, 8, 16, 32, 64, 128, 256, 512]) / ELO_PER_LOG_ODDS
_SPREAD_OF_MOVES = 30 / ELO_PER_LOG_ODDS
_SPREAD_OF_SLOPE = 20 / ELO_PER_LOG_ODDS

_OF_THE_BEST_LINE = [
    *("ply", "move", "san", "line", "games", "elo", "elo_lower", "elo_upper"),
    *("minimax_elo", "best", "opening"),
]


@dataclass(frozen=True)
class Minimax:
    """For each node, in log odds from White's view: its `shrunk` value under usual play, and its `value`
    under best play. A move is `starred` when it beats others from its position, and the games show that
    the choice matters. `best_line` has the nodes of the best moves from the root, starred or not."""

    shrunk: np.ndarray
    value: np.ndarray
    starred: np.ndarray
    best_line: list[int]


def solve(tree: TreeCounts, white_first: bool, min_games: int) -> Minimax:
    """A move needs `min_games` to be best. In one player's games, that player must have made it so often."""
    shape = tree.shape
    mover = np.where((shape.depth % 2 == 0) == white_first, 1, -1)  # who moves next: +1 is White
    made = tree.move_games if tree.player_moves is None else tree.player_moves
    candidates = 1 + np.flatnonzero(made[1:] >= min_games)
    shrunk = _shrunk_values(shape, tree.choosing, mover)
    evidence, needed = _evidence_that_moves_differ(tree, candidates)
    choosable = ~_rare_moves_are_better(tree, candidates, mover)
    choosable[0] = True
    opened, evidence = _opened_positions(shape, candidates, choosable, evidence, needed)
    needed = np.where(choosable, needed, np.inf)

    value, starred, best_move = shrunk.copy(), np.zeros(len(shrunk), bool), {}
    for node in sorted({0, *np.flatnonzero(opened).tolist()}, reverse=True):
        moves = np.array([move for move in shape.children[node] if made[move] >= min_games])
        if not len(moves):
            continue
        after, side = shape.main[moves], mover[node]
        backed_up = np.where(opened[after], value[after], shrunk[after])
        # Otherwise a move could win merely by being too rare for its refutation to show.
        loss = side * (shrunk[after] - backed_up)
        unseen = _unseen_loss(tree.choosing.sizes[after], loss, evidence[after], needed[after])
        value[moves] = np.where(opened[after], backed_up, backed_up - side * unseen)
        best_move[node] = int(moves[np.argmax(side * value[moves])])
        value[node] = value[best_move[node]]
        starred[best_move[node]] = opened[node] and len(moves) > 1
    value = np.where(opened[shape.main], value[shape.main], value)

    line, position = [], 0
    while position in best_move:
        line.append(best_move[position])
        position = int(shape.main[line[-1]])
    return Minimax(shrunk, value, starred, line)


def _opened_positions(
    shape: TreeShape, candidates: np.ndarray, choosable: np.ndarray, evidence: np.ndarray, needed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where moves differ, there or further on; and the strongest evidence of that, there or further on."""
    opened, strongest = choosable & (evidence > needed), evidence.copy()
    for move in candidates[::-1].tolist():
        before, after = shape.parent[move], shape.main[move]
        if opened[after]:
            opened[before] = choosable[before]
            strongest[before] = max(strongest[before], strongest[after])
    return opened, strongest


def _shrunk_values(shape: TreeShape, games: Groups, mover: np.ndarray) -> np.ndarray:
    shrunk = games.finite_estimate.copy()
    for level in shape.levels():
        shrunk[level] = shrunk[shape.parent[level]]
        nodes = level[(games.sizes[level] > 0) & (shape.main[level] == level)]
        moves, parents = games[nodes], shape.parent[nodes]
        expected = shrunk[parents] + _popularity_effect(moves, parents, shrunk[parents], mover[parents])
        surprise = moves.finite_estimate - expected
        # An error from the likelihood ratio stays right for a move that wins every game; Wald's does not.
        deviance = moves.deviance(expected)
        variance = np.divide(surprise**2, deviance, out=moves.variance.copy(), where=deviance > 1)
        shrunk[nodes] = expected + shrink(surprise, np.sqrt(variance), _PRIOR_SCALES)
        shrunk[level] = shrunk[shape.main[level]]
    return shrunk


def _popularity_effect(
    moves: Groups, parents: np.ndarray, parent_value: np.ndarray, mover: np.ndarray
) -> np.ndarray:
    """Rare moves tend to be poor ones, which shrinking to the parent alone would flatter.

    A ridge regression on log popularity, centred so that each parent's moves still average to it.
    """
    log_games = np.log(moves.sizes)
    typical = (
        np.bincount(parents, moves.sizes * log_games)[parents] / np.bincount(parents, moves.sizes)[parents]
    )
    popularity = mover * (log_games - typical)
    weighted = popularity / (moves.variance + _SPREAD_OF_MOVES**2)
    slope = weighted @ (moves.finite_estimate - parent_value) / (weighted @ popularity + _SPREAD_OF_SLOPE**-2)
    return slope * popularity


def _evidence_that_moves_differ(tree: TreeCounts, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the largest z of one move against the rest, and the z needed among so many tests."""
    games, parents = tree.choosing, tree.shape.parent[candidates]
    move, together = tree.by_move[candidates], games.finite_estimate[parents]
    rest = games[parents] - move
    evidence = np.zeros(len(games.sizes))
    np.maximum.at(evidence, parents, np.sqrt(move.deviance(together) + rest.deviance(together)))
    # Below the root the rate is split among depths as 1/2, 1/6, 1/12 and so on, and within one by share of
    # the games. The root has another half of it.
    depth = np.maximum(tree.shape.depth, 1)
    rate = FALSE_DEPTH_RATE / (depth * (depth + 1)) * games.sizes / max(games.sizes[0], 1)
    tests = np.maximum(np.bincount(parents, minlength=len(evidence)), 1)
    return evidence, -ndtri(rate / tests / 2)


def _unseen_loss(games: np.ndarray, loss: np.ndarray, evidence: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """What each move from one position should expect to lose to best play that its games cannot show.

    It is the mean `loss` of those moves, weighted by their games and by the chance that their `evidence`
    would have fallen short of what is `needed` in only as many games as this move has.
    """
    games = np.maximum(games, 1)
    missed = ndtr(needed[:, None] - evidence * np.sqrt(games[:, None] / games))
    # Squared, or many rare moves, whose losses are as unseen as this one's, would outvote the well-known few.
    weights = missed * games**2.0
    total = weights @ loss
    return np.divide(total, weights.sum(axis=1), out=np.zeros(len(games)), where=total > 0)


def _rare_moves_are_better(tree: TreeCounts, candidates: np.ndarray, mover: np.ndarray) -> np.ndarray:
    """Where the moves too rare to be candidates clearly beat every one, no candidate is best play."""
    games, listed, parents = tree.choosing, tree.by_move[candidates], tree.shape.parent[candidates]
    trials, successes = np.zeros_like(games.trials), np.zeros_like(games.successes)
    np.add.at(trials, parents, listed.trials)
    np.add.at(successes, parents, listed.successes)
    rare = games - Groups(trials, successes, games.offsets)
    lead = mover[parents] * (rare.finite_estimate[parents] - games.finite_estimate[candidates])
    beaten = lead > Z_95 * np.sqrt(rare.variance[parents] + games.variance[candidates])
    return np.bincount(parents[~beaten], minlength=len(successes)) == 0


def tree_tables(counts: TreeCounts, solved: Minimax, root: Root) -> dict[str, pd.DataFrame]:
    """`best_line`, and `tree`, which lists each line before its continuations, the commonest first."""
    tree = _node_columns(counts, solved, root)
    line = np.array(solved.best_line, np.int64)
    moves = counts.shape.move[line].tolist()

    held_out, whole = counts.held_out[line], counts.held_out[np.zeros(1, np.int64)]
    # The root's games include the line's, so their difference varies less than the line's value does.
    gain_error = np.sqrt(np.maximum(held_out.variance - whole.variance, 0))
    best_line = {name: tree[name][line] for name in _OF_THE_BEST_LINE} | {
        "line": np.array([root.uci(moves[: ply + 1]) for ply in range(len(moves))], str),
        "held_out_games": held_out.sizes,
        **in_elo(held_out.estimate, np.sqrt(held_out.variance)).named("held_out_elo"),
        **in_elo(held_out.estimate - whole.estimate, gain_error).named("gain"),
    }
    return {
        "best_line": pd.DataFrame(best_line),
        "tree": pd.DataFrame(subset(tree, _depth_first(counts.shape))),
    }


def _node_columns(counts: TreeCounts, solved: Minimax, root: Root) -> Rows:
    shape, games = counts.shape, counts.choosing + counts.held_out
    parents, codes = shape.parent.tolist(), shape.move.tolist()
    moves = [move_uci(root.line[-1]) if root.line else None, *map(move_uci, codes[1:])]
    lines = [root.uci()]
    for parent, move in zip(parents[1:], moves[1:], strict=True):
        lines.append(f"{lines[parent]} {move}".lstrip())
    if root.pooled:
        san, fen = np.array([moves, [None] * len(moves)], object)
    else:
        san, fen = np.array(describe_tree(root.line, parents, codes, root.variant, root.fen), object).T
    texts = np.array(lines, object)
    table = {
        "line": texts,
        "ply": len(root.line) + shape.depth,
        "move": np.array(moves, object),
        "san": san,
        "fen": fen,
        "games": games.sizes,
        "white_score": games.successes / games.sizes,
        **in_elo(games.estimate, np.sqrt(games.variance)).named("elo"),
        "shrunk_elo": ELO_PER_LOG_ODDS * solved.shrunk,
        "minimax_elo": ELO_PER_LOG_ODDS * solved.value,
        "best": solved.starred,
        "transposes_to": np.where(shape.main == np.arange(len(lines)), np.array(None), texts[shape.main]),
        "move_games": counts.move_games,
        "continuations": np.array(list(map(len, shape.children)))[shape.main],
        "opening": counts.opening,
    }
    return table if counts.player_moves is None else table | {"player_moves": counts.player_moves}


def _depth_first(shape: TreeShape) -> np.ndarray:
    order, waiting = [], [0]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(shape.children[order[-1]])
    return np.array(order)
