import numpy as np

from framescope.base.shapes import Points, Vectors
from framescope.overlay.paint import draw


def test_a_vector_is_a_line_with_a_dot_at_its_end():
    picture = np.zeros((40, 60, 3), np.uint8)
    none = Vectors("flow", (255, 0, 0), np.empty((0, 2, 2)))
    draw(picture, [Vectors("flow", (0, 0, 255), np.array([[(10, 20), (50, 20)]])), none])
    blue = picture[:, :, 0] > 128
    assert blue[20, 11:51].all()
    assert blue[:, 50].sum() > blue[:, 11].sum() == 1
    assert not picture[:, :, 1:].any()


def test_dots_are_cut_at_the_edges_and_do_not_wrap_round():
    picture, expected = np.zeros((9, 12, 3), np.uint8), np.zeros((9, 12, 3), np.uint8)
    points = [(0, 0), (11, 4), (5, 8), (5, 4), (1, 1), (-1, 6), (40, 3), (3, -9), (12, 7)]
    draw(picture, [Points("dots", (1, 2, 3), np.array(points))])
    rows, columns = np.mgrid[:9, :12]
    for x, y in points:
        expected[abs(columns - x) + abs(rows - y) <= 1] = (3, 2, 1)
    np.testing.assert_array_equal(picture, expected)


def test_a_label_larger_than_the_picture_is_cut_to_it():
    picture = np.full((7, 20, 3), 90, np.uint8)
    draw(picture, [Points("dots", (255, 0, 0), np.array([[100, 100]]), label="a long label")])
    assert picture[..., 0].max() == 30
    assert picture[..., 2].max() > 100
