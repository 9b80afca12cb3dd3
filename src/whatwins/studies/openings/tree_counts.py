"""Find the positions that arise often enough, count the games through each by rating gap, and name them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.games.opening_names import opening_levels
from whatwins.stats.small_logistic import Groups, chances
from whatwins.studies.openings.missed_skill import MissedSkill
from whatwins.studies.openings.root import HASH_BUCKETS, NO_MOVE, Root
from whatwins.studies.shared.regression.rows import (
    DRAW,
    Block,
    GameRows,
    Rows,
    distinct_rows,
    stacked,
    subset,
)

HOLD_OUT_ONE_IN = 3

# A game is shared between the two of these gaps that its own lies between, which keeps the mean exact.
_GAP_STEP = 40
_GAPS = np.arange(-1000, 1001, _GAP_STEP)
# Positions are found in a sample with this many games of the rarest, on average. Half as many will do.
_SAMPLED_GAMES_OF_A_POSITION = 60
_ELSEWHERE = -1  # any position that is too rare for the tree

_LEAST_SHARE_OF_VOTES = 0.6


@dataclass(frozen=True)
class TreeShape:
    """A node is a `move` from the position of its `parent`. Nodes are in order of `depth`, the root first.

    Where several lead to one position, the commonest is the `main` node of each, and only it has children.
    """

    parent: np.ndarray
    move: np.ndarray
    depth: np.ndarray
    main: np.ndarray

    def levels(self) -> list[np.ndarray]:
        """The nodes at each depth below the root."""
        return [np.flatnonzero(self.depth == depth) for depth in range(1, self.depth[-1] + 1)]

    def moves_to(self, node: int) -> list[int]:
        """From the root."""
        return [*self.moves_to(self.parent[node]), int(self.move[node])] if node else []

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parent]
        for node, parent in enumerate(self.parent[1:].tolist(), 1):
            children[parent].append(node)
        return children


@dataclass(frozen=True)
class TreeCounts:
    """For each node, the games that reach its position by any order: those that are `choosing` the moves,
    and those `held_out` to score them. Of the games with its very move, `by_move` are those choosing,
    `move_games` counts all, and `player_moves` those in which the main player made it.

    Those are all fitted games. `draws` and `move_draws` count the drawn ones, fitted or not.
    """

    shape: TreeShape
    choosing: Groups
    held_out: Groups
    by_move: Groups
    move_games: np.ndarray
    draws: np.ndarray
    move_draws: np.ndarray
    player_moves: np.ndarray | None
    opening: np.ndarray
    paths: "Paths"


@dataclass(frozen=True)
class _Routes:
    """The steps by which sampled games came to frequent positions, of which 0 is the root.

    A step's key is `position << 16 | move`. It leads to a `target`, and adds its games to a `counter`.
    Steps from rare positions share counters. `counted` has each counter's depth, source, move and target.
    """

    keys: np.ndarray
    target: np.ndarray
    counter: np.ndarray
    counted: np.ndarray

    def follow(self, block: Block, depth: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each half-move, the games that are still on a route, and the counter of each one's step."""
        playing = np.arange(len(block.sides))
        position, step_of_key = np.zeros(len(playing), np.int64), pd.Index(self.keys)
        for ply in range(depth):
            step = step_of_key.get_indexer(position << 16 | block.rows[f"move_{ply}"][playing])
            goes_on = np.flatnonzero(step >= 0)
            playing, step = playing[goes_on], step[goes_on]
            position = self.target[step]
            yield playing, self.counter[step]


@dataclass(frozen=True)
class Paths:
    """Follows games through the tree again. `counters` has that of each node's move."""

    routes: _Routes
    depth: int
    counters: np.ndarray

    def visits(self, block: Block, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fitted games with the moves of these `nodes`, and for each the place of its node."""
        games = np.arange(len(block.sides))
        steps = [(games, np.zeros_like(games)), *self.routes.follow(block, self.depth)]
        game, counter = map(np.concatenate, zip(*steps, strict=True))
        place = pd.Index(self.counters[nodes]).get_indexer(pd.Index(counter))
        kept = (place >= 0) & block.rows["fitted"][game]
        return game[kept], place[kept]


class _StepCounts(NamedTuple):
    """For each counter. Of its two sets of games, the second is held out."""

    trials: np.ndarray  # (counters, 2, gaps), in which a game counts _GAP_STEP
    half_points: np.ndarray  # (counters, 2), White's
    player_moves: np.ndarray
    draws: np.ndarray

    @classmethod
    def total(cls, parts: Iterator["_StepCounts"]) -> "_StepCounts":
        first = next(parts)
        total = first._replace(trials=first.trials.astype(float))
        del first
        for part in parts:
            for so_far, more in zip(total, part, strict=True):
                so_far += more
        return total


def count_tree(
    games: GameRows, root: Root, depth: int, min_games: int, slope: float, skill: MissedSkill
) -> TreeCounts:
    """`slope` turns a rating gap into log odds."""
    routes, names = _routes_and_names(games, root, depth, min_games)
    player = games.dominant_player
    count = partial(
        _count_steps,
        routes,
        partial(skill.gaps, slope=slope),
        depth,
        player.id if player else None,
        root.white_to_move,
    )
    totals = _StepCounts.total(games.map(count))
    # These were whole numbers until now, so that the sums do not depend on the store's parts.
    trials, successes = np.divide(totals.trials, _GAP_STEP, out=totals.trials), totals.half_points / 2

    move_games, targets = np.rint(trials.sum(axis=(1, 2))).astype(np.int64), routes.counted[:, -1]
    distinct, position_of_step = np.unique(targets, return_inverse=True)
    in_position = [np.zeros((len(distinct), *counts.shape[1:])) for counts in (trials, successes)]
    for total, counts in zip(in_position, (trials, successes), strict=True):
        np.add.at(total, position_of_step, counts)
    is_common = np.bincount(position_of_step, move_games)[position_of_step] >= min_games
    shape, step = _shape(routes.counted, move_games, is_common & (move_games > 0))
    reached_trials, reached_successes = (total[position_of_step[step]] for total in in_position)
    offsets = slope * _GAPS
    return TreeCounts(
        shape,
        choosing=Groups(reached_trials[:, 0], reached_successes[:, 0], offsets),
        held_out=Groups(reached_trials[:, 1], reached_successes[:, 1], offsets),
        by_move=Groups(trials[step, 0], successes[step, 0], offsets),
        move_games=move_games[step],
        draws=np.bincount(position_of_step, totals.draws).astype(np.int64)[position_of_step[step]],
        move_draws=totals.draws[step],
        player_moves=totals.player_moves[step] if player else None,
        opening=np.array([names.get(position) for position in targets[step].tolist()]),
        paths=Paths(routes, depth, step),
    )


def _routes_and_names(
    games: GameRows, root: Root, depth: int, min_games: int
) -> tuple[_Routes, dict[int, str]]:
    """From a sample of the games. It is held whole, so each step takes one half-move of it at a time."""
    share = min(1, _SAMPLED_GAMES_OF_A_POSITION / min_games)
    moves, openings, fitted = map(np.hstack, zip(*games.map(partial(_sample, depth, share)), strict=True))
    positions = _numbered_positions(root.position_keys(moves), moves)
    is_frequent = _is_frequent(
        positions, fitted, min_games if share == 1 else _SAMPLED_GAMES_OF_A_POSITION // 2
    )
    routes = _routes(positions, moves, is_frequent)
    for reached in positions:
        reached *= is_frequent[reached] & fitted
    return routes, position_names(positions[1:], moves[1:], openings)


def _sample(depth: int, share: float, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Moves (depth, games), the games' openings, and whether they are fitted."""
    rows = block.rows
    places = np.flatnonzero(rows["hash_bucket"] < share * HASH_BUCKETS)
    moves = np.array([rows[f"move_{ply}"][places] for ply in range(depth)])
    # From a working file, each game comes with a copy of its opening's name.
    numbers, names = pd.factorize(rows["opening"][places])
    return moves, np.append(names, np.array([None]))[numbers], rows["fitted"][places]


def _numbered_positions(keys: list[np.ndarray], moves: np.ndarray) -> np.ndarray:
    """(depth + 1, games), from the root on. A game that is over has _ELSEWHERE. It uses up `keys`."""
    positions, numbered = np.zeros((len(moves) + 1, moves.shape[1]), np.int32), 1
    for ply, played in enumerate(moves, 1):
        # Sorted, so that the numbers do not depend on the order of the games.
        distinct, places = np.unique(keys.pop(0), return_inverse=True)
        positions[ply] = np.where(played == NO_MOVE, _ELSEWHERE, numbered + places)
        numbered += len(distinct)
    return positions


def _is_frequent(positions: np.ndarray, fitted: np.ndarray, min_games: int) -> np.ndarray:
    """By position, with a last entry for _ELSEWHERE."""
    is_frequent = np.zeros(positions.max(initial=0) + 2, bool)
    for reached in positions[1:]:
        distinct, games = np.unique(reached[fitted], return_counts=True)
        is_frequent[distinct] = games >= min_games
    is_frequent[[0, _ELSEWHERE]] = True, False
    return is_frequent


def _routes(positions: np.ndarray, moves: np.ndarray, is_frequent: np.ndarray) -> _Routes:
    on_the_way, by_ply = np.zeros(moves.shape[1], bool), []
    for ply in reversed(range(len(moves))):
        on_the_way |= is_frequent[positions[ply + 1]]
        keys = positions[ply, on_the_way].astype(np.int64) << 16 | moves[ply, on_the_way]
        firsts = pd.Series(keys).drop_duplicates().sort_values().index.to_numpy()
        by_ply.append((keys[firsts], positions[ply + 1, on_the_way][firsts], np.full(len(firsts), ply + 1)))
    keys, target, depth = map(np.concatenate, zip(*reversed(by_ply), strict=True))
    is_listed = is_frequent[keys >> 16] & is_frequent[target]
    steps = [
        depth,
        np.where(is_listed, keys >> 16, _ELSEWHERE),
        np.where(is_listed, keys & 0xFFFF, 0),
        np.where(is_frequent[target], target, _ELSEWHERE),
    ]
    to_the_root = (0, 0, 0, 0)
    counters = pd.DataFrame(np.vstack([to_the_root, np.transpose(steps)])).groupby([0, 1, 2, 3])
    counted = counters.size().index.to_frame().to_numpy()
    return _Routes(keys, target.astype(np.int64), counters.ngroup().to_numpy()[1:], counted)


def _count_steps(
    routes: _Routes,
    gaps: Callable[[Rows], np.ndarray],
    depth: int,
    player: int | None,
    white_first: bool,
    block: Block,
) -> _StepCounts:
    rows, counters = block.rows, len(routes.counted)
    gap, is_held_out = gaps(rows), rows["hash_bucket"] % HOLD_OUT_ONE_IN == 0
    trials, points = np.zeros((2 * counters, len(_GAPS)), np.int32), np.zeros(2 * counters)
    player_moves, draws = np.zeros((2, counters), np.int64)
    everyone = np.arange(len(block.sides))
    steps = chain([(everyone, np.zeros_like(everyone))], routes.follow(block, depth))
    for ply, (game, counter) in enumerate(steps):
        draws += np.bincount(counter[rows["points"][game] == DRAW], minlength=counters)
        fitted = rows["fitted"][game]
        game, counter = game[fitted], counter[fitted]
        half = 2 * counter + is_held_out[game]
        _add_trials(trials, half, gap[game])
        points += np.bincount(half, rows["points"][game], 2 * counters)
        if ply and player is not None:
            movers = block.players[block.sides[game, (ply + white_first) % 2]]
            player_moves += np.bincount(counter[movers == player], minlength=counters)
    return _StepCounts(trials.reshape(counters, 2, -1), points.reshape(counters, 2), player_moves, draws)


def _add_trials(trials: np.ndarray, group: np.ndarray, gaps: np.ndarray) -> None:
    """To `trials` (groups, gaps), in which a game counts _GAP_STEP, from each game's `group` and gap."""
    above_least = np.clip(gaps, _GAPS[0], _GAPS[-1] - 1).astype(np.int32) - int(_GAPS[0])
    below = above_least // _GAP_STEP
    cell, passed_up = group * len(_GAPS) + below, (above_least - below * _GAP_STEP).astype(trials.dtype)
    np.add.at(trials.reshape(-1), cell, _GAP_STEP - passed_up)
    np.add.at(trials.reshape(-1), cell + 1, passed_up)


def grouped(group: np.ndarray, groups: int, gaps: np.ndarray, points: np.ndarray, slope: float) -> Groups:
    """Games as the tree counts them, from each one's `group`, gap and `points`."""
    trials = np.zeros((groups, len(_GAPS)))
    _add_trials(trials, group, gaps)
    return Groups(trials / _GAP_STEP, np.bincount(group, points, groups) / 2, slope * _GAPS)


def typical_gaps(games: Groups) -> np.ndarray:
    """Of each group that the tree counts. Its value falls by this times any rise in the rating slope."""
    chance = chances(games.finite_estimate[:, None] + games.offsets)
    return (games.trials * chance * (1 - chance)) @ _GAPS * games.variance


def _shape(steps: np.ndarray, games: np.ndarray, is_common: np.ndarray) -> tuple[TreeShape, np.ndarray]:
    """The moves that lead from the root by `steps` whose target `is_common`, and each one's place there."""
    depths, sources, moves, _ = steps.T
    order = np.lexsort([moves, -games, depths])
    listed = order[((depths > 0) & (sources != _ELSEWHERE) & is_common)[order]]
    node_of_position, nodes = {0: 0}, [(0, 0, 0, 0, 0)]
    for step, (depth, source, move, target) in zip(listed.tolist(), steps[listed].tolist(), strict=True):
        if source in node_of_position:
            main = node_of_position.setdefault(target, len(nodes))
            nodes.append((node_of_position[source], move, depth, main, step))
    *columns, step_of_node = np.array(nodes).T
    return TreeShape(*columns), step_of_node


def position_names(positions: np.ndarray, next_moves: np.ndarray, openings: np.ndarray) -> dict[int, str]:
    """`positions` (depth, games) are 0 where no name is wanted, and `next_moves` have one row fewer.

    A game is named after the deepest known position that it reaches, so a position's own name is what the
    games through it share whichever move comes next. Each next move has one vote, split among its games.
    """
    levels = opening_levels(pd.Series(openings, dtype=object).value_counts().to_dict())
    names = pd.Index(sorted(name for name in levels if levels[name]), dtype=object)
    name_of_game = names.get_indexer(pd.Index(openings, dtype=object))
    by_ply = []
    for position, move in zip(positions, [*next_moves, np.zeros(len(openings), np.uint16)], strict=True):
        seen = {"position": position, "move": move, "name": name_of_game}
        by_ply.append(distinct_rows(subset(seen, (position > 0) & (name_of_game >= 0))))
    votes = pd.DataFrame(stacked(by_ply))
    if votes.empty:
        return {}
    votes["share"] = votes["games"] / votes.groupby(["position", "move"])["games"].transform("sum")
    votes["share"] /= votes.groupby("position")["share"].transform("sum")
    votes = votes.groupby(["position", "name"], as_index=False)[["share"]].sum()

    beginnings = pd.DataFrame(
        [(number, beginning) for number, name in enumerate(names) for beginning in levels[name]],
        columns=["name", "beginning"],
    )
    shares = votes.merge(beginnings).groupby(["position", "beginning"])["share"].sum()
    # Names that both have most of the votes begin alike, so the last in sorted order is the longest.
    return dict(shares.index[shares.round(9) > _LEAST_SHARE_OF_VOTES].tolist())
