"""Cuts windows out of the examples, and describes them on the device."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope import calls
from framescope.functions.hog.model import HogModel
from framescope.opencl.devices import DeviceChoice
from framescope.training.examples import Boxes, Example, overlaps
from framescope.training.geometry import CELL

Tile = NDArray[np.uint8]  # a window with a border of one cell, so that the gradients at its edge are true

MAX_OVERLAP = 0.3  # a box that shares more with a labelled one is not background

# How far the copies of a box stray. The search moves by a cell and 5% at a time, and objects turn a little.
_SHIFT = 3.0  # window pixels
_ZOOM = 0.05
_STRETCH = 0.06
_TURN = 0.2  # radians, for a square object; less for a long one, whose ends would move too far
_TILES_ACROSS, _TILES_DOWN = 16, 16  # of one mosaic. All have one size, so that the device's memory is planned alike


class WindowCutter:
    def __init__(self, model: HogModel, device: DeviceChoice) -> None:
        """Only the model's shape is used."""
        self._model, self._device = model, device
        self._object = np.multiply(model.geometry.window, model.object_share)
        self._tile = model.geometry.window[0] + 2 * CELL, model.geometry.window[1] + 2 * CELL
        self._random = np.random.default_rng(0)

    def copies(self, example: Example, count: int) -> list[Tile]:
        """Each box as it is, and `count` − 1 copies that are shifted, scaled and turned a little."""
        turn = _TURN * self._object.min() / self._object.max()
        tiles = []
        for box in example.boxes:
            tiles.append(self.cut(example.image, box))
            for _ in range(count - 1):
                shift_x, shift_y, zoom, stretch, angle = self._random.uniform(-1, 1, 5)
                scale = np.exp(zoom * _ZOOM + np.array([stretch, -stretch]) * _STRETCH)
                tiles.append(self.cut(example.image, box, (shift_x * _SHIFT, shift_y * _SHIFT), scale, angle * turn))
        return tiles

    def background(self, example: Example, count: int, heights: tuple[float, float]) -> list[Tile]:
        """Up to `count` random windows that miss every box."""
        rows, columns = example.image.shape
        height = np.exp(self._random.uniform(math.log(heights[0]), math.log(heights[1]), 4 * count))
        sizes = height[:, None] * self._object / self._object[1]
        corners = self._random.random(sizes.shape) * ((columns, rows) - sizes)
        boxes = off_the_boxes(np.hstack([corners, sizes]), example)
        return [self.cut(example.image, box) for box in boxes[:count]]

    def cut(
        self,
        image: NDArray[np.uint8],
        box: NDArray[np.float64],
        shift: tuple[float, float] = (0, 0),
        scale: NDArray[np.float64] | float = 1.0,
        angle: float = 0.0,
    ) -> Tile:
        """The window round a box. Like the detector's pyramid, it is bilinear and repeats the picture's edge."""
        zoom = math.sqrt(box[2] * box[3] / self._object.prod())
        cos, sin = math.cos(angle), math.sin(angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * zoom * scale
        centre = box[:2] + box[2:4] / 2 - 0.5
        offset = centre - linear @ (np.divide(self._tile, 2) - 0.5 + shift)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        to_image = np.column_stack([linear, offset])
        return np.asarray(cv2.warpAffine(image, to_image, self._tile, flags=flags, borderMode=cv2.BORDER_REPLICATE))

    def describe(self, tiles: Sequence[Tile]) -> NDArray[np.float32]:
        """A row of features for each tile, in the order of a model's weights."""
        width, height = self._tile
        across, down = self._model.geometry.window_blocks
        features = np.empty((len(tiles), self._model.weights.size), np.float32)
        mosaic = np.zeros((_TILES_DOWN * height, _TILES_ACROSS * width), np.uint8)
        places = [(row * height, column * width) for row in range(_TILES_DOWN) for column in range(_TILES_ACROSS)]
        for first in range(0, len(tiles), len(places)):
            batch = list(zip(places, tiles[first : first + len(places)], strict=False))
            for (y, x), tile in batch:
                mosaic[y : y + height, x : x + width] = tile
            blocks = calls.hog_blocks(mosaic, self._model, device=self._device)
            for index, ((y, x), _) in enumerate(batch, first):
                row, column = y // CELL + 1, x // CELL + 1
                features[index] = blocks[row : row + down, column : column + across].swapaxes(0, 1).ravel()
        return features


def off_the_boxes(boxes: Boxes, example: Example) -> Boxes:
    """Those that show background, or too little of an object to count as one."""
    labelled = np.concatenate([example.boxes, example.ignored])
    return np.asarray(boxes[overlaps(boxes, labelled).max(axis=1, initial=0) < MAX_OVERLAP])
