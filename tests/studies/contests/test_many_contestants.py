"""Where sampling would be slow, a league is approximated; and each replay takes a short cut."""

import numpy as np
import pytest

import whatwins
from benchmarks.contests import as_league
from tests.simulated_leagues import LeagueWorld, simulate_league
from tests.studies.momentum.test_population import assert_agree
from whatwins.studies.momentum.fit import approximates
from whatwins.studies.momentum.models import Model, recent_results
from whatwins.studies.momentum.settings import MomentumSettings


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


@pytest.mark.parametrize("name", ["paper", "adjusted"])
def test_the_last_result_is_what_a_history_gives(name):
    rated = as_league(simulate_league(LeagueWorld(contests=300)))
    expected = recent_results(rated.history, Model(name))[rated.league.rows]
    assert rated.recent(Model(name)) == pytest.approx(expected)
