"""What a camera can do: its modes, and its controls with their ranges."""

from collections.abc import Mapping
from dataclasses import dataclass, field

CONTROLS = ("exposure", "gain", "focus")  # the keys of `[camera]` that a camera may or may not have


@dataclass(frozen=True)
class CameraMode:
    """One pixel format at one size, or at any size from `smallest` up to `size`."""

    format: str  # a value for camera.format
    size: tuple[int, int]
    rates: tuple[float, ...] = ()  # frames a second, fastest first; empty if the system does not tell
    any_rate: bool = False  # every rate between the first and the last is possible too
    smallest: tuple[int, int] | None = None


@dataclass(frozen=True)
class CameraControl:
    """A control that the camera has. A number is None if the system does not tell it."""

    minimum: float | None = None
    maximum: float | None = None
    step: float | None = None  # also None for a control without steps
    default: float | None = None
    unit: str = ""


@dataclass(frozen=True)
class CameraAbilities:
    """`modes` is empty if the system does not list them. A control that is not in `controls` is absent."""

    modes: tuple[CameraMode, ...] = ()
    controls: Mapping[str, CameraControl] = field(default_factory=dict)
