import numpy as np

from framescope.base.shapes import Vectors
from framescope.overlay.paint import draw


def test_a_vector_is_a_line_with_a_dot_at_its_end():
    picture = np.zeros((40, 60, 3), np.uint8)
    none = Vectors("flow", (255, 0, 0), np.empty((0, 2, 2)))
    draw(picture, [Vectors("flow", (0, 0, 255), np.array([[(10, 20), (50, 20)]])), none])
    blue = picture[:, :, 0] > 128
    assert blue[20, 11:51].all()
    assert blue[:, 50].sum() > blue[:, 11].sum() == 1
    assert not picture[:, :, 1:].any()
