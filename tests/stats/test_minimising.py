import numpy as np
import pytest
from scipy.optimize import minimize, rosen

from whatwins.stats.minimising import minimise


@pytest.mark.parametrize("upper", [5, 0.5])
@pytest.mark.parametrize("size", [2, 3, 10])
def test_the_minimum_is_scipys_inside_the_bounds_or_on_them(size, upper):
    start = np.zeros(size)
    found = minimise(rosen, start, (np.full(size, -5), np.full(size, upper)), flat_enough=1e-3)
    expected = minimize(rosen, start, method="L-BFGS-B", bounds=[(-5, upper)] * size, tol=1e-12)
    assert rosen(found) == pytest.approx(expected.fun, abs=1e-3)
    assert found.max() <= upper


def test_a_step_to_where_the_loss_fails_is_shortened():
    def loss(point):
        return np.nan if point[0] > 0.4 else 1e4 * (point[0] - 0.3) ** 2

    found = minimise(loss, np.zeros(1), (np.full(1, -5), np.full(1, 5)), flat_enough=1e-2)
    assert found == pytest.approx([0.3], abs=1e-4)
