"""The data of a hierarchical logistic regression."""

from dataclasses import dataclass

import numpy as np

from whatwins.compiling_ahead import SAMPLER, wait_for
from whatwins.errors import NoAnswerError, UsageError, one_of
from whatwins.stats.hierarchical.likelihood import Cells
from whatwins.stats.hierarchical.surrogate import ScalePrior
from whatwins.stats.runs import changes

PRIORS = ("half-normal", "inverse-gamma")

_LARGEST_COVARIATE = 1e15
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Design:
    """logit P(win) = `player_covariates` . (the player's effects) + `shared_covariates` . (shared effects).

    Attributes
    ----------
    player : (rows,) integers from 0, in any order
    player_covariates : (rows, K), with a column of ones for an intercept
    shared_covariates : (rows, P)
    outcome : (rows,) from 0 to 1; a draw may count one half
    free_mean : for each of the K effects, whether its population mean is estimated rather than 0
    players : how many there are, when the last of them may have no rows
    trials : (rows,) games that each row stands for, `outcome` being their mean; 1 by default
    """

    player: np.ndarray
    player_covariates: np.ndarray
    shared_covariates: np.ndarray
    outcome: np.ndarray
    free_mean: tuple[bool, ...]
    players: int | None = None
    trials: np.ndarray | None = None


def scale_prior(name: str, scale: float) -> ScalePrior:
    if not 0.001 <= scale <= 1000:
        raise UsageError(f"The scale of the priors must be from 0.001 to 1,000, not {scale!r}.")
    return ScalePrior(one_of("prior", name, PRIORS) == "inverse-gamma", float(scale))


def collapse(design: Design) -> Cells:
    """Merge a player's rows of equal covariates into binomial cells."""
    _validate(design)
    player = np.asarray(design.player, dtype=np.int64)
    columns = [*design.player_covariates.T, *design.shared_covariates.T]
    order = _order_with_equal_rows_together(player, columns)
    player = player[order]
    opens_cell = changes(player)
    for column in columns:
        opens_cell |= changes(column[order])
    firsts = np.flatnonzero(opens_cell)

    trials = np.ones(len(order)) if design.trials is None else design.trials[order].astype(float)
    wins = np.add.reduceat(trials * design.outcome[order], firsts)
    covariates = np.empty((len(columns), len(firsts)))
    for kept, column in zip(covariates, columns, strict=True):
        kept[:] = column[order[firsts]]
    return _cells(player[firsts], design.players, covariates, np.add.reduceat(trials, firsts), wins)


def as_cells(design: Design) -> Cells:
    """A cell for each row, where the rows are in order of player and are not worth merging."""
    _validate(design)
    trials = np.ones(len(design.player)) if design.trials is None else design.trials.astype(float)
    covariates = np.vstack([design.player_covariates.T, design.shared_covariates.T], dtype=float)
    return _cells(design.player, design.players, covariates, trials, trials * design.outcome)


def _cells(
    player: np.ndarray, players: int | None, covariates: np.ndarray, trials: np.ndarray, wins: np.ndarray
) -> Cells:
    wait_for(SAMPLER)  # every fit starts with its cells
    players = players or int(player.max()) + 1
    return Cells(
        covariates=np.ascontiguousarray(covariates),
        trials=trials,
        starts=np.searchsorted(player, np.arange(players + 1)),
        won_sums=np.column_stack([np.bincount(player, wins * column, players) for column in covariates]),
    )


def _order_with_equal_rows_together(player: np.ndarray, columns: list[np.ndarray]) -> np.ndarray:
    # One sort by a hash is much quicker than one by each column. A collision only leaves a cell split.
    half = np.uint64(32)
    mixed = np.zeros(len(player), np.uint64)
    for column in columns:
        mixed ^= np.asarray(column, dtype=np.float64).view(np.uint64)
        mixed ^= mixed >> half
        mixed *= _HASH_MULTIPLIER
    return np.argsort(player.astype(np.uint64) << half | mixed >> half)


def _validate(design: Design) -> None:
    rows = len(design.player)
    if rows == 0:
        raise NoAnswerError("There are no games to fit.")
    if not design.free_mean or design.player_covariates.shape != (rows, len(design.free_mean)):
        raise UsageError("player_covariates needs a row for each game and a column for each of free_mean.")
    if design.shared_covariates.ndim != 2 or len(design.shared_covariates) != rows:
        raise UsageError("shared_covariates needs a row for each game.")
    if design.outcome.shape != (rows,) or not ((design.outcome >= 0) & (design.outcome <= 1)).all():
        raise UsageError("Each game needs an outcome from 0 to 1.")
    if design.trials is not None and (design.trials.shape != (rows,) or not (design.trials >= 0).all()):
        raise UsageError("Each row needs a number of trials that is not negative.")
    if design.player.min() < 0 or (design.players is not None and design.player.max() >= design.players):
        raise UsageError("Players must be numbered from 0 to one less than their count.")
    for covariates in (design.player_covariates, design.shared_covariates):
        if not np.abs([covariates.min(initial=0), covariates.max(initial=0)]).max() < _LARGEST_COVARIATE:
            raise NoAnswerError(
                f"A covariate is missing, infinite or beyond {_LARGEST_COVARIATE:g} in some game."
            )
