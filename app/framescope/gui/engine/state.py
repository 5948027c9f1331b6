"""What the GUI thread asks of the player, and what the player reports. Both are replaced whole, never altered."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from framescope.capture import SourceInfo
from framescope.config.model import Config
from framescope.gui.engine.sources import OpenedSource, SourceRequest
from framescope.opencl.devices import DeviceChoice


@dataclass(frozen=True)
class DesiredState:
    config: Config
    device: DeviceChoice
    request: SourceRequest | None = None
    playing: bool = False
    loop: bool = False
    full_speed: bool = False
    seek: int | None = None  # taken away when the player starts on it
    record_to: Path | None = None
    closing: bool = False
    interruptions: int = 0  # counts the changes that stopped the run, which then has not reached its end


@dataclass(frozen=True)
class PlayerStatus:
    device: str = ""
    opened: OpenedSource | None = None
    info: SourceInfo | None = None  # None until a frame has come
    span: tuple[int, int] | None = None  # the first and last frame; the last is a guess until it was reached
    fps: float | None = None
    dropped: int = 0
    seconds: Mapping[str, float] = field(default_factory=dict)
    failed: bool = False  # the latest thing that the player tried
