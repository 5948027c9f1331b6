import math

import cv2
import numpy as np
import pytest

from framescope.functions.hog.merge import detections_from
from framescope.functions.hog.pyramid import levels
from framescope.functions.hog.settings import HogSettings
from framescope.reference import hog
from tests.functions.hog.peer import descriptor_for, needs_opencv_hog, texture


def merged(hits, region=(0, 0, 1000, 1000), **values):
    hits = np.array(hits, np.float32).reshape(-1, 6)
    hits = hits[np.lexsort((hits[:, 0], hits[:, 1], hits[:, 5], -hits[:, 4]))]
    return detections_from(hits, HogSettings.parse(values), region)


def random_hits(count):
    random = np.random.default_rng(count)
    width = random.integers(20, 120, count)
    xy, scores = random.integers(0, 200, (count, 2)), random.integers(0, 50, count) / 8
    return np.column_stack([xy, width, 2 * width, scores, random.random(count) < 0.2])


def iou(a, b):
    common = math.prod(max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return common / (a[2] * a[3] + b[2] * b[3] - common)


def distance(a, b):
    return math.hypot(*(a[i] + a[i + 2] / 2 - b[i] - b[i + 2] / 2 for i in (0, 1)))


def test_the_object_is_the_middle_of_the_window():
    assert merged([10, 20, 64, 128, 1.5, 0]).tolist() == [[26, 36, 32, 96, 1.5, 0]]
    assert merged([10, 20, 64, 128, 1.5, 0], box="window").tolist() == [[10, 20, 64, 128, 1.5, 0]]
    assert merged([]).shape == (0, 6)


@pytest.mark.parametrize("count", [60, 450])
@pytest.mark.parametrize(
    ("mode", "limit"), [("overlap", 0), ("overlap", 0.3), ("overlap", 0.7), ("distance", 5), ("distance", 40)]
)
def test_greedy_merging_follows_its_definition(count, mode, limit):
    hits, models = random_hits(count), ["people", "people"]
    everything = merged(hits, models=models, merge="none").tolist()
    assert everything == sorted(everything, key=lambda box: (-box[4], box[5], box[1], box[0]))
    kept = []
    for box in everything:
        rivals = [other for other in kept if other[5] == box[5]]
        if not any(iou(box, b) > limit if mode == "overlap" else distance(box, b) < limit for b in rivals):
            kept.append(box)
    key = "max_overlap" if mode == "overlap" else "min_distance"
    assert merged(hits, models=models, merge=mode, **{key: limit}).tolist() == kept


def test_grouping_averages_drops_and_clips():
    group = [[98 + 2 * i, 100, 64, 128, i, 0] for i in range(3)]
    found = merged([*group, [300, 0, 64, 128, 9, 0]], (50, 0, 100, 500), merge="opencv", box="window")
    assert found.tolist() == [[100, 100, 50, 128, 2, 0]]


@needs_opencv_hog
@pytest.mark.parametrize("group_threshold", [0, 1, 2, 4])
@pytest.mark.parametrize("share", [0.01, 0.04, 0.3])
def test_grouping_equals_detect_multi_scale(group_threshold, share):
    image, settings = texture(330, 260, seed=group_threshold), HogSettings()
    model, hits = settings.models[0], []
    for level in levels(330, 260, model, settings):
        blocks = hog.hog_blocks(hog.resize(image, level.width, level.height), model.geometry)
        for (y, x), score in np.ndenumerate(hog.window_scores(blocks, model.geometry, model.weights, model.bias)):
            hits.append([*(round(level.scale * v) for v in (8 * x, 8 * y, 64, 128)), score, 0])
    hits = np.array(hits)
    threshold = np.sort(hits[:, 4])[-int(share * len(hits)) :][:2].mean()
    ours = merged(
        hits[hits[:, 4] >= threshold], (0, 0, 330, 260), merge="opencv", box="window", group_threshold=group_threshold
    )

    peer = descriptor_for(model.geometry)
    peer.setSVMDetector(peer.getDefaultPeopleDetector())
    cv2.setNumThreads(1)  # with more, it can pair boxes with the wrong scores
    boxes, scores = peer.detectMultiScale(image, hitThreshold=threshold, groupThreshold=group_threshold)
    theirs = np.column_stack([np.reshape(boxes, (-1, 4)), np.ravel(scores)])
    np.testing.assert_allclose(sorted(ours[:, :5].tolist()), sorted(theirs.tolist()), atol=1e-4)
