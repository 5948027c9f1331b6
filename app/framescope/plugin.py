"""What a package needs to add a function of its own; see docs/extending.md.

Provisional: unlike the rest of framescope's public names, these may change in any release.
"""

from framescope.fields import array, scalar
from framescope.functions.base import Function, HostFrame
from framescope.opencl.plan import Plan
from framescope.settings import FunctionSettings
from framescope.shapes import Boxes, Points, Polyline, Shape

__all__ = [
    "Boxes",
    "Function",
    "FunctionSettings",
    "HostFrame",
    "Plan",
    "Points",
    "Polyline",
    "Shape",
    "array",
    "scalar",
]
