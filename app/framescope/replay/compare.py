"""Compares two runs frame by frame, and works out why they differ."""

import dataclasses
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from framescope.analysis.parts import ANALYSIS_PARTS, ROW_TYPES, AnalysisTables, frames_of
from framescope.base.fields import fields_of
from framescope.base.ranges import describe_frames
from framescope.config.model import Config
from framescope.errors import RecordingError
from framescope.functions.base import compare_fields
from framescope.recording.derived import stored_values
from framescope.recording.format.settings import portable_tables
from framescope.recording.reader import Recording
from framescope.replay.differences import Cause, ComparisonReport, Difference
from framescope.replay.settings import changed_settings
from framescope.results import Result

_TIME_TOLERANCE = 1e-6  # seconds
# The tables of settings behind each thing that analysis gives.
_SETTINGS_OF_ANALYSIS = {
    "track": ("track",),
    "crossings": ("line", "track"),
    "visits": ("zone", "track"),
    "rules": ("rule", "track"),
    "events": ("rule", "track"),
}


@dataclass(frozen=True)
class RunEnvironment:
    """What can make a run differ, besides its pixels and settings."""

    device: str
    versions: Mapping[str, str]
    reader: str
    digest: str  # the algorithm behind its results' digests
    first_release: bool  # its tracks and rules are those of format 1
    unstored: Set[str] = frozenset()  # fields that are newer than the recording

    @classmethod
    def of(cls, recording: Recording) -> "RunEnvironment":
        manifest = recording.manifest
        return cls(
            device=manifest.device,
            versions=manifest.versions,
            reader=manifest.source.reader,
            digest=manifest.digest,
            first_release=manifest.format_version == 1,
            unstored=recording.unstored_columns(),
        )

    def lacks_fields_of(self, part: str) -> bool:
        return any(column.startswith(f"{part}.") for column in self.unstored)


class Comparison:
    """Give it the two runs' results of each frame, in order.

    `same_start` says that both runs' trackers and rules began at the first frame given. `whole_history` says that
    neither run saw a frame before it.
    """

    def __init__(self, old: RunEnvironment, new: RunEnvironment, *, same_start: bool, whole_history: bool) -> None:
        self._old, self._new = old, new
        self._same_start = same_start
        self._other_history = not whole_history  # the two runs saw different frames just before the next one
        self._unstored = old.unstored | new.unstored
        self._report = ComparisonReport()
        self._found: dict[tuple[str, Cause], Difference] = {}
        self._configs: tuple[Config, Config] | None = None
        self._changes: dict[str, list[str]] = {}  # the settings that differ now, by table
        self._ever_changed: dict[str, list[str]] = {}
        self._identical = True  # every function's every number so far, to the last bit
        self._first_other_pixels: int | None = None  # the first frame whose pixels differ
        self._last_other_pixels: int | None = None
        self._superseded: dict[str, None] = {}  # what differs only because format 1 had another tracker or other rules
        self._revised: dict[str, None] = {}  # functions that differ only because format 1 had another method

    def add(self, old: Result, new: Result, old_config: Config, new_config: Config) -> None:
        if self._configs is None or old_config is not self._configs[0] or new_config is not self._configs[1]:
            # The window can analyse a paused frame again under new settings, and so give the next frame a history.
            self._other_history |= self._configs is not None
            self._configs = (old_config, new_config)
            self._changes = changed_settings(portable_tables(old_config), portable_tables(new_config))
            self._ever_changed = self._changes | self._ever_changed
        if not self._have_same_pixels(old, new):
            self._last_other_pixels = old.frame
            if self._first_other_pixels is None:
                self._first_other_pixels = old.frame
        # A result may depend on the frame before, as a measure of change does.
        other_input = self._last_other_pixels in (old.frame, old.frame - 1)

        extents = {"frames": _compare_headers(old, new)}
        with stored_values(old.frame):
            for name in old.parts | new.parts:
                extents[name] = self._compare_part(name, old.parts.get(name), new.parts.get(name))
                if extents[name] and not other_input and self._has_other_method(name):
                    self._revised[name] = None
                    extents[name] = None  # excused
        self._other_history = False
        self._report.frames += 1
        self._report.differing += any(extents.values())
        for subject, extent in extents.items():
            self._report.subjects[subject] = None
            if extent is not None:
                self._note(subject, old.frame, extent, other_input or subject == "frames")

    def skip_frames(self) -> None:
        """Say that the second run did not see the frames before the next one, so its tracks and rules start afresh."""
        self._other_history, self._same_start = True, False

    def ranges_differ(self, old: range, new: range) -> None:
        first = min(old.start, new.start) if old.start != new.start else min(old.stop, new.stop)
        extent = f"{describe_frames(old)} → {describe_frames(new)}"
        self._report.differences.append(Difference("frames", "input", "input has other frames", first, extent, None))

    def add_tables(self, old_tables: AnalysisTables, new_tables: AnalysisTables) -> None:
        """Compare the crossings, visits and events of two runs that ended at the same frame."""
        for name in ROW_TYPES:
            old, new = getattr(old_tables, name), getattr(new_tables, name)
            if not (old or new) or not self._can_compare_analysis(name):
                continue
            self._report.subjects[name] = None
            lost, gained = set(old) - set(new), set(new) - set(old)
            if (lost or gained) and not self._excuse_first_release(name):
                first = min(frames_of(row).start for row in lost | gained)
                extent = f"{len(old)} → {len(new)} {name} ({len(lost)} lost, {len(gained)} new)"
                cause, reason = self._cause(name, self._first_other_pixels is not None)
                self._report.differences.append(Difference(name, cause, reason, first, extent, None))

    def finish(self) -> ComparisonReport:
        report, old, new = self._report, self._old, self._new
        if self._unstored:
            report.notes.append(f"not compared, as the recording lacks them: {', '.join(sorted(self._unstored))}")
        if self._superseded:
            report.notes.append(
                "not counted, as a format-1 recording keeps the answers of the first release's tracker and rules: "
                f"differences in {', '.join(self._superseded)}; framescope analyse applies today's"
            )
        if self._revised:
            report.notes.append(
                "not counted, as a format-1 recording holds the results of an earlier method: "
                f"differences in {', '.join(self._revised)}; record it again to compare today's"
            )
        if old.digest != new.digest:
            report.notes.append(f"the pixels are not compared: their digests are {old.digest} and {new.digest}")
        if report.equal:
            if self._first_other_pixels is not None:
                report.notes.append(f"the input differs, first at frame {self._first_other_pixels}, yet no result does")
            if changes := [change for table in self._ever_changed.values() for change in table]:
                report.notes.append(f"{', '.join(changes)} changes no result")
            if old.device != new.device:
                report.notes.append(f"device {old.device} → {new.device}")
        return report

    def _have_same_pixels(self, old: Result, new: Result) -> bool:
        same_size = (old.width, old.height, old.bits) == (new.width, new.height, new.bits)
        return same_size and (old.digest == new.digest or self._old.digest != self._new.digest)

    def _compare_part(self, name: str, old: Any, new: Any) -> str | None:
        """None if the two agree, else a few words on how far they differ."""
        assert self._configs is not None
        if old is None or new is None:
            return f"it ran in the {'second' if old is None else 'first'} only"
        if old.__class__ is not new.__class__:
            return "it is another function in each"
        if unstored := [key for key in fields_of(old.__class__) if f"{name}.{key}" in self._unstored]:
            old = dataclasses.replace(old, **{key: getattr(new, key) for key in unstored})
        if _is_identical(old, new):
            return None
        if name in ANALYSIS_PARTS:
            extent = compare_fields(old, new) if self._can_compare_analysis(name) else None
            return None if extent is None or self._excuse_first_release(name) else extent
        self._identical = False
        before, after = (config.instances[name] for config in self._configs)
        if self._other_history:
            lacking = _lacking_without_history(old, new, before.function.needs_frame_before)
            old, new = dataclasses.replace(old, **lacking), dataclasses.replace(new, **lacking)
        return before.function.compare(old, new, before.settings, after.settings)

    def _can_compare_analysis(self, name: str) -> bool:
        """Whether tracks or rules must agree. They need not if a score differs, even within its tolerance."""
        return self._same_start and (self._identical or self._has_other_settings(name))

    def _has_other_settings(self, name: str) -> bool:
        return any(table in self._ever_changed for table in _SETTINGS_OF_ANALYSIS[name])

    def _has_other_method(self, name: str) -> bool:
        """Whether one run has format 1's results of a function that has been revised since, under the same settings."""
        assert self._configs is not None
        # The first method's results lack today's fields, also after `analyse` has put them in a newer format.
        if self._old.lacks_fields_of(name) == self._new.lacks_fields_of(name) or name in self._changes:
            return False
        instances = [config.instances.get(name) for config in self._configs]
        return all(instance is not None and instance.function.revised_since_format_1 for instance in instances)

    def _excuse_first_release(self, name: str) -> bool:
        """Whether a difference in analysis is only that between format 1's methods and today's. If so, note it."""
        if self._old.first_release == self._new.first_release or self._has_other_settings(name):
            return False
        self._superseded[name] = None
        return True

    def _note(self, subject: str, frame: int, extent: str, other_input: bool) -> None:
        cause, reason = self._cause(subject, other_input)
        if known := self._found.get((subject, cause)):
            known.frames = (known.frames or 0) + 1
        else:
            self._found[subject, cause] = Difference(subject, cause, reason, frame, extent)
            self._report.differences.append(self._found[subject, cause])

    def _cause(self, subject: str, other_input: bool) -> tuple[Cause, str]:
        old, new = self._old, self._new
        changes = self._ever_changed if subject in _SETTINGS_OF_ANALYSIS else self._changes
        settings = [
            change for table in _SETTINGS_OF_ANALYSIS.get(subject, [subject]) for change in changes.get(table, [])
        ]
        versions = {
            name: f"{name} {version} → {new.versions[name]}"
            for name, version in old.versions.items()
            if new.versions.get(name, version) != version
        }
        if old.lacks_fields_of(subject) or new.lacks_fields_of(subject):
            versions[subject] = f"{subject}, whose results have been extended since"
        if other_input and "source" in changes:
            return "setting", ", ".join(settings + changes["source"])
        if other_input:
            hints = [f"reader {old.reader} → {new.reader}"] if old.reader != new.reader else []
            hints += [f"version of {versions[name]}" for name in ("av", "opencv") if name in versions]
            return "input", ", ".join([*settings, "input changed" + (f" ({', '.join(hints)})" if hints else "")])
        if settings:
            return "setting", ", ".join(settings)
        device, version = f"device {old.device} → {new.device}", f"version of {', '.join(versions.values())}"
        if old.device != new.device and subject not in _SETTINGS_OF_ANALYSIS:  # which run on the host
            return ("device or version", f"{device}, or {version}") if versions else ("device", device)
        if versions:
            return "version", version
        return "unknown", "nothing on record changed (a new driver, edited code or an edited recording?)"


def require_whole(recording: Recording) -> None:
    """Refuse a damaged recording: a check must not pass on the part that happens to be left."""
    if recording.manifest.finished and not recording.finished:
        raise RecordingError(f"{recording.folder} is damaged, so it cannot be compared; `export` gives what is left")


def caveats(recording: Recording) -> list[str]:
    """What a comparison with this recording cannot cover."""
    notes = [recording.incomplete] if recording.incomplete and recording.finished else []  # opening warns of the rest
    if recording.ignored_settings:
        names = ", ".join(sorted(recording.ignored_settings))
        notes.append(f"ignored, as this framescope does not know them: the recorded settings {names:.300}")
    return notes


def _compare_headers(old: Result, new: Result) -> str | None:
    if (old.width, old.height, old.bits) != (new.width, new.height, new.bits):
        return " → ".join(f"{result.width}×{result.height} at {result.bits} bits" for result in (old, new))
    return f"time {old.time:.6f} → {new.time:.6f} s" if abs(old.time - new.time) > _TIME_TOLERANCE else None


def _lacking_without_history(old: Any, new: Any, needs_frame_before: bool) -> dict[str, Any]:
    """The fields that are missing or empty in one part, which may just not have seen the frame before."""
    lacking = {}
    for key, info in fields_of(old.__class__).items():
        for value in (getattr(old, key), getattr(new, key)):
            if value is None or (needs_frame_before and info.kind == "array" and not len(value)):
                lacking[key] = value
    return lacking


def _is_identical(old: Any, new: Any) -> bool:
    for name, info in fields_of(old.__class__).items():
        a, b = getattr(old, name), getattr(new, name)
        if not (a == b if info.kind == "scalar" else np.array_equal(a, b, equal_nan=info.dtype.kind == "f")):
            return False
    return True
