import numpy as np
import pytest

import framescope as fs
from framescope.functions.hog.function import Hog

IMAGE = np.random.default_rng(0).integers(0, 256, (140, 90), np.uint8)
EVERY = {"threshold": -100.0, "merge": "none", "box": "window"}


def by_place(rows):
    return rows[np.lexsort(rows.T[:3])]


def test_padding_equals_a_picture_with_replicated_edges(device):
    padded = fs.hog(IMAGE, padding=16, scale_step=1, device=device, **EVERY).detections
    bordered = fs.hog(np.pad(IMAGE, 16, "edge"), scale_step=1, device="reference", **EVERY).detections
    np.testing.assert_allclose(by_place(padded), by_place(bordered) - (16, 16, 0, 0, 0, 0), atol=1e-4)


@pytest.mark.parametrize("settings", [{"padding": 16}, {"padding": 1, "region": (3, 2, 80, 130), "height": (70, 110)}])
def test_every_level_is_padded_as_the_reference_does(device, settings):
    found, expected = (fs.hog(IMAGE, device=one, **EVERY, **settings) for one in (device, "reference"))
    assert found.count == expected.count > 0
    assert Hog.compare(expected, found, *[Hog.Settings.parse(EVERY | settings)] * 2) is None


def test_a_person_as_tall_as_the_picture_fits_the_window():
    tallest = fs.hog(IMAGE, padding=16, threshold=-100.0, merge="none", device="reference").detections[:, 3].max()
    assert 0.95 * len(IMAGE) <= tallest <= 1.01 * len(IMAGE)
