"""White's chance in each playout, chosen so that the studies find what was planted.

Results are decided first. A playout with the chance f is then dealt to White's wins in proportion to f, and
to Black's in proportion to 1 - f. By Bayes's rule, whatever the moves say then adds to the rating gap's log
odds and leaves its slope alone. A playout that ends in a win has f of 0 or 1, so no result contradicts its
board.

Adding the planted values up would not plant them, because odds ratios shrink when other causes are averaged
over. So f is the logistic function of line and average material that satisfies the studies' likelihood
equations at the planted values.
"""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from whatwins.rules.board import ONGOING, WHITE_WINS
from whatwins.sources.simulation.book import Book
from whatwins.sources.simulation.library import Library
from whatwins.sources.simulation.planting import Planting
from whatwins.stats.glicko import SCALE

# Keeps the solution finite when the values cannot all be reached, and is otherwise too weak to matter.
_RIDGE = 0.005


def white_chances(library: Library, planting: Planting, book: Book, white_share: float) -> np.ndarray:
    """Chances that average `white_share`, and are 0 or 1 for games that end on the board.

    Adding up the planted values would not do: a line's odds would be diluted by the material that
    follows it, and a snapshot's by the rest of its game. So we take the chances of greatest entropy
    that satisfy the studies' own likelihood equations at the planted values.
    """
    playouts = library.playouts
    design = (playouts["line"][:, None] == np.arange(len(book.lines))).astype(float)
    terms = _at_share(book.elo[playouts["line"]] / SCALE, white_share)[:, None] * design
    if planting.piece_values:
        values = np.array([planting.piece_values.get(piece, 0) for piece in planting.terms]) / SCALE
        material = library.material - library.material.mean(axis=(0, 1), dtype=np.float32)
        by_material = _at_share(material @ values.astype(np.float32), white_share)
        design = np.column_stack([design, material.mean(axis=1)])
        terms = np.column_stack([terms, np.einsum("gs,gsk->gk", by_material, material) / material.shape[1]])
    chances = (playouts["outcome"] == WHITE_WINS).astype(float)
    is_open = playouts["outcome"] == ONGOING
    chances[is_open] = _matching(design[is_open], terms.sum(axis=0) - chances @ design)
    return chances


def _at_share(log_odds: np.ndarray, share: float) -> np.ndarray:
    """Chances with these differences in log odds, and this mean."""
    return expit(log_odds + brentq(lambda shift: expit(log_odds + shift).mean() - share, -200, 200))


def _matching(design: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Logistic chances p for which p @ design is `totals`."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = design @ weights
        value = np.logaddexp(0, log_odds).sum() - totals @ weights + _RIDGE * weights @ weights / 2
        return value, expit(log_odds) @ design - totals + _RIDGE * weights

    def curvature(weights: np.ndarray) -> np.ndarray:
        chances = expit(design @ weights)
        return (design.T * (chances * (1 - chances))) @ design + _RIDGE * np.eye(len(weights))

    best = minimize(loss, np.zeros(len(totals)), jac=True, hess=curvature, method="trust-exact", tol=1e-3)
    return expit(design @ best.x)
