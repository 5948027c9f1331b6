"""Cameras, through stand-ins for cv2.VideoCapture. tests/platforms has the checks against real drivers."""

import contextlib
import json
import time
from types import SimpleNamespace
from unittest import mock

import cv2
import cv2_enumerate_cameras
import numpy as np
import pytest

from framescope.capture.cameras import listing, opencv
from framescope.capture.cameras.abilities import CameraAbilities, CameraControl, CameraMode
from framescope.capture.cameras.camera import ActiveMode
from framescope.capture.settings import CameraSettings, SourceSettings, StreamSettings
from framescope.cli.cameras import cameras
from framescope.cli.record import _limited_by
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.errors import SourceError
from framescope.recording.headless import run_headless
from tests.capture.cameras.webcams import AUTO_EXPOSURE, EXPOSURE, GAIN, USB_MODES, MacWebcam, Webcam, WindowsWebcam
from tests.capture.reading import frame_where, read, start, wait_for_state

LISTED_MODES = tuple(CameraMode(name, *mode) for name, sizes in USB_MODES.items() for mode in sizes.items())


@pytest.fixture(autouse=True)
def system(monkeypatch):
    """A system with one webcam, whose driver tells nothing beside OpenCV."""
    made = SimpleNamespace(webcam=Webcam(), backend=cv2.CAP_V4L2, driver=mock.Mock(side_effect=FileNotFoundError))
    made.listed = [SimpleNamespace(index=0, name="Desk Cam", path="/dev/video0")]
    monkeypatch.setattr(cv2, "VideoCapture", lambda *arguments: made.webcam(*arguments))
    monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", lambda _: made.listed)
    monkeypatch.setattr(opencv, "FAILING_SECONDS", 0.1)
    for module in (opencv, listing):
        monkeypatch.setattr(module, "backend", lambda: made.backend)
        monkeypatch.setattr(module, "V4l2Device", made.driver)
    return made


def let_the_driver_tell(system, own):
    system.driver.side_effect = None
    device = system.driver.return_value
    device.abilities.return_value = CameraAbilities(LISTED_MODES, {"gain": CameraControl(0, 200, 1, 32)})
    device.mode.return_value = own


def first_frame(**camera):
    return read("camera:0", frames=(0, 1), camera=CameraSettings(**camera))


@pytest.mark.parametrize("name", ["camera:0", "camera:desk"])
def test_frames_carry_both_clocks(system, name):
    before = time.time()
    got = read(name, frames=(0, 5))
    assert (got.numbers, got.times[0], got.info.live, got.warnings) == ([0, 1, 2, 3, 4], 0, True, [])
    assert np.diff(got.times) == pytest.approx([(frame.dropped + 1) / 30 for frame in got.frames[1:]])
    assert before <= got.frames[0].captured <= got.frames[-1].captured <= time.time()
    assert not system.webcam.opened


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"size": (1920, 1080), "fps": 30}, ("MJPG", 30)),
        ({"size": (1920, 1080)}, ("MJPG", 30)),
        ({"size": (1920, 1080), "fps": 5}, ("YUYV", 5)),
        ({"size": (640, 480), "fps": 30}, ("YUYV", 30)),
        ({"size": (1920, 1080), "format": "yuyv"}, ("YUYV", 5)),
    ],
)
def test_the_format_reaches_the_size_and_rate(system, listed, asked, expected):
    if listed:
        let_the_driver_tell(system, ActiveMode((640, 480), 30, "YUYV"))
    got = first_frame(**asked)
    assert (got.images[0].shape[::-1], got.warnings) == (asked["size"], [])
    assert (got.info.camera["format"], got.info.fps) == expected


@pytest.mark.parametrize(
    ("own", "fps"), [(ActiveMode((1280, 720), 10, "YUYV"), 30), (ActiveMode((1280, 720), 15, "MJPG"), 15)]
)
def test_without_settings_it_keeps_its_size_and_any_rate_that_was_chosen(system, own, fps):
    let_the_driver_tell(system, own)
    got = first_frame()
    assert (got.images[0].shape, got.info.fps, got.warnings) == ((720, 1280), fps, [])


@pytest.mark.parametrize(("name", "bits"), [("Y16", 16), ("Y12", 12)])
def test_a_deep_camera_keeps_its_depth(system, name, bits):
    system.webcam = Webcam({name: {(64, 48): (30,)}})
    got = first_frame()
    assert (got.frames[0].bits, got.images[0].shape, got.images[0].max()) == (bits, (48, 64), 4095)


def test_frames_that_the_driver_loses_are_counted(system):
    system.webcam.step = 3
    got = read("camera:0", frames=(0, 10))
    assert 9 + sum(frame.dropped for frame in got.frames[1:]) == round(got.times[-1] * 30) >= 27
    assert got.warnings[0].startswith("camera:0 delivered only 6 of its first 16 frames")


def test_the_summary_blames_the_source_for_the_frames_that_it_lost(system):
    system.webcam.step = 100  # so that they outnumber any that a busy machine drops
    with Pipeline(Config.from_dict({"minmax": {}}), "reference") as pipeline, pytest.warns(match="delivered only"):
        outcome = run_headless(pipeline, "camera:0", None, frames=(0, 3))
    lost = outcome.run.lost_frames
    assert lost == 99 * (outcome.dropped - lost + 2)
    cause = _limited_by({"read": 0.01, "minmax": 0.02}, outcome)
    assert cause.startswith(f"the source, which did not deliver {lost} of")


def test_a_broken_jpeg_is_dropped_and_not_repeated(system):
    system.webcam.broken = range(2, 6)
    got = read("camera:0", frames=(0, 2), camera=CameraSettings(format="MJPG"))
    assert sum(frame.dropped for frame in got.frames) >= 4


def test_controls_are_read_back_and_put_back(system):
    got = first_frame(exposure=7, gain=9)
    assert got.info.camera == {"size": [640, 480], "fps": 30, "format": "YUYV", "exposure": 7, "gain": 9, "focus": None}
    assert got.warnings == []
    assert system.webcam.controls == {AUTO_EXPOSURE: 3, EXPOSURE: 50, GAIN: 1}


def test_refusals_are_reported(system):
    let_the_driver_tell(system, None)
    got = first_frame(size=(4000, 3000), fps=60, format="H264", gain=300, focus=0)
    assert [text.removeprefix("camera:0 refused camera.") for text in got.warnings] == [
        "size = 4000×3000; it reports 1920×1080",
        "fps = 60; it reports 30",
        "format = H264; it reports MJPG, and has YUYV, MJPG",
        "focus = 0; it has no such control",
        "gain = 300; it reports 200, and its range is 0 to 200",
    ]


def test_settings_change_while_it_runs(system):
    with contextlib.closing(start("camera:0")) as capture:
        frame_where(capture, lambda _: True)
        capture.update(SourceSettings(), CameraSettings(gain=30, exposure=7))
        frame_where(capture, lambda frame: frame.kept[0, 0] == 30)
        capture.update(SourceSettings(), CameraSettings(gain=30, fps=15))
        frame_where(capture, lambda _: capture.info.fps == 15 and capture.info.camera["gain"] == 30)
        assert system.webcam.controls == {AUTO_EXPOSURE: 3, EXPOSURE: 50, GAIN: 30}
    assert capture.take_notices() == []


def test_controls_are_put_back_while_a_read_is_stuck(system, monkeypatch):
    monkeypatch.setattr(opencv, "_RELEASE_SECONDS", 0)
    with contextlib.closing(
        start("camera:0", camera=CameraSettings(gain=30), stream=StreamSettings(timeout=0.2))
    ) as capture:
        frame_where(capture, lambda _: True)
        system.webcam.flowing.clear()
        wait_for_state(capture, "lost")
    assert (system.webcam.controls[GAIN], system.webcam.opened) == (1, True)
    assert capture.take_notices()[0].text == "lost camera:0: no picture came for 0.2 s; reconnecting"
    system.webcam.flowing.set()


def test_an_unplugged_camera_is_found_again_under_another_number(system):
    other = SimpleNamespace(index=0, name="Built-in Cam", path="/dev/video0")
    with contextlib.closing(start("camera:0", camera=CameraSettings(gain=30, focus=1))) as capture:
        before = frame_where(capture, lambda _: True)
        system.listed, system.webcam.failing = [other], True
        wait_for_state(capture, "lost")
        system.webcam = Webcam()
        system.webcam.numbers = [1]
        system.listed = [other, SimpleNamespace(index=1, name="Desk Cam", path="/dev/video1")]
        wait_for_state(capture, "running")
        assert frame_where(capture, lambda frame: frame.time > before.time + 0.3).kept[0, 0] == 30
    assert [notice.text.split()[:2] for notice in capture.take_notices()] == [
        ["camera:0", "refused"],
        ["lost", "camera:0:"],
        ["reconnected", "to"],
    ]


def test_a_camera_that_stays_away_is_given_up(system):
    with contextlib.closing(start("camera:0", stream=StreamSettings(give_up_after=0.1))) as capture:
        frame_where(capture, lambda _: True)
        system.listed, system.webcam.failing = [], True
        with pytest.raises(SourceError, match=r"could not reconnect .*: it is not connected"):
            frame_where(capture, lambda _: False)


def test_missing_and_busy_are_told_apart(system):
    for name in ("camera:3", "camera:door", "camera:", "camera:-1"):
        with pytest.raises(SourceError, match=r"no such camera.*camera:0 \(Desk Cam\)"):
            read(name)
    system.webcam.failing = True
    for system.webcam.numbers in ([0], []):  # some drivers open a busy camera, and then deliver nothing
        with pytest.raises(SourceError, match="busy"):
            read("camera:0")
        assert not system.webcam.opened


@pytest.mark.parametrize(("name", "size"), [("MJPG", [1920, 1080]), ("YUYV", [640, 480])])
def test_windows_gets_the_largest_usual_size_at_the_full_rate(system, name, size):
    system.backend, system.webcam = cv2.CAP_MSMF, WindowsWebcam({name: USB_MODES[name]})
    got = first_frame()
    assert (got.info.camera["size"], got.info.fps, got.warnings) == (size, 30, [])


def test_windows_controls_are_trusted_and_go_back_to_automatic(system):
    system.backend, system.webcam = cv2.CAP_MSMF, WindowsWebcam()
    with contextlib.closing(start("camera:0", camera=CameraSettings(exposure=-9))) as capture:
        assert (capture.info.camera["exposure"], system.webcam.exposure, system.webcam.automatic) == (-9, -9, False)
    assert (capture.take_notices(), system.webcam.automatic) == ([], True)
    assert first_frame(exposure=150).warnings == ["camera:0 refused camera.exposure = 150; the driver does not take it"]


def test_macos_has_no_controls_and_asks_for_permission(system):
    system.backend, system.webcam = cv2.CAP_AVFOUNDATION, MacWebcam()
    assert first_frame(gain=0, format="MJPG").warnings == [
        "camera:0 refused camera.format = MJPG; this system does not offer it",
        "camera:0 refused camera.gain = 0; it has no such control",
    ]
    system.webcam.numbers = []
    with pytest.raises(SourceError, match="macOS has not allowed it"):
        read("camera:0")


def test_the_command_lists_modes_and_controls(system, capsys):
    let_the_driver_tell(system, None)
    system.listed[0].name = "Desk\x1b[2J"
    cameras()
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == ["camera:0   Desk\\x1b[2J", "  YUYV", "    640×480 at 30, 15 frames a second"]
    assert lines[-3:] == ["  exposure: absent", "  gain: 0 to 200, default 32", "  focus: absent"]
    cameras(as_json=True)
    (listed,) = json.loads(capsys.readouterr().out)
    assert (listed["source"], len(listed["modes"]), listed["controls"]["focus"]) == ("camera:0", 6, None)
    system.backend = cv2.CAP_MSMF
    cameras()
    assert "modes and controls are unknown" in capsys.readouterr().out
