"""What a camera can do: its modes, and its controls with their ranges."""

from collections.abc import Mapping
from dataclasses import dataclass, field

CONTROLS = ("exposure", "gain", "focus")  # the keys of `[camera]` that a camera may or may not have
RATE_TOLERANCE = 0.005  # 29.97 will do for 30


@dataclass(frozen=True)
class CameraMode:
    """One pixel format at one size, or at any size from `smallest` up to `size`."""

    format: str  # a value for camera.format
    size: tuple[int, int]
    rates: tuple[float, ...] = ()  # frames a second, fastest first; empty if the system does not tell
    any_rate: bool = False  # every rate between the first and the last is possible too
    smallest: tuple[int, int] | None = None

    def misses(self, size: tuple[int, int], fps: float) -> tuple[int, float]:
        """By how much it misses a size, in pixels, and a rate, as a share of it. (0, 0) if it has both."""
        sides = zip(size, self.smallest or self.size, self.size, strict=True)
        pixels = sum(max(low - side, side - high, 0) for side, low, high in sides)
        if self.any_rate and self.rates[-1] <= fps <= self.rates[0]:
            return pixels, 0
        share = min((abs(rate - fps) / fps for rate in self.rates), default=0)
        return pixels, share if share > RATE_TOLERANCE else 0


@dataclass(frozen=True)
class CameraControl:
    """A control that the camera has. A number is None if the system does not tell it."""

    minimum: float | None = None
    maximum: float | None = None
    step: float | None = None  # also None for a control without steps
    default: float | None = None
    unit: str = ""

    def nearest(self, value: float) -> float:
        """The value, brought into the range."""
        if self.minimum is None or self.maximum is None:
            return value
        return min(max(value, self.minimum), self.maximum)

    def range(self) -> str:
        """Such as "0 to 255"; empty if it is unknown."""
        return "" if self.minimum is None or self.maximum is None else f"{self.minimum:.10g} to {self.maximum:.10g}"


@dataclass(frozen=True)
class CameraAbilities:
    """`modes` is empty if the system does not list them. A control that is not in `controls` is absent."""

    modes: tuple[CameraMode, ...] = ()
    controls: Mapping[str, CameraControl] = field(default_factory=dict)

    def formats(self) -> list[str]:
        return list(dict.fromkeys(mode.format for mode in self.modes))
