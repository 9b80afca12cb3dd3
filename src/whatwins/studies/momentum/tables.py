"""A fit's draws as tidy tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from whatwins.stats.diagnostics import QUANTILES, summarise
from whatwins.stats.elo import LOG_ODDS_PER_ELO, in_points
from whatwins.studies.momentum.fit import ApproximateFit, Fit
from whatwins.studies.momentum.settings import APPROXIMATE, EXACT
from whatwins.studies.momentum.verdict import DETECTABLE

ESTIMATED = "estimated"
NOT_ESTIMABLE = "not estimable"

_PLAYERS_AT_ONCE = 250


def terms_table(draws: Mapping[str, np.ndarray | None]) -> pd.DataFrame:
    """A row for each term. Those without draws are marked as not estimable."""
    known = {term: values for term, values in draws.items() if values is not None}
    columns = {"term": list(draws), "estimate": np.full(len(draws), np.nan)}
    if known:
        summary = summarise(np.stack(list(known.values()), axis=-1))
        values = np.full((len(draws), summary.shape[1]), np.nan)
        values[[term in known for term in draws]] = summary.to_numpy()
        columns |= dict(zip(summary.columns, values.T, strict=True))
    estimates = np.asarray(columns["estimate"])
    is_correlation = [term.startswith("rho") for term in draws]
    columns["elo"] = np.where(is_correlation, np.nan, estimates / LOG_ODDS_PER_ELO)
    columns["status"] = np.where(np.isnan(estimates), NOT_ESTIMABLE, ESTIMATED)
    return pd.DataFrame(columns)


def players_table(fit: Fit) -> pd.DataFrame:
    """`alpha`, `beta` and `win_probability_change` of each player."""
    table = _normal_players(fit) if isinstance(fit, ApproximateFit) else _drawn_players(fit)
    table["elo"] = table["elo"].mask(table["term"] == "win_probability_change")
    return table


def _drawn_players(fit: Fit) -> pd.DataFrame:
    tables = []
    for first in range(0, len(fit.names), _PLAYERS_AT_ONCE):
        some = slice(first, first + _PLAYERS_AT_ONCE)
        draws = {term: fit.of_players(term)[..., some] for term in ("alpha", "beta")}
        draws["win_probability_change"] = fit.win_probability_change(some)
        tables.append(player_rows(fit, draws, some))
    return pd.concat(tables, ignore_index=True)


def _normal_players(fit: ApproximateFit) -> pd.DataFrame:
    """From each player's mean and covariance. The change in win probability is monotonic in `beta`."""
    means, covariances = fit.approximation.player_means.T, fit.approximation.player_covariances
    errors = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)).T
    colour = fit.gammas.get("colour")
    sides = [0.0] if colour is None else [0.0, colour.mean()]

    def terms_at(deviations: float) -> np.ndarray:
        """Each term that many standard deviations from its middle: (player, term)."""
        alpha, beta = means + deviations * errors
        alpha_given_beta = means[0] + deviations * covariances[:, 0, 1] / errors[1]
        step = beta / fit.model.length
        after_loss = alpha_given_beta - step * fit.centres
        change = np.mean(
            [expit(after_loss + step + side) - expit(after_loss + side) for side in sides], axis=0
        )
        return np.column_stack([alpha, beta, change])

    below, above = terms_at(-1).ravel(), terms_at(1).ravel()
    table = pd.DataFrame({"estimate": (below + above) / 2, "std_error": (above - below) / 2})
    table = table.assign(**{name: terms_at(ndtri(share)).ravel() for name, share in QUANTILES.items()})
    terms = ["alpha", "beta", "win_probability_change"]
    return _named(table.assign(r_hat=np.nan, ess=np.nan), fit, terms, slice(None))


def player_rows(fit: Fit, draws: Mapping[str, np.ndarray], players: slice = slice(None)) -> pd.DataFrame:
    """A row for each of `players` and each term, whose draws are (chain, draw, player)."""
    return _named(summarise(np.stack(list(draws.values()), axis=-1)), fit, list(draws), players)


def _named(table: pd.DataFrame, fit: Fit, terms: list[str], players: slice) -> pd.DataFrame:
    names = fit.names[players]
    table.insert(0, "player", np.repeat(np.array(names, dtype=object), len(terms)))
    table.insert(1, "term", terms * len(names))
    table.insert(2, "games", np.repeat(fit.games[players], len(terms)))
    return table.assign(elo=table["estimate"] / LOG_ODDS_PER_ELO)


def with_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """Adds, for effects in log odds, Elo and percentage points of an otherwise even game.

    `detectable_points` and `detectable_elo` are the smallest effect that such data show four times in five.
    """
    estimate, error, lower, upper = (
        table[name].to_numpy(float) for name in ("estimate", "std_error", "lower", "upper")
    )
    return table.assign(
        elo=estimate / LOG_ODDS_PER_ELO,
        points=in_points(estimate),
        points_lower=in_points(lower),
        points_upper=in_points(upper),
        detectable_points=in_points(DETECTABLE * error),
        detectable_elo=DETECTABLE * error / LOG_ODDS_PER_ELO,
    )


def headline_table(fit: Fit) -> pd.DataFrame:
    """One row: what one earlier win in place of a loss does for the typical, or the only, player."""
    row = with_sizes(terms_table({"one_result": fit.typical("beta") / fit.model.length}))
    row.insert(0, "players", len(fit.names))
    row.insert(1, "games", int(fit.games.sum()))
    method = APPROXIMATE if isinstance(fit, ApproximateFit) else EXACT
    return row.drop(columns=["term", "status"]).assign(method=method)
