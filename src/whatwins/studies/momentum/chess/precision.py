"""How much these games of chess say about an effect, from which `needed.py` scales up."""

import math

import numpy as np
from scipy.special import expit

from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.models import Regression
from whatwins.studies.momentum.verdict import Precision

# With fewer fitted games that follow another, their error is itself mostly chance.
_FEWEST_FOLLOWING = 50
_MOST_ROWS = 50_000
# The strict model's error over the adjusted one's, found by simulation. Fisher's error of the strict model is
# a worse guide, because it leaves free the many terms for form, which the priors hold near zero.
_COST_OF_STRICT = 1.5
# The adjusted model's error from one game, in log odds. A result of plus or minus a half gives 4 in an even
# game. In sessions of about five games, the allowance for form and the first games double the variance.
_USUAL_ERROR = 5.6


def usual_precision(games: int) -> Precision:
    """For games too few to measure it."""
    return Precision(games, _COST_OF_STRICT * _USUAL_ERROR, is_rough=True)


def precision_of(adjusted: Fit, regression: Regression, games: int) -> Precision:
    """`games` were played, fitted or not. The `regression` is the fit's, or that of some of its players."""
    if np.count_nonzero(regression.own["beta"]) < _FEWEST_FOLLOWING:
        return usual_precision(games)
    variance = _COST_OF_STRICT**2 * _variance_of_a_row(adjusted, regression)
    if not math.isfinite(variance):
        return usual_precision(games)
    spreads = adjusted.population()["tau_beta"]
    spread = 0.0 if spreads is None else float(np.median(spreads)) / adjusted.model.length
    weights = adjusted.games / (variance + adjusted.games * spread**2)
    return Precision(
        games,
        math.sqrt(games / weights.sum()),
        players=len(adjusted.names),
        effective_players=float(weights.sum() ** 2 / np.sum(weights**2)),
        spread=spread,
    )


def _variance_of_a_row(fit: Fit, regression: Regression) -> float:
    """From Fisher's information. The posterior's own width will not do: with few games it is the prior's."""
    some = regression.take(np.arange(0, len(regression.rows), math.ceil(len(regression.rows) / _MOST_ROWS)))
    slopes, columns = {**fit.gammas, **fit.controls}, some.common
    log_odds = np.full(len(some.rows), fit.typical("alpha").mean())
    for name, column in columns.items():
        if (samples := slopes.get(name)) is not None:
            log_odds += samples.mean() * column
    root_weights = np.sqrt(expit(log_odds) * expit(-log_odds))
    others = (np.array([some.own["alpha"], *columns.values()]) * root_weights).T
    others /= np.linalg.norm(others, axis=0)
    recent = some.own["beta"] * fit.model.length * root_weights
    explained, _, rank, _ = np.linalg.lstsq(others, recent, rcond=None)
    # Each other column explains a row's worth by chance, which it would not among many games.
    information = float(np.sum((recent - others @ explained) ** 2)) / max(len(recent) - int(rank), 1)
    return 1 / information if information > 1e-9 else math.inf
