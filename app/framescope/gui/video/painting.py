"""Paints shapes over the video. Marks go to Qt in one batch per shape: a call for each would cost most of a frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PyQt6 import sip
from PyQt6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

from framescope.base.shapes import Boxes, Points, Polyline, Shape, Vectors
from framescope.gui.theme import faded

_LABEL_GROUND = QColor(0, 0, 0, 165)
# More labels than this hide the picture and each other. Zooming in brings them back, since only visible boxes count.
_MAX_LABELS = 100
_ARM, _GAP = 5, 2  # of a cross; its middle stays open to show the pixel


class LargePoints(Points):
    """Dots that must stand out among others."""


@dataclass(frozen=True)
class ViewTransform:
    """Between frame coordinates, with pixel centres at integers, and the widget's."""

    left: float
    top: float
    scale: float  # the length of a pixel's shorter side
    pixel_aspect: float = 1.0  # its width over its height

    @property
    def pixel(self) -> NDArray[np.float64]:
        """The width and height of one of the frame's pixels in the widget."""
        return np.array([self.scale * max(side, 1) for side in (self.pixel_aspect, 1 / self.pixel_aspect)])

    def to_widget(self, xy: ArrayLike) -> NDArray[np.float64]:
        return np.asarray((np.asarray(xy) + 0.5) * self.pixel + np.array([self.left, self.top]))

    def to_frame(self, point: QPointF) -> NDArray[np.float64]:
        return np.asarray(np.array([point.x() - self.left, point.y() - self.top]) / self.pixel - 0.5)


def polygon(xy: NDArray[Any]) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in xy.tolist()])


class ShapePainter:
    """Paints shapes, then all their labels on top."""

    def __init__(self, painter: QPainter, transform: ViewTransform, visible: QRectF) -> None:
        self._painter, self._transform, self._visible = painter, transform, visible
        self._labels: list[tuple[str, float, float, QColor]] = []

    def paint(self, shapes: list[Shape]) -> None:
        for shape in shapes:
            colour = QColor(*shape.colour)
            self._painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            match shape:
                case Points():
                    self._points(shape, colour)
                case Boxes():
                    self._boxes(shape, colour)
                case Polyline():
                    self._polyline(shape, colour)
                case Vectors():
                    self._vectors(shape, colour)
        self._paint_labels()

    def _points(self, shape: Points, colour: QColor) -> None:
        xy = self._transform.to_widget(shape.xy).reshape(-1, 2)
        if shape.label and len(xy) and self._visible.contains(*xy[0]):
            self._labels.append((shape.label, xy[0, 0] + 12, xy[0, 1] - 4, colour))
        xy = xy[self._touches(xy - 1, xy + 1)]
        if shape.marker == "ring":
            self._stroke(colour, 1.5)
            for x, y in xy.tolist():
                self._painter.drawEllipse(QPointF(x, y), 10, 10)
        elif shape.marker == "cross":
            for offset in (-_GAP - _ARM + 1, _GAP):
                self._fill(np.floor(xy) + np.array([offset, 0]), (_ARM, 1), colour)
                self._fill(np.floor(xy) + np.array([0, offset]), (1, _ARM), colour)
        else:
            side = int(np.clip(self._transform.scale / 2 + 2.1, 2, 7))
            if isinstance(shape, LargePoints):
                side += 2
            self._fill(np.round(xy - side / 2), (side, side), colour)

    def _boxes(self, shape: Boxes, colour: QColor) -> None:
        boxes = np.asarray(shape.xywh, np.float64).reshape(-1, 4)
        first = np.round(self._transform.to_widget(boxes[:, :2] - 0.5))
        last = np.round(self._transform.to_widget(boxes[:, :2] + boxes[:, 2:] - 0.5))
        seen = np.flatnonzero(self._touches(first, last))
        first, last = first[seen], last[seen]
        size = last - first
        if shape.filled:
            # A stronger wash would falsify the colours. The edge lies inside, to show which cell of a grid is meant.
            self._fill(first + 2, np.maximum(size - 4, 1), faded(colour, 12))
            self._edges(first + 2, np.maximum(size - 4, 1), 1, faded(colour, 120))
        else:
            self._edges(first, size, 2 if len(seen) <= _MAX_LABELS else 1, colour)
        if shape.labels and len(seen) <= _MAX_LABELS:
            self._labels += [(shape.labels[i], x, y, colour) for i, (x, y) in zip(seen, first.tolist(), strict=True)]

    def _edges(self, first: NDArray[Any], size: NDArray[Any], width: int, colour: QColor) -> None:
        """Outline boxes with four thin rectangles each."""
        horizontal, vertical = size.copy(), size.copy()
        horizontal[:, 1] = vertical[:, 0] = width
        for edge in (horizontal, vertical):
            self._fill(first, edge, colour)
            self._fill(first + size - edge, edge, colour)

    def _polyline(self, shape: Polyline, colour: QColor) -> None:
        xy = self._transform.to_widget(shape.xy).reshape(-1, 2)
        if not len(xy):
            return
        self._stroke(colour, 2)
        (self._painter.drawPolygon if shape.closed else self._painter.drawPolyline)(polygon(xy))
        if shape.label and self._touches(xy.min(0, keepdims=True), xy.max(0, keepdims=True))[0]:
            # First, so that the label of a line or zone stands still and passing boxes give way.
            self._labels.insert(0, (shape.label, xy[0, 0] + 4, xy[0, 1] - 3, colour))

    def _vectors(self, shape: Vectors, colour: QColor) -> None:
        xy = self._transform.to_widget(shape.xy)
        xy = xy[self._touches(xy.min(axis=1), xy.max(axis=1))]
        if len(xy):
            lines: Any = sip.array(QLineF, len(xy))  # type: ignore[call-arg]
            np.frombuffer(lines, np.float64)[:] = xy.ravel()  # a QLineF is four doubles
            self._stroke(colour, 1)
            self._painter.drawLines(lines)
        self._points(LargePoints(**vars(shape.ends)), colour)

    def _touches(self, first: NDArray[Any], last: NDArray[Any]) -> NDArray[np.bool_]:
        area = self._visible
        across = (last[:, 0] >= area.left()) & (first[:, 0] <= area.right())
        return np.asarray(across & (last[:, 1] >= area.top()) & (first[:, 1] <= area.bottom()))

    def _stroke(self, colour: QColor, width: float) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._painter.setPen(QPen(colour, width, join=Qt.PenJoinStyle.RoundJoin))
        self._painter.setBrush(Qt.BrushStyle.NoBrush)

    def _fill(self, first: NDArray[Any], size: ArrayLike, colour: QColor) -> None:
        if not len(first):
            return
        rectangles: Any = sip.array(QRect, len(first))  # type: ignore[call-arg]
        # A QRect is four ints: left, top, right, bottom, all inside it.
        np.frombuffer(rectangles, np.int32).reshape(-1, 4)[:] = np.hstack([first, first + np.asarray(size) - 1])
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(colour)
        self._painter.drawRects(rectangles)

    def _paint_labels(self) -> None:
        """Each sits above its anchor, moved into view, and off the labels before it where a few steps do that."""
        metrics, area = self._painter.fontMetrics(), self._visible
        placed: list[QRectF] = []
        for text, x, y, _ in self._labels:
            width, height = metrics.horizontalAdvance(text) + 8, metrics.height()
            left = max(min(x, area.right() - width), area.left())
            box = QRectF(left, max(min(y, area.bottom()) - height, area.top()), width, height)
            downwards = box.top() < area.top() + 3 * height
            for _ in range(3):
                if other := next((other for other in placed if box.intersects(other)), None):
                    box.moveTop(other.bottom() if downwards else other.top() - height)
            placed.append(box)
        for (text, _, _, colour), box in zip(self._labels[::-1], placed[::-1], strict=True):
            self._painter.fillRect(box, _LABEL_GROUND)
            self._painter.setPen(colour.lighter(125))
            self._painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
