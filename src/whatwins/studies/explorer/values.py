"""The values of positions, as the tree of `openings` gives them."""

from dataclasses import dataclass, field

import numpy as np

from whatwins.games.selection import Selection
from whatwins.rules.notation import read_line
from whatwins.rules.position_index import Visits, keys_along
from whatwins.studies.openings.missed_skill import MissedSkill
from whatwins.studies.openings.root import Root, games_from
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.openings.tree_counts import grouped
from whatwins.studies.openings.tree_tables import quoted_moves, shown_elo
from whatwins.studies.openings.values import BY_TWO_MOVES, Slope, fit_moves, usable_slope
from whatwins.studies.shared.regression.fitting import (
    OTHER,
    Formula,
    Row,
    regress,
    wider_interval,
)
from whatwins.studies.shared.regression.rows import DRAW, GameRows, Rows

_SETTINGS = OpeningSettings(depth=2)
_FEWEST_GAMES_TO_FIT = _SETTINGS.min_games  # decided ones; with fewer, the tree has no move either


@dataclass(frozen=True)
class FittedMove:
    """A first move or a reply that `openings` fits: its `line`, the `key` of its position, and its `row`."""

    line: list[int]
    key: int
    row: Row


@dataclass(frozen=True)
class Model:
    """What the games as a whole say."""

    slope: Slope = field(default_factory=Slope)
    skill: MissedSkill = field(default_factory=lambda: MissedSkill({}))
    moves: tuple[FittedMove, ...] = ()

    def values(self, keys: np.ndarray, visits: Visits, rows: Rows) -> Rows:
        """`elo` and its interval for each position. The gaps in `rows` include the missed skill."""
        points = rows["points"][visits.game]
        decided = points != DRAW
        position, game = visits.sought[decided].astype(np.int64), visits.game[decided]
        games = grouped(position, len(keys), rows["gap"][game], points[decided], self.slope.value)
        own = shown_elo(games, self.slope)
        values = np.column_stack([own.value, own.lower, own.upper])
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
    return Model(usable_slope(first_fit), skill, tuple(moves))


def model_of_all_starts(selection: Selection) -> Model:
    """Only the rating slope. One start among many has too few games for a slope of its own."""
    games = GameRows(selection, _SETTINGS.regression, [])
    if games.count({"all": Formula().grouping()})["all"]["games"].sum() < _FEWEST_GAMES_TO_FIT:
        return Model()
    return Model(usable_slope(regress(games, {"all": Formula()})["all"]))


def _all_begin(line: list[int], games: np.ndarray, rows: Rows) -> bool:
    return all((rows[f"move_{ply}"][games] == move).all() for ply, move in enumerate(line))
