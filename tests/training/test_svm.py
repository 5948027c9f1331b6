import numpy as np
import pytest

from framescope.training.svm import C, fit_svm


def test_two_points_give_the_known_optimum():
    """With n rows at 4 and n at 2, the cost is w² / 2 + 2nC(1 − w)², and the boundary lies at 3."""
    count = 50
    weights, bias = fit_svm(np.full((count, 1), 4, np.float32), np.full((count, 1), 2, np.float32))
    best = 4 * count * C / (1 + 4 * count * C)
    assert (weights[0], bias) == pytest.approx((best, -3 * best), abs=1e-3)
