"""The solved tree as tables."""

import numpy as np
import pandas as pd

from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.studies.openings.minimax import Minimax
from whatwins.studies.openings.root import Root
from whatwins.studies.openings.tree_counts import TreeCounts
from whatwins.studies.shared.regression.effects import in_elo


def tree_tables(counts: TreeCounts, solved: Minimax, root: Root) -> dict[str, pd.DataFrame]:
    """`best_line`, and `tree`, which lists each line before its continuations, the commonest first."""
    tree = _nodes_table(counts, solved, root)
    line = np.array(solved.best_line(counts.shape), np.int64)
    columns = ["ply", "move", "san", "line", "games", "elo", "elo_lower", "elo_upper", "minimax_elo"]

    held_out, whole = counts.held_out[line], counts.held_out[np.zeros(1, np.int64)]
    # The root's games include the line's, so their difference varies less than the line's value does.
    gain_error = np.sqrt(np.maximum(held_out.variance - whole.variance, 0))
    best_line = tree.loc[line, columns].assign(
        held_out_games=held_out.sizes,
        **in_elo(held_out.estimate, np.sqrt(held_out.variance), "held_out_elo"),
        **in_elo(held_out.estimate - whole.estimate, gain_error, "gain"),
    )
    return {"best_line": best_line.reset_index(drop=True), "tree": tree.reset_index(drop=True)}


def _nodes_table(counts: TreeCounts, solved: Minimax, root: Root) -> pd.DataFrame:
    shape, nodes = counts.shape, np.flatnonzero(solved.shown)
    games = counts.choosing[nodes] + counts.held_out[nodes]
    lines = [shape.moves_to(node) for node in nodes.tolist()]
    positions = pd.DataFrame(map(root.position, lines), index=nodes)
    table = pd.DataFrame(
        {
            "line": [root.uci(line) for line in lines],
            "ply": len(root.line) + shape.depth[nodes],
            **positions[["move", "san", "fen"]],
            "games": games.sizes,
            "white_score": games.successes / games.sizes,
            **in_elo(games.estimate, np.sqrt(games.variance)),
            "shrunk_elo": ELO_PER_LOG_ODDS * solved.shrunk[nodes],
            "minimax_elo": ELO_PER_LOG_ODDS * solved.value[nodes],
            "best": solved.best[nodes],
        },
        index=nodes,
    )
    table["transposes_to"] = _commonest_line_to_each_position(table, positions["identity"])

    order: dict[int, tuple[tuple[int, int], ...]] = {0: ()}
    for node, size in zip(nodes[1:], games.sizes[1:], strict=True):
        order[node] = (*order[shape.parent[node]], (-size, shape.move[node]))
    return table.loc[sorted(order, key=order.__getitem__)]


def _commonest_line_to_each_position(tree: pd.DataFrame, identity: pd.Series) -> pd.Series:
    """Null for that line itself."""
    ranked = tree.sort_values(["games", "line"], ascending=[False, True])
    commonest = ranked["line"].groupby(identity).transform("first")
    return commonest.where(commonest != ranked["line"])
