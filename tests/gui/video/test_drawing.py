import json

import pytest
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QMessageBox

from framescope import Config
from tests.gui.driver import LEFT, LIGHT


def regions(user):
    return {settings.region for settings in user.config.functions.values()}


def test_a_region_is_drawn_moved_resized_deleted_and_brought_back(start, clip):
    user = start(clip)
    user.keys("R")
    user.drag(user.at(39.5, 29.5), user.at(9.5, 9.5))
    assert regions(user) == {(10, 10, 30, 20)}
    user.applied()
    assert user.picture.result.histogram.counts.sum() == 600
    user.drag(user.at(20, 9.5), user.at(95, 14.5))
    assert regions(user) == {(66, 15, 30, 20)}  # stopped by the frame's edge
    user.drag(user.at(65.5, 14.5), user.at(49.5, 4.5))
    assert regions(user) == {(50, 5, 46, 30)}
    user.keys("Del")
    assert regions(user) == {None}
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert regions(user) == {(66, 15, 30, 20)}


def test_a_function_gets_a_region_of_its_own(start, clip):
    user = start(clip)
    user.click(user.window.job_panel.settings.sections["minmax"].draw_button)
    user.drag(user.at(7.5, 7.5), user.at(-9, -9))
    assert (user.config.minmax.region, user.config.fast.region) == ((0, 0, 8, 8), None)


def test_clicks_and_cancelled_shapes_change_nothing(start, clip):
    user = start(clip)
    for tool in ("region", "line", "zone"):
        user.press(tool)
        user.click(user.window.video, user.at(20, 20))
        user.keys("Return", "Esc")
    assert not user.window.document.can_undo
    assert user.window.editor.tool == "select"


def test_lines_and_zones_save_to_settings_that_record_runs(start, clip, framescope):
    user = start(clip)
    video = user.window.video
    user.keys("L")
    user.drag(user.at(50, 5), user.at(50, 60))
    user.drag(user.at(50, 60), user.at(60, 55))
    user.keys("Z")
    for corner in ((5, 5), (30, 5), (30, 30)):
        user.click(video, user.at(*corner))
    QTest.mouseDClick(video, LEFT, pos=user.at(30, 30))
    user.type(user.window.job_panel.settings.entries["line", 0].fields["name"].box, "<i>door</i>")
    assert [(line.name, line.points) for line in user.config.lines] == [("<i>door</i>", ((50, 5), (60, 55)))]
    assert [zone.polygon for zone in user.config.zones] == [((5, 5), (30, 5), (30, 30))]
    user.applied()
    assert {"lines", "zones"} <= {shape.layer for shape in user.picture.shapes}

    user.keys("Ctrl+S")
    user.answer_dialog("drawn.toml")
    done = framescope("record", clip, "-c", "drawn.toml", "--jsonl", "--frames", "0:1", "--device", "reference")
    assert json.loads(done.stdout)["fast"] == user.picture.result.to_dict()["fast"]
    assert "track" in json.loads(done.stdout)

    user.click(video, user.at(55, 30))
    user.keys("Del")
    assert (len(user.config.lines), len(user.config.zones)) == (0, 1)


def quit_and_answer(user, answer):
    user.keys("Ctrl+Q")
    user.until(QApplication.activeModalWidget)
    user.click(QApplication.activeModalWidget().button(QMessageBox.StandardButton[answer]))


@pytest.mark.parametrize("answer", ["Save", "Discard"])
def test_closing_offers_to_save_a_drawn_line(start, clip, tmp_path, answer):
    user = start(clip)
    user.keys("L")
    user.drag(user.at(50, 5), user.at(50, 60))
    quit_and_answer(user, "Cancel")
    user.activate()
    user.keys("Right")
    user.shows(1)
    quit_and_answer(user, answer)
    if answer == "Save":
        user.answer_dialog("drawn.toml", closes=True)
        assert Config.load(tmp_path / "drawn.toml").lines == user.config.lines
    assert not user.window.isVisible()


def test_the_window_stays_when_the_line_cannot_be_saved(start, clip, tmp_path):
    user = start(clip)
    user.keys("L")
    user.drag(user.at(50, 5), user.at(50, 60))
    user.window.document.path = clip / "under-a-file.toml"
    quit_and_answer(user, "Save")
    assert user.message.startswith("Error")
    assert user.window.isVisible()


def test_closing_asks_nothing_when_no_drawn_line_would_be_lost(start, clip):
    user = start(clip, LIGHT | {"hog": {}, "line": [{"name": "given", "points": [[9, 0], [9, 60]]}]})
    user.keys("L")
    user.drag(user.at(50, 5), user.at(50, 60))
    user.keys("Ctrl+Z", "2", "Ctrl+Z", "Ctrl+Q")
    assert [line.name for line in user.config.lines] == ["given"]
    assert not user.window.isVisible()
