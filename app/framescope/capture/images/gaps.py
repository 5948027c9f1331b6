"""Finds the images that are missing from a numbered series, so that they leave a gap in time."""

import contextlib
import itertools
import statistics
from collections.abc import Sequence
from decimal import Decimal

from framescope.base.words import some_of
from framescope.capture.images.series import ImageSeries
from framescope.capture.protocol import ReaderContext

_JITTER = Decimal("0.2")  # of a step, for numbers that are times in an unknown unit
_DATES_TO_SEE = 20
_LEAST_TIME_STEP = 10  # smaller steps are a counter's
_MOST_COUNTED = 10**15  # from the first number to the last. Beyond it, a float cannot tell neighbours apart


def slots_of(series: ImageSeries, name: str, context: ReaderContext) -> Sequence[int]:
    """Each image's place in time, in frames. Missing numbers are reported, and leave a gap in time."""
    evenly = range(len(series.paths))
    if doubt := series.doubt or _doubt_of_dash(series):
        context.warn(f"the names in {name} {doubt}; they are read in the order {series}", kind="ambiguity")
    if series.field is None or series.field.meaning != "counter":
        return evenly
    numbers = [int(value) for value in series.field.values]
    if numbers[-1] - numbers[0] > _MOST_COUNTED:
        context.warn(f"the numbers in {name} lie too far apart; its images are timed evenly", kind="ambiguity")
        return evenly
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    # Every nth frame may have been saved on purpose.
    step = min(steps)
    if step >= _LEAST_TIME_STEP and any(other % step for other in steps):
        return _slots_of_times(series, steps, name, context)
    if len(steps) < 2 or any(other % step for other in steps):
        step = step if step >= _LEAST_TIME_STEP else 1
    gaps = [(before + step, after - step) for before, after in itertools.pairwise(numbers) if after > before + step]
    if gaps:
        listed = [str(first) if first == last else f"{first} to {last}" for first, last in gaps]
        context.warn(f"{name} has gaps in its numbering: {some_of(listed)} missing", kind="missing")
    # Numbers that mostly jump are labels rather than frame numbers.
    return [number // step for number in numbers] if 2 * steps.count(step) >= len(steps) else evenly


def _doubt_of_dash(series: ImageSeries) -> str:
    """A doubt if the files' dates suggest that a dash was misread. Copying changes dates, so they set no order."""
    if series.field is None or not series.field.has_dash or 0 in series.field.values or len(series.paths) < 3:
        return ""
    with contextlib.suppress(OSError):
        written = [path.stat().st_mtime_ns for path in series.paths[:: max(len(series.paths) // _DATES_TO_SEE, 1)]]
        if written[0] > written[-1] and written == sorted(written, reverse=True):
            return "have a dash that may or may not be a minus sign, and the files were written the other way round"
    return ""


def _slots_of_times(series: ImageSeries, steps: list[int], name: str, context: ReaderContext) -> Sequence[int]:
    """The slots of numbers that rise with jitter, such as the ticks of a camera's own clock."""
    usual = Decimal(statistics.median_low(steps))
    frames = [max(round(step / usual), 1) for step in steps]
    if any(abs(step / usual - count) > _JITTER for step, count in zip(steps, frames, strict=True)):
        context.warn(f"the numbers in {name} rise unevenly; its images are timed evenly all the same", kind="ambiguity")
        return range(len(series.paths))
    if after := [path.name for path, count in zip(series.paths, frames, strict=False) if count > 1]:
        context.warn(f"{name} has gaps in its numbering: images are missing after {some_of(after)}", kind="missing")
    return list(itertools.accumulate(frames, initial=0))
