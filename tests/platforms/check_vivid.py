"""Cameras against a real driver: Linux's test camera, vivid, as /dev/video0. vivid.sh runs this in a virtual machine.

Frames are small and slow, since that machine is emulated. vivid has no exposure, focus or MJPEG.
"""

import contextlib
import json
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

import framescope as fs
from framescope.capture.cameras.formats import GREY
from framescope.capture.settings import CameraSettings, SourceSettings, StreamSettings
from framescope.cli.cameras import cameras
from framescope.errors import SourceError
from tests.capture.reading import frame_where, read, start, wait_for_state

SMALL = {"size": (320, 180), "fps": 5}
WHITE = 10  # of the test patterns


def v4l2(*arguments):
    return subprocess.run(["v4l2-ctl", *arguments], capture_output=True, text=True, check=True).stdout


def control(name):
    return int(v4l2("--get-ctrl", name).split()[1])


def mode():
    return v4l2("--get-fmt-video", "--get-parm")


def running(timeout=5, **camera):
    patience = StreamSettings(timeout=timeout, give_up_after=60)
    return contextlib.closing(start("camera:0", camera=CameraSettings(**SMALL, **camera), stream=patience))


@pytest.fixture(autouse=True)
def vivid():
    assert "vivid" in Path("/sys/class/video4linux/video0/name").read_text(), "this changes the camera's settings"
    v4l2("--set-fmt-video=width=640,height=360,pixelformat=YUYV", "--set-parm=2")
    v4l2("--set-ctrl=percentage_of_dropped_buffers=0,test_pattern=0,osd_text_mode=2,gain_automatic=1")
    before = mode()
    yield
    assert mode() == before
    assert control("gain_automatic") == 1


def test_the_listing_agrees_with_the_driver(capsys):
    cameras(as_json=True)
    (camera,) = json.loads(capsys.readouterr().out)
    assert camera["controls"]["gain"] == {"minimum": 0, "maximum": 255, "step": 1, "default": 100, "unit": ""}
    assert camera["controls"]["exposure"] is camera["controls"]["focus"] is None
    ours = {tuple(each["size"]): each["rates"] for each in camera["modes"] if each["format"] == "YUYV"}
    theirs = re.findall(r"(\d+)x(\d+)", v4l2("--list-framesizes=YUYV"))
    assert list(ours) == [(int(width), int(height)) for width, height in theirs]
    rates = re.findall(r"([\d.]+) fps", v4l2("--list-frameintervals=width=640,height=360,pixelformat=YUYV"))
    assert ours[640, 360] == sorted(map(float, rates), reverse=True)
    cameras()
    assert "exposure: absent" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["camera:vivid", "/dev/video0"])
def test_without_settings_it_keeps_its_own_mode(name):
    got = read(name, frames=(0, 2))
    assert (got.images[0].shape, got.info.fps, got.warnings) == ((360, 640), 2, [])


@pytest.mark.parametrize(("name", "bits"), [("Y16", 16), ("Y16_BE", 16), ("Y12", 12), ("Y10", 10), ("GREY", 8)])
def test_grey_keeps_its_depth(name, bits):
    got = read("camera:0", frames=(0, 1), camera=CameraSettings(**SMALL, format=name))
    assert (got.info.camera["format"], got.frames[0].bits, got.warnings) == (name, bits, [])
    v4l2(f"--set-fmt-video=width=320,height=180,pixelformat={name.replace('Y16_BE', 'Y16 -BE').ljust(4)}")
    v4l2("--stream-mmap", "--stream-count=1", "--stream-to=/tmp/frame")
    v4l2("--set-fmt-video=width=640,height=360,pixelformat=YUYV", "--set-parm=2")
    raw = np.fromfile("/tmp/frame", {"GREY": "u1", "Y16_BE": ">u2"}.get(name, "<u2"))
    np.testing.assert_array_equal(got.images[0], raw.reshape(180, 320))
    assert raw.max() >> (bits - 1)


def test_every_colour_format_shows_the_same_bars():
    first = read("camera:0", frames=(0, 1), camera=CameraSettings(**SMALL))
    names = [name for name in first.info.abilities.formats() if name not in GREY]  # vivid weighs its own grey otherwise
    assert len(names) == 10
    for name in names:
        got = read("camera:0", frames=(0, 1), camera=CameraSettings(**SMALL, format=name))
        bars = got.images[0][90, 20::40].astype(int)
        assert got.info.camera["format"] == name
        assert bars == pytest.approx(first.images[0][90, 20::40].astype(int), abs=20), name


def test_what_it_lacks_is_named():
    got = read("camera:0", frames=(0, 1), camera=CameraSettings(**SMALL, format="MJPG", exposure=9, gain=300))
    assert re.search(r"camera.format = MJPG; it reports \w+, and has .*Y16", got.warnings[0])
    assert got.warnings[1:] == [
        "camera:0 refused camera.exposure = 9; it has no such control",
        "camera:0 refused camera.gain = 300; it reports 255, and its range is 0 to 255",
    ]


def test_lost_frames_are_counted_by_the_drivers_times():
    v4l2("--set-ctrl=percentage_of_dropped_buffers=50")
    got = read("camera:0", frames=(0, 25), camera=CameraSettings(**SMALL))
    dropped = sum(frame.dropped for frame in got.frames[1:])
    assert dropped >= 8
    assert 24 + dropped == pytest.approx(got.times[-1] * 5, abs=2)


def test_gain_and_rate_change_during_a_run():
    with running(gain=20) as capture:
        frame_where(capture, lambda _: True)
        assert (control("gain"), control("gain_automatic")) == (20, 0)
        capture.update(SourceSettings(), CameraSettings(size=(320, 180), fps=2, gain=30))
        frame_where(capture, lambda _: capture.info.fps == 2)
        earlier, later = (frame_where(capture, lambda _: True) for _ in range(2))
        assert (later.time - earlier.time) / (later.dropped + 1) == pytest.approx(0.5, abs=0.15)
        assert (control("gain"), control("gain_automatic")) == (30, 0)
    assert capture.take_notices() == []


def test_a_run_that_ends_in_a_stall_puts_everything_back():
    v4l2("--set-ctrl=gain_automatic=0", "--set-ctrl=gain=77")
    with running(gain=20, timeout=60) as capture:
        frame_where(capture, lambda _: True)
        v4l2("--set-ctrl=percentage_of_dropped_buffers=100")
    assert (control("gain"), control("gain_automatic")) == (77, 0)
    v4l2("--set-ctrl=gain_automatic=1")


def test_a_stall_is_reported_and_outlived():
    with running(gain=20, timeout=2) as capture:
        before = frame_where(capture, lambda _: True)
        v4l2("--set-ctrl=percentage_of_dropped_buffers=100")
        wait_for_state(capture, "lost")
        v4l2("--set-ctrl=percentage_of_dropped_buffers=0")
        wait_for_state(capture, "running")
        frame_where(capture, lambda frame: frame.time > before.time + 2)
        assert control("gain") == 20
    lost, back = (notice.text for notice in capture.take_notices())
    assert lost == "lost camera:0: no picture came for 2 s; reconnecting"
    assert back.startswith("reconnected to camera:0")


@pytest.mark.parametrize(("fault", "reason"), [("disconnect", "unplugged"), ("inject_fatal_streaming_error", "fails")])
def test_a_camera_that_fails_comes_back_as_it_was_set(fault, reason):
    with running(gain=20, timeout=60) as capture:
        frame_where(capture, lambda _: True)
        v4l2(f"--set-ctrl={fault}=1")
        wait_for_state(capture, "lost")
        wait_for_state(capture, "running")
        assert frame_where(capture, lambda _: True).kept.shape == (180, 320)
        assert (control("gain"), control("gain_automatic")) == (20, 0)
    assert reason in capture.take_notices()[0].text


def test_a_busy_camera_is_called_busy():
    other = cv2.VideoCapture(0, cv2.CAP_V4L2)
    assert other.read()[0]
    with pytest.raises(SourceError, match="busy"):
        read("camera:0")
    other.release()
    v4l2("--set-fmt-video=width=640,height=360,pixelformat=YUYV", "--set-parm=2")


def test_a_deep_camera_is_recorded(tmp_path):
    v4l2(f"--set-ctrl=test_pattern={WHITE}")
    config = fs.Config.from_dict({"minmax": {"capacity": 0}, "camera": {**SMALL, "format": "Y16"}})
    recording = fs.record("camera:0", tmp_path / "run", config, device="reference", frames=(0, 3))
    assert [(result.bits, result.minmax.max >> 12) for result in recording] == [(16, 15)] * 3
