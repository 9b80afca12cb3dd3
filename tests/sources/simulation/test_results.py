from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from tests.simulated_history import (
    as_history,
    simulate_histories,
    simulate_month,
    simulate_pool,
    simulated_history,
)
from whatwins.errors import UsageError
from whatwins.sources.simulation import results
from whatwins.sources.simulation.world import MONTH_TRAITS, WORLDS, World
from whatwins.stats.glicko import SCALE
from whatwins.stats.logistic import fit_logistic
from whatwins.stats.runs import earlier_sum, lagged, place_in_run
from whatwins.studies.momentum.models import Model, recent_results


def own_log_odds(world, games_each=2_000):
    """One player's history, and their strength over the stranger's rating in each game."""
    games = simulate_histories(world, 1, games_each)
    history = as_history(games, 1)
    edge = (2 * history.colour - 1) * (logit(games["white_chance"].astype(float)) - world.colour / SCALE)
    return history, edge + history.opponent_rating / SCALE


@pytest.mark.parametrize("lasts", [1, 3, 5])
def test_momentum_and_warm_up_are_planted_as_described(lasts):
    world = World(momentum=0.4, momentum_lasts=lasts, winner_share=0.75, on_time_weight=2, warm_up=60)
    history, strength = own_log_odds(replace(world, warm_up_games=2))
    lift = np.select([history.score == 1, history.score == 0], [0.3, -0.1]) * (1 + history.on_time)
    mood = sum(lagged(lift, history.starts_session, lag) for lag in range(1, lasts + 1))
    handicap = np.array([60, 30, 0])[place_in_run(history.starts_session).clip(max=2)] / SCALE
    # Shown ratings are truncated to whole points.
    assert np.ptp(strength - mood + handicap) * SCALE < 1.01


def test_fatigue_and_an_effect_of_every_game_are_planted_as_described():
    history, strength = own_log_odds(World(momentum=0.1, momentum_lingers=1, fatigue=8))
    place = place_in_run(history.starts_session)
    assert place.max() > 20
    assert np.ptp(strength - 0.1 * earlier_sum(history.score - 0.5, place) + 8 * place / SCALE) * SCALE < 1.01


def test_an_effect_fades_over_a_break():
    history, strength = own_log_odds(World(momentum=1, momentum_minutes=600))
    kept = np.where(history.starts_session[1:], 0.5 ** (np.diff(history.time) / 36_000), 1)
    # In a session of one game, what was carried in has run out by its end.
    assert np.ptp(strength[1:] - kept * (history.score[:-1] - 0.5)) * SCALE < 1.01


def test_form_can_have_a_half_life():
    _, strength = own_log_odds(WORLDS["fast-form"], 20_000)
    assert strength.std() * SCALE == pytest.approx(100, rel=0.05)
    assert pd.Series(strength).autocorr(3) == pytest.approx(0.5, abs=0.04)


def test_form_can_decide_who_plays_on_and_whom_they_meet():
    history, strength = own_log_odds(World(form=70, play_on_by_form=0.7, pairing_on_form=0.25), 20_000)
    form = strength * SCALE - strength.mean() * SCALE
    plays_on = fit_logistic(
        np.column_stack([form / 100, np.ones(len(form))])[:-1],
        ~history.starts_session[1:],
        np.ones(len(form) - 1),
    )
    assert plays_on.estimate[0] == pytest.approx(0.7, abs=0.1)
    assert np.polyfit(form, -history.rating_gap, 1)[0] == pytest.approx(0.25, abs=0.02)


# A month parts its players among six queues, and an arena needs a crowd to pair by score.
@pytest.mark.parametrize(("simulate", "players"), [(simulate_pool, 600), (simulate_month, 20_000)])
def test_arenas_pair_by_score_and_only_they_have_berserk(simulate, players):
    games = simulate(World(tournaments=0.5, berserk=0.3), players, 40_000)
    history = as_history(games, players)
    in_arena = games["tournament"][history.game]
    points = earlier_sum(history.score - 0.5, place_in_run(history.starts_session))
    arena, pool = (
        np.corrcoef(points[rows], history.rating_gap[rows])[0, 1] for rows in (in_arena, ~in_arena)
    )
    assert arena < -0.2 < -0.05 < pool
    assert games["white_berserk"][games["tournament"]].mean() == pytest.approx(0.3, abs=0.02)
    assert not games["white_berserk"][~games["tournament"]].any()


def test_new_accounts_start_at_1500_and_move_quickly():
    history = simulated_history(WORLDS["new-accounts"], 50, 30)
    assert set(history.rating[history.starts_player]) == {1500}
    assert np.median(np.abs(history.rating_change[history.starts_player])) > 100


def test_in_a_month_most_players_have_few_games_and_nobody_plays_two_at_once(monkeypatch):
    monkeypatch.setattr(results, "BATCH_GAMES", 7_000)
    games = simulate_month(World(**MONTH_TRAITS, rematches=0.2), 5_000, 50_000)
    history = as_history(games, 5_000)
    counts = np.bincount(np.append(games["white"], games["black"]), minlength=5_000)
    assert np.median(counts) < 0.6 * counts.mean()
    later = ~history.starts_player[1:]
    assert np.all(np.diff(history.time)[later] >= 1.5 * games["base"][history.game][1:][later])
    assert np.all((history.rating + history.rating_change)[:-1][later] == history.rating[1:][later])
    assert set(games["base"]) == {60, 180, 600}


def test_form_holds_for_a_session():
    history, strength = own_log_odds(World(form=70), 10_000)
    sessions = pd.Series(strength * SCALE).groupby(history.session)
    assert (sessions.max() - sessions.min()).max() < 1.01
    assert sessions.mean().std() == pytest.approx(70, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "slopes"),
    [
        ("constant", (-0.028, -0.306)),
        ("form", (0.079, 0.180)),
        ("restless", (0.111, 0.239)),
        ("constant-momentum", (0.068, -0.210)),
        ("restless-momentum", (0.205, 0.311)),
    ],
)
def test_named_worlds_bias_the_papers_slope_as_an_independent_simulator_found(name, slopes):
    history = simulated_history(WORLDS[name], 30, 10_000)
    for length, slope in zip((1, 10), slopes, strict=True):
        recent = recent_results(history, Model("paper", length))
        terms = [recent, history.colour, history.rating_gap, np.ones(len(history))]
        fit = fit_logistic(np.column_stack(terms), history.score, history.score != 0.5)
        assert abs(fit.estimate[0] - slope) < 3.5 * fit.std_error[0]


@pytest.mark.parametrize("shape", ["pool", "histories"])
def test_ratings_chain_and_habits_hold_across_batches(shape, monkeypatch):
    monkeypatch.setattr(results, "BATCH_GAMES", 7_000)
    world = World(play_on_after_win=0.9, play_on_after_loss=0.7, rematches=0.3, draws=0.1)
    games = simulate_pool(world, 600, 60_000) if shape == "pool" else simulate_histories(world, 600, 100)
    assert len(games) == 60_000
    assert np.mean(games["score"] == 0.5) == pytest.approx(0.1, abs=0.005)
    history = as_history(games, 600)
    later = ~history.starts_player[1:]
    assert (history.rating + history.rating_change)[:-1][later].tolist() == history.rating[1:][later].tolist()
    assert np.diff(history.time)[later].min() >= 100
    goes_on = ~history.starts_session[1:]
    after_win, after_loss = (goes_on[later & (history.score[:-1] == score)].mean() for score in (1, 0))
    # In a pool, a player with nobody left to meet stops too.
    assert (after_win, after_loss) == pytest.approx((0.9, 0.7), abs=0.04 if shape == "pool" else 0.01)
    rematch = goes_on & (np.diff(history.opponent) == 0)
    opponent_stays = 0.8 if shape == "pool" else 1
    assert rematch.sum() / goes_on.sum() == pytest.approx(0.3 * opponent_stays, abs=0.02)
    assert np.all(np.diff(history.colour)[rematch] != 0)


def test_two_players_who_never_play_on_still_fill_a_pool():
    assert len(simulate_pool(World(play_on_after_win=0, play_on_after_loss=0), 2, 50)) == 50


@pytest.mark.parametrize("trait", [{"draws": 1}, {"form": np.nan}, {"momentum_lasts": 2.5}, {"drift": "3"}])
def test_impossible_worlds_are_refused(trait):
    with pytest.raises(UsageError, match=next(iter(trait))[:4]):
        World(**trait)
