"""The joint filter against exact posteriors, and rankings against simulated truths."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from tests.simulated_rankings import held_to_the_truth, own_league, standing_of
from whatwins.stats import strengths as joint
from whatwins.stats.dominance import davids_scores
from whatwins.stats.standing import Standing
from whatwins.stats.strengths import foretold, strengths_from
from whatwins.stats.tracking import Schedule, rate


def undated(sides):
    return Schedule(np.asarray(sides), np.full(len(sides), np.nan), np.zeros((len(sides), 0)))


def random_sides(random, contests, contestants):
    return np.argsort(random.random((contests, contestants)), axis=1)[:, :2].copy()


@pytest.mark.parametrize("draws", [0, 0.3])
def test_steady_strengths_agree_with_the_posterior_by_importance_sampling(draws):
    random = np.random.default_rng(0)
    sides, true = random_sides(random, 60, 4), np.array([0.8, 0.3, -0.2, -0.9])
    score = (true[sides[:, 0]] - true[sides[:, 1]] > random.logistic(size=60)).astype(float)
    score[random.random(60) < draws] = 0.5
    fitted = strengths_from(undated(sides), score, steady=True)
    beliefs, everyone = fitted.beliefs(np.zeros(4)), np.arange(4)

    samples = random.normal(0, fitted.settings.spread, (100_000, 4))
    half = np.exp((samples[:, sides[:, 0]] - samples[:, sides[:, 1]]) / 2)
    odds = fitted.settings.draw_odds
    weights = np.prod(
        np.select([score == 1, score == 0], [half, 1 / half], odds) / (half + 1 / half + odds), 1
    )
    leads = samples - samples.mean(axis=1, keepdims=True)
    mean = np.average(leads, 0, weights)
    assert (odds > 0) == (draws > 0)
    np.testing.assert_allclose(beliefs.mean - beliefs.mean.mean(), mean, atol=0.06)
    deviations = np.sqrt(np.average((leads - mean) ** 2, 0, weights))
    np.testing.assert_allclose(beliefs.deviations(everyone, everyone), deviations, rtol=0.1)
    firsts = np.bincount(samples.argmax(axis=1), weights, 4) / weights.sum()
    np.testing.assert_allclose(beliefs.chances_to_be_first(everyone, random), firsts, atol=0.05)


def test_with_room_for_only_two_it_is_the_quick_filter(monkeypatch):
    monkeypatch.setattr(joint, "_TOO_MANY_TO_REMEMBER", 0)
    random = np.random.default_rng(1)
    sides = random_sides(random, 400, 30)
    sides = sides[np.r_[True, [set(one) != set(next_) for one, next_ in pairwise(sides)]]]
    score = (sides[:, 0] - sides[:, 1] > 10 * random.logistic(size=len(sides))).astype(float)
    fitted = strengths_from(undated(sides), score)
    np.testing.assert_allclose(fitted.track.after, rate(fitted.schedule, score, fitted.settings).after)


@pytest.mark.parametrize("known", [3, 8, 100, 128, 129])
def test_no_later_result_has_a_say_in_a_prediction(known):
    random = np.random.default_rng(2)
    sides = random_sides(random, 300, 10)
    schedule = Schedule(sides, np.sort(random.random(300)), random.choice([-0.5, 0, 0.5], (300, 1)))
    score = (sides[:, 0] - sides[:, 1] > 3 * random.logistic(size=300)).astype(float)
    changed = np.where(np.arange(300) < known, score, random.choice([0, 0.5, 1], 300))
    changed[known] = 1 - score[known]
    chances, others = foretold(schedule, score), foretold(schedule, changed)
    np.testing.assert_allclose(others[: known + 1], chances[: known + 1], rtol=1e-12)
    np.testing.assert_allclose(foretold(schedule.take(slice(known)), score[:known]), chances[:known])
    assert not np.allclose(others, chances)


@pytest.mark.parametrize("world", ["drifting", "steep-drifting", "divisions", "draws", "small"])
def test_intervals_hold_the_truth(world):
    held = pd.DataFrame([held_to_the_truth(world, seed) for seed in range(40 if world == "small" else 5)])
    assert held["ratings"].mean() >= 0.9
    assert held["versus"].mean() >= 0.9


def test_only_a_match_across_divisions_is_in_more_doubt():
    def doubt(across, first, second):
        standing, names = standing_of(own_league(0, across=across)[0])
        pair = [np.array(list(names).index(name)) for name in (first, second)]
        chance = standing.beliefs.chance(*pair)
        return logit(chance.upper) - logit(chance.lower)

    assert doubt(0.01, "c0", "c1") == pytest.approx(doubt(1, "c0", "c1"), rel=0.25)
    assert doubt(0.01, "c0", "c39") > 2 * doubt(1, "c0", "c39")


def test_chances_come_true_in_a_steep_and_changing_hierarchy():
    random = np.random.default_rng(3)
    sides, paths = random_sides(random, 4000, 12), np.cumsum(random.normal(0, 0.25, (4000, 12)), axis=0)
    leads = -np.diff(np.take_along_axis(paths, sides, axis=1))[:, 0]
    score = (leads > random.logistic(size=4000)).astype(float)
    fitted = strengths_from(undated(sides), score)
    ratings = Standing(fitted).in_elo(fitted.track.before, sides)
    gaps = (ratings[:, 0] - ratings[:, 1]) * np.where(score == 1, 1, -1)
    assert fitted.discount < 0.8
    assert np.sum(gaps < 0) == pytest.approx(np.sum(expit(-np.abs(gaps) * np.log(10) / 400)), rel=0.2)


def test_a_match_of_nearly_all_draws_has_finite_ratings():
    table, _ = own_league(0, contestants=6, contests=400, draws=0.99)
    table["time"] += pd.to_timedelta(np.where(table.index > 200, 20_000, 0), "D")
    standing, _ = standing_of(table)
    assert np.isfinite(standing.rating).all()
    assert (standing.deviation > 0).all()


def test_davids_scores_agree_with_the_matrix_formula():
    random = np.random.default_rng(0)
    sides = random_sides(random, 25, 7)
    score = random.choice([0, 0.5, 1], 25)
    wins = np.zeros((7, 7))
    np.add.at(wins, tuple(sides.T), score)
    np.add.at(wins, tuple(sides.T[::-1]), 1 - score)
    met = wins + wins.T
    plain = wins / np.maximum(met, 1)
    corrected = np.where(met > 0, plain - (plain - 0.5) / (met + 1), 0)

    def david(shares):
        won, lost = shares.sum(axis=1), shares.sum(axis=0)
        return won + shares @ won - lost - shares.T @ lost

    # Another group, and one who has no contest, change nothing.
    groups = np.r_[np.zeros(8, int), 1, 1]
    found = np.array(davids_scores(np.r_[sides, [[8, 9]]], np.r_[score, 1], groups))
    np.testing.assert_allclose(found[:, :7], [david(plain), david(corrected), (david(corrected) + 21) / 7])
    assert np.isnan(found[:, 7]).all()
