"""The opening tree and its best line as tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.rules.board import ONGOING, move_uci
from whatwins.rules.notation import describe_line, describe_tree
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95, Estimate
from whatwins.stats.small_logistic import Groups
from whatwins.studies.openings.minimax import Minimax
from whatwins.studies.openings.missed_skill import MissedSkill
from whatwins.studies.openings.root import Root
from whatwins.studies.openings.sweeps import sweep_bounds
from whatwins.studies.openings.tree_counts import TreeCounts, TreeShape, typical_gaps
from whatwins.studies.openings.values import Slope
from whatwins.studies.shared.regression.fitting import Row, as_quoted, in_elo, wider_interval
from whatwins.studies.shared.regression.rows import Rows, subset

# Why a position has no continuations.
GAME_OVER, DEPTH_LIMIT, RARE_MOVES = "game over", "depth limit", "rare moves"

_OF_THE_BEST_LINE = [
    *("ply", "move", "san", "line", "games", "elo", "elo_lower", "elo_upper"),
    *("minimax_elo", "best", "opening"),
]


def tree_tables(
    tree: Rows, counts: TreeCounts, solved: Minimax, root: Root, skill: MissedSkill, slope: Slope
) -> dict[str, pd.DataFrame]:
    """`best_line`, and `tree`, which lists each line before its continuations, the commonest first."""
    line = np.array(solved.best_line, np.int64)
    moves = counts.shape.move[line].tolist()

    held_out, whole = counts.held_out[line], counts.held_out[np.zeros(1, np.int64)]
    doubt = np.array([skill.variance(moves[: ply + 1]) for ply in range(len(moves))])
    # The root's games include the line's, so their difference varies less than the line's value does.
    gain_error = np.sqrt(np.maximum(held_out.variance - whole.variance, 0) + doubt)
    best_line = {name: tree[name][line] for name in _OF_THE_BEST_LINE} | {
        "line": np.array([root.uci(moves[: ply + 1]) for ply in range(len(moves))], str),
        "held_out_games": held_out.sizes,
        **shown_elo(held_out, slope, doubt).named("held_out_elo"),
        **in_elo(held_out.estimate - whole.estimate, gain_error).named("gain"),
    }
    return {
        "best_line": pd.DataFrame(best_line),
        "tree": pd.DataFrame(subset(tree, _depth_first(counts.shape))),
    }


def node_columns(
    counts: TreeCounts, solved: Minimax, root: Root, depth: int, skill: MissedSkill, slope: Slope
) -> Rows:
    """The columns of `tree`, in the order of the nodes."""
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
    continuations = np.array(list(map(len, shape.children)))[shape.main]
    table = {
        "line": texts,
        "ply": len(root.line) + shape.depth,
        "move": np.array(moves, object),
        "san": san,
        "fen": fen,
        "games": games.sizes,
        "white_score": games.successes / games.sizes,
        **_values(counts, games, skill, slope),
        "shrunk_elo": ELO_PER_LOG_ODDS * solved.shrunk,
        "minimax_elo": ELO_PER_LOG_ODDS * solved.value,
        "best": solved.starred,
        "transposes_to": np.where(shape.main == np.arange(len(lines)), np.array(None), texts[shape.main]),
        "move_games": counts.move_games,
        "continuations": continuations,
        "opening": counts.opening,
        "draws": counts.draws,
        "move_draws": counts.move_draws,
        "ends": _why_lines_end(shape, continuations, root, depth),
    }
    return table if counts.player_moves is None else table | {"player_moves": counts.player_moves}


def elo_of(games: Groups, more_variance: np.ndarray | float = 0) -> Estimate:
    """A group that one side swept has only one end of its interval."""
    own, (least, most) = in_elo(games.estimate, np.sqrt(games.variance + more_variance)), sweep_bounds(games)
    return replace(own, lower=np.fmax(own.lower, least), upper=np.fmin(own.upper, most))


def shown_elo(games: Groups, slope: Slope, more_variance: np.ndarray | float = 0) -> Estimate:
    """As `elo_of`, with the doubt about the slope, which is large where one side is mostly the favourite."""
    own, middle = elo_of(games, more_variance), ELO_PER_LOG_ODDS * games.finite_estimate
    margin = Z_95 * ELO_PER_LOG_ODDS * slope.error * typical_gaps(games)
    below, above = np.hypot(middle - own.lower, margin), np.hypot(own.upper - middle, margin)
    return replace(own, lower=middle - below, upper=middle + above)


def quoted_moves(skill: MissedSkill) -> dict[tuple[str | None, str], Row]:
    """Those of the fitted first moves and replies that have a value or a bound, as sentences give them."""
    rows = {key: as_quoted(row) for key, row in skill.moves.items()}
    return {key: row for key, row in rows.items() if not np.isnan(wider_interval(row)).all()}


def _values(counts: TreeCounts, games: Groups, skill: MissedSkill, slope: Slope) -> Rows:
    """Each node's `elo` and interval. The same games have one value, so a node takes that quoted from the
    fitted row for its move, or its parent's if every game went its way."""
    shape, own = counts.shape, shown_elo(games, slope)
    values = np.column_stack([own.value, own.lower, own.upper])
    rows = quoted_moves(skill)
    for node, parent in enumerate(shape.parent[1:].tolist(), 1):
        row = None
        if shape.depth[node] <= 2:
            first = move_uci(shape.move[parent]) if parent else None
            row = rows.get((first, move_uci(shape.move[node])))
        if row and row["games"] == games.sizes[node]:
            values[node] = row["elo"], *wider_interval(row)
        elif games.sizes[parent] == counts.move_games[node] == games.sizes[node]:
            values[node] = values[parent]
    return dict(zip(("elo", "elo_lower", "elo_upper"), values.T, strict=True))


def _why_lines_end(shape: TreeShape, continuations: np.ndarray, root: Root, depth: int) -> np.ndarray:
    """None for a node that has continuations."""
    reasons = np.full(len(continuations), None, object)
    for node in np.flatnonzero(continuations == 0).tolist():
        line = [*root.line, *shape.moves_to(node)]
        if not root.pooled and describe_line(line, root.variant, root.fen).outcome != ONGOING:
            reasons[node] = GAME_OVER
        else:
            reasons[node] = DEPTH_LIMIT if shape.depth[node] == depth else RARE_MOVES
    return reasons


def _depth_first(shape: TreeShape) -> np.ndarray:
    order, waiting = [], [0]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(shape.children[order[-1]])
    return np.array(order)
