import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import kstest

from tests.stats.hierarchical import oracle
from whatwins.errors import DataError, UsageError
from whatwins.stats.diagnostics import mixing_warnings, summarise
from whatwins.stats.hierarchical import Sampling, fit_mode, sample, sampling
from whatwins.workers import Workers


def world(players, games, own=2, shared=2, spread=0.3):
    random = np.random.default_rng(players)
    design = oracle.blank_design(random, players, games, own, shared)
    truth = {
        "player_effects": spread * random.normal(size=(1, players, own)),
        "shared": np.full((1, shared), 0.3),
    }
    return oracle.with_outcomes(random, design, truth)


def always_winning(design):
    return replace(design, outcome=np.where(design.player == 0, 1.0, design.outcome))


def everything(posterior):
    parts = [getattr(posterior, part) for part in oracle.PARTS]
    return np.concatenate([part.reshape(*part.shape[:2], part[0, 0].size) for part in parts], axis=-1)


def complaints(posterior):
    summary = summarise(everything(posterior))
    return mixing_warnings(summary, [str(row) for row in summary.index])


@pytest.mark.slow
@pytest.mark.parametrize(("players", "games"), [(6, 20), (1, 10)])
def test_the_truth_has_a_uniform_rank_among_the_draws(players, games):
    ranks = oracle.calibration_ranks(worlds=100, players=players, games=games)
    assert min(kstest(column, "uniform").pvalue for column in ranks.T) > 0.01 / ranks.shape[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "prior"),
    [
        pytest.param(world(1, 20), "half-normal", id="one player"),
        pytest.param(world(2, 6, shared=1), "inverse-gamma", id="two players, inverse gamma"),
        pytest.param(always_winning(world(1, 12, shared=0)), "half-normal", id="always wins"),
        pytest.param(world(2, 8, own=3, shared=1), "half-normal", id="three effects"),
        pytest.param(world(3, 6, own=1, shared=0), "half-normal", id="intercepts only"),
        pytest.param(replace(world(2, 6), outcome=np.tile([1, 0.5, 1], 4)), "half-normal", id="draws"),
    ],
)
def test_the_posterior_is_that_of_weighting_the_prior_by_the_likelihood(design, prior):
    drawn = oracle.quantities(design, oracle.prior_draws(np.random.default_rng(0), design, prior, 100_000))
    weights = softmax(drawn[:, -1])
    found = oracle.quantities(design, oracle.posterior_draws(sample(design, Sampling(8000, prior))))
    sizes = summarise(found.reshape(4, 2000, -1))["ess"].to_numpy()
    for share in (0.05, 0.5, 0.95):
        below = drawn < np.quantile(found, share, axis=0)
        variance = share * (1 - share) / sizes + weights**2 @ (below - share) ** 2
        assert (np.abs(weights @ below - share) < 4.5 * np.sqrt(variance)).all()
        assert variance.max() < 0.03**2


def test_the_draws_depend_on_the_seed_and_not_on_the_threads():
    design = world(5, 100)
    draws = [
        everything(sample(design, Sampling(200, seed=seed), Workers(jobs)))
        for seed, jobs in [(1, 1), (1, 3), (2, 1)]
    ]
    assert np.array_equal(draws[0], draws[1])
    assert not np.allclose(draws[0], draws[2])


def test_the_series_changes_no_draw(monkeypatch):
    design, build = always_winning(world(30, 60)), sampling.build_series
    chosen = []

    def no_series(cells, centre, has_series):
        chosen.append(has_series.sum())
        return build(cells, centre, np.zeros_like(has_series))

    with_series = everything(sample(design, Sampling(1000)))
    monkeypatch.setattr(sampling, "build_series", no_series)
    assert np.array_equal(with_series, everything(sample(design, Sampling(1000))))
    assert chosen[0] > 20


def barely_varying(design):
    shared = np.zeros((len(design.player), 3))
    shared[0, 0], shared[:, 1] = 1, 100 + 1e-9 * design.shared_covariates[:, 0]
    own = design.player_covariates * np.where(design.player[:, None] < 3, [1, 0], 1)
    return replace(design, player_covariates=own, shared_covariates=shared)


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [
        pytest.param(world(1, 1000), id="one player"),
        pytest.param(world(2, 1000), id="two players"),
        pytest.param(always_winning(world(10, 200)), id="one always wins"),
        pytest.param(world(60, 20, spread=1), id="20 games each"),
        pytest.param(barely_varying(world(6, 200)), id="covariates that barely vary"),
        pytest.param(replace(world(4, 100), players=6), id="players without games"),
        pytest.param(world(8, 300, own=4, shared=8), id="many terms"),
    ],
)
def test_hard_cases_mix(design):
    posterior = sample(design)
    assert np.isfinite(everything(posterior)).all()
    assert complaints(posterior) == []


def test_a_posterior_that_the_chains_cannot_cover_is_reported():
    # Nothing bounds this player's effects but a prior so heavy that it has no mean.
    posterior = sample(always_winning(world(1, 20)), Sampling(prior="inverse-gamma"))
    assert "have not mixed" in complaints(posterior)[0]


def test_rows_and_cells_give_the_same_draws():
    design = world(3, 40)
    thrice = np.tile(np.arange(120), 3)
    columns = ("player", "player_covariates", "shared_covariates", "outcome")
    rows = replace(design, **{name: getattr(design, name)[thrice] for name in columns})
    cells = replace(design, trials=np.full(120, 3))
    assert np.array_equal(*(everything(sample(given, Sampling(100))) for given in (rows, cells)))


def test_player_draws_are_thinned_to_a_limit(monkeypatch):
    whole = sample(world(5, 50), Sampling(1000))
    monkeypatch.setattr(sampling, "MOST_PLAYER_VALUES", 4000)
    thinned = sample(world(5, 50), Sampling(1000))
    assert thinned.player_thinning == 3
    assert np.array_equal(thinned.player_effects, whole.player_effects[:, ::3])


def test_the_mode_is_near_the_posterior_mean_when_games_are_many():
    design = world(30, 1000)
    mode, draws = fit_mode(design), oracle.posterior_draws(sample(design, Sampling(2000)))
    for part in ("means", "shared", "scales", "player_effects"):
        assert (np.abs(getattr(mode, part) - draws[part].mean(axis=0)) <= 0.5 * draws[part].std(axis=0)).all()
    assert mode.shared_errors == pytest.approx(draws["shared"].std(axis=0), rel=0.1)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"player": np.zeros(0, int)}, DataError, "no games"),
        ({"shared_covariates": np.full((20, 1), np.nan)}, DataError, "missing"),
        ({"shared_covariates": np.full((20, 1), 1e200)}, DataError, "beyond"),
        ({"shared_covariates": np.zeros((19, 1))}, UsageError, "a row for each game"),
        ({"outcome": np.full(20, 2.0)}, UsageError, "from 0 to 1"),
        ({"free_mean": (True,)}, UsageError, "a column for each"),
        ({"players": 1}, UsageError, "numbered from 0"),
        ({"trials": np.full(20, -1)}, UsageError, "not negative"),
    ],
)
def test_a_bad_design_is_refused(change, error, words):
    with pytest.raises(error, match=words):
        sample(replace(world(2, 10), **change))


@pytest.mark.parametrize("settings", [{"draws": 0}, {"draws": 10**9}, {"prior": "cauchy"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError):
        Sampling(**settings)


@pytest.mark.slow
def test_the_run_that_compiles_draws_what_later_runs_draw(tmp_path):
    script = (
        "import sys; from tests.stats.hierarchical.test_sampling import *; "
        "np.save(sys.argv[1], everything(sample(world(3, 500), Sampling(draws=200, seed=3))))"
    )
    environment = {**os.environ, "WHATWINS_CACHE": str(tmp_path / "cache")}
    files = [tmp_path / "first.npy", tmp_path / "later.npy"]
    for file in files:
        subprocess.run(
            [sys.executable, "-c", script, file], cwd=Path(__file__).parents[3], env=environment, check=True
        )
    assert np.array_equal(*map(np.load, files))
