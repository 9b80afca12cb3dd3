"""The estimates in simulated worlds, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from tests.simulated_history import simulated_history
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.stats.hierarchical import fit_mode
from whatwins.studies.momentum.chess.measure import Games, measure_games
from whatwins.studies.momentum.chess.screening import history_warnings, screen
from whatwins.studies.momentum.chess.words import describe
from whatwins.studies.momentum.models import Model, build_regression
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.momentum.tables import verdict_table
from whatwins.studies.momentum.verdict import decide


def analysed(history, model="adjusted", **settings):
    settings = MomentumSettings((model,), posterior_draws=200 if len(history) > 30_000 else 400, **settings)
    measured = measure_games(Games(history, screen(history), settings.sampling(0), settings))
    verdicts = {evidence: decide(evidence) for evidence in measured.evidence}
    tables = {"verdict": verdict_table(verdicts), **measured.tables}
    return measured, tables, " ".join(describe(verdicts, tables, settings).findings)


def assert_near(table, truths):
    rows = table.set_index("term")
    for term, truth in truths.items():
        assert abs(rows.estimate[term] - truth) < 3 * rows.std_error[term], term


@pytest.mark.parametrize("name", ["constant-momentum", "restless"])
def test_the_adjusted_slope_is_right_where_the_papers_is_not(name):
    history = simulated_history(WORLDS[name], 30, 5000)
    adjusted, paper = (
        fit_mode(build_regression(history, Model(one)).design()) for one in ("adjusted", "paper")
    )
    assert abs(adjusted.means[1] - WORLDS[name].momentum) < 3 * adjusted.mean_errors[1]
    assert abs(paper.means[1] - WORLDS[name].momentum) > 3 * paper.mean_errors[1]


@pytest.mark.parametrize("include_drawn", [False, True])
def test_one_players_fit_agrees_with_maximum_likelihood(include_drawn):
    history = simulated_history(World(momentum=0.8, colour=60, draws=0.3), 1, 12_000)
    _, tables, words = analysed(history, "paper", include_drawn=include_drawn)
    last = np.append(0, history.score[:-1] - history.score.mean())
    columns = np.column_stack([np.ones(len(history)), last, history.colour, history.rating_gap])
    rows = include_drawn | (history.score != 0.5)
    oracle = sm.GLM(history.score[rows], columns[rows], sm.families.Binomial()).fit()
    effects, own = tables["effects"].set_index("term"), tables["players"].set_index("term")
    ours = [own.loc["alpha"], own.loc["beta"], effects.loc["gamma_colour"], effects.loc["gamma_rating"]]
    for row, estimate, error in zip(ours, oracle.params, oracle.bse, strict=True):
        assert row.estimate == pytest.approx(estimate, abs=0.4 * error)
        assert row.std_error == pytest.approx(error, rel=0.2)
    assert tables["comparison"].games[0] == rows.sum()
    assert tables["comparison"].estimate[0] == pytest.approx(own.estimate["beta"])
    population = effects.loc[["mu_beta", "tau_alpha", "tau_beta", "rho"]]
    assert population.estimate.isna().all() and set(population.status) == {"not estimable"}
    assert "There is no verdict" in words


def test_the_change_in_win_probability_is_for_one_result():
    history = simulated_history(World(momentum=0.5, momentum_lasts=4, colour=150), 3, 2000)
    measured, tables, _ = analysed(history, "paper", lengths=(4,))
    draws = measured.posteriors["paper"]().posterior.sel(player="player1")
    mean = history.score[history.player == 1].mean()

    def chance(result):
        log_odds = draws.alpha + draws.beta * ((3 * mean + result) / 4 - mean)
        return (expit(log_odds) + expit(log_odds + draws.gamma_colour)) / 2

    row = tables["players"].set_index(["player", "term"]).loc["player1", "win_probability_change"]
    assert row.estimate == pytest.approx(float((chance(1) - chance(0)).mean()), rel=1e-4)
    assert tables["comparison"].estimate[0] == pytest.approx(float(draws.mu_beta.mean()) / 4)


def test_a_large_colour_advantage_does_not_blur_the_adjusted_mean():
    history = simulated_history(World(colour=150, momentum=0.3, momentum_spread=0.2), 40, 500)
    _, tables, _ = analysed(history)
    pooled = build_regression(history, Model("adjusted")).design()
    columns = np.hstack([pooled.player_covariates, pooled.shared_covariates])
    error = np.hypot(sm.Logit(pooled.outcome, columns).fit(disp=False).bse[1], 0.2 / np.sqrt(40))
    assert tables["comparison"].std_error[0] == pytest.approx(error, rel=0.2)
    assert_near(tables["controls"], {"mu_alpha": -150 * np.log(10) / 400})


def test_warming_up_is_neither_a_winner_nor_a_loser_effect():
    world = World(warm_up=150, warm_up_games=2, draws=0.2)
    _, tables, words = analysed(simulated_history(world, 10, 4000), winner_loser=True)
    assert_near(tables["contrasts"], {"winner": 0, "loser": 0, "draw": 0})
    assert tables["controls"].set_index("term").upper["gamma_first_game"] < -0.4
    assert "could have been missed" in words


def test_a_loser_effect_is_told_from_a_winner_effect():
    world = World(momentum=0.5, winner_share=0, draws=0.2)
    _, tables, words = analysed(simulated_history(world, 10, 4000), winner_loser=True)
    assert_near(tables["contrasts"], {"winner": 0, "loser": -0.5, "draw": 0.25})
    assert words.startswith("There is an effect of the last result on average across 10 players")
    assert "There is a loser effect" in words


@pytest.mark.slow
@pytest.mark.parametrize(("winner_share", "effect"), [(1, "winner"), (0, "loser")])
def test_an_effect_that_runs_the_other_way_is_called_reverse(winner_share, effect):
    world = World(momentum=-0.5, winner_share=winner_share, draws=0.2)
    _, _, words = analysed(simulated_history(world, 10, 4000), winner_loser=True)
    assert f"There is a reverse {effect} effect" in words


def test_results_on_time_are_told_from_the_others():
    world = World(momentum=0.4, on_time_weight=3, winner_share=0.25)
    _, tables, _ = analysed(simulated_history(world, 10, 4000), on_time=True)
    assert_near(tables["contrasts"], {"not_on_time": 0.4, "win_on_time": 0.2, "loss_on_time": -0.6})


def test_the_lag_check_fails_only_when_the_effect_outlasts_the_history():
    history = simulated_history(World(momentum=0.3, momentum_lasts=2), 10, 4000)
    assert "A check fails" in analysed(history)[2]
    _, tables, _ = analysed(simulated_history(World(momentum=0.3), 10, 4000))
    assert_near(tables["contrasts"], {"earlier_result": 0})


@pytest.mark.parametrize("spread", [0, 1])
def test_own_slopes_predict_better_only_when_players_differ(spread):
    history = simulated_history(World(), 6, 1500)
    colour, rating = 0.2 + spread * np.linspace(-1, 1, 6), 0.005 + spread * np.linspace(0.004, -0.004, 6)
    chance = expit(colour[history.player] * history.colour + rating[history.player] * history.rating_gap)
    history = replace(history, score=1.0 * (np.random.default_rng(0).random(len(history)) < chance))
    _, tables, _ = analysed(history, "paper", player_slopes=True)
    assert tables["held_out"].games[0] == 6 * 300
    assert (tables["held_out"].lower[0] > 0) == bool(spread)
    for player, rows in enumerate(rows for _, rows in tables["player_slopes"].groupby("player")):
        assert_near(rows, {"gamma_colour": colour[player], "gamma_rating": rating[player]})


def test_a_short_history_is_too_few_games_rather_than_no_effect():
    assert analysed(simulated_history(World(), 1, 150))[2].startswith("Too few games to tell")


@pytest.mark.slow
def test_short_careers_lower_the_papers_figure_by_what_the_warning_says():
    history = simulated_history(World(), 1000, 10)
    history = replace(history, score=1.0 * (np.random.default_rng(0).random(len(history)) < 0.5))
    row = analysed(history, "paper")[1]["comparison"].iloc[0]
    assert abs(row["estimate"] + 4 * np.arctanh(1 / 9)) < 3 * row["std_error"] < 0.15
    assert any("by roughly 11.1" in warning for warning in history_warnings(history, ["paper"], [1]))


def test_a_history_longer_than_most_sessions_gets_a_warning():
    warnings = history_warnings(simulated_history(World(), 1, 500), ["adjusted"], [2, 200])
    assert ["have 200 earlier" in warning for warning in warnings if "--history" in warning] == [True]


def test_a_contrast_over_several_games_says_so():
    said = analysed(simulated_history(World(), 1, 1000), lengths=(3,), winner_loser=True)[2]
    assert "among the last 3 games, a win rather than a draw" in said
