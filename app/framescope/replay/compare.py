"""Compares two runs frame by frame, and works out why they differ."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from framescope.analysis.analyser import Analyser
from framescope.base.answers import counted
from framescope.base.fields import fields_of
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.functions.base import compare_fields
from framescope.recording.derived import analysed, stored_values
from framescope.recording.format.columns import ANALYSIS_PARTS
from framescope.recording.format.settings import portable_tables
from framescope.recording.pictures import describe
from framescope.recording.reader import Recording
from framescope.results import Result

Cause = Literal["input", "setting", "device", "version", "device or version", "unknown"]

TIME_TOLERANCE = 1e-6  # seconds
# The tables of settings behind each thing that analysis gives.
_ANALYSIS_TABLES = {"track": ("track",), "crossings": ("line", "track"), "visits": ("zone", "track")}
_ANALYSIS_TABLES |= {"rules": ("rule", "track"), "events": ("rule", "track")}


@dataclass(frozen=True)
class RunEnvironment:
    """What can make a run differ, besides its pixels and settings."""

    device: str
    versions: Mapping[str, str]
    reader: str
    live: bool
    unstored: Set[str] = frozenset()  # fields newer than the recording, which fills this in as it is read

    @classmethod
    def of(cls, recording: Recording) -> "RunEnvironment":
        manifest = recording.manifest
        return cls(
            manifest.device, manifest.versions, manifest.source.reader, manifest.source.live, recording._unstored
        )


@dataclass
class Difference:
    """One subject, differing for one cause."""

    subject: str  # a function, "track", "rules", a table of analysis, or "frames"
    cause: Cause
    reason: str  # the cause in detail
    first_frame: int
    size: str  # how far the first frame differs
    frames: int | None = 1  # how many differ; None when the subject is not compared frame by frame


@dataclass
class ComparisonReport:
    frames: int = 0  # compared
    differing: int = 0
    subjects: dict[str, None] = field(default_factory=lambda: {"frames": None})  # all that was compared, in order
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def equal(self) -> bool:
        return not self.differences

    def explain(self, difference: Difference) -> str:
        named = difference.reason.startswith((f"{difference.subject}.", f"{difference.subject} "))
        subject = "" if named or difference.subject == "frames" else f"{difference.subject}, "
        count = "" if difference.frames is None else f"{difference.frames} of {self.frames} frames differ, "
        return printable(f"{subject}{difference.reason}: {count}first at {difference.first_frame}: {difference.size}")

    def lines(self) -> list[str]:
        notes = [printable(f"note: {note}") for note in self.notes]
        if self.equal:
            return [*notes, f"equal: {counted(self.frames, 'frame')}"]
        ordered = sorted(self.differences, key=lambda difference: difference.first_frame)
        causes = ", ".join(dict.fromkeys(difference.cause for difference in ordered))
        return [*map(self.explain, ordered), *notes, f"different from frame {ordered[0].first_frame}; cause: {causes}"]


def printable(text: str) -> str:
    """Words from someone else's recording must not steer the terminal, nor break an XML file."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class Comparison:
    """Give it the two runs' results of each frame, in order.

    `same_start` says that both runs' trackers and rules began at the first frame given. `whole_history` says that
    neither run saw a frame before it.
    """

    def __init__(self, old: RunEnvironment, new: RunEnvironment, *, same_start: bool, whole_history: bool) -> None:
        self._old, self._new = old, new
        self._same_start, self._whole_history = same_start, whole_history
        self._verdict = ComparisonReport()
        self._found: dict[tuple[str, Cause], Difference] = {}
        self._configs: tuple[Config, Config] | None = None
        self._changes: dict[str, list[str]] = {}  # the settings that differ now, by table
        self._ever_changed: dict[str, list[str]] = {}
        self._identical = True  # every function's every number so far, to the last bit
        self._other_pixels: list[int] = []  # the first and the latest frame
        self._analysers = (Analyser(Config().analysis, old.live), Analyser(Config().analysis, new.live))

    def add(self, old: Result, new: Result, old_config: Config, new_config: Config) -> None:
        # The window can analyse a paused frame again under new settings, and so give the next frame a history.
        fresh = not self._whole_history and self._configs is None
        if self._configs is None or old_config is not self._configs[0] or new_config is not self._configs[1]:
            fresh |= self._configs is not None
            self._configs = (old_config, new_config)
            self._changes = _changed_settings(portable_tables(old_config), portable_tables(new_config))
            self._ever_changed = self._changes | self._ever_changed
        # A result may depend on the frame before, as a measure of change does.
        other_input = self._other_pixels[-1:] == [old.frame - 1]
        if (old.digest, old.width, old.height, old.bits) != (new.digest, new.width, new.height, new.bits):
            self._other_pixels[1:] = [old.frame]
            other_input = True

        sizes = {"frames": _compare_headers(old, new)}
        with stored_values(old.frame):
            for name in old.parts | new.parts:
                sizes[name] = self._compare_part(name, old.parts.get(name), new.parts.get(name), fresh)
        if self._same_start:
            analysed(old, old_config, self._analysers[0])
            analysed(new, new_config, self._analysers[1])
        self._verdict.frames += 1
        self._verdict.differing += any(sizes.values())
        for subject, size in sizes.items():
            self._verdict.subjects[subject] = None
            if size is not None:
                self._note(subject, old.frame, size, other_input or subject == "frames")

    def ranges_differ(self, old: range, new: range) -> None:
        first = min(old.start, new.start) if old.start != new.start else min(old.stop, new.stop)
        size = f"{describe(old)} → {describe(new)}"
        self._verdict.differences.append(Difference("frames", "input", "input has other frames", first, size, None))

    def finish(self) -> ComparisonReport:
        verdict = self._verdict
        for name in ("crossings", "visits", "events"):
            old, new = (getattr(analyser, name) for analyser in self._analysers)
            if (old or new) and self._can_compare_analysis(name):
                verdict.subjects[name] = None
                if rows := set(old) ^ set(new):
                    first = min(row.frame if name == "crossings" else row.first_frame for row in rows)
                    size = f"{len(old)} → {len(new)} {name} ({len(rows - set(new))} lost, {len(rows - set(old))} new)"
                    cause, reason = self._cause(name, bool(self._other_pixels))
                    verdict.differences.append(Difference(name, cause, reason, first, size, None))
        if unstored := self._old.unstored | self._new.unstored:
            verdict.notes.append(f"not compared, as the recording lacks them: {', '.join(sorted(unstored))}")
        if verdict.equal:
            if self._other_pixels:
                verdict.notes.append(f"the input differs, first at frame {self._other_pixels[0]}, yet no result does")
            if changes := [change for table in self._ever_changed.values() for change in table]:
                verdict.notes.append(f"{', '.join(changes)} changes no result")
            if self._old.device != self._new.device:
                verdict.notes.append(f"device {self._old.device} → {self._new.device}")
        return verdict

    def _compare_part(self, name: str, old: Any, new: Any, fresh: bool) -> str | None:
        assert self._configs is not None
        if old is None or new is None:
            return f"it ran in the {'second' if old is None else 'first'} only"
        if old.__class__ is not new.__class__:
            return "it is another function in each"
        if unstored := self._old.unstored | self._new.unstored:
            keys = [key for key in fields_of(old.__class__) if f"{name}.{key}" in unstored]
            old = dataclasses.replace(old, **{key: getattr(new, key) for key in keys})
        if _is_identical(old, new):
            return None
        if name in ANALYSIS_PARTS:
            return compare_fields(old, new) if self._can_compare_analysis(name) else None
        self._identical = False
        before, after = (config.instances[name] for config in self._configs)
        if fresh:
            lacking = {
                key: None for key in fields_of(old.__class__) if None is getattr(old, key) or None is getattr(new, key)
            }
            old, new = dataclasses.replace(old, **lacking), dataclasses.replace(new, **lacking)
        return before.function.compare(old, new, before.settings, after.settings)

    def _can_compare_analysis(self, name: str) -> bool:
        """A score within its tolerance can still tip a track or a rule, and that is no difference of their own."""
        changed = any(table in self._ever_changed for table in _ANALYSIS_TABLES[name])
        return self._same_start and (self._identical or changed)

    def _note(self, subject: str, frame: int, size: str, other_input: bool) -> None:
        cause, reason = self._cause(subject, other_input)
        if known := self._found.get((subject, cause)):
            known.frames = (known.frames or 0) + 1
        else:
            self._found[subject, cause] = Difference(subject, cause, reason, frame, size)
            self._verdict.differences.append(self._found[subject, cause])

    def _cause(self, subject: str, other_input: bool) -> tuple[Cause, str]:
        old, new = self._old, self._new
        changes = self._ever_changed if subject in _ANALYSIS_TABLES else self._changes
        settings = [change for table in _ANALYSIS_TABLES.get(subject, [subject]) for change in changes.get(table, [])]
        versions = {
            name: f"{name} {version} → {new.versions[name]}"
            for name, version in old.versions.items()
            if new.versions.get(name, version) != version
        }
        if other_input and "source" in changes:
            return "setting", ", ".join(settings + changes["source"])
        if other_input:
            hints = [f"reader {old.reader} → {new.reader}"] * (old.reader != new.reader)
            hints += [f"version of {versions[name]}" for name in ("av", "opencv") if name in versions]
            return "input", ", ".join([*settings, "input changed" + (f" ({', '.join(hints)})" if hints else "")])
        if settings:
            return "setting", ", ".join(settings)
        device, version = f"device {old.device} → {new.device}", f"version of {', '.join(versions.values())}"
        if old.device != new.device:
            return ("device or version", f"{device}, or {version}") if versions else ("device", device)
        if versions:
            return "version", version
        return "unknown", "nothing on record changed (a new driver, edited code or an edited recording?)"


def require_whole(recording: Recording) -> None:
    """A check must not pass on the part of a recording that happens to be left."""
    if recording.manifest.finished and not recording.finished:
        raise RecordingError(f"{recording.folder} is damaged, so it cannot be compared; `export` gives what is left")


def diff_recordings(old: Recording, new: Recording) -> ComparisonReport:
    """Frames are paired by number."""
    require_whole(old)
    require_whole(new)
    start, stop = max(old.frames.start, new.frames.start), min(old.frames.stop, new.frames.stop)
    same_start = old.frames.start == new.frames.start
    whole_history = same_start and not (old.manifest.midway or new.manifest.midway)
    comparison = Comparison(*map(RunEnvironment.of, (old, new)), same_start=same_start, whole_history=whole_history)
    for a, b in zip(old.results(start, stop), new.results(start, stop), strict=True):
        comparison.add(a, b, old.config(a.settings_id), new.config(b.settings_id))
    if old.frames != new.frames:
        comparison.ranges_differ(old.frames, new.frames)
    return comparison.finish()


def _compare_headers(old: Result, new: Result) -> str | None:
    if (old.width, old.height, old.bits) != (new.width, new.height, new.bits):
        return " → ".join(f"{result.width}×{result.height} at {result.bits} bits" for result in (old, new))
    return f"time {old.time:.6f} → {new.time:.6f} s" if abs(old.time - new.time) > TIME_TOLERANCE else None


def _is_identical(old: Any, new: Any) -> bool:
    for name, info in fields_of(old.__class__).items():
        a, b = getattr(old, name), getattr(new, name)
        if not (a == b if info.kind == "scalar" else np.array_equal(a, b, equal_nan=info.dtype.kind == "f")):
            return False
    return True


def _changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[str]]:
    """Such as "fast.threshold 20 → 21", by table. What a camera or stream was asked for shows only in pixels."""
    changes = {}
    for name in {**old, **new}:
        a, b = (None if _is_off(table) else table for table in (old.get(name), new.get(name)))
        if a == b or name in ("camera", "stream"):
            continue
        if isinstance(a or b, list):
            changes[name] = list(_changed_entries(name, a or [], b or []))
        elif a is None or b is None:
            changes[name] = [f"{name}.enabled {_shown(a is not None)} → {_shown(b is not None)}"]
        else:
            changes[name] = _changed_keys(name, a, b)
    return changes


def _is_off(table: Any) -> bool:
    return isinstance(table, dict) and table.get("enabled") is False


def _changed_entries(kind: str, old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterable[str]:
    before, after = ({entry["name"]: entry for entry in entries} for entries in (old, new))
    if before == after:
        yield f"{kind}s in another order"
    for name in before | after:
        if name in before and name in after:
            yield from _changed_keys(f"{kind}[{name}]", before[name], after[name])
        else:
            yield f"{kind}[{name}] {'removed' if name in before else 'added'}"


def _changed_keys(table: str, old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    return [f"{table}.{key} {_shown(old.get(key))} → {_shown(new.get(key))}" for key in keys]


def _shown(value: Any) -> str:
    return "unset" if value is None else value if isinstance(value, str) else f"{json.dumps(value):.100}"
