"""Recordings of format 2, as framescope 0.2 wrote them, open whole and keep their answers."""

import csv
import io
import json

import numpy as np
import pytest

import framescope as fs
from framescope.export.files import write_jsonl
from framescope.replay.run import replay_recording
from framescope.report import render
from tests.recording.make_version_2 import (
    ANSWERS,
    FRAMES,
    MODEL_WEIGHTS,
    TABLES,
    VERSION_2,
    deep_picture,
    picture,
    table_text,
)
from tests.recording.making import plain

pytestmark = pytest.mark.filterwarnings("ignore:.*crashed is unfinished")


def opened(name):
    return fs.Recording.open(VERSION_2 / name)


def rows_of(text):
    """With numbers as numbers, since how many digits they are written with is up to Arrow."""

    def value_of(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [{key: value_of(cell) for key, cell in row.items()} for row in csv.DictReader(text.splitlines())]


def test_a_finished_one_opens_whole():
    recording = opened("whole")
    manifest = recording.manifest
    assert (manifest.format_version, manifest.ended, manifest.digest) == (2, "end", "splitmix64-sum")
    assert (recording.finished, recording.incomplete, recording.frames) == (True, None, range(FRAMES))
    assert [notice.kind for notice in recording.notices] == ["missing"]
    assert recording.warnings == ["shots has gaps in its numbering: 4 missing"]
    assert [result.file for result in recording[3:5]] == ["shot03.png", "shot05.png"]
    assert [recording.config(result.settings_id).fast.threshold for result in recording[23:25]] == [20, 22]
    assert not recording.ignored_settings


def test_kept_frames_are_exact_and_holes_are_named():
    recording = opened("whole")
    assert recording.kept == [range(14, 19), range(21, 28)]
    for frame in (27, 14, 18, 21):
        np.testing.assert_array_equal(recording.image(frame), picture(frame), strict=True)
    with pytest.raises(fs.FramescopeError, match=r"kept only 12 of its 30 frames.*14 to 18, 21 to 27"):
        recording.image(20)


def test_a_crashed_one_has_its_journal_its_open_event_and_its_model():
    assert {"recent-000000001.arrows", "analysis-provisional.jsonl"} < {
        p.name for p in (VERSION_2 / "crashed").iterdir()
    }
    with pytest.warns(fs.FramescopeWarning, match="unfinished"):
        recording = opened("crashed")
    assert [result.captured for result in recording] == [1e9 + frame for frame in range(12)]
    assert recording.table("events")["last_frame"].to_pylist() == [3, 11]
    assert [notice.kind for notice in recording.notices] == ["connection"]
    assert recording.kept == [range(1, 5), range(8, 12)]
    [model] = recording.config().hog.models
    assert (model.geometry.window, model.bias, model.object_share) == ((16, 16), 1, (0.5, 1))
    np.testing.assert_array_equal(model.weights.ravel(), MODEL_WEIGHTS)


def test_one_with_a_limit_on_size_has_its_latest_deep_frames():
    recording = opened("limited")
    assert (recording.frames, recording.manifest.midway, recording.manifest.max_size) == (range(2, 16), True, 16_000)
    [kept] = recording.kept
    assert 2 < kept.start < kept.stop == 16
    for frame in kept:
        np.testing.assert_array_equal(recording.image(frame), deep_picture(frame), strict=True)


@pytest.mark.parametrize(("name", "table"), TABLES)
def test_tables_are_those_that_were_exported_then(name, table):
    """A later release may add columns."""
    expected = rows_of((ANSWERS / f"{name}-{table}.csv").read_text())
    exported = rows_of(table_text(opened(name), table))
    assert [{key: row[key] for key in expected[0]} for row in exported] == expected != []


def test_json_holds_every_result():
    recording, out = opened("whole"), io.BytesIO()
    write_jsonl(recording, recording.frames, out)
    assert [json.loads(line) for line in out.getvalue().splitlines()] == plain(recording)
    assert all(len(result.left.corners) == result.left.count > 0 for result in recording)


def test_a_report_has_counts_events_and_pictures():
    with pytest.warns(fs.FramescopeWarning, match="lacks pictures.*kept only 12"):
        page = render(opened("whole")).decode()
    for text in ("0 left, 1 right", "1 visit", "flash", "gaps in its numbering", "data:image/jpeg"):
        assert text in page


def assert_replays(name, device):
    recording = opened(name)
    report = replay_recording(recording, device)
    assert report.differences == []
    assert report.frames == sum(map(len, recording.kept)) > 0
    assert not any("input differs" in note for note in report.notes)


@pytest.mark.parametrize("name", ["whole", "crashed", "limited"])
def test_each_replays_on_the_reference(name):
    assert_replays(name, "reference")


def test_the_finished_one_replays_on_the_device(device):
    assert_replays("whole", device)
