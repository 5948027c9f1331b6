import numpy as np
import pytest

from framescope.capture.cameras.abilities import CameraMode
from framescope.capture.cameras.formats import choose_format, deep_grey


def test_a_grey_camera_gives_its_deepest_and_any_other_what_reaches_the_rate():
    grey = [CameraMode("GREY", (64, 48), (60,)), CameraMode("Y12", (64, 48), (30,)), CameraMode("Y10", (64, 48), (30,))]
    assert choose_format(grey, (64, 48), 60, "GREY") == "Y12"
    mixed = [*grey, CameraMode("YUYV", (640, 480), (30, 1), any_rate=True, smallest=(16, 16))]
    assert [choose_format(mixed, (64, 48), fps, "YUYV") for fps in (12, 30, 60)] == ["YUYV", "YUYV", "GREY"]


@pytest.mark.parametrize(("name", "dtype"), [("Y16", "<u2"), ("Y16_BE", ">u2")])
def test_padded_rows_and_short_buffers(name, dtype):
    padded = np.arange(1000, 1024).reshape(3, 8).astype(dtype)
    raw = padded.view(np.uint8).reshape(1, -1)
    np.testing.assert_array_equal(deep_grey(raw, name, (5, 3), 16), padded[:, :5])
    assert deep_grey(raw[:, :40], name, (5, 3), 16) is None
