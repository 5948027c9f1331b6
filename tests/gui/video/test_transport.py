"""Playing, stepping, seeking, and staying alive."""

import dataclasses
import threading
import time

import cv2
import pytest
from PyQt6.QtCore import QPoint

from framescope.capture import open_reader
from framescope.functions.fast import Fast
from tests.functions.flow.scenes import scene
from tests.gui.driver import FRAMES, FakeCamera

DARK_RULE = {"minmax": {}, "rule": [{"name": "<b>dark</b>", "measure": "minmax.max", "below": 100}]}


def test_keys_step_both_ways_and_to_the_ends(start, clip):
    user = start(clip)
    for keys, frame in [(["Right"] * 3, 3), (["Left"], 2), (["Shift+Right"], 12), (["End"], 39), (["Home"], 0)]:
        user.keys(*keys)
        user.shows(frame)
    user.keys("Ctrl+G")
    user.answer_dialog(23)
    user.shows(23)
    assert user.window.transport.position.text() == "frame 23  ·  0:00.92"


def test_stepping_past_either_end_stays_there(start, clip):
    user = start(clip)
    user.keys("Left", "End")
    user.shows(FRAMES - 1)
    user.keys("Right")
    user.until(lambda: user.window.player.desired.seek is None and user.window.player.busy is None)
    user.keys("Left")
    user.shows(FRAMES - 2)
    assert user.message == ""


def test_plays_no_faster_than_the_true_rate_then_stops_and_starts_over(start, clip):
    user = start(clip)
    user.keys("Shift+Right", "Shift+Right", "Shift+Right")
    user.shows(30)
    started = time.monotonic()
    user.keys("Space")
    user.shows(39)
    assert time.monotonic() - started >= 8 / 25
    user.until(lambda: not user.window.player.desired.playing)
    user.press("play")
    user.until(lambda: user.frame < 30)


def test_play_on_the_last_frame_starts_over(start, clip):
    user = start(clip)
    user.keys("End")
    user.shows(39)
    user.keys("Space")
    user.until(lambda: user.frame < 39)


def test_loops_full_speed(start, clip):
    user = start(clip)
    for command in ("full_speed", "loop", "play"):
        user.press(command)
    user.until(lambda: f"checked all {FRAMES} frames" in user.results)
    user.until(lambda: 0 < user.frame < FRAMES - 1)
    assert user.window.player.desired.playing
    assert user.findings.trace("fast.count").frames.tolist() == list(range(FRAMES))


def test_scrubbing_goes_to_the_exact_frame(start, clip):
    user = start(clip)
    timeline = user.window.transport.timeline
    user.drag(*(QPoint(round(timeline.x_of(frame)), 10) for frame in (35, 17)), timeline)
    user.shows(17)


def test_a_header_that_promises_too_many_frames_ends_at_the_last(start, clip):
    class Boastful:
        kind = "file"

        def open(self, options, link):
            reader = open_reader(clip, options, link)
            reader.info = dataclasses.replace(reader.info, frame_count=100)
            return reader

    user = start(Boastful())
    assert user.window.transport.timeline.last == 99
    user.keys("End")
    user.shows(FRAMES - 1)
    user.until(lambda: user.window.transport.timeline.last == FRAMES - 1)
    assert user.message == ""


def test_events_are_marked_and_a_click_on_the_plot_goes_to_its_frame(start, clip):
    user = start(clip, DARK_RULE)
    user.keys("Ctrl+F", "Space")
    plot = user.window.plots.plots[0]
    user.until(lambda: [(event.first, event.last) for event in plot.events] == [(10, 14), (25, 27)])
    user.shows(39)
    for command, frame in [("previous_event", 25), ("previous_event", 10), ("next_event", 25)]:
        user.press(command)
        user.shows(frame)
    user.click(plot.graph.viewport(), QPoint(round(plot.x_of(12)), round(plot.area().center().y())))
    user.shows(12)
    user.choose(plot.choice, "minmax.max")
    user.until(lambda: plot.reading.text() == "49")
    assert len(plot.events) == 2
    user.click(user.window.plots.add_button)
    assert [each.choice.currentText() for each in user.window.plots.plots] == ["minmax.max", "minmax.min"]


def test_a_stalled_source_leaves_the_window_working(start):
    camera = FakeCamera()
    user = start(camera, paused=False)
    assert not user.window.commands["back"].isEnabled()
    camera.stalled.set()
    user.until(lambda: user.window.video.notice == "Waiting for the source…")
    user.keys("Ctrl+W")
    user.until(lambda: user.window.welcome.isVisible() and camera.closed == 1)


def test_a_slow_detector_leaves_the_window_working(start, clip, monkeypatch):
    entered, release, reference = threading.Event(), threading.Event(), Fast.reference

    def slow(settings, frame, previous):
        if frame.image[0, 0] == 1:
            entered.set()
            assert release.wait(30)
        return reference(settings, frame, previous)

    monkeypatch.setattr(Fast, "reference", staticmethod(slow))
    user = start(clip)
    user.show_scopes()
    user.keys("Right")
    user.until(entered.is_set)
    user.click(user.window.scopes.waveform_on)
    user.until(lambda: user.picture.waveform is None)
    assert user.frame == 0
    release.set()
    user.shows(1)


def test_changing_the_device_keeps_the_frame_and_its_results(start, clip, opencl):
    user = start(clip)
    user.keys("Shift+Right")
    user.shows(10)
    before = user.picture
    user.window.choose_device(opencl)
    user.until(lambda: user.window.status.device.text() == opencl.name and user.picture.result is not before.result)
    assert user.picture.result.to_dict() == before.result.to_dict()
    user.window.choose_device("no such device")
    user.until(lambda: "no such device" in user.message)
    user.keys("Right")
    user.shows(11)
    assert user.window.status.device.text() == opencl.name


def test_a_frame_has_the_same_flow_however_it_is_reached(start, tmp_path):
    (tmp_path / "pan").mkdir()
    for step in range(5):
        cv2.imwrite(str(tmp_path / "pan" / f"{step}.png"), scene(step**2 / 2)[:96, :128])
    user = start(tmp_path / "pan", {"flow": {"per_cell": 1}})
    for key, frame in [("End", 4), ("Left", 3), ("Left", 2), ("Right", 3)]:
        user.keys(key)
        user.until(lambda frame=frame: user.frame == frame)
        assert user.picture.result.flow.dx == pytest.approx(frame - 0.5, abs=0.1)
    user.keys("Home")
    user.until(lambda: user.frame == 0)
    assert user.picture.result.flow.dx is None
