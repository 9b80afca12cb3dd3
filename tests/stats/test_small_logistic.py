import numpy as np
import pytest
import statsmodels.api as sm

from whatwins.stats.small_logistic import Groups, ridge_logistic

OFFSETS = np.array([-4.0, 0, 1, 5])


@pytest.mark.parametrize(
    ("trials", "successes"), [([9, 30, 20, 4], 31), ([900, 0, 0, 0], 899), ([1, 0, 0, 1], 1)]
)
def test_agrees_with_statsmodels(trials, successes):
    groups = Groups(np.array([trials], float), np.array([successes]), OFFSETS)
    offset = np.repeat(OFFSETS, trials)
    model = sm.GLM(np.arange(len(offset)) < successes, np.ones(len(offset)), sm.families.Binomial(), offset)
    fit = model.fit(tol=1e-12)
    assert groups.estimate == pytest.approx(fit.params, abs=1e-6)
    assert groups.variance == pytest.approx(fit.bse**2, rel=1e-4)
    assert groups.deviance(np.ones(1)) == pytest.approx(2 * (fit.llf - model.loglike(np.ones(1))), rel=1e-6)


def test_empty_and_unanimous_groups_have_no_estimate():
    groups = Groups(np.array([[0.0, 0, 0, 0], [0, 8, 0, 0]]), np.array([0, 8]), OFFSETS)
    assert np.isnan(groups.estimate).all()
    assert groups.finite_estimate[1] == pytest.approx(np.log(7.5 / 0.5))


def test_a_ridge_fit_with_a_flat_prior_agrees_with_statsmodels():
    random = np.random.default_rng(0)
    design, offset, won = random.normal(size=(501, 4)), random.normal(size=501), random.integers(0, 2, 501)
    fit = ridge_logistic(design.T, won, offset, prior_scale=1e6, tolerance=1e-20)
    theirs = sm.Logit(won, design, offset=offset).fit(disp=False)
    assert fit.slopes == pytest.approx(theirs.params, rel=1e-8)
    assert np.linalg.inv(fit.precision) == pytest.approx(theirs.cov_params(), rel=1e-8)
