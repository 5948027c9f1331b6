"""What the camera reader asks of a kind of camera."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from framescope.capture.cameras.abilities import CameraAbilities
from framescope.capture.settings import CameraSettings


@dataclass(slots=True)
class CameraImage:
    """One image as the driver gave it."""

    pixels: NDArray[Any]  # grey or BGR
    bits: int | None = None  # None: all that the dtype holds
    stamp: float | None = None  # seconds on the driver's or camera's clock
    lost: int | None = None  # frames missing since the image before, if the camera numbers its frames


@dataclass(frozen=True)
class ActiveMode:
    """What an open camera says it is set to. None is unknown."""

    size: tuple[int, int]
    fps: float | None
    format: str | None


class Camera(Protocol):
    """Can be opened and closed many times. It remembers how it first found the device, and each `close` restores that.

    Its errors are SourceErrors that give only the reason; the reader adds the camera's name.
    """

    reader: str  # for SourceInfo
    abilities: CameraAbilities  # known once it is open

    def open(self, settings: CameraSettings) -> ActiveMode:
        """Connect, and get as near to the size, rate and format as the camera allows."""

    def read(self, seconds: float) -> CameraImage | None:
        """The next image, or None if none came in time. Raises if the camera is known to be gone."""

    def why_silent(self) -> str:
        """The likely reason why an open camera has given no image at all."""

    def get_control(self, key: str) -> float | None:
        """None if the system does not tell."""

    def set_control(self, key: str, value: float) -> bool:
        """Switch the control's automatic mode off, and set it. False if that was refused."""

    def restore_control(self, key: str) -> None: ...

    def close(self) -> None:
        """Safe when it is closed already, or `open` failed."""
