"""Reads a source to its end, and asserts what every reader promises, whatever the source holds."""

import contextlib
import math
import os
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from framescope.capture import ReaderContext, ReadOptions, open_reader
from framescope.capture.settings import SourceSettings
from tests.fuzz.mutate import cut_short, mutate_bytes, mutate_fields
from tests.fuzz.runner import OUT_OF_MEMORY

MOST_FRAMES = 10_000  # far more than any sample has room for, unless a change has made its file large
LONGEST_SECONDS = 2**63  # recordings and reports count time in 64 bits


class Reading(NamedTuple):
    digests: list[int]
    times: list[float]
    files: list[str | None]
    warnings: list[str]


def read(source, /, **options):
    """On this thread, so that a slow reader can be interrupted."""
    context, digests, times, files = ReaderContext(), [], [], []
    most_frames = max(MOST_FRAMES, os.path.getsize(source) if os.path.isfile(source) else 0)
    with contextlib.closing(open_reader(source, ReadOptions(**options), context)) as reader:
        assert reader.info.fps is None or 0 < reader.info.fps < math.inf, f"the rate is {reader.info.fps}"
        assert 0 <= (reader.info.frame_count or 0) < 2**63, f"the count is {reader.info.frame_count}"
        for picture in reader.pictures():
            pixels = picture.pixels
            assert pixels.dtype in (np.uint8, np.uint16), f"the pixels are {pixels.dtype}"
            assert pixels.size, "a picture is empty"
            assert pixels.shape[2:] in ((), (3,)), f"a picture has the shape {pixels.shape}"
            assert 8 <= (picture.bits or 8) <= 8 * pixels.itemsize, f"{pixels.dtype} has {picture.bits} bits"
            assert abs(picture.time) < LONGEST_SECONDS, f"a time is {picture.time}"
            assert not times or picture.time > times[-1], f"the time goes from {times[-1]} to {picture.time}"
            assert len(times) < most_frames, "a small file gives frames without end"
            digests.append(xxh3_64_intdigest(np.ascontiguousarray(pixels).data))
            times.append(picture.time)
            files.append(picture.file)
    assert digests, "there is neither a picture nor an error"
    warnings = [notice.text for notice in context.take_notices()]
    assert not any(map(OUT_OF_MEMORY.search, warnings)), f"the memory ran out: {warnings}"
    return Reading(digests, times, files, warnings)


def read_changed(random, path, sample, places, sound_lengths=()):
    """Reads an image or a stack that is cut short, or changed anywhere, or changed at one of these places."""
    kind = random.randrange(10)
    if kind == 0:
        check_cut(random, path, sample, sound_lengths)
    else:
        path.write_bytes(mutate_bytes(random, sample) if kind == 1 else mutate_fields(random, sample, places))
        read_any_way(random, path)


def read_any_way(random, path):
    """Sometimes with a channel or a track. Starting at the last frame must give what reading up to it does."""
    source = SourceSettings(**random.choice([{}] * 6 + [{"channel": 0}, {"channel": 1}, {"track": 1}]))
    whole = read(path, source=source)
    if len(whole.times) > 1 and random.random() < 0.2:
        last = read(path, source=source, frames=(len(whole.times) - 1, None))
        assert (last.digests, last.times) == (whole.digests[-1:], whole.times[-1:]), "a seek gives another frame"


def check_cut(random, path, sample, sound_lengths=()):
    """A cut file gives all that the whole one does, or else a warning, unless a sound file could have its length."""
    path.write_bytes(sample)
    whole = read(path)
    path.write_bytes(cut_short(random, sample))
    part = read(path)
    if set(part.warnings) <= set(whole.warnings) and path.stat().st_size not in sound_lengths:
        assert (part.digests, part.times) == (whole.digests, whole.times), "a cut went unnoticed"
