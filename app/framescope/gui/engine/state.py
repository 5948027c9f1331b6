"""What the GUI thread asks of the player, and what the player reports. Both are replaced whole, never altered."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from framescope.capture import SourceInfo
from framescope.config.model import Config
from framescope.gui.engine.recordings import WindowRecording
from framescope.gui.engine.sources import OpenedSource, SourceRequest
from framescope.opencl.devices import DeviceChoice

_LOST_AFTER = 1.5  # seconds
_LOST_AFTER_FRAMES = 3  # for a slow camera


@dataclass(frozen=True)
class DesiredState:
    config: Config
    device: DeviceChoice
    request: SourceRequest | None = None
    playing: bool = False
    loop: bool = False
    full_speed: bool = False
    seek: int | None = None  # taken away when the player starts on it
    record_to: WindowRecording | None = None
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
    source_failed: bool = False  # and the cause was the source
    waiting_since: float | None = None  # for a live source's next frame, by `time.monotonic`

    @property
    def live(self) -> bool:
        return self.info is not None and self.info.live

    @property
    def silent_for(self) -> float:
        """For how many seconds a live source has sent nothing; 0 while that is too short to call it lost."""
        if self.waiting_since is None or self.info is None:
            return 0
        seconds = time.monotonic() - self.waiting_since
        return seconds if seconds > max(_LOST_AFTER, _LOST_AFTER_FRAMES / (self.info.fps or math.inf)) else 0
