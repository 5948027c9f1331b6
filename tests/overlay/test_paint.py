import numpy as np
import pytest

from framescope.base.shapes import Boxes, Points, Vectors
from framescope.overlay.paint import draw


def test_a_vector_is_a_line_with_a_dot_at_its_end():
    picture = np.zeros((40, 60, 3), np.uint8)
    none = Vectors("flow", (255, 0, 0), np.empty((0, 2, 2)))
    draw(picture, [Vectors("flow", (0, 0, 255), np.array([[(10, 20), (50, 20)]])), none])
    blue = picture[:, :, 0] > 128
    assert blue[20, 11:51].all()
    assert blue[:, 50].sum() > blue[:, 11].sum() == 1
    assert not picture[:, :, 1:].any()


@pytest.mark.parametrize(
    "points",
    [
        [(0, 0), (11, 4), (5, 8), (5, 4), (1, 1), (-1, 6), (40, 3), (3, -9), (12, 7)],
        [(1, 1), (10, 7)],
        *([(5, 4), edge] for edge in [(0, 4), (11, 4), (5, 0), (5, 8)]),
        [(5, 4), (np.nan, np.nan), (np.inf, 2), (3, -np.inf)],
    ],
)
def test_dots_are_cut_at_the_edges_and_do_not_wrap_round(points):
    picture, expected = np.zeros((9, 12, 3), np.uint8), np.zeros((9, 12, 3), np.uint8)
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


def test_crosses_are_centred_on_their_points():
    picture, expected = np.zeros((30, 40, 3), np.uint8), np.zeros((30, 40), bool)
    none = Points("marks", (0, 0, 9), np.empty((0, 2)), "cross")
    draw(picture, [Points("marks", (0, 0, 9), np.array([(20, 10), (1, 28)]), "cross"), none])
    expected[10, 15:26] = expected[5:16, 20] = expected[28, :7] = expected[23:, 1] = True
    np.testing.assert_array_equal(picture[..., 0], 9 * expected)


def labelled(*labels):
    """A grey picture with these texts on boxes of no size, each at its x and y."""
    picture = np.full((120, 200, 3), 90, np.uint8)
    boxes = np.array([(x, y, 0, 0) for _, x, y in labels])
    draw(picture, [Boxes("boxes", (255, 0, 0), boxes, tuple(text for text, _, _ in labels), filled=True)])
    return picture.astype(int) - 90


def test_labels_of_any_size_look_the_same_together_as_alone():
    labels = [("1.32", 5, 40), ("a longer one", 70, 60), ("#2", 195, 119), ("0.07", -20, 0)]
    alone = [labelled(label) for label in labels]
    assert all(each.any() for each in alone)
    np.testing.assert_array_equal(labelled(*labels), sum(alone))


@pytest.mark.parametrize("y", range(40, 81, 2))
def test_a_label_steps_aside_for_an_earlier_one(y):
    first = labelled(("1.32", 50, 60))
    ink = first[..., 2] > 0
    both = labelled(("1.32", 50, 60), ("#2", 55, y))
    np.testing.assert_array_equal(both[ink], first[ink])
    assert (both[..., 2] > 0).sum() == ink.sum() + (labelled(("#2", 55, y))[..., 2] > 0).sum()
