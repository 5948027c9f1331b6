"""Decodes one image file."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.capture.reader import Link


class UnreadableImage(Exception):
    """The file is no image, or is broken."""


def count_pages(path: Path) -> int:
    return 1


def read_still(path: Path, page: int | None, link: Link, wanted: bool) -> NDArray[Any] | None:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise UnreadableImage(f"{path} cannot be decoded")
    return pixels
