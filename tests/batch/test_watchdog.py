from types import SimpleNamespace

import pytest

from framescope.batch import watchdog
from framescope.batch.job import RUNNING
from framescope.capture import ReadRequest


@pytest.mark.parametrize(("first_frame", "seconds"), [(0, 300), (10_000, 1300)])
@pytest.mark.parametrize("frames", [0, 5])
def test_skipped_frames_lengthen_the_limit_before_and_after_the_first(tmp_path, first_frame, frames, seconds):
    (tmp_path / RUNNING).touch()
    task = SimpleNamespace(job=SimpleNamespace(read=ReadRequest(frames=(first_frame, None))), work_folder=tmp_path)
    dog, waits, stopped = watchdog.Watchdog(task, lambda _: None), [], []
    dog.frames, dog.run = frames, SimpleNamespace(stop=lambda: stopped.append(sum(waits)))
    dog._ended = SimpleNamespace(wait=waits.append)  # so that no time passes
    dog._watch()
    assert stopped == [pytest.approx(seconds, abs=1)]
