"""Cohorts drawn from the paper's own model, for the sampler's benchmarks."""

import numpy as np
import pandas as pd
from scipy.special import expit

from whatwins.games.histories import History
from whatwins.stats.diagnostics import summarise
from whatwins.stats.hierarchical import Design, Posterior
from whatwins.studies.momentum.models import Model, build_regression

TERMS = ["mu_beta", "gamma_colour", "gamma_rating", "tau_alpha", "tau_beta", "rho"]


def paper_cohort(players: int, games: int, seed: int = 0) -> History:
    """Colour and rating slopes are the paper's for players of 1700 to 1900."""
    random, shape = np.random.default_rng(seed), (players, games)
    alpha, beta = random.normal(0, 0.1, players), random.normal(0.05, 0.1, players)
    colour, gap = random.integers(2, size=shape).astype(float), random.normal(0, 70, shape).round()
    score = np.empty(shape)
    for game in range(games):
        recent = score[:, game - 1] - 0.5 if game else 0
        log_odds = alpha + beta * recent + 0.091 * colour[:, game] + 0.0037 * gap[:, game]
        score[:, game] = random.random(players) < expit(log_odds)
    rows = np.arange(players * games)
    return History(
        names=tuple(f"player{number}" for number in range(players)),
        player=rows // games,
        opponent=rows,
        game=rows,
        time=rows * 3600.0,
        session=rows // 10,
        score=score.ravel(),
        rating=np.full(len(rows), 1800.0),
        opponent_rating=1800 - gap.ravel(),
        selected=np.ones(len(rows), bool),
        colour=colour.ravel(),
    )


def design_of(history: History, model: str = "paper") -> Design:
    return build_regression(history, Model(model)).design()


def population(posterior: Posterior) -> pd.DataFrame:
    """The summary of every term but the players' own: `TERMS`, for the paper's model."""
    parts = posterior.means[..., 1:], posterior.shared, posterior.scales, posterior.correlations
    return summarise(np.concatenate(parts, axis=-1))


def chain_summary(draws: dict[str, np.ndarray]) -> pd.DataFrame:
    """Of a peer's one chain."""
    return summarise(np.stack([np.ravel(draws[term]) for term in TERMS], axis=-1)[None])


def report(name: str, summary: pd.DataFrame, seconds: float) -> float:
    """Print one sampler's line, and give its smallest ESS per CPU second."""
    ess = summary["ess"].min()
    print(
        f"{name:<28}{seconds:9.2f} CPU s   smallest ESS {ess:6,.0f}   {ess / seconds:10,.2f} a second",
        flush=True,
    )
    return ess / seconds


def report_agreement(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    shift = ((ours["estimate"] - theirs["estimate"]) / ours["std_error"]).abs().max()
    stretch = (theirs["std_error"] / ours["std_error"] - 1).abs().max()
    print(
        f"    means differ from ours by at most {shift:.2f} sd, and sds by at most {stretch:.0%}", flush=True
    )
