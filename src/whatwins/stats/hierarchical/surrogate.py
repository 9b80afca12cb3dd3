"""The model with each log-likelihood replaced by its expansion, in which all effects integrate out.

The Q common effects are the free population means, then the shared effects. The `spread` of the players'
effects is K log scales, then the inverse tanh of each partial correlation. Players are the last axis of every
array, so that the small factorisations run for many players at once.
"""

import math
from typing import NamedTuple

import numpy as np

from whatwins.stats.hierarchical.likelihood import Expansion, entry_kernel, inner_kernel

LKJ_SHAPE = 2.0


class ScalePrior(NamedTuple):
    """Of every scale: half-normal(0, `scale`), or inverse-gamma(1, `scale`)."""

    inverse_gamma: bool
    scale: float


class Surrogate(NamedTuple):
    own_curvature: np.ndarray  # (K, K, players)
    coupling: np.ndarray  # (K, Q + 1, players): curvature between own and common effects, then the slope at 0
    common_curvature: np.ndarray  # (Q + 1, Q): summed over players, with the slope at 0 as the last row
    common_terms: np.ndarray  # (Q,): each common effect's place among the D terms
    prior: ScalePrior

    @property
    def own(self) -> int:
        """K, the number of each player's own effects."""
        return len(self.coupling)

    @property
    def players(self) -> int:
        return self.coupling.shape[2]

    def means_and_shared(self, common: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values (..., Q) of the common effects as K means, which are 0 where not free, and P shared ones."""
        shared = np.count_nonzero(self.common_terms >= self.own)
        values = np.zeros((*common.shape[:-1], self.own + shared))
        values[..., self.common_terms] = common
        return values[..., : self.own], values[..., self.own :]


class Factors(NamedTuple):
    """What `integrate` leaves behind: the Gaussian conditionals of all effects, given the scales."""

    prior_root: np.ndarray  # (K, K): L, the Cholesky factor of the covariance of players' effects
    own_root: np.ndarray  # (K, K, players): R, that of I + L' own_curvature L, with its diagonal inverted
    whitened: np.ndarray  # (K, Q + 1, players): R^-1 L' coupling
    common_root: np.ndarray  # (Q + 1, Q): T, that of the common effects' precision; then T' times their mean


def build_surrogate(expansion: Expansion, free_mean: tuple[bool, ...], prior: ScalePrior) -> Surrogate:
    own, terms = len(free_mean), expansion.centre.shape[1]
    common = np.concatenate([np.flatnonzero(free_mean), np.arange(own, terms)])
    slope = expansion.slope + np.einsum("jab,jb->ja", expansion.curvature, expansion.centre)
    coupling = np.concatenate([expansion.curvature[:, :own, common], slope[:, :own, None]], axis=2)
    summed = np.vstack([expansion.curvature.sum(axis=0)[common], slope.sum(axis=0)])
    return Surrogate(
        own_curvature=expansion.curvature[:, :own, :own].transpose(1, 2, 0).copy(),
        coupling=coupling.transpose(1, 2, 0).copy(),
        common_curvature=summed[:, common].copy(),
        common_terms=common,
        prior=prior,
    )


def empty_factors(surrogate: Surrogate) -> Factors:
    return Factors(
        np.zeros(surrogate.own_curvature.shape[:2]),
        np.zeros_like(surrogate.own_curvature),
        np.zeros_like(surrogate.coupling),
        np.zeros_like(surrogate.common_curvature),
    )


@inner_kernel
def log_scale_prior(log_scale: float, prior: ScalePrior) -> float:
    """The log density of a log scale, up to a constant."""
    log_scale -= math.log(prior.scale)
    if prior.inverse_gamma:
        return -log_scale - math.exp(-log_scale)
    return log_scale - math.exp(2 * log_scale) / 2


@inner_kernel
def _factor_prior(spread: np.ndarray, prior: ScalePrior, root: np.ndarray) -> float:
    """Fill L, and give the log prior density of `spread`."""
    own = place = len(root)
    density = 0.0
    for row in range(own):
        density += log_scale_prior(spread[row], prior)
        length_left = math.exp(spread[row])
        for column in range(row):
            partial = math.tanh(spread[place])
            density += (LKJ_SHAPE + (own - 2 - column) / 2) * math.log(1 - partial * partial)
            root[row, column] = partial * length_left
            length_left *= math.sqrt(1 - partial * partial)
            place += 1
        root[row, row] = length_left
    return density


@inner_kernel
def _add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for player in range(len(target)):
        target[player] += factor * source[player]


@inner_kernel
def _subtract_product(target: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for player in range(len(target)):
        target[player] -= left[player] * right[player]


@inner_kernel
def _multiply(target: np.ndarray, factors: np.ndarray) -> None:
    for player in range(len(target)):
        target[player] *= factors[player]


@inner_kernel
def _fill(target: np.ndarray, value: float) -> None:
    for player in range(len(target)):
        target[player] = value


@inner_kernel
def _factor_players(curvature: np.ndarray, prior_root: np.ndarray, root: np.ndarray) -> float:
    """Fill R, and give minus the sum of its log determinants."""
    own = len(prior_root)
    log_product, product = 0.0, 1.0
    for row in range(own):
        for column in range(row + 1):
            entry = root[row, column]
            _fill(entry, 1.0 if row == column else 0.0)
            for left in range(row, own):
                for right in range(column, own):
                    factor = prior_root[left, row] * prior_root[right, column]
                    _add_multiple(entry, factor, curvature[left, right])
            for earlier in range(column):
                _subtract_product(entry, root[row, earlier], root[column, earlier])
            if column < row:
                _multiply(entry, root[column, column])
        diagonal = root[row, row]
        for player in range(len(diagonal)):
            diagonal[player] = 1 / math.sqrt(diagonal[player])
        for inverse in diagonal:
            product *= inverse
            if product < 1e-200:
                log_product, product = log_product + math.log(product), 1.0
    return log_product + math.log(product)


@inner_kernel
def _whiten(coupling: np.ndarray, factors: Factors) -> None:
    prior_root, root, whitened, _ = factors
    for column in range(coupling.shape[1]):
        for row in range(len(prior_root)):
            entry = whitened[row, column]
            _fill(entry, 0.0)
            for later in range(row, len(prior_root)):
                _add_multiple(entry, prior_root[later, row], coupling[later, column])
            for earlier in range(row):
                _subtract_product(entry, root[row, earlier], whitened[earlier, column])
            _multiply(entry, root[row, row])


@entry_kernel
def integrate(surrogate: Surrogate, spread: np.ndarray, common_scales: np.ndarray, factors: Factors) -> float:
    """The log posterior density of `spread` given the common effects' prior scales, up to a constant."""
    density = _factor_prior(spread, surrogate.prior, factors.prior_root)
    density += _factor_players(surrogate.own_curvature, factors.prior_root, factors.own_root)
    _whiten(surrogate.coupling, factors)
    whitened, root, common = factors.whitened, factors.common_root, len(common_scales)
    for row in range(common + 1):
        for column in range(row + 1):
            explained = 0.0
            for effect in range(len(whitened)):
                for player in range(whitened.shape[2]):
                    explained += whitened[effect, row, player] * whitened[effect, column, player]
            for earlier in range(column):
                explained += root[row, earlier] * root[column, earlier]
            if column == common:
                density += explained / 2
            elif column < row:
                unexplained = surrogate.common_curvature[row, column] - explained
                root[row, column] = unexplained / root[column, column]
            else:
                prior_precision = 1 / (common_scales[row] * common_scales[row])
                root[row, row] = math.sqrt(surrogate.common_curvature[row, row] - explained + prior_precision)
                density -= math.log(root[row, row])
    return density


@entry_kernel
def place_players(
    factors: Factors, common_terms: np.ndarray, common: np.ndarray, noise: np.ndarray, effects: np.ndarray
) -> None:
    """Fill `effects` (K, players): their conditional mean, plus their conditional root times `noise`."""
    prior_root, root, whitened, _ = factors
    own = len(prior_root)
    for row in range(own - 1, -1, -1):
        entry = effects[row]
        for player in range(len(entry)):
            entry[player] = noise[row, player] + whitened[row, len(common), player]
        for column in range(len(common)):
            _add_multiple(entry, -common[column], whitened[row, column])
        for later in range(row + 1, own):
            _subtract_product(entry, root[later, row], effects[later])
        _multiply(entry, root[row, row])
    for row in range(own - 1, -1, -1):
        entry, scale, mean = effects[row], prior_root[row, row], 0.0
        for column in range(len(common)):
            if common_terms[column] == row:
                mean = common[column]
        for player in range(len(entry)):
            entry[player] = mean + scale * entry[player]
        for earlier in range(row):
            _add_multiple(entry, prior_root[row, earlier], effects[earlier])


class Peak(NamedTuple):
    surrogate: Surrogate
    spread: np.ndarray
    common: np.ndarray
    common_scales: np.ndarray


class Conditional:
    """The effects' Gaussian posterior under a peak's surrogate, given a spread: at first, the peak's own."""

    def __init__(self, peak: Peak) -> None:
        self._peak, self.factors = peak, empty_factors(peak.surrogate)
        self.first_density = self.move_to(peak.spread)

    def move_to(self, spread: np.ndarray) -> float:
        """Returns the log posterior density of `spread`."""
        return integrate(self._peak.surrogate, spread, self._peak.common_scales, self.factors)

    def common_mode(self) -> np.ndarray:
        return np.linalg.solve(self.factors.common_root[:-1].T, self.factors.common_root[-1])

    def players(self, common: np.ndarray, noise: np.ndarray | float = 0.0) -> np.ndarray:
        """Their effects (K, players) at a standard `noise`, which is broadcast. Without any, their means."""
        surrogate = self._peak.surrogate
        effects = np.empty((surrogate.own, surrogate.players))
        noises = np.full(effects.shape, noise)
        place_players(self.factors, surrogate.common_terms, common, noises, effects)
        return effects

    def centre(self, common: np.ndarray, noise: np.ndarray | float = 0.0) -> np.ndarray:
        """As `players`, but (players, D): each one's own effects, then the shared ones."""
        _, shared = self._peak.surrogate.means_and_shared(common)
        own = self.players(common, noise).T.copy()
        return np.hstack([own, np.tile(shared, (len(own), 1))])
