"""`genicam:` against Aravis's emulated GigE Vision camera. gige.sh runs this where there is only loopback."""

import contextlib
import json
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import framescope as fs
from framescope.capture.settings import CameraSettings, SourceSettings, StreamSettings
from framescope.errors import SourceError
from tests.capture.reading import frame_where, read, start, wait_for_state

CAMERA = "genicam:127.0.0.1"
SMALL = {"size": (128, 96), "fps": 20}
CONTROL_PORT = 3956
FEATURES = (
    "Width",
    "Height",
    "OffsetX",
    "PixelFormat",
    "AcquisitionFrameRate",
    "ExposureTimeAbs",
    "GainRaw",
    "GainAuto",
)


def tool(*arguments):
    return subprocess.run(["arv-tool-0.8", "-a", "127.0.0.1", *arguments], capture_output=True, text=True).stdout


def features():
    return tool("control", *FEATURES)


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "framescope", *arguments], capture_output=True, text=True, timeout=300)


@contextlib.contextmanager
def emulator(*options):
    with subprocess.Popen(["arv-fake-gv-camera-0.8", "--interface", "127.0.0.1", *options]) as process:
        try:
            while "Width" not in features():
                assert process.poll() is None
                time.sleep(0.1)
            yield process
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this broadcasts; run it through gige.sh"


@pytest.fixture
def camera(only_loopback):
    """The emulator, which each test must leave as it found it."""
    with emulator() as process:
        tool("control", "GainAuto=Continuous")
        before = features()
        yield process
        assert features() == before


def test_the_search_lists_modes_and_controls(camera):
    (found,) = json.loads(command("cameras", "--genicam", "--json").stdout)
    assert (found["source"], found["path"]) == ("genicam:Aravis-Fake-GV01", "127.0.0.1")
    assert {mode["format"]: mode["size"] for mode in found["modes"]} == {"Mono8": [2048, 2048], "Mono16": [2048, 2048]}
    assert (found["controls"]["exposure"]["unit"], found["controls"]["focus"]) == ("µs", None)
    assert read(found["source"], frames=(0, 1), camera=CameraSettings(**SMALL)).numbers == [0]


def test_nothing_else_searches():
    def broadcasts(*arguments):
        with socket.socket(type=socket.SOCK_DGRAM) as listener:
            listener.bind(("", CONTROL_PORT))
            listener.setblocking(False)
            command(*arguments)
            commands = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    commands.append(listener.recv(1000)[2:4])
        return b"\x00\x02" in commands  # GigE Vision's number for discovery

    assert broadcasts("cameras", "--genicam")
    assert not broadcasts("cameras")
    assert not broadcasts("record", CAMERA, "--only", "minmax", "--device", "reference")


def test_without_settings_it_keeps_its_own_mode(camera):
    tool("control", "Width=64", "Height=32")
    got = read(CAMERA, frames=(0, 2))
    tool("control", "Width=512", "Height=512")
    assert (got.images[0].shape, got.frames[0].bits, got.info.fps, got.warnings) == ((32, 64), 8, 25, [])


@pytest.mark.parametrize(("name", "bits", "step"), [("Mono8", 8, 1), ("mono16", 16, 256)])
def test_pixels_and_times_are_the_cameras(camera, name, bits, step):
    got = read(CAMERA, frames=(0, 10), camera=CameraSettings(**SMALL, format=name))
    assert (got.images[0].shape, got.frames[0].bits, got.info.fps, got.warnings) == ((96, 128), bits, 20, [])
    for axis in (0, 1):  # the emulator draws a diagonal ramp
        assert np.median(np.diff(got.images[0].astype(int), axis=axis)) == step
    intervals = np.diff(got.times) / [frame.dropped + 1 for frame in got.frames[1:]]
    assert np.median(intervals) == pytest.approx(0.05, abs=0.005)


def test_settings_change_during_a_run(camera):
    with contextlib.closing(start(CAMERA, camera=CameraSettings(**SMALL))) as capture:
        assert frame_where(capture, lambda _: True).kept.max() > 200
        capture.update(SourceSettings(), CameraSettings(**SMALL, exposure=2500, gain=0))
        frame_where(capture, lambda frame: frame.kept.max() < 128)
        assert "GainAuto = Off" in features()
        capture.update(SourceSettings(), CameraSettings(size=(64, 48), fps=10, exposure=2500, gain=0))
        assert frame_where(capture, lambda frame: frame.kept.shape == (48, 64)).kept.max() < 128
        assert [capture.info.camera[key] for key in ("fps", "exposure", "gain")] == [10, 2500, 0]
    assert capture.take_notices() == []


def test_what_it_lacks_is_named(camera):
    got = read(CAMERA, frames=(0, 1), camera=CameraSettings(size=(4000, 8), format="Mono12", gain=99, focus=1))
    assert [text.partition("refused camera.")[2] for text in got.warnings] == [
        "size = 4000×8; it reports 2048×8",
        "format = Mono12; it reports Mono8, and has Mono8, Mono16",
        "focus = 1; it has no such control",
        "gain = 99; it reports 10, and its range is 0 to 10",
    ]


def test_lost_frames_are_counted_past_the_end_of_the_ids():
    """The emulator's IDs wrap after 135 frames, and its ramp moves by one level with each ID."""
    with emulator("--gvsp-lost-ratio", "30"):
        got = read(CAMERA, frames=(0, 160), camera=CameraSettings(size=(128, 96), fps=50))
    dropped = [frame.dropped for frame in got.frames[1:]]
    moved = np.diff([int(image[0, 0]) for image in got.images]) % 255
    assert sum(dropped) > 20
    assert (moved - 1).tolist() == dropped
    assert "delivered only" in got.warnings[0]


def test_a_cut_cable_is_reported_and_outlived(camera):
    settings = CameraSettings(**SMALL, exposure=1000)
    with contextlib.closing(start(CAMERA, camera=settings, stream=StreamSettings(timeout=1))) as capture:
        before = frame_where(capture, lambda _: True)
        camera.send_signal(signal.SIGSTOP)
        wait_for_state(capture, "lost")
        time.sleep(8)  # so that the attempt to put its settings back fails
        camera.send_signal(signal.SIGCONT)
        wait_for_state(capture, "running")
        frame_where(capture, lambda frame: frame.time > before.time + 8)
    assert [notice.text.split()[0] for notice in capture.take_notices()] == ["lost", "reconnected"]


def test_a_camera_that_restarts_is_set_up_again_or_given_up():
    patience = StreamSettings(timeout=1, give_up_after=20)
    with contextlib.ExitStack() as stack:
        with emulator():
            capture = start(CAMERA, camera=CameraSettings(**SMALL), stream=patience)
            stack.callback(capture.close)
            frame_where(capture, lambda _: True)
        wait_for_state(capture, "lost")
        with emulator():
            wait_for_state(capture, "running")
            assert frame_where(capture, lambda _: True).kept.shape == (96, 128)
        with pytest.raises(SourceError, match="could not reconnect within 20 s"):
            frame_where(capture, lambda _: False)


def test_a_busy_camera_is_called_busy(camera):
    with contextlib.closing(start(CAMERA, camera=CameraSettings(**SMALL))) as capture:
        frame_where(capture, lambda _: True)
        second = command("record", CAMERA, "--only", "minmax", "--device", "reference", "--frames", "0:1")
        assert (second.returncode, "busy" in second.stderr) == (2, True), second.stderr
        frame_where(capture, lambda _: True)


def test_a_deep_camera_is_recorded_and_replayed(camera, tmp_path):
    asked = ("--set", "camera.format=Mono16", "--set", "camera.size=[128,96]", "--set", "stream.give_up_after=inf")
    folder = str(tmp_path / "run")
    done = command(
        "record", CAMERA, *asked, "--only", "minmax", "--device", "reference", "--frames", "0:5", "-o", folder
    )
    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
    assert [result.bits for result in fs.Recording.open(folder)] == [16] * 5
    assert command("replay", folder, "--device", "reference").returncode == 0
