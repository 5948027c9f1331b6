"""What the command and its workers tell each other."""

import dataclasses
import json
from dataclasses import dataclass

from xxhash import xxh3_64_hexdigest

from framescope.capture import ReadOptions
from framescope.config.model import Config
from framescope.recording.format.settings import portable_tables

ATTEMPTS = 3  # a file that this many workers died on is given up
DEVICE_VARIABLE = "FRAMESCOPE_DEVICE"
NOTES = "framescope"  # the topic of Dask's events by which workers send [work folder, source number, text]
RUNNING = "running"  # a file in the work folder; workers stop when it goes


@dataclass(frozen=True, kw_only=True)
class BatchJob:
    """What is done to every source. A Config holds its HOG models' weights, so workers need no model file."""

    config: Config
    frames: tuple[int, int | None] = (0, None)
    reader: str = "auto"
    fps: float | None = None
    duration: float | None = None
    keep_frames: bool = False
    video: bool = False

    def __post_init__(self) -> None:
        # Refuses a wrong option once, instead of once for each file.
        ReadOptions(reader=self.reader, frames=self.frames, fps=self.fps, duration=self.duration)

    def fingerprint(self) -> str:
        tables = portable_tables(self.config)
        del tables["stream"]  # a batch reads none, and one begun before that table existed must still resume
        plain = vars(self) | {"config": tables}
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
class Findings:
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
