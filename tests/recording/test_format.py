"""What format 2 stores, and what a crash leaves of it."""

import os
import shutil

import cv2
import numpy as np
import pyarrow as pa
import pytest

import framescope as fs
from framescope.errors import RecordingError
from framescope.recording.reanalyse import reanalyse
from framescope.recording.stored import StoredResults
from framescope.replay.run import replay_recording
from tests.recording.making import BRIGHT, LIGHT, noise, plain, record
from tests.recording.stalling import stalled_run


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A copy of a folder as it was in the middle of a run, which is what `kill -9` leaves; and the finished folder."""
    folder = tmp_path_factory.mktemp("crashed")
    with stalled_run(folder / "run", BRIGHT) as results:
        shutil.copytree(folder / "run", folder / "crashed")
        with pytest.raises(RecordingError, match="being recorded by another run"):
            record(folder / "run", noise(1), force=True)
    return folder / "crashed", folder / "run", plain(results)


def test_a_crash_keeps_results_notices_events_and_frames(crashed):
    with pytest.warns(fs.FramescopeWarning, match="unfinished"):
        recording = fs.Recording.open(crashed[0])
    assert recording.manifest.ended is None
    assert plain(recording) == crashed[2]
    assert [(notice.kind, notice.text) for notice in recording.notices] == [("connection", "the camera was lost")]
    assert [(row["first_frame"], row["last_frame"]) for row in recording.table("events").to_pylist()] == [
        (2, 3),
        (9, 11),
    ]
    assert recording.kept == [range(1, 5), range(8, 12)]
    assert replay_recording(recording, "reference").frames == 8

    whole = fs.Recording.open(crashed[1])
    assert (whole.finished, whole.incomplete, whole.manifest.ended) == (True, None, "stopped")
    assert (whole.table("events"), whole.kept, whole.notices) == (
        recording.table("events"),
        recording.kept,
        recording.notices,
    )


@pytest.mark.filterwarnings("ignore:.*unfinished")
def test_analyse_keeps_a_crashed_recording_unfinished_and_force_replaces_it(crashed, tmp_path):
    old = fs.Recording.open(shutil.copytree(crashed[0], tmp_path / "old"))
    reanalyse(old, tmp_path / "new", lambda config: config)
    new = fs.Recording.open(tmp_path / "new")
    assert (new.finished, new.kept, new.notices) == (False, old.kept, old.notices)
    record(tmp_path / "old", noise(1), force=True, keep="none")
    assert sorted(os.listdir(old.folder)) == ["recording.json", "results-000000000.arrows", "results-000000000.index"]


def test_a_slow_source_ends_up_in_few_batches_that_any_arrow_reader_opens(crashed):
    assert list(crashed[0].glob("recent-*.arrows"))
    [path] = crashed[1].glob("*.arrows")
    batches = list(pa.ipc.open_stream(path))
    assert len(batches) == 2  # the first result is written at once
    assert pa.Table.from_batches(batches)["frame"].to_pylist() == list(range(12))


@pytest.mark.parametrize("name", ["analysis.jsonl", "notices.jsonl", "kept.jsonl"])
def test_a_changed_or_lost_log_is_noticed(crashed, tmp_path, name):
    path = shutil.copytree(crashed[1], tmp_path / "run") / name
    path.write_bytes(path.read_bytes().replace(b"1", b"2").replace(b"lost", b"fine"))
    with pytest.raises(RecordingError, match=f"{name} is damaged"):
        fs.testing.assert_replays(path.parent, "reference") or fs.Recording.open(path.parent).table("events")
    path.unlink()
    with pytest.warns(fs.FramescopeWarning, match=f"its {name} is cut short or missing"):
        assert not fs.Recording.open(path.parent).finished


def test_results_take_at_most_half_the_space_that_format_1_gave_them(tmp_path):
    recording = fs.record(
        "demo", tmp_path / "run", fs.Config.from_dict(LIGHT | {"histogram": {}}), "reference", frames=(0, 20)
    )
    [path] = recording.folder.glob("*.arrows")
    table = pa.ipc.open_stream(path).read_all()
    assert table["fast.corners"][3].as_py()[0] == dict(
        zip(("x", "y", "strength"), recording[3].fast.corners[0], strict=True)
    )
    assert path.stat().st_size < table.nbytes / 2


@pytest.mark.parametrize("odd", ["é =1.png", os.fsdecode(b"x\xff.png") if os.name == "posix" else "x.png"])
def test_each_image_has_its_name(tmp_path, odd):
    (tmp_path / "stills").mkdir()
    for name, image in zip(["a.png", odd], noise(2), strict=True):
        try:
            (tmp_path / "stills" / name).write_bytes(cv2.imencode(".png", image)[1].tobytes())
        except OSError:
            pytest.skip("this file system takes only valid Unicode")
    recording = fs.record(tmp_path / "stills", tmp_path / "run", fs.Config.from_dict(LIGHT), "reference", keep="all")
    names = ["a.png", os.fsencode(odd).decode(errors="backslashreplace")]
    assert [result.file for result in recording] == recording.table()["file"].to_pylist() == names


def test_record_in_python_checks_its_arguments_and_finishes_on_ctrl_c(tmp_path):
    config = fs.Config.from_dict(BRIGHT)
    with pytest.raises(ValueError, match="gave no frames"):
        fs.record([], tmp_path / "run", config, "reference")
    with pytest.raises(TypeError, match="speed"):
        fs.record(noise(1), tmp_path / "run", config, "reference", speed=2)
    assert not (tmp_path / "run").exists()

    def interrupted():
        yield from [np.zeros((8, 8), np.uint8)] * 3
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fs.record(interrupted(), tmp_path / "run", config, "reference")
    recording = fs.Recording.open(tmp_path / "run")
    assert (len(recording), recording.finished) == (3, True)
    assert "stopped before the end of the source" in recording.incomplete


def test_frames_that_share_a_time_are_all_kept(tmp_path):
    times, images = [0, 1, 1, 1 + 1e-10, 2], noise(5)
    recording = fs.record(zip(times, images, strict=True), tmp_path / "run", fs.Config.from_dict(BRIGHT), "reference")
    assert [result.time for result in recording] == times
    assert all((recording.image(frame) == images[frame]).all() for frame in reversed(recording.frames))


def test_the_error_that_ended_a_run_is_stored_without_a_password(tmp_path):
    def failing():
        yield from noise(1)
        raise RuntimeError("rtsp://user:secret@127.0.0.1/a refused")

    with pytest.raises(RuntimeError):
        fs.record(failing(), tmp_path / "run", fs.Config.from_dict(BRIGHT), "reference")
    assert StoredResults(tmp_path / "run").manifest.error == "rtsp://user:***@127.0.0.1/a refused"
