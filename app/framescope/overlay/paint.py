"""Draws shapes on a picture with OpenCV, as the window does with Qt.

Several threads draw at once. Each call into OpenCV or NumPy hands the interpreter's lock over, so the calls are few.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.base.limits import MAX_SIDE
from framescope.base.shapes import Boxes, Points, Polyline, Shape, Vectors

BgrImage = NDArray[np.uint8]

_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
_WASH, _WASHED_EDGE = 0.05, 0.45  # how much of a filled box's colour shows, inside it and on its edge
_ARMS = np.array([[(-1, 0), (1, 0)], [(0, -1), (0, 1)]], np.int32)  # the ends of a cross's two lines


class _Label(NamedTuple):
    text: str
    x: int
    y: int  # of its base line
    colour: tuple[int, int, int]  # blue, green, red


class _Plate(NamedTuple):
    width: int
    height: int
    above: int  # the rows above the text's base line
    offsets: bytes  # for each pixel, as int32, how far it is from the first in the flat picture
    kept: bytes  # for each channel of each pixel, the 255ths of the picture that show through
    ink: bytes  # and what is added to them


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
    elif shape.marker == "cross":
        arms = xy.reshape(-1, 1, 1, 2) + 5 * pen * _ARMS
        cv2.polylines(picture, list(arms.reshape(-1, 2, 2)), False, colour, pen)
    elif len(xy):
        _dots(picture, xy, colour, pen)
    return [_Label(shape.label, x + 10 * pen, y, colour) for x, y in xy[:1].tolist()]


def _dots(picture: BgrImage, xy: NDArray[np.int32], colour: tuple[int, ...], radius: int) -> None:
    """Put a dot on every point at once, as there may be a hundred thousand. Only those near an edge are clipped."""
    height, width = picture.shape[:2]
    pixels, ink, (dx, dy) = _as_items(picture), np.void(bytes(colour)), _dot(radius)
    left, top, across, down = cv2.boundingRect(xy)
    if min(left, top, width - left - across, height - top - down) < radius:
        is_clear = ((xy >= radius) & (xy < (width - radius, height - radius))).all(axis=1)
        (x, y), xy = xy[~is_clear].T, xy[is_clear]
        xs, ys = np.add.outer(x, dx), np.add.outer(y, dy)
        pixels[(ys * width + xs)[(xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)]] = ink
    pixels[np.add.outer(xy @ (1, width), dy * width + dx).ravel()] = ink


@functools.cache
def _dot(radius: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The x and the y of each pixel of a dot, from its centre."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    inside = abs(dx) + abs(dy) <= radius
    return dx[inside], dy[inside]


def _boxes(picture: BgrImage, shape: Boxes, pen: int) -> list[_Label]:
    if not len(shape.xywh):
        return []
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
    """Each label goes on a darkened plate, which keeps it legible. All plates are blended in one go."""
    if not labels:
        return
    height, width = picture.shape[:2]
    plates = [_plate(label.text, label.colour, pen, (height, width)) for label in labels]
    taken = [0] * height  # for each row, a bit for each pixel that a label covers
    origins = []
    for label, plate in zip(labels, plates, strict=True):
        x = max(min(label.x, width - plate.width), 0)
        origins.append(_free_row(x, label.y - plate.above, plate, taken) * width + x)
    offsets = np.frombuffer(b"".join(plate.offsets for plate in plates), np.int32)
    kept = np.frombuffer(b"".join(plate.kept for plate in plates), np.uint8)
    ink = np.frombuffer(b"".join(plate.ink for plate in plates), np.uint8)
    places = np.repeat(origins, [plate.width * plate.height for plate in plates]) + offsets
    pixels = _as_items(picture)
    darkened = cv2.multiply(pixels[places].view(np.uint8), kept, scale=1 / 255)
    pixels[places] = _as_items(cv2.add(darkened, ink))


def _free_row(x: int, y: int, plate: _Plate, taken: list[int]) -> int:
    """The top of a label that steps aside for earlier ones: track #2 over the score 1.32 would read as #22."""
    bits, height = ((1 << plate.width) - 1) << x, plate.height
    for lines in (0, -1, 1, -2, 2):
        top = min(max(y + lines * height, 0), len(taken) - height)
        if not functools.reduce(operator.or_, taken[top : top + height]) & bits:
            break
    taken[top : top + height] = [row | bits for row in taken[top : top + height]]
    return top


@functools.lru_cache(maxsize=1024)
def _plate(text: str, colour: tuple[int, ...], pen: int, limit: tuple[int, int]) -> _Plate:
    """`limit` is the picture's height and width."""
    (width, height), below = cv2.getTextSize(text, _FONT, _FONT_SCALE * pen, pen)
    shape = (min(height + 1 + below, limit[0]), min(max(width, 1), limit[1]), 3)
    kept, ink = np.full(shape, 255 // 3, np.uint8), np.zeros(shape, np.uint8)
    for layer, value in ((kept, (0, 0, 0)), (ink, colour)):
        cv2.putText(layer, text, (0, height + 1), _FONT, _FONT_SCALE * pen, value, pen, cv2.LINE_AA)
    offsets = np.add.outer(np.arange(shape[0]) * limit[1], np.arange(shape[1])).astype(np.int32)
    return _Plate(shape[1], shape[0], height + 1, offsets.tobytes(), kept.tobytes(), ink.tobytes())


def _as_items(picture: NDArray[Any]) -> NDArray[np.void]:
    """A flat view with each pixel as one item, which is set three times as fast as its channels."""
    return picture.reshape(-1).view("V3")


def _pixels(coordinates: NDArray[Any]) -> NDArray[np.int32]:
    """Whole numbers that OpenCV can draw with. What is not a number goes far outside the picture."""
    coordinates = np.asarray(coordinates)
    rounded = coordinates if coordinates.dtype == np.int32 else np.rint(coordinates, dtype=np.float64)
    whole: NDArray[np.int32] = np.fmin(np.fmax(rounded, -MAX_SIDE), 2 * MAX_SIDE).astype(np.int32, copy=False)
    return whole
