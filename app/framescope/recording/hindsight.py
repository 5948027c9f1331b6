"""Keeps the frames around events that the trigger could not know of in time.

A relative rule judges a file against the median of all of it, so its events are known only at the end.
"""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from framescope.base.notices import Notice
from framescope.base.ranges import holds, joined
from framescope.errors import FramescopeError
from framescope.recording.format.kept import FrameStore
from framescope.recording.pictures import images
from framescope.recording.stored import StoredResults
from framescope.recording.trigger import Span, widened


def keep_missed_frames(folder: Path, store: FrameStore, spans: Sequence[Span], warn: Callable[[Notice], None]) -> None:
    """Read from the original what the recording lacks around these spans, or warn that it cannot be had."""
    if not spans:
        return
    store.close()
    recording = StoredResults(folder)
    missed = [
        frame
        for frames in _frames_around(recording, spans)
        for frame in range(max(frames.start, store.gave_way_before), frames.stop)
        if not holds(recording.kept, frame)
    ]
    try:
        for result, image in images(recording, missed):
            store.write(dataclasses.replace(result, image=image))
    except FramescopeError:
        text = (
            f"up to {len(missed)} frames around events are not kept, from frame {missed[0]}: they had left the "
            "lead-in when their events became known, and the source cannot be read again"
        )
        warn(Notice("missing", text, missed[0]))


def _frames_around(recording: StoredResults, spans: Sequence[Span]) -> list[range]:
    times = np.concatenate([columns.times for columns, _ in recording.batches(wanted=())])
    wide = np.array([widened(span, recording.manifest.around or 0) for span in spans])
    firsts, stops = np.searchsorted(times, wide[:, 0], "left"), np.searchsorted(times, wide[:, 1], "right")
    return joined(recording.frames[first:stop] for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True))
