"""Devices with less room than a kernel needs."""

import dataclasses

import numpy as np
import pyopencl as cl
import pytest

import framescope as fs
from framescope.engine.display import Display, DisplayOptions
from framescope.opencl import launch
from framescope.opencl.devices import choose_index
from tests.images import picture

CONFIG = fs.Config.from_dict({"minmax": {}, "sobel": {}})
REASONS = {
    "items": r"work-groups of \d+ items, and the limit is 0",
    "local memory": "needs 20,000 bytes of local memory, and the limit is 16,384",
    "driver": "the driver answers INVALID_WORK_(GROUP|ITEM)_SIZE",
}


@pytest.fixture(params=REASONS)
def reason(request, opencl, monkeypatch):
    """No device can launch the kernel `sobel`. Gives the pattern of the message."""
    limits_of, enqueue = launch.limits_of, cl.enqueue_nd_range_kernel
    smaller = {"items": {"items": 0}, "local memory": {"local_bytes_needed": 20_000, "local_bytes": 16_384}}

    def limits(kernel, hardware):
        changes = smaller.get(request.param, {}) if kernel.function_name == "sobel" else {}
        return dataclasses.replace(limits_of(kernel, hardware), **changes)

    def refuse(queue, kernel, size, local, **options):
        if kernel.function_name == "sobel" and request.param == "driver":
            size = local = (1 << 20,)
        return enqueue(queue, kernel, size, local, **options)

    monkeypatch.setattr(launch, "limits_of", limits)
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", refuse)
    return f"cannot be used: the kernel sobel cannot launch: .*{REASONS[request.param]}"


def test_auto_moves_on_and_says_why(reason):
    frames = [picture(50, 40, seed) for seed in range(4)]
    with fs.Pipeline(CONFIG, "auto") as pipeline, pytest.warns(fs.FramescopeWarning, match=reason):
        found = [result.to_dict() for result in pipeline.run(frames)]
    assert pipeline.device_name == "reference"
    assert found == [result.to_dict() for result in fs.Pipeline(CONFIG, "reference").run(frames)]


def test_single_calls_and_views_move_on_too(reason):
    image = picture(50, 40)
    with pytest.warns(fs.FramescopeWarning, match=reason):
        assert np.array_equal(fs.sobel7x7(image), fs.sobel7x7(image, device="reference"))
    with pytest.warns(fs.FramescopeWarning, match=reason):
        shown = [
            Display(device).render(image, 8, None, DisplayOptions("magnitude")).pixels
            for device in ("auto", "reference")
        ]
    assert np.array_equal(*shown)


def test_a_named_device_is_refused_with_the_kernel_and_the_limit(reason):
    with fs.Pipeline(CONFIG, choose_index("auto")) as pipeline, pytest.raises(fs.FramescopeError, match=reason):
        next(pipeline.run([picture(50, 40)]))
