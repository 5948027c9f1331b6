"""The functions as single calls on one image. For a sequence of frames, a Pipeline is faster."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from framescope.base.limits import check_frame_size
from framescope.base.settings import Settings
from framescope.capture.frame import GreyImage
from framescope.engine.stage import analyse_one, open_stage
from framescope.errors import SettingsError
from framescope.functions import registry
from framescope.functions.fast import FastResult
from framescope.functions.flow.points import PointTracker, TrackedPoints
from framescope.functions.flow.settings import FlowSettings
from framescope.functions.histogram import HistogramResult
from framescope.functions.hog import steps
from framescope.functions.hog.function import HogResult
from framescope.functions.hog.hits import in_order
from framescope.functions.hog.model import HogModel
from framescope.functions.hog.model_file import MAX_WEIGHT
from framescope.functions.hog.settings import HogSettings
from framescope.functions.minmax import MinMaxResult
from framescope.opencl.device import Device
from framescope.opencl.devices import DeviceChoice, DeviceUser

Plane = NDArray[np.int32] | None
Region = Sequence[int] | None
Model = HogModel | str | os.PathLike[str]


def sobel7x7(
    image: NDArray[Any],
    axes: str = "xy",
    border: str = "replicate",
    border_value: int = 0,
    *,
    region: Region = None,
    device: DeviceChoice = "auto",
) -> tuple[Plane, Plane]:
    """gx and gy as int32, the size of the image or region; None for an axis not asked for."""
    result = _run("sobel", image, device, axes=axes, border=border, border_value=border_value, region=region)
    return result.gx, result.gy


def fast_corners(
    image: NDArray[Any],
    threshold: int = 20,
    nonmax: bool = True,
    ties: str = "opencv",
    capacity: int = 100_000,
    *,
    grid: Sequence[int] = (8, 6),
    region: Region = None,
    device: DeviceChoice = "auto",
) -> FastResult:
    """`.count`, and the first `capacity` `.corners` in raster order as x, y, strength."""
    rule: dict[str, Any] = {"threshold": threshold, "nonmax": nonmax, "ties": ties}
    result: FastResult = _run("fast", image, device, **rule, capacity=capacity, grid=grid, region=region)
    return result


def min_max_location(
    image: NDArray[Any], capacity: int = 64, *, region: Region = None, device: DeviceChoice = "auto"
) -> MinMaxResult:
    """The extremes of a uint8, uint16, int16 or float32 image, with their counts and locations. NaN is skipped."""
    types = ("uint8", "uint16", "int16", "float32")
    result: MinMaxResult = _run("minmax", image, device, types, capacity=capacity, region=region)
    return result


def histogram(
    image: NDArray[Any],
    bins: int = 256,
    offset: int = 0,
    range: int | None = None,
    *,
    region: Region = None,
    device: DeviceChoice = "auto",
) -> HistogramResult:
    """`.counts` of a uint8 or uint16 image. Without `range`, the bins reach to the top of the type."""
    binning = {"bins": bins, "offset": offset, "range": range}
    result: HistogramResult = _run("histogram", image, device, ("uint8", "uint16"), **binning, region=region)
    return result


def hog(
    image: NDArray[Any],
    models: Sequence[Model] | Model = ("people",),
    *,
    device: DeviceChoice = "auto",
    **settings: Any,
) -> HogResult:
    """`.count` and `.detections` over the whole pyramid. The other keywords are those of the `[hog]` table."""
    result: HogResult = _run("hog", image, device, models=models, **settings)
    return result


def hog_blocks(
    image: NDArray[Any], model: Model, *, region: Region = None, device: DeviceChoice = "auto"
) -> NDArray[np.float32]:
    """Normalised blocks as (block rows, block columns, L), with L ordered [cell x][cell y][bin]."""
    settings = HogSettings.parse({"models": (_model(model),), "region": region})
    pixels = _checked(image, ("uint8",))
    x, y, width, height = settings.region_in(pixels.shape[1], pixels.shape[0])
    crop = np.ascontiguousarray(pixels[y : y + height, x : x + width])
    return _on_device(device, lambda chosen: steps.blocks_of(crop, settings.models[0].geometry, chosen))


@dataclass(frozen=True, eq=False)
class HogHits:
    count: int  # windows that scored, listed or not
    detections: NDArray[np.float64]  # x, y, width, height, score, class; by falling score, then class, y, x


class _ClassIndex(Settings):
    class_index: int = Field(ge=0, le=65_535)


def hog_detect(
    blocks: NDArray[Any],
    model: Model,
    window_stride: Sequence[int] | None = None,
    threshold: float = 0.0,
    class_index: int = 0,
    capacity: int = 10_000,
    append_to: HogHits | None = None,
    *,
    device: DeviceChoice = "auto",
) -> HogHits:
    """The whole windows of a block grid that score at least `threshold`, unmerged, joined with `append_to`'s."""
    model = _model(model)
    keywords = {"models": model, "window_stride": window_stride, "threshold": threshold, "capacity": capacity}
    settings = HogSettings.parse(keywords)
    class_index = _ClassIndex.parse({"class_index": class_index}).class_index
    block_stride = model.geometry.block_stride
    stride = settings.window_stride or block_stride
    if stride[0] % block_stride[0] or stride[1] % block_stride[1]:
        raise SettingsError(f"window_stride {stride} is no multiple of the block stride {block_stride}; `hog` takes it")
    if not isinstance(append_to, HogHits | None):
        raise TypeError(f"append_to must be a result of hog_detect, not {type(append_to).__name__}")
    if not isinstance(blocks, np.ndarray) or blocks.dtype.kind != "f":
        raise TypeError("blocks must be an array of floats, as hog_blocks returns")
    if blocks.ndim != 3 or blocks.shape[2] != model.geometry.features:
        raise ValueError(f"blocks has shape {blocks.shape}; the model needs (rows, columns, {model.geometry.features})")
    if not np.abs(blocks).max(initial=0).item() <= MAX_WEIGHT:  # beyond it a score could overflow, and be lost
        raise ValueError(f"blocks holds NaN, or a number beyond ±{MAX_WEIGHT:g}")
    grid = blocks.astype(np.float32, copy=False)

    hits = _on_device(
        device, lambda chosen: steps.hits_in(grid, model, stride, settings.threshold, class_index, chosen)
    )
    earlier = append_to or HogHits(0, np.empty((0, 6)))
    joined = in_order(np.concatenate([earlier.detections, hits]))
    return HogHits(earlier.count + len(hits), joined[: settings.capacity])


def track_points(
    before: NDArray[Any],
    after: NDArray[Any],
    points: ArrayLike,
    *,
    levels: int = 4,
    tolerance: float = 1.0,
    device: DeviceChoice = "auto",
) -> TrackedPoints:
    """Where rows of x, y in one uint8 image lie in another, as `.points`, and which of them were `.found`.

    A point is found if it stays in the picture, and comes back to within `tolerance` pixels when followed backwards.
    """
    settings = FlowSettings.parse({"levels": levels, "tolerance": tolerance})
    first, second = (_checked(image, ("uint8",)) for image in (before, after))
    if first.shape != second.shape:
        raise ValueError(f"before and after must have one shape, not {first.shape} and {second.shape}")
    xy = np.asarray(points)
    if xy.dtype.kind not in "iuf":
        raise TypeError(f"points must be numbers, not {xy.dtype.name}")
    if xy.shape[1:] not in ((2,), (1, 2)) and xy.shape != (0,):  # OpenCV's own points have the shape (n, 1, 2)
        raise ValueError(f"points must be rows of x, y, not of shape {xy.shape}")
    rows = xy.reshape(-1, 2).astype(np.float64)
    return _point_tracker(device).do(lambda tracker: tracker.track(first, second, rows, settings))


@functools.lru_cache(maxsize=1, typed=True)
def _point_tracker(device: DeviceChoice) -> DeviceUser[PointTracker]:
    """Kept between calls, since tracking is called for frame after frame."""
    return DeviceUser(device, PointTracker)


def _run(name: str, image: Any, device: DeviceChoice, types: tuple[str, ...] = ("uint8",), **keywords: Any) -> Any:
    settings = registry()[name].Settings.parse(keywords)
    pixels = _checked(image, types)
    frame = GreyImage(pixels, 8 * pixels.itemsize)
    return open_stage(device).do(lambda stage: analyse_one(stage, frame, {name: settings}, frozenset([name])))[name]


def _on_device(device: DeviceChoice, work: Callable[[Device | None], NDArray[np.float32]]) -> NDArray[np.float32]:
    return DeviceUser(device, lambda chosen: chosen).do(work)


def _checked(image: Any, types: tuple[str, ...]) -> NDArray[Any]:
    """C-contiguous and in this machine's byte order."""
    if not isinstance(image, np.ndarray) or isinstance(image, np.ma.MaskedArray):
        raise TypeError(f"image must be a plain NumPy array, not {type(image).__name__}")
    if image.ndim != 2:
        hint = "; convert colour with cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)" if image.ndim == 3 else ""
        raise ValueError(f"image must be 2-D, not of shape {image.shape}{hint}")
    if image.dtype.name not in types:
        raise TypeError(f"image must be {' or '.join(types)}, not {image.dtype.name}")
    check_frame_size(image.shape[1], image.shape[0], "image")
    return np.ascontiguousarray(image, image.dtype.newbyteorder("="))


def _model(model: Model) -> HogModel:
    if not isinstance(model, HogModel | str | os.PathLike):
        raise TypeError(f"model must be a HogModel, a built-in name or a path, not {type(model).__name__}")
    return model if isinstance(model, HogModel) else HogModel.load(model)
