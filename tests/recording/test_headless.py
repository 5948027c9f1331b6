"""What a headless run says of itself."""

from types import SimpleNamespace

import pytest

from framescope.engine.timings import Timings
from framescope.recording.headless import Outcome


@pytest.mark.parametrize(
    ("seconds", "read", "rate"),
    [(0.0001, 0.001, 200), (0.0001, 0.01, 100), (0.08, 0.001, 125), (0.2, 0.1, 50)],
    ids=["by its steps", "by reading", "by the clock", "a long run by the clock alone"],
)
def test_a_run_of_one_batch_is_no_faster_than_its_steps(seconds, read, rate):
    timings = Timings()
    for _ in range(11):
        timings.add(read, {"hog": 0.004}, 0.001)
    assert Outcome(SimpleNamespace(timings=timings), 11, seconds=seconds).frames_per_second == pytest.approx(rate)
