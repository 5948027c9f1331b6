"""What the user asked to open, and what that turned out to be."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from framescope.base.messages import redact_url
from framescope.base.notices import Notice
from framescope.capture import AnySource, classify
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.gui.engine.history import CAPACITY, EventSpan, History
from framescope.recording import is_recording
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording import Recording


@dataclass(frozen=True, eq=False)
class SourceRequest:
    source: AnySource  # a SOURCE, or the folder of a recording
    reader: str = "auto"
    fps: float | None = None
    frames: tuple[int, int | None] = (0, None)
    name: str = ""  # for a camera, whose SOURCE is only a number
    adjust: Callable[[Config], Config] | None = None  # what the command line makes of a recording's own settings

    @property
    def title(self) -> str:
        if self.name or not isinstance(self.source, str | os.PathLike):
            return self.name or classify(self.source)
        text = os.fsdecode(self.source)
        return (Path(text).resolve().name or text) if os.path.exists(text) else redact_url(text)


@dataclass(frozen=True, eq=False)
class OpenedSource:
    request: SourceRequest
    source: AnySource  # what the pipeline reads
    frames: tuple[int, int | None]
    history: History = field(default_factory=History)
    recording: "Recording | None" = None
    config: Config | None = None  # the settings that a recording brings

    def recorded(self, frame: int) -> tuple[Result, Config] | None:
        """The recording's result for a frame, with the settings that made it."""
        if self.recording is None or frame not in self.recording.frames:
            return None
        result = self.recording[frame - self.recording.frames.start]
        return result, self.recording.config(result.settings_id)


def open_request(request: SourceRequest, warn: Callable[[Notice], None]) -> OpenedSource:
    """Open a recording, which is slow for a long one. Any other source is opened later, by its run."""
    if not (isinstance(request.source, str | os.PathLike) and is_recording(request.source)):
        return OpenedSource(request, request.source, request.frames)
    from framescope.recording import Recording  # loads Arrow

    recording = Recording.open(request.source)
    for warning in recording.warnings:
        warn(Notice("other", warning))
    start, stop = request.frames
    start, stop = max(start, recording.frames.start), min(stop or recording.frames.stop, recording.frames.stop)
    if start >= stop:
        raise RecordingError(f"{request.title} holds no frames" + (" in that range" if len(recording) else ""))
    config = request.adjust(recording.config()) if request.adjust else recording.config()
    return OpenedSource(request, recording.source(), (start, stop), _history_of(recording, config), recording, config)


def _history_of(recording: "Recording", config: Config) -> History:
    """Load the stored measures and events, so that they show without playing."""
    history = History()
    table = recording.table("frames").slice(max(len(recording) - CAPACITY, 0))
    measures = {name: table[name].cast("float64").to_numpy() for name in table.column_names if "." in name}
    one_config = len(recording.manifest.settings) == 1
    history.add_stored(table["frame"].to_numpy(), measures, recording.config(), current=one_config)
    if one_config and config.rules and config == recording.config():
        events = [
            EventSpan(e["first_frame"], e["last_frame"], e["rule"]) for e in recording.table("events").to_pylist()
        ]
        history.set_events(events, recording.frames[0], recording.frames[-1])
    return history
