"""The capture thread: opens a source, reads ahead into pooled buffers, and hands frames over in order."""

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from framescope.base.limits import check_frame_size
from framescope.base.notices import Notice
from framescope.capture.frame import Frame
from framescope.capture.grey import UnusedBits, copy_grey
from framescope.capture.open import AnySource, describe, open_reader
from framescope.capture.pool import Allocate, Loan, Pool, frames_in_batch
from framescope.capture.protocol import (
    Picture,
    Reader,
    ReaderContext,
    ReadOptions,
    SourceInfo,
    SourceState,
    past_the_end,
)
from framescope.capture.settings import CameraSettings, SourceSettings
from framescope.errors import SourceError

# Waits are cut into slices because Windows delivers Ctrl-C only between them. A frame ends the wait at once.
SLICE_SECONDS = 0.1
JOIN_SECONDS = 1.5

# A core that sleeps from one camera frame to the next slows down and loses its caches, and then needs half as long
# again for its work. Waking this often prevents that, for about 3% of a core. Slower sources are not worth it.
NAP_SECONDS = 0.0001
LONGEST_ALERT_WAIT = 0.1


class Capture:
    """Reads `source` on a new thread. One thread calls `get`; the other methods are safe in any thread.

    `allocate(nbytes)` gives the memory for frames, as a 1-D uint8 array. The consumer may hold two batches and one
    frame at once. A batch is as many frames as fit `batch_pixels`; a live frame always goes alone.
    """

    def __init__(self, source: AnySource, options: ReadOptions, allocate: Allocate, batch_pixels: int = 0) -> None:
        self._options, self._allocate, self._batch_pixels = options, allocate, batch_pixels
        self._settings = options.source
        self._context = ReaderContext(options.camera)
        self._context.allocate = allocate
        self._info = describe(source, options)  # a stand-in until the source is open
        self._opened = threading.Event()
        self._open_error: BaseException | None = None
        self._error: BaseException | None = None
        self._limited = False
        self._pool: Pool | None = None
        self._checked_size: tuple[int, int] | None = None
        self._ready: SimpleQueue[Frame | None] = SimpleQueue()  # None marks the end
        self._awaited = math.inf  # how many ready frames the consumer waits for
        self._filled = threading.Event()
        self._has_read_all = False
        # The rest belongs to the consumer.
        self.while_waiting: Callable[[], None] = lambda: None  # called now and then in a long `get`
        self._ended = False
        self._last_wait = 0.0
        self._put_back: Frame | None = None
        self._live = _LiveDelivery(options)
        # A daemon, so that an iterable or a camera driver that never returns cannot keep the process alive.
        self._thread = threading.Thread(target=self._run, args=(source,), name="framescope-capture", daemon=True)
        self._thread.start()

    @property
    def info(self) -> SourceInfo:
        """Waits until the source is open, and raises if it cannot be. If stopped first, it has only name and kind."""
        while not (self._opened.is_set() or self._context.stopped):
            self._opened.wait(SLICE_SECONDS)
        if self._open_error is not None:
            raise self._open_error
        info, stretched = self._info, self._limited and self._settings.levels == "full"
        return info if info.stretched == stretched else dataclasses.replace(info, stretched=stretched)

    @property
    def state(self) -> SourceState:
        """What the source is doing now. Never waits."""
        if self._context.stopped or not self._thread.is_alive():
            return "ended"
        if not self._opened.is_set():
            return "opening"
        return "lost" if self._context.lost else "running"

    def get(self, block: bool, alert: bool = False) -> Frame | None:
        """The next frame; None at the end, once stopped or, without `block`, when none is ready.

        An error is raised only with `block`, after every frame that was read before it.
        `alert` is for a consumer so fast that waking up is much of its latency.
        """
        frame, self._put_back = self._put_back or self._next(block, alert), None
        if self._context.stopped:
            return None
        if frame is None:
            if block and self._error is not None:
                error, self._error = self._error, None
                raise error
            return None
        if not block and frame.settings is None:
            self._put_back = frame
            return None
        if frame.settings is None:
            # The frame contradicted the settings when it was read ahead. What counts is whether it still does.
            frame.apply(self._settings)
        if self._info.live and not self._live.deliver(frame):
            self.stop()
            return None
        return frame

    def batch_size(self, pixels: int) -> int:
        """How many frames of this many pixels the consumer may take as one batch."""
        return 1 if self._info.live else frames_in_batch(pixels, self._batch_pixels)

    def wait_for(self, count: int, seconds: float) -> None:
        """Sleep until `count` frames are ready or the source has ended, but no longer than `seconds`."""
        self._filled.clear()
        self._awaited = count
        if self._ready.qsize() < count and not self._has_read_all:
            self._filled.wait(seconds)
        self._awaited = math.inf

    def update(self, source: SourceSettings, camera: CameraSettings) -> None:
        """Change the settings of frames not yet read. The others follow when the consumer calls `Frame.apply`."""
        self._settings, self._context.camera = source, camera

    def take_notices(self) -> list[Notice]:
        return self._context.take_notices()

    def stop(self) -> None:
        """Ask the thread to end. Never blocks, so it is safe in a signal handler."""
        self._context.stop()
        self._ready.put(None)
        if (pool := self._pool) is not None:
            pool.wake()

    def close(self) -> None:
        self.stop()
        if threading.current_thread() is not self._thread:  # the garbage collector can call this on any thread
            self._thread.join(JOIN_SECONDS)
        with contextlib.suppress(Empty):
            while True:
                self._ready.get_nowait()
        self._put_back = self._pool = None  # a caller may keep the ended run, and should not keep its memory

    def _next(self, block: bool, alert: bool) -> Frame | None:
        # Only a source that sets its own pace has a latency.
        alert = alert and (self._info.live or self._info.kind == "arrays") and self._last_wait < LONGEST_ALERT_WAIT
        started = time.perf_counter()
        while not (self._ended or self._context.stopped):
            if self._info.live and self._live.is_over():
                self.stop()
                break
            alert = alert and time.perf_counter() - started < LONGEST_ALERT_WAIT
            try:
                frame = self._ready.get(block, NAP_SECONDS if alert else SLICE_SECONDS)
            except Empty:
                if block:
                    self.while_waiting()
                    continue
                break
            self._ended, self._last_wait = frame is None, time.perf_counter() - started
            return frame
        return None

    # Everything below runs on the capture thread.

    def _run(self, source: AnySource) -> None:
        unused_bits = UnusedBits(self._context)
        pool = None
        try:
            with contextlib.closing(open_reader(source, self._options, self._context)) as reader:
                self._info = reader.info
                self._limited = reader.info.stretched
                self._pool = pool = Pool(self._allocate, self._info.live)
                self._opened.set()
                self._read(reader, pool, unused_bits)
        except BaseException as error:
            self._error = error
            if not (self._opened.is_set() or self._context.stopped):
                self._open_error = error
        finally:
            unused_bits.settle()
            if pool is not None:
                pool.clear()
            self._opened.set()
            self._ready.put(None)
            self._has_read_all = True
            self._filled.set()

    def _read(self, reader: Reader, pool: Pool, unused_bits: UnusedBits) -> None:
        context, live, duration = self._context, self._info.live, self._options.duration
        start, stop = self._options.frames
        first_time = None
        count = 0
        asked = time.perf_counter()
        for picture in reader.pictures():
            if context.stopped:
                return
            count = picture.number + 1
            if picture.number < start:
                asked = time.perf_counter()
                continue
            if first_time is None:
                first_time = picture.time
            if not live and (_is_past(picture.time - first_time, duration) or (stop and picture.number >= stop)):
                return
            self._info, self._limited = reader.info, picture.limited
            frame = self._make_frame(picture, pool, time.perf_counter() - asked)
            if frame is None:
                return
            if frame.bits > 8 and self._settings.bits is None and self._info.kind != "recording":
                unused_bits.see(frame.pixels, frame.bits, picture.limited, frame.limited)
            if live:
                self._drop_waiting_frame(frame)
            self._ready.put(frame)
            if self._ready.qsize() >= self._awaited:
                self._filled.set()
            if context.stopped or (not live and count == stop):
                return
            asked = time.perf_counter()
        if first_time is None and start > 0 and not context.stopped:
            raise past_the_end(start, self._info.name, count)

    def _make_frame(self, picture: Picture, pool: Pool, seconds: float) -> Frame | None:
        """Put the picture's grey into pooled memory; None if stopped meanwhile. Reading it took `seconds`."""
        height, width = picture.pixels.shape[:2]
        if (height, width) != self._checked_size:
            check_frame_size(width, height, f"frame {picture.number} of {self._info.name}")
            self._checked_size = (height, width)
        pixels, batch = picture.pixels, self.batch_size(width * height)
        in_place = picture.is_kept and pixels.ndim == 2 and pixels.flags.c_contiguous and not self._options.on_gpu
        # Pixels that stay where they are still take a place in the pool, since that is what makes the reader wait.
        shape = (0, 0) if picture.loan or in_place else (height, width)
        shelved = pool.take(shape, pixels.dtype, batch)
        if shelved is None:
            return None
        started = time.perf_counter()
        grey, loans = pixels, [Loan(shelved, pool.give_back)]
        if picture.loan:
            loans.insert(0, picture.loan)
        elif not in_place:
            grey = shelved.stack[shelved.place]
            copy_grey(pixels, grey, cores_are_free=self._options.on_gpu and self._info.kind == "arrays")
        frame = Frame(picture, grey, loans, self._options.colour)
        with contextlib.suppress(SourceError):  # `get` tries again, and raises in the frame's own turn
            frame.apply(self._settings)
        frame.read_seconds = seconds + time.perf_counter() - started
        return frame

    def _drop_waiting_frame(self, newer: Frame) -> None:
        with contextlib.suppress(Empty):
            if (older := self._ready.get_nowait()) is not None:
                newer.dropped += older.dropped + 1
                newer.lost += older.lost
                older.release()


class _LiveDelivery:
    """Numbers live frames and ends their range. That falls to the consumer: only it knows which frames it gets."""

    def __init__(self, options: ReadOptions) -> None:
        self._number, self._stop = options.frames
        self._duration = options.duration
        self._first_time = self._origin = 0.0
        self._began: float | None = None

    def deliver(self, frame: Frame) -> bool:
        """Give the frame its number and time. False if it lies past the duration."""
        if self._began is None:
            self._began, self._first_time = time.monotonic(), frame.time
            self._origin = frame.time if self._number == 0 else 0.0
        if _is_past(frame.time - self._first_time, self._duration):
            return False
        frame.number, frame.time = self._number, frame.time - self._origin
        self._number += 1
        return True

    def is_over(self) -> bool:
        """Whether the range has ended. The wall clock counts too, since a stalled source sends no frame."""
        if self._began is None:
            return False
        return self._number == self._stop or _is_past(time.monotonic() - self._began, self._duration)


def _is_past(seconds: float, duration: float | None) -> bool:
    return duration is not None and seconds > 0 and seconds >= duration - 1e-9
