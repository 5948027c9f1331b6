import cv2
import numpy as np
import pytest

import framescope as fs
from framescope.functions.base import HostFrame
from framescope.functions.measures import Measures, MeasuresSettings
from tests.functions.hog.peer import texture


def measure(image, previous=None, bits=8, **values):
    return Measures.reference(MeasuresSettings.parse(values), HostFrame(image, bits), previous)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_devices_give_the_references_bits(device, dtype):
    random = np.random.default_rng(0)
    for shape, region in [((1, 1), None), ((7, 300), None), ((150, 131), None), ((64, 64), [3, 5, 41, 17])]:
        frames = list(random.integers(0, np.iinfo(dtype).max + 1, (3, *shape), dtype))
        config = fs.Config.from_dict({"measures": {"region": region}})
        with fs.Pipeline(config, device=device) as ours, fs.Pipeline(config, device="reference") as plain:
            for got, wanted in zip(ours.run(frames), plain.run(frames), strict=True):
                assert got.to_dict() == wanted.to_dict()
                assert np.array_equal(got.measures.blocks.sums, wanted.measures.blocks.sums)


def test_the_measures_follow_their_definitions():
    image = np.random.default_rng(1).integers(0, 256, (37, 53), np.uint8)
    found = measure(image)
    assert (found.mean, found.variance) == pytest.approx((image.mean(), image.var()))
    assert [found.p01, found.p99] == np.percentile(image, [1, 99], method="inverted_cdf").tolist()
    shares = (image <= 5).mean(), (image >= 250).mean(), (image <= 20).mean()
    assert (found.clipped_low, found.clipped_high, found.dark) == shares
    gradients = [cv2.Sobel(image, cv2.CV_64F, x, 1 - x, ksize=7, borderType=cv2.BORDER_REPLICATE) for x in (0, 1)]
    assert found.sharpness == pytest.approx(np.square(gradients).sum() / image.size / image.var())


def test_sharpness_sees_blur_but_not_dimming_or_depth():
    image = np.kron(np.random.default_rng(0).integers(0, 256, (4, 5), np.uint8), np.ones((24, 24), np.uint8))
    sharpness = measure(image).sharpness
    assert measure(image // 3).sharpness == pytest.approx(sharpness, rel=0.02)
    assert measure(image.astype(np.uint16) * 257, bits=16).sharpness == sharpness
    assert measure(cv2.GaussianBlur(image, (0, 0), 3)).sharpness < 0.6 * sharpness
    assert measure(np.full((9, 9), 77, np.uint8)).sharpness is None


def test_change_is_that_of_the_block_that_changed_most():
    image = texture(64, 48) // 2
    moved = image.copy()
    moved[8:12, 16:24] += 100
    first = measure(image)
    assert (first.change, measure(image, first).change, measure(moved, first).change) == (None, 0, 50)
    assert measure(moved, first).motion == pytest.approx(50 / moved.std())
    assert measure(moved, measure(image, region=[0, 0, 32, 32]), region=[8, 0, 32, 32]).change is None
