"""Recording from the window, snapshots, and re-tuning against a recording."""

import time

import cv2
import pytest

import framescope as fs
from framescope.gui.engine.differences import LOST, NEW
from framescope.recording.headless import run_headless
from tests.gui.driver import FRAMES, FakeCamera, frame_image


def replayed(folder):
    [path] = folder.glob("recording-*")
    fs.testing.assert_replays(path, device="reference")
    recording = fs.Recording.open(path)
    assert recording.finished
    return recording


def test_a_frozen_window_does_not_hold_up_a_recording(start, clip, tmp_path):
    user = start(clip)
    user.keys("Right", "Right", "Ctrl+F")
    user.shows(2)
    user.press("record")
    deadline = time.monotonic() + 30
    while user.window.player.desired.record_to and time.monotonic() < deadline:
        time.sleep(0.01)  # no event is handled meanwhile
    user.until(lambda: "Recorded 38 frames" in user.message)
    assert replayed(tmp_path).frames == range(2, FRAMES)


def test_a_live_recording_takes_changes_survives_a_bad_one_and_is_finished_by_quitting(start, tmp_path):
    user = start(FakeCamera(), {"fast": {}, "measures": {}}, paused=False)
    user.keys("Ctrl+R")
    user.until(lambda: list(tmp_path.glob("recording-*")))
    for table, text in (("measures", "0, 0, 64, 48"), ("fast", "0, 0, 999, 9"), ("measures", "")):
        user.type(user.field(table, "region").box, text)
        user.applied()
        frame = user.frame
        user.until(lambda frame=frame: user.frame > frame + 2)
    user.keys("Ctrl+Q")
    assert not user.window.isVisible()
    user.close()
    recording = replayed(tmp_path)
    regions = [recording.config(change.settings_id).measures.region for change in recording.manifest.settings]
    assert regions == [None, (0, 0, 64, 48), None]


def test_quick_steps_during_a_recording_skip_no_frame(start, clip, tmp_path):
    user = start(clip)
    user.keys("Ctrl+R", "Space")
    user.until(lambda: not user.window.commands["back"].isEnabled())
    user.keys(*["Right"] * 20)
    user.until(lambda: user.frame >= 20)
    user.close()
    assert len(replayed(tmp_path)) > 20


def test_a_recording_of_a_stalled_source_can_be_stopped(start, tmp_path):
    camera = FakeCamera()
    user = start(camera, paused=False)
    user.press("record")
    user.until(lambda: list(tmp_path.glob("recording-*")))
    camera.stalled.set()
    user.until(lambda: user.window.status.live.text() == "LOST")
    assert user.window.status.rate.text().startswith("0.0 fps")
    user.press("record")
    user.until(lambda: "Recorded" in user.message)
    assert len(replayed(tmp_path)) > 0
    checked = len(user.findings.columns["frame"])
    camera.stalled.clear()
    user.until(lambda: user.window.status.live.text() == "LIVE" and len(user.findings.columns["frame"]) > checked)
    assert (camera.opened, user.findings.columns["frame"][0]) == (1, 0)


def test_a_source_that_failed_carries_its_results_on_and_its_error_goes(start, tmp_path):
    camera = FakeCamera()
    user = start(camera, {"measures": {}}, paused=False)
    user.until(lambda: user.frame > 3)
    camera.unplugged = True
    user.until(lambda: "unplugged" in user.message and user.window.status.live.text() == "LOST")
    camera.unplugged, before = False, user.frame
    user.press("play")
    user.until(lambda: user.frame > before and user.message == "")
    user.press("record")
    user.until(lambda: user.window.player.desired.record_to.frames > 3)
    frames, times = user.findings.columns["frame"], user.findings.columns["time"]
    assert (frames.tolist(), sorted(times)) == (list(range(len(frames))), times.tolist())
    user.close()
    assert (camera.opened, replayed(tmp_path).frames[0] > before) == (2, True)


def test_a_pause_holds_the_picture_of_a_live_recording_and_not_its_frames(start):
    user = start(FakeCamera(), {"minmax": {}}, paused=False)
    user.keys("Ctrl+R", "Space")
    recording = user.window.player.desired.record_to
    user.until(lambda: recording.frames > 5)
    reached = user.window.player.status.opened.history.stretches(user.config)[0].stop
    user.until(lambda: user.findings.columns["frame"][-1] > reached + 20)
    assert user.frame < reached
    assert user.window.video.badges[0][0] == "PAUSED: the recording goes on"
    assert user.window.status.recording.text().startswith("● REC 0:0")


def test_a_folder_that_cannot_be_written_is_a_message(start, clip, tmp_path):
    (tmp_path / "memory.ini").write_text(f"[General]\noutput={clip.as_posix()}\n")
    user = start(clip)
    user.press("record")
    user.until(lambda: "is not a folder" in user.message and not user.window.commands["record"].isChecked())
    user.keys("Right")
    user.shows(1)


def test_a_snapshot_is_the_whole_frame_and_never_overwrites(start, clip, tmp_path):
    user = start(clip, {"histogram": {}})
    user.keys("+", "Ctrl+P", "Ctrl+P")
    user.until(lambda: sum(" Saved " in line for line in user.window.banner.log) == 2)
    images = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in tmp_path.glob("snapshot-*.png")]
    assert [(image == frame_image(0)).all() for image in images] == [True, True]


def test_retuning_shows_lost_and_new_corners(start, clip, tmp_path):
    rule = {"name": "dark", "measure": "fast.count", "below": 1}
    with fs.Pipeline(
        fs.Config.from_dict({"fast": {"threshold": 70}, "measures": {}, "rule": [rule]}), "reference"
    ) as p:
        run_headless(p, clip, tmp_path / "run")
    user = start(tmp_path / "run")
    window = user.window
    assert (user.config.fast.threshold, window.legend.text.text()) == (70, "as recorded")
    user.until(lambda: user.findings)
    assert len(user.findings.trace("fast.count").frames) == FRAMES
    user.press("next_event")
    user.shows(10)
    user.keys("End")
    user.shows(39)
    assert window.legend.text.text() == "as recorded"
    recorded = user.picture.result.fast.count
    for threshold, colour, absent in ((80, LOST, NEW), (60, NEW, LOST)):
        user.type(user.field("fast", "threshold").box, str(threshold))
        user.applied()
        count = user.picture.result.fast.count
        assert sum(len(s.xy) for s in user.picture.shapes if s.colour == colour) == abs(count - recorded) > 0
        assert (user.painted(colour) > 0, user.painted(absent)) == (True, 0)
        assert window.legend.text.text().startswith(f"fast: {recorded} → {count} corners")
    user.choose(window.plots.plots[0].choice, "fast.count")
    user.analyse()
    totals = [
        sum(fs.fast_corners(frame_image(n), threshold=t, device="reference").count for n in range(FRAMES))
        for t in (70, 60)
    ]
    user.until(lambda: f"new {totals[1]:,}" in window.plots.plots[0].totals.text())
    assert f"recorded {totals[0]:,}" in window.plots.plots[0].totals.text()


def test_an_untouched_recording_shows_its_own_counts_and_follows_its_changes(start, clip, tmp_path, walker):
    tables = {"hog": {}, "fast": {"threshold": 70}, "line": [{"name": "door", "points": [[50, 0], [50, 63]]}]}
    with fs.Pipeline(fs.Config.from_dict(tables), "reference") as pipeline:
        changed = fs.Config.from_dict(tables | {"fast": {"threshold": 30}})
        run_headless(
            pipeline, clip, tmp_path / "run", on_result=lambda one: one.frame == 19 and pipeline.update(changed)
        )
    user = start()
    user.keys("Ctrl+O")
    user.answer_dialog(tmp_path / "run" / "recording.json")
    user.until(lambda: "0 left, 1 right" in user.results)
    for keys, frame, counts in (("End", 39, "0 left, 1 right"), ("Home", 0, "0 left, 0 right")):
        user.keys(keys)
        user.shows(frame)
        user.until(
            lambda counts=counts: f"door: {counts}" in [getattr(one, "label", "") for one in user.picture.shapes]
        )
        assert user.picture.differences == []


@pytest.mark.parametrize("keep", ["events", "none"])
def test_a_recording_with_holes_shows_all_its_results_and_the_pictures_that_it_has(start, tmp_path, keep):
    tables = {"measures": {}, "rule": [{"name": "dark", "measure": "measures.mean", "below": 50}]}
    around = {"around": 0.05} if keep == "events" else {}
    fs.record(
        map(frame_image, range(FRAMES)), tmp_path / "run", fs.Config.from_dict(tables), "reference", keep=keep, **around
    )
    user = start()
    user.window.files.open_name(str(tmp_path / "run"))
    user.until(lambda: [row[1] for row in user.table()[1]] == ["10–14", "25–27"])
    assert "The results cover every frame" in user.message
    if keep == "none":
        assert user.window.video.notice == "This recording holds results, and no pictures"
        return
    user.shows(28)
    user.until(lambda: not user.window.player.desired.playing)
    for keys, frame in ((["Home"], 9), (["Right"] * 7, 24), (["Left"], 15)):
        user.keys(*keys)
        user.shows(frame)
        assert user.picture.differences == []


def test_a_function_that_was_not_recorded_is_not_called_equal(start, clip, tmp_path):
    with fs.Pipeline(fs.Config.from_dict({"minmax": {}}), "reference") as pipeline:
        run_headless(pipeline, clip, tmp_path / "run", frames=(0, 3))
    user = start(tmp_path / "run")
    user.until(lambda: user.picture.differences == [])
    user.click(user.window.job_panel.settings.sections["sobel"].switch)
    user.applied()
    assert user.picture.differences == ["sobel: not in the recording"]


def test_an_original_that_has_changed_is_named_as_the_cause(start, tmp_path):
    original = tmp_path / "still.png"
    cv2.imwrite(str(original), frame_image(0))
    fs.record(original, tmp_path / "run", fs.Config.from_dict({"minmax": {}}), "reference")
    cv2.imwrite(str(original), frame_image(0) // 2)
    user = start(tmp_path / "run")
    assert user.window.legend.text.text().startswith("the pixels differ from the recorded ones; minmax: ")
