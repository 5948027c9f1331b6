"""What a package needs to add a function of its own; see docs/extending.md.

Provisional: unlike the rest of framescope's public names, these may change in any release.
"""

from framescope.base.answers import Curve, HeatMap, Plot, Row, Table, TableRow
from framescope.base.fields import array, scalar
from framescope.base.settings import FunctionSettings
from framescope.base.shapes import Boxes, Points, Polyline, Shape, Vectors
from framescope.functions.base import Function, Headline, HostFrame, HostFunction
from framescope.functions.boxes import detection_boxes, detection_rows
from framescope.functions.files import DataFile
from framescope.functions.measurements import Measurements
from framescope.functions.tuner import Tuner
from framescope.opencl.plan import Plan

__all__ = [
    "Boxes",
    "Curve",
    "DataFile",
    "Function",
    "FunctionSettings",
    "Headline",
    "HeatMap",
    "HostFrame",
    "HostFunction",
    "Measurements",
    "Plan",
    "Plot",
    "Points",
    "Polyline",
    "Row",
    "Shape",
    "Table",
    "TableRow",
    "Tuner",
    "Vectors",
    "array",
    "detection_boxes",
    "detection_rows",
    "scalar",
]
