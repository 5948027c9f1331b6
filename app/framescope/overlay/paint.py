"""Draws shapes on a picture with OpenCV, as the window does with Qt.

Several threads draw at once. Each call into OpenCV or NumPy hands the interpreter's lock over, so the calls are few.
"""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from framescope.base.limits import MAX_SIDE
from framescope.base.shapes import Boxes, Points, Polyline, Shape, Vectors

BgrImage = NDArray[np.uint8]

_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
_WASH, _WASHED_EDGE = 0.05, 0.45  # how much of a filled box's colour shows, inside it and on its edge


class _Label(NamedTuple):
    text: str
    x: int
    y: int  # of its base line
    colour: tuple[int, int, int]  # blue, green, red


def to_bgr(image: NDArray[Any], bits: int) -> BgrImage:
    """A grey image of any depth as an 8-bit colour picture."""
    grey = np.minimum(image >> (bits - 8), 255).astype(np.uint8) if bits > 8 else image.astype(np.uint8, copy=False)
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8)


def draw(picture: BgrImage, shapes: Iterable[Shape]) -> None:
    """Draw on a C-contiguous BGR picture in place. Marks grow with it, so that they show when it is scaled down."""
    pen = max(1, round(min(picture.shape[:2]) / 600))
    labels: list[_Label] = []
    for shape in shapes:
        if isinstance(shape, Points):
            labels += _points(picture, shape, pen)
        elif isinstance(shape, Boxes):
            labels += _boxes(picture, shape, pen)
        elif isinstance(shape, Vectors):
            cv2.polylines(picture, list(_pixels(shape.xy)), False, shape.colour[::-1], pen, cv2.LINE_AA)
            labels += _points(picture, shape.ends, pen + 1)
        else:
            labels += _polyline(picture, shape, pen)
    _write(picture, [label for label in labels if label.text], pen)


def _points(picture: BgrImage, shape: Points, pen: int) -> list[_Label]:
    xy, colour = _pixels(shape.xy).reshape(-1, 2), shape.colour[::-1]
    if shape.marker == "ring":
        for x, y in xy.tolist():
            cv2.circle(picture, (x, y), 9 * pen, colour, pen, cv2.LINE_AA)
    elif len(xy):
        _stamp(picture, xy, *_marker(shape.marker, pen), colour)
    return [_Label(shape.label, x + 10 * pen, y, colour) for x, y in xy[:1].tolist()]


@functools.cache
def _marker(kind: str, pen: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The x and the y of each pixel of a marker, from its centre."""
    reach = pen if kind == "dot" else 5 * pen
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    ink = abs(dx) + abs(dy) <= reach if kind == "dot" else np.minimum(abs(dx), abs(dy)) <= pen // 2
    return dx[ink], dy[ink]


def _stamp(
    picture: BgrImage, xy: NDArray[np.int32], dx: NDArray[np.intp], dy: NDArray[np.intp], colour: tuple[int, ...]
) -> None:
    """Put a marker on every point at once, as there may be a hundred thousand. Only those near an edge are clipped."""
    height, width = picture.shape[:2]
    (x, y), reach = xy.T, int(dx.max())
    is_clear = (x >= reach) & (x < width - reach) & (y >= reach) & (y < height - reach)
    pixels = picture.reshape(-1).view("V3")  # each as one item, which is set three times as fast as its channels
    ink = np.void(bytes(colour))
    pixels[np.add.outer((y * width + x)[is_clear], dy * width + dx).ravel()] = ink
    if not is_clear.all():
        xs, ys = np.add.outer(x[~is_clear], dx), np.add.outer(y[~is_clear], dy)
        pixels[(ys * width + xs)[(xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)]] = ink


def _boxes(picture: BgrImage, shape: Boxes, pen: int) -> list[_Label]:
    boxes, colour = np.asarray(shape.xywh, np.float64).reshape(-1, 4), shape.colour[::-1]
    edges = _pixels(np.column_stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])).tolist()
    if shape.filled:
        _wash(picture, edges, colour, pen)
    else:
        corners = [
            [(left, top), (right - 1, top), (right - 1, bottom - 1), (left, bottom - 1)]
            for left, top, right, bottom in edges
        ]
        cv2.polylines(picture, list(np.array(corners, np.int32)), True, colour, 2 * pen)
    return [_Label(text, x, y - 4 * pen, colour) for text, (x, y, _, _) in zip(shape.labels, edges, strict=False)]


def _wash(picture: BgrImage, edges: list[list[int]], colour: tuple[int, ...], pen: int) -> None:
    """Tint each box faintly, and its edge more strongly."""
    wash, edge = (np.column_stack([np.eye(3) * (1 - a), np.array(colour) * a]) for a in (_WASH, _WASHED_EDGE))
    for left, top, right, bottom in edges:
        y0, y1, x0, x1 = (max(side, 0) for side in (top + 2 * pen, bottom - 2 * pen, left + 2 * pen, right - 2 * pen))
        if (inside := picture[y0:y1, x0:x1]).size:
            washed = cv2.transform(inside, wash)
            inside[:] = cv2.transform(inside, edge)
            inside[pen:-pen, pen:-pen] = washed[pen:-pen, pen:-pen]


def _polyline(picture: BgrImage, shape: Polyline, pen: int) -> list[_Label]:
    xy, colour = _pixels(shape.xy).reshape(-1, 2), shape.colour[::-1]
    if len(xy):
        cv2.polylines(picture, [xy], shape.closed, colour, 2 * pen, cv2.LINE_AA)
    return [_Label(shape.label, x + 6 * pen, y - 4 * pen, colour) for x, y in xy[:1].tolist()]


def _write(picture: BgrImage, labels: list[_Label], pen: int) -> None:
    """Each label goes on a darkened plate, which keeps it legible. Those of one size go on together."""
    taken = [0] * len(picture)  # for each row, a bit for each pixel that a label covers
    alike = defaultdict(list)
    for label in labels:
        above, kept, ink = _plate(label.text, label.colour, pen, picture.shape[:2])
        height, width = kept.shape[:2]
        x = max(min(label.x, picture.shape[1] - width), 0)
        y = _free_row(x, label.y - above, (height, width), taken)
        alike[height, 3 * width].append((3 * x, y, kept.data, ink.data))
    for shape, placed in alike.items():
        xs, ys, *layers = zip(*placed, strict=True)
        kept, ink = (np.frombuffer(b"".join(layer), np.uint8).reshape(-1, shape[1]) for layer in layers)
        plates = sliding_window_view(picture.reshape(len(picture), -1), shape, writeable=True)
        darkened = cv2.multiply(plates[ys, xs].reshape(kept.shape), kept, scale=1 / 255)
        plates[ys, xs] = cv2.add(darkened, ink).reshape(-1, *shape)


def _free_row(x: int, y: int, shape: tuple[int, ...], taken: list[int]) -> int:
    """The top of a label that steps aside for earlier ones: track #2 over the score 1.32 would read as #22."""
    height, width = shape
    bits = ((1 << width) - 1) << x
    for lines in (0, -1, 1, -2, 2):
        top = min(max(y + lines * height, 0), len(taken) - height)
        if not functools.reduce(operator.or_, taken[top : top + height]) & bits:
            break
    taken[top : top + height] = [row | bits for row in taken[top : top + height]]
    return top


@functools.lru_cache(maxsize=1024)
def _plate(text: str, colour: tuple[int, ...], pen: int, limit: tuple[int, int]) -> tuple[int, BgrImage, BgrImage]:
    """The rows above the text's base line, the 255ths of the picture that show through, and the ink to add."""
    (width, height), below = cv2.getTextSize(text, _FONT, _FONT_SCALE * pen, pen)
    shape = (min(height + 1 + below, limit[0]), min(max(width, 1), limit[1]), 3)
    kept, ink = np.full(shape, 255 // 3, np.uint8), np.zeros(shape, np.uint8)
    for layer, value in ((kept, (0, 0, 0)), (ink, colour)):
        cv2.putText(layer, text, (0, height + 1), _FONT, _FONT_SCALE * pen, value, pen, cv2.LINE_AA)
    return height + 1, kept, ink


def _pixels(coordinates: NDArray[Any]) -> NDArray[np.int32]:
    coordinates = np.asarray(coordinates)
    rounded = coordinates if coordinates.dtype == np.int32 else np.rint(np.nan_to_num(coordinates))
    whole: NDArray[np.int32] = np.clip(rounded, -MAX_SIDE, 2 * MAX_SIDE).astype(np.int32, copy=False)
    return whole
