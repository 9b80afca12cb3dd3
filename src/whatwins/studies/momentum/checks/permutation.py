"""Shuffle each player's results, refit, and see where the real estimates fall."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from whatwins.errors import DataError
from whatwins.games.histories import History
from whatwins.progress import progress
from whatwins.result import Found
from whatwins.stats.diagnostics import QUANTILES
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.checks.records import CheckSettings, side_seed
from whatwins.studies.momentum.fit import Fit, fit
from whatwins.studies.momentum.models import Model, Regression, build_regression
from whatwins.text import counted
from whatwins.workers import Workers

REFIT_DRAWS = 640  # an effective sample of about 400
_SHUFFLES_PER_TASK = 5
_LEVEL = 0.05

Shuffle = Callable[[np.random.Generator], Regression]


def check(
    history: History, model: Model, sampling: Sampling, settings: CheckSettings, workers: Workers
) -> Found:
    if model.name == "paper":
        history = history.take(history.selected)  # the only games that it reads
    shuffle = partial(_shuffled_regression, history, model)
    real = build_regression(history, model)
    table = placed_among_shuffles(real, shuffle, sampling, settings.permutations, workers)
    return Found({"permutation": table}, _findings(table, model))


def placed_among_shuffles(
    regression: Regression, shuffle: Shuffle, sampling: Sampling, permutations: int, workers: Workers
) -> pd.DataFrame:
    """A row for each shared term and each player's beta. `shuffle` must pickle."""
    real = fit(regression, sampling, workers)
    terms = [term for term, draws in real.population().items() if draws is not None]

    numbers = range(permutations)
    tasks = [numbers[first : first + _SHUFFLES_PER_TASK] for first in numbers[::_SHUFFLES_PER_TASK]]
    refits: list[np.ndarray] = []
    with progress("Refitting shuffled results", len(numbers)) as bar:
        for done in workers.map(partial(_refit_shuffles, shuffle, sampling, terms), tasks):
            refits += done
            bar.advance(len(done))
    if len(refits) < len(numbers) / 2:
        raise DataError("There are too few games: most shuffles leave nothing to fit.")

    return pd.DataFrame(
        {
            "model": real.model.name,
            "player": [None] * len(terms) + list(real.names),
            "term": terms + ["beta"] * len(real.names),
            **_place(_posterior_means(real, terms), np.array(refits)),
        }
    )


def shuffled(history: History, random: np.random.Generator) -> History:
    """With each player's selected results in a random order. Colours, ratings and times stay."""
    rows = np.flatnonzero(history.selected)
    score = history.score.copy()
    score[rows] = score[rows[np.argsort(history.player[rows] + random.random(len(rows)))]]
    return replace(history, score=score)


def _shuffled_regression(history: History, model: Model, random: np.random.Generator) -> Regression:
    return build_regression(shuffled(history, random), model)


def _refit_shuffles(
    shuffle: Shuffle, sampling: Sampling, terms: list[str], numbers: range
) -> list[np.ndarray]:
    refits = []
    for number in numbers:
        seed = side_seed(sampling, "permutation", number)
        try:
            regression = shuffle(np.random.default_rng(seed))
        except DataError:
            continue  # with a handful of games, a shuffle can leave one result before every outcome
        refit = fit(regression, replace(sampling, draws=REFIT_DRAWS, seed=seed), quiet=True)
        refits.append(_posterior_means(refit, terms))
    return refits


def _posterior_means(fitted: Fit, terms: list[str]) -> np.ndarray:
    """Of `terms`, then of each player's beta. A term whose column does not vary has its prior's, 0."""
    population = fitted.population()
    shared = [0.0 if (draws := population[term]) is None else draws.mean() for term in terms]
    return np.concatenate([shared, fitted.of_players("beta").mean(axis=(0, 1), dtype=np.float64)])


def _place(real: np.ndarray, refits: np.ndarray) -> dict[str, np.ndarray | int]:
    below, above = (refits <= real).sum(axis=0), (refits >= real).sum(axis=0)
    return {
        "estimate": real,
        "shuffled_mean": refits.mean(axis=0),
        **{f"shuffled_{name}": np.quantile(refits, share, axis=0) for name, share in QUANTILES.items()},
        "share_below": below / len(refits),
        # The real order counts as one of the shuffles, which makes the test exact.
        "p_value": np.minimum(1, 2 * (1 + np.minimum(below, above)) / (1 + len(refits))),
        "shuffles": len(refits),
    }


def _findings(table: pd.DataFrame, model: Model) -> list[str]:
    players = table[table["term"] == "beta"]
    main = players.iloc[0] if len(players) == 1 else table[table["term"] == "mu_beta"].iloc[0]
    estimate, lower, upper = (
        main[["estimate", "shuffled_lower", "shuffled_upper"]] / LOG_ODDS_PER_ELO / model.length
    )
    findings = [
        f"Permutation check: the {model.name} model's effect of one earlier win over a loss is "
        f"{estimate:+.1f} Elo; 95% of {main['shuffles']:,} shuffles gave {lower:+.1f} to {upper:+.1f} "
        f"(p = {main['p_value']:.2g})."
    ]
    if len(players) > 1:
        findings.append(
            f"{(players['p_value'] <= _LEVEL).sum():,} of {counted(len(players), 'player')} fall outside "
            f"95% of their shuffles; chance alone averages {_LEVEL * len(players):,.1f}."
        )
    findings.append(
        "Shuffling tests for no dependence at all, which is more than no momentum: form, drifting strength, "
        "rematches and ratings that move with results also set real games apart."
    )
    return findings
