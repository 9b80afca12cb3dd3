"""A regression's posterior samples, by name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from whatwins.errors import NoAnswerError, UsageError
from whatwins.stats.diagnostics import to_arviz
from whatwins.stats.hierarchical import Posterior, Sampling, sample
from whatwins.stats.hierarchical.approximation import Approximation, approximate, is_close, reduce_players
from whatwins.stats.hierarchical.design import scale_prior
from whatwins.studies.momentum.models import Model, Regression
from whatwins.studies.momentum.settings import APPROXIMATE, EXACT, MomentumSettings
from whatwins.workers import Workers

# The sampler's work, in rows. Each player costs as much as many, and a long career no more than this one.
_ROWS_FOR_A_PLAYER, _COSTLIEST_CAREER = 800, 2500
_QUICK_ROWS = 150_000  # about a second a fit


@dataclass(frozen=True)
class Fit:
    """Samples are by chain, and then by step along it.

    `gammas` and `controls` hold None for a column that does not vary. `games` and `centres` have one
    value a player. `on_neutral_ground` is for contests, whose `colour` is 0 where nobody is at home.
    """

    model: Model
    names: tuple[str, ...]
    games: np.ndarray
    centres: np.ndarray
    own: tuple[str, ...]
    gammas: Mapping[str, np.ndarray | None]
    controls: Mapping[str, np.ndarray | None]
    posterior: Posterior
    on_neutral_ground: bool = False

    def of_players(self, term: str) -> np.ndarray:
        """Samples of each player's slope: (chain, step, player). With very many players they are thinned."""
        return self.posterior.player_effects[..., self.own.index(term)]

    def typical(self, term: str) -> np.ndarray:
        """Samples of the mean slope over players, or of the only player's."""
        if len(self.names) == 1:
            return self.of_players(term)[..., 0].astype(np.float64)
        return self.posterior.means[..., self.own.index(term)]

    def thinned(self, samples: np.ndarray) -> np.ndarray:
        """The samples that go with those of `of_players`."""
        return samples[:, :: self.posterior.player_thinning]

    def with_slopes_moved(self, moves: np.ndarray) -> "Fit":
        """Every player's `beta`, and its mean, with these `moves` added: one for each sample."""
        shift = self._on_beta(moves)
        posterior = replace(
            self.posterior,
            means=self.posterior.means + shift,
            player_effects=self.posterior.player_effects + self.thinned(shift)[:, :, None],
        )
        return replace(self, posterior=posterior)

    def _on_beta(self, values: np.ndarray) -> np.ndarray:
        """With a last axis for the players' own terms, on which the others are 0."""
        return (values[..., None] * (np.array(self.own) == "beta")).astype(np.float32)

    def known_gammas(self) -> dict[str, np.ndarray]:
        """Those that can be estimated, thinned."""
        return {term: self.thinned(samples) for term, samples in estimable(self.gammas).items()}

    def population(self) -> dict[str, np.ndarray | None]:
        """The terms that hold for all players; None for those that the data cannot estimate."""
        posterior = self.posterior
        means = {f"mu_{term}": posterior.means[..., k] for k, term in enumerate(self.own) if term != "alpha"}
        spread = {f"tau_{term}": posterior.scales[..., k] for k, term in enumerate(self.own)}
        pairs = sorted(combinations(range(len(self.own)), 2), key=lambda pair: pair[::-1])
        for pair, (first, second) in enumerate(pairs):
            name = f"rho_{self.own[first]}_{self.own[second]}" if pair else "rho"
            spread[name] = posterior.correlations[..., pair]
        gammas = {f"gamma_{name}": samples for name, samples in self.gammas.items()}
        if len(self.names) == 1:
            return dict.fromkeys(means) | gammas | dict.fromkeys(spread)
        return {**means, **gammas, **spread}

    def adjustments(self) -> dict[str, np.ndarray | None]:
        """The terms that only the adjusted model has."""
        terms = {f"gamma_{name}": samples for name, samples in self.controls.items()}
        if self.model.fits_mean_alpha:
            terms["mu_alpha"] = self.posterior.means[..., 0] if len(self.names) > 1 else None
        return terms

    def win_probability_change(self, players: slice) -> np.ndarray:
        """At equal ratings, averaged over colours, for one earlier result changed from a loss to a win.

        The other earlier results are at the player's centre, and the controls at 0.
        """
        alpha, beta = (self.of_players(term)[..., players] for term in ("alpha", "beta"))
        colour = None if self.on_neutral_ground else self.known_gammas().get("colour")
        white = 0.0 if colour is None else colour[..., None]
        return change_in_chance(alpha, beta / self.model.length, self.centres[players], white)

    def log_likelihood(self, games: Regression, chain: int, step: int) -> np.ndarray:
        """Of each of the `games`, under one of the samples of `of_players`."""
        log_odds = np.zeros(len(games.rows))
        for term, column in games.own.items():
            log_odds += self.of_players(term)[chain, step][games.player] * column
        columns = {**games.shared, **games.controls}
        for term, samples in estimable({**self.gammas, **self.controls}).items():
            log_odds += self.thinned(samples)[chain, step] * columns[term]
        return log_expit(log_odds) - (1 - games.outcome) * log_odds

    def to_arviz(self, games: Regression | None = None) -> Any:
        """With the pointwise log-likelihood of `games`, if they are given."""
        shared = estimable(self.population() | self.adjustments())
        samples = {name: self.thinned(values) for name, values in shared.items()}
        samples |= {term: self.of_players(term) for term in self.own}
        pointwise = None
        if games is not None:
            pointwise = np.empty((*self.of_players("alpha").shape[:2], len(games.rows)))
            for chain, step in np.ndindex(pointwise.shape[:2]):
                pointwise[chain, step] = self.log_likelihood(games, chain, step)
        dims = {term: ["player"] for term in self.own}
        return to_arviz(samples, {"player": list(self.names)}, dims, pointwise)


@dataclass(frozen=True, kw_only=True)
class ApproximateFit(Fit):
    """Its tables need no samples of the players' effects, so those are made only for whoever asks."""

    approximation: Approximation
    seed: int | tuple[int, ...]

    def of_players(self, term: str) -> np.ndarray:
        return self._player_samples[..., self.own.index(term)]

    def with_slopes_moved(self, moves: np.ndarray) -> "ApproximateFit":
        """Each player's slope gains the variance that the mean gains, which is the most that it can."""
        typical, found = self.typical("beta"), self.approximation
        gained = np.diag(self._on_beta(np.array((typical + moves).var() - typical.var())))
        found = replace(
            found,
            player_means=found.player_means + self._on_beta(np.array(moves.mean())),
            player_covariances=found.player_covariances + gained,
        )
        posterior = replace(self.posterior, means=self.posterior.means + self._on_beta(moves))
        return replace(self, posterior=posterior, approximation=found)

    @cached_property
    def _player_samples(self) -> np.ndarray:
        samples = self.approximation.sample_players(self.seed)
        samples += self.thinned(self.posterior.means - self.approximation.posterior.means)[:, :, None]
        return samples


def estimable(terms: Mapping[str, np.ndarray | None]) -> dict[str, np.ndarray]:
    return {term: samples for term, samples in terms.items() if samples is not None}


def change_in_chance(alpha: np.ndarray, step: np.ndarray, centres: np.ndarray, white: Any) -> np.ndarray:
    """The mean over both colours. A win in place of a loss adds `step` to the log odds, and White `white`."""
    after_loss = alpha - step * centres
    return np.mean(
        [expit(after_loss + step + side) - expit(after_loss + side) for side in (0, white)], axis=0
    )


def approximates(rows: np.ndarray, settings: MomentumSettings, samples_fit: bool = True) -> bool:
    """Whether --method leaves the sampler out, for players with these `rows`.

    `samples_fit` says that --memory has room for sampling them.
    """
    if settings.method == APPROXIMATE and len(rows) == 1 and not settings.has_groups:
        raise UsageError("--method approximate is for several players; one is quick to sample exactly.")
    if settings.method == EXACT or settings.needs_rows or len(rows) == 1:
        return False
    is_quick = np.sum(np.minimum(rows, _COSTLIEST_CAREER) + _ROWS_FOR_A_PLAYER) <= _QUICK_ROWS
    return settings.method == APPROXIMATE or not (is_quick and samples_fit)


def fit_by_method(
    regression: Regression, settings: MomentumSettings, sampling: Sampling, workers: Workers
) -> Fit:
    """`auto` samples after all where the approximation does not settle, or is not close."""
    if approximates(np.bincount(regression.player, minlength=len(regression.names)), settings):
        if settings.method == APPROXIMATE:
            return approximate_fit(regression, sampling)
        with suppress(NoAnswerError, np.linalg.LinAlgError):
            found = approximate_fit(regression, sampling)
            if is_close(regression.design(), found.approximation):
                return found
    return fit(regression, sampling, workers)


def fit(
    regression: Regression, sampling: Sampling, workers: Workers | None = None, *, quiet: bool = False
) -> Fit:
    return _named(regression, sample(regression.design(), sampling, workers, quiet=quiet))


def approximate_fit(regression: Regression, sampling: Sampling) -> ApproximateFit:
    """Of games that are held in memory. `chess/population.py` does the same a bucket at a time."""
    design = regression.take(np.argsort(regression.player, kind="stable")).design()
    reduce = partial(reduce_players, design, prior=scale_prior(sampling.prior, sampling.prior_scale))
    found = approximate([reduce], len(regression.own), design.shared_covariates.shape[1], sampling.draws)
    fields = vars(_named(regression, found.posterior))
    return ApproximateFit(**fields, approximation=found, seed=sampling.seed)


def _named(regression: Regression, posterior: Posterior) -> Fit:
    slopes = {
        name: posterior.shared[..., index] / regression.units.get(name, 1)
        for index, name in enumerate(regression.common)
    }
    return Fit(
        regression.model,
        regression.names,
        games=np.bincount(regression.player, minlength=len(regression.names)),
        centres=regression.centres,
        own=tuple(regression.own),
        gammas={name: slopes.get(name) for name in regression.shared},
        controls={name: slopes.get(name) for name in regression.controls},
        posterior=posterior,
    )
