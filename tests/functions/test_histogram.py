import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import framescope as fs
from tests.images import images, picture, regions


@given(st.sampled_from([np.uint8, np.uint16]), st.data())
def test_kernels_equal_the_reference(device, dtype, data):
    image, levels = data.draw(images(dtype)), np.iinfo(dtype).max + 1
    offset = data.draw(st.just(0) | st.integers(0, levels - 1))
    span = data.draw(st.just(levels - offset) | st.integers(1, levels - offset))
    bins = data.draw(st.just(span) | st.integers(1, span))
    region = data.draw(regions(image))
    found, expected = (fs.histogram(image, bins, offset, span, region=region, device=d) for d in (device, "reference"))
    assert_array_equal(found.counts, expected.counts, strict=True)


def test_bins_multiply_before_they_divide(device):
    ramp = np.arange(256, dtype=np.uint8)[None]
    assert fs.histogram(ramp, bins=3, offset=10, range=10, device=device).counts.tolist() == [4, 3, 3]
    assert fs.histogram(ramp, bins=2, offset=56, device=device).counts.tolist() == [100, 100]


def test_counts_stay_exact_beyond_what_a_float_holds(device):
    assert fs.histogram(np.zeros((4097, 4097), np.uint8), device=device).counts[0] == 4097**2


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({"bins": 257}, "bins"), ({"offset": 256}, "offset"), ({"bins": 1, "offset": 1, "range": 256}, "range")],
)
def test_bins_must_fit_the_depth(arguments, named):
    with pytest.raises(ValueError, match=named):
        fs.histogram(picture(4, 4), **arguments, device="reference")
