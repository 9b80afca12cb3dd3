from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from tests.stats.hierarchical.oracle import blank_design, posterior_draws
from whatwins.stats.hierarchical import Sampling, sample
from whatwins.stats.hierarchical.approximation import (
    Guess,
    approximate,
    joined,
    reduce_players,
    unshrunk_effects,
)
from whatwins.stats.hierarchical.design import scale_prior

PLAYERS, GAMES = 300, 60
HALF_NORMAL = scale_prior("half-normal", 1)


def played(spread, players=PLAYERS, games=GAMES):
    random = np.random.default_rng(0)
    design = blank_design(random, players, games)
    effects = [0, 0.1] + random.normal(size=(players, 2)) * [0.4, spread]
    log_odds = (design.player_covariates * effects[design.player]).sum(axis=1)
    log_odds += design.shared_covariates @ [0.8, 0]
    return replace(design, outcome=1.0 * (random.random(len(log_odds)) < expit(log_odds)))


def some_players(design, first, end):
    rows = slice(first * GAMES, end * GAMES)
    columns = {
        name: getattr(design, name)[rows] for name in ("player_covariates", "shared_covariates", "outcome")
    }
    return replace(design, player=design.player[rows] - first, players=end - first, **columns)


def approximated(designs, prior=HALF_NORMAL):
    return approximate(
        [lambda guess: joined(reduce_players(one, guess, prior) for one in designs)], 2, 2, 4000
    )


def population(posterior):
    draws = [posterior.means[..., 1:], posterior.shared, posterior.scales, posterior.correlations]
    return np.concatenate(draws, axis=-1).reshape(-1, 6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spread", "prior", "scale"),
    [(0, "half-normal", 1), (0.5, "inverse-gamma", 1), (0.3, "half-normal", 0.1)],
)
def test_it_agrees_with_the_exact_sampler(spread, prior, scale):
    design = played(spread)
    exact = sample(design, Sampling(4000, prior, prior_scale=scale), quiet=True)
    found = approximated([design], scale_prior(prior, scale))
    theirs, ours = population(exact), population(found.posterior)
    assert np.abs((ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max() < 0.25
    assert ours.std(axis=0) == pytest.approx(theirs.std(axis=0), rel=0.12)
    players = posterior_draws(exact)["player_effects"]
    assert np.abs((found.player_means - players.mean(axis=0)) / players.std(axis=0)).max() < 0.25
    deviations = np.sqrt(np.diagonal(found.player_covariances, axis1=1, axis2=2))
    assert deviations == pytest.approx(players.std(axis=0), rel=0.15)


def test_buckets_of_players_give_what_all_at_once_do():
    design = played(0.3)
    whole = approximated([design])
    parts = approximated([some_players(design, 0, 70), some_players(design, 70, PLAYERS)])
    assert parts.player_means == pytest.approx(whole.player_means, abs=0.003)
    assert population(parts.posterior).mean(axis=0) == pytest.approx(
        population(whole.posterior).mean(axis=0), abs=0.003
    )


def test_an_unshrunk_effect_is_that_of_the_players_own_regression():
    design = played(0.3, players=3, games=2000)
    guess = Guess(np.zeros(2), 100 * np.eye(2), np.array([0.8, 0]))
    estimates, errors = unshrunk_effects(reduce_players(design, guess, HALF_NORMAL), guess, 1)
    for player in range(3):
        rows = design.player == player
        offset = design.shared_covariates[rows] @ guess.shared
        theirs = sm.Logit(design.outcome[rows], design.player_covariates[rows], offset=offset).fit(disp=False)
        assert (estimates[player], errors[player]) == pytest.approx(
            (theirs.params[1], theirs.bse[1]), abs=0.002
        )


def test_the_scale_of_the_priors_is_that_of_the_scales_where_games_say_nothing():
    design = replace(played(0, players=2, games=2), trials=np.zeros(4))
    scales = sample(design, Sampling(8000, prior_scale=0.2), quiet=True).scales
    assert scales.mean() == pytest.approx(0.2 * np.sqrt(2 / np.pi), rel=0.05)


@pytest.mark.slow
def test_many_shared_terms_that_the_games_hardly_tell_apart_have_the_samplers_posterior():
    random = np.random.default_rng(0)
    design = blank_design(random, 60, 60, shared=14)
    columns = design.shared_covariates * np.geomspace(0.01, 0.3, 14)
    columns[:, 7:] += design.shared_covariates[:, :1]
    outcome = 1.0 * (random.random(len(columns)) < expit(0.5 * columns[:, -1]))
    design = replace(design, shared_covariates=columns, outcome=outcome)
    theirs = sample(design, Sampling(16_000), quiet=True).shared.reshape(-1, 14)
    found = approximate([lambda guess: reduce_players(design, guess, HALF_NORMAL)], 2, 14, 4000)
    ours = found.posterior.shared.reshape(-1, 14)
    assert np.abs((ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max() < 0.15
    assert ours.std(axis=0) == pytest.approx(theirs.std(axis=0), rel=0.1)
