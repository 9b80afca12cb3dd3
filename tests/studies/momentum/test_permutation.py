from dataclasses import replace

import numpy as np
import pytest

from tests.simulated_history import simulated_history
from whatwins.sources.simulation.world import World
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.chess.checks import of_history, shuffled
from whatwins.studies.momentum.fit import fit
from whatwins.studies.momentum.models import Model, build_regression
from whatwins.studies.momentum.settings import CheckSettings, MomentumSettings
from whatwins.workers import Workers

SAMPLING = Sampling(draws=1000, seed=3)


def permute(history, workers=None, model="paper"):
    settings = CheckSettings(("permutation",), permutations=40)
    return run_checks(
        of_history(history), MomentumSettings((model,), check=settings), SAMPLING, workers or Workers()
    )


@pytest.fixture(scope="module")
def streaky():
    return simulated_history(World(momentum=1.2), players=3, games_each=500)


@pytest.fixture(scope="module")
def checked(streaky):
    return permute(streaky)


def test_a_shuffle_moves_only_selected_results_and_only_within_a_player(streaky):
    rows = np.arange(len(streaky))
    history = replace(streaky, score=rows.astype(float), selected=rows % 4 > 0)
    origins = shuffled(history, np.random.default_rng(0)).score.astype(int)
    assert sorted(origins) == rows.tolist()
    assert np.array_equal(history.player[origins], history.player)
    assert np.array_equal(origins[::4], rows[::4])
    assert (origins != rows)[history.selected].mean() > 0.98


@pytest.mark.slow
def test_a_planted_effect_lies_beyond_every_shuffle(streaky, checked):
    table = checked.tables["permutation"]
    terms = ["mu_beta", "gamma_colour", "gamma_rating", "tau_alpha", "tau_beta", "rho"]
    assert table["term"].tolist() == terms + ["beta"] * 3
    assert table["player"].dropna().tolist() == list(streaky.names)
    real = fit(build_regression(streaky, Model("paper")), SAMPLING)
    assert table["estimate"].tail(3).tolist() == pytest.approx(
        real.of_players("beta").mean(axis=(0, 1)), abs=1e-4
    )
    planted = table[table["term"].isin(["mu_beta", "beta", "gamma_rating"])]
    assert planted["p_value"].tolist() == pytest.approx([2 / 41] * 5)
    assert ((planted["shuffled_lower"] < 0) & (planted["shuffled_upper"] > 0)).all()
    assert checked.findings[1].startswith("3 of 3 players")
    assert "no dependence at all" in checked.findings[-1]


@pytest.mark.slow
def test_independent_results_fall_among_their_shuffles():
    history = shuffled(simulated_history(World(), players=20, games_each=60), np.random.default_rng(0))
    table = permute(history).tables["permutation"]
    assert (table["p_value"] <= 0.05).sum() <= 5


def test_one_player_has_no_population_terms(streaky):
    table = permute(streaky.take(streaky.player == 0), model="session").tables["permutation"]
    assert table["term"].tolist() == ["gamma_colour", "gamma_rating", "beta"]
    assert set(table["model"]) == {"session"}


@pytest.mark.slow
def test_a_cluster_gives_the_local_table(streaky, checked, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        spread_out = permute(streaky, Workers(2, client))
    assert spread_out.tables["permutation"].equals(checked.tables["permutation"])
