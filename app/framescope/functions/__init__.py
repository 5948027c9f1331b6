"""The functions that can run on a frame."""

import functools
from collections.abc import Mapping
from importlib.metadata import entry_points
from types import MappingProxyType
from typing import Any

from framescope.errors import FramescopeError
from framescope.functions.base import Function
from framescope.functions.fast import Fast
from framescope.functions.histogram import Histogram
from framescope.functions.hog.function import Hog
from framescope.functions.measures import Measures
from framescope.functions.minmax import MinMax
from framescope.functions.sobel import Sobel
from framescope.functions.spot import Spot

AnyFunction = type[Function[Any, Any]]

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
)


@functools.cache
def registry() -> Mapping[str, AnyFunction]:
    """Every function by name, in the order they run: ours, then those of the `framescope.functions` entry point."""
    functions = {function.name: function for function in _BUILT_IN}
    for entry in sorted(entry_points(group="framescope.functions"), key=lambda entry: entry.name):
        try:
            function = entry.load()
        except Exception as error:
            raise FramescopeError(f"the installed function {entry.value} does not load: {error}") from error
        if not (isinstance(function, type) and issubclass(function, Function)):
            raise FramescopeError(f"the installed function {entry.value} is not a subclass of Function")
        if function.name in functions:
            raise FramescopeError(f"the installed function {entry.value} takes the name '{function.name}', in use")
        functions[function.name] = function
    return MappingProxyType(functions)
