"""The window's per-pixel views."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.reference import sobel

PEAKING = (255, 48, 48)  # red, green, blue
ZEBRA_HIGH = (255, 64, 64)
ZEBRA_LOW = (64, 140, 255)
LEVELS_SHIFT = 23  # 255 << 23 still fits 32 bits


def levels_gain(low: int, high: int) -> int:
    return round((255 << LEVELS_SHIFT) / (high - low))


def levels(values: NDArray[Any], low: int, high: int) -> NDArray[np.uint8]:
    """`low` becomes 0 and `high` 255."""
    above = np.clip(values.astype(np.int64), low, high) - low
    return ((above * levels_gain(low, high) + (1 << (LEVELS_SHIFT - 1))) >> LEVELS_SHIFT).astype(np.uint8)


def picture(
    image: NDArray[Any],
    bits: int,
    colour: NDArray[np.uint8] | None,
    mode: str,
    limits: tuple[int, int],
    peaking: int,
    zebra: tuple[int, int] | None,
    palette: NDArray[np.uint8] | None = None,
) -> NDArray[np.uint8]:
    """Rows of blue, green, red, 255. `limits` are in the units of `colour` if there is one, else of `image`.

    `palette` holds such a row for each level of a picture without colour.
    """
    out = np.full((*image.shape, 4), 255, np.uint8)
    out[..., :3] = levels(image[..., None] if colour is None else colour, *limits)
    if colour is None and palette is not None:
        out = palette[out[..., 0]]
    if mode != "picture":
        narrow = (image >> (bits - 8)).astype(np.uint8)
        gx, gy = (sobel.gradient(narrow, axis, "replicate") for axis in "xy")
        # A step of one grey level gives 640, so these are about the height of an edge, in 8-bit levels.
        squared = (gx >> 9) ** 2 + (gy >> 9) ** 2
        if mode == "peaking":
            out[squared > peaking**2, :3] = PEAKING[::-1]
        else:
            shown = 2 * np.sqrt(squared) if mode == "magnitude" else 128 + ((gx if mode == "x" else gy) >> 9)
            out[..., :3] = np.clip(shown, 0, 255).astype(np.uint8)[..., None]
    if zebra is not None:
        y, x = np.indices(image.shape)
        stripe = (x + y) % 8 >= 4
        out[stripe & (image <= zebra[0]), :3] = ZEBRA_LOW[::-1]
        out[stripe & (image >= zebra[1]), :3] = ZEBRA_HIGH[::-1]
    return out


def waveform(image: NDArray[Any], bits: int, columns: int) -> NDArray[np.uint32]:
    """For each of `columns` upright strips, how many pixels have each value of the top eight bits."""
    edges = np.arange(columns + 1) * image.shape[1] // columns
    strips = np.split(image >> (bits - 8), edges[1:-1], axis=1)
    return np.array([np.bincount(strip.ravel(), minlength=256) for strip in strips], np.uint32)


def colour_counts(colour: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The histograms of red, green and blue."""
    return np.array([np.bincount(colour[..., channel].ravel(), minlength=256) for channel in (2, 1, 0)], np.int64)
