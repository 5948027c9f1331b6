"""Saturation in one channel of a colour picture. A red laser clips red while its grey is still below a third."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.functions.spot.result import SpotResult

_CLIPPED = 254  # YUV's rounding often takes one from 255
_WHITE = 250  # with every channel this high, the grey shows the saturation
_LEAST_TOGETHER = 3  # of a 3×3 square; fewer are hot pixels


def count_clipped(bgr: NDArray[np.uint8], spot: SpotResult, region: tuple[int, int, int, int]) -> int:
    """The pixels of the spot that are clipped in some channels, but not in all."""
    if spot.x is None or spot.y is None or spot.width is None:
        return 0
    reach = math.ceil(max(spot.width, (spot.major or 0) / 2)) + 1
    left, top, width, height = region
    columns = slice(max(round(spot.x) - reach, left), max(min(round(spot.x) + reach + 1, left + width), 0))
    rows = slice(max(round(spot.y) - reach, top), max(min(round(spot.y) + reach + 1, top + height), 0))
    box = bgr[rows, columns]
    if box.max(initial=0) < _CLIPPED:
        return 0
    blue, green, red = cv2.split(box)
    clipped = (cv2.max(cv2.max(blue, green), red) >= _CLIPPED).astype(np.uint8)
    together = cv2.boxFilter(clipped, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) >= _LEAST_TOGETHER
    return int(np.count_nonzero(clipped & together & (cv2.min(cv2.min(blue, green), red) < _WHITE)))
