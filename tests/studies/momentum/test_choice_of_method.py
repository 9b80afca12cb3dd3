"""Where sampling would be slow, `--method auto` approximates, if that is close."""

from dataclasses import replace

import numpy as np
import pytest

import whatwins
from tests.simulated_history import simulated_history
from tests.simulated_leagues import LeagueWorld, simulate_league
from tests.studies.momentum.test_population import assert_agree
from whatwins.sources.simulation.world import World
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.fit import ApproximateFit, approximates, fit_by_method
from whatwins.studies.momentum.models import Model, build_regression
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.workers import Workers


@pytest.mark.parametrize(
    ("players", "games", "expected"),
    [(20, 1000, False), (36, 16_400, False), (1, 10**6, False), (1432, 88, True), (1000, 4, True)],
)
def test_auto_samples_the_papers_data_and_approximates_a_crowd(players, games, expected):
    assert approximates(np.full(players, games), MomentumSettings()) == expected


@pytest.mark.slow
def test_a_large_league_is_approximated_to_the_samplers_corrected_figures():
    table = simulate_league(LeagueWorld(contests=6000, contestants=200, after_win=0.2, after_loss=-0.2))
    columns = {"winner": "winner", "loser": "loser", "time": "time", "model": "adjusted"}
    exact, auto = (whatwins.momentum(table, method=name, **columns) for name in ("exact", "auto"))
    assert list(auto.tables["comparison"]["method"]) == ["approximate"]
    assert "approximated" in auto.methods
    assert "approximated" in auto.findings[-1]
    assert auto.tables["verdict"].equals(exact.tables["verdict"])
    assert_agree(exact, auto, "effects")
    assert_agree(exact, auto, "players", ["estimate", "lower_66", "upper_66"])
    theirs, ours = (
        each.posteriors["adjusted"].posterior["beta"].to_numpy().mean(axis=2, dtype=float)
        for each in (exact, auto)
    )
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.1 * theirs.std())
    assert ours.std() == pytest.approx(theirs.std(), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("trouble", [None, "a rare term always wins", "half of the players always win"])
def test_auto_samples_where_the_approximation_would_be_poor(trouble):
    games = build_regression(simulated_history(World(), 200, 20), Model("adjusted"))
    if trouble == "a rare term always wins":
        rare = games.outcome * (games.outcome.cumsum() <= 15)
        games = replace(games, shared={**games.shared, "rare": rare})
    elif trouble:
        games = replace(games, outcome=games.player % 2 * 1.0)
    fitted = fit_by_method(games, MomentumSettings(), Sampling(400), Workers())
    assert isinstance(fitted, ApproximateFit) == (trouble is None)
