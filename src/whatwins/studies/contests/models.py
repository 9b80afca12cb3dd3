"""The momentum models for a league, where both sides of a contest have a history."""

from dataclasses import replace

import numpy as np

from whatwins.errors import DataError
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.tracking import Ratings
from whatwins.studies.contests.league import HOME, League
from whatwins.studies.momentum.covariates import mean_scores
from whatwins.studies.momentum.models import HISTORIES, Model, Regression, varies


def fitted_side(league: League) -> np.ndarray:
    """For each contest, 0 or 1: the side from which it enters the fit, once.

    Between two focal contestants a hash of the contest's place decides, whichever column they are in.
    """
    sides = league.schedule.sides
    coin = np.arange(len(sides), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(63)
    first_is_focal, second_is_focal = league.focal[sides].T
    either = coin.astype(bool) ^ (sides[:, 0] > sides[:, 1])
    return np.where(first_is_focal == second_is_focal, either, second_is_focal).astype(np.int64)


def rating_gap(league: League, ratings: Ratings) -> np.ndarray:
    """For the first side, in points: the table's own ratings if it has any."""
    given = league.given_ratings
    return ratings.gap / LOG_ODDS_PER_ELO if given is None else given[:, 0] - given[:, 1]


def league_regression(league: League, score: np.ndarray, ratings: Ratings, model: Model) -> Regression:
    """The other side's recent results are the shared term `opponent`. `rows` index the contests."""
    # Among the selected alone, an opponent's last result could be their last meeting with the focal side.
    history, side = league.history(score, ratings), fitted_side(league)
    history = replace(history, selected=league.known[history.game])
    contests = np.flatnonzero(league.outcomes(score, model.include_drawn))
    side = side[contests]
    own_rows, opponent_rows = league.rows[contests, side], league.rows[contests, 1 - side]
    recent = HISTORIES[model.name](history, model.length)
    if not len(contests) or not varies(recent[own_rows]):
        raise DataError(
            f"The {model.name} model needs decided contests that follow different results"
            + (" within --session-gap." if np.isfinite(league.session_gap) else ".")
        )

    def from_own_side(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: (1 - 2 * side) * column[contests] for name, column in columns.items()}

    edges = dict(zip(league.edge_names, league.schedule.edges.T, strict=True))
    measured = from_own_side({**edges, "rating": rating_gap(league, ratings)})
    adjusted = model.name == "adjusted"
    centres = np.full(len(league.names), 0.5) if adjusted else mean_scores(history)
    return Regression(
        model,
        names=tuple(np.array(league.names, object)[league.focal]),
        centres=centres[league.focal],
        rows=contests,
        player=(np.cumsum(league.focal) - 1)[history.player[own_rows]],
        outcome=history.score[own_rows],
        own={"alpha": np.ones(len(contests)), "beta": recent[own_rows]},
        shared={**measured, "opponent": recent[opponent_rows]},
        controls=from_own_side(league.controls(history, score - ratings.forecast)) if adjusted else {},
        # A table's columns come in any unit, and the prior must not shrink kilograms more than grams.
        units={name: float(np.sqrt(np.mean(column**2))) for name, column in measured.items() if name != HOME},
    )
