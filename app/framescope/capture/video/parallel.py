"""Decodes a file's segments on several threads, each with a decoder of its own, and gives their pictures in order.

Only what decodes cleanly counts. At the first doubt, the rest of the file goes to one ordinary decoder, which starts a
segment early and skips what was delivered. So pictures, stamps and reports of damage are those of a sequential read.
"""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, Protocol

import av

from framescope.capture.protocol import Picture, ReaderContext
from framescope.capture.video.clock import MAX_REORDER, Stamp
from framescope.capture.video.decoder import MAX_THREADS, Coded
from framescope.capture.video.segments import Segment, Splitter

StampedPicture = tuple[Picture, Stamp | None]

_FEWEST_TO_HAND_OVER = 8  # pictures; each hand-over wakes a thread, and makes hardware wait for the GPU
_MOST_UNSETTLED = 2 * MAX_REORDER + MAX_THREADS
_SLICE_SECONDS = 0.1


class DoubtError(Exception):
    """A segment did not decode as a sound one would."""


class SegmentDecoder(Protocol):
    """What one worker decodes with. Any method may raise DoubtError or an FFmpegError."""

    def decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        """None ends the segment, and makes the decoder ready for another."""

    def pictures(self, frames: list[av.VideoFrame]) -> list[Picture]:
        """In memory of their own. Their numbers and times are set later."""


@dataclass(eq=False)
class _Task:
    segment: Segment
    has_room: threading.Condition
    pictures: deque[StampedPicture] = field(default_factory=deque)
    is_waiting: bool = False  # its worker waits for room
    is_done: bool = False
    error: BaseException | None = None


class ParallelDecoder:
    """`budget` is how many pictures may wait for their turn. The workers that are furthest ahead pause first."""

    def __init__(
        self, new_decoder: Callable[[], SegmentDecoder], workers: int, budget: int, context: ReaderContext
    ) -> None:
        self._new_decoder, self._most_workers, self._budget, self._context = new_decoder, workers, budget, context
        self._lock = threading.Lock()
        self._arrived = threading.Condition(self._lock)
        self._tasks: deque[_Task] = deque()  # the first is being delivered
        self._held = 0
        self._closed = False
        self._queue: SimpleQueue[_Task | None] = SimpleQueue()
        self._workers: list[threading.Thread] = []
        self.left_over: list[Segment] = []  # after a doubt: the segments to decode in sequence, the lead-in first
        self.delivered_of_left_over = 0  # how many of their pictures were delivered already

    def decode(self, first_segments: list[Segment], splitter: Splitter) -> Iterator[StampedPicture]:
        """The pictures up to the end of the file, or up to the first doubt."""
        segments = itertools.chain(first_segments, iter(splitter.next_segment, None))
        previous: list[Segment] = []
        delivered_of_previous = 0
        try:
            for finished in itertools.count():
                # Ever further ahead, so that a short read starts few decoders.
                self._start(segments, ahead=min(2 + 4 * finished, 2 * self._most_workers))
                if not self._tasks:
                    return
                task, delivered = self._tasks[0], 0
                while not task.segment.doubtful and (stamped := self._take(task)):
                    delivered += 1
                    yield stamped
                if self._context.stopped:
                    return
                if task.error is not None and not isinstance(task.error, DoubtError | av.FFmpegError):
                    raise task.error
                if task.segment.doubtful or task.error is not None:
                    self.left_over = previous + [each.segment for each in self._tasks]
                    self.delivered_of_left_over = delivered_of_previous + delivered
                    return
                previous, delivered_of_previous = [task.segment], delivered
                with self._lock:
                    self._tasks.popleft()
        finally:
            self.close()

    def close(self) -> None:
        """End the workers. Their decoders are freed with them."""
        with self._lock:
            self._closed = True
            for task in self._tasks:
                task.has_room.notify()
        for _ in self._workers:
            self._queue.put(None)
        while self._workers:
            self._workers.pop().join()
        self._tasks.clear()

    def _start(self, segments: Iterator[Segment], ahead: int) -> None:
        for segment in itertools.islice(segments, max(ahead - len(self._tasks), 0)):
            task = _Task(segment, threading.Condition(self._lock))
            with self._lock:
                self._tasks.append(task)
            if segment.doubtful:
                continue
            self._queue.put(task)
            if len(self._workers) < min(self._most_workers, len(self._tasks)):
                self._workers.append(threading.Thread(target=self._work, name="framescope-decode", daemon=True))
                self._workers[-1].start()

    def _take(self, task: _Task) -> StampedPicture | None:
        with self._lock:
            while not (task.pictures or task.is_done or self._context.stopped):
                self._wake_a_worker()
                self._arrived.wait(_SLICE_SECONDS)
            if not task.pictures or self._context.stopped:
                return None
            self._held -= 1
            self._wake_a_worker()
            return task.pictures.popleft()

    def _wake_a_worker(self) -> None:
        for task in self._tasks:
            if task.is_waiting and self._has_room(task):
                task.is_waiting = False
                task.has_room.notify()
                return

    def _has_room(self, task: _Task) -> bool:
        """The segment that is being delivered must go on, however much the others hold."""
        return self._held < self._budget or (task is self._tasks[0] and len(task.pictures) <= _FEWEST_TO_HAND_OVER)

    # Everything below runs on the workers.

    def _work(self) -> None:
        decoder = None
        while (task := self._queue.get()) is not None and not self._closed:
            try:
                decoder = decoder or self._new_decoder()
                for frames, stamps in _settled_groups(task.segment.packets, decoder):
                    if not self._hand_over(task, list(zip(decoder.pictures(frames), stamps, strict=True))):
                        return
            except BaseException as error:
                task.error, decoder = error, None
            with self._lock:
                task.is_done = True
                self._arrived.notify()

    def _hand_over(self, task: _Task, pictures: list[StampedPicture]) -> bool:
        """Pass pictures on, and wait until there is room for more. False once the decoder is closed."""
        with self._lock:
            task.pictures.extend(pictures)
            self._held += len(pictures)
            if task is self._tasks[0]:
                self._arrived.notify()
            while not (self._closed or self._has_room(task)):
                task.is_waiting = True
                task.has_room.wait()
            task.is_waiting = False
            return not self._closed


def _settled_groups(
    packets: list[Coded], decoder: SegmentDecoder
) -> Iterator[tuple[list[av.VideoFrame], list[Stamp | None]]]:
    """A segment's frames in display order, each group with its stamps in rising order.

    A group is settled when it and the groups before it came from exactly the first so many packets, and no later
    packet has a lower stamp. Then none of its frames leans on one that is yet to be found broken or lost.
    """
    shown = [coded for coded in packets if not coded.hidden]
    stamps = [coded.stamp for coded in shown]
    known = [stamp for stamp in stamps if stamp is not None]  # all, or none
    lowest_from = list(itertools.accumulate(reversed(known), min))[::-1]
    # A decoder copies pts from packet to picture, so it can carry the packet's place among those that are shown.
    for coded in packets:
        coded.packet.pts = -1
    for place, coded in enumerate(shown):
        coded.packet.pts = place

    frames: list[av.VideoFrame] = []
    settled, furthest = 0, -1
    for packet in [*(coded.packet for coded in packets), None]:
        for frame in decoder.decode(packet):
            if frame.is_corrupt or frame.pts is None or len(frames) > _MOST_UNSETTLED:
                raise DoubtError
            if frame.pts < 0:
                continue
            frames.append(frame)
            furthest = max(furthest, frame.pts)
            end = settled + len(frames)
            if furthest + 1 != end or (len(frames) < _FEWEST_TO_HAND_OVER and end < len(shown)):
                continue
            if end >= len(known) or max(known[settled:end]) < lowest_from[end]:
                yield frames, [*sorted(known[settled:end])] or stamps[settled:end]
                frames, settled = [], end
    if frames or settled != len(shown):
        raise DoubtError
