import numpy as np
from PyQt6.QtCore import QRectF
from PyQt6.QtGui import QImage, QPainter

from framescope.base.shapes import Vectors
from framescope.gui.video.painting import ShapePainter, ViewTransform


def test_a_vector_is_a_line_with_a_dot_at_its_end(qapp):
    image = QImage(60, 40, QImage.Format.Format_RGB32)
    image.fill(0)
    shapes = [Vectors("flow", (0, 0, 255), xy) for xy in (np.array([[(10, 20), (50, 20)]]), np.empty((0, 2, 2)))]
    with QPainter(image) as painter:
        ShapePainter(painter, ViewTransform(0, 0, 1), QRectF(image.rect())).paint(shapes)
    blue = np.array([[image.pixelColor(x, y).blue() > 128 for x in range(60)] for y in range(40)])
    assert blue[20, 11:51].all()
    assert blue[:, 50].sum() > blue[:, 11].sum() == 1
