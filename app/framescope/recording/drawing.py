"""Draws shapes on a picture with OpenCV, as the window does with Qt."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.limits import MAX_SIDE
from framescope.shapes import Boxes, Points, Polyline, Shape

Picture = NDArray[np.uint8]
_Colour = tuple[int, int, int]  # blue, green, red

_WASH = 0.18  # how much of a filled box's colour shows


def to_bgr(image: NDArray[Any], bits: int) -> Picture:
    """A grey image of any depth as an 8-bit colour picture."""
    grey = np.minimum(image >> (bits - 8), 255).astype(np.uint8) if bits > 8 else image.astype(np.uint8, copy=False)
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8)


def draw(picture: Picture, shapes: Iterable[Shape]) -> None:
    """Draw on a BGR picture in place. Marks grow with the picture, so that they show when it is scaled down."""
    pen = max(1, round(min(picture.shape[:2]) / 600))
    for shape in shapes:
        colour = shape.colour[::-1]
        if isinstance(shape, Points):
            _points(picture, shape, colour, pen)
        elif isinstance(shape, Boxes):
            _boxes(picture, shape, colour, pen)
        else:
            _polyline(picture, shape, colour, pen)


def _points(picture: Picture, shape: Points, colour: _Colour, pen: int) -> None:
    xy = _pixels(shape.xy).reshape(-1, 2)
    if shape.marker == "ring":
        for x, y in xy.tolist():
            cv2.circle(picture, (x, y), 9 * pen, colour, pen, cv2.LINE_AA)
    else:
        # There may be a hundred thousand, so they are stamped all at once.
        reach = pen if shape.marker == "dot" else 5 * pen
        dx, dy = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
        stamp = abs(dx) + abs(dy) <= reach if shape.marker == "dot" else np.minimum(abs(dx), abs(dy)) <= pen // 2
        for step in np.column_stack([dx, dy])[stamp]:
            x, y = (xy + step).T
            inside = (x >= 0) & (x < picture.shape[1]) & (y >= 0) & (y < picture.shape[0])
            picture[y[inside], x[inside]] = colour
    if len(xy):
        _label(picture, shape.label, xy[0, 0] + 10 * pen, xy[0, 1], colour, pen)


def _boxes(picture: Picture, shape: Boxes, colour: _Colour, pen: int) -> None:
    boxes = np.asarray(shape.xywh, np.float64).reshape(-1, 4)
    edges = _pixels(np.column_stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])).tolist()
    wash = np.column_stack([np.eye(3) * (1 - _WASH), np.array(colour) * _WASH])
    for index, (left, top, right, bottom) in enumerate(edges):
        if not shape.filled:
            cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour, 2 * pen)
        elif (inside := picture[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]).size:
            inside[:] = cv2.transform(inside, wash)
        if shape.labels:
            _label(picture, shape.labels[index], left, top - 4 * pen, colour, pen)


def _polyline(picture: Picture, shape: Polyline, colour: _Colour, pen: int) -> None:
    xy = _pixels(shape.xy).reshape(-1, 2)
    if len(xy):
        cv2.polylines(picture, [xy], shape.closed, colour, 2 * pen, cv2.LINE_AA)
        _label(picture, shape.label, xy[0, 0] + 6 * pen, xy[0, 1] - 4 * pen, colour, pen)


def _label(picture: Picture, text: str, x: int, y: int, colour: _Colour, pen: int) -> None:
    if not text:
        return
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen
    (width, height), below = cv2.getTextSize(text, font, scale, pen)
    x = max(min(int(x), picture.shape[1] - width), 0)
    y = min(max(int(y), height + 1), picture.shape[0] - below)
    picture[max(y - height - 1, 0) : y + below, x : x + width] //= 3  # a dark plate keeps it legible on any ground
    cv2.putText(picture, text, (x, y), font, scale, colour, pen, cv2.LINE_AA)


def _pixels(coordinates: NDArray[Any]) -> NDArray[np.int32]:
    whole: NDArray[np.int32] = np.rint(np.nan_to_num(coordinates)).clip(-MAX_SIDE, 2 * MAX_SIDE).astype(np.int32)
    return whole
