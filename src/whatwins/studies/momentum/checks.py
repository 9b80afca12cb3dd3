"""The paper's two checks of its model, as far as chess and other contests share them.

One predicts later games from earlier ones. The other sets the real results beside shuffled ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.progress import progress
from whatwins.result import Found
from whatwins.stats.diagnostics import QUANTILES
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.fit import Fit, estimable, fit
from whatwins.studies.momentum.groups import joined
from whatwins.studies.momentum.models import Model, Regression
from whatwins.studies.momentum.settings import CHECKS, CheckSettings, MomentumSettings
from whatwins.workers import Workers

MOST_CURVES = 40
REFIT_SAMPLES = 640  # an effective sample of about 400
_SHUFFLES_PER_TASK = 5

Shuffle = Callable[[np.random.Generator], Regression]
Check = Callable[[Model, Sampling, CheckSettings, Workers], Found]


def run_checks(
    checks: Mapping[str, Check], settings: MomentumSettings, sampling: Sampling, workers: Workers
) -> Found:
    """Those that are asked for. One that the games cannot support leaves a warning that says why."""
    parts = []
    for name in settings.check.checks:
        try:
            parts.append(checks[name](settings.checked_model, sampling, settings.check, workers))
        except NoAnswerError as error:
            parts.append(Found(warnings=[f"The {name} check did not run. {error}"]))
    return joined(parts)


def side_seed(sampling: Sampling, check: str, number: int) -> tuple[int, ...]:
    """The seed of one player's or one shuffle's own stream, apart from the fit's."""
    return (*np.atleast_1d(sampling.seed).tolist(), 1 + CHECKS.index(check), number)


def wins_row(player: str, won: np.ndarray, simulated_wins: np.ndarray) -> dict[str, Any]:
    """The start of a row of `predictive`. `won` has a value a game, and `simulated_wins` one a simulation."""
    lower, upper = np.quantile(
        simulated_wins, [QUANTILES["lower"], QUANTILES["upper"]], method="inverted_cdf"
    )
    return {
        "player": player,
        "games": len(won),
        "true_wins": int(won.sum()),
        "predicted_wins": simulated_wins.mean(),
        "wins_lower": int(lower),
        "wins_upper": int(upper),
    }


def rating_curve(player: str, games: np.ndarray, true: np.ndarray, simulated: np.ndarray) -> pd.DataFrame:
    """Rows of `predictive_ratings`, after each of these numbers of `games`. `simulated` is (rows, runs)."""
    # Sorted first, since that is quicker than a partition for each quantile.
    bands = np.quantile(np.sort(simulated), list(QUANTILES.values()), axis=1)
    return pd.DataFrame(
        {
            "player": player,
            "game": games,
            "true_rating": true,
            "predicted_rating": simulated.mean(axis=1),
            **{f"rating_{name}": band for name, band in zip(QUANTILES, bands, strict=True)},
        }
    )


def curve_summary(curve: pd.DataFrame) -> dict[str, float]:
    """More of a row of `predictive`: where the curve ends, and how often its band holds the true rating."""
    return {
        **curve.iloc[-1][["true_rating", "predicted_rating", "rating_lower", "rating_upper"]],
        "coverage": curve["true_rating"].between(curve["rating_lower"], curve["rating_upper"]).mean(),
    }


def placed_among_shuffles(
    regression: Regression, shuffle: Shuffle, sampling: Sampling, permutations: int, workers: Workers
) -> pd.DataFrame:
    """A row for each shared term and each player's beta. `shuffle` must pickle."""
    real = fit(regression, sampling, workers)
    terms = list(estimable(real.population()))

    numbers = range(permutations)
    tasks = [numbers[first : first + _SHUFFLES_PER_TASK] for first in numbers[::_SHUFFLES_PER_TASK]]
    refits: list[np.ndarray] = []
    with progress("Refitting shuffled results", len(numbers)) as bar:
        for done in workers.map(partial(_refit_shuffles, shuffle, sampling, terms), tasks):
            refits += done
            bar.advance(len(done))
    if len(refits) < len(numbers) / 2:
        raise NoAnswerError("There are too few games: most shuffles leave nothing to fit.")

    means, shuffled = _posterior_means(real, terms), np.array(refits)
    below, above = (shuffled <= means).sum(axis=0), (shuffled >= means).sum(axis=0)
    return pd.DataFrame(
        {
            "model": real.model.name,
            "player": [None] * len(terms) + list(real.names),
            "term": terms + ["beta"] * len(real.names),
            "estimate": means,
            "shuffled_mean": shuffled.mean(axis=0),
            **{f"shuffled_{name}": np.quantile(shuffled, share, axis=0) for name, share in QUANTILES.items()},
            "share_below": below / len(refits),
            # The real order counts as one of the shuffles, which makes the test exact.
            "p_value": np.minimum(1, 2 * (1 + np.minimum(below, above)) / (1 + len(refits))),
            "shuffles": len(refits),
        }
    )


def _refit_shuffles(
    shuffle: Shuffle, sampling: Sampling, terms: list[str], numbers: range
) -> list[np.ndarray]:
    refits = []
    for number in numbers:
        seed = side_seed(sampling, "permutation", number)
        try:
            regression = shuffle(np.random.default_rng(seed))
        except NoAnswerError:
            continue  # with a handful of games, a shuffle can leave one result before every outcome
        refit = fit(regression, replace(sampling, draws=REFIT_SAMPLES, seed=seed), quiet=True)
        refits.append(_posterior_means(refit, terms))
    return refits


def _posterior_means(fitted: Fit, terms: list[str]) -> np.ndarray:
    """Of `terms`, then of each player's beta. A term whose column does not vary has its prior's, 0."""
    population = fitted.population()
    shared = [0.0 if (samples := population[term]) is None else samples.mean() for term in terms]
    return np.concatenate([shared, fitted.of_players("beta").mean(axis=(0, 1), dtype=np.float64)])
