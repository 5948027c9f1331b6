"""The boxes that a detector gives, in the one form that the tracker, exports and overlays read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import Row
from framescope.base.fields import array
from framescope.base.shapes import Boxes
from framescope.functions.measurements import Measurements

COLUMNS = ("x", "y", "width", "height", "score", "class_index")


def detection_rows(help: str = "Boxes in frame pixels.") -> Any:
    """Declare the `detections` field of a function that gives boxes: float64 rows of COLUMNS."""
    return array(np.float64, help, COLUMNS, table="detections", whole=("class_index",))


def count_row(measured: Measurements) -> Row:
    """A detector's answer, from its measure `count`."""
    most = measured.peak("count")
    if most is None or not most.value:
        return Row("detections", "none", value=0)
    mean = float(measured.known("count").mean())
    text = f"{mean:,.1f} a frame, most {most.value:,.0f} in {measured.frame_name(most.frame)}"
    return Row("detections", text, most.frame, mean)


def detection_boxes(detections: NDArray[np.float64], with_class: bool = False) -> Boxes:
    """The overlay of detections, each labelled with its score."""
    labels = (f"{kind:.0f}: {score:.2f}" if with_class else f"{score:.2f}" for score, kind in detections[:, 4:])
    return Boxes("detections", (255, 200, 40), detections[:, :4], tuple(labels))
