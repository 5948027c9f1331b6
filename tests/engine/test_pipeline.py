import functools
import gc
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

import framescope as fs
from framescope.capture.frame import GreyImage
from framescope.engine import conformance
from framescope.engine.stage import OpenCLStage
from framescope.functions.base import compare_fields
from framescope.functions.sobel import SobelResult
from tests.capture import clips
from tests.images import picture

LIGHT = fs.Config.from_dict({"histogram": {}, "minmax": {}, "sobel": {}, "fast": {}})


def fast(threshold, **more):
    return fs.Config.from_dict({"fast": {"threshold": threshold, **more}})


def dicts(config, device, source):
    with fs.Pipeline(config, device) as pipeline:
        return [result.to_dict() for result in list(pipeline.run(source))]


def test_results_come_in_order_and_stay_valid_through_changes_of_size_and_depth(device):
    frames = [picture(90, 70, seed) for seed in range(9)]
    frames[3:3] = [picture(33, 40), picture(33, 40, dtype=np.uint16), picture(400, 300, kind="noise")]
    frames[7:7] = [picture(400, 300, kind=kind) for kind in ("flat", "flat", "noise", "noise", "flat")]
    found = dicts(LIGHT, device, frames)
    assert found == dicts(LIGHT, "reference", frames)
    assert [result["frame"] for result in found] == list(range(len(frames)))
    json.dumps(found, allow_nan=False)


def test_planes_come_only_on_request(device):
    frames = [picture(50, 40, seed) for seed in range(6)]
    with fs.Pipeline(LIGHT, device) as pipeline:
        plain = list(pipeline.run(frames))
        kept = list(pipeline.run(frames, keep=("image", "sobel")))
    assert (plain[0].image, plain[0].sobel.gx, plain[0].hog) == (None, None, None)
    for frame, result in zip(frames, kept, strict=True):
        assert_array_equal(result.image, frame)
        assert_array_equal(result.sobel.gy, fs.sobel7x7(frame, device="reference")[1])


def test_an_update_applies_to_the_very_next_result(device):
    image, seen = picture(90, 70), []
    with fs.Pipeline(fast(10), device) as pipeline:
        for result in pipeline.run([image] * 6):
            seen.append((result.settings_id, result.fast.count))
            pipeline.update(fast({0: 10, 1: 10, 2: 40, 3: 80}.get(result.frame, 80)))
    count = {t: fs.fast_corners(image, t, device="reference").count for t in (10, 40, 80)}
    assert seen == [(0, count[10])] * 3 + [(1, count[40])] + [(2, count[80])] * 2


def test_each_result_matches_its_settings_while_another_thread_changes_them(device):
    image, done = picture(90, 70), threading.Event()
    count = {t: fs.fast_corners(image, t, device="reference").count for t in (10, 40, 80)}
    with fs.Pipeline(fast(10), device) as pipeline:

        def meddle():
            for threshold in itertools.cycle(count):
                pipeline.update(fast(threshold))
                if done.wait(0.001):
                    return

        thread = threading.Thread(target=meddle)
        thread.start()
        try:
            run = pipeline.run(itertools.repeat(image, 100_000))
            for result in run:
                assert result.fast.count == count[run.config.fast.threshold]
                if result.settings_id >= 20:
                    break
        finally:
            done.set()
            thread.join()
    assert result.settings_id == 20


def test_again_analyses_the_same_frame_and_disturbs_no_other(device):
    frames = [picture(90, 70, seed) for seed in range(4)]
    with fs.Pipeline(fast(10), device) as pipeline:
        run = pipeline.run(frames)
        next(run)
        pipeline.update(fast(60))
        results = [run.again(), *run]
    assert [r.fast.count for r in results] == [fs.fast_corners(f, 60, device="reference").count for f in frames]


def test_an_error_comes_after_the_results_before_it(device):
    def failing():
        yield from [picture(50, 40)] * 3
        raise KeyError("mine")

    with fs.Pipeline(fast(20, region=[0, 0, 50, 40]), device) as pipeline:
        for source, error in ((failing(), KeyError), ([picture(50, 40)] * 3 + [picture(9, 9)], ValueError)):
            run = pipeline.run(source)
            assert [next(run).frame for _ in range(3)] == [0, 1, 2]
            with pytest.raises(error, match=r"mine|fast.region .* outside the 9×9 frame"):
                next(run)
        assert len(list(pipeline.run([picture(50, 40)] * 2))) == 2


@pytest.mark.parametrize("how", ["break", "close", "next run"])
def test_stopping_early_leaks_no_thread(device, how):
    gc.collect()
    before = set(threading.enumerate())
    endless = itertools.repeat(picture(50, 40))
    pipeline = fs.Pipeline(LIGHT, device)
    if how == "break":
        for _ in pipeline.run(endless):
            break
    else:
        run = pipeline.run(endless)
        next(run)
        if how == "close":
            pipeline.close()
            with pytest.raises(fs.FramescopeError, match="closed before the run had ended; take its results inside"):
                next(run)
        else:
            list(pipeline.run([picture(9, 9)]))
            with pytest.warns(fs.FramescopeWarning, match="ended by a later one"):
                assert list(run) == []
    assert set(threading.enumerate()) <= before


@pytest.mark.filterwarnings("error")
def test_a_run_that_had_ended_or_was_stopped_stays_quiet_once_its_pipeline_closes():
    for end in (list, lambda run: run.stop()):
        with fs.Pipeline(LIGHT, "reference") as pipeline:
            run = pipeline.run([picture(9, 9)] * 3)
            end(run)
        assert list(run) == []


def test_threads_that_share_a_pipeline_get_all_their_own_results_or_an_error(opencl):
    def work(pipeline, gate, value):
        gate.wait()
        try:
            return [result.minmax.max for result in pipeline.run([np.full((40, 56), value, np.uint8)] * 20)]
        except fs.FramescopeError as error:
            return str(error)

    for _ in range(5):
        with fs.Pipeline(LIGHT, opencl) as pipeline, ThreadPoolExecutor(4) as threads:
            outcomes = list(threads.map(functools.partial(work, pipeline, threading.Barrier(4)), range(4)))
        whole = [outcome == [value] * 20 for value, outcome in enumerate(outcomes)]
        refused = ["give each thread a Pipeline of its own" in outcome for outcome in outcomes]
        assert any(whole)
        assert [a or b for a, b in zip(whole, refused, strict=True)] == [True] * 4


@pytest.mark.parametrize("span", [(0, 0), (2, 3), (9, 5), (0, 10**12)])
def test_a_broken_device_clock_gives_way_to_the_hosts(opencl, monkeypatch, span):
    job = OpenCLStage(opencl).submit([GreyImage(picture(50, 40), 8)], fast(20).functions, frozenset())
    job.collect(0, {})
    monkeypatch.setattr(job, "spans", lambda: {"upload": span, "fast": span})
    assert job.seconds() == {"device": job.waited}
    assert job.waited > 0


def test_the_second_slot_is_filled_before_the_first_is_collected(opencl, monkeypatch):
    order, submit = [], OpenCLStage.submit
    monkeypatch.setattr(OpenCLStage, "submit", lambda *arguments: order.append("in") or submit(*arguments))
    monkeypatch.setattr("framescope.capture.pool.MOST_FRAMES_IN_A_BATCH", 2)
    all_read = threading.Event()

    def frames():
        yield from [picture(50, 40)] * 4
        all_read.set()

    with fs.Pipeline(LIGHT, opencl) as pipeline:
        run = pipeline.run(frames())
        assert all_read.wait(30)
        order += ("out" for _ in run)
    assert order == ["in", "in", "out", "out", "out", "out"]


def test_frames_are_timed_ever_less_often_until_the_settings_change(opencl, monkeypatch):
    stage, image, now = OpenCLStage(opencl), picture(50, 40), [0.0]
    monkeypatch.setattr("framescope.engine.stage.time", SimpleNamespace(perf_counter=lambda: now[0]))
    timed = []
    for frame in range(205):
        now[0] = frame / 32
        job = stage.submit([GreyImage(image, 8)], fast(20 if frame < 200 else 30).functions, frozenset())
        job.abandon()
        timed += [frame] * bool(job.seconds())
    assert timed == [0, 1, 4, 15, 56, 120, 184, 200, 201, 204]


def test_each_command_waits_for_what_it_needs_on_whichever_queue(opencl, monkeypatch):
    """Results would rarely show a missing wait. Timed frames have queues of their own, and one frame has no kernel."""
    follows, latest = {}, {}  # all that an event comes after; the last event of each queue

    def watch(name):
        real = getattr(cl, name)

        def enqueue(queue, *arguments, wait_for=None, **options):
            event = real(queue, *arguments, wait_for=wait_for, **options)
            before = [*(wait_for or []), *latest.get(queue, [])]
            follows[event], latest[queue] = set(before).union(*(follows[each] for each in before)), [event]
            return event

        monkeypatch.setattr(cl, name, enqueue)

    for name in ("enqueue_copy", "enqueue_fill_buffer", "enqueue_nd_range_kernel"):
        watch(name)
    stage, image, earlier = OpenCLStage(opencl), picture(50, 40), set()
    for timed, functions in zip(
        [1, 0, 1, 1, 0, 0, 1], [LIGHT.functions] * 4 + [{}] + [LIGHT.functions] * 2, strict=True
    ):
        monkeypatch.setattr(stage, "_is_timing_due", lambda timed=timed: timed)
        job = stage.submit([GreyImage(image, 8)] * 2, functions, frozenset(), most_frames=2)
        job.abandon()
        kernels = {event for name in functions for event in job.events[name]}
        assert all({*job.events["upload"], *earlier} <= follows[kernel] for kernel in kernels)
        assert all(kernels <= follows[download] for download in job.downloads)
        assert bool(kernels) == bool(job.downloads) == bool(functions)
        earlier |= kernels


def test_with_no_function_no_events_pile_up(opencl):
    stage = OpenCLStage(opencl)
    for functions in [LIGHT.functions] + [{}] * 5:
        stage.submit([GreyImage(picture(9, 9), 8)], functions, frozenset()).abandon()
    assert len(stage._last_events) == 1


def test_a_full_list_is_reported_once():
    with pytest.warns(fs.FramescopeWarning, match="fast.capacity lists 3 of") as caught:
        dicts(fast(20, capacity=3), "reference", [picture(50, 40)] * 3)
    assert len(caught) == 1


def test_a_frame_that_the_device_cannot_hold_is_refused(opencl):
    with fs.Pipeline(LIGHT, opencl) as pipeline:
        pipeline._stage.worker.device.largest_buffer = 100_000
        with pytest.raises(fs.FramescopeError, match="cannot hold"):
            list(pipeline.run([picture(400, 300)]))


def test_the_conformance_set_passes_and_can_fail(device, monkeypatch):
    assert {c.describe(): d for c in conformance.cases() if (d := conformance.difference(c, device))} == {}
    monkeypatch.setattr("framescope.reference.sobel.DERIVATIVE", (1, 4, 5, 0, -5, -4, -1))
    assert conformance.difference(conformance.Case((9, 9), {}, function="sobel"), device) == "the plane gx differs"


def test_the_opencv_reader_gives_what_an_opencv_script_does(device, tmp_path):
    colour = np.dstack([picture(192, 144, seed) for seed in range(3)])
    path = clips.write(tmp_path / "a.avi", "msmpeg4", frames=[av.VideoFrame.from_ndarray(colour, format="bgr24")])
    video = cv2.VideoCapture(str(path))
    grey = cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY)
    video.release()
    with fs.Pipeline(LIGHT, device) as pipeline:
        first = next(pipeline.run(path, reader="opencv"))
    assert first.fast.count == len(cv2.FastFeatureDetector_create(LIGHT.fast.threshold).detect(grey)) > 0
    extremes = first.minmax
    found = (extremes.min, extremes.max, tuple(extremes.min_locations[0]), tuple(extremes.max_locations[0]))
    assert found == cv2.minMaxLoc(grey)
    assert (extremes.min_count, extremes.max_count) == ((grey == grey.min()).sum(), (grey == grey.max()).sum())


def test_kernels_are_loaded_before_a_live_source_opens(opencl, monkeypatch):
    order, submit = [], OpenCLStage.submit
    monkeypatch.setattr(OpenCLStage, "submit", lambda *arguments: order.append("kernels") or submit(*arguments))

    class Camera:
        kind = "camera"

        def open(self, options, link):
            order.append("open")
            raise KeyError("mine")

    with fs.Pipeline(fast(20, region=[0, 0, 900, 900]), opencl) as pipeline, pytest.raises(KeyError):
        next(pipeline.run(Camera()))
    assert order == ["kernels", "open"]


def test_a_difference_in_floats_shows_just_enough_digits():
    old = SobelResult(1234.5678)
    assert compare_fields(old, SobelResult(2000 / 3)) == "energy 1235 → 666.7"
    assert compare_fields(old, SobelResult(1234.5679)) == "energy 1234.5678 → 1234.5679"
