"""The shape of a HOG descriptor."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Pair = tuple[int, int]  # along x, along y


@dataclass(frozen=True)
class HogGeometry:
    """A block is a whole number of cells, and a window is a block plus a whole number of block strides."""

    window: Pair
    block: Pair
    block_stride: Pair
    cell: Pair
    bins: int
    signed: bool  # the bins span 360° in place of 180°
    gamma: bool  # gradients are taken of the square root of the grey
    clip: float  # of the L2-Hys normalisation
    sigma: float  # of the Gaussian over a block, in pixels

    @property
    def block_cells(self) -> Pair:
        return self.block[0] // self.cell[0], self.block[1] // self.cell[1]

    @property
    def features(self) -> int:
        """How many numbers describe one block."""
        return self.block_cells[0] * self.block_cells[1] * self.bins

    @property
    def window_blocks(self) -> Pair:
        return self.blocks_in(*self.window)

    def blocks_in(self, width: int, height: int) -> Pair:
        """Columns and rows of blocks. An axis shorter than a block has none."""
        return (
            max((width - self.block[0]) // self.block_stride[0] + 1, 0),
            max((height - self.block[1]) // self.block_stride[1] + 1, 0),
        )

    def cell_weights(self, axis: Literal["x", "y"]) -> NDArray[np.float32]:
        """The vote of each pixel of a block for each of its cells along this axis: (cells, block length)."""
        index = "xy".index(axis)
        block, cell = self.block[index], self.cell[index]
        pixels, cells = np.arange(block), np.arange(block // cell)[:, None]
        # Centred on block / 2, half a pixel off the true middle, because OpenCV's models were trained so.
        gaussian = np.exp(-0.5 * ((pixels - block / 2) / self.sigma) ** 2)
        tent = np.maximum(0, 1 - np.abs((pixels + 0.5) / cell - 0.5 - cells))
        return np.asarray(gaussian * tent, np.float32)
