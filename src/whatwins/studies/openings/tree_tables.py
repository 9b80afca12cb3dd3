"""The solved tree as tables."""

import numpy as np
import pandas as pd

from whatwins.rules.notation import describe_tree
from whatwins.rules.uci import move_uci
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.studies.openings.minimax import Minimax
from whatwins.studies.openings.root import Root
from whatwins.studies.openings.tree_counts import TreeCounts, TreeShape
from whatwins.studies.shared.regression.counting import Rows, subset
from whatwins.studies.shared.regression.effects import in_elo

_OF_THE_BEST_LINE = [
    *("ply", "move", "san", "line", "games", "elo", "elo_lower", "elo_upper"),
    *("minimax_elo", "best", "opening"),
]


def tree_tables(counts: TreeCounts, solved: Minimax, root: Root) -> dict[str, pd.DataFrame]:
    """`best_line`, and `tree`, which lists each line before its continuations, the commonest first."""
    tree = _nodes(counts, solved, root)
    line = np.array(solved.best_line, np.int64)
    moves = counts.shape.move[line].tolist()

    held_out, whole = counts.held_out[line], counts.held_out[np.zeros(1, np.int64)]
    # The root's games include the line's, so their difference varies less than the line's value does.
    gain_error = np.sqrt(np.maximum(held_out.variance - whole.variance, 0))
    best_line = {name: tree[name][line] for name in _OF_THE_BEST_LINE} | {
        "line": np.array([root.uci(moves[: ply + 1]) for ply in range(len(moves))], str),
        "held_out_games": held_out.sizes,
        **in_elo(held_out.estimate, np.sqrt(held_out.variance), "held_out_elo"),
        **in_elo(held_out.estimate - whole.estimate, gain_error, "gain"),
    }
    return {
        "best_line": pd.DataFrame(best_line),
        "tree": pd.DataFrame(subset(tree, _depth_first(counts.shape))),
    }


def _nodes(counts: TreeCounts, solved: Minimax, root: Root) -> Rows:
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
        **in_elo(games.estimate, np.sqrt(games.variance)),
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
