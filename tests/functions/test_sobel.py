import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import framescope as fs
from tests.images import crop, images, picture, regions

BORDERS = st.sampled_from(["replicate", "constant", "undefined"])


def sobel(image, device, keep=("sobel",), **settings):
    with fs.Pipeline(fs.Config.from_dict({"sobel": settings}), device) as pipeline:
        (result,) = pipeline.run([np.asarray(image)], keep)
    return result.sobel


@given(images(), st.sampled_from(["x", "y", "xy"]), BORDERS, st.sampled_from([0, 7, 255]), st.data())
def test_kernels_equal_the_reference(device, image, axes, border, border_value, data):
    settings = {"axes": axes, "border": border, "border_value": border_value, "region": data.draw(regions(image))}
    found, expected = sobel(image, device, **settings), sobel(image, "reference", **settings)
    assert found.energy == expected.energy == sobel(image, device, keep=(), **settings).energy
    assert_array_equal(found.gx, expected.gx, strict=True)
    assert_array_equal(found.gy, expected.gy, strict=True)


@given(images(), BORDERS, st.integers(0, 255), st.data())
def test_the_reference_equals_opencv_on_the_region(image, border, border_value, data):
    region = data.draw(regions(image))
    mode = cv2.BORDER_CONSTANT if border == "constant" else cv2.BORDER_REPLICATE
    padded = cv2.copyMakeBorder(crop(image, region)[0], 3, 3, 3, 3, mode, value=border_value)
    planes = fs.sobel7x7(image, "xy", border, border_value, region=region, device="reference")
    for plane, dx in zip(planes, (1, 0), strict=True):
        expected = cv2.Sobel(padded, cv2.CV_32F, dx, 1 - dx, ksize=7)[3:-3, 3:-3]
        if border == "undefined":
            inner, expected = expected[3:-3, 3:-3], np.zeros_like(expected)
            expected[3:-3, 3:-3] = inner
        assert_array_equal(plane, expected)


def test_the_steepest_edges_do_not_overflow(device):
    image = np.zeros((40, 40), np.uint8)
    image[:, 20:] = 255
    for edge, sign in ((image, 1), (255 - image, -1)):
        assert (sign * fs.sobel7x7(edge, device=device)[0]).max() == 163_200
        assert (sign * fs.sobel7x7(edge.T, device=device)[1]).max() == 163_200


def test_energy_is_the_mean_over_pixels_with_a_value(device):
    image = picture(16_384, 9, kind="binary")
    result = sobel(image, device, border="undefined")
    squares = result.gx.astype(float) ** 2 + result.gy.astype(float) ** 2
    assert result.energy == pytest.approx(squares[3:-3, 3:-3].mean(), rel=1e-12)
    assert sobel(image[:6], device, border="undefined").energy is None


def test_an_axis_not_asked_for_is_none(device):
    gx, gy = fs.sobel7x7(picture(9, 9), axes="y", device=device)
    assert gx is None
    assert gy.dtype == np.int32
