import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from whatwins.stats.averages import clustered_errors, mean


def test_a_share_has_wilsons_interval():
    values = (np.random.default_rng(0).random(10_000) < 0.002).astype(float)
    wilson = proportion_confint(values.sum(), 10_000, method="wilson")
    assert mean(values, np.arange(10_000)).wilson_interval() == pytest.approx(wilson, rel=1e-3)


def test_one_mean_less_another_in_the_same_clusters_is_a_paired_comparison():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(30), 4)
    first, second = rng.normal(size=30)[cluster] + rng.normal(size=(2, 120))
    ours, paired = (mean(first, cluster) - mean(second, cluster)).estimate(), mean(first - second, cluster)
    assert ours.columns() == pytest.approx(paired.estimate().columns())


def test_intervals_hold_the_truth_with_a_few_unequal_clusters():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(10), [50, 50, 40, 30, 20, 10, 5, 5, 2, 1])
    samples = rng.normal(size=(2_000, 10))[:, cluster] + rng.normal(size=(2_000, len(cluster)))
    estimates = [mean(values, cluster).estimate() for values in samples]
    assert all(estimate.is_known for estimate in estimates)
    assert 0.03 < np.mean([estimate.excludes_zero for estimate in estimates]) < 0.07


def test_too_few_games_or_clusters_give_no_estimate():
    values = np.arange(100.0)
    assert not mean(values[:19], np.arange(19)).estimate().is_known
    assert not mean(values, np.arange(100) // 25).estimate().is_known
    assert not mean(values, np.zeros(100, int)).estimate().is_known


def test_clustered_errors_agree_with_their_formula():
    random = np.random.default_rng(0)
    weights, residuals, variances = random.normal(size=200), random.normal(size=200), random.random(200)
    clusterings = [np.arange(200) // 30, 3 * random.integers(0, 40, 200)]  # not every number is used
    errors = clustered_errors(weights, residuals, clusterings, variances)
    for clusters, error in zip(clusterings, errors, strict=True):
        leverage = np.bincount(clusters, weights**2 * variances) / (weights**2 @ variances)
        variance = np.sum(np.bincount(clusters, weights * residuals) ** 2 / (1 - leverage))
        assert error == pytest.approx((np.sqrt(variance), 1 / np.sum(leverage**2)), rel=1e-12)
