"""Sorts the images of a folder into series by their names, and puts each series in order."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from framescope.capture.images.numbers import NameField, pattern_of, steps_of, varying_fields

_LABEL = re.compile(r"(^|[^a-z])(c|ch|chan|channel|cam|camera|w|s|pos|position|view|z)[^a-z]?$")


@dataclass(frozen=True)
class ImageSeries:
    paths: list[Path]  # in order
    field: NameField | None = None  # the number that rises from each to the next, if there is one
    doubt: str = ""  # about the order, to follow "the names in this folder"

    def __str__(self) -> str:
        return self.paths[0].name if len(self.paths) == 1 else f"{self.paths[0].name} to {self.paths[-1].name}"


def split_into_series(paths: list[Path]) -> list[ImageSeries]:
    """Names of one pattern are a series, unless they hold several side by side, as t1_c0, t1_c1, t2_c0 do."""
    paths = sorted(paths, key=_natural_order)
    # A suffix tells series apart only where the same name comes with two of them.
    twins = len({_stem(path) for path in paths}) < len(paths)
    groups = defaultdict(list)
    for path in paths:
        groups[pattern_of(_stem(path)), path.suffix.lower() if twins else ""].append(path)
    return [series for group in groups.values() for series in _split_by_labels(group)]


def as_one_series(paths: list[Path], folder: Path) -> ImageSeries:
    """All these images in order of their names below `folder`, whatever series they belong to."""
    paths = sorted(paths, key=_natural_order)
    stems = [(path.relative_to(folder).parent / _stem(path)).as_posix() for path in paths]
    return _in_order(paths, varying_fields(stems)) if len(set(map(pattern_of, stems))) == 1 else ImageSeries(paths)


def _stem(path: Path) -> str:
    """The name without its suffix, unless that is a number, as in scan.001."""
    stem, _, suffix = path.name.rpartition(".")
    return path.name if suffix.isdecimal() or not stem else stem


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(path)


def _in_order(paths: list[Path], fields: list[NameField]) -> ImageSeries:
    """Sort by the numbers, from the left. One that rises all the way times the series, and a clock is preferred."""
    order = sorted(range(len(paths)), key=lambda index: [field.values[index] for field in fields])
    ordered = [replace(field, values=[field.values[index] for index in order]) for field in fields]
    rising = [field for field in ordered if min(steps_of(field.values)) > 0]
    clocks = [field for field in rising if field.meaning in ("clock", "elapsed")]
    doubt = next((field.doubt for field in fields if field.doubt), "")
    if fields and not rising and len(set(zip(*(field.values for field in fields), strict=True))) < len(paths):
        doubt = "give some numbers twice, in different spellings"
    return ImageSeries([paths[index] for index in order], next(iter(clocks + rising), None), doubt)


def _split_by_labels(paths: list[Path]) -> list[ImageSeries]:
    """Split names of one pattern into several series, if a number in them labels a channel or a camera."""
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
    *_, second_largest, largest = sorted(members.values(), key=len)
    larger, smaller = ({time.values[index] for index in group} for group in (largest, second_largest))
    share_times = len(smaller) > 1 and 2 * len(larger & smaller) >= len(smaller)
    # Two cameras' timestamps are never the same, but they cover the same time.
    overlap = min(larger) < max(smaller) and min(smaller) < max(larger)
    is_labelled = labels[0] is fields[0] or any(_LABEL.search(label.before) for label in labels)
    if not (share_times or (overlap and is_labelled)):
        return [_in_order(paths, fields)]
    groups = ([paths[index] for index in members[label]] for label in sorted(members))
    return [_in_order(group, varying_fields([_stem(path) for path in group])) for group in groups]
