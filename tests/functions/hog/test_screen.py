"""Screening in bytes must never rule out a window that reaches the threshold."""

import dataclasses

import numpy as np
import pytest

import framescope as fs
from framescope.functions.hog.screen import COARSE_STEPS, screen_for
from tests.images import picture

PEOPLE = fs.HogModel.load("people")


def with_weights(weights):
    return dataclasses.replace(PEOPLE, _weights=np.asarray(weights, np.float32).tobytes())


def models():
    random = np.random.default_rng(0)
    spike = np.zeros(PEOPLE.weights.shape)
    spike[3, 7, 5] = 40
    others = [np.ones(spike.shape), -np.ones(spike.shape), spike, 0 * spike, random.normal(0, 1e-6, spike.shape)]
    return [PEOPLE, *map(with_weights, others)]


def unit_blocks(blocks):
    return blocks / np.maximum(np.linalg.norm(blocks, axis=2, keepdims=True), 1e-30)


@pytest.mark.parametrize("model", models())
def test_the_worst_blocks_pass_and_overflow_no_short(model):
    weights = model.weights.astype(np.float64)
    coarse = screen_for(model, 0).weights.astype(np.int64)
    scale = np.abs(coarse).max() / max(np.abs(weights).max(), 1e-30) or 1
    # Blocks that line up with the weights' rounding errors, and with either sign of each half of the weights.
    in_first_half = np.arange(36) % 4 < 2
    directions = [weights - coarse / scale] + [
        s * weights * half for s in (1, -1) for half in (in_first_half, ~in_first_half)
    ]
    for direction in directions:
        blocks = unit_blocks(np.maximum(direction, 0))
        products = np.rint(blocks * COARSE_STEPS).astype(np.int64) * coarse
        assert products.sum() >= screen_for(model, float((blocks * weights).sum()) + model.bias).threshold
        assert max(np.abs(products[..., half].sum(axis=2)).max() for half in (in_first_half, ~in_first_half)) < 2**15


def test_the_people_model_s_margin_is_small():
    at_0, at_1 = (screen_for(PEOPLE, threshold).threshold for threshold in (0, 1))
    margin = -PEOPLE.bias - at_0 / (at_1 - at_0)
    assert 0 < margin < 1.3


@pytest.mark.parametrize("lanes", [8, 16])
@pytest.mark.parametrize("model", models()[:4])
def test_a_threshold_keeps_exactly_the_windows_that_reach_it(opencl, model, lanes):
    image, device = picture(420, 170), opencl.with_style("cpu", lanes)
    every = fs.hog(image, model, threshold=-1e6, merge="none", device=device).hits
    for rank in (0, 9, len(every) // 3):
        threshold = float(every[rank, 4])
        found = fs.hog(image, model, threshold=threshold, merge="none", device=device).hits
        np.testing.assert_array_equal(found, every[every[:, 4] >= threshold])
