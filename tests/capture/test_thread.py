"""The capture thread, fed with arrays and with a source of the test's own."""

import itertools
import signal
import subprocess
import sys
import threading
from queue import Empty, SimpleQueue
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from framescope.capture import Capture, Picture, ReadOptions, SourceInfo, classify, grey
from framescope.capture.settings import CameraSettings, SourceSettings
from framescope.errors import SettingsError, SourceError
from tests.capture import clips
from tests.capture.reading import allocate, read, start

GREY = np.random.default_rng(0).integers(0, 256, (12, 17), np.uint8)
BGR = np.random.default_rng(1).integers(0, 256, (12, 17, 3), np.uint8)


def capture_threads():
    return [thread for thread in threading.enumerate() if thread.name == "framescope-capture"]


class Fed:
    """A live source that delivers a picture when the test says so."""

    kind = "camera"
    info = SourceInfo("fed", "camera", "opencv", live=True)

    def __init__(self):
        self._times, self._taken = SimpleQueue(), SimpleQueue()
        self.closed_by = None

    def feed(self, *times):
        for seconds in times:
            self._times.put(seconds)
            self._taken.get(timeout=10)

    def open(self, options, context):
        context.interrupt = lambda: self._times.put(None)
        return self

    def pictures(self):
        for number, seconds in enumerate(iter(self._times.get, None)):
            yield Picture(clips.picture(number), number, seconds, captured=1e9 + seconds)
            self._taken.put(None)

    def close(self):
        self.closed_by = threading.current_thread().name


@pytest.mark.parametrize(
    "array",
    [
        *(GREY, GREY.T, GREY[::-1, ::2], GREY[..., None], np.broadcast_to(GREY[0], (5, 17)), GREY[:1, :1]),
        *(GREY.astype(np.uint16) * 257, (GREY * np.uint16(200)).astype(">u2")),
        *(BGR, BGR[..., ::-1], np.asfortranarray(BGR), BGR[:1], BGR[:, :1], BGR.astype(np.uint16) * 257),
    ],
)
def test_arrays_in_any_layout(array):
    got = read([array])
    colour = array.shape[2:] == (3,)
    expected = cv2.cvtColor(array.copy(), cv2.COLOR_BGR2GRAY) if colour else array.reshape(array.shape[:2])
    np.testing.assert_array_equal(got.images[0], expected)
    assert got.frames[0].image.flags.c_contiguous
    assert got.frames[0].bits == 8 * array.itemsize


def test_an_iterable_may_reuse_its_buffer():
    def fill(buffer):
        for value in range(20):
            buffer[...] = value
            yield buffer

    got = read(fill(BGR.copy()), colour=True, fps=10)
    assert [image.max() for image in got.images] == [frame.colour().max() for frame in got.frames] == list(range(20))
    assert got.times == [number / 10 for number in range(20)]


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ([GREY.astype(np.float32)], TypeError, "float32"),
        ([GREY.astype(np.int16)], TypeError, "int16"),
        (["a.png"], TypeError, "str"),
        ([BGR[..., :2]], ValueError, r"\(12, 17, 2\)"),
        ([GREY[:0]], ValueError, "empty"),
        ([np.zeros((1, 16_385), np.uint8)], ValueError, "largest frame size"),
        (BGR, ValueError, "list of frames"),
        (7, TypeError, "source"),
    ],
)
def test_wrong_arrays_are_named(source, error, words):
    with pytest.raises(error, match=words):
        read(source)


@pytest.mark.parametrize(
    "options", [{"reader": "ffmpeg"}, {"frames": (3, 3)}, {"frames": (-1, None)}, {"fps": 0}, {"duration": np.nan}]
)
def test_wrong_options_are_named(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        ReadOptions(**options)


def test_an_error_comes_unchanged_after_the_frames_before_it_and_only_to_a_blocking_get():
    error = KeyError("mine")

    def failing():
        yield from (GREY, GREY)
        raise error

    capture = start(failing())
    for thread in capture_threads():
        thread.join(10)
    assert [capture.get(block=False).number, capture.get(block=False).number] == [0, 1]
    assert capture.get(block=False) is None
    with pytest.raises(KeyError) as caught:
        capture.get(block=True)
    assert caught.value is error


def test_info_raises_the_open_error(tmp_path):
    with pytest.raises(SourceError, match="no such file"):
        _ = start(tmp_path / "missing.mp4").info


def test_ranges_keep_numbers_and_times():
    got = read(itertools.repeat(GREY), frames=(5, 8))
    assert (got.numbers, got.times) == ([5, 6, 7], [0.2, 0.24, 0.28])
    assert read(itertools.repeat(GREY), frames=(5, None), duration=0.2).numbers == [5, 6, 7, 8, 9]
    assert read([GREY] * 3, frames=(1, 100)).numbers == [1, 2]
    assert read([]).numbers == []
    with pytest.raises(SourceError, match="past the end"):
        read([GREY] * 3, frames=(3, None))


def test_the_pool_is_bounded_and_closing_early_leaks_no_thread():
    sizes = []
    source = itertools.chain([GREY] * 50, itertools.repeat(GREY[:5]))
    capture = Capture(source, ReadOptions(), lambda nbytes: sizes.append(nbytes) or allocate(nbytes))
    held = []
    for _ in range(100):
        held.append(capture.get(block=True))
        assert len({frame.image.ctypes.data for frame in held}) == len(held)
        if len(held) == 3:
            held[0].release()
            held.pop(0).release()
    capture.close()
    assert sizes.count(GREY.size) <= 6
    assert sizes.count(GREY[:5].size) <= 6
    assert capture_threads() == []
    assert capture.get(block=True) is None


def test_bits_can_be_given_and_changed_between_frames():
    deep = GREY.astype(np.uint16)
    capture = start([deep], source=SourceSettings(bits=12))
    frame = capture.get(block=True)
    capture.close()
    assert frame.bits == 12
    for bits, dtype in ((8, np.uint8), (None, np.uint16)):
        frame.apply(SourceSettings(bits=bits))
        assert (frame.bits, frame.image.dtype) == (bits or 16, dtype)
        np.testing.assert_array_equal(frame.image, deep)


def test_a_depth_that_the_pixels_contradict_is_an_error():
    with pytest.raises(SourceError, match=r"frame 1 holds the value 4096.*source\.bits"):
        read([np.full((2, 2), value, np.uint16) for value in (4095, 4096)], source=SourceSettings(bits=12))
    with pytest.raises(SourceError, match=r"source\.bits is 12.*8 bits"):
        read([GREY], source=SourceSettings(bits=12))


def test_a_frame_read_ahead_is_judged_by_the_settings_of_its_turn():
    capture = start([np.full((2, 2), 5000, np.uint16)], source=SourceSettings(bits=12))
    for thread in capture_threads():
        thread.join(10)
    assert capture.get(block=False) is None
    capture.update(SourceSettings(bits=14), CameraSettings())
    assert capture.get(block=True).bits == 14


@pytest.mark.parametrize("count", [1, 20])
def test_unused_top_bits_are_reported_once(count):
    twelve = [GREY.astype(np.uint16) * 16] * count
    (warning,) = read(twelve).warnings
    assert "source.bits = 12" in warning
    assert read(twelve, source=SourceSettings(bits=12)).warnings == []
    assert read([twelve[0] * 0] * count + [twelve[0] * 16]).warnings == []


def test_a_live_source_gives_the_newest_frame_and_counts_the_rest():
    source = Fed()
    capture = start(source)
    source.feed(0, 1)
    first = capture.get(block=True)
    source.feed(*range(2, 22))
    second = capture.get(block=True)
    assert capture.get(block=False) is None
    capture.close()
    assert (first.number, first.time, first.dropped, clips.number_in(first.image)) == (0, 0, 1, 1)
    assert (second.number, second.time, second.dropped, clips.number_in(second.image)) == (1, 20, 19, 21)
    assert second.captured == 1e9 + 21
    assert source.closed_by == "framescope-capture"
    assert classify(source) == "camera"


def test_duration_ends_a_stalled_live_source():
    source = Fed()
    capture = start(source, duration=0.2)
    source.feed(0)
    assert capture.get(block=True).number == 0
    assert capture.get(block=True) is None
    capture.close()


def test_stop_wakes_a_blocked_get():
    capture = start(Fed())
    threading.Timer(0.05, capture.stop).start()
    assert capture.get(block=True) is None
    capture.close()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_gets_through_a_blocked_get():
    main = threading.main_thread()
    if threading.current_thread() is not main:
        pytest.skip("signals reach the main thread only")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    capture = start(Fed())
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            threading.Timer(0.1, signal.pthread_kill, (main.ident, signal.SIGINT)).start()
            capture.get(block=True)
    finally:
        signal.signal(signal.SIGINT, previous)
        capture.close()


def test_only_the_native_reader_needs_pyav(tmp_path):
    script = """
import sys, numpy as np
sys.modules["av"] = sys.modules["cv2_enumerate_cameras"] = None
from framescope.capture import Capture, ReadOptions
clip, arrays = sys.argv[1], [np.zeros((2, 2), "u1")]
for source, reader in (("demo", "auto"), (arrays, "auto"), (clip, "opencv"), (clip, "auto")):
    capture = Capture(source, ReadOptions(reader), lambda n: np.empty(n, "u1"))
    try:
        print(capture.get(True).number)
    except ValueError as error:
        print(error)
    capture.close()
"""
    command = [sys.executable, "-c", script, clips.write(tmp_path / "a.mp4", count=2)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[:3] == ["0"] * 3
    assert "--reader opencv" in lines[3]


class LargeLimited:
    kind = "file"
    info = SourceInfo("large", "file", "native")

    def open(self, options, context):
        return self

    def pictures(self):
        for number in range(40):
            yield Picture(np.full((512, 512), 16 + 5 * number, np.uint8), number, number / 25, limited=True)

    def close(self):
        pass


@pytest.mark.parametrize("eager", [False, True])
def test_large_frames_arrive_in_order(eager):
    before = set(threading.enumerate())
    capture = start(LargeLimited())
    for number in range(40):
        frame = capture.get(block=not eager)
        while frame is None:
            frame = capture.get(block=False)
        assert frame.number == number
        assert (frame.image == round(5 * number * 255 / 219)).all()
        frame.release()
    capture.close()
    assert set(threading.enumerate()) <= before


def test_a_large_array_may_be_reused():
    def one_array():
        array = np.empty((512, 512), np.uint8)
        for value in range(40):
            array[:] = value
            yield array

    sizes = []
    capture = Capture(one_array(), ReadOptions(), lambda nbytes: sizes.append(nbytes) or allocate(nbytes))
    for value in range(40):
        frame = capture.get(block=True)
        assert (frame.image == value).all()
        frame.release()
    assert capture.get(block=True) is None
    assert len(sizes) <= 10
    capture.close()


@pytest.mark.parametrize(("source", "alert", "naps"), [([], True, True), ([], False, False), ("demo", True, False)])
def test_only_an_alert_wait_for_a_quick_source_is_cut_into_naps(monkeypatch, source, alert, naps):
    class Clockwork:
        """A queue on a clock of its own, on which a frame comes after each of the given waits."""

        now = due = sleeps = 0

        def get(self, block, timeout):
            self.sleeps += 1
            self.now = min(self.now + timeout, self.due)
            if self.now < self.due:
                raise Empty
            return "frame"

        def sleeps_in(self, seconds):
            self.due, self.sleeps = self.now + seconds, 0
            assert capture._next(True, alert) == "frame"
            return self.sleeps

    capture = start(source, frames=(0, 1))
    capture._thread.join()
    queue = capture._ready = Clockwork()
    monkeypatch.setattr("framescope.capture.thread.time", SimpleNamespace(perf_counter=lambda: queue.now))
    # Naps end when the source stalls, and come back only once it has been quick again.
    expected = [330, 1100, 1, 330] if naps else [1, 101, 1, 1]
    assert [queue.sleeps_in(seconds) for seconds in (0.033, 10.05, 0.033, 0.033)] == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 9), (2, 9), (700, 310)])
def test_a_shared_copy_is_whole(monkeypatch, shape, dtype):
    monkeypatch.setattr(grey, "SHARED_COPY_BYTES", 0)
    pixels = np.resize(np.arange(np.iinfo(dtype).max + 1, dtype=dtype), shape)
    np.testing.assert_array_equal(read([pixels], on_gpu=True).images[0], pixels)


def test_one_4k_array_may_be_reused():
    array = np.empty((2160, 3840), np.uint8)
    capture = start(array.fill(value) or array for value in range(12))
    for value in range(12):
        frame = capture.get(block=True)
        assert (frame.image == value).all()
        frame.release()
    capture.close()
