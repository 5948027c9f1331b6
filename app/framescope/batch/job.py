"""What the command and its workers tell each other."""

import dataclasses
import json
from dataclasses import dataclass

from xxhash import xxh3_64_hexdigest

from framescope.capture import ReadRequest
from framescope.config.model import Config
from framescope.recording.format.settings import portable_tables

ATTEMPTS = 3  # a file that this many workers died on is given up
DEVICE_VARIABLE = "FRAMESCOPE_DEVICE"
NOTES = "framescope"  # the topic of Dask's events by which workers send [work folder, source number, text]
RUNNING = "running"  # a file in the work folder; workers stop when it goes

# Other read options count only when they are set, so that a batch begun before they existed still resumes.
_ALWAYS_HASHED = ("frames", "reader", "fps", "duration")


@dataclass(frozen=True, kw_only=True)
class BatchJob:
    """What is done to every source. A Config holds its HOG models' weights, so workers need no model file."""

    config: Config
    read: ReadRequest = dataclasses.field(default_factory=ReadRequest)
    keep_frames: bool = False
    video: bool = False

    def fingerprint(self) -> str:
        """A hash that tells whether an earlier batch did the same work."""
        tables = portable_tables(self.config)
        del tables["stream"]  # a batch reads none, and one begun before that table existed must still resume
        unset = ReadRequest().keywords()
        read = {
            key: value for key, value in self.read.keywords().items() if key in _ALWAYS_HASHED or value != unset[key]
        }
        plain = {"config": tables, "keep_frames": self.keep_frames, "video": self.video, **read}
        return xxh3_64_hexdigest(json.dumps(plain, sort_keys=True).encode())


@dataclass(frozen=True, kw_only=True)
class Task:
    job: BatchJob
    source: str
    number: int
    work_folder: str
    destination: str  # where the command will move the recording
    device: str
    decoder_threads: int | None


@dataclass(frozen=True, kw_only=True, slots=True)
class SourceOutcome:
    """What one source gave. With `error` there is no recording."""

    frames: int = 0
    events: int = 0
    failed_rules: list[str] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)
    seconds: float = 0.0
    device: str = ""
    error: str | None = None


def attempt_name(number: int, attempt: int) -> str:
    return f"{number}-{attempt}"
