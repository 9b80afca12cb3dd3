"""Verdicts and fits as tidy tables."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whatwins.errors import UsageError
from whatwins.result import Found
from whatwins.stats.diagnostics import QUANTILES, has_not_mixed, mixing_warnings, summarise
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Estimate, in_points
from whatwins.stats.logistic import ESTIMATED
from whatwins.studies.momentum.fit import ApproximateFit, Fit, change_in_chance, estimable
from whatwins.studies.momentum.groups import Measured, with_labels
from whatwins.studies.momentum.models import Regression
from whatwins.studies.momentum.needed import games_needed
from whatwins.studies.momentum.settings import APPROXIMATE, EXACT, MomentumSettings
from whatwins.studies.momentum.verdict import Evidence, Verdict, check_outcome, detectable
from whatwins.studies.momentum.words import (
    CHESS,
    Nouns,
    lacks_games,
    needed_text,
    on_interval_short_of,
    reason_text,
)
from whatwins.text import joined

Labels = Mapping[str, Any]

NOT_ESTIMABLE = "not estimable"

_PLAYERS_AT_ONCE = 250
_MOST_LOG_LIKELIHOODS = 250_000_000  # 2 GB


def verdict_table(
    verdicts: Mapping[Evidence, Verdict], effect_size: float | None = None, nouns: Nouns = CHESS
) -> pd.DataFrame:
    """The overall verdict, which belongs to no group, comes first. `effect_size` is in percentage points."""
    rows = [_verdict_row(evidence, verdict, effect_size, nouns) for evidence, verdict in verdicts.items()]
    table = pd.DataFrame(rows).astype({"games_needed": "Int64", "players_needed": "Int64"})
    in_group = [bool(evidence.group) for evidence in verdicts]
    return table.iloc[np.argsort(in_group, kind="stable")].reset_index(drop=True)


def _verdict_row(
    evidence: Evidence, verdict: Verdict, effect_size: float | None, nouns: Nouns
) -> dict[str, Any]:
    estimate, names = verdict.estimate, evidence.players
    if (luck := evidence.luck) and verdict.is_by_luck:
        players, player, differ, games = luck.players, luck.player, False, luck.pairs
    else:
        players, player = len(names), names[0] if len(names) == 1 else None
        differ, games = evidence.players_differ, evidence.games
    reason, needed = reason_text(evidence, verdict), games_needed(evidence, verdict, effect_size)
    what_it_takes = ""
    if needed and (effect_size or (lacks_games(verdict) and not needed.is_met)):
        what_it_takes = joined(needed_text(needed, games, nouns), on_interval_short_of(needed, verdict))
    return {
        "history": evidence.history,
        **evidence.group,
        "claim": verdict.claim.value,
        **estimate.columns(),
        "model": verdict.model,
        "reason": reason,
        "reason_code": verdict.reason.value,
        **sizes(estimate.columns()),
        "detectable_points": in_points(detectable(estimate.std_error)),
        "players": players,
        "player": player,
        "players_differ": differ,
        "games": games,
        "effect_size": float(needed.points) if needed else np.nan,
        "games_needed": needed.games if needed else None,
        "players_needed": needed.players if needed else None,
        "what_it_takes": what_it_takes,
    }


def sizes(effects: Any) -> dict[str, Any]:
    """For a row or a table of effects in log odds: Elo, and percentage points of an otherwise even game."""
    return {
        "elo": effects["estimate"] * ELO_PER_LOG_ODDS,
        "points": in_points(effects["estimate"]),
        "points_lower": in_points(effects["lower"]),
        "points_upper": in_points(effects["upper"]),
    }


def with_sizes(effects: pd.DataFrame) -> pd.DataFrame:
    """Adds `sizes`, and the smallest effect that such data would show four times in five."""
    smallest = detectable(effects["std_error"])
    return effects.assign(
        **sizes(effects),
        detectable_points=in_points(smallest),
        detectable_elo=smallest * ELO_PER_LOG_ODDS,
    )


def estimates_table(label: str, estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """A row for each effect in log odds, named in the column `label`."""
    return with_sizes(pd.DataFrame([{label: name, **one.columns()} for name, one in estimates.items()]))


def checks_table(slopes: Mapping[str, Estimate]) -> pd.DataFrame:
    """Rows for `contrasts`, of slopes that should be zero."""
    outcomes = [check_outcome(slope).value for slope in slopes.values()]
    return estimates_table("term", slopes).assign(outcome=outcomes, status=ESTIMATED)


def of_fit(tables: dict[str, pd.DataFrame], labels: Labels) -> Found:
    """A fit's tables with its labels, and a warning where the chains have not mixed."""
    warnings = []
    sampled = [table for table in tables.values() if "term" in table and "r_hat" in table]
    if any(has_not_mixed(table).any() for table in sampled):
        terms = pd.concat(sampled)
        owners = (terms["player"] + "'s ").fillna("") if "player" in terms else ""
        warnings = [f"{labels['fit']}: {text}" for text in mixing_warnings(terms, owners + terms["term"])]
    return Found(with_labels(tables, labels), warnings=warnings)


def posterior_and_rows(
    fit: Fit, regression: Regression, about: Mapping[str, Any], labels: Labels, settings: MomentumSettings
) -> Measured:
    """The table `fitted_rows` is there only if it is asked for. `about` is for `Regression.as_frame`."""
    tables = {"fitted_rows": regression.as_frame(about)} if settings.fitted_rows else {}
    values = settings.posterior_draws * len(regression.rows)
    if settings.log_likelihood and values > _MOST_LOG_LIKELIHOODS:
        raise UsageError(
            f"--log-likelihood would hold {values:,} values, one for each sample and game, and the "
            f"limit is {_MOST_LOG_LIKELIHOODS:,}. Lower --posterior-draws, or select fewer games."
        )
    posterior = partial(fit.to_arviz, regression if settings.log_likelihood else None)
    return Measured(with_labels(tables, labels), posteriors={labels["fit"]: posterior})


def fit_tables(fit: Fit) -> dict[str, pd.DataFrame]:
    tables = {
        "effects": terms_table(fit.population()).assign(games=int(fit.games.sum())),
        "comparison": comparison_row(fit),
        "players": players_table(fit),
    }
    if adjustments := fit.adjustments():
        tables["controls"] = terms_table(adjustments)
    if isinstance(fit, ApproximateFit):
        # Its points are evenly spread, and are no chains.
        return {name: table.assign(r_hat=np.nan, ess=np.nan) for name, table in tables.items()}
    return tables


def comparison_row(fit: Fit) -> pd.DataFrame:
    """What one earlier win in place of a loss does for the typical, or the only, player."""
    row = with_sizes(terms_table({"one_result": fit.typical("beta") / fit.model.length}))
    row.insert(0, "players", len(fit.names))
    row.insert(1, "games", int(fit.games.sum()))
    method = APPROXIMATE if isinstance(fit, ApproximateFit) else EXACT
    return row.drop(columns=["term", "status"]).assign(method=method)


def with_estimate(comparison: pd.DataFrame, normal: Estimate) -> pd.DataFrame:
    """A `comparison_row` whose figure comes from elsewhere than the fit's samples."""
    return with_sizes(comparison.assign(**_summary_of(normal)))


def with_term(terms: pd.DataFrame, term: str, normal: Estimate) -> pd.DataFrame:
    """The same for one row of a `terms_table`, if that term is estimable."""
    row = (terms["term"] == term) & (terms["status"] == ESTIMATED)
    summary = _summary_of(normal) | {"elo": normal.value * ELO_PER_LOG_ODDS}
    return terms.assign(**{name: terms[name].mask(row, value) for name, value in summary.items()})


def _summary_of(normal: Estimate) -> dict[str, float]:
    bounds = {name: normal.value + ndtri(share) * normal.std_error for name, share in QUANTILES.items()}
    return bounds | normal.columns() | {"r_hat": np.nan, "ess": np.nan}


def one_result(fit: Fit) -> Estimate:
    """The figure in `comparison_row`."""
    return Estimate.of_row(comparison_row(fit).iloc[0])


def players_differ(fit: Fit) -> bool:
    """From the posterior of `tau_beta`. One that is piled against zero has a ratio near 0.15."""
    if (spread := fit.population()["tau_beta"]) is None:
        return False
    return bool(np.quantile(spread, QUANTILES["lower"]) > 0.5 * np.quantile(spread, QUANTILES["lower_66"]))


def terms_table(samples: Mapping[str, np.ndarray | None]) -> pd.DataFrame:
    """A row for each term. Those without samples are marked as not estimable."""
    known = estimable(samples)
    table = pd.DataFrame({"estimate": np.nan}, list(samples))
    if known:
        table = summarise(np.stack(list(known.values()), axis=-1)).set_axis(list(known)).reindex(table.index)
    is_correlation = [term.startswith("rho") for term in samples]
    table["elo"] = table["estimate"].mask(is_correlation) * ELO_PER_LOG_ODDS
    table["status"] = np.where(table["estimate"].isna(), NOT_ESTIMABLE, ESTIMATED)
    return table.reset_index(names="term")


def players_table(fit: Fit) -> pd.DataFrame:
    """`alpha`, `beta` and `win_probability_change` of each player."""
    table = _normal_players(fit) if isinstance(fit, ApproximateFit) else _sampled_players(fit)
    table["elo"] = table["elo"].mask(table["term"] == "win_probability_change")
    return table


def _sampled_players(fit: Fit) -> pd.DataFrame:
    tables = []
    for first in range(0, len(fit.names), _PLAYERS_AT_ONCE):
        some = slice(first, first + _PLAYERS_AT_ONCE)
        samples = {term: fit.of_players(term)[..., some] for term in ("alpha", "beta")}
        samples["win_probability_change"] = fit.win_probability_change(some)
        tables.append(player_rows(fit, samples, some))
    return pd.concat(tables, ignore_index=True)


def _normal_players(fit: ApproximateFit) -> pd.DataFrame:
    """From each player's mean and covariance. The change in win probability is monotonic in `beta`."""
    means, covariances = fit.approximation.player_means.T, fit.approximation.player_covariances
    errors = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)).T
    colour = None if fit.on_neutral_ground else fit.gammas.get("colour")
    white = 0.0 if colour is None else colour.mean()

    def terms_at(deviations: float) -> np.ndarray:
        """Each term that many standard deviations from its middle: (player, term)."""
        alpha, beta = means + deviations * errors
        alpha_given_beta = means[0] + deviations * covariances[:, 0, 1] / errors[1]
        change = change_in_chance(alpha_given_beta, beta / fit.model.length, fit.centres, white)
        return np.column_stack([alpha, beta, change])

    below, above = terms_at(-1).ravel(), terms_at(1).ravel()
    table = pd.DataFrame({"estimate": (below + above) / 2, "std_error": (above - below) / 2})
    table = table.assign(**{name: terms_at(ndtri(share)).ravel() for name, share in QUANTILES.items()})
    terms = ["alpha", "beta", "win_probability_change"]
    return _named(table.assign(r_hat=np.nan, ess=np.nan), fit, terms, slice(None))


def player_rows(fit: Fit, samples: Mapping[str, np.ndarray], players: slice = slice(None)) -> pd.DataFrame:
    """A row for each of `players` and each term, whose samples are (chain, sample, player)."""
    return _named(summarise(np.stack(list(samples.values()), axis=-1)), fit, list(samples), players)


def _named(table: pd.DataFrame, fit: Fit, terms: list[str], players: slice) -> pd.DataFrame:
    names = fit.names[players]
    table.insert(0, "player", np.repeat(np.array(names, dtype=object), len(terms)))
    table.insert(1, "term", terms * len(names))
    table.insert(2, "games", np.repeat(fit.games[players], len(terms)))
    return table.assign(elo=table["estimate"] * ELO_PER_LOG_ODDS)


def differences(fits: Mapping[tuple[str, ...], Fit]) -> dict[str, pd.DataFrame]:
    """`second` minus `first`, for each two groups whose labels differ in one place; if there are any."""
    rows = []
    for first, second in combinations(fits, 2):
        if sum(one != other for one, other in zip(first, second, strict=True)) == 1:
            names = {"model": fits[first].model.name, "first": ", ".join(first), "second": ", ".join(second)}
            shared, paired = _shared_players(fits[first], fits[second])
            found = difference(fits[first], fits[second])
            players = {"paired": paired, "shared_players": shared}
            rows.append(names | players | found.columns() | {"p_value": found.p_value})
    return {"differences": with_sizes(pd.DataFrame(rows))} if rows else {}


def _shared_players(first: Fit, second: Fit) -> tuple[int, bool]:
    """How many, and whether they are most of each group."""
    shared = len(np.intersect1d(first.names, second.names))
    return shared, 2 * shared > max(len(first.names), len(second.names))


def difference(first: Fit, second: Fit) -> Estimate:
    """Groups of the same players are set against each other within players."""
    shared, paired = _shared_players(first, second)
    if paired:
        _, *places = np.intersect1d(first.names, second.names, return_indices=True)
        # The mean of these very players' slopes is free of the differences between players.
        slopes = [fit.of_players("beta")[..., own] for fit, own in zip((first, second), places, strict=True)]
        variance = sum(each.mean(axis=-1, dtype=float).var() for each in slopes)
        changes = slopes[1].mean(axis=(0, 1), dtype=float) - slopes[0].mean(axis=(0, 1), dtype=float)
        change = changes.mean()
        if shared > 1:
            variance = max(variance, changes.var(ddof=1) / shared)
    else:
        change = second.typical("beta").mean() - first.typical("beta").mean()
        variance = second.typical("beta").var() + first.typical("beta").var()
    return Estimate.normal(change, np.sqrt(variance)).times(1 / first.model.length)
