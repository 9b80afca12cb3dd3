"""The values of positions, as the tree of `openings` gives them.

The tree takes the rating slope as known. Here its error widens each interval, since a filter may leave few
games, or only those in which White is much the stronger.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from whatwins.games.selection import Selection
from whatwins.rules.notation import read_line
from whatwins.rules.position_index import Visits, keys_along
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95
from whatwins.stats.small_logistic import Groups
from whatwins.studies.openings.missed_skill import MissedSkill
from whatwins.studies.openings.root import Root, games_from
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.openings.tree_counts import grouped, typical_gaps
from whatwins.studies.openings.tree_tables import elo_of, quoted_moves
from whatwins.studies.openings.values import BY_TWO_MOVES, fit_moves, usable_slope
from whatwins.studies.shared.regression.fitting import (
    OTHER,
    Formula,
    RegressionFit,
    Row,
    regress,
    wider_interval,
)
from whatwins.studies.shared.regression.rows import DRAW, GameRows, Rows

_SETTINGS = OpeningSettings(depth=2)
_FEWEST_GAMES_TO_FIT = _SETTINGS.min_games  # decided ones; with fewer, the tree has no move either
_ERROR_OF_THE_FORMULA = 0.3  # how far a pool's slope may be from the rating formula's, as a share of it


@dataclass(frozen=True)
class FittedMove:
    """A first move or a reply that `openings` fits: its `line`, the `key` of its position, and its `row`."""

    line: list[int]
    key: int
    row: Row


@dataclass(frozen=True)
class Model:
    """What the games as a whole say. The `slope` turns a rating gap into log odds."""

    slope: float = 1 / ELO_PER_LOG_ODDS
    slope_error: float = _ERROR_OF_THE_FORMULA / ELO_PER_LOG_ODDS
    skill: MissedSkill = field(default_factory=lambda: MissedSkill({}))
    moves: tuple[FittedMove, ...] = ()

    def values(self, keys: np.ndarray, visits: Visits, rows: Rows) -> Rows:
        """`elo` and its interval for each position. The gaps in `rows` include the missed skill."""
        points = rows["points"][visits.game]
        decided = points != DRAW
        position, game = visits.sought[decided].astype(np.int64), visits.game[decided]
        games = grouped(position, len(keys), rows["gap"][game], points[decided], self.slope)
        values = self._own_values(games)
        for place, (key, size) in enumerate(zip(keys.tolist(), games.sizes.tolist(), strict=True)):
            for move in self.moves:
                # A few games may come to its position by a longer way, which the tree does not merge.
                is_its_position = move.key == key and 2 * move.row["games"] > size
                if is_its_position or (
                    move.row["games"] == size and _all_begin(move.line, game[position == place], rows)
                ):
                    values[place] = move.row["elo"], *wider_interval(move.row)
                    break
        return dict(zip(("elo", "elo_lower", "elo_upper"), values.T, strict=True))

    def _own_values(self, games: Groups) -> np.ndarray:
        """(positions, 3): the value and the ends of its interval. A sweep's bound is widened too."""
        own, middle = elo_of(games), ELO_PER_LOG_ODDS * games.finite_estimate
        margin = Z_95 * ELO_PER_LOG_ODDS * self.slope_error * typical_gaps(games)
        lower = middle - np.hypot(middle - own.lower, margin)
        return np.column_stack([own.value, lower, middle + np.hypot(own.upper - middle, margin)])


def model_of_start(selection: Selection, root: Root) -> Model:
    """The fits of `openings`, for the games from one start."""
    games = games_from(root, selection, _SETTINGS)
    counts = games.count({"moves": BY_TWO_MOVES})["moves"]
    if counts["games"].sum() < _FEWEST_GAMES_TO_FIT:
        return Model()
    first_fit, effects, replies, _ = fit_moves(games, counts, root, _SETTINGS)
    skill = MissedSkill.of([*effects, *replies])
    moves = []
    for (first, term), row in quoted_moves(skill).items():
        if term not in ("rating", OTHER):
            line = read_line(f"{first or ''} {term}", root.variant, root.fen)
            along, _ = keys_along(root.variant, root.fen, line)
            moves.append(FittedMove(line, int(along[-1]), row))
    return replace(_with_slope_of(first_fit), skill=skill, moves=tuple(moves))


def model_of_all_starts(selection: Selection) -> Model:
    """Only the rating slope. One start among many has too few games for a slope of its own."""
    games = GameRows(selection, _SETTINGS.regression, [])
    if games.count({"all": Formula().grouping()})["all"]["games"].sum() < _FEWEST_GAMES_TO_FIT:
        return Model()
    return _with_slope_of(regress(games, {"all": Formula()})["all"])


def _with_slope_of(regression: RegressionFit) -> Model:
    slope = usable_slope(regression)
    if slope != regression.fit.estimate[0]:
        return Model()
    return Model(slope, float(regression.fit.std_error[0] * regression.widening[0]))


def _all_begin(line: list[int], games: np.ndarray, rows: Rows) -> bool:
    return all((rows[f"move_{ply}"][games] == move).all() for ply, move in enumerate(line))
