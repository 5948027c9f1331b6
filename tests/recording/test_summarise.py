"""A recording is summarised by column, and must give the answers that the run itself gave."""

import numpy as np
import pytest

import framescope as fs
from framescope.analysis.parts import AnalysisTables
from framescope.functions.minmax import MinMax
from framescope.recording.summarise import summary_of
from framescope.summary import RunLog, SourceFacts
from tests.recording.making import LIGHT, VERSION_1, record


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("framescope.recording.writer.MOST_ROWS_AT_ONCE", 3)
    monkeypatch.setattr("framescope.recording.format.results.FULL_ROWS", 1)


def by_result(recording, tables):
    log = RunLog()
    for result in recording:
        log.add(result, recording.config(result.settings_id))
    last, fps = recording[-1], recording.manifest.source.fps
    return log.summary(tables, source=SourceFacts.of_file((last.frame, last.time), [], fps, None))


def test_tracks_rules_and_changed_settings():
    recording = fs.Recording.open(VERSION_1)
    summary = summary_of(recording)
    expected = by_result(recording, summary.tables)
    assert summary.tracks > 0
    assert (summary.text(), summary.verdict) == (expected.text(), expected.verdict)


@pytest.mark.parametrize("counts", [[1, 2, 2, 2, 2, 2, 2, 2], [2, 2, 2, 2, 3, 2, 2, 2], [2, 2, 2, 2, 2, 2, 2, 1]])
def test_the_means_of_arrays_and_the_example(tmp_path, monkeypatch, small_batches, counts):
    seen = []
    monkeypatch.setattr(MinMax, "answer_fields", ("max_locations",))
    monkeypatch.setattr(MinMax, "answer", staticmethod(lambda *arguments: seen.append(arguments[-1]) or []))
    images = np.zeros((len(counts), 16, 16), np.uint8)
    for number, count in enumerate(counts):
        images[number, number, :count] = 99 + number % 5
    record(tmp_path / "run", list(images), LIGHT)
    recording = fs.Recording.open(tmp_path / "run")
    assert summary_of(recording).text() == by_result(recording, AnalysisTables()).text()
    found, expected = seen
    np.testing.assert_array_equal(found.means["max_locations"], expected.means["max_locations"], strict=True)
    assert (found.example_frame, found.example.max) == (expected.example_frame, expected.example.max)
