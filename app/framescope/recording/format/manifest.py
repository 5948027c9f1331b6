"""recording.json: everything about a recording but its results and pictures. docs/format.md describes each key."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from framescope.base.timecode import TIMECODE_PATTERN
from framescope.errors import RecordingError
from framescope.recording.format import layout
from framescope.recording.format.digests import XXH3

FORMAT_VERSION = 2
MAX_BYTES = 32 << 20
MOST_WARNINGS = 1000  # that the manifest repeats from the log of notices

Ending = Literal["end", "stopped", "error"]

Count = Annotated[int, Field(ge=0, lt=10**18)]
Rate = Annotated[float, Field(gt=0)]


class _Model(BaseModel):
    # Unknown keys are ignored, so that a later release can add some without a new version of the format.
    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)


class Origin(_Model):
    """The source, and what it takes to read the same pixels from it again."""

    name: str
    kind: str  # a `capture.protocol.Kind`, or one of a later release
    live: bool
    reader: str
    path: str | None = None
    relative_path: str | None = None  # from the recording's folder
    fps: Rate | None = None
    given_fps: Rate | None = None  # --fps
    own_times: bool = False  # images whose times are stated, and do not follow `fps`
    retime: Rate | None = None
    timecode: Annotated[str, Field(pattern=f"^{TIMECODE_PATTERN}$")] | None = None  # of the first frame
    pixel_aspect: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0
    decoder_threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    camera: dict[str, Any] = {}


class Change(_Model):
    """The settings from one frame on."""

    settings_id: Count
    first_frame: Count
    tables: dict[str, Any]


class LogSeal(_Model):
    """What a log was like when the run ended."""

    size: Count
    checksum: str


class Manifest(_Model):
    format: str = layout.FORMAT_NAME
    format_version: int = FORMAT_VERSION
    finished: bool
    ended: Ending | None = None  # None while the run goes on, after a crash, and in format 1
    frames: Count | None = None  # known once the run has ended
    first_frame: Count
    midway: bool  # the run had analysed other frames before the first one recorded
    kept_frames: bool
    keep: str | None = None  # the value of --keep; None in format 1
    around: Annotated[float, Field(ge=0)] | None = None
    max_size: Annotated[int, Field(gt=0)] | None = None
    digest: str = XXH3  # the algorithm behind each frame's digest
    created: str
    source: Origin
    device: str
    versions: dict[str, str]
    warnings: list[str] = []
    error: str | None = None  # what ended the run early
    logs: dict[str, LogSeal] = {}
    settings: list[Change]

    @property
    def may_have_holes(self) -> bool:
        """Whether some frames may be kept and others not. The log of kept frames then says which."""
        return self.kept_frames and (self.keep not in (None, "all") or self.max_size is not None)

    def to_bytes(self) -> bytes:
        # One line for each key and each change of settings: readable, and quick even after thousands of changes.
        plain = self.model_dump(exclude={"settings"})
        lines = [f' "{key}": {json.dumps(value, default=str)}' for key, value in plain.items()]
        changes = ",\n  ".join(json.dumps(vars(change)) for change in self.settings)
        data = ("{\n" + ",\n".join([*lines, f' "settings": [\n  {changes}\n ]']) + "\n}\n").encode()
        if len(data) > MAX_BYTES:
            raise RecordingError(f"the settings changed too often for one recording ({len(self.settings)} times)")
        return data

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / layout.MANIFEST
        if not layout.is_recording(folder):
            cause = f"it has no {layout.MANIFEST}" if folder.is_dir() else "it is not a folder"
            raise RecordingError(f"{folder} is not a recording: {cause if folder.exists() else 'no such folder'}")
        with layout.open_regular(path) as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise RecordingError(f"{path} is too large; the limit is {MAX_BYTES >> 20} MiB")
        try:
            plain = json.loads(data)
        except (ValueError, RecursionError, MemoryError) as error:
            raise RecordingError(f"{path} is damaged: it is not valid JSON ({error})") from None
        if not isinstance(plain, dict) or plain.get("format") != layout.FORMAT_NAME:
            raise RecordingError(f"{folder} is not a recording: its {layout.MANIFEST} is not framescope's")
        version = plain.get("format_version")
        if type(version) is not int or version < 1:
            raise RecordingError(f"{path} is damaged: it has no valid format_version")
        if version > FORMAT_VERSION:
            raise RecordingError(
                f"{folder} has format version {version}, newer than the version {FORMAT_VERSION} that this "
                "framescope reads; upgrade framescope"
            )
        try:
            manifest = cls.model_validate(plain)
        except ValidationError as error:
            problem = error.errors(include_input=False)[0]
            raise RecordingError(f"{path} is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
        if not manifest._is_consistent():
            raise RecordingError(f"{path} is damaged: its settings or its count of frames are missing or out of order")
        return manifest

    def _is_consistent(self) -> bool:
        ids = [change.settings_id for change in self.settings]
        frames = [change.first_frame for change in self.settings]
        in_order = ids == sorted(set(ids)) and frames == sorted(set(frames))
        return in_order and frames[:1] == [self.first_frame] and not (self.finished and self.frames is None)


def describe_failure(error: BaseException) -> str:
    """The manifest's `error`. Some exceptions, such as MemoryError, have no message."""
    return str(error) or type(error).__name__


def library_versions() -> dict[str, str]:
    """The versions of framescope, and of the loaded libraries that can change a pixel or a number."""
    names = {"framescope": "framescope", "numpy": "numpy", "cv2": "opencv", "av": "av", "pyopencl": "pyopencl"}
    return {name: str(sys.modules[module].__version__) for module, name in names.items() if module in sys.modules}
