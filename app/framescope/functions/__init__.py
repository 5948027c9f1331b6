"""The functions that can run on a frame."""

import functools
from collections.abc import Mapping
from types import MappingProxyType

from framescope.functions.base import AnyFunction
from framescope.functions.detections import Detections
from framescope.functions.fast import Fast
from framescope.functions.flow.function import Flow
from framescope.functions.histogram import Histogram
from framescope.functions.hog.function import Hog
from framescope.functions.installed import add_installed
from framescope.functions.measures.function import Measures
from framescope.functions.minmax import MinMax
from framescope.functions.sobel import Sobel
from framescope.functions.spot import Spot

# These run when the settings ask for no function.
CORE = ("histogram", "minmax", "sobel", "fast", "hog")

_BUILT_IN: tuple[AnyFunction, ...] = (
    Histogram,
    MinMax,
    Sobel,
    Fast,
    Hog,
    Measures,
    Spot,
    Flow,
    Detections,
)


@functools.cache
def registry() -> Mapping[str, AnyFunction]:
    """Every function by name, in the order they run: ours, then those of the `framescope.functions` entry point."""
    functions = {function.name: function for function in _BUILT_IN}
    add_installed(functions)
    return MappingProxyType(functions)
