from itertools import combinations

import numpy as np
import pytest
from scipy.stats import false_discovery_control, studentized_range
from statsmodels.stats.multicomp import pairwise_tukeyhsd

from whatwins.stats.discoveries import compare, discoveries, group_letters, range_tail


@pytest.mark.parametrize("count", [2, 6, 40, 400])
def test_the_tail_of_the_range_agrees_with_scipy(count):
    ranges = np.array([0, 0.3, 1, 3, 5, 7, 9, 40])
    np.testing.assert_allclose(
        range_tail(ranges, count), studentized_range.sf(ranges, count, np.inf), 1e-7, 1e-10
    )


def test_p_values_agree_with_statsmodels_on_unequal_groups():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(4), [20_000, 40_000, 30_000, 60_000])
    values = random.normal(group * 0.008, 1)
    means = np.array([values[group == level].mean() for level in range(4)])
    variance = np.sum((values - means[group]) ** 2) / (len(values) - 4)
    found = compare(means, np.diag(variance / np.bincount(group))).p_value
    np.testing.assert_allclose(found[np.triu_indices(4, 1)], pairwise_tukeyhsd(values, group).pvalues, 1e-6)


def test_p_values_are_the_tail_of_the_largest_difference_among_correlated_estimates():
    covariance = 0.4 * np.eye(5) + 0.6
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 200_000)
    found = compare(np.array([0, 0.5, 1.5, 2.0, 2.6]), covariance)
    for pair in combinations(range(5), 2):
        tail = np.mean(np.ptp(draws, axis=1) > abs(found.difference[pair]))
        assert found.p_value[pair] == pytest.approx(tail, abs=0.004)


@pytest.mark.parametrize("seed", range(10))
def test_estimates_share_a_letter_exactly_when_they_do_not_differ(seed):
    random = np.random.default_rng(seed)
    estimate = np.r_[random.normal(0, 3, 7), np.nan]
    p_value = compare(estimate, np.diag(np.r_[random.uniform(0.1, 1.5, 7) ** 2, np.nan])).p_value
    letters = group_letters(estimate, p_value)
    assert letters[7] is None and "a" in letters[np.nanargmax(estimate)]
    for one, other in combinations(range(7), 2):
        assert bool(set(letters[one]) & set(letters[other])) == (p_value[one, other] >= 0.05)


@pytest.mark.parametrize("tests", [1, 7, 500])
@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_the_discoveries_are_scipys(tests, rate):
    p_values = np.random.default_rng(0).random(tests) ** 3
    assert np.array_equal(discoveries(p_values, rate), false_discovery_control(p_values) <= rate)
