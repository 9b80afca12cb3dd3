import numpy as np

from whatwins.stats.shrinkage import shrink, shrink_with_interval

SCALES = np.array([0, 0.5, 1, 2, 4, 8, 16])


def test_noise_is_removed_and_a_rare_large_effect_is_kept():
    estimate = np.r_[np.random.default_rng(0).normal(size=200), -8]
    shrunk = shrink(estimate, np.ones(201), SCALES)
    assert np.abs(shrunk[:200]).mean() < 0.1
    assert -8 < shrunk[200] < -7


def test_a_normal_prior_is_recovered():
    random = np.random.default_rng(0)
    std_error = random.uniform(0.5, 3, 5000)
    estimate = random.normal(0, np.hypot(2, std_error))
    assert np.abs(shrink(estimate, std_error, SCALES) - estimate * 4 / (4 + std_error**2)).mean() < 0.06


def test_intervals_hold_the_truth_even_for_the_extremes():
    random = np.random.default_rng(0)
    truth = random.normal(0, random.choice([1, 4], 20_000, p=[0.9, 0.1]))
    std_error = random.uniform(1, 3, len(truth))
    estimate = random.normal(truth, std_error)
    _, lower, upper = shrink_with_interval(estimate, std_error, SCALES[1:])
    holds = (lower <= truth) & (truth <= upper)
    assert 0.94 < holds.mean() < 0.96
    assert 0.93 < holds[np.abs(estimate) > 2 * std_error].mean() < 0.97
