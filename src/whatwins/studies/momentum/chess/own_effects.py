"""How the effect differs between players, and which players show one in their own games."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from whatwins.stats.discoveries import discoveries
from whatwins.stats.elo import in_points
from whatwins.stats.estimate import Row
from whatwins.stats.hierarchical.design import scale_prior
from whatwins.stats.hierarchical.reduction import Guess, reduce_players, unshrunk_effects
from whatwins.studies.momentum.fit import ApproximateFit, Fit
from whatwins.studies.momentum.models import Regression
from whatwins.studies.momentum.tables import terms_table
from whatwins.studies.momentum.verdict import WORTH_CARING, players_differ
from whatwins.text import counted, interval

FEWEST_PLAYERS = 10
FALSE_DISCOVERY_RATE = 0.05
PERCENTILES = (5, 25, 50, 75, 95)

_NAMED = 3
# The other models take form for an effect, so no bound on false discoveries holds for them.
_NAMING_MODEL = "strict"
_COUNTS = ("discovered", "discovered_positive", "discovered_share", "false_discovery_rate")
_MAY_BE_FORM = " Form that changes quickly could explain that too."


def own_effect_tables(fitted: Fit, regression: Regression) -> dict[str, pd.DataFrame]:
    """`own_effects` has one row, and `discoveries` one for each player who shows an effect.

    `regression` is read only for an exact fit.
    """
    if len(fitted.names) < FEWEST_PLAYERS:
        return {}
    row = {"players": len(fitted.names), **_distribution(fitted)}
    if fitted.model.name != _NAMING_MODEL:
        return {"own_effects": pd.DataFrame([row | dict.fromkeys(_COUNTS, np.nan)])}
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


def own_effect_findings(row: Row, found: pd.DataFrame, is_streaky: bool = False) -> Iterator[str]:
    """From a row of `own_effects`, and that fit's `discoveries`. `is_streaky` is of the verdict."""
    doubt = _MAY_BE_FORM if is_streaky else ""
    if row["players_differ"]:
        share = interval(row["large_share_lower"], row["large_share_upper"], ".0%")
        yield (
            f"By the {row['model']} model, nine players in ten have an effect of their own from "
            f"{row['percentile_5']:+z.1f} to {row['percentile_95']:+z.1f} percentage points, if these follow "
            f"a bell curve. {row['large_share']:.0%} ({share}) have one of over "
            f"{in_points(WORTH_CARING):.0f} points either way.{doubt}"
        )
    elif row["spread_upper"] > in_points(WORTH_CARING):
        yield (
            f"Too few games to tell whether players differ: by the {row['model']} model, the standard "
            f"deviation of their own effects could be up to {row['spread_upper']:.1f} percentage points."
        )
    else:
        yield (
            f"By the {row['model']} model, no difference between players shows: the standard deviation of "
            f"their own effects is under {row['spread_upper']:.1f} percentage points."
        )
    if row["model"] != _NAMING_MODEL:
        return
    few_games = "That is a floor: it takes thousands of games for one player to show a small effect."
    if found.empty:
        yield f"None of the {row['players']:,} players shows an effect in their own games alone. {few_games}"
        return
    named = ", ".join(found["player"].head(_NAMED))
    yield (
        f"{counted(len(found), 'player')} of {row['players']:,} ({100 * row['discovered_share']:.2g}%) "
        f"{'shows' if len(found) == 1 else 'show'} an effect in their own games alone, with at most "
        f"{row['false_discovery_rate']:.0%} of such finds expected to be false"
        f"{', most surely' if len(found) > _NAMED else ':'} {named}.{doubt} {few_games}"
    )


def _distribution(fitted: Fit) -> dict[str, float]:
    """Of the players' true effects, which vary more than their shrunk estimates and less than the rest."""
    terms, length = fitted.population(), fitted.model.length
    mean, spread = fitted.typical("beta") / length, fitted.posterior.scales[..., 1] / length
    large = ndtr((mean - WORTH_CARING) / spread) + ndtr((-WORTH_CARING - mean) / spread)
    row = {f"percentile_{at}": in_points((mean + ndtri(at / 100) * spread).mean()) for at in PERCENTILES}
    for name, draws in {"spread": in_points(spread), "large_share": large}.items():
        lower, upper = np.quantile(draws, [0.025, 0.975])
        row |= {name: draws.mean(), f"{name}_lower": lower, f"{name}_upper": upper}
    return row | {"players_differ": players_differ(terms_table({"tau": terms["tau_beta"]}).iloc[0])}


def _unshrunk(fitted: Fit, regression: Regression) -> tuple[np.ndarray, np.ndarray]:
    """Shrunk effects would lend every player the population's."""
    if isinstance(fitted, ApproximateFit):
        peak = fitted.approximation.peak
        return unshrunk_effects(peak.surrogate, peak.guess, 1)
    posterior = fitted.posterior
    means, shared, scales, (rho,) = (
        draws.mean(axis=(0, 1))
        for draws in (posterior.means, posterior.shared, posterior.scales, posterior.correlations)
    )
    guess = Guess(means, scales[:, None] * np.linalg.cholesky([[1, rho], [rho, 1]]), shared)
    # The prior of the scales has no part in these.
    return unshrunk_effects(
        reduce_players(regression.design(), guess, scale_prior("half-normal", 1)), guess, 1
    )
