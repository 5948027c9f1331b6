import cv2
import numpy as np
import pytest

import framescope as fs
from framescope.functions.base import HostFrame, compare_fields
from framescope.functions.measures.function import Measures
from framescope.functions.measures.result import MeasuresSettings
from tests.functions.hog.peer import texture


def measure(image, bits=8):
    return Measures.reference(MeasuresSettings(), HostFrame(image, bits), None)


def measure_all(frames, device="reference", **values):
    with fs.Pipeline(fs.Config.from_dict({"measures": values}), device) as pipeline:
        return [result.measures for result in pipeline.run(frames)]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_devices_give_the_references_scene(device, dtype):
    random, top = np.random.default_rng(0), np.iinfo(dtype).max
    sizes = [((1, 1), None), ((7, 300), None), ((12, 19), None), ((150, 531), None), ((64, 64), [3, 5, 41, 17])]
    for shape, region in sizes:
        frames = list(random.integers(0, top + 1, (3, *shape), dtype))
        frames.append((np.indices(shape) // 2).sum(axis=0).astype(dtype) % 2 * top)  # the highest energies
        frames += [(texture(*shape[::-1], seed) * (top // 255.0)).astype(dtype) for seed in range(3)]
        frames[-1][: shape[0] // 4] = frames[-1][:, -shape[1] // 3 :] = 0  # bars
        frames.append(cv2.GaussianBlur(frames[-2], (0, 0), 3))
        frames[-1][shape[0] // 2 :][:9] = frames[3][shape[0] // 2 :][:9]  # as crisp as a caption
        for divisor in (3, 10):  # a taller band, as bold as text and as faint as a subject
            frames.append(np.full(shape, top // 2, dtype))
            frames[-1][shape[0] // 3 : shape[0] * 2 // 3] += frames[3][shape[0] // 3 : shape[0] * 2 // 3] // divisor
        frames += [np.zeros(shape, dtype), np.full(shape, top, dtype)]
        ours, plain = (measure_all(frames, each, region=region) for each in (device, "reference"))
        for got, wanted in zip(ours, plain, strict=True):
            assert compare_fields(wanted, got) is None
        # A first frame is compared with what some other frame left.
        assert [one.survey.scene for one in ours[1:]] == [one.survey.scene for one in plain[1:]]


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
    first, same, changed = measure_all([image, image, moved])
    assert (first.change, same.change, changed.change) == (None, 0, 50)
    assert changed.motion == pytest.approx(50 / moved.std())


def test_change_is_missing_where_the_region_has_moved(device):
    def region(x):
        return fs.Config.from_dict({"measures": {"region": [x, 0, 32, 32]}})

    with fs.Pipeline(region(0), device) as pipeline:
        run = pipeline.run([texture(64, 48)] * 3)
        next(run)
        pipeline.update(region(8))
        assert [result.measures.change for result in run] == [None, 0]
