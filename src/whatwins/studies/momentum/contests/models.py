"""The momentum models for a league, where both sides of a contest have a history."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from whatwins.errors import DataError
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.small_logistic import RidgeFit, ridge_logistic
from whatwins.studies.momentum.contests.band import Band, Slope
from whatwins.studies.momentum.contests.league import HOME, League, Played, difference
from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.models import Model, Regression, mean_scores, varies


def pooled_fit(
    played: Played, terms: Sequence[np.ndarray], controls: Iterable[np.ndarray], include_drawn: bool
) -> RidgeFit:
    """The slopes of `terms` (contests, 2) come first, each the same for every focal side; `controls` last."""
    league, gap = played.league, played.ratings.gap
    if league.focal_sides.all():
        columns = [difference(term) for term in terms]
    else:
        columns = [
            difference(term * who) for who in (league.focal_sides, ~league.focal_sides) for term in terms
        ]
    columns += [edge / (np.abs(edge).max() or 1) for edge in league.schedule.edges.T]
    design, fitted = np.array([*columns, gap, *controls]), league.outcomes(played.score, include_drawn)
    if not fitted.all():
        design = design.compress(fitted, axis=1)
    return ridge_logistic(design, played.score[fitted], offset=gap[fitted])


def verdict_slopes(model: Model, played: Played) -> dict[str, Slope]:
    """For one earlier win in place of a loss, by nested models that one fit gives together.

    `strictest` also allows for form that halves in one contest. `earlier_results` is the slope of recent
    form, added to the adjusted model.
    """
    slow = played.slow_form
    controls = [*played.controls(replace(model, name="strict")).values(), played.faded_form(1)]
    fit = pooled_fit(played, [played.recent(model)], controls, model.include_drawn)
    strictest = len(fit.slopes)
    adjusted = strictest - len(controls) + len(slow)

    def slope(columns: int, place: int = 0, length: int = model.length) -> Slope:
        slopes, covariance = fit.of_first(columns)
        return Slope(slopes[place] / length, np.sqrt(covariance[place, place]) / length)

    return {
        "adjusted": slope(adjusted),
        "strict": slope(strictest - 1),
        "strictest": slope(strictest),
        "earlier_results": slope(adjusted + 1, place=adjusted, length=1),
    }


def model_slopes(models: Sequence[Model], played: Played) -> dict[str, Slope]:
    """Each model's slope for one earlier win in place of a loss, by a fit of its own."""
    found = {}
    for model in models:
        fit = pooled_fit(played, [played.recent(model)], played.controls(model).values(), model.include_drawn)
        found[model.name] = Slope(*fit.weighted_sum(np.array([1 / model.length])))
    return found


def fitted_side(league: League) -> np.ndarray:
    """For each contest, 0 or 1: the side from which it enters the fit, once.

    Between two focal contestants a hash of the contest's place decides, whichever column they are in.
    """
    sides = league.schedule.sides
    coin = np.arange(len(sides), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(63)
    first_is_focal, second_is_focal = league.focal[sides].T
    either = coin.astype(bool) ^ (sides[:, 0] > sides[:, 1])
    return np.where(first_is_focal == second_is_focal, either, second_is_focal).astype(np.int64)


def rating_gap(played: Played) -> np.ndarray:
    """For the first side, in points: the table's own ratings if it has any."""
    given = played.league.given_ratings
    return played.ratings.gap / LOG_ODDS_PER_ELO if given is None else difference(given)


def league_regression(played: Played, model: Model) -> Regression:
    """With slopes for each contestant. The other side's recent results are the shared term `opponent`.

    `rows` index the contests.
    """
    league, recent = played.league, played.recent(model)
    contests = np.flatnonzero(league.outcomes(played.score, model.include_drawn))
    side = fitted_side(league)[contests]
    if not varies(recent[contests, side]):
        raise DataError(
            f"The {model.name} model needs decided contests that follow different results"
            + (" within --session-gap." if np.isfinite(league.session_gap) else ".")
        )

    def from_own_side(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: (1 - 2 * side) * column[contests] for name, column in columns.items()}

    edges = dict(zip(league.edge_names, league.schedule.edges.T, strict=True))
    measured = from_own_side({**edges, "rating": rating_gap(played)})
    centres = np.full(len(league.names), 0.5) if model.is_adjusted else mean_scores(played.history)
    return Regression(
        model,
        names=tuple(np.array(league.names, object)[league.focal]),
        centres=centres[league.focal],
        rows=contests,
        player=(np.cumsum(league.focal) - 1)[league.schedule.sides[contests, side]],
        outcome=played.results[contests, side] + 0.5,
        own={"alpha": np.ones(len(contests)), "beta": recent[contests, side]},
        shared={**measured, "opponent": recent[contests, 1 - side]},
        controls=from_own_side(played.controls(model)),
        # A table's columns come in any unit, and the prior must not shrink kilograms more than grams.
        units={name: float(np.sqrt(np.mean(column**2))) for name, column in measured.items() if name != HOME},
    )


def corrected(fit: Fit, band: Band) -> Fit:
    """Every contestant's slope moved alike, so that the typical one is the band's excess and is no surer."""
    typical, length = fit.typical("beta"), fit.model.length
    stretch = max(1, band.error * length / typical.std())
    moved = band.excess * length + stretch * (typical - typical.mean())
    shift = np.zeros((*typical.shape, len(fit.own)), np.float32)
    shift[..., fit.own.index("beta")] = moved - typical
    posterior = replace(
        fit.posterior,
        means=fit.posterior.means + shift,
        player_effects=fit.posterior.player_effects + fit.thinned(shift)[:, :, None],
    )
    gammas = dict(fit.gammas)
    if gammas["opponent"] is not None:  # what inflates one side's slope deflates the other's
        gammas["opponent"] = gammas["opponent"] - (moved - typical).mean()
    return replace(fit, posterior=posterior, gammas=gammas)
