"""Find the lines that are played often enough, and count the games through each by rating gap."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from whatwins.stats.intercepts import Groups
from whatwins.studies.openings.move_kernels import list_children, step_down
from whatwins.studies.openings.root import LOTS, NO_MOVE
from whatwins.studies.shared.regression.fitting import fitted_places
from whatwins.studies.shared.regression.rows import Block, GameRows
from whatwins.studies.shared.regression.settings import RegressionSettings

HOLD_OUT_ONE_IN = 3

# A game is shared between the two of these gaps that its own lies between, which keeps the mean exact.
_GAP_STEP = 40
_GAPS = np.arange(-1000, 1001, _GAP_STEP)
# Lines are found in a sample that holds this many games of the rarest, on average. Half as many will do.
_SAMPLED_GAMES_OF_A_LINE = 60


@dataclass(frozen=True)
class Shape:
    """Nodes in order of depth, the root first. Each has a `parent` and the `move` that leads to it."""

    parent: np.ndarray
    move: np.ndarray
    depth: np.ndarray

    def levels(self) -> list[np.ndarray]:
        """The nodes at each depth below the root."""
        return [np.flatnonzero(self.depth == depth) for depth in range(1, self.depth[-1] + 1)]

    def moves_to(self, node: int) -> list[int]:
        return [*self.moves_to(self.parent[node]), int(self.move[node])] if node else []


@dataclass(frozen=True)
class TreeCounts:
    """The games through each node: those that choose the moves, and those held out to score them."""

    shape: Shape
    choosing: Groups
    held_out: Groups


def count_tree(
    games: GameRows, depth: int, min_games: int, slope: float, settings: RegressionSettings
) -> TreeCounts:
    """`slope` turns a rating gap into log odds."""
    share = min(1, _SAMPLED_GAMES_OF_A_LINE / min_games)
    sample = np.hstack(list(games.map(partial(_sampled_moves, depth, share, settings))))
    shape = _frequent_lines(sample, min_games if share == 1 else _SAMPLED_GAMES_OF_A_LINE // 2)

    trials, successes = np.zeros((2, len(shape.move), len(_GAPS))), np.zeros((2, len(shape.move)))
    for block_trials, block_successes in games.map(partial(_count_by_last_node, shape, settings)):
        trials += block_trials
        successes += block_successes
    for nodes in reversed(shape.levels()):
        for counts in (*trials, *successes):
            np.add.at(counts, shape.parent[nodes], counts[nodes])

    trials /= _GAP_STEP  # whole numbers until now, so that the sums do not depend on the store's parts
    kept = np.rint(trials.sum(axis=(0, 2))) >= min_games
    kept[0] = True
    shape = Shape((np.cumsum(kept) - 1)[shape.parent[kept]], shape.move[kept], shape.depth[kept])
    halves = (Groups(trials[half, kept], successes[half, kept], slope * _GAPS) for half in range(2))
    return TreeCounts(shape, *halves)


def _sampled_moves(depth: int, share: float, settings: RegressionSettings, block: Block) -> np.ndarray:
    places = np.flatnonzero(block.rows["lot"] < share * LOTS)
    places = places[fitted_places(block.rows["points"][places], settings)]
    return np.array([block.rows[f"move_{ply}"][places] for ply in range(depth)])


def _frequent_lines(moves: np.ndarray, min_games: int) -> Shape:
    """`moves` (depth, games)."""
    edges = [np.zeros(1, np.int64)]
    playing, node = np.arange(moves.shape[1]), np.zeros(moves.shape[1], np.int64)
    for played in moves:
        edge_of_game, distinct = pd.factorize(node << 16 | played[playing], sort=True)
        frequent = (np.bincount(edge_of_game) >= min_games) & (distinct & 0xFFFF != NO_MOVE)
        going_on = frequent[edge_of_game]
        numbers = sum(map(len, edges)) + np.cumsum(frequent) - 1
        playing, node = playing[going_on], numbers[edge_of_game[going_on]]
        edges.append(distinct[frequent])
    edge = np.concatenate(edges)
    return Shape(edge >> 16, edge & 0xFFFF, np.repeat(np.arange(len(edges)), list(map(len, edges))))


def _count_by_last_node(
    shape: Shape, settings: RegressionSettings, block: Block
) -> tuple[np.ndarray, np.ndarray]:
    """Of the games that leave the tree at each node: trials (2, nodes, gaps), in units of one over
    the step between gaps, and successes (2, nodes)."""
    rows = block.rows
    fitted = fitted_places(rows["points"], settings)
    last_node = np.zeros(len(rows["points"]), np.int64)
    edges, children = shape.parent << 16 | shape.move, np.zeros(8 << len(shape.move).bit_length(), np.int32)
    list_children(children, edges)
    playing = fitted.copy()
    for ply in range(shape.depth[-1]):
        playing = playing[: step_down(children, edges, rows[f"move_{ply}"], playing, last_node)]

    groups = 2 * len(shape.move)
    group = (rows["lot"][fitted] % HOLD_OUT_ONE_IN == 0) * len(shape.move) + last_node[fitted]
    below, beyond = np.divmod(np.clip(rows["gap"][fitted], _GAPS[0], _GAPS[-1] - 1) - _GAPS[0], _GAP_STEP)
    cell = group * len(_GAPS) + below
    weights = np.concatenate([_GAP_STEP - beyond, beyond])
    trials = np.bincount(np.concatenate([cell, cell + 1]), weights, groups * len(_GAPS))
    successes = np.bincount(group, rows["points"][fitted], groups) / 2
    return trials.reshape(2, -1, len(_GAPS)), successes.reshape(2, -1)
