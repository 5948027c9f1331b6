"""The kernel that orders and merges hits must give the host's answer exactly, or decline."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import framescope as fs
from framescope.functions.hog import function, launches
from framescope.functions.hog.checks import random_model
from framescope.functions.hog.hits import in_order
from framescope.functions.hog.merge import detections_from, trimmed
from framescope.functions.hog.settings import HogSettings
from framescope.opencl.loaded import LoadedPlan
from framescope.opencl.plan import FrameFormat, Plan
from tests.images import picture

PEOPLE = fs.HogModel.load("people")


def is_merged(opencl, hits, share=(1, 1), max_overlap=0.3):
    """Whether the kernel answered. Either way, what it leaves is checked."""
    hits = np.array(hits, np.float32).reshape(-1, 6)
    plan = Plan(opencl, FrameFormat(1, 1, np.dtype(np.uint8), 8))
    output = plan.output(np.int32, 2, rows=2 * len(hits), columns=6)
    words = np.concatenate([np.array([len(hits), 0], np.int32), hits.view(np.int32).ravel()])
    launches.launch_merge(plan, share, max_overlap, output)
    loaded = LoadedPlan(plan)
    loaded.write(output, words)
    loaded.run_once()
    merged = launches.read_merged(output, 0)
    if merged is None:
        assert_array_equal(launches.read_hits(output, 0), hits)
        return False
    settings = HogSettings(models=(replace(PEOPLE, object_share=share),) * 3, max_overlap=max_overlap)
    assert_array_equal(merged[0], in_order(hits), strict=True)
    expected = detections_from(in_order(hits), settings, (0, 0, 1, 1))
    assert_array_equal(trimmed(merged[1].astype(np.float64), share), expected, strict=True)
    return True


def crowd(count, seed, spread=300, origin=0):
    """Hits of many sizes and three classes. Some of each size have equal scores."""
    rng = np.random.default_rng(seed)
    level = rng.integers(0, 20, count)
    x, y = origin + rng.integers(0, spread, (2, count))
    score = rng.integers(-50, 50, count) + level / 32
    return np.column_stack([x, y, *np.rint(np.outer([64, 128], 1.05**level)), score, rng.integers(0, 3, count)])


@given(
    st.integers(0, 1024),
    st.integers(0, 1000),
    st.sampled_from([3, 300, 3000]),
    st.sampled_from([0, 13_000]),
    st.sampled_from([(1, 1), PEOPLE.object_share, (0.013, 0.9)]),
    st.sampled_from([0.01, 0.1, 0.3, 0.5, 0.97, 1]),
)
def test_any_answer_is_the_hosts(opencl, count, seed, spread, origin, share, max_overlap):
    assume(is_merged(opencl, crowd(count, seed, spread, origin), share, max_overlap))


@pytest.mark.parametrize("count", [0, 1, 255, 257, 1024])
def test_it_answers_for_ordinary_hits(opencl, count):
    assert is_merged(opencl, crowd(count, seed=2), PEOPLE.object_share)


def test_it_answers_for_hits_that_are_there_twice(opencl):
    assert is_merged(opencl, np.tile(crowd(40, seed=1), (3, 1)))


@pytest.mark.parametrize(
    ("hits", "share"),
    [
        (crowd(1025, seed=1), (1, 1)),
        ([(0, 0, 13, 10, 2, 0), (7, 0, 13, 10, 1, 0)], (1, 1)),
        ([(0, 1, 64, 128, 1, 0), (500, 0, 128, 256, 1, 0)], (0.5, 0.5)),
        (crowd(5, seed=1), (1e-9, 1)),
    ],
    ids=["too many", "an overlap at the limit", "a tie that trimming reorders", "trimmed to nothing"],
)
def test_it_declines(opencl, hits, share):
    assert not is_merged(opencl, hits, share)


@pytest.mark.parametrize(
    ("options", "on_the_host"),
    [
        ({}, False),
        ({"box": "window", "capacity": 2}, False),
        ({"threshold": -100}, True),
        ({"merge": "distance"}, True),
        ({"models": [PEOPLE, replace(PEOPLE, object_share=(1, 1))]}, True),
        ({"models": [PEOPLE, random_model(PEOPLE.geometry)], "box": "window", "scale_step": 2}, False),
    ],
)
def test_a_whole_search_is_merged_alike_wherever_that_happens(opencl, monkeypatch, options, on_the_host):
    calls = []
    monkeypatch.setattr(function, "detections_from", lambda *given: calls.append(1) or detections_from(*given))
    options = {"threshold": -3.0} | options
    found = fs.hog(picture(220, 260), **options, device=opencl.with_style("gpu"))
    settings = fs.Config.from_dict({"hog": options}).hog
    expected = detections_from(found.hits, settings, (0, 0, 220, 260))
    assert bool(calls) == on_the_host
    assert found.count == len(expected) > 2
    assert_array_equal(found.hits, in_order(found.hits))
    assert_array_equal(found.detections, expected[: settings.capacity], strict=True)
