"""The names of a recording's files, and finding and opening them."""

import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from framescope.base.files import TEMPORARY
from framescope.errors import RecordingError

MANIFEST = "recording.json"
NEW_MANIFEST = "recording.json.new"
VIDEO = "annotated.mp4"
LOCK = "recording.lock"
NOTICE_LOG = "notices.jsonl"
ROW_LOG = "analysis.jsonl"
KEPT_LOG = "kept.jsonl"
LOGS = (NOTICE_LOG, ROW_LOG, KEPT_LOG)
PROVISIONAL_ROWS = "analysis-provisional.jsonl"
INDEX_SUFFIX = ".index"
RESULTS = re.compile(r"results-([0-9]{9,18})\.arrows")
JOURNALS = re.compile(r"recent-([0-9]{9,18})\.arrows")
INDEXES = re.compile(r"(?:results|recent)-([0-9]{9,18})\.index")
KEPT = re.compile(r"frames-([0-9]{9,18})\.nut")
COPIED_FILES = re.compile(r"model-[0-9a-f]{16}\.yml|file-[0-9a-f]{16}\.[a-z0-9]{1,16}")
FORMAT_NAME = "framescope recording"

PathLike = str | os.PathLike[str]


def results_name(first_frame: int) -> str:
    return f"results-{first_frame:09d}.arrows"


def journal_name(first_frame: int) -> str:
    return f"recent-{first_frame:09d}.arrows"


def kept_name(first_frame: int) -> str:
    return f"frames-{first_frame:09d}.nut"


def is_recording(path: PathLike) -> bool:
    """Whether a folder claims to be a recording. `Recording.open` finds out whether it is sound."""
    return os.path.isfile(os.path.join(path, MANIFEST))


def is_our_name(name: str) -> bool:
    """Whether a recording may have a file of this name."""
    patterns = (RESULTS, JOURNALS, INDEXES, KEPT, COPIED_FILES, TEMPORARY)
    fixed = (MANIFEST, NEW_MANIFEST, VIDEO, LOCK, PROVISIONAL_ROWS, *LOGS)
    return name in fixed or any(pattern.fullmatch(name) for pattern in patterns)


def numbered(folder: Path, pattern: re.Pattern[str]) -> list[tuple[int, Path]]:
    """The files of one kind, each with its first frame, in order."""
    matches = (pattern.fullmatch(name) for name in os.listdir(folder))
    return sorted((int(match[1]), folder / match[0]) for match in matches if match)


def open_regular(path: Path) -> BinaryIO:
    """Open a file, and refuse a pipe or a device that someone else's recording has under its name."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise RecordingError(f"{path} is not a regular file")
        return path.open("rb")
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from None
