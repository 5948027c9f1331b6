"""Marks what a change of settings lost and gained against a recording. It works on shapes, so on any function."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.shapes import Boxes, Points, Shape
from framescope.config.model import Config
from framescope.gui.video.painting import LargePoints
from framescope.overlay.gather import shapes_of
from framescope.results import Result

# No function marks with these, and where they show, every other mark turns grey. Colour-blind eyes tell them apart.
LOST = (235, 0, 110)
NEW = (0, 215, 200)
UNCHANGED = (170, 175, 180)


def compare(
    old: Result, old_config: Config, new: Result, new_config: Config, others: list[Shape], has_frame_before: bool = True
) -> tuple[list[Shape], list[str]]:
    """The frame's shapes with lost and new ones marked, and a line for each function that differs.

    `others` are shapes that are shown but not compared.
    """
    lines = []
    shapes = [shape for shape in shapes_of(new, new_config) if shape.layer == "regions"]
    marks: list[Shape] = []  # last, so that they lie on top
    for name, instance in new_config.instances.items():
        function, recorded = instance.function, old_config.instances.get(name)
        after = function.shapes(instance.settings, new.parts[name], new.width, new.height)
        marked: dict[str, list[Shape]] = {}
        if recorded is None or recorded.function is not function:
            lines.append(f"{name}: not in the recording")
        elif function.needs_frame_before and not has_frame_before:
            pass  # the recording saw a frame before this one, of which there is no picture
        elif difference := function.compare(old.parts[name], new.parts[name], recorded.settings, instance.settings):
            lines.append(f"{name}: {difference}")
            marked = _marked(function.shapes(recorded.settings, old.parts[name], old.width, old.height), after)
        shapes += [shape for shape in after if shape.layer not in marked]
        marks += [shape for layer in marked.values() for shape in layer]
    if marks:
        return [replace(shape, colour=UNCHANGED) for shape in shapes + others] + marks, lines
    return shapes + others, lines


def _marked(before: list[Shape], after: list[Shape]) -> dict[str, list[Shape]]:
    """For each layer of points or outlined boxes, the shapes that take its place."""
    old, new = ([s for s in shapes if _is_compared(s)] for shapes in (before, after))
    marked: dict[str, list[Shape]] = {}
    for shape in new:
        marked.setdefault(shape.layer, []).append(_part(shape, _found_in(shape, old), UNCHANGED))
    for shapes, others, colour in ((old, new, LOST), (new, old, NEW)):
        for shape in shapes:
            marked.setdefault(shape.layer, []).append(_part(shape, ~_found_in(shape, others), colour))
    return marked


def _is_compared(shape: Shape) -> bool:
    return isinstance(shape, Points) or (isinstance(shape, Boxes) and not shape.filled)


def _keys(shape: Shape) -> NDArray[np.uint64]:
    """Each mark's place to the nearest pixel, as one number."""
    rows = shape.xywh if isinstance(shape, Boxes) else shape.xy
    columns = 4 if isinstance(shape, Boxes) else 2
    whole = np.rint(rows).astype(np.int64).astype(np.uint16).reshape(-1, columns)
    return np.ascontiguousarray(np.pad(whole, ((0, 0), (0, 4 - columns)))).view(np.uint64).ravel()


def _found_in(shape: Shape, others: list[Shape]) -> NDArray[np.bool_]:
    alike = [_keys(other) for other in others if (type(other), other.layer) == (type(shape), shape.layer)]
    return np.isin(_keys(shape), np.concatenate([np.empty(0, np.uint64), *alike]))


def _part(shape: Shape, chosen: NDArray[Any], colour: tuple[int, int, int]) -> Shape:
    if isinstance(shape, Boxes):
        labels = tuple(text for text, wanted in zip(shape.labels, chosen, strict=False) if wanted)
        return replace(shape, colour=colour, xywh=shape.xywh[chosen], labels=labels)
    assert isinstance(shape, Points)
    kind = Points if colour == UNCHANGED else LargePoints
    return kind(shape.layer, colour, shape.xy[chosen], shape.marker, shape.label)
