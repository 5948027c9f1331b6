import numpy as np
import pytest

from framescope.capture.cameras.camera import CameraImage
from framescope.capture.cameras.clock import CameraClock


@pytest.mark.parametrize(
    ("stamps", "arrivals", "times", "lost"),
    [
        ([7, 7.11, 7.2, 7.5], [0, 0.4, 0.4, 0.5], [0, 0.11, 0.2, 0.5], [0, 0, 0, 2]),
        ([None, None, None], [3, 3.1, 3.5], [0, 0.1, 0.5], [0, 0, 0]),
        ([7, 1, 1.1], [0, 0.2, 0.3], [0, 0.2, 0.3], [0, 0, 0]),  # the clock restarts
        ([7, 9000, 9000.1], [0, 0.2, 0.3], [0, 0.2, 0.3], [0, 0, 0]),  # it is set
        ([7, 7.1, 67.1], [0, 60, 60.1], [0, 0.1, 60.1], [0, 0, 599]),  # the process slept, and an old frame waited
    ],
)
def test_times_and_lost_frames(stamps, arrivals, times, lost):
    clock = CameraClock()
    clock.restart(fps=10)
    found = [
        (clock.advance(CameraImage(np.zeros(1), stamp=stamp), arrived), clock.time)
        for stamp, arrived in zip(stamps, arrivals, strict=True)
    ]
    assert [count for count, _ in found] == lost
    assert [time for _, time in found] == pytest.approx(times)
