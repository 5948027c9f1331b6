"""Several frames in a slot, shared work, and what functions see of the frame before."""

import dataclasses
import threading

import numpy as np
import pytest

import framescope as fs
from framescope.capture import Picture, SourceInfo
from framescope.capture.frame import GreyImage
from framescope.engine.stage import OpenCLStage
from framescope.functions import registry
from framescope.opencl.device import Device
from framescope.plugin import Function, FunctionSettings, HostFunction, scalar
from framescope.reference.digest import digest
from tests.images import picture

KERNEL = """
#include "common.h"
__kernel void note(BATCH_VIEW(uchar), PER_FRAME(int, first))
{
    SELECT_FRAME(image);
    SELECT_FRAME(first);
    if (get_global_id(0) == 0)
        first[0] = image[origin];
}
__kernel void subtract(WITH_BEFORE(int, first), int gain, PER_FRAME(int, step))
{
    SELECT_WITH_BEFORE(first);
    SELECT_FRAME(step);
    if (get_global_id(0) == 0)
        step[0] = gain * (first[0] - first_before[0]);
}
"""


class StepSettings(FunctionSettings):
    gain: int = 1


@dataclasses.dataclass(frozen=True)
class StepResult:
    step: int | None = scalar(int, "The first pixel, less that of the frame before.")


def step_in(frame, settings):
    if frame.before is None:
        return StepResult(None)
    return StepResult(settings.gain * (int(frame.image[0, 0]) - int(frame.before.image[0, 0])))


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """Installs `step` and `hoststep`, which need the frame before. Gives the objects that are made of the second."""
    (tmp_path / "gpu").mkdir()
    (tmp_path / "gpu" / "step.cl").write_text(KERNEL)
    made = []

    class Step(Function):
        name, Settings, Result, needs_frame_before = "step", StepSettings, StepResult, True

        def __init__(self, settings, plan):
            program, first = plan.program("step", tmp_path), plan.remembered(4)
            self.plan, self.step = plan, plan.output(np.int32, 1)
            plan.launch(program, "note", plan.groups(1), view=plan.pixels(settings), first=first)
            plan.launch(program, "subtract", plan.groups(1), first=first, gain=settings.gain, step=self.step)

        def collect(self, place, previous):
            return StepResult(int(self.step.header(place)[0]) if self.plan.has_before else None)

        @staticmethod
        def reference(settings, frame, previous):
            return step_in(frame, settings)

    class HostStep(HostFunction):
        name, Settings, Result, needs_frame_before = "hoststep", StepSettings, StepResult, True

        def __init__(self, settings):
            super().__init__(settings)
            made.append(self)

        def analyse(self, frame, previous):
            return step_in(frame, self.settings)

    monkeypatch.setattr("framescope.functions._BUILT_IN", (*registry().values(), Step, HostStep))
    registry.cache_clear()
    yield made
    monkeypatch.undo()
    registry.cache_clear()


def read_ahead(pipeline, frames, **options):
    """A run whose frames are all waiting, so that its batches are full."""
    all_read = threading.Event()

    def source():
        yield from frames
        all_read.set()

    run = pipeline.run(source(), **options)
    assert all_read.wait(30)
    return run


@pytest.fixture
def batches(monkeypatch):
    """The number of frames in each batch that a stage takes."""
    monkeypatch.setattr("framescope.capture.pool.MOST_FRAMES_IN_A_BATCH", 32)
    counts, submit = [], OpenCLStage.submit

    def counting(*arguments):
        job = submit(*arguments)
        counts.append(job.count)
        return job

    monkeypatch.setattr(OpenCLStage, "submit", counting)
    return counts


def test_frames_that_share_a_slot_get_what_they_get_alone(device, batches):
    config = fs.Config.from_dict(
        {name: {} for name in registry() if name != "detections"} | {"hog": {"threshold": -100}}
    )
    frames = [
        picture(81, 137, seed, kind="noise" if seed % 5 == 3 else "flat" if seed == 6 else "mixed")
        for seed in range(36)
    ]
    frames += [picture(70, 131, seed) for seed in range(12)]
    with fs.Pipeline(config, device) as pipeline:
        together = [result.to_dict() for result in read_ahead(pipeline, frames)]
        assert batches == [32, 4, *[1] * 8, 4]  # a new size has to last before it gets the memory for a batch
        alone = [result.to_dict() for result in pipeline.run(frames, keep="minmax")]
    assert set(batches[11:]) == {1}
    assert together == alone
    assert all(result["hog"]["count"] for result in together[:3])


def test_a_long_list_in_the_middle_of_a_batch_comes_whole(device):
    frames = [picture(300, 200, kind=kind) for kind in ("flat", "noise", "flat")]
    with fs.Pipeline(fs.Config.from_dict({"fast": {"nonmax": False}}), device) as pipeline:
        found = list(read_ahead(pipeline, frames))[1].fast.corners
    assert len(found) > 10_000
    np.testing.assert_array_equal(found, fs.fast_corners(frames[1], nonmax=False, device="reference").corners)


def test_a_batch_shrinks_to_fit_the_device(opencl, batches):
    small = opencl.with_style(None)
    small.largest_buffer = 5 * 10_752  # five frames, each with its slack
    with fs.Pipeline(fs.Config.from_dict({"minmax": {}}), small) as pipeline:
        pipeline._stage.worker.device = small
        found = [r.minmax.max for r in read_ahead(pipeline, [np.full((100, 100), n, np.uint8) for n in range(12)])]
    assert (found, batches) == (list(range(12)), [5, 5, 2])


@pytest.mark.parametrize("name", ["step", "hoststep"])
@pytest.mark.parametrize("keep", [(), ("minmax",)], ids=["in batches", "alone"])
@pytest.mark.parametrize("reference", [False, True])
def test_the_frame_before_survives_updates_and_again(opencl, steps, name, keep, reference):
    values = [n * n % 251 for n in range(45)]
    frames = [np.full((8, 9 if n < 40 else 8), value, np.uint8) for n, value in enumerate(values)]
    gain, found, expected = None, [], []
    with fs.Pipeline(fs.Config.from_dict({"minmax": {}}), "reference" if reference else opencl) as pipeline:
        run = pipeline.run(frames, keep)
        for result in run:
            n, results = result.frame, [result]
            gains = [gain]
            if n in (2, 5, 40, 41):
                gain = n
                pipeline.update(fs.Config.from_dict({name: {"gain": gain}}))
            if n in (2, 3, 40, 41):
                results.append(run.again())
                gains.append(gain)
            found += [each.measure(f"{name}.step") for each in results]
            expected += [None if g is None or n == 40 else g * (values[n] - values[n - 1]) for g in gains]
    assert found == expected


def test_a_host_function_is_made_again_only_when_its_own_settings_change(opencl, steps):
    with fs.Pipeline(fs.Config.from_dict({"hoststep": {}}), opencl) as pipeline:
        for result in pipeline.run([picture(20, 20), picture(30, 20)] * 3):
            gain = 1 if result.frame < 3 else 2
            pipeline.update(fs.Config.from_dict({"hoststep": {"gain": gain}, "fast": {"threshold": result.frame + 1}}))
    assert [each.settings.gain for each in steps] == [1, 2]


def kernels_for(device, tables, image):
    stage = OpenCLStage(device)
    job = stage.submit([GreyImage(image, 8 * image.itemsize)], fs.Config.from_dict(tables).functions, frozenset())
    job.abandon()
    return [launch.kernel for launch in job.setup.loaded.plan.launches]


def test_shared_work_runs_once(opencl):
    tables = {"sobel": {}, "fast": {}, "hog": {}, "measures": {}, "histogram": {"bins": 65_536}}
    tables |= {"strict": {"function": "hog", "threshold": 1}, "coarse": {"function": "fast", "grid": [2, 2]}}
    kernels = kernels_for(opencl, tables, picture(80, 140, dtype=np.uint16))
    once = ["narrow", "sobel", "histogram", "mark_corners", "resize", "blocks"]
    assert [kernels.count(name) for name in once] == [1] * len(once)
    assert kernels.count("score") == kernels.count("list_corners") == 2


def test_moving_a_slider_allocates_nothing(device, monkeypatch):
    def config(step):
        hog = {"threshold": -step / 10, "max_overlap": 0.3 + step / 10}
        return fs.Config.from_dict({"hog": hog, "fast": {"threshold": 20 + step}, "sobel": {"border_value": step}})

    allocated = []
    with fs.Pipeline(config(0), device) as pipeline:
        run = read_ahead(pipeline, [picture(90, 140)] * 4, keep="image")
        next(run), next(run)
        monkeypatch.setattr(Device, "buffer", lambda *arguments: allocated.append(arguments))
        monkeypatch.setattr(Device, "pinned", lambda *arguments: allocated.append(arguments))
        for step in range(1, 4):
            pipeline.update(config(step))
            assert run.again().fast.count == fs.fast_corners(picture(90, 140), 20 + step, device="reference").count
    assert allocated == []


class Limited:
    kind = "file"
    info = SourceInfo("limited", "file", "native")

    def __init__(self, luma, bits):
        self.picture = Picture(luma, 0, 0.0, bits, limited=True)

    def open(self, options, context):
        return self

    def pictures(self):
        yield self.picture

    def close(self):
        pass


@pytest.mark.parametrize("bits", [8, 9, 10, 12, 16])
def test_the_device_stretches_every_value_as_the_host_does(device, bits):
    luma = np.arange(2**bits + 3).clip(0, 2**bits - 1).astype(np.uint8 if bits == 8 else np.uint16).reshape(-1, 1)
    luma = np.resize(luma, (len(luma) // 101 + 1, 101))
    with fs.Pipeline(fs.Config.from_dict({"histogram": {"bins": 2**bits}}), device) as pipeline:
        (result,) = pipeline.run(Limited(luma, bits), ("image", "digest"))
    assert not np.array_equal(result.image, luma)
    assert result.digest == digest(result.image)
    np.testing.assert_array_equal(result.histogram.counts, np.bincount(result.image.ravel(), minlength=2**bits))


def test_the_digest_follows_its_definition():
    """The first term of an image of zeros is SplitMix64's first output for the seed 0."""
    assert digest(np.zeros((1, 3), np.uint8)) == 0xE220A8397B1DCDAF
    assert digest(np.zeros((2, 4), np.uint16)) == (0xE220A8397B1DCDAF + 0x6E789E6AA1B965F4) % 2**64
    image = picture(16, 16, kind="noise")
    assert len({digest(each) for each in (image, image[::-1], image.T, image ^ np.eye(16, dtype=np.uint8))}) == 4
