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
        # There may be a hundred thousand, so they are stamped all at once.
        reach = pen if shape.marker == "dot" else 5 * pen
        dx, dy = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
        stamp = abs(dx) + abs(dy) <= reach if shape.marker == "dot" else np.minimum(abs(dx), abs(dy)) <= pen // 2
        _stamp(picture, xy, dx[stamp], dy[stamp], colour)
    return [_Label(shape.label, x + 10 * pen, y, colour) for x, y in xy[:1].tolist()]


def _stamp(
    picture: BgrImage, xy: NDArray[np.int32], dx: NDArray[Any], dy: NDArray[Any], colour: tuple[int, ...]
) -> None:
    """Colour the pixels at these offsets from each point. Only points near an edge need a check of each pixel."""
    height, width = picture.shape[:2]
    reach = int(dx.max())
    is_clear = cv2.inRange(xy[:, None], (reach, reach), (width - reach - 1, height - reach - 1)).ravel() > 0
    places = (xy[is_clear] @ np.array([3, 3 * width])[:, None] + 3 * (dy * width + dx)).ravel()
    for channel, value in enumerate(colour):
        np.frombuffer(picture.data, np.uint8, offset=channel)[places] = value
    near_an_edge = xy[~is_clear]
    xs, ys = near_an_edge[:, :1] + dx, near_an_edge[:, 1:] + dy
    inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)
    picture[ys[inside], xs[inside]] = colour


def _boxes(picture: BgrImage, shape: Boxes, pen: int) -> list[_Label]:
    boxes, colour = np.asarray(shape.xywh, np.float64).reshape(-1, 4), shape.colour[::-1]
    edges = _pixels(np.column_stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])).tolist()
    wash, edge = (np.column_stack([np.eye(3) * (1 - a), np.array(colour) * a]) for a in (_WASH, _WASHED_EDGE))
    if not shape.filled:
        corners = (np.array(edges, np.int32).reshape(-1, 4) - np.array([0, 0, 1, 1], np.int32))[
            :, [[0, 1], [2, 1], [2, 3], [0, 3]]
        ]
        cv2.polylines(picture, list(np.ascontiguousarray(corners)), True, colour, 2 * pen)
    for left, top, right, bottom in edges if shape.filled else ():
        y0, y1, x0, x1 = (max(side, 0) for side in (top + 2 * pen, bottom - 2 * pen, left + 2 * pen, right - 2 * pen))
        if (inside := picture[y0:y1, x0:x1]).size:
            washed = cv2.transform(inside, wash)
            inside[:] = cv2.transform(inside, edge)
            inside[pen:-pen, pen:-pen] = washed[pen:-pen, pen:-pen]
    return [_Label(text, x, y - 4 * pen, colour) for text, (x, y, _, _) in zip(shape.labels, edges, strict=False)]


def _polyline(picture: BgrImage, shape: Polyline, pen: int) -> list[_Label]:
    xy, colour = _pixels(shape.xy).reshape(-1, 2), shape.colour[::-1]
    if len(xy):
        cv2.polylines(picture, [xy], shape.closed, colour, 2 * pen, cv2.LINE_AA)
    return [_Label(shape.label, x + 6 * pen, y - 4 * pen, colour) for x, y in xy[:1].tolist()]


def _write(picture: BgrImage, labels: list[_Label], pen: int) -> None:
    """Each label goes on a darkened plate, which keeps it legible. Those of one size and colour go on together."""
    taken = [0] * len(picture)  # for each row, a bit for each pixel that a label covers
    alike = defaultdict(list)
    for label in labels:
        ink, above = _ink(label.text, pen)
        ink = ink[: picture.shape[0], : picture.shape[1]]
        x = max(min(label.x, picture.shape[1] - ink.shape[1]), 0)
        alike[ink.shape, label.colour].append((x, _free_row(x, label.y - above, ink.shape, taken), ink.tobytes()))
    for (shape, colour), placed in alike.items():
        xs, ys, inks = zip(*placed, strict=True)
        plates = sliding_window_view(picture, (*shape, 3), writeable=True)[:, :, 0]
        cover = np.frombuffer(b"".join(inks), np.uint8).repeat(3).reshape(-1, *shape, 3).astype(np.uint16)
        inked = cover * np.tile(np.array(colour, np.uint16), (shape[1], 1))
        plates[ys, xs] = (plates[ys, xs] // 3 * (255 - cover) + inked) // 255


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


@functools.lru_cache(maxsize=4096)
def _ink(text: str, pen: int) -> tuple[NDArray[np.uint8], int]:
    """How much of each pixel the text covers, and how many rows lie above its base line."""
    (width, height), below = cv2.getTextSize(text, _FONT, _FONT_SCALE * pen, pen)
    ink = np.zeros((height + 1 + below, max(width, 1)), np.uint8)
    cv2.putText(ink, text, (0, height + 1), _FONT, _FONT_SCALE * pen, (255,), pen, cv2.LINE_AA)
    return ink, height + 1


def _pixels(coordinates: NDArray[Any]) -> NDArray[np.int32]:
    coordinates = np.asarray(coordinates)
    rounded = coordinates if coordinates.dtype == np.int32 else np.rint(np.nan_to_num(coordinates))
    whole: NDArray[np.int32] = np.clip(rounded, -MAX_SIDE, 2 * MAX_SIDE).astype(np.int32, copy=False)
    return whole
