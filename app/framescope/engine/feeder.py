"""Moves frames from the capture thread through the stage, in batches, and keeps both of its slots full."""

import contextlib
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from framescope.capture import Capture, Frame
from framescope.config.model import Config
from framescope.engine.host import Parts
from framescope.engine.stage import Job, Stage
from framescope.errors import SourceError
from framescope.opencl.device_image import DeviceImage
from framescope.opencl.devices import DeviceUser

# A source that gives a frame this quickly is worth waiting for, this long at most, to fill a batch. Small batches cost
# more for each frame, and that time is taken from the capture thread, since both need the interpreter's lock.
_QUICK_READ_SECONDS = 0.001
_LONGEST_FILL_SECONDS = 0.008

# After a change of format, this many frames go alone. Else each image of a mixed folder would allocate a whole batch.
_ALONE_AFTER_A_CHANGE = 8


class Analysed(NamedTuple):
    frame: Frame
    parts: Parts
    digest: int | None
    seconds: dict[str, float]  # of each step on the device; empty unless it was timed
    device_image: DeviceImage | None


@dataclass
class _Batch:
    frames: list[Frame]
    job: Job
    config: Config  # what the job was started with
    collected: int = 0


class Feeder:
    """Gives each frame with its functions' results, in order. One thread uses it at a time."""

    def __init__(self, capture: Capture, stage: DeviceUser[Stage], keep: frozenset[str]) -> None:
        self._capture, self._stage, self._keep = capture, stage, keep
        self._pending: deque[Frame] = deque()  # taken from the capture thread, and not in the stage
        self._batches: deque[_Batch] = deque()  # in the stage
        self._done: _Batch | None = None  # freeing a job's events takes time, so it waits until the result is out
        # The latest frame is held so that `again` can analyse it, and so is the one before, which a function may need.
        self._latest: Frame | None = None
        self._before_latest: Frame | None = None
        self._spent: list[Frame] = []  # older still; they go back together, so that the capture thread wakes once
        self._latest_parts: Parts = {}
        self._parts_before: Parts = {}
        self._config: Config | None = None
        self._needs_frame_before = False
        self._reads_ahead = True  # False once a wait was in vain, as when the source itself waits for each result
        self._to_go_alone = 0
        stage.worker.time_next_batch()

    def next(self, config: Config) -> Analysed | None:
        """The next frame, analysed with these settings. None at the end of the source."""
        self._done = None
        self._follow(config)
        if not self._batches:
            if not self._pending:
                frame = self._capture.get(block=True, alert=self._stage.worker.is_gpu)
                if frame is None:
                    return None
                self._pending.append(frame)
            self._start_batch(config)
        batch = self._batches[0]
        index = batch.collected
        # A live frame would only grow old in the second slot.
        if index == 0 and len(self._batches) == 1 and not self._capture.info.live:
            self._fill_second_slot(config)

        parts = batch.job.collect(index, self._latest_parts)
        batch.collected += 1
        self._move_on(batch.frames[index], parts)
        if batch.collected == len(batch.frames):
            self._done = self._batches.popleft()
            self._release_spent_frames()
        job = batch.job
        seconds = {} if index else job.seconds()
        return Analysed(batch.frames[index], parts, job.digest(index), seconds, job.device_image(index))

    def any_frame(self) -> Frame | None:
        """The latest frame, or else the first, which stays next in line. None if the source has none."""
        self.abandon_jobs()
        if self._latest is None and not self._pending and (frame := self._capture.get(block=True)):
            self._pending.append(frame)
        return self._latest or (self._pending[0] if self._pending else None)

    def again(self, config: Config) -> Analysed:
        """The latest frame once more, with these settings."""
        frame = self._latest
        if frame is None:
            raise ValueError("there is no frame to analyse again: the run has not started, or has ended")
        self._follow(config)
        self.abandon_jobs()
        frame.apply(config.source)
        job = self._submit([frame], self._before_latest, config)
        self._latest_parts = job.collect(0, self._parts_before)
        return Analysed(frame, self._latest_parts, job.digest(0), job.seconds(), job.device_image(0))

    def abandon_jobs(self) -> None:
        """Empty the stage. The frames that were in it are next in line again."""
        batches, self._batches = self._batches, deque()
        for batch in reversed(batches):
            self._pending.extendleft(reversed(batch.frames[batch.collected :]))
        for batch in batches:
            batch.job.abandon()
        self._release_spent_frames()

    def forget_frames(self) -> None:
        self._pending.clear()
        self._spent.clear()
        self._latest = self._before_latest = self._done = None

    def _follow(self, config: Config) -> None:
        if config is not self._config:
            self.abandon_jobs()
            self._config = config
            self._needs_frame_before = any(each.function.needs_frame_before for each in config.instances.values())

    def _fill_second_slot(self, config: Config) -> None:
        """Start on the frames that are ready, so that their upload overlaps the first slot's kernels."""
        if not self._pending:
            self._gather(self._batches[0].frames[-1])
        if self._pending:
            # If these cannot be analysed, the error comes again in their own turn, after the first slot's results.
            with contextlib.suppress(ValueError):
                self._start_batch(config, gather=False)

    def _start_batch(self, config: Config, gather: bool = True) -> None:
        """Submit the first pending frame, with those after it that have the same format."""
        first = self._pending[0]
        first.apply(config.source)
        if gather:
            self._gather(first)
        frames = [first]
        with contextlib.suppress(SourceError):  # that frame will be the first of a later batch, and raise then
            for frame in list(self._pending)[1 : self._capture.batch_size(first.pixels.size)]:
                frame.apply(config.source)
                if not frame.has_format_of(first):
                    break
                frames.append(frame)
        before = self._batches[-1].frames[-1] if self._batches else self._latest
        has_changed = before is not None and not first.has_format_of(before)
        self._to_go_alone = _ALONE_AFTER_A_CHANGE if has_changed else max(self._to_go_alone - 1, 0)
        job = self._submit(frames, before, config)
        self._batches.append(_Batch([self._pending.popleft() for _ in range(job.count)], job, config))

    def _gather(self, recent: Frame) -> None:
        """Take frames from the capture thread until a batch of frames like this one is pending, or none is ready."""
        wanted = self._capture.batch_size(recent.pixels.size)
        missing = wanted - len(self._pending)
        if missing > 0 and wanted > 1 and self._reads_ahead and recent.read_seconds < _QUICK_READ_SECONDS:
            self._capture.wait_for(missing, _LONGEST_FILL_SECONDS)
            self._reads_ahead = False
        while len(self._pending) < wanted and (frame := self._capture.get(block=False)):
            self._pending.append(frame)
            self._reads_ahead = True

    def _submit(self, frames: list[Frame], before: Frame | None, config: Config) -> Job:
        before = before if self._needs_frame_before and _can_precede(before, frames[0], config) else None
        most_frames = 1 if self._to_go_alone else self._capture.batch_size(frames[0].pixels.size)
        return self._stage.do(lambda stage: stage.submit(frames, config.functions, self._keep, before, most_frames))

    def _move_on(self, frame: Frame, parts: Parts) -> None:
        if self._before_latest is not None:
            self._spent.append(self._before_latest)
        self._before_latest, self._latest = self._latest, frame
        self._parts_before, self._latest_parts = self._latest_parts, parts

    def _release_spent_frames(self) -> None:
        for frame in self._spent:
            frame.release()
        self._spent.clear()


def _can_precede(before: Frame | None, frame: Frame, config: Config) -> bool:
    """Whether `before` has the frame's format under these settings."""
    if before is None:
        return False
    try:
        before.apply(config.source)
    except SourceError:
        return False
    return before.has_format_of(frame)
