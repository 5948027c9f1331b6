"""Cameras, through a stand-in for cv2.VideoCapture that follows its documented behaviour."""

import json
import time
from types import SimpleNamespace

import cv2
import cv2_enumerate_cameras
import numpy as np
import pytest

from framescope.capture.cameras import opencv as camera
from framescope.capture.settings import CameraSettings, SourceSettings
from framescope.cli.cameras import cameras
from framescope.errors import SourceError
from tests.capture.reading import read, start

WIDTH, HEIGHT = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT


class FakeCamera:
    """Has two sizes and no focus. `set` says True for any size; `get` gives 0 for what it does not support."""

    def __init__(self):
        self.values = {WIDTH: 64, HEIGHT: 48, cv2.CAP_PROP_FPS: 200, cv2.CAP_PROP_GAIN: 1}
        self.values |= {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_EXPOSURE: 50}
        self.busy = self.opened = False
        self.failing = range(0)
        self.reads = 0

    def __call__(self, number, backend):
        self.opened = number == 0 and not self.busy
        return self

    def isOpened(self):
        return self.opened

    def get(self, code):
        return float(self.values.get(code, 0))

    def set(self, code, value):
        if code not in self.values or (code == cv2.CAP_PROP_EXPOSURE and self.values[cv2.CAP_PROP_AUTO_EXPOSURE] == 3):
            return False
        if code in (WIDTH, HEIGHT):
            value = min((64, 128) if code == WIDTH else (48, 96), key=lambda size: abs(size - value))
        self.values[code] = value
        return True

    def read(self):
        time.sleep(1 / self.values[cv2.CAP_PROP_FPS])
        self.reads += 1
        if self.reads in self.failing:
            return False, None
        return True, np.full((self.values[HEIGHT], self.values[WIDTH], 3), self.values[cv2.CAP_PROP_GAIN], np.uint8)

    def release(self):
        self.opened = False


@pytest.fixture(autouse=True)
def fake(monkeypatch):
    device = FakeCamera()
    monkeypatch.setattr(cv2, "VideoCapture", device)
    listed = [SimpleNamespace(index=0, name="Desk Cam", path=None)]
    monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", lambda _: listed)
    return device


@pytest.mark.parametrize("name", ["camera:0", "camera:desk"])
def test_frames_carry_both_clocks(fake, name):
    before = time.time()
    got = read(name, frames=(0, 5))
    assert (got.numbers, got.times[0], got.info.live, got.warnings) == ([0, 1, 2, 3, 4], 0, True, [])
    assert np.diff(got.times).min() > 0
    assert before <= got.frames[0].captured <= got.frames[-1].captured <= time.time()
    assert not fake.opened


def test_settings_are_read_back_and_put_back(fake):
    got = read("camera:0", frames=(0, 1), camera=CameraSettings(size=(128, 96), fps=100, exposure=7, gain=9))
    assert got.info.camera == {"size": [128, 96], "fps": 100, "exposure": 7, "gain": 9, "focus": 0}
    assert (got.images[0].shape, got.info.fps, got.warnings) == ((96, 128), 100, [])
    assert [fake.get(code) for code in (cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_EXPOSURE)] == [3, 50]


@pytest.mark.parametrize(("focus", "reason"), [(5, "it reports 0"), (0, "it has no such control")])
def test_refusals_are_reported(focus, reason):
    got = read("camera:0", frames=(0, 3), camera=CameraSettings(size=(1920, 1080), focus=focus))
    assert got.warnings == [
        "camera:0 refused camera.size = 1920×1080; it reports 128×96",
        f"camera:0 refused camera.focus = {focus}; {reason}",
    ]


def test_settings_change_while_it_runs():
    capture = start("camera:0", frames=(0, 100))
    capture.get(block=True).release()
    capture.update(SourceSettings(), CameraSettings(gain=30))
    while (frame := capture.get(block=True)).image[0, 0] != 30:
        frame.release()
    assert capture.info.camera["gain"] == 30
    capture.close()


def test_a_few_failed_reads_are_ridden_out(fake):
    fake.failing = range(1, 4)
    assert read("camera:0", frames=(0, 2)).numbers == [0, 1]


def test_missing_busy_and_unplugged_are_told_apart(fake, monkeypatch):
    monkeypatch.setattr(camera, "PATIENCE_SECONDS", 0.05)
    for name in ("camera:3", "camera:door", "camera:", "camera:-1"):
        with pytest.raises(SourceError, match=r"no such camera.*camera:0 \(Desk Cam\)"):
            read(name)
    fake.failing = range(5, 10**6)
    with pytest.raises(SourceError, match="after 4 frames; was it unplugged"):
        read("camera:0")
    for fake.busy in (False, True):  # some drivers open a busy camera, and then deliver nothing
        with pytest.raises(SourceError, match="busy"):
            read("camera:0")
        assert not fake.opened


def test_the_command_lists_them_by_name(capsys):
    cameras(json=False)
    assert capsys.readouterr().out.split() == ["camera:0", "Desk", "Cam"]
    cameras(json=True)
    assert json.loads(capsys.readouterr().out) == [{"source": "camera:0", "name": "Desk Cam", "path": ""}]
