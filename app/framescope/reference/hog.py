"""OpenCV's HOG descriptor, the resize of its pyramid, and a linear detector."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from framescope.base.resize import resize_taps

if TYPE_CHECKING:
    from framescope.functions.hog.geometry import HogGeometry

Floats = NDArray[np.float32]

# OpenCV's polynomial for the arctangent on [0, 1], by rising odd power. A true arctangent moves scores by 0.002.
ARCTANGENT = (0.99978784, -0.32580840, 0.15557865, -0.04432656)
_VOTES_AT_ONCE = 1 << 20  # bounds the memory of a large image


def resize(image: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    """Bilinear, in integers."""
    above, share = resize_taps(image.shape[0], height)
    below = np.minimum(above + 1, image.shape[0] - 1)
    rows = image[above] * (256 - share[:, None]) + image[below] * share[:, None]
    left, share = resize_taps(image.shape[1], width)
    right = np.minimum(left + 1, image.shape[1] - 1)
    both = rows[:, left] * (256 - share) + rows[:, right] * share
    return np.asarray((both + 32768) >> 16, np.uint8)


def hog_blocks(image: NDArray[np.uint8], geometry: "HogGeometry", offset: tuple[int, int] = (0, 0)) -> Floats:
    """Normalised blocks as (rows, columns, [cell x][cell y][bin]). The first starts at pixel `offset`."""
    x, y = offset
    columns, rows = geometry.blocks_in(image.shape[1] - x, image.shape[0] - y)
    blocks = np.empty((rows, columns, geometry.features), np.float32)
    if not blocks.size:
        return blocks
    padded = np.pad(image, 1, "reflect")[y:, x:]
    stride = geometry.block_stride[1]
    band = max(_VOTES_AT_ONCE // (padded.shape[1] * stride * geometry.bins), 1)
    for row in range(0, rows, band):
        pixels = padded[row * stride : (row + band - 1) * stride + geometry.block[1] + 2]
        blocks[row : row + band] = _normalise(_pool(_votes(pixels, geometry), geometry), geometry.clip)
    return blocks


def window_scores(blocks: Floats, geometry: "HogGeometry", weights: Floats, bias: float) -> Floats:
    """The score of the window that starts at each block, as (rows, columns). `weights` is (columns, rows, L)."""
    across, down = geometry.window_blocks
    rows, columns = max(blocks.shape[0] - down + 1, 0), max(blocks.shape[1] - across + 1, 0)
    scores = np.full((rows, columns), bias, np.float64)
    if scores.size:
        for y in range(down):
            products = blocks[y : y + rows] @ weights[:, y].T
            for x in range(across):
                scores += products[:, x : x + columns, x]
    return scores.astype(np.float32)


def _votes(padded: NDArray[np.uint8], geometry: "HogGeometry") -> Floats:
    """Each inner pixel's gradient, shared between its two nearest bins: (height, width, bins)."""
    grey = np.sqrt(padded, dtype=np.float32) if geometry.gamma else padded.astype(np.float32)
    gx, gy = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    magnitude = np.sqrt(gx * gx + gy * gy).ravel()
    position = _angle(gx, gy).ravel() * (geometry.bins / (2 * np.pi if geometry.signed else np.pi)) - 0.5
    lower = np.floor(position)
    share, lower_bin = position - lower, lower.astype(np.int32)
    votes = np.zeros(gx.size * geometry.bins, np.float32)
    first = np.arange(0, votes.size, geometry.bins)
    votes[first + lower_bin % geometry.bins] = magnitude * (1 - share)
    votes[first + (lower_bin + 1) % geometry.bins] += magnitude * share
    return votes.reshape(*gx.shape, geometry.bins)


def _angle(gx: Floats, gy: Floats) -> Floats:
    """From 0 to 2π."""
    ax, ay = np.abs(gx), np.abs(gy)
    c = np.minimum(ax, ay) / (np.maximum(ax, ay) + 2.2e-16)
    c2 = c * c
    angle = c * (ARCTANGENT[0] + c2 * (ARCTANGENT[1] + c2 * (ARCTANGENT[2] + c2 * ARCTANGENT[3])))
    angle = np.where(ay > ax, np.pi / 2 - angle, angle)
    angle = np.where(gx < 0, np.pi - angle, angle)
    return np.where(gy < 0, 2 * np.pi - angle, angle)


def _pool(votes: Floats, geometry: "HogGeometry") -> Floats:
    """Sum the votes into the cells of every block: down first, then across."""
    _, width, bins = votes.shape
    tall = sliding_window_view(votes.reshape(-1, width * bins), geometry.block[1], 0)[:: geometry.block_stride[1]]
    strips = geometry.cell_weights("y") @ tall.swapaxes(1, 2)  # row, cell y, x and bin
    strips = strips.reshape(len(strips), -1, width, bins)
    wide = sliding_window_view(strips, geometry.block[0], 2)[:, :, :: geometry.block_stride[0]]
    cells = geometry.cell_weights("x") @ wide.swapaxes(3, 4)  # row, cell y, column, cell x, bin
    return np.asarray(cells.transpose(0, 2, 3, 1, 4).reshape(len(cells), -1, geometry.features))


def _normalise(blocks: Floats, clip: float) -> Floats:
    """L2-Hys."""
    clipped = np.minimum(blocks / (np.linalg.norm(blocks, axis=2, keepdims=True) + 0.1 * blocks.shape[2]), clip)
    return np.asarray(clipped / (np.linalg.norm(clipped, axis=2, keepdims=True) + 0.001))
