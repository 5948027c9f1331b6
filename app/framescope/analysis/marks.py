"""How tracks, lines and zones are marked on a picture: in the window, the annotated video and the report."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.settings import LineSettings, ZoneSettings
from framescope.base.shapes import Boxes, Polyline, Shape

TRACK_COLOUR, _LINE_COLOUR, _ZONE_COLOUR = (80, 200, 255), (255, 110, 220), (190, 150, 255)


def zone_mark(zone: ZoneSettings, present: int | None = None) -> Polyline:
    """`present` is the number of tracks inside, for the label."""
    label = zone.name if present is None else f"{zone.name}: {present}"
    return Polyline("zones", _ZONE_COLOUR, np.array(zone.polygon), closed=True, label=label)


def line_mark(line: LineSettings, counts: Mapping[str, int] | None = None) -> Polyline:
    """`counts` are the crossings so far in each direction, for the label."""
    label = line.name
    if counts is not None:
        label += ": " + ", ".join(f"{count} {direction}" for direction, count in counts.items())
    return Polyline("lines", _LINE_COLOUR, np.array(line.points), label=label)


def track_marks(numbers: Iterable[int], boxes: NDArray[Any], trails: Iterable[NDArray[Any]]) -> list[Shape]:
    """Each track's numbered box, and the trail of its foot point."""
    lines = [Polyline("tracks", TRACK_COLOUR, trail) for trail in trails if len(trail) > 1]
    return [*lines, Boxes("tracks", TRACK_COLOUR, boxes, tuple(f"#{number}" for number in numbers))]
