"""Pyramidal Lucas-Kanade tracking, and the choice of corners for it. All in integers; kernels/flow.h explains them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Integers = NDArray[np.int64]

ONE_PIXEL = 1024  # positions and shifts are in fractions of a pixel
RADIUS = 10
SIDE = 2 * RADIUS + 1
PARTS = 8  # along each side of a cell
DRIFT_SCALE = 64  # drifts are in fractions of a pixel too

_MAX_DRIFT = 32 * DRIFT_SCALE
_MAX_STEPS = 20
_LAST_STEP, _LAST_COARSE_STEP = 10, 32
_MIN_EIGENVALUE = 11_560
_PADDING = 2 * RADIUS + 1  # as far as a window can reach beyond a level
_POINTS_AT_ONCE = 1024  # bounds the memory


def level_sizes(width: int, height: int, most: int) -> list[tuple[int, int]]:
    """The width and height of each level of the pyramid. It ends before a level is as small as the window."""
    sizes = [(width, height)]
    while len(sizes) < most:
        width, height = (width + 1) // 2, (height + 1) // 2
        if min(width, height) <= SIDE:
            break
        sizes.append((width, height))
    return sizes


def pyramid(image: Image, most_levels: int) -> list[Image]:
    levels = [image]
    for width, height in level_sizes(image.shape[1], image.shape[0], most_levels)[1:]:
        padded = np.pad(levels[-1], 2, mode="edge").astype(np.uint16)
        both = _halve_rows(_halve_rows(padded, height).T, width).T
        levels.append(((both + 128) >> 8).astype(np.uint8))
    return levels


def choose_corners(corners: NDArray[np.int32], size: tuple[int, int], grid: tuple[int, int], per_cell: int) -> Integers:
    """`per_cell` positions for each cell, from rows of x, y, strength. Spare ones lie outside the picture."""
    inside = ((corners[:, :2] >= RADIUS) & (corners[:, :2] < np.array(size) - RADIUS)).all(axis=1)
    xy, strength = corners[inside, :2].astype(np.int64), corners[inside, 2]
    parts = PARTS * np.array(grid)
    part = xy * parts // size
    offset = xy - (part * size + parts - 1) // parts
    part_number = part[:, 1] * parts[0] + part[:, 0]
    best_first = np.lexsort((part_number, offset[:, 0], offset[:, 1], -strength))
    _, firsts = np.unique(part_number[best_first], return_index=True)
    candidates = best_first[np.sort(firsts)]
    cells = part[candidates, 1] // PARTS * grid[0] + part[candidates, 0] // PARTS

    points = np.full((grid[0] * grid[1], per_cell, 2), -1, np.int64)
    for cell in np.unique(cells):
        chosen = candidates[cells == cell][:per_cell]
        points[cell, : len(chosen)] = xy[chosen]
    return points.reshape(-1, 2) * ONE_PIXEL


def track(before: Image, after: Image, starts: Integers, most_levels: int, tolerance: int) -> NDArray[np.int32]:
    """Rows of x0, y0, x1, y1, found, and 4 drifts. A point is found if it stays inside and can be followed back."""
    size = (before.shape[1], before.shape[0])
    first, second = ([_Level(level) for level in pyramid(image, most_levels)] for image in (before, after))
    tracks = np.column_stack([starts, starts, np.zeros((len(starts), 5))]).astype(np.int32)
    inside = np.flatnonzero(_lies_within(starts, size, ONE_PIXEL // 2))
    for begin in range(0, len(inside), _POINTS_AT_ONCE):
        some = inside[begin : begin + _POINTS_AT_ONCE]
        ends, is_matched = _follow(first, second, starts[some])
        returns, is_matched_back = _follow(second, first, ends)
        came_back = _squared_length(returns - starts[some]) <= tolerance**2
        tracks[some, 2:4] = ends
        tracks[some, 4] = is_matched & is_matched_back & _lies_within(ends, size, ONE_PIXEL // 2) & came_back
        tracks[some, 5:] = _drifts(first[0], starts[some])
    return tracks


def _halve_rows(padded: NDArray[np.uint16], count: int) -> NDArray[np.uint16]:
    """Every second row, smoothed with the two on either side. The weights add up to 16."""
    a, b, c, d, e = (padded[first::2][:count] for first in range(5))
    return np.asarray(a + 4 * b + 6 * c + 4 * d + e, np.uint16)


class _Level:
    def __init__(self, image: Image) -> None:
        self.size = (image.shape[1], image.shape[0])
        self._padded = np.pad(image, _PADDING, mode="edge")

    def nearest_pixels(self, points: Integers) -> Integers:
        return ((points + ONE_PIXEL // 2) // ONE_PIXEL).clip(0, np.array(self.size) - 1)

    def squares(self, corners: Integers, side: int) -> Integers:
        """The pixels of a square at each of these top left corners."""
        squares = sliding_window_view(self._padded, (side, side))
        return np.asarray(squares[corners[:, 1] + _PADDING, corners[:, 0] + _PADDING], np.int64)

    def windows(self, centres: Integers) -> tuple[Integers, Integers]:
        """Each window's pixels, and half its Scharr gradients as (point, axis, y, x). Those are 0 outside the level."""
        pixels = self.squares(centres - RADIUS - 1, SIDE + 2)
        across, down = pixels[:, :, 2:] - pixels[:, :, :-2], pixels[:, 2:] - pixels[:, :-2]
        gx = 3 * (across[:, :-2] + across[:, 2:]) + 10 * across[:, 1:-1]
        gy = 3 * (down[:, :, :-2] + down[:, :, 2:]) + 10 * down[:, :, 1:-1]
        places = centres[:, :, None] + np.arange(-RADIUS, RADIUS + 1)
        is_inside = (places >= 0) & (places < np.array(self.size)[:, None])
        counts = is_inside[:, None, 1, :, None] & is_inside[:, None, 0, None, :]
        return pixels[:, 1:-1, 1:-1], np.where(counts, _divide(np.stack([gx, gy], axis=1), 2), 0)

    def sample(self, positions: Integers) -> Integers:
        """The window round each position by bilinear interpolation, times ONE_PIXEL squared."""
        pixels = self.squares(positions // ONE_PIXEL - RADIUS, SIDE + 1)
        x, y = (positions % ONE_PIXEL).T[:, :, None, None]
        rows = pixels[:, :, :-1] * (ONE_PIXEL - x) + pixels[:, :, 1:] * x
        return np.asarray(rows[:, :-1] * (ONE_PIXEL - y) + rows[:, 1:] * y)

    def slopes(self, positions: Integers) -> Integers:
        """Twice the gradients of that interpolation, midway between its pixels, as (point, axis, y, x)."""
        pixels = self.squares(positions // ONE_PIXEL - RADIUS, SIDE + 1)
        across, down = np.diff(pixels, axis=2), np.diff(pixels, axis=1)
        return np.stack([across[:, :-1] + across[:, 1:], down[:, :, :-1] + down[:, :, 1:]], axis=1)


def _follow(first: list[_Level], second: list[_Level], points: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Where the points went, and whether their windows were matched on the finest level."""
    shifts = np.zeros_like(points)
    for index in reversed(range(len(first))):
        centres = first[index].nearest_pixels(points >> index)
        last_step = _LAST_COARSE_STEP if index else _LAST_STEP
        shifts, is_matched = _refine(first[index], second[index], centres, 2 * shifts, last_step)
    return points + shifts, is_matched


def _refine(
    first: _Level, second: _Level, centres: Integers, shifts: Integers, last_step: int
) -> tuple[Integers, NDArray[np.bool_]]:
    pixels, gradients = first.windows(centres)
    own = np.einsum("nayx,nyx->na", gradients, pixels)
    (xx, xy), (_, yy) = np.einsum("nayx,nbyx->abn", gradients, gradients)
    is_textured = (np.minimum(xx, yy) >= _MIN_EIGENVALUE) & ((xx - _MIN_EIGENVALUE) * (yy - _MIN_EIGENVALUE) >= xy * xy)
    determinant = np.where(is_textured, (xx * yy - xy * xy) >> 13, 1)
    inverse = _divide(np.array([[yy, -xy], [-xy, xx]]) << 31, determinant)

    positions = centres * ONE_PIXEL + shifts
    steps_before = np.zeros_like(positions)
    slopes = np.zeros_like(xx)
    goes_on = is_textured.copy()
    for count in range(_MAX_STEPS):
        active = np.flatnonzero(goes_on & _lies_within(positions, second.size, RADIUS * ONE_PIXEL))
        if not len(active):
            break
        found = _round_off(np.einsum("nayx,nyx->na", gradients[active], second.sample(positions[active])), 20)
        slopes[active] = np.einsum("nayx,nayx->n", gradients[active], second.slopes(positions[active]))
        steps = _round_off(np.einsum("abn,nb->na", inverse[:, :, active], own[active] - found), 30)
        swings = (count > 0) & (_squared_length(steps + steps_before[active]) <= last_step**2)
        positions[active] += np.where(swings[:, None], steps >> 1, steps)
        steps_before[active] = steps
        goes_on[active] = ~swings & (_squared_length(steps) > last_step**2)
    looks_alike = 3 * 16 * slopes >= 2 * (xx + yy)
    return positions - centres * ONE_PIXEL, is_textured & looks_alike


def _drifts(level: _Level, points: Integers) -> Integers:
    """How far each window strays from its centre's motion: x and y for a unit of growth, and for a radian of turn."""
    gradients = _divide(level.windows(level.nearest_pixels(points))[1], 8)
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    changes = np.einsum("nayx,mayx->nmyx", gradients, np.array([[x, y], [-y, x]]))
    mismatches = np.einsum("nayx,nmyx->nma", gradients, changes)
    (xx, xy), (_, yy) = np.einsum("nayx,nbyx->abn", gradients, gradients)
    numerators = np.einsum("abn,nmb->nma", np.array([[yy, -xy], [-xy, xx]]), mismatches).reshape(-1, 4)
    determinants = np.maximum(xx * yy - xy * xy, 1)
    return _divide(numerators * DRIFT_SCALE, determinants[:, None]).clip(-_MAX_DRIFT, _MAX_DRIFT)


def _lies_within(positions: Integers, size: tuple[int, int], beyond: int) -> NDArray[np.bool_]:
    return np.asarray(((positions >= -beyond) & (positions <= (np.array(size) - 1) * ONE_PIXEL + beyond)).all(axis=1))


def _squared_length(vectors: Integers) -> Integers:
    return np.asarray((vectors * vectors).sum(axis=1))


def _divide(values: Integers, divisor: Integers | int) -> Integers:
    """Division that rounds towards zero, as in C."""
    return np.asarray(np.sign(values) * (np.abs(values) // divisor))


def _round_off(values: Integers, bits: int) -> Integers:
    return (values + (1 << (bits - 1))) >> bits
