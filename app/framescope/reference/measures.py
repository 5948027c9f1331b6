"""Reduces a picture to a small grid of cells, which scene.py then sums up.

A *bin* is the sum of 2×2 pixels, and a *block* is 8×8 pixels. A block has three energies, each a sum of squares over
its 16 bins: the *slope*, of the differences to the next bin along x and y; the *curve*, of the second differences;
and the *noise*, of the difference between a bin's two diagonals, in which a picture has little but noise.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BLOCK = 8
REACH = 12  # a block's differences look this far from its first pixel
GRID_SIDE = 16  # the most cells along each axis
WEIGHT_SHIFT = 6


class Cells(NamedTuple):
    """Each field has rows of columns, with a value for every cell."""

    slope: NDArray[np.int64]  # summed over its blocks
    noise: NDArray[np.int64]
    level: NDArray[np.int64]  # the mean sum of a block
    level_before: NDArray[np.int64]
    darkest: NDArray[np.int64]  # the lowest sum of a block
    brightest: NDArray[np.int64]
    change: NDArray[np.int64]  # the largest change in the sum of a block since the frame before
    # Means over its blocks, at the scale of 8 bits. Two are weighted by the slope, so that only edges count.
    block_noise: NDArray[np.int64]
    edge_slope: NDArray[np.int64]
    edge_curve: NDArray[np.int64]


class CellGrid:
    """How the cells share out the blocks that have their full reach. Too small a picture has one empty cell."""

    def __init__(self, width: int, height: int) -> None:
        self.across, self.down = (max(side - REACH + BLOCK, 0) // BLOCK for side in (width, height))
        self.columns, self.rows = (min(max(blocks, 1), GRID_SIDE) for blocks in (self.across, self.down))
        self.lefts = np.arange(self.columns) * self.across // self.columns
        self.tops = np.arange(self.rows) * self.down // self.rows

    def reduce(self, operation: np.ufunc, blocks: NDArray[np.int64]) -> NDArray[np.int64]:
        """Combine the values of each cell's blocks."""
        if not blocks.size:
            return np.zeros((self.rows, self.columns), np.int64)
        return operation.reduceat(operation.reduceat(blocks, self.tops, axis=0), self.lefts, axis=1)


@functools.lru_cache(maxsize=64)
def grid_of(width: int, height: int) -> CellGrid:
    return CellGrid(width, height)


def cells_of(image: NDArray[Any], bits: int, before: NDArray[Any]) -> Cells:
    grid = grid_of(image.shape[1], image.shape[0])
    sums, sums_before = block_sums(image), block_sums(before)
    change = grid.reduce(np.maximum, np.abs(sums - sums_before))  # the last cells take the blocks at the edges too
    sums, sums_before = sums[: grid.down, : grid.across], sums_before[: grid.down, : grid.across]
    slope, curve, noise = _energies(image, grid.across, grid.down)
    shift = 2 * (bits - 8)
    weight = slope >> (shift + WEIGHT_SHIFT)
    count = np.maximum(grid.reduce(np.add, np.ones_like(sums)), 1)
    weights = np.maximum(grid.reduce(np.add, weight), 1)
    return Cells(
        slope=grid.reduce(np.add, slope),
        noise=grid.reduce(np.add, noise),
        level=grid.reduce(np.add, sums) // count,
        level_before=grid.reduce(np.add, sums_before) // count,
        darkest=grid.reduce(np.minimum, sums),
        brightest=grid.reduce(np.maximum, sums),
        change=change,
        block_noise=(grid.reduce(np.add, noise) >> shift) // count,
        edge_slope=grid.reduce(np.add, weight * (slope >> shift)) // weights,
        edge_curve=grid.reduce(np.add, weight * (curve >> shift)) // weights,
    )


def block_sums(image: NDArray[Any]) -> NDArray[np.int64]:
    """The sum of each block. Those on the right and bottom edges can be smaller."""
    height, width = image.shape
    rows = np.add.reduceat(image, np.arange(0, height, BLOCK), axis=0, dtype=np.int64)
    return np.add.reduceat(rows, np.arange(0, width, BLOCK), axis=1)


def _energies(image: NDArray[Any], across: int, down: int) -> list[NDArray[np.int64]]:
    """The slope, curve and noise of each block."""
    if not (across and down):
        return [np.zeros((down, across), np.int64)] * 3
    pixels = image[: (down - 1) * BLOCK + REACH, : (across - 1) * BLOCK + REACH].astype(np.int64)
    falling = pixels[::2, ::2] + pixels[1::2, 1::2]
    rising = pixels[::2, 1::2] + pixels[1::2, ::2]
    bins = falling + rising
    slope = np.diff(bins, axis=1)[:-2, :-1] ** 2 + np.diff(bins, axis=0)[:-1, :-2] ** 2
    curve = np.diff(bins, 2, axis=1)[:-2] ** 2 + np.diff(bins, 2, axis=0)[:, :-2] ** 2
    noise = (falling - rising)[:-2, :-2] ** 2
    side = BLOCK // 2
    return [energy.reshape(down, side, across, side).sum(axis=(1, 3)) for energy in (slope, curve, noise)]
