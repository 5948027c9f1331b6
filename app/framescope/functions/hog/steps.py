"""HOG's two halves on their own, at one scale: an image to blocks, and blocks to hits."""

import numpy as np
from numpy.typing import NDArray

from framescope.base.settings import FunctionSettings
from framescope.functions.hog import launches
from framescope.functions.hog.geometry import HogGeometry, Pair
from framescope.functions.hog.hits import reference_hits
from framescope.functions.hog.launches import Floats
from framescope.functions.hog.layout import PyramidPart, layer_of
from framescope.functions.hog.model import HogModel
from framescope.functions.hog.pyramid import Level
from framescope.opencl.device import Device, device_errors
from framescope.opencl.loaded import LoadedPlan
from framescope.opencl.plan import FrameFormat, Plan
from framescope.reference import hog as reference


def blocks_of(image: NDArray[np.uint8], geometry: HogGeometry, device: Device | None) -> Floats:
    height, width = image.shape
    layer = layer_of(Level(1, width, height), geometry, geometry.block_stride)
    if device is None or not layer.columns * layer.rows:
        return reference.hog_blocks(image, geometry)
    part = PyramidPart(geometry, device.style, device.float_lanes)
    part.add(layer)
    with device_errors(device.name):
        plan = Plan(device, FrameFormat(width, height, image.dtype, 8))
        features = launches.features_of(plan, plan.pixels(FunctionSettings()), part)
        loaded = LoadedPlan(plan)
        loaded.run_once(image)
        floats = np.empty(part.feature_floats, np.float32)
        loaded.read(features.exact, floats)
    return part.unpack(floats)


def hits_in(
    blocks: Floats, model: HogModel, stride: Pair, threshold: float, class_index: int, device: Device | None
) -> Floats:
    geometry = model.geometry
    counts = (blocks.shape[1], blocks.shape[0])
    width, height = ((counts[axis] - 1) * geometry.block_stride[axis] + geometry.block[axis] for axis in (0, 1))
    layer = layer_of(Level(1, width, height), geometry, stride)
    if device is None or not layer.windows:
        return reference_hits(blocks, layer, model, threshold, class_index)
    part = PyramidPart(geometry, device.style, device.float_lanes)
    part.add(layer)
    with device_errors(device.name):
        plan = Plan(device, FrameFormat(1, 1, np.dtype(np.uint8), 8))  # no pixels are read
        hits = launches.hits_output(plan, layer.windows)
        features = launches.Features(plan.constant(part.pack(blocks)))
        launches.launch_score(plan, part, features, model, threshold, class_index, hits)
        LoadedPlan(plan).run_once()
        return launches.read_hits(hits, 0)
