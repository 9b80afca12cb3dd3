"""Choose the best line: shrink each move towards its parent, stop where moves no longer differ, back up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.intercepts import Groups
from whatwins.stats.shrinkage import shrink
from whatwins.studies.openings.tree_counts import Shape
from whatwins.studies.shared.regression.effects import Z_95

# The chance that a tree in which no move matters goes beyond the first move.
FALSE_DEPTH_RATE = 0.1

_PRIOR_SCALES = np.array([0, 8, 16, 32, 64, 128, 256, 512]) / ELO_PER_LOG_ODDS
_SPREAD_OF_MOVES = 30 / ELO_PER_LOG_ODDS
_SPREAD_OF_SLOPE = 20 / ELO_PER_LOG_ODDS


@dataclass(frozen=True)
class Minimax:
    """For each node, in log odds from White's view: its `shrunk` value under usual play, and its `value`
    under best play. Only `shown` nodes are in the final tree; `best` marks each parent's best move."""

    shrunk: np.ndarray
    value: np.ndarray
    shown: np.ndarray
    best: np.ndarray
    moves_differ: np.ndarray

    @property
    def is_supported(self) -> bool:
        """Whether any choice in the tree rests on more than noise."""
        return bool((self.moves_differ & self.shown).any())

    def best_line(self, shape: Shape) -> list[int]:
        """Its nodes, without the root."""
        line = [0]
        for node in np.flatnonzero(self.best):
            if shape.parent[node] == line[-1]:
                line.append(int(node))
        return line[1:]


def solve(shape: Shape, games: Groups, white_first: bool) -> Minimax:
    mover = np.where((shape.depth % 2 == 0) == white_first, 1, -1)  # who moves next: +1 is White
    shrunk = _shrunk_values(shape, games, mover)
    evidence, needed = _evidence_that_moves_differ(shape, games)
    moves_differ = evidence > needed
    choosable = ~_rare_moves_are_better(shape, games, mover)
    choosable[0] = True

    value, best, opened = shrunk.copy(), np.zeros(len(shrunk), bool), moves_differ & choosable
    opened[0] = True
    for nodes in reversed(shape.levels()):
        parents = shape.parent[nodes]
        # Otherwise a move could win merely by being too rare for its refutation to show.
        loss = mover[parents] * (shrunk[nodes] - value[nodes])
        bar = np.where(choosable[nodes], needed[nodes], np.inf)
        unseen = _unseen_loss(parents, games.sizes[nodes], loss, evidence[nodes], bar)
        value[nodes] -= np.where(opened[nodes], 0, mover[parents] * unseen)
        np.maximum.at(evidence, parents, evidence[nodes] * opened[nodes])

        above_open = parents[opened[nodes]]
        opened[above_open] = choosable[above_open]
        nodes, parents = nodes[opened[parents]], parents[opened[parents]]
        ranked = np.lexsort((-games.sizes[nodes], -mover[parents] * value[nodes], parents))
        chosen = nodes[ranked[np.unique(parents[ranked], return_index=True)[1]]]
        best[chosen] = True
        value[shape.parent[chosen]] = value[chosen]

    shown = shape.depth == 0
    for nodes in shape.levels():
        shown[nodes] = (shown & opened)[shape.parent[nodes]]
    return Minimax(shrunk, value, shown, best & shown, moves_differ)


def _shrunk_values(shape: Shape, games: Groups, mover: np.ndarray) -> np.ndarray:
    shrunk = games.finite_estimate.copy()
    for nodes in shape.levels():
        shrunk[nodes] = shrunk[shape.parent[nodes]]
        nodes = nodes[games.sizes[nodes] > 0]
        level, parents = games[nodes], shape.parent[nodes]
        expected = shrunk[parents] + _popularity_effect(level, parents, shrunk[parents], mover[parents])
        surprise = level.finite_estimate - expected
        # An error from the likelihood ratio stays right for a move that wins every game; Wald's does not.
        deviance = level.deviance(expected)
        variance = np.divide(surprise**2, deviance, out=level.variance.copy(), where=deviance > 1)
        shrunk[nodes] = expected + shrink(surprise, np.sqrt(variance), _PRIOR_SCALES)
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


def _evidence_that_moves_differ(shape: Shape, games: Groups) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the largest z of one move against the rest, and the z needed among so many tests."""
    children, parents = np.arange(1, len(shape.parent)), shape.parent[1:]
    move, together = games[children], games.finite_estimate[parents]
    rest = games[parents] - move
    evidence = np.zeros(len(shape.parent))
    np.maximum.at(evidence, parents, np.sqrt(move.deviance(together) + rest.deviance(together)))
    # The rate is split among depths as 1/2, 1/6, 1/12 and so on, and within a depth by share of the games.
    depth = np.maximum(shape.depth, 1)
    rate = FALSE_DEPTH_RATE / (depth * (depth + 1)) * games.sizes / max(games.sizes[0], 1)
    tests = np.maximum(np.bincount(parents, minlength=len(evidence)), 1)
    return evidence, -ndtri(rate / tests / 2)


def _unseen_loss(
    parents: np.ndarray, games: np.ndarray, loss: np.ndarray, evidence: np.ndarray, needed: np.ndarray
) -> np.ndarray:
    """For the moves of one depth, what each should expect to lose to best play that its games cannot show.

    It is the mean `loss` of the moves from the same position, weighted by their games and by the chance
    that their `evidence` would have fallen short of what is `needed` in only as many games as this move has.
    """
    moves = pd.DataFrame({"parent": parents, "place": np.arange(len(parents))})[games > 0]
    pairs = moves.merge(moves, on="parent")
    move, sibling = pairs["place_x"].to_numpy(), pairs["place_y"].to_numpy()
    missed = ndtr(needed[move] - evidence[sibling] * np.sqrt(games[move] / games[sibling]))
    # Squared, or many rare moves, whose losses are as unseen as this one's, would outvote the well-known few.
    weight = missed * games[sibling] ** 2.0
    total, weights = (np.bincount(move, part, len(parents)) for part in (weight * loss[sibling], weight))
    return np.divide(total, weights, out=np.zeros(len(parents)), where=total > 0)


def _rare_moves_are_better(shape: Shape, games: Groups, mover: np.ndarray) -> np.ndarray:
    """Where the moves too rare to list clearly beat every listed one, no listed one is best play."""
    parents = shape.parent[1:]
    trials, successes = np.zeros_like(games.trials), np.zeros_like(games.successes)
    np.add.at(trials, parents, games.trials[1:])
    np.add.at(successes, parents, games.successes[1:])
    rare = games - Groups(trials, successes, games.offsets)
    lead = mover[parents] * (rare.finite_estimate[parents] - games.finite_estimate[1:])
    beaten = lead > Z_95 * np.sqrt(rare.variance[parents] + games.variance[1:])
    return np.bincount(parents[~beaten], minlength=len(successes)) == 0
