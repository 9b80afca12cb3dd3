"""How the tree's moves score in practice, in the form that is set beside the engine's values."""

from dataclasses import dataclass, replace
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
    """For each node, the games with its very move: all, or those of one `seat`. Values are White's.

    Games that reach the position by another move are left out, since their players had another choice.
    """

    groups: Groups
    elo: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    seat: Seat | None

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
        """One player's games are valued apart for each colour that they had. Otherwise a move would look
        good merely because they, and not their opponents, are the one to play it."""
        if player := self.games.dominant_player:
            seated = (self._counted(Seat(player.id, side)) for side in (0, 1))
            return [scores for scores in seated if scores.games[0]]
        # The same games have one value, which is the tree's.
        own, tree = self._counted(None), self.columns
        pairs = (tree["elo"], own.elo), (tree["elo_lower"], own.lower), (tree["elo_upper"], own.upper)
        elo, lower, upper = (np.where(own.games == tree["games"], *pair) for pair in pairs)
        return [replace(own, elo=elo, lower=lower, upper=upper)]

    def by_player(self, scores: Scores, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """White's points above those expected at each node, and their variance, summed by player.

        Each is (sides, nodes, clusters). In one player's games the one side is their opponents'.
        """
        sides = (1 - scores.seat.side,) if scores.seat else (0, 1)
        work = partial(
            self._visits(scores.seat, nodes).by_player, sides, scores.groups.finite_estimate[nodes]
        )
        residual, variance = sum(self.games.map(work), np.zeros((2, len(sides), len(nodes), _CLUSTERS)))
        return residual, variance

    def times_played(self, scores: Scores, node: int, move: int) -> float:
        """In how many of the node's games `move` came next, however few. NaN at the tree's last depth."""
        if (depth := self.tree.shape.depth[node]) == self.tree.paths.depth:
            return np.nan
        visits = self._visits(scores.seat, np.array([node]))
        return sum(self.games.map(partial(visits.with_move, depth, move)))

    def _counted(self, seat: Seat | None) -> Scores:
        nodes = np.arange(len(self.mover))
        counts = sum(self.games.map(self._visits(seat, nodes).by_gap), np.zeros((len(nodes), len(_GAPS) + 1)))
        groups = Groups(counts[:, :-1], counts[:, -1] / 2, self.slope * _GAPS)
        elo = elo_of(groups)
        value, lower, upper = map(np.asarray, (elo.value, elo.lower, elo.upper))
        return Scores(groups, value, lower, upper, seat)

    def _visits(self, seat: Seat | None, nodes: np.ndarray) -> "_Visits":
        # Within one seat, the player's own missed skill is the same for every move.
        return _Visits(self.tree.paths, nodes, seat, self.slope, MissedSkill({}) if seat else self.skill)


@dataclass(frozen=True)
class _Visits:
    """Sums over the games of a block that have the moves of some `nodes`."""

    paths: Paths
    nodes: np.ndarray
    seat: Seat | None
    slope: float
    skill: MissedSkill

    def by_gap(self, block: Block) -> np.ndarray:
        """(nodes, gaps + 1): the games at each gap, and last White's half-points."""
        game, place = self._in(block)
        gaps = np.clip(self.skill.gaps(block.rows, self.slope), _GAPS[0], _GAPS[-1])
        cell = place * len(_GAPS) + (gaps[game] - _GAPS[0] + _GAP_STEP // 2) // _GAP_STEP
        games = np.bincount(cell, minlength=len(self.nodes) * len(_GAPS)).reshape(-1, len(_GAPS))
        return np.column_stack([games, np.bincount(place, block.rows["points"][game], len(self.nodes))])

    def by_player(self, sides: tuple[int, ...], levels: np.ndarray, block: Block) -> np.ndarray:
        game, place = self._in(block)
        chance = chances(levels[place] + self.slope * self.skill.gaps(block.rows, self.slope)[game])
        clusters = (block.players % _CLUSTERS).astype(np.int64)
        cells = [place * _CLUSTERS + clusters[block.sides[game, side]] for side in sides]
        terms = block.rows["points"][game] / 2 - chance, chance * (1 - chance)
        sums = [np.bincount(cell, term, len(self.nodes) * _CLUSTERS) for term in terms for cell in cells]
        return np.reshape(sums, (2, len(sides), -1, _CLUSTERS))

    def with_move(self, ply: int, move: int, block: Block) -> int:
        game, _ = self._in(block)
        return int((block.rows[f"move_{ply}"][game] == move).sum())

    def _in(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        game, place = self.paths.visits(block, self.nodes)
        if self.seat is None:
            return game, place
        is_seated = block.players[block.sides[game, self.seat.side]] == self.seat.player
        return game[is_seated], place[is_seated]
