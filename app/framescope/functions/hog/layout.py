"""Where the pyramid's layers lie in device memory, and the tables that tell the kernels. See kernels/hog.h."""

import functools
import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.base.resize import resize_taps
from framescope.errors import SettingsError
from framescope.functions.hog.geometry import HogGeometry, Pair
from framescope.functions.hog.pyramid import Level
from framescope.opencl.device import Style
from framescope.opencl.sizes import divide_up, round_up

Ints = NDArray[np.int32]
Extent = Literal["atlas", "blocks", "windows"]  # what the tiles of a launch cover

_GPU_LANES = 32

# Layers go through the kernels in parts of about this much memory, so a large search needs no more than a small one.
PART_BYTES = 256 << 20
MAX_LAYERS = 20_000
MAX_WINDOWS = 100_000_000
NO_WINDOW = -(1 << 31)  # in a table of places; INT_MIN in hog.h


@dataclass(frozen=True, eq=False)
class Layer:
    """A level, or a shifted copy of it for the windows that lie between its block positions."""

    level: Level
    offset: Pair  # the padded level's pixel at which the first block starts
    columns: int
    rows: int
    # The frame x (y) of the window that starts at each block column (row); NO_WINDOW where none is wanted.
    places_x: Ints
    places_y: Ints
    box: Pair  # a window's size in the frame

    @functools.cached_property
    def windows(self) -> int:
        return int(np.count_nonzero(self.places_x != NO_WINDOW)) * int(np.count_nonzero(self.places_y != NO_WINDOW))


def layer_of(level: Level, geometry: HogGeometry, stride: Pair, offset: Pair = (0, 0), origin: Pair = (0, 0)) -> Layer:
    blocks = geometry.blocks_in(level.padded[0] - offset[0], level.padded[1] - offset[1])

    def places(axis: int) -> Ints:
        count = max(blocks[axis] - geometry.window_blocks[axis] + 1, 0)
        pixels = offset[axis] + np.arange(count) * geometry.block_stride[axis]
        in_frame = origin[axis] + np.rint((pixels - level.padding) * level.scale)
        return np.where(pixels % stride[axis], NO_WINDOW, in_frame).astype(np.int32)

    box = round(geometry.window[0] * level.scale), round(geometry.window[1] * level.scale)
    return Layer(level, offset, *blocks, places(0), places(1), box)


@functools.lru_cache(maxsize=4)
def layers_of(levels: tuple[Level, ...], geometry: HogGeometry, stride: Pair | None, origin: Pair) -> tuple[Layer, ...]:
    """Every layer that holds a window."""
    stride = stride or geometry.block_stride
    across, down = (range(0, b, math.gcd(b, s)) for b, s in zip(geometry.block_stride, stride, strict=True))
    width, height = geometry.window
    sizes = [level.padded for level in levels]
    windows = sum(((w - width) // stride[0] + 1) * ((h - height) // stride[1] + 1) for w, h in sizes)
    if len(levels) * len(across) * len(down) > MAX_LAYERS or windows > MAX_WINDOWS:
        raise SettingsError(
            f"HOG would search over {MAX_WINDOWS:,} windows or {MAX_LAYERS:,} shifted levels in each frame; "
            "raise hog.window_stride or hog.scale_step, or narrow hog.height or hog.region"
        )
    layers = (layer_of(level, geometry, stride, (x, y), origin) for level in levels for y in down for x in across)
    return tuple(layer for layer in layers if layer.windows)


def is_tuned(geometry: HogGeometry) -> bool:
    """Whether hog_blocks.cl can compute these blocks; hog_general.cl computes the rest."""
    shape = (geometry.cell, geometry.block, geometry.block_stride, geometry.bins, geometry.signed)
    return shape == ((8, 8), (16, 16), (8, 8), 9, False)


class Placed(NamedTuple):
    """layer_t in hog.h."""

    atlas: int
    pitch: int
    lines: int
    taps_x: int
    taps_y: int
    features: int
    columns: int
    rows: int
    places_x: int
    places_y: int
    box_width: int
    box_height: int


class PyramidPart:
    """Layers that are in device memory together. Its tables take milliseconds to make, so it keeps them."""

    def __init__(self, geometry: HogGeometry, style: Style, float_lanes: int) -> None:
        self.geometry, self.style = geometry, style
        # The block columns that are stored side by side; LANES in the kernels.
        self.lanes = float_lanes if style == "cpu" else _GPU_LANES
        self._tables: dict[tuple[object, ...], Ints] = {}
        self.layers: list[Layer] = []
        self.placed: list[Placed] = []
        self.atlas_pixels = self._features = self._taps = self._places = 0

    @property
    def feature_floats(self) -> int:
        # The GPU's detector reads past a layer's last row, multiplies what it finds by zero or ignores the sum.
        spare_rows = 32 + self.geometry.window_blocks[1] // 16 if self.style == "gpu" else 0
        return self._features + spare_rows * self.geometry.features * self.lanes

    @property
    def nbytes(self) -> int:
        return self.atlas_pixels * (1 if is_tuned(self.geometry) else 9) + 4 * self._features

    def add(self, layer: Layer) -> None:
        block, stride = self.geometry.block, self.geometry.block_stride
        # Rounded up to what the kernels take at once.
        pitch = round_up((layer.columns - 1) * stride[0] + block[0] + 2, 8 * self.lanes if self.style == "cpu" else 128)
        lines = round_up((layer.rows - 1) * stride[1] + block[1] + 2, 1 if self.style == "cpu" else 16)
        taps = (self._taps, self._taps + pitch)
        places = (self._places, self._places + len(layer.places_x))
        blocks = (self._features, layer.columns, layer.rows)
        self.layers.append(layer)
        self.placed.append(Placed(self.atlas_pixels, pitch, lines, *taps, *blocks, *places, *layer.box))
        self.atlas_pixels += pitch * lines
        self._features += round_up(layer.columns, self.lanes) * layer.rows * self.geometry.features
        self._taps += pitch + lines
        self._places += len(layer.places_x) + len(layer.places_y)
        if self.feature_floats >= 1 << 31:  # the kernels index with ints
            size = f"{layer.level.width}×{layer.level.height}"
            raise SettingsError(f"this HOG model's blocks would fill over 8 GiB at {size}; set hog.region or height")

    def layer_table(self) -> Ints:
        return np.array(self.placed, np.int32)

    def places(self) -> Ints:
        return np.concatenate([places for layer in self.layers for places in (layer.places_x, layer.places_y)])

    def taps(self, width: int, height: int) -> Ints:
        """Indices (row 0) and shares (row 1) for resizing a picture of this size into the atlas."""
        if (width, height) in self._tables:
            return self._tables[width, height]
        tables = []
        for layer, placed in zip(self.layers, self.placed, strict=True):
            level = layer.level
            across = _taps_with_margin(width, level.width, level.padding, layer.offset[0], placed.pitch)
            tables += [across, _taps_with_margin(height, level.height, level.padding, layer.offset[1], placed.lines)]
        return self._tables.setdefault((width, height), np.concatenate(tables, axis=1))

    def tiles(self, over: Extent, size: Pair) -> Ints:
        """tile_t rows that cover each layer."""
        if (over, size) in self._tables:
            return self._tables[over, size]
        rows, areas = [], []
        for index, placed in enumerate(self.placed):
            across, down = self._extent(placed, over)
            y, x = np.mgrid[0 : down : size[1], 0 : across : size[0]].reshape(2, -1)
            rows.append(np.column_stack([np.full(len(x), index), x, y]))
            areas.append(np.minimum(across - x, size[0]) * np.minimum(down - y, size[1]))
        tiles = np.concatenate(rows).astype(np.int32)
        if self.style == "cpu":
            # PoCL hands the cores long runs of tiles at first, and ever shorter ones. They finish together if the
            # long runs hold the small tiles, and the large ones follow from the largest down.
            small, large = np.array_split(np.argsort(np.concatenate(areas), kind="stable"), 2)
            tiles = tiles[np.concatenate([small, large[::-1]])]
        return self._tables.setdefault((over, size), tiles)

    def _extent(self, layer: Placed, over: Extent) -> Pair:
        if over == "atlas":
            return layer.pitch, layer.lines
        across, down = self.geometry.window_blocks if over == "windows" else (1, 1)
        return layer.columns - across + 1, layer.rows - down + 1

    def pack(self, blocks: NDArray[np.float32]) -> NDArray[np.float32]:
        """The features of a part with one layer, from (rows, columns, features)."""
        rows, columns, features = blocks.shape
        padded = np.pad(blocks, ((0, 0), (0, -columns % self.lanes), (0, 0)))
        grouped = padded.reshape(rows, -1, self.lanes, features).transpose(1, 0, 3, 2).ravel()
        return np.pad(grouped, (0, self.feature_floats - len(grouped)))

    def unpack(self, floats: NDArray[np.float32]) -> NDArray[np.float32]:
        """The reverse of `pack`."""
        (layer,), features = self.layers, self.geometry.features
        grouped = floats[: self._features].reshape(divide_up(layer.columns, self.lanes), layer.rows, features, -1)
        return np.ascontiguousarray(grouped.transpose(1, 0, 3, 2).reshape(layer.rows, -1, features)[:, : layer.columns])


@functools.lru_cache(maxsize=4)
def parts_of(layers: tuple[Layer, ...], geometry: HogGeometry, style: Style, float_lanes: int) -> list[PyramidPart]:
    """Equal searches get the same objects, so their tables are made once, and their features can be shared."""
    parts = [PyramidPart(geometry, style, float_lanes)]
    for layer in layers:
        if parts[-1].nbytes > PART_BYTES:
            parts.append(PyramidPart(geometry, style, float_lanes))
        parts[-1].add(layer)
    return parts if layers else []


def _taps_with_margin(source_length: int, length: int, padding: int, offset: int, count: int) -> Ints:
    """`count` taps of a padded level, from the pixel before `offset`.

    The padding repeats the edge's tap, so it needs nothing of the kernel. Beyond the padding the taps mirror.
    """
    padded = length + 2 * padding
    pixels = np.abs(np.arange(count) + offset - 1)
    pixels = np.where(pixels < padded, pixels, 2 * (padded - 1) - pixels)
    return np.stack(resize_taps(source_length, length))[:, np.clip(pixels - padding, 0, length - 1)]
