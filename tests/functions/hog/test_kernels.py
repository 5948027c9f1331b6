"""The HOG kernels against the reference and OpenCV. The reference, models and merging have tests of their own."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import framescope as fs
from framescope.functions.hog import layout
from framescope.functions.hog.checks import random_model
from framescope.functions.hog.function import Hog, HogResult
from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.hits import in_order, match
from framescope.functions.hog.merge import detections_from
from framescope.functions.hog.settings import HogSettings
from tests.functions.hog import peer
from tests.images import images, picture, regions

PEOPLE = fs.HogModel.load("people")
EVERY_WINDOW = {"threshold": -100, "merge": "none", "box": "window", "capacity": 10**6}


def tuned(width, height, gamma=True):
    return random_model(replace(PEOPLE.geometry, window=(width, height), gamma=gamma))


GENERAL = [
    random_model(HogGeometry((15, 12), (10, 6), (5, 3), (5, 3), 7, True, True, 0.3, 2.5)),
    random_model(HogGeometry((32, 32), (24, 8), (4, 12), (8, 8), 9, False, False, 0.2, 4.0)),
]


def assert_same_hits(found, expected):
    lost, added, gap = match(expected, found)
    assert (lost, added) == ([], [])
    assert gap < 2e-5


@pytest.fixture(scope="module")
def scene():
    return peer.scene()


@given(images(), st.sampled_from([PEOPLE, tuned(16, 16, gamma=False), *GENERAL]), st.data())
def test_blocks_equal_the_reference(device, image, model, data):
    region = data.draw(regions(image))
    found, expected = (fs.hog_blocks(image, model, region=region, device=d) for d in (device, "reference"))
    assert_allclose(found, expected, atol=1e-5, strict=True)


@settings(max_examples=20)
@given(
    images(),
    st.sampled_from([tuned(24, 16), GENERAL[0]]),
    st.sampled_from([None, (4, 4), (16, 8), (3, 12)]),
    st.sampled_from([None, (10, 30)]),
    st.data(),
)
def test_every_window_of_the_pyramid_equals_the_reference(device, image, model, stride, height, data):
    options = EVERY_WINDOW | {"window_stride": stride, "height": height, "region": data.draw(regions(image))}
    found, expected = (fs.hog(image, [model], scale_step=1.3, **options, device=d) for d in (device, "reference"))
    assert_same_hits(found.hits, expected.hits)


@pytest.mark.parametrize(
    ("model", "size"),
    [(PEOPLE, (2200, 130)), (PEOPLE, (70, 700)), (tuned(96, 144), (400, 300))],
    ids=["wide", "tall", "window of several chunks"],
)
def test_many_tiles(device, model, size):
    found, expected = (fs.hog(picture(*size), model, **EVERY_WINDOW, device=d) for d in (device, "reference"))
    assert found.count > 0
    assert_same_hits(found.hits, expected.hits)


def test_several_models_over_several_parts(device, monkeypatch):
    monkeypatch.setattr(layout, "PART_BYTES", 50_000)
    monkeypatch.setattr("framescope.functions.hog.function.parts_of", layout.parts_of.__wrapped__)  # past its cache
    models = [tuned(24, 16), GENERAL[0], random_model(tuned(24, 16).geometry, seed=1), PEOPLE]
    image = picture(100, 140)
    together = fs.hog(image, models, scale_step=1.2, **EVERY_WINDOW, device=device).hits
    for index, model in enumerate(models):
        alone = fs.hog(image, model, scale_step=1.2, **EVERY_WINDOW, device="reference").hits
        alone[:, 5] = index
        assert_same_hits(together[together[:, 5] == index], alone)


def test_equal_windows_get_equal_scores(device):
    """Otherwise rounding would decide which of them a merge keeps, differently on each device."""
    hits = fs.hog(np.tile(picture(8, 8), (30, 50)), scale_step=1, **EVERY_WINDOW, device=device).hits
    inner = hits[(hits[:, 0] > 0) & (hits[:, 1] > 0) & (hits[:, 0] < 336) & (hits[:, 1] < 112)]
    assert len(inner) > 100
    assert len(set(inner[:, 4])) == 1


@pytest.mark.parametrize("size", [(1100, 140), (136, 300), (64, 128)])
def test_the_width_of_the_vectors_changes_no_bit(opencl, size):
    """A processor picks one width for itself, so the other tests see only that."""
    narrow, wide = (opencl.with_style("cpu", lanes) for lanes in (8, 16))
    image = picture(*size)
    assert_array_equal(*(fs.hog_blocks(image, PEOPLE, device=each) for each in (narrow, wide)))
    assert_array_equal(*(fs.hog(image, **EVERY_WINDOW, device=each).hits for each in (narrow, wide)))


def test_the_detector_over_a_block_grid(device):
    image, other = picture(150, 170), random_model(PEOPLE.geometry)
    blocks = fs.hog_blocks(image, PEOPLE, device=device)
    hits = fs.hog_detect(blocks, PEOPLE, (16, 8), -100, device=device)
    assert hits.count == 6 * 6
    whole = fs.hog(image, scale_step=1, window_stride=(16, 8), **EVERY_WINDOW, device="reference")
    assert_same_hits(hits.detections, whole.detections)

    both = fs.hog_detect(blocks, other, None, -100, 1, 70, append_to=hits, device=device)
    assert (both.count, len(both.detections), hits.count) == (36 + 11 * 6, 70, 36)
    assert_array_equal(both.detections, in_order(both.detections))
    assert set(both.detections[:, 5]) == {0, 1}

    best = hits.detections[0, 4]
    assert fs.hog_detect(blocks, PEOPLE, (16, 8), best, device=device).count == 1
    assert fs.hog_detect(blocks, PEOPLE, (16, 8), np.nextafter(best, 9), device=device).count == 0
    assert fs.hog_detect(blocks[:3], PEOPLE, device=device).detections.shape == (0, 6)


def test_a_search_beyond_the_limit_is_refused():
    with pytest.raises(ValueError, match="window_stride"):
        fs.hog(np.zeros((4000, 4000), np.uint8), window_stride=(1, 1), device="reference")


@pytest.mark.parametrize("stride", peer.STRIDES)
def test_scores_are_within_1e_4_of_opencv(device, scene, stride):
    hits = fs.hog(scene, window_stride=(stride, stride), scale_step=peer.SCALE_STEP, **EVERY_WINDOW, device=device).hits
    hits[:, 2:4] = np.minimum(hits[:, 2:4], scene.shape[::-1] - hits[:, :2])
    lost, added, gap = match(hits, peer.stored_hits(stride))
    assert (lost, added) == ([], [])
    assert gap < 1e-4


@peer.needs_opencv_hog
@pytest.mark.parametrize("stride", peer.STRIDES)
def test_the_stored_scores_are_opencvs(scene, stride):
    assert_same_hits(peer.opencv_hits(scene, stride), peer.stored_hits(stride))


def result_of(rows, settings):
    hits = in_order(np.array([[x, 0, 64, 128, score, 0] for x, score in rows], np.float32).reshape(-1, 6))
    detections = detections_from(hits, settings, (0, 0, 999, 999))
    return HogResult(len(detections), detections, hits)


@pytest.mark.parametrize(
    ("new", "changed", "expected"),
    [
        ([(0, 1.00004), (8, 1), (200, 0.00001)], {}, None),
        ([(0, 1), (8, 1.00002), (200, 0.00001)], {}, None),  # a near tie decides the merge the other way
        ([(0, 1.00002), (8, 1)], {}, None),  # a hit at the threshold is gone
        ([(0, 1.00002), (200, 0.00001)], {}, "3 → 2 hits (1 lost, 0 new)"),
        ([(0, 1.01), (8, 1), (200, 0.00001)], {}, "3 → 3 hits (0 lost, 0 new, scores up to 0.01 apart)"),
        ([(0, 1.00002), (8, 1), (200, 0.00001)], {"merge": "none"}, "2 → 3 detections (0 lost, 1 new)"),
    ],
)
def test_comparing_two_runs(new, changed, expected):
    before, after = HogSettings(), HogSettings(**changed)
    old = result_of([(0, 1.00002), (8, 1), (200, 0.00001)], before)
    assert Hog.compare(old, result_of(new, after), before, after) == expected
