"""What every command does about its arguments and about a reader that leaves, here and as on Windows."""

import errno
import io
import os
import subprocess
import sys

import cv2
import pytest

from framescope import Recording
from framescope.cli.terminal import uniform
from tests.recording.making import noise, record, write_clip

LIGHT = ["--device", "reference", "--only", "histogram"]

# The two habits of Windows: Typer expands arguments, and writing to a closed pipe fails with EINVAL.
AS_ON_WINDOWS = """
import errno, io, os, sys, types, typer.core
from framescope.cli import main

class Pipe(io.FileIO):
    def write(self, data):
        try:
            return super().write(data)
        except BrokenPipeError:
            raise OSError(errno.EINVAL, "Invalid argument") from None

sys.stdout, sys.stderr = (io.TextIOWrapper(io.BufferedWriter(Pipe(number, "w", closefd=False))) for number in (1, 2))
typer.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
main()
"""
SYSTEMS = {"here": ["-m", "framescope"], "windows": ["-c", AS_ON_WINDOWS]}


def run(folder, system, arguments, **streams):
    environment = os.environ | {"PYTHONUNBUFFERED": "", "TAKE": "expanded"}
    command = [sys.executable, *SYSTEMS[system], *arguments]
    return subprocess.run(command, cwd=folder, env=environment, text=True, timeout=300, **streams)


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        yield pipe


@pytest.mark.parametrize(
    ("system", "arguments", "status"),
    [
        ("here", "export a", 0),
        ("here", "diff a b", 1),
        ("here", "export c", 2),
        ("windows", "--help", 0),
        ("windows", "export a", 0),
        ("windows", "export a --format parquet", 0),
        ("windows", "report b -o -", 0),
        ("windows", "record demo --device reference --only histogram --jsonl", 0),
        ("windows", "diff a b", 1),
        ("windows", "export c", 2),
        ("windows", "devices --device reference --check", 2),
    ],
)
def test_a_reader_that_leaves_does_not_change_the_status(tmp_path, closed_pipe, system, arguments, status):
    record(tmp_path / "a", noise(30))
    record(tmp_path / "b", noise(2))
    assert run(tmp_path, system, arguments.split(), stdout=closed_pipe, stderr=closed_pipe).returncode == status


def test_a_recording_outlasts_its_reader_on_windows(tmp_path, closed_pipe):
    arguments = ["record", "demo", "--frames", "0:5", "--jsonl", "-o", "run", *LIGHT]
    done = run(tmp_path, "windows", arguments, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert done.returncode == 0, done.stderr
    assert "standard output was closed; the recording goes on" in done.stderr
    assert len(Recording.open(tmp_path / "run")) == 5


def test_einval_from_a_file_is_not_taken_for_a_closed_pipe(tmp_path):
    class Refusing(io.FileIO):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    with io.TextIOWrapper(Refusing(tmp_path / "out", "w")) as stream:
        output = uniform(stream)
        with pytest.raises(OSError, match="Invalid argument"):
            output.buffer.write(b"results")


def test_a_write_that_is_cut_short_is_finished(tmp_path):
    class Slow(io.FileIO):
        def write(self, data):
            return super().write(data[:2])

    with io.TextIOWrapper(Slow(tmp_path / "out", "w"), "ascii") as stream:
        print("naïve", end="", file=uniform(stream), flush=True)
    assert (tmp_path / "out").read_bytes() == rb"na\xefve"


@pytest.mark.parametrize(("source", "output"), [("shots/*.png", "~"), ("take[1].mkv", "$TAKE %TAKE%")])
def test_arguments_arrive_as_typed_on_windows(tmp_path, source, output):
    (tmp_path / "shots").mkdir()
    for number, image in enumerate(noise(3)):
        cv2.imwrite(str(tmp_path / f"shots/{number}.png"), image)
    write_clip(tmp_path / "take[1].mkv", noise(3))
    write_clip(tmp_path / "take1.mkv", noise(5))
    done = run(tmp_path, "windows", ["record", source, "-o", output, *LIGHT], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert len(Recording.open(tmp_path / output)) == 3


def test_a_usage_error_shows_no_password(framescope):
    assert "rtsp://me:***@127.0.0.1/a" in framescope("rtsp://me:secret@127.0.0.1/a", status=2).stderr
