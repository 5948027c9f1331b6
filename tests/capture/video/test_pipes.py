"""Standard input, and how soon the pictures of a pipe come."""

import contextlib
import os
import threading

import av
import numpy as np
import pytest

from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.clips import numbers_in, write
from tests.capture.reading import read, start


@contextlib.contextmanager
def standard_input(descriptor):
    saved = os.dup(0)
    os.dup2(descriptor, 0)
    try:
        yield
    finally:
        os.dup2(saved, 0)
        os.close(saved)


@contextlib.contextmanager
def piped(path, close_after=None):
    """Writes the file to standard input, and keeps the pipe open until `close_after` is set."""
    reading, writing = os.pipe()

    def feed():
        with contextlib.suppress(OSError), open(writing, "wb") as pipe:
            pipe.write(path.read_bytes())
            pipe.flush()
            if close_after is not None:
                close_after.wait(20)
                close_after.set()

    threading.Thread(target=feed, daemon=True).start()
    with open(reading, "rb"), standard_input(reading):
        yield


@pytest.mark.parametrize(
    ("suffix", "codec", "pix_fmt"),
    [
        ("y4m", "rawvideo", "yuv420p"),
        ("mjpeg", "mjpeg", "yuvj420p"),
        ("mkv", "libx264", "yuv420p"),
        ("ts", "libx264", "yuv420p"),
        ("h264", "libx264", "yuv420p"),
    ],
)
def test_pictures_do_not_wait_for_later_ones(tmp_path, suffix, codec, pix_fmt):
    options = {"tune": "zerolatency"} if codec == "libx264" else {}
    path = write(tmp_path / f"a.{suffix}", codec, pix_fmt, count=60, size=(640, 480), options=options)
    closed = threading.Event()
    with piped(path, closed):
        capture = start("-")
        for _ in range(58):
            capture.get(block=True).release()
        still_open = not closed.is_set()
        closed.set()
        capture.close()
    assert still_open


def test_reordered_pictures_keep_their_times_in_a_pipe(tmp_path):
    with piped(clips.stamp_in_file_order(tmp_path / "a.mkv")):
        got = read("-")
    assert numbers_in(got.images) == list(range(30))
    assert got.times == pytest.approx(np.arange(30) / 25)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_an_index_at_the_end_needs_a_file(tmp_path, codec):
    noise = np.random.default_rng(0).integers(0, 256, (12, 240, 320), np.uint8)
    frames = [av.VideoFrame.from_ndarray(image, format="gray") for image in noise]
    path = write(tmp_path / "a.mp4", codec, frames=frames, options={"g": "1"})
    with piped(path), pytest.raises(SourceError, match="index comes after"):
        read("-")
    with path.open("rb") as file, standard_input(file.fileno()):
        assert len(read("-").images) == 12
    with piped(clips.remux(path, tmp_path / "b.mp4", lambda index, packet: True, {"movflags": "faststart"})):
        assert len(read("-").images) == 12
