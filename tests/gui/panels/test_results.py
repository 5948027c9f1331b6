"""The answers: of part of a clip and of all of it, and as they are saved."""

import csv
import threading

import cv2
import numpy as np
import pytest
from PyQt6.QtWidgets import QApplication

import framescope as fs
from framescope.functions.minmax import MinMax
from tests.gui.driver import FRAMES, FakeCamera

RULES = {
    "minmax": {},
    "rule": [
        {"name": "dark", "measure": "minmax.max", "below": 100, "fail": True},
        {"name": "<b>first", "measure": "minmax.min", "below": 1},
    ],
}


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def click_row(user, row):
    view, _ = user.table()
    user.click(view.viewport(), view.visualRect(view.model().index(row, 0)).center())


def test_part_of_a_clip_is_no_pass_and_a_changed_rule_applies_to_all_of_it(start, clip):
    user = start(clip, RULES, advanced=False)
    user.keys("Right", "Right")
    user.until(lambda: f"checked 3 of {FRAMES} frames" in user.results)
    assert "Incomplete" in user.results
    user.analyse()
    assert "Failed" in user.results
    assert [row[:2] for row in user.table()[1]] == [["<b>first", "0–0"], ["dark", "10–14"], ["dark", "25–27"]]
    click_row(user, 2)
    user.shows(25)
    user.until(lambda: [text for text, _ in user.window.video.badges] == ["dark"])
    user.keys("Ctrl+C")
    assert QApplication.clipboard().text().startswith("dark\t25–27\t")

    rule = user.window.job_panel.rules[0]
    assert rule.sentence.text() == "Fail when max is below 100."
    user.click(rule.edit)
    user.type(rule.fields["min_frames"].box, "4")
    user.until(lambda: [row[:2] for row in user.table()[1]] == [["<b>first", "0–0"], ["dark", "10–14"]])
    user.type(rule.fields["limit"].box, "10")
    user.until(lambda: "Passed" in user.results)
    user.type(user.field("minmax", "region").box, "0 0 8 8")
    user.until(lambda: f"checked 1 of {FRAMES} frames" in user.results)
    assert "Incomplete" in user.results
    user.window.commands["undo"].trigger()
    user.until(lambda: "Passed" in user.results)


def test_a_count_outlasts_seeks_and_a_new_name_and_is_saved(start, clip, tmp_path, walker):
    user = start(clip, {"hog": {}, "track": {}}, advanced=False)
    user.analyse()
    user.click(user.window.job_panel.tools["line"])
    user.drag(user.at(50, 2), user.at(50, 62))
    user.until(lambda: "0 left, 1 right" in user.results)
    user.type(user.window.job_panel.drawn[0].name.box, "=door")
    user.until(lambda: "line =door" in user.results)
    click_row(user, 0)
    user.shows(crossed := int(user.table()[1][0][3]))
    user.until(lambda: "=door: 0 left, 1 right" in [getattr(shape, "label", "") for shape in user.picture.shapes])

    user.click(user.window.results.export)
    user.answer_dialog("count")
    user.until(lambda: "Saved 1 row" in user.message)
    with fs.Pipeline(user.config, "reference") as pipeline:
        run = pipeline.run(clip)
        list(run)
    assert run.table("crossings")["frame"].to_pylist() == [crossed]
    assert [(row["frame"], row["line"]) for row in rows_of(tmp_path / "count.csv")] == [(str(crossed), "'=door")]
    user.click(user.window.results.report)
    user.answer_dialog("count")
    user.until(lambda: "count.html" in user.message)
    assert "=door" in (tmp_path / "count.html").read_text(encoding="utf-8")


def test_heights_that_are_chosen_from_the_footage_show_and_give_a_whole_count(start, clip, walker):
    line = {"name": "door", "points": [[50, 0], [50, 63]]}
    user = start(clip, {"hog": {"height": "auto"}, "line": [line]}, advanced=False)
    user.analyse()
    assert "0 left, 1 right" in user.results
    assert user.config.hog.height == "auto"
    least, greatest = user.findings.used.hog.height
    assert user.window.job_panel.main.units["hog.height"].text() == f"{least:g} to {greatest:g} px"


def test_each_named_region_has_a_meter_and_an_export_covers_the_whole_clip(start, tmp_path):
    board = np.kron(np.indices((8, 12)).sum(0) % 2 * 120 + 60, np.ones((8, 8))).astype(np.uint8)
    images = [cv2.GaussianBlur(board, (0, 0), 0.5 + abs(frame - 17) / 4) for frame in range(FRAMES)]
    (tmp_path / "sweep").mkdir()
    for frame, image in enumerate(images):
        cv2.imwrite(str(tmp_path / "sweep" / f"{frame}.png"), image)
    user = start(tmp_path / "sweep", {"measures": {}}, advanced=False)
    for corner in (0, 40):
        user.click(user.window.job_panel.tools["region"])
        user.drag(user.at(corner - 0.5, -0.5), user.at(corner + 39.5, 39.5))
    user.type(user.window.job_panel.drawn[1].name.box, "Right")
    user.keys("Shift+Right")  # the frame before it lacks its own frame before, and must not be kept so
    user.until(lambda: user.frame == 10)
    user.click(user.window.results.export)
    user.answer_dialog("focus")
    user.until(lambda: f"Saved {FRAMES} rows" in user.message)
    rows = rows_of(tmp_path / "focus.csv")
    assert float(rows[7]["right.mean"]) == pytest.approx(images[7][:40, 40:80].mean())
    assert [row["frame"] for row in rows if not row["right.change"]] == ["0"]
    meters = user.window.results.meters
    assert [meter.title.text() for meter in meters] == ["region1", "right"]
    assert rows[17]["file"] == "17.png"
    user.until(lambda: meters[1].peak[1] == 17)
    user.click(meters[1].go)
    user.until(lambda: user.frame == 17)
    assert meters[1].percent.text() == "100%"
    for _ in range(2):
        user.click(user.window.job_panel.drawn[0].delete)
    assert list(user.config.functions) == ["measures"]


def test_a_live_meter_holds_its_peak_until_it_is_forgotten(start):
    user = start(FakeCamera(), {"sobel": {}}, paused=False)
    user.until(lambda: user.window.results.meters and user.frame > 30)
    user.keys("Space")
    user.until(
        lambda: (
            user.findings.columns["frame"][-1]
            == user.frame
            == user.window.player.status.opened.history.stretches(user.config)[0][-1]
        )
    )
    [meter] = user.window.results.meters
    user.until(lambda: meter.peak[0] == user.findings.columns["sobel.energy"].max())
    user.click(meter.reset)
    assert meter.peak == (meter.value, user.frame)


def test_a_cancelled_analysis_keeps_what_it_found_and_saves_nothing(start, clip, tmp_path, monkeypatch):
    user = start(clip, RULES)
    release, reference = threading.Event(), MinMax.reference

    def slow(settings, frame, previous):
        assert frame.image[0, 0] < 8 or release.wait(30)
        return reference(settings, frame, previous)

    monkeypatch.setattr(MinMax, "reference", staticmethod(slow))
    user.click(user.window.results.export)
    user.answer_dialog("events")
    user.until(lambda: user.window.results.cancel.isVisible() and f"checked 8 of {FRAMES} frames" in user.results)
    user.keys("Right")
    user.shows(1)
    user.click(user.window.results.cancel)
    release.set()
    user.until(user.window.results.analyse.isVisible)
    assert "Incomplete" in user.results
    assert "nothing was saved" in user.message
    assert not (tmp_path / "events.csv").exists()


@pytest.mark.filterwarnings("ignore:.*is damaged")
def test_a_clip_that_is_cut_short_does_not_pass_and_quiet_rules_share_a_row(start, clip):
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    rules = [{"name": name, "measure": "minmax.max", "above": 250, "fail": True} for name in ("glare", "flash")]
    rules[0]["fail_if_damaged"] = True
    user = start(clip, {"minmax": {}, "rule": rules}, advanced=False)
    user.until(lambda: "no events yet" in user.results)
    user.click(user.window.results.analyse)
    user.until(lambda: "damaged or cut short, so it does not pass" in user.results)
    assert "glare, flash" in user.results
    assert "Passed" not in user.results


def test_a_changed_rule_is_applied_without_going_through_the_frames_again(start, clip, walker, monkeypatch):
    rule = {"name": "seen", "measure": "track.count", "above": 0}
    user = start(clip, {"hog": {}, "track": {}, "rule": [rule]}, advanced=False)
    user.analyse()
    assert [row[:2] for row in user.table()[1]] == [["seen", "3–39"]]
    monkeypatch.setattr(user.window.clip.opened.history, "result", None)
    editor = user.window.job_panel.rules[0]
    user.click(editor.edit)
    user.choose(editor.fields["side"].box, "is below")
    user.type(editor.fields["limit"].box, "1")
    user.until(lambda: [row[:2] for row in user.table()[1]] == [["seen", "0–2"]])
    assert not user.message
    user.click(user.window.job_panel.advanced)
    assert user.window.job_panel.settings.entries["rule", 0].fields["below"].box.text() == "1"
