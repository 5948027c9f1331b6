"""The labelled images that training starts from, and the checks of their boxes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from framescope.base.limits import check_frame_size
from framescope.errors import SettingsError

Boxes = NDArray[np.float64]  # rows of x, y, width, height

MAX_BOXES = 5000
MAX_PIXELS = 1 << 31  # of all images together
LEAST_SIDE = 8
LEAST_INSIDE = 0.8  # the share of a box that must lie in its picture
MAX_SHAPE_RATIO = 1.8  # by which a box may be wider or narrower than the usual one
MAX_ELONGATION = 12


@dataclass(frozen=True, eq=False)
class Example:
    name: str  # for messages
    image: NDArray[np.uint8]
    boxes: Boxes
    ignored: Boxes  # areas that are neither the object nor background


def examples_of(images: Iterable[Any], boxes: Iterable[ArrayLike]) -> Iterable[Example]:
    """Make examples of the arguments of `fs.train`."""
    if isinstance(images, np.ndarray) and (images.ndim < 3 or (images.ndim == 3 and images.shape[2] == 3)):
        raise TypeError("images must be a list of images, such as [image]")
    missing = object()
    for index, (image, rows) in enumerate(zip_longest(images, boxes, fillvalue=missing)):
        if image is missing or rows is missing:
            raise SettingsError("images and boxes differ in length; give a list of boxes for each image")
        name = f"image {index}"
        yield Example(name, _grey(image, name), _box_rows(rows, name), np.empty((0, 4)))


def checked(examples: Iterable[Example]) -> list[Example]:
    """Raise a SettingsError unless the boxes can train a model."""
    kept, pixels, count = [], 0, 0
    for example in examples:
        pixels, count = pixels + example.image.size, count + len(example.boxes)
        if pixels > MAX_PIXELS or count > MAX_BOXES:
            raise SettingsError(f"training takes up to {MAX_BOXES:,} boxes and {MAX_PIXELS:,} pixels; use fewer frames")
        for box in example.boxes:
            _check_box(box, example)
        kept.append(example)
    if not count:
        raise SettingsError("there are no boxes to train from")
    _check_shapes(kept)
    return kept


def overlaps(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    """The intersection over union of each box of `first` (rows) with each of `second` (columns)."""
    a, b = first[:, None, :4], second[None, :, :4]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    common = sides.clip(min=0).prod(axis=2)
    return np.asarray(common / (a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - common))


def _grey(image: Any, name: str) -> NDArray[np.uint8]:
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        raise TypeError(f"{name} must be a NumPy array of uint8, not {getattr(image, 'dtype', type(image).__name__)}")
    if image.ndim != 2 and image.shape[2:] != (3,):
        raise SettingsError(f"{name} has shape {image.shape}; it must be grey (height, width) or BGR")
    check_frame_size(image.shape[1], image.shape[0], name)
    image = np.array(image, order="C")  # a copy, since an iterable may reuse its buffer
    return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def _box_rows(rows: Any, name: str) -> Boxes:
    problem = f"the boxes of {name} must be rows of four finite numbers: x, y, width, height"
    try:
        boxes = np.array(rows, np.float64)
    except (TypeError, ValueError):
        raise SettingsError(problem) from None
    if not boxes.size:
        return np.empty((0, 4))
    if boxes.ndim not in (1, 2) or boxes.shape[-1] != 4 or not np.isfinite(boxes).all():
        raise SettingsError(problem)
    return boxes.reshape(-1, 4)


def _check_box(box: NDArray[np.float64], example: Example) -> None:
    x, y, width, height = box.tolist()
    rows, columns = example.image.shape
    which = f"the box of {width:g}×{height:g} at {x:g}, {y:g} in {example.name}"
    if min(width, height) < LEAST_SIDE:
        raise SettingsError(f"{which} is too small; each side must be at least {LEAST_SIDE} pixels")
    inside = max(min(x + width, columns) - max(x, 0), 0) * max(min(y + height, rows) - max(y, 0), 0)
    if inside < LEAST_INSIDE * width * height:
        how = "partly " if inside else ""
        raise SettingsError(f"{which} lies {how}outside the {columns}×{rows} picture; a box is x, y, width, height")


def _check_shapes(examples: Sequence[Example]) -> None:
    """A window has one shape. A tenth of the boxes may be odd, as some always are among many."""
    sizes = box_sizes(examples)
    aspects, usual = sizes[:, 0] / sizes[:, 1], usual_aspect(sizes)
    if np.mean(np.maximum(aspects / usual, usual / aspects) > MAX_SHAPE_RATIO) > 0.1:
        names = [example.name for example in examples for _ in example.boxes]
        narrow, wide = (f"{sizes[i, 0]:g}×{sizes[i, 1]:g} in {names[i]}" for i in (aspects.argmin(), aspects.argmax()))
        raise SettingsError(
            f"the boxes have mixed shapes, from {narrow} to {wide}; a model finds one shape, so train one for each"
        )
    if max(usual, 1 / usual) > MAX_ELONGATION:
        raise SettingsError(f"the boxes are too thin in shape: one side is over {MAX_ELONGATION} times the other")


def box_sizes(examples: Sequence[Example]) -> NDArray[np.float64]:
    """The width and height of every box."""
    return np.concatenate([example.boxes[:, 2:] for example in examples])


def usual_aspect(sizes: NDArray[np.float64]) -> float:
    """The median of width over height."""
    return math.exp(np.median(np.log(sizes[:, 0] / sizes[:, 1])))
