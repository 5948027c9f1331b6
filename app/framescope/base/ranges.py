"""Sets of frame numbers, as ranges."""

import bisect
from collections.abc import Iterable


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def between(frames: range, start: int, stop: int | None) -> range:
    """Those of the frames from `start` up to `stop`, or up to their end if that is None."""
    return overlap(frames, range(start, frames.stop if stop is None else stop))


def overlaps(ranges: Iterable[range], frames: range) -> list[range]:
    """The part of each range that lies within `frames`, for those that have one."""
    return [part for one in ranges if (part := overlap(one, frames))]


def joined(ranges: Iterable[range]) -> list[range]:
    """The same frames in as few ranges as can be, in order."""
    result: list[range] = []
    for part in sorted(filter(None, ranges), key=lambda part: part.start):
        if result and part.start <= result[-1].stop:
            result[-1] = range(result[-1].start, max(result[-1].stop, part.stop))
        else:
            result.append(part)
    return result


def holds(ranges: list[range], frame: int) -> bool:
    """Whether one of these ranges, which are in order, has the frame."""
    place = bisect.bisect_right(ranges, frame, key=lambda part: part.start)
    return place > 0 and frame in ranges[place - 1]


def describe_frames(frames: range) -> str:
    return f"frames {frames[0]} to {frames[-1]}" if frames else "no frames"
