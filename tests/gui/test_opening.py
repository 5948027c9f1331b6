"""Opening sources, and what the window remembers."""

import shutil

import cv2
import numpy as np
import pytest
from PyQt6.QtCore import QMimeData, QPoint, QPointF, QSize, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtWidgets import QLabel, QTextBrowser

from framescope import Pipeline
from framescope.config.model import Config
from framescope.gui import commands
from framescope.gui.engine.sources import SourceRequest
from framescope.recording.headless import run_headless
from tests.gui.driver import LEFT, WIDTH, FakeCamera


def drop(user, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier))


def test_the_empty_window_offers_the_demo(start):
    user = start(tables={"minmax": {}})
    assert user.window.windowTitle() == "framescope"
    user.click(user.window.welcome.buttons["Play the demo"])
    user.until(lambda: user.frame)
    assert user.window.windowTitle() == "demo – framescope"


def test_a_bad_file_is_a_message_and_the_next_one_plays(start, clip, tmp_path):
    bad = tmp_path / "<b>notes.mp4"
    bad.write_text("not a video")
    user = start()
    drop(user, bad)
    user.until(lambda: "<b>notes.mp4" in user.message and user.window.welcome.isVisible())
    labels = [label for label in user.window.findChildren(QLabel) if "<b>" in label.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    user.keys("Ctrl+O")
    user.answer_dialog(clip)
    user.until(lambda: user.frame)
    assert user.message == ""
    assert user.window.files.recent == [str(clip)]


def test_dropping_settings_loads_them_and_two_sources_are_refused(start, clip, tmp_path):
    (tmp_path / "a.toml").write_text("[fast]\nthreshold = 33\n")
    user = start()
    drop(user, clip, shutil.copy(clip, tmp_path / "other.mkv"))
    assert "one source at a time" in user.message
    drop(user, clip, tmp_path / "a.toml")
    user.until(lambda: user.picture and user.picture.config.fast.threshold == 33)


def test_layout_theme_and_recent_sources_are_remembered(start, clip):
    user = start(clip)
    user.keys("Ctrl+2")
    user.window.commands["dark"].trigger()
    user.close()
    again = start()
    assert again.window.palette().window().color().lightness() < 64
    again.click(again.window.welcome.recent[0])
    again.until(lambda: again.frame)
    assert (again.window.result_tabs.isVisible(), again.window.control_tabs.isVisible()) == (False, True)


def test_the_first_window_fits_the_screen_and_esc_leaves_full_screen(start, clip, tmp_path):
    user = start(clip)
    assert user.window.minimumSizeHint().boundedTo(QSize(1200, 600)) == user.window.minimumSizeHint()
    user.keys("F11")
    user.until(user.window.isFullScreen)
    user.activate()
    user.keys("L", "Esc")
    assert (user.window.isFullScreen(), user.window.editor.tool) == (True, "select")
    user.keys("Esc")
    assert not user.window.isFullScreen()
    user.window.commands["keys"].trigger()
    assert "Analyse whole clip" in user.window.findChild(QTextBrowser).toPlainText()


@pytest.mark.filterwarnings("ignore:the source has 16 bits")
def test_what_was_set_for_one_picture_does_not_reach_the_next_source(start, clip, tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), np.full((200, 300), 900, np.uint16))
    user = start(tmp_path / "deep.png", {"minmax": {}, "fast": {"region": [0, 0, 50, 50]}})
    user.click(user.window.job_panel.settings.sections["minmax"].draw_button)
    user.drag(user.at(100, 100), user.at(250, 150))
    user.type(user.field("source", "bits").box, "12")
    user.type(user.field("fast", "threshold").box, "33")
    user.applied()
    user.type(user.window.view_panel.fields["white"].box, "1000")
    drop(user, clip)
    user.until(lambda: user.picture and user.picture.result.width == WIDTH)
    assert (user.config.minmax.region, user.config.source.bits, user.picture.levels) == (None, None, (0, 255))
    assert (user.config.fast.region, user.config.fast.threshold) == ((0, 0, 50, 50), 33)
    assert "minmax.region, source.bits" in user.message
    user.until(lambda: "96×64  ·  8 bits  ·  25 fps  ·  40 frames" in user.window.commands.description.text())


def test_a_password_is_neither_shown_nor_remembered(start):
    user = start()
    request = SourceRequest("rtsp://anna:hunter2@127.0.0.1/door")
    user.window.files.remember(request)
    assert user.window.files.recent == []
    assert request.title == "rtsp://anna:***@127.0.0.1/door"


def test_cameras_are_listed_by_name(start, monkeypatch):
    monkeypatch.setattr(commands, "list_cameras", lambda: [(2, "Lab & door", "")])
    user = start()
    opened = []
    monkeypatch.setattr(user.window, "open", opened.append)
    menu = user.window.commands.cameras
    menu.popup(user.window.pos())
    user.until(lambda: [action.text() for action in menu.actions()] == ["Lab && door"])
    user.click(menu, menu.actionGeometry(menu.actions()[0]).center())
    assert [(request.source, request.title) for request in opened] == [("camera:2", "Lab & door")]


def test_a_camera_has_its_modes_and_sliders_over_their_real_ranges(start):
    camera = FakeCamera()
    user = start(camera, paused=False, advanced=False)
    panel = user.window.job_panel.camera
    user.until(panel.isVisible)
    [exposure] = [slider.field for slider in panel.sliders.shown.values()]
    user.drag(QPoint(9, 8), QPoint(exposure.slider.width(), 8), exposure.slider)
    assert user.config.camera.exposure == 303
    user.until(lambda: panel.note.text() == "The camera reports exposure 100. It has no control for gain or focus.")
    assert camera.opened == 1
    user.choose(panel.mode.box, "96×64, 50 fps, GREY")
    assert (user.config.camera.format, user.config.camera.size, user.config.camera.fps) == ("GREY", (96, 64), 50)


def test_another_channel_is_shown_at_the_same_frame(start, tmp_path):
    np.save(tmp_path / "cells.npy", np.full((3, 2, 32, 32), np.uint8([10, 200])[:, None, None]))
    user = start(str(tmp_path / "cells.npy"), {"minmax": {}})
    user.press("forward")
    user.until(lambda: user.frame == 1)
    user.window.player.change(config=Config.from_dict({"minmax": {}, "source": {"channel": 1}}))
    user.until(lambda: user.picture.result.minmax.max == 200)
    assert user.frame == 1


def draw_line(user):
    user.press("line")
    user.drag(user.at(50, 2), user.at(50, 62))
    user.applied()


def test_a_line_stays_for_a_picture_of_its_size_and_takes_its_detector_along_when_it_goes(
    start, clip, tmp_path, walker
):
    for name, shape in (("same.png", (64, WIDTH)), ("other.png", (40, 40))):
        cv2.imwrite(str(tmp_path / name), np.zeros(shape, np.uint8))
    user = start(clip, {"measures": {}}, advanced=False)
    draw_line(user)
    drop(user, tmp_path / "same.png")
    user.until(lambda: user.window.clip.opened and user.window.clip.opened.request.title == "same.png")
    assert len(user.config.lines) == 1
    drop(user, tmp_path / "other.png")
    user.until(lambda: "another size: line1" in user.message)
    assert user.config == Config.from_dict({"measures": {}})
    user.keys("Ctrl+Z")
    assert list(user.config.functions) == ["hog", "measures"]
    user.click(user.window.job_panel.drawn[0].delete)
    assert user.config == Config.from_dict({"measures": {}})


def test_a_recordings_settings_neither_drop_lines_unannounced_nor_overwrite_the_file(start, clip, tmp_path, walker):
    with Pipeline(Config.from_dict({"minmax": {}}), "reference") as pipeline:
        run_headless(pipeline, clip, tmp_path / "run")
    text = '[hog]\n[[line]]\nname = "door"\npoints = [[9, 0], [9, 60]]\n'
    (tmp_path / "door.toml").write_text(text)
    user = start(clip, file=tmp_path / "door.toml", advanced=False)
    draw_line(user)
    drop(user, tmp_path / "run")
    user.until(lambda: "took their place: line1" in user.message)
    user.press("save")
    user.answer_dialog("other.toml")
    assert (tmp_path / "door.toml").read_text() == text
    assert list(Config.load(tmp_path / "other.toml").functions) == ["minmax"]
