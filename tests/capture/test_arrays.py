import numpy as np
import pytest

import framescope as fs
from framescope.errors import SourceError
from tests.capture.reading import read
from tests.recording.making import recorded

IMAGE = np.zeros((8, 8), np.uint8)


def test_frames_keep_the_times_that_they_bring():
    found = read(((seconds, IMAGE) for seconds in (10, np.float32(10.5), 10.5, 13.0, 14.0)), duration=3.5, fps=5)
    assert found.times == [10, 10.5, 10.5, 13]
    assert [notice.kind for notice in found.notices] == ["ignored"]


def test_a_recording_replays_with_those_times(tmp_path):
    times = [1.7e9, 1.7e9 + 0.25, 1.7e9 + 60]
    recording = recorded(tmp_path, [(seconds, IMAGE) for seconds in times], {"minmax": {}})
    with fs.Pipeline(recording.config(), "reference") as pipeline:
        assert [result.time for result in pipeline.run(recording.source())] == times


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([(1, IMAGE), (0.5, IMAGE)], "frame 1 .* goes back in time"),
        ([(float("nan"), IMAGE)], "finite"),
        ([(0, IMAGE), IMAGE], "give all a time, or none"),
        ([IMAGE, (1, IMAGE)], "give all a time, or none"),
    ],
)
def test_bad_times_are_refused(items, message):
    with pytest.raises(SourceError, match=message):
        read(items)
