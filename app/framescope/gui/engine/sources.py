"""What the user asked to open, and what that turned out to be."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framescope.base.messages import redact_url
from framescope.base.notices import Notice
from framescope.base.ranges import between, holds, overlaps
from framescope.base.settings import FunctionSettings
from framescope.capture import AnySource, ReadRequest, SourceInfo, classify
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.gui.engine.findings import ClipFindings
from framescope.gui.engine.history import History
from framescope.recording.format.digests import digest_of
from framescope.recording.format.layout import is_our_name, is_recording
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording.reader import Recording


@dataclass(frozen=True, eq=False)
class SourceRequest:
    source: AnySource  # a SOURCE, or the folder of a recording
    read: ReadRequest = field(default_factory=ReadRequest)
    name: str = ""  # for a camera, whose SOURCE is only a number
    adjust: Callable[[Config], Config] | None = None  # what the command line makes of a recording's own settings

    @functools.cached_property  # the window asks at each refresh, and the disk may be slow
    def title(self) -> str:
        if self.name or not isinstance(self.source, str | os.PathLike):
            return self.name or classify(self.source)
        text = os.fsdecode(self.source)
        return (Path(text).resolve().name or text) if os.path.exists(text) else redact_url(text)


@dataclass(eq=False)
class OpenedSource:
    request: SourceRequest
    source: AnySource  # what the pipeline reads
    frames: tuple[int, int | None]
    history: History
    recording: "Recording | None" = None
    config: Config | None = None  # the settings that a recording brings
    available: list[range] | None = None  # the frames of a recording that have pictures
    why_incomplete: str | None = None  # a sentence on why even all of a recording's frames are not the whole run
    info: SourceInfo | None = None  # None until a frame has come
    recorded_findings: ClipFindings | None = None  # a recording's own answers, once they are read
    # The values that were chosen from the footage for settings such as "auto", by the probe that chose them.
    choices: dict[FunctionSettings, dict[str, Any]] = field(default_factory=dict)

    @property
    def expected_frames(self) -> int | None:
        """How many frames there are. Until the end was reached, that is the header's guess."""
        if self.history.last is not None:
            return self.history.last + 1 - self.frames[0]
        stops = [stop for stop in (self.info and self.info.frame_count, self.frames[1]) if stop]
        return min(stops) - self.frames[0] if stops else None

    @property
    def was_live(self) -> bool:
        """Whether the frames came from a camera or stream. Relative rules then judge by a running median."""
        return self.recording.manifest.source.live if self.recording else self.history.live

    @property
    def has_holes(self) -> bool:
        """Whether this is a recording that has pictures for only some of its frames, or for none."""
        return self.available is not None and self.available != [range(self.frames[0], self.frames[1] or 0)]

    def has_picture(self, frame: int) -> bool:
        return self.available is None or holds(self.available, frame)

    def nearest_picture(self, frame: int, backwards: bool) -> int:
        """That frame if it has a picture, or else the next one in this direction that has."""
        if self.available is None or self.has_picture(frame):
            return frame
        before = [stretch[-1] for stretch in self.available if stretch.start < frame]
        after = [stretch[0] for stretch in self.available if stretch.start > frame]
        return before[-1] if before and (backwards or not after) else after[0]

    def run_options(self, start: int | None = None) -> dict[str, Any]:
        """The keywords of `Pipeline.run`, for a run from this frame or else from the first."""
        return self.request.read.keywords() | {"frames": self.frames if start is None else (start, self.frames[1])}

    def is_as_recorded(self, config: Config) -> bool:
        """Whether this is a recording, and the user has changed none of its settings."""
        return self.recording is not None and config == self.recording.config()

    def config_at(self, frame: int, config: Config) -> Config:
        """The settings for a frame. Until the user changes one, a recording's follow the changes that it holds."""
        if self.recording is None or not self.is_as_recorded(config):
            return config
        return self.recording.config_at(frame)

    def keep_choices(self, asked: Config, used: Config) -> None:
        """Remember what a run chose from a clip, so that every later run of it uses the same values."""
        for name, instance in asked.instances.items():
            if (tuner := instance.function.tuner(instance.settings)) and self.info and self.info.seekable:
                self.choices.setdefault(tuner.probe, {key: getattr(used.functions[name], key) for key in tuner.keys})

    def with_choices(self, config: Config) -> Config:
        functions = dict(config.functions)
        for name, instance in config.instances.items():
            if (tuner := instance.function.tuner(instance.settings)) and tuner.probe in self.choices:
                functions[name] = instance.settings.model_copy(update=self.choices[tuner.probe])
        return config if functions == config.functions else replace(config, functions=functions)

    def recorded(self, frame: int) -> tuple[Result, Config] | None:
        """The recording's result for a frame, with the settings that made it."""
        if self.recording is None or frame not in self.recording.frames:
            return None
        result = self.recording[frame - self.recording.frames.start]
        return result, self.recording.config(result.settings_id)

    def has_other_pixels(self, result: Result) -> bool:
        """Whether this result's image is not the one that was recorded, as when the original has changed since."""
        recorded = self.recorded(result.frame)
        if self.recording is None or recorded is None or result.image is None:
            return False
        return digest_of(result.image, self.recording.manifest.digest) != recorded[0].digest


def recording_or_itself(name: str) -> str:
    """The folder of the recording that this file is a part of, such as recording.json; otherwise the name itself."""
    path = Path(name)
    return str(path.parent) if os.path.isfile(name) and is_our_name(path.name) and is_recording(path.parent) else name


def open_request(request: SourceRequest, warn: Callable[[Notice], None]) -> OpenedSource:
    """Open a recording, which is slow for a long one. Any other source is opened later, by its run."""
    if not (isinstance(request.source, str | os.PathLike) and is_recording(request.source)):
        return OpenedSource(request, request.source, request.read.frames, History(request.read.frames[0]))
    from framescope.recording.pictures import available_frames, what_is_kept
    from framescope.recording.reader import Recording  # loads Arrow
    from framescope.recording.summarise import why_incomplete

    recording = Recording.open(request.source)
    for notice in recording.notices:
        warn(Notice("other", f"when this was recorded: {notice}"))
    if recording.incomplete:
        warn(Notice("other", recording.incomplete))
    frames = between(recording.frames, *request.read.frames)
    if not frames:
        raise RecordingError(f"{request.title} holds no frames" + (" in that range" if len(recording) else ""))
    config = request.adjust(recording.config()) if request.adjust else recording.config()
    history = History(frames.start)
    history.end_at(frames[-1])
    available = overlaps(available_frames(recording), frames)
    source = recording.source() if available else request.source
    opened = OpenedSource(
        request, source, (frames.start, frames.stop), history, recording, config, available, why_incomplete(recording)
    )
    if opened.has_holes:
        path = recording.manifest.source.path
        original = f", and its source {path} is not here" if path else ""
        warn(Notice("incomplete", f"{what_is_kept(recording)}{original}. The results cover every frame"))
    return opened
