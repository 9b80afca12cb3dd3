"""Summaries of posterior samples, and whether the chains mixed. The only module that knows ArviZ."""

from collections import UserDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whatwins.text import abridged

R_HAT_LIMIT = 1.01
LEAST_ESS = 400

QUANTILES = {"lower": 0.025, "upper": 0.975, "lower_66": 0.17, "upper_66": 0.83}
_COLUMNS = ["estimate", "std_error", *QUANTILES, "r_hat", "ess"]
_VALUES_AT_ONCE = 200_000
_NAMED_IN_WARNING = 3


def summarise(samples: np.ndarray) -> pd.DataFrame:
    """A row for each quantity in `samples`, which is (chain, sample, ...), in C order.

    `estimate` and `std_error` are the mean and standard deviation; `lower` and `upper` hold 95%, and
    `lower_66` and `upper_66` 66%. `r_hat` and `ess` are the rank-normalised R-hat and the bulk effective
    sample size. They are missing for a quantity that never varies.
    """
    chains, length = samples.shape[:2]
    quantities = samples.reshape(chains, length, -1)
    table = np.full((quantities.shape[2], len(_COLUMNS)), np.nan)
    at_once = max(1, _VALUES_AT_ONCE // (chains * length))
    for first in range(0, len(table), at_once):
        part = np.ascontiguousarray(quantities[..., first : first + at_once].transpose(2, 0, 1), dtype=float)
        pooled, rows = part.reshape(len(part), -1), table[first : first + at_once]
        rows[:, 0], rows[:, 1] = pooled.mean(axis=1), pooled.std(axis=1, ddof=1)
        rows[:, 2:-2] = np.quantile(np.sort(pooled), list(QUANTILES.values()), axis=1).T
        varies = np.ptp(pooled, axis=1) > 0
        if varies.any():
            rows[varies, -2], rows[varies, -1] = _r_hat_and_ess(part[varies])
    return pd.DataFrame(table, columns=_COLUMNS)


def _r_hat_and_ess(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), for (quantity, chain, sample).

    The tests hold them to ArviZ's, which takes longer to load than a fit takes to run.
    """
    half = samples.shape[2] // 2
    halves = np.concatenate([samples[..., :half], samples[..., -half:]], axis=1)
    bulk = _normal_scores(halves)
    tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.fmax(_r_hat(bulk), _r_hat(tails)), _effective_size(bulk)


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within chains, and over all of them."""
    length = chains.shape[2]
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (length - 1) / length + chains.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(chains: np.ndarray) -> np.ndarray:
    within, overall = _variances(chains)
    return np.sqrt(overall / within)


def _effective_size(chains: np.ndarray) -> np.ndarray:
    """Autocorrelations are summed in pairs while those are positive, and made to fall (Geyer's rule)."""
    quantities, count, length = chains.shape
    spectrum = np.fft.rfft(chains - chains.mean(axis=2, keepdims=True), 2 * length)
    covariances = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=1))[:, :length] / length
    within, overall = _variances(chains)
    correlations = 1 - (within[:, None] - covariances) / overall[:, None]
    correlations[:, 0] = 1
    lags = 2 * max((length - 1) // 2, 1)
    pairs = correlations[:, 0:lags:2] + correlations[:, 1:lags:2]
    summed = np.logical_and.accumulate(pairs > 0, axis=1)
    summed[:, -1] = False
    rows, last = np.arange(quantities), summed.sum(axis=1)
    beyond = correlations[rows, 2 * last]
    beyond = np.where(pairs[rows, last] >= 0, beyond, np.maximum(beyond, 0))
    time = 2 * (np.minimum.accumulate(pairs, axis=1) * summed).sum(axis=1) - 1 + beyond
    return count * length / np.maximum(time, 1 / np.log10(count * length))


def _normal_scores(samples: np.ndarray) -> np.ndarray:
    """Each quantity's samples replaced by the normal quantiles of their ranks. Ties share the mean rank."""
    pooled = samples.reshape(len(samples), -1)
    size = pooled.shape[1]
    order = (np.argsort(pooled) + size * np.arange(len(pooled))[:, None]).ravel()
    ordered = pooled.ravel()[order]
    opens_tie = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    opens_tie[::size] = True
    firsts = np.flatnonzero(opens_tie)
    counts = np.diff(firsts, append=len(order))
    by_half_rank = ndtri((np.arange(1, size + 0.5, 0.5) - 3 / 8) / (size + 1 / 4))
    scores = np.empty(len(order))
    scores[order] = np.repeat(by_half_rank[2 * (firsts % size) + counts - 1], counts)
    return scores.reshape(samples.shape)


def has_not_mixed(summary: pd.DataFrame) -> np.ndarray:
    """Whether each row has a high R-hat or few effective samples."""
    return (summary["r_hat"].to_numpy(float) > R_HAT_LIMIT) | (summary["ess"].to_numpy(float) < LEAST_ESS)


def mixing_warnings(summary: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """One sentence if any row of `summary` has not mixed, else none."""
    r_hat, ess = summary["r_hat"].to_numpy(float), summary["ess"].to_numpy(float)
    poor = np.flatnonzero(has_not_mixed(summary))
    if not len(poor):
        return []
    listed = abridged(np.asarray(names)[poor[np.argsort(ess[poor])]].tolist(), _NAMED_IN_WARNING)
    return [
        f"The chains have not mixed well for {listed}: R-hat is up to {np.nanmax(r_hat[poor]):.3f} (at most "
        f"{R_HAT_LIMIT} is good) and the effective sample size as low as {np.nanmin(ess[poor]):,.0f} "
        f"(at least {LEAST_ESS} is good). Do not rely on those estimates; raise --posterior-draws."
    ]


def to_arviz(
    samples: Mapping[str, np.ndarray],
    coords: Mapping[str, Sequence[Any]] | None = None,
    dims: Mapping[str, Sequence[str]] | None = None,
    log_likelihood: np.ndarray | None = None,
) -> Any:
    """ArviZ's DataTree, with `samples`, each (chain, sample, ...), as its `posterior` group.

    `log_likelihood` is (chain, sample, row), and becomes the variable `win` of the group of that name.
    """
    from arviz_base import from_dict

    groups = {"posterior": samples}
    if log_likelihood is not None:
        groups["log_likelihood"] = {"win": log_likelihood}
        dims = {**(dims or {}), "win": ["row"]}
    return from_dict(groups, coords=coords, dims=dims, sample_dims=["chain", "draw"])


class LazyPosteriors(UserDict[str, Any]):
    """Each fit's ArviZ object. Give a function that makes one, and ArviZ loads only when it is asked for."""

    def __getitem__(self, fit: str) -> Any:
        if callable(self.data[fit]):
            self.data[fit] = self.data[fit]()
        return self.data[fit]

    def __repr__(self) -> str:
        return f"<ArviZ posteriors of {', '.join(map(repr, self))}>"
