"""How the tree's moves score in practice, in the form that is set beside the engine's values."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95
from whatwins.stats.small_logistic import Groups, chances
from whatwins.studies.openings.missed_skill import MissedSkill
from whatwins.studies.openings.root import Root
from whatwins.studies.openings.tree_counts import Paths, TreeCounts
from whatwins.studies.openings.tree_tables import elo_of
from whatwins.studies.shared.regression.rows import Block, GameRows, Rows

_GAP_STEP = 20
_GAPS = np.arange(-1000, 1001, _GAP_STEP)
# Players share this many clusters, which keeps the errors right and the memory small on any store.
_CLUSTERS = 1021


class Seat(NamedTuple):
    """The games in which this `player` had this `side`: 0 for White."""

    player: int
    side: int


@dataclass(frozen=True)
class Scores:
    """For each node, in all the games or in those of one `seat`. `elo` and its interval are White's, and
    `made` counts the games with the node's very move."""

    groups: Groups
    made: np.ndarray
    elo: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    seat: Seat | None = None

    @property
    def games(self) -> np.ndarray:
        return self.groups.sizes

    @cached_property
    def value(self) -> np.ndarray:
        """As `elo`, but a side that won every game concedes half of one."""
        return np.where(np.isnan(self.elo), ELO_PER_LOG_ODDS * self.groups.finite_estimate, self.elo)

    @cached_property
    def error(self) -> np.ndarray:
        return np.fmax(self.value - self.lower, self.upper - self.value) / Z_95


class PlayerSums(NamedTuple):
    """(nodes, clusters): White's points above those expected at the node, and their variance."""

    residual: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class Practice:
    """The games, and their tree with its `columns`. `slope` turns a rating gap into log odds."""

    games: GameRows
    root: Root
    tree: TreeCounts
    columns: Rows
    slope: float
    skill: MissedSkill
    min_games: int

    @cached_property
    def mover(self) -> np.ndarray:
        """Who made each node's move: +1 is White and -1 is Black."""
        return np.where((self.tree.shape.depth % 2 == 1) == self.root.white_to_move, 1, -1)

    @cached_property
    def scores(self) -> list[Scores]:
        """The tree's own values. One player's games are valued apart for each colour that they had, or a
        move would look good merely because they, and not their opponents, are the one to play it."""
        tree, player = self.tree, self.games.dominant_player
        if player is None or tree.player_moves is None:
            values = (self.columns[name] for name in ("elo", "elo_lower", "elo_upper"))
            return [Scores(tree.choosing + tree.held_out, tree.move_games, *values)]
        mains, place = np.unique(tree.shape.main, return_inverse=True)
        found = []
        for side in (0, 1):
            seat = Seat(player.id, side)
            counts = np.sum(list(self.games.map(partial(_count_by_gap, tree.paths, mains, seat))), 0)[place]
            groups = Groups(counts[:, :-1].astype(float), counts[:, -1] / 2, self.slope * _GAPS)
            is_own = self.mover == 1 - 2 * side
            made = np.where(is_own, tree.player_moves, tree.move_games - tree.player_moves)
            if groups.sizes[0]:
                elo = elo_of(groups)
                made = np.minimum(made, groups.sizes)
                found.append(Scores(groups, made, elo.value, elo.lower, elo.upper, seat))
        return found

    def by_player(self, scores: Scores, nodes: np.ndarray) -> PlayerSums:
        """For these main `nodes`, by who had the side that moved; in one player's games, by opponent."""
        seat, levels = scores.seat, scores.groups.finite_estimate[nodes]
        sides = np.full(len(nodes), 1 - seat.side) if seat else (1 - self.mover[nodes]) // 2
        skill = MissedSkill({}) if seat else self.skill
        parts = self.games.map(
            partial(_sum_by_player, self.tree.paths, nodes, seat, sides, levels, self.slope, skill)
        )
        return PlayerSums(*sum(parts, np.zeros((2, len(nodes), _CLUSTERS))))

    def times_played(self, scores: Scores, node: int, move: int) -> float:
        """In how many of the node's games `move` came next, however few. NaN at the tree's last depth."""
        shape = self.tree.shape
        if shape.depth[node] == self.tree.paths.depth:
            return np.nan
        nodes, column = shape.main[[node]], f"move_{shape.depth[node]}"
        return sum(self.games.map(partial(_count_move, self.tree.paths, nodes, scores.seat, column, move)))


def _visits(
    paths: Paths, nodes: np.ndarray, seat: Seat | None, block: Block
) -> tuple[np.ndarray, np.ndarray]:
    game, place = paths.visits(block, nodes)
    if seat is None:
        return game, place
    seated = block.players[block.sides[game, seat.side]] == seat.player
    return game[seated], place[seated]


def _count_by_gap(paths: Paths, nodes: np.ndarray, seat: Seat, block: Block) -> np.ndarray:
    """(nodes, gaps + 1): the games at each gap, and last White's half-points."""
    game, place = _visits(paths, nodes, seat, block)
    gap = (np.clip(block.rows["gap"][game], _GAPS[0], _GAPS[-1]) - _GAPS[0] + _GAP_STEP // 2) // _GAP_STEP
    games = np.bincount(place * len(_GAPS) + gap, minlength=len(nodes) * len(_GAPS))
    points = np.bincount(place, block.rows["points"][game], len(nodes))
    return np.column_stack([games.reshape(len(nodes), -1), points])


def _sum_by_player(
    paths: Paths,
    nodes: np.ndarray,
    seat: Seat | None,
    sides: np.ndarray,
    levels: np.ndarray,
    slope: float,
    skill: MissedSkill,
    block: Block,
) -> np.ndarray:
    game, place = _visits(paths, nodes, seat, block)
    chance = chances(levels[place] + slope * skill.gaps(block.rows, slope)[game])
    cell = place * _CLUSTERS + (block.players % _CLUSTERS).astype(np.int64)[block.sides[game, sides[place]]]
    terms = block.rows["points"][game] / 2 - chance, chance * (1 - chance)
    return np.array([np.bincount(cell, one, len(nodes) * _CLUSTERS).reshape(-1, _CLUSTERS) for one in terms])


def _count_move(
    paths: Paths, nodes: np.ndarray, seat: Seat | None, column: str, move: int, block: Block
) -> int:
    game, _ = _visits(paths, nodes, seat, block)
    return int((block.rows[column][game] == move).sum())
