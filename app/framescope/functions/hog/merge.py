"""Turns the windows that scored into detections: one box for each object."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.base.settings import Region
from framescope.functions.hog.hits import in_order
from framescope.functions.hog.settings import HogSettings

Rows = NDArray[np.float64]  # x, y, width, height, score, class
Indices = NDArray[np.intp]

_FEW = 3000  # up to this many hits, it is quickest to compare each with every kept box
_GROUP_EPS = 0.2


def detections_from(hits: NDArray[np.float32], settings: HogSettings, region: Region) -> Rows:
    """Trim and merge whole windows. Both lists are by falling score, then class, y, x."""
    rows = hits.astype(np.float64)
    if not len(rows):
        return rows
    merged = []
    for index, model in enumerate(settings.models):
        boxes = rows if len(settings.models) == 1 else rows[rows[:, 5] == index]
        if settings.box == "object" and model.object_share != (1, 1):
            boxes = _trimmed_in_order(boxes, model.object_share)
        merged.append(_merge(boxes, settings, region) if len(boxes) else boxes)
    return merged[0] if len(merged) == 1 else in_order(np.concatenate(merged))


def common_share(settings: HogSettings) -> tuple[float, float] | None:
    """The part of a window that is reported, if it is the same for every model."""
    shares = {model.object_share for model in settings.models} if settings.box == "object" else {(1.0, 1.0)}
    return shares.pop() if len(shares) == 1 else None


def trimmed(boxes: Rows, share: tuple[float, float]) -> Rows:
    """Cuts each box down to its middle part, in place."""
    for axis, part in enumerate(share):
        start, size = boxes[:, axis], boxes[:, 2 + axis]
        start += size * ((1 - part) / 2)
        size *= part
    return boxes


def _trimmed_in_order(boxes: Rows, share: tuple[float, float]) -> Rows:
    _, _, width, height, score, _ = boxes.T
    reorders = np.count_nonzero((score[1:] == score[:-1]) & (width[1:] + height[1:] != width[:-1] + height[:-1]))
    boxes = trimmed(boxes, share)
    return in_order(boxes) if reorders else boxes  # equal scores of different sizes move by different margins


def _merge(boxes: Rows, settings: HogSettings, region: Region) -> Rows:
    if settings.merge == "overlap" and settings.max_overlap < 1:
        keep = _keep_of_few if len(boxes) <= _FEW else _keep_of_many
        return boxes.take(keep(boxes, settings.max_overlap), axis=0)
    if settings.merge == "distance":
        return boxes[_keep_apart(boxes, settings.min_distance)]
    if settings.merge == "opencv":
        groups = _group(boxes, settings.group_threshold) if settings.group_threshold else boxes
        return in_order(_clip(groups, region))
    return boxes


def _keep_of_few(boxes: Rows, max_overlap: float) -> Sequence[int]:
    """Best first, keep each box whose intersection over union with every kept one is at most `max_overlap`."""
    ranks = np.arange(len(boxes), 0, -1, dtype=np.float32)  # OpenCV wants scores above 0, and would reorder ties
    # It rounds each overlap to float32, which could lift one that equals the limit just above it.
    return cv2.dnn.NMSBoxes(boxes[:, :4].tolist(), ranks, 0, max_overlap + 1e-7)  # type: ignore[arg-type]


def _keep_of_many(boxes: Rows, max_overlap: float) -> list[int]:
    """The same answer, comparing each kept box with its neighbours only."""
    x, y, width, height = boxes[:, :4].T.copy()
    right, bottom, area = x + width, y + height, width * height
    # Boxes that overlap by more than t have centres within max(1 − t, (1 − t) / 2t) times the size of either.
    share = (1 - max_overlap) * max(1, 0.5 / max(max_overlap, 1e-9))
    reach_x, reach_y = (np.minimum(size * share, (size + size.max()) / 2) + 1e-6 for size in (width, height))
    pending = _Pending(x + width / 2, y + height / 2, reach_x, reach_y)
    kept = []
    for i in range(len(boxes)):
        if pending.take(i):
            kept.append(i)
            near = pending.near(i)
            if len(near):
                across = np.minimum(right[near], right[i]) - np.maximum(x[near], x[i])
                down = np.minimum(bottom[near], bottom[i]) - np.maximum(y[near], y[i])
                common = np.maximum(across, 0) * np.maximum(down, 0)
                pending.remove(near[common / (area[near] + area[i] - common) > max_overlap])
    return kept


def _keep_apart(boxes: Rows, min_distance: float) -> list[int]:
    """Best first, keep each box whose centre is at least `min_distance` from every kept one."""
    side = 2 * max(min_distance, 1)  # so that whatever is too near lies in one of the four nearest squares
    squares: dict[tuple[int, int], list[list[float]]] = {}
    kept = []
    for index, centre in enumerate((boxes[:, :2] + boxes[:, 2:4] / 2).tolist()):
        x, y = centre[0] / side, centre[1] / side
        column, row = math.floor(x - 0.5), math.floor(y - 0.5)
        nearest = ((column, row), (column + 1, row), (column, row + 1), (column + 1, row + 1))
        if all(math.dist(centre, other) >= min_distance for square in nearest for other in squares.get(square, ())):
            kept.append(index)
            squares.setdefault((math.floor(x), math.floor(y)), []).append(centre)
    return kept


def _group(boxes: Rows, threshold: int) -> Rows:
    """OpenCV's grouping: the mean box of each large cluster, unless it lies inside a stronger one."""
    labels = _clusters(boxes)
    best = np.unique(labels, return_index=True)[1]
    sizes = np.bincount(labels)
    groups = boxes[best]
    for column in range(4):
        groups[:, column] = np.rint(np.bincount(labels, boxes[:, column]) * (1 / sizes))
    groups, sizes = groups[sizes > threshold], sizes[sizes > threshold]

    start, end = groups[:, :2], groups[:, :2] + groups[:, 2:4]
    margin = np.rint(groups[:, 2:4] * _GROUP_EPS)
    (left, top), (right, bottom) = (start - margin).T.copy(), (end + margin).T.copy()
    keep = np.ones(len(groups), bool)
    for i, size in enumerate(sizes):
        around = (left <= start[i, 0]) & (top <= start[i, 1]) & (right >= end[i, 0]) & (bottom >= end[i, 1])
        around[i] = False
        keep[i] = not (around.any() if size < 3 else (sizes[around] > size).any())
    return groups[keep]


def _clusters(boxes: Rows) -> Indices:
    """Number the connected sets of boxes, where two are linked when all four of their edges are close."""
    size = boxes[:, 2:4]
    edges = np.hstack([boxes[:, :2], boxes[:, :2] + size])
    reach = _GROUP_EPS * size.sum(axis=1) * 0.5 + 1e-6
    pending = _Pending(boxes[:, 0], boxes[:, 1], reach, reach)
    labels = np.zeros(len(boxes), np.intp)
    count = 0
    for seed in range(len(boxes)):
        if not pending.take(seed):
            continue
        labels[seed] = count
        unexplored = [seed]
        while unexplored and pending.count:
            i = unexplored.pop()
            near = pending.near(i)
            if len(near):
                limit = _GROUP_EPS * np.minimum(size[near], size[i]).sum(axis=1) * 0.5
                linked = near[np.abs(edges[near] - edges[i]).max(axis=1) <= limit]
                pending.remove(linked)
                labels[linked] = count
                unexplored += linked.tolist()
        count += 1
    return labels


def _clip(boxes: Rows, region: Region) -> Rows:
    x, y, width, height = region
    start = np.maximum(boxes[:, :2], (x, y))
    size = np.minimum(boxes[:, :2] + boxes[:, 2:4], (x + width, y + height)) - start
    return np.asarray(np.hstack([start, size, boxes[:, 4:]])[(size > 0).all(axis=1)])


class _Pending:
    """The points not yet dealt with, kept sorted by x so that finding those within a point's reach is cheap."""

    def __init__(self, x: Rows, y: Rows, reach_x: Rows, reach_y: Rows) -> None:
        self.count = len(x)
        self._x, self._y, self._reach_y = x, y, reach_y
        self._span = np.column_stack([x - reach_x, x + reach_x])
        self._waiting = np.ones(len(x), bool)
        self._index(np.argsort(x))

    def take(self, point: int) -> bool:
        """Remove one point; False when it was gone already."""
        if not self._waiting[point]:
            return False
        self._waiting[point] = False
        self.count -= 1
        return True

    def remove(self, points: Indices) -> None:
        self._waiting[points] = False
        self.count -= len(points)

    def near(self, point: int) -> Indices:
        if 2 * self.count < len(self._order):
            self._index(self._order[self._waiting[self._order]])
        first, last = self._sorted_x.searchsorted(self._span[point])
        near = self._order[first:last][np.abs(self._sorted_y[first:last] - self._y[point]) <= self._reach_y[point]]
        return np.asarray(near[self._waiting[near]])

    def _index(self, order: Indices) -> None:
        self._order, self._sorted_x, self._sorted_y = order, self._x[order], self._y[order]
