"""Sorts the images of a folder into series by their names, and puts each series in order."""

import contextlib
import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from framescope.capture.images.numbers import NameField, pattern_of, steps_of, varying_fields
from framescope.capture.protocol import ReaderContext

_LABEL = re.compile(r"(^|[^a-z])(c|ch|chan|channel|cam|camera|w|s|pos|position|view|z)[^a-z]?$")
_JITTER = Decimal("0.2")  # of a step, for numbers that are times in an unknown unit
_DATES_TO_SEE = 20
_LEAST_TIME_STEP = 10  # smaller steps are a counter's
_MOST_COUNTED = 10**15  # from the first number to the last. Beyond it, a float cannot tell neighbours apart


@dataclass(frozen=True)
class ImageSeries:
    paths: list[Path]  # in order
    field: NameField | None = None  # the number that rises from each to the next, if there is one
    doubt: str = ""  # about the order, to follow "the names in this folder"

    def __str__(self) -> str:
        return self.paths[0].name if len(self.paths) == 1 else f"{self.paths[0].name} to {self.paths[-1].name}"


def split_into_series(paths: list[Path]) -> list[ImageSeries]:
    """Names of one pattern are a series, unless they hold several side by side, as t1_c0, t1_c1, t2_c0 do."""
    paths = sorted(paths, key=_natural)
    # A suffix tells series apart only where the same name comes with two of them.
    twins = len({_stem(path) for path in paths}) < len(paths)
    groups = defaultdict(list)
    for path in paths:
        groups[pattern_of(_stem(path)), path.suffix.lower() if twins else ""].append(path)
    return [series for group in groups.values() for series in _split_by_labels(group)]


def as_one_series(paths: list[Path], folder: Path) -> ImageSeries:
    """All these images in order of their names below `folder`, whatever series they belong to."""
    paths = sorted(paths, key=_natural)
    stems = [(path.relative_to(folder).parent / _stem(path)).as_posix() for path in paths]
    return _in_order(paths, varying_fields(stems)) if len(set(map(pattern_of, stems))) == 1 else ImageSeries(paths)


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


def some_of(things: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(str, things[:most])) + (f" and {len(things) - most} more" if len(things) > most else "")


def _doubt_of_dash(series: ImageSeries) -> str:
    """The files' dates only raise the doubt. They never set the order, since copying changes them."""
    if series.field is None or not series.field.has_dash or 0 in series.field.values or len(series.paths) < 3:
        return ""
    with contextlib.suppress(OSError):
        written = [path.stat().st_mtime_ns for path in series.paths[:: max(len(series.paths) // _DATES_TO_SEE, 1)]]
        if written[0] > written[-1] and written == sorted(written, reverse=True):
            return "have a dash that may or may not be a minus sign, and the files were written the other way round"
    return ""


def _slots_of_times(series: ImageSeries, steps: list[int], name: str, context: ReaderContext) -> Sequence[int]:
    """For numbers with jitter, such as the ticks of a camera's own clock."""
    usual = Decimal(statistics.median_low(steps))
    frames = [max(round(step / usual), 1) for step in steps]
    if any(abs(step / usual - count) > _JITTER for step, count in zip(steps, frames, strict=True)):
        context.warn(f"the numbers in {name} rise unevenly; its images are timed evenly all the same", kind="ambiguity")
        return range(len(series.paths))
    if after := [path.name for path, count in zip(series.paths, frames, strict=False) if count > 1]:
        context.warn(f"{name} has gaps in its numbering: images are missing after {some_of(after)}", kind="missing")
    return list(itertools.accumulate(frames, initial=0))


def _stem(path: Path) -> str:
    """Without its suffix, unless that is a number, as in scan.001."""
    stem, _, suffix = path.name.rpartition(".")
    return path.name if suffix.isdecimal() or not stem else stem


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(path)


def _in_order(paths: list[Path], fields: list[NameField]) -> ImageSeries:
    """By their numbers, from the left. The series is timed by one that rises all the way, and by a clock if it can."""
    order = sorted(range(len(paths)), key=lambda index: [field.values[index] for field in fields])
    ordered = [replace(field, values=[field.values[index] for index in order]) for field in fields]
    rising = [field for field in ordered if min(steps_of(field.values)) > 0]
    clocks = [field for field in rising if field.meaning in ("clock", "elapsed")]
    doubt = next((field.doubt for field in fields if field.doubt), "")
    if fields and not rising and len(set(zip(*(field.values for field in fields), strict=True))) < len(paths):
        doubt = "give some numbers twice, in different spellings"
    return ImageSeries([paths[index] for index in order], next(iter(clocks + rising), None), doubt)


def _split_by_labels(paths: list[Path]) -> list[ImageSeries]:
    fields = varying_fields([_stem(path) for path in paths]) if len(paths) > 1 else []
    if len(fields) < 2:
        return [_in_order(paths, fields)]
    time = max(fields, key=lambda f: (f.is_called_time, not _LABEL.search(f.before), len(set(f.values))))
    # A number that differs in most names, such as a second counter, labels nothing.
    labels = [field for field in fields if field is not time and 2 * len(set(field.values)) <= len(paths)]
    members: dict[tuple[Decimal, ...], list[int]] = defaultdict(list)
    for index in range(len(paths)):
        members[tuple(label.values[index] for label in labels)].append(index)
    if len(members) < 2:
        return [_in_order(paths, fields)]
    larger, smaller = ({time.values[i] for i in group} for group in sorted(members.values(), key=len)[:-3:-1])
    share_times = len(smaller) > 1 and 2 * len(larger & smaller) >= len(smaller)
    # Two cameras' timestamps are never the same, but they cover the same time.
    overlap = min(larger) < max(smaller) and min(smaller) < max(larger)
    is_labelled = labels[0] is fields[0] or any(_LABEL.search(label.before) for label in labels)
    if not (share_times or (overlap and is_labelled)):
        return [_in_order(paths, fields)]
    groups = ([paths[index] for index in members[label]] for label in sorted(members))
    return [_in_order(group, varying_fields([_stem(path) for path in group])) for group in groups]
