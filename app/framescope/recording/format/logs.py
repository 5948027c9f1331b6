"""Logs of JSON lines. They only grow, so a crash costs at most their last line."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from xxhash import xxh3_64, xxh3_64_hexdigest

from framescope.errors import RecordingError
from framescope.recording.format import layout
from framescope.recording.format.manifest import LogSeal, Manifest

T = TypeVar("T")


class LogWriter:
    """Appends to one log. The file is made when its first entry comes."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name, self.size = name, 0
        self._path = folder / name
        self._checksum = xxh3_64()

    def append(self, entries: Iterable[Mapping[str, Any]]) -> None:
        if data := as_lines(entries):
            with self._path.open("r+b" if self.size else "wb") as file:
                file.seek(self.size)  # past the whole lines, should an earlier write have failed midway
                file.write(data)
            self.size += len(data)
            self._checksum.update(data)

    def seal(self) -> LogSeal:
        return LogSeal(size=self.size, checksum=self._checksum.hexdigest())


def as_lines(entries: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries).encode()


def cut_logs(folder: Path, manifest: Manifest) -> list[str]:
    """The names of the logs that are missing, or shorter than the run left them."""
    sizes = {name: os.path.getsize(folder / name) for name in layout.LOGS if (folder / name).exists()}
    return [name for name in layout.LOGS if name in manifest.logs and sizes.get(name, 0) < manifest.logs[name].size]


def read_log(folder: Path, manifest: Manifest, name: str, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    """Every whole line of a log, through `parse`. Raises RecordingError if one is damaged."""
    path = folder / name
    try:
        with layout.open_regular(path) as file:
            data = file.read()
    except RecordingError:
        if path.exists():
            raise
        return []
    seal = manifest.logs.get(name)
    if seal is not None and len(data) >= seal.size and xxh3_64_hexdigest(data) != seal.checksum:
        raise RecordingError(f"{path} is damaged: its checksum fails")
    entries = []
    # A power cut can leave zeros in place of the last writes.
    for number, line in enumerate(data.partition(b"\0")[0].split(b"\n")[:-1], 1):
        try:
            entry = json.loads(line)
            if not isinstance(entry, dict):
                raise ValueError("it holds no JSON object")
            entries.append(parse(entry))
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
            raise RecordingError(f"{path} is damaged at line {number}") from None
    return entries
