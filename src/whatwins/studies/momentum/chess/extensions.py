"""Questions that one slope for everyone leaves open: which results matter, and for which players."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from whatwins.errors import NoAnswerError
from whatwins.games.histories import History
from whatwins.stats.discoveries import discoveries
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Estimate, in_points
from whatwins.stats.hierarchical.approximation import Guess, reduce_players, unshrunk_effects
from whatwins.stats.hierarchical.design import scale_prior
from whatwins.stats.runs import changes, place_in_run
from whatwins.studies.momentum.fit import ApproximateFit, Fit
from whatwins.studies.momentum.models import Regression, recent_mean, varies
from whatwins.studies.momentum.tables import player_rows, players_differ, terms_table, with_sizes
from whatwins.studies.momentum.verdict import WORTH_CARING

Fitter = Callable[[Regression], Fit]
Tables = dict[str, pd.DataFrame]

HELD_OUT_SHARE = 0.2
FEWEST_PLAYERS = 10
FALSE_DISCOVERY_RATE = 0.05
PERCENTILES = (5, 25, 50, 75, 95)
# The other models take form for an effect, so no bound on false discoveries holds for them.
NAMING_MODEL = "strict"

_DISCOVERY_COLUMNS = ("discovered", "discovered_positive", "discovered_share", "false_discovery_rate")
_PREDICTIVE_SAMPLES = 200
# A player's own rating slope is fitted as a multiple of Elo's, which is the size that its prior expects.
_SLOPE_UNITS = {"colour": 1.0, "rating": LOG_ODDS_PER_ELO}


def winner_and_loser(history: History, regression: Regression, fit: Fitter) -> Tables:
    """A win and a loss, each against a draw; and a draw against the midpoint of the two.

    A draw comes at the same places in a session as they do, so warming up cannot pass for either effect.
    """
    drawn = recent_mean(history, regression.model, history.score == 0.5)[regression.rows]
    if not varies(drawn):
        raise NoAnswerError(
            "Winner and loser effects are each measured against a draw, and no game follows one."
        )

    def contrasts(slope: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
        half, draw = slope("beta") / 2, slope("draw")
        return {"winner": half - draw, "loser": -half - draw, "draw": draw}

    return _contrast_tables(fit(replace(regression, own={**regression.own, "draw": drawn})), contrasts)


def decided_on_time(history: History, regression: Regression, fit: Fitter) -> Tables:
    """A win on time against any other win, and a loss on time against any other loss."""
    if history.on_time is None:
        raise NoAnswerError("These games do not say how they ended, so results on time cannot be told apart.")
    columns = {}
    for term, score in (("win_on_time", 1), ("loss_on_time", 0)):
        share = recent_mean(history, regression.model, history.on_time & (history.score == score))
        if varies(share[regression.rows]):
            columns[term] = share[regression.rows]
    if not columns:
        raise NoAnswerError("No game follows one that is known to have been decided on time.")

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


def player_slopes(_: History, regression: Regression, fit: Fitter) -> Tables:
    """Each player's own colour and rating slopes, and whether they predict the last games better."""
    units = {term: unit for term, unit in _SLOPE_UNITS.items() if term in regression.common}
    if len(regression.names) == 1 or not units:
        raise NoAnswerError("Slopes for each player need several players, and colours or ratings that vary.")
    sloped = replace(
        regression,
        own={**regression.own, **{term: unit * regression.shared[term] for term, unit in units.items()}},
        shared={term: column for term, column in regression.shared.items() if term not in units},
    )
    games = np.bincount(regression.player)[regression.player]
    held_out = games - place_in_run(changes(regression.player)) <= HELD_OUT_SHARE * games
    if held_out.sum() < 2:
        raise NoAnswerError("The players have too few games to hold any out.")
    plain_scores, sloped_scores = (
        _log_scores(fit(candidate.take(~held_out)), candidate.take(held_out))
        for candidate in (regression, sloped)
    )
    gains = sloped_scores - plain_scores
    gain = Estimate.normal(gains.sum(), gains.std(ddof=1) * np.sqrt(len(gains)))
    scores = {"games": len(gains), "plain": plain_scores.sum(), "player_slopes": sloped_scores.sum()}
    whole = fit(sloped)
    return {
        "held_out": pd.DataFrame([scores | gain.columns()]).rename(columns={"estimate": "gain"}),
        "player_slopes": player_rows(
            whole, {f"gamma_{term}": unit * whole.of_players(term) for term, unit in units.items()}
        ),
    }


def _log_scores(fit: Fit, games: Regression) -> np.ndarray:
    """The log of each outcome's posterior predictive probability."""
    samples = list(np.ndindex(fit.of_players("alpha").shape[:2]))
    samples = samples[:: max(1, len(samples) // _PREDICTIVE_SAMPLES)]
    return np.log(sum(np.exp(fit.log_likelihood(games, *sample)) for sample in samples) / len(samples))


def own_effect_tables(fitted: Fit, regression: Regression) -> dict[str, pd.DataFrame]:
    """`own_effects` has one row, and `discoveries` one for each player who shows an effect.

    `regression` is read only for an exact fit.
    """
    if len(fitted.names) < FEWEST_PLAYERS:
        return {}
    row = {"players": len(fitted.names), **_distribution(fitted)}
    if fitted.model.name != NAMING_MODEL:
        return {"own_effects": pd.DataFrame([row | dict.fromkeys(_DISCOVERY_COLUMNS, np.nan)])}
    estimates, errors = (values / fitted.model.length for values in _unshrunk(fitted, regression))
    p_values = np.nan_to_num(2 * ndtr(-np.abs(estimates / errors)), nan=1)
    found = np.flatnonzero(discoveries(p_values, FALSE_DISCOVERY_RATE))
    found = found[np.argsort(p_values[found], kind="stable")]
    players = {
        "player": np.array(fitted.names, dtype=object)[found],
        "games": fitted.games[found],
        "estimate": estimates[found],
        "std_error": errors[found],
        "points": in_points(estimates[found]),
        "p_value": p_values[found],
    }
    counts = {
        "discovered": len(found),
        "discovered_positive": int((estimates[found] > 0).sum()),
        "discovered_share": len(found) / len(fitted.names),
        "false_discovery_rate": FALSE_DISCOVERY_RATE,
    }
    return {"own_effects": pd.DataFrame([row | counts]), "discoveries": pd.DataFrame(players)}


def _distribution(fitted: Fit) -> dict[str, float]:
    """Of the players' true effects, which vary more than their shrunk estimates and less than the rest."""
    length = fitted.model.length
    mean, spread = fitted.typical("beta") / length, fitted.posterior.scales[..., 1] / length
    large = ndtr((mean - WORTH_CARING) / spread) + ndtr((-WORTH_CARING - mean) / spread)
    row = {f"percentile_{at}": in_points((mean + ndtri(at / 100) * spread).mean()) for at in PERCENTILES}
    for name, samples in {"spread": in_points(spread), "large_share": large}.items():
        lower, upper = np.quantile(samples, [0.025, 0.975])
        row |= {name: samples.mean(), f"{name}_lower": lower, f"{name}_upper": upper}
    return row | {"players_differ": players_differ(fitted)}


def _unshrunk(fitted: Fit, regression: Regression) -> tuple[np.ndarray, np.ndarray]:
    """Shrunk effects would lend every player the population's."""
    if isinstance(fitted, ApproximateFit):
        return unshrunk_effects(fitted.approximation.peak.surrogate, fitted.approximation.guess, 1)
    posterior = fitted.posterior
    means, shared, scales, (rho,) = (
        samples.mean(axis=(0, 1))
        for samples in (posterior.means, posterior.shared, posterior.scales, posterior.correlations)
    )
    guess = Guess(means, scales[:, None] * np.linalg.cholesky([[1, rho], [rho, 1]]), shared)
    # The prior of the scales has no part in these.
    surrogate = reduce_players(regression.design(), guess, scale_prior("half-normal", 1))
    return unshrunk_effects(surrogate, guess, 1)
