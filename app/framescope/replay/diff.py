"""Compares two recordings."""

import contextlib
import dataclasses
from collections.abc import Iterator

from framescope.base.ranges import overlap
from framescope.errors import RecordingError
from framescope.recording.format.digests import digest_of
from framescope.recording.pictures import images
from framescope.recording.reader import Recording
from framescope.recording.rows import read_rows
from framescope.replay.compare import Comparison, RunEnvironment, caveats, require_whole
from framescope.replay.differences import ComparisonReport
from framescope.results import Result


def diff_recordings(old: Recording, new: Recording) -> ComparisonReport:
    """Compare two recordings, pairing their frames by number."""
    require_whole(old)
    require_whole(new)
    report = _compare(old, new, new.manifest.digest)
    if not report.equal and old.manifest.digest != new.manifest.digest:
        # Digests by two algorithms cannot tell whether the input is the cause. The pixels can, if they are to be had.
        with contextlib.suppress(RecordingError):
            report = _compare(old, new, old.manifest.digest)
    report.notes += [*caveats(old), *caveats(new)]
    return report


def _compare(old: Recording, new: Recording, new_digest: str) -> ComparisonReport:
    frames = overlap(old.frames, new.frames)
    same_start = old.frames.start == new.frames.start
    comparison = Comparison(
        RunEnvironment.of(old),
        dataclasses.replace(RunEnvironment.of(new), digest=new_digest),
        same_start=same_start,
        whole_history=same_start and not (old.manifest.midway or new.manifest.midway),
    )
    for before, after in zip(old.results(frames.start, frames.stop), _results(new, frames, new_digest), strict=True):
        comparison.add(before, after, old.config(before.settings_id), new.config(after.settings_id))
    if old.frames != new.frames:
        comparison.ranges_differ(old.frames, new.frames)
    elif old.finished and new.finished:
        comparison.add_tables(read_rows(old), read_rows(new))
    return comparison.finish()


def _results(recording: Recording, frames: range, algorithm: str) -> Iterator[Result]:
    """These frames' results, with digests by that algorithm."""
    if algorithm == recording.manifest.digest:
        yield from recording.results(frames.start, frames.stop)
        return
    for result, image in images(recording, frames):
        yield dataclasses.replace(result, digest=digest_of(image, algorithm))
