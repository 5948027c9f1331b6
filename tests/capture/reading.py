"""Reads a source to its end, as the pipeline would."""

import time
from types import SimpleNamespace

import numpy as np
from xxhash import xxh3_64_intdigest

from framescope.capture import Capture, ReadOptions


def allocate(nbytes):
    return np.empty(nbytes, np.uint8)


def start(source, /, **options):
    return Capture(source, ReadOptions(**options), allocate)


def read(source, /, **options):
    capture = start(source, **options)
    frames, images = [], []
    try:
        while frame := capture.get(block=True):
            frames.append(frame)
            images.append(frame.copy_image())
            frame.digest = xxh3_64_intdigest(images[-1].data)
            frame.release()
        info = capture.info
    finally:
        capture.close()
    notices = capture.take_notices()
    return SimpleNamespace(
        frames=frames,
        images=images,
        numbers=[frame.number for frame in frames],
        times=[frame.time for frame in frames],
        info=info,
        notices=notices,
        warnings=[notice.text for notice in notices],
        damaged=any(notice.kind == "damage" for notice in notices),
    )


def frame_where(capture, wanted, most=500):
    """The first frame that is `wanted`, with a copy of its pixels."""
    for _ in range(most):
        frame = capture.get(block=True)
        frame.kept = frame.copy_image()
        frame.release()
        if wanted(frame):
            return frame
    raise AssertionError(f"none of {most} frames is the wanted one")


def wait_for_state(capture, state, seconds=60):
    deadline = time.monotonic() + seconds
    while capture.state != state:
        assert time.monotonic() < deadline, f"the source is still {capture.state}, not {state}"
        time.sleep(0.01)
