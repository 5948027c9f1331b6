import dataclasses
import shutil
import threading

import av
import numpy as np
import pytest

from framescope import Config, FramescopeWarning, HogModel, Pipeline, Recording
from framescope.base.shapes import Boxes, Points, Polyline
from framescope.capture import Picture, SourceInfo
from framescope.errors import RecordingError, SourceError
from framescope.functions.fast import Fast
from framescope.recording import thread
from framescope.recording.format.kept import FrameStore
from framescope.recording.headless import run_headless
from framescope.recording.options import RecordOptions
from framescope.recording.recorder import Recorder
from framescope.testing import assert_replays
from tests.recording.making import LIGHT, contents, noise, plain, record, recorded, write_clip


def results_of(images, tables=LIGHT):
    config = Config.from_dict(tables)
    with Pipeline(config, "reference") as pipeline:
        run = pipeline.run(images, ("digest", "image"))
        return list(run), config, run


def test_results_come_back_as_they_went_in(tmp_path):
    changes = {3: LIGHT | {"fast": {"threshold": 90}}, 5: {"spot": {}, "sobel": {"border": "undefined"}}}
    results = record(tmp_path / "run", noise(7), changes=changes)
    recording = Recording.open(tmp_path / "run")
    assert (recording.finished, recording.warnings, recording.frames) == (True, [], range(7))
    assert plain(recording) == plain(results)
    assert [result.settings_id for result in recording] == [0, 0, 0, 1, 1, 2, 2]
    assert recording.config(1) == Config.from_dict(changes[3])
    assert recording[0].fast.corners.dtype == np.int32
    assert plain([recording[4], recording[-1], *recording[1:6:2]]) == plain(results[i] for i in (4, 6, 1, 3, 5))
    with pytest.raises(IndexError):
        recording[7]


def test_kept_frames_are_exact_at_every_size_and_depth(tmp_path):
    images = noise(3) + noise(2, (1, 1)) + noise(2, (9, 17), np.uint16) + noise(2, (9, 17))
    recording = recorded(tmp_path / "run", images, {"minmax": {"capacity": 200}})
    for frame in (8, 0, 6, 2, 4, 1):
        np.testing.assert_array_equal(recording.image(frame), images[frame], strict=True)
    with Pipeline(recording.config(), "reference") as pipeline:
        assert plain(pipeline.run(recording.source(), frames=(2, 6))) == plain(recording[2:6])
    assert_replays(recording, "reference")


def test_rows_too_large_for_narrow_storage_survive(tmp_path, monkeypatch):
    results, config, run = results_of(noise(3))
    results[1].fast.corners[0] = (2**31 - 1, -(2**31), 32768)
    monkeypatch.setattr("framescope.recording.writer.MOST_ROWS_AT_ONCE", 1)
    with Recorder(tmp_path / "run", run, [], "reference") as writing:
        for result in results:
            writing.add(result, config)
    assert plain(Recording.open(tmp_path / "run")) == plain(results)


def test_long_lists_survive_beside_empty_ones(tmp_path):
    images = [*noise(1, (200, 300)), np.zeros((200, 300), np.uint8), *noise(1, (200, 300), seed=1)]
    results = record(tmp_path / "run", images, {"fast": {}})
    assert [result.fast.count > 5000 for result in results] == [True, False, True]
    assert plain(Recording.open(tmp_path / "run")) == plain(results)


def test_a_recording_begun_in_the_middle_of_a_run_replays(tmp_path):
    rule = {"name": "moving", "measure": "measures.change", "above": 0.0, "min_frames": 2}
    tables = LIGHT | {"rule": [rule]}
    recording = recorded(tmp_path / "run", noise(8), changes={2: tables}, skip=4)
    assert recording.frames == range(4, 8)
    assert (recording[0].frame, recording[0].settings_id) == (4, 1)
    assert recording[0].measures.change > 0
    assert [result.rules.count for result in recording] == [0, 1, 1, 1]
    assert recording.table("events").select(["first_frame", "last_frame"]).to_pylist() == [
        {"first_frame": 4, "last_frame": 7}
    ]
    assert_replays(recording, "reference")


def test_a_live_source_keeps_its_frames_and_counts_its_drops(tmp_path, caplog):
    images = noise(300)

    class Camera:
        kind = "camera"
        info = SourceInfo("camera:0", "camera", "opencv", live=True, fps=1000.0)

        def open(self, options, link):
            self.link = link
            return self

        def pictures(self):
            for number, image in enumerate(images):
                self.link.sleep(0.0002)
                yield Picture(image, number, number / 1000, captured=1e9 + number)

        def close(self):
            pass

    with Pipeline(Config.from_dict(LIGHT), "reference") as pipeline, caplog.at_level("INFO", "framescope"):
        outcome = run_headless(pipeline, Camera(), tmp_path / "run")
    recording = Recording.open(tmp_path / "run")
    assert "0.768 MB/s" in caplog.text
    assert len(recording) == outcome.frames
    assert len(recording) + sum(result.dropped for result in recording) == 300
    for result in recording:
        np.testing.assert_array_equal(recording.image(result.frame), images[int(result.captured - 1e9)])
    assert_replays(recording, "reference")


def test_kernels_are_loaded_before_a_live_source_is_opened(opencl, monkeypatch):
    steps = []
    plan = Fast.__init__
    monkeypatch.setattr(Fast, "__init__", lambda *arguments: steps.append("kernels") or plan(*arguments))

    class Camera:
        kind = "camera"
        info = SourceInfo("camera:0", "camera", "opencv", live=True)

        def open(self, options, link):
            steps.append("open")
            return self

        def pictures(self):
            yield Picture(noise(1, (40, 400))[0], 0, 0.0, captured=1e9)

        def close(self):
            pass

    results = []
    with Pipeline(Config.from_dict({"fast": {"region": [300, 0, 99, 40]}, "minmax": {}}), opencl) as pipeline:
        outcome = run_headless(pipeline, Camera(), None, on_result=results.append)
    assert steps[:2] == ["kernels", "open"]
    assert (len(results), results[0].settings_id, outcome.run.warnings) == (1, 0, [])
    assert results[0].fast.corners[:, 0].min() >= 300


def test_a_model_file_is_copied_in(tmp_path):
    model = dataclasses.replace(HogModel.load("people"), bias=5.0)
    model.save(tmp_path / "mine.xml")
    record(tmp_path / "run", noise(1, (136, 72)), {"hog": {"models": [str(tmp_path / "mine.xml"), "people"]}})
    (tmp_path / "mine.xml").unlink()
    recording = Recording.open(shutil.move(tmp_path / "run", tmp_path / "moved"))
    assert recording.config().hog.models == (model, HogModel.load("people"))
    assert len(recording[0].hog.hits) > 0
    assert_replays(recording, "reference")


def test_a_slow_disk_holds_the_run_back_and_its_error_reaches_it(tmp_path, monkeypatch):
    results, config, run = results_of(noise(4 * thread.BACKLOG_PICTURES), {"minmax": {}})
    disk_is_full = threading.Event()

    def keep_picture(self, result):
        disk_is_full.wait()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(FrameStore, "write", keep_picture)
    writing = Recorder(tmp_path / "run", run, [], "reference")
    threading.Timer(0.3, disk_is_full.set).start()
    with pytest.raises(RecordingError, match="No space left"):
        [writing.add(result, config) for result in results]
    assert writing.frames <= 2 * thread.BACKLOG_PICTURES
    with pytest.raises(RecordingError, match="No space left"):
        writing.close()


def test_frames_must_follow_each_other(tmp_path):
    results, config, run = results_of(noise(3))
    with Recorder(tmp_path / "run", run, [], "reference") as writing:
        writing.add(results[0], config)
        with pytest.raises(RecordingError, match="frame 1 must be next"):
            writing.add(results[2], config)


def test_a_run_that_fails_keeps_its_results_and_says_why(tmp_path):
    with Pipeline(Config.from_dict(LIGHT), "reference") as pipeline, pytest.raises(SourceError):
        run_headless(pipeline, [*noise(3), np.zeros((2, 2, 2), np.uint8)], tmp_path / "run")
    with pytest.warns(FramescopeWarning, match="unfinished: its run failed.*frame 3 of the source has shape"):
        assert len(Recording.open(tmp_path / "run")) == 3


def test_force_replaces_only_the_recordings_own_files(tmp_path):
    folder = tmp_path / "run"
    record(folder, noise(4), changes={2: {"fast": {}}}, video=True)
    mine = {"notes.txt": b"mine", "results-1.arrows": b"mine", "model-a.yml": b"mine"}
    for name, data in mine.items():
        (folder / name).write_bytes(data)
    before = contents(folder)
    with pytest.raises(RecordingError, match="already holds a recording; add --force"):
        record(folder, noise(1))
    with pytest.raises(RecordingError, match="part of the recording"):
        record(folder, folder / "annotated.mp4", force=True)
    with Pipeline(Config.from_dict({"fast": {"region": [0, 0, 99, 99]}}), "reference") as pipeline:
        for source, cause in ((tmp_path / "none.mp4", "no such file"), (noise(1), "outside")):
            with pytest.raises(ValueError, match=cause):
                run_headless(pipeline, source, folder, RecordOptions(force=True))
    assert contents(folder) == before

    assert len(recorded(folder, noise(1), force=True)) == 1
    assert contents(folder).items() >= mine.items()
    assert len(contents(folder)) == len(mine) + 4


@pytest.mark.parametrize("name", ["recording.json", "annotated.mp4"])
def test_force_leaves_another_programs_file_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(RecordingError, match="not part of a recording"):
        record(tmp_path, noise(1), force=True)
    assert contents(tmp_path) == {name: b"{}"}


def test_the_video_has_true_times_and_even_sides(tmp_path):
    milliseconds = [0, 40, 50, 700, 701, 1500]
    clip = write_clip(tmp_path / "clip.mkv", noise(6, (33, 47)), milliseconds)
    record(tmp_path / "a: b%d", clip, video=True, run={"frames": (1, None)})
    with av.open(f"file:{tmp_path}/a: b%d/annotated.mp4") as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 48, 34)
        assert [round(frame.time * 1000) for frame in video.decode()] == [time - 40 for time in milliseconds[1:]]


def test_the_video_shows_the_shapes_and_fits_another_size_in(tmp_path):
    results, config, run = results_of(
        [np.full((96, 128), 100, np.uint8), np.full((48, 32), 60000, np.uint16)], {"fast": {}}
    )
    shapes = [
        Boxes("a", (255, 0, 0), np.array([[10, 20, 30, 30], [-1e9, np.nan, 1, 1]]), ("naïve", "")),
        Polyline("b", (0, 255, 0), np.array([[60, 80], [120, 80]])),
        Points("c", (0, 0, 255), np.array([[100, 30], [-5, 500]]), "cross"),
    ]
    with Recorder(tmp_path / "run", run, [], "reference", RecordOptions(video=True)) as writing:
        writing.add(results[0], config, shapes)
        writing.add(results[1], config, [])
    with av.open(str(tmp_path / "run" / "annotated.mp4")) as video:
        first, second = (frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode())
    assert [first[y, x].argmax() for x, y in ((10, 35), (90, 80), (100, 30))] == [0, 1, 2]
    assert abs(first[60, 80] - 100).max() < 6
    assert abs(second[48, 64] - 60000 // 256).max() < 6
    assert second[48, 8].max() < 6
