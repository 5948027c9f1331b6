import numpy as np
import pytest

import framescope as fs
from framescope.capture import demo
from framescope.errors import SourceError
from tests.capture.reading import read


def test_the_pixels_are_the_same_on_every_machine():
    digests = [read("demo", frames=(number, number + 1)).frames[0].digest for number in (0, 249)]
    assert digests == [0x2F916528022E68EA, 0x976817303FDA161F]


def test_it_is_finite_and_seekable_with_one_moving_brightest_pixel():
    whole = read("demo")
    assert (len(whole.frames), whole.times[-1]) == (250, 249 / 25)
    assert all((image == image.max()).sum() == 1 for image in whole.images)
    assert np.ptp([image.argmax() % demo.WIDTH for image in whole.images]) == 600
    np.testing.assert_array_equal(read("demo", frames=(131, 133)).images, whole.images[131:133])
    with pytest.raises(SourceError, match="250 frames"):
        read("demo", frames=(300, None))


@pytest.mark.parametrize("number", [0, 200])
def test_the_people_model_finds_every_walker(opencl, number):
    image = read("demo", frames=(number, number + 1)).images[0]
    boxes = fs.hog(image, device=opencl).detections
    for walker in demo.WALKERS:
        centre = np.interp(number, [0, 249], [walker.first_x, walker.last_x]), walker.foot_y - walker.height / 2
        assert np.abs(boxes[:, :2] + boxes[:, 2:4] / 2 - centre).max(axis=1).min() < 12
