import numpy as np
import pytest
from scipy.special import expit

from tests.stats.hierarchical import oracle
from whatwins.stats.hierarchical.design import collapse
from whatwins.stats.hierarchical.likelihood import BLOCK, build_series, expand


@pytest.mark.parametrize("size", [0.01, 1, 300])
def test_the_expansion_has_the_value_and_derivatives_of_the_likelihood(size):
    random = np.random.default_rng(0)
    design = oracle.blank_design(random, 1, 2 * BLOCK + 7)
    design.outcome[:] = random.integers(3, size=len(design.outcome)) / 2
    columns, centre = (
        np.hstack([design.player_covariates, design.shared_covariates]),
        size * random.normal(size=4),
    )
    expansion, chance = expand(collapse(design), centre[None]), expit(columns @ centre)
    draws = {"player_effects": centre[None, None, :2], "shared": centre[None, 2:]}
    assert expansion.value == pytest.approx(oracle.log_likelihood(design, draws), rel=1e-11)
    assert expansion.slope[0] == pytest.approx((design.outcome - chance) @ columns, abs=1e-8)
    assert expansion.curvature[0] == pytest.approx(columns.T * chance * (1 - chance) @ columns, abs=1e-8)


@pytest.mark.parametrize(("size", "tightest"), [(0.05, 0.9), (1, 0.1)])
def test_the_series_is_within_its_bound_and_the_bound_is_not_slack(size, tightest):
    random = np.random.default_rng(1)
    design = oracle.blank_design(random, 1, 5000)
    cells, centre = collapse(design), size * random.normal(size=(1, 4))
    expansion, series = expand(cells, centre), build_series(cells, centre, np.array([True]))
    shares = []
    for change in random.normal(size=(100, 4)) * 10 ** random.uniform(-1.5, 0.5, size=(100, 1)):
        quadratic = expansion.value[0] + (expansion.slope[0] - expansion.curvature[0] @ change / 2) @ change
        remainder = expand(cells, centre + change).value[0] - quadratic
        products = np.outer(change, change)[np.tril_indices(4)]
        error = remainder - change @ series.cubic[0] @ products
        shares.append(abs(error) / (products @ series.bound[0] @ products))
    assert tightest < max(shares) <= 1
