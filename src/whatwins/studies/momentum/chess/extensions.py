"""Questions that one slope on earlier results leaves open. Each adds columns to a regression."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.errors import DataError
from whatwins.games.histories import History
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Z_95
from whatwins.stats.runs import changes, place_in_run
from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.models import Regression, recent_share, varies
from whatwins.studies.momentum.tables import player_rows, terms_table, with_sizes

Fitter = Callable[[Regression], Fit]
Tables = dict[str, pd.DataFrame]

HELD_OUT_SHARE = 0.2

_PREDICTIVE_DRAWS = 200
# A player's own rating slope is fitted as a multiple of Elo's, which is the size that its prior expects.
_SLOPE_UNITS = {"colour": 1.0, "rating": LOG_ODDS_PER_ELO}


def winner_and_loser(history: History, regression: Regression, fit: Fitter) -> Tables:
    """A win and a loss, each against a draw; and a draw against the midpoint of the two.

    A draw comes at the same places in a session as they do, so warming up cannot pass for either effect.
    """
    drawn = recent_share(history, regression.model, history.score == 0.5)[regression.rows]
    if not varies(drawn):
        raise DataError("Winner and loser effects are each measured against a draw, and no game follows one.")

    def contrasts(slope: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
        half, draw = slope("beta") / 2, slope("draw")
        return {"winner": half - draw, "loser": -half - draw, "draw": draw}

    return _contrast_tables(fit(replace(regression, own={**regression.own, "draw": drawn})), contrasts)


def decided_on_time(history: History, regression: Regression, fit: Fitter) -> Tables:
    """A win on time against any other win, and a loss on time against any other loss."""
    if history.on_time is None:
        raise DataError("These games do not say how they ended, so results on time cannot be told apart.")
    columns = {
        term: recent_share(history, regression.model, history.on_time & (history.score == score))
        for term, score in (("win_on_time", 1), ("loss_on_time", 0))
    }
    columns = {
        term: share[regression.rows] for term, share in columns.items() if varies(share[regression.rows])
    }
    if not columns:
        raise DataError("No game follows one that is known to have been decided on time.")

    def contrasts(slope: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
        return {"not_on_time": slope("beta"), **{term: slope(term) for term in columns}}

    return _contrast_tables(fit(replace(regression, own={**regression.own, **columns})), contrasts)


def _contrast_tables(
    fit: Fit, contrasts: Callable[[Callable[[str], np.ndarray]], Mapping[str, np.ndarray]]
) -> Tables:
    length = fit.model.length
    return {
        "contrasts": with_sizes(terms_table(contrasts(lambda term: fit.typical(term) / length))),
        "player_contrasts": player_rows(fit, contrasts(lambda term: fit.of_players(term) / length)),
    }


def player_slopes(regression: Regression, fit: Fitter) -> Tables:
    """Each player's own colour and rating slopes, and whether they predict the last games better."""
    units = {term: unit for term, unit in _SLOPE_UNITS.items() if term in regression.common}
    if len(regression.names) == 1 or not units:
        raise DataError("Slopes for each player need several players, and colours or ratings that vary.")
    sloped = replace(
        regression,
        own={**regression.own, **{term: unit * regression.shared[term] for term, unit in units.items()}},
        shared={term: column for term, column in regression.shared.items() if term not in units},
    )
    games = np.bincount(regression.player)[regression.player]
    held_out = games - place_in_run(changes(regression.player)) <= HELD_OUT_SHARE * games
    if held_out.sum() < 2:
        raise DataError("The players have too few games to hold any out.")
    plain_scores, sloped_scores = (
        _log_scores(fit(candidate.take(~held_out)), candidate.take(held_out))
        for candidate in (regression, sloped)
    )
    gains = sloped_scores - plain_scores
    gain, error = gains.sum(), gains.std(ddof=1) * np.sqrt(len(gains))
    lower, upper = gain - Z_95 * error, gain + Z_95 * error
    scores = {"games": len(gains), "plain": plain_scores.sum(), "player_slopes": sloped_scores.sum()}
    whole = fit(sloped)
    return {
        "held_out": pd.DataFrame(
            [{**scores, "gain": gain, "std_error": error, "lower": lower, "upper": upper}]
        ),
        "player_slopes": player_rows(
            whole, {f"gamma_{term}": unit * whole.of_players(term) for term, unit in units.items()}
        ),
    }


def _log_scores(fit: Fit, games: Regression) -> np.ndarray:
    """The log of each outcome's posterior predictive probability."""
    draws = list(np.ndindex(fit.of_players("alpha").shape[:2]))
    draws = draws[:: max(1, len(draws) // _PREDICTIVE_DRAWS)]
    return np.log(sum(np.exp(fit.log_likelihood(games, *draw)) for draw in draws) / len(draws))
