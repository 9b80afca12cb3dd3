"""Whether to approximate, and which players then stand for the rest where all cannot be held."""

import numpy as np

from whatwins.errors import UsageError
from whatwins.games.selection import Selection
from whatwins.studies.momentum.loading import rows_that_fit, sample_that_fits
from whatwins.studies.momentum.settings import APPROXIMATE, EXACT, MomentumSettings

MOST_ROWS_HELD = 500_000
# The sampler takes a few seconds a fit for this many rows. A longer career costs it no more than this one.
_QUICK_ROWS, _COSTLIEST_CAREER = 250_000, 6500
# What the fits keep of one player: in the approximation, and in each fit's tables.
_BYTES_PER_PLAYER, _BYTES_PER_PLAYER_AND_FIT = 1500, 1200


def approximates(
    selection: Selection, rows: np.ndarray, settings: MomentumSettings, exact_bytes: int
) -> bool:
    """For players with these `rows`, for each of whom the exact sampler's draws would take `exact_bytes`."""
    if settings.method == APPROXIMATE and len(rows) == 1 and not settings.has_groups:
        raise UsageError("--method approximate is for several players; one is quick to sample exactly.")
    if settings.method == EXACT or settings.needs_rows or len(rows) == 1:
        return False
    if rows.max() > (room := rows_that_fit(selection, settings.covariates)):
        # A bucket holds whole players. The exact sampler's loader cuts such a career, and says so.
        return False
    is_quick = np.minimum(rows, _COSTLIEST_CAREER).sum() <= _QUICK_ROWS
    draws_share = len(rows) * exact_bytes / selection.database.memory_bytes
    fits_in_memory = rows.sum() <= room * (1 - 2 * draws_share)
    return settings.method == APPROXIMATE or not (is_quick and fits_in_memory)


def players_that_fit(selection: Selection, players: int, settings: MomentumSettings) -> np.ndarray:
    """The places of all the players, or of a random part where even their summaries pass --memory."""
    fits = len(settings.fits) * max(1, len(settings.subsets))
    each = _BYTES_PER_PLAYER + _BYTES_PER_PLAYER_AND_FIT * fits
    return sample_that_fits(selection, np.full(players, each), selection.database.memory_bytes // 2)


def players_to_hold(selection: Selection, rows: np.ndarray, settings: MomentumSettings) -> np.ndarray:
    """The places of those whose games are loaded whole, for what is not done a bucket at a time."""
    return sample_that_fits(
        selection, rows, min(MOST_ROWS_HELD, rows_that_fit(selection, settings.covariates))
    )
