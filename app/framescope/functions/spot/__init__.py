"""The brightest spot or beam: its centre, diameters and power."""

from framescope.functions.spot.function import Spot
from framescope.functions.spot.result import SpotResult, SpotSettings

__all__ = ["Spot", "SpotResult", "SpotSettings"]
