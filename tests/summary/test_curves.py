import numpy as np

from framescope.base.answers import Curve
from framescope.summary.curves import thinned_points


def test_thinning_keeps_the_order_the_extremes_and_a_long_gap():
    values = np.ones(10_001)
    values[[17, 10_000]], values[4000:6000] = (-5, 9), np.nan
    x, y = thinned_points(Curve(np.arange(10_001), values), 400).T
    assert len(x) <= 400
    assert (np.diff(x) > 0).all()
    assert (x[np.nanargmin(y)], x[np.nanargmax(y)]) == (17, 10_000)
    assert np.array_equal(np.isnan(y), (x >= 4000) & (x < 6000))
    assert np.isnan(y).any()
