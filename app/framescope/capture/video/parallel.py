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
from typing import Any, Generic, Protocol, TypeVar

import av

from framescope.capture.protocol import ReaderContext
from framescope.capture.video.clock import MAX_REORDER, Stamp
from framescope.capture.video.decoder import MAX_THREADS, Coded
from framescope.capture.video.segments import Segment, Splitter

T = TypeVar("T")  # a picture, in the form in which it waits for its turn
T_co = TypeVar("T_co", covariant=True)
Group = list[tuple[T, Stamp | None]]

_MOST_UNSETTLED = 2 * MAX_REORDER + MAX_THREADS
_SLICE_SECONDS = 0.1


class DoubtError(Exception):
    """A segment did not decode as a sound one would."""


class SegmentDecoder(Protocol[T_co]):
    """What one worker decodes with. Any method may raise DoubtError or an FFmpegError."""

    group_size: int  # the fewest pictures that are worth handing over at once

    def decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        """None ends the segment, and makes the decoder ready for another."""

    def hold(self, frame: av.VideoFrame) -> T_co:
        """The frame, in the form in which it waits."""

    def complete(self) -> None:
        """Wait until other threads can use what `hold` has given."""


@dataclass(eq=False)
class _Task(Generic[T]):
    segment: Segment
    has_room: threading.Condition
    groups: deque[Group[T]] = field(default_factory=deque)
    is_waiting: bool = False  # its worker waits for room
    is_done: bool = False
    error: BaseException | None = None


class ParallelDecoder(Generic[T]):
    """`budget` is how many pictures may wait for their turn. The workers that are furthest ahead pause first."""

    def __init__(
        self, new_decoder: Callable[[], SegmentDecoder[T]], workers: int, budget: int, context: ReaderContext
    ) -> None:
        self._new_decoder, self._most_workers, self._budget, self._context = new_decoder, workers, budget, context
        self._lock = threading.Lock()
        self._arrived = threading.Condition(self._lock)
        self._tasks: deque[_Task[T]] = deque()  # the first is being delivered
        self._held = 0
        self._closed = False
        self._queue: SimpleQueue[_Task[T] | None] = SimpleQueue()
        self._workers: list[threading.Thread] = []
        self.left_over: list[Segment] = []  # after a doubt: the segments to decode in sequence, the lead-in first
        self.delivered_of_left_over = 0  # how many of their pictures were delivered already

    def decode(self, first_segments: list[Segment], splitter: Splitter) -> Iterator[Group[T]]:
        """The pictures in groups, up to the end of the file, or up to the first doubt. Call `close` afterwards."""
        segments = itertools.chain(first_segments, iter(splitter.next_segment, None))
        previous: list[Segment] = []
        delivered_of_previous = 0
        for finished in itertools.count():
            # Ever further ahead, so that a short read starts few decoders.
            self._start(segments, ahead=min(4 + 8 * finished, 2 * self._most_workers))
            if not self._tasks:
                return
            task, delivered = self._tasks[0], 0
            while not task.segment.doubtful and (group := self._take(task)):
                delivered += len(group)
                yield group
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
            task = _Task[T](segment, threading.Condition(self._lock))
            with self._lock:
                self._tasks.append(task)
            if segment.doubtful:
                continue
            self._queue.put(task)
            if len(self._workers) < min(self._most_workers, len(self._tasks)):
                self._workers.append(threading.Thread(target=self._work, name="framescope-decode", daemon=True))
                self._workers[-1].start()

    def _take(self, task: _Task[T]) -> Group[T] | None:
        with self._lock:
            while not (task.groups or task.is_done or self._context.stopped):
                self._wake_a_worker()
                self._arrived.wait(_SLICE_SECONDS)
            if not task.groups or self._context.stopped:
                return None
            group = task.groups.popleft()
            self._held -= len(group)
            self._wake_a_worker()
            return group

    def _wake_a_worker(self) -> None:
        for task in self._tasks:
            if task.is_waiting and self._has_room(task):
                task.is_waiting = False
                task.has_room.notify()
                return

    def _has_room(self, task: _Task[T]) -> bool:
        """The segment that is being delivered must go on, however much the others hold."""
        return self._held < self._budget or (task is self._tasks[0] and len(task.groups) <= 1)

    # Everything below runs on the workers.

    def _work(self) -> None:
        decoder = None
        while (task := self._queue.get()) is not None and not self._closed:
            try:
                decoder = decoder or self._new_decoder()
                for group in _settled_groups(task.segment.packets, decoder):
                    decoder.complete()
                    if not self._hand_over(task, group):
                        return
            except BaseException as error:
                task.error, decoder = error, None
            with self._lock:
                task.is_done = True
                self._arrived.notify()

    def _hand_over(self, task: _Task[T], group: Group[T]) -> bool:
        """Pass pictures on, and wait until there is room for more. False once the decoder is closed."""
        with self._lock:
            task.groups.append(group)
            self._held += len(group)
            if task is self._tasks[0]:
                self._arrived.notify()
            while not (self._closed or self._has_room(task)):
                task.is_waiting = True
                task.has_room.wait()
            task.is_waiting = False
            return not self._closed


def _settled_groups(packets: list[Coded], decoder: SegmentDecoder[T]) -> Iterator[Group[T]]:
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

    frames: list[T] = []
    settled, furthest = 0, -1
    for packet in [*(coded.packet for coded in packets), None]:
        for frame in decoder.decode(packet):
            if frame.is_corrupt or frame.pts is None or len(frames) > decoder.group_size + _MOST_UNSETTLED:
                raise DoubtError
            if frame.pts < 0:
                continue
            frames.append(decoder.hold(frame))
            furthest = max(furthest, frame.pts)
            end = settled + len(frames)
            if furthest + 1 != end or (len(frames) < decoder.group_size and end < len(shown)):
                continue
            if end >= len(known) or max(known[settled:end]) < lowest_from[end]:
                in_order = sorted(known[settled:end]) if known else stamps[settled:end]
                yield list(zip(frames, in_order, strict=True))
                frames, settled = [], end
    if frames or settled != len(shown):
        raise DoubtError
