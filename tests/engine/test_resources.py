"""What a run costs besides its work: memory while it goes and after it has ended, and waits for frames."""

import gc
import queue
import weakref

import numpy as np
import pytest

import framescope as fs
from framescope.capture import Capture
from framescope.capture.video import decoding, workers
from framescope.capture.video.segments import Splitter
from framescope.engine.stage import OpenCLStage
from tests.capture import clips
from tests.engine.test_batches import read_ahead

MINMAX = fs.Config.from_dict({"minmax": {}})


@pytest.fixture
def pinned(monkeypatch):
    """Weak references to all the memory for frames. The garbage collector is off, so a cycle keeps what it holds."""
    allocated = []

    def allocate(stage, nbytes):
        memory = np.empty(nbytes, np.uint8)
        allocated.append(weakref.ref(memory))
        return memory

    monkeypatch.setattr(OpenCLStage, "allocate", allocate)
    gc.disable()
    yield allocated
    gc.enable()


def bytes_held(pinned):
    return sum(memory().nbytes for memory in pinned if memory() is not None)


@pytest.mark.parametrize("taken", [1, 150])
def test_an_ended_run_holds_no_frames(opencl, pinned, taken):
    with fs.Pipeline(MINMAX, opencl) as pipeline:
        run = pipeline.run([np.zeros((32, 32), np.uint8)] * 150)
        for _ in range(taken):
            next(run)
        assert bytes_held(pinned)
        run.close()
        assert bytes_held(pinned) == 0


@pytest.mark.parametrize("stop", [30, None])
def test_an_ended_run_holds_nothing_of_its_parallel_decoder(opencl, pinned, tmp_path, monkeypatch, stop):
    monkeypatch.setattr(decoding, "SPLIT_FROM", (0, 0, 2))
    monkeypatch.setattr(workers, "_SLAB_BYTES", 1 << 16)
    clip = clips.write(tmp_path / "a.mp4", count=400)
    gc.collect()
    with fs.Pipeline(MINMAX, opencl) as pipeline:
        run = pipeline.run(clip, frames=(0, stop), decoder_threads=3)
        assert len(list(run)) == (stop or 400)
        assert run.info.decoder == "software, 3 in parallel"
        assert not [each for each in gc.get_objects() if type(each) is Splitter]
        assert bytes_held(pinned) == 0


def test_frames_of_many_sizes_do_not_each_take_the_memory_of_a_batch(opencl, pinned):
    frames = [np.full((32, 32 + n % 2), n, np.uint8) for n in range(100)]
    with fs.Pipeline(MINMAX, opencl) as pipeline:
        run = read_ahead(pipeline, frames)
        assert bytes_held(pinned) < 2 * sum(frame.nbytes for frame in frames)
        assert [result.minmax.max for result in run] == list(range(100))


def test_a_source_that_waits_for_each_result_is_not_waited_for(opencl, monkeypatch):
    waits, answers = [], queue.SimpleQueue()
    monkeypatch.setattr("framescope.engine.feeder._QUICK_READ_SECONDS", 60)
    monkeypatch.setattr(Capture, "wait_for", lambda *arguments: waits.append(arguments))

    def source():
        for _ in range(10):
            yield np.zeros((8, 8), np.uint8)
            answers.get(timeout=30)

    with fs.Pipeline(MINMAX, opencl) as pipeline:
        for result in pipeline.run(source()):
            answers.put(result)
    assert (result.frame, len(waits)) == (9, 1)
