"""Tracking on its own, outside the stage: any points, from one image to another."""

import threading
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from framescope.base.settings import FunctionSettings
from framescope.functions.flow import launches
from framescope.functions.flow.settings import FlowSettings
from framescope.opencl.device import Device, device_errors
from framescope.opencl.loaded import LoadedPlan
from framescope.opencl.plan import FrameFormat, Plan
from framescope.opencl.sizes import SLACK, round_up
from framescope.reference import flow as reference
from framescope.reference.flow import ONE_PIXEL, Image, Integers

_ROOM_STEP = 256  # a plan has room for a multiple of this many points, so that it outlasts the loss of a few


@dataclass(frozen=True, eq=False)
class TrackedPoints:
    points: NDArray[np.float64]  # x, y in the second image. For a point that was not found, this is only a guess
    found: NDArray[np.bool_]


class PointTracker:
    """Follows points on a device or the reference. It keeps its last plan, which costs more to make than to run."""

    def __init__(self, device: Device | None) -> None:
        self._device = device
        self._plan: _TrackingPlan | None = None
        self._lock = threading.Lock()

    def track(self, before: Image, after: Image, points: NDArray[np.float64], settings: FlowSettings) -> TrackedPoints:
        """The images have one size, and `points` is rows of x, y."""
        height, width = before.shape
        is_inside = ((points >= -0.5) & (points <= (width - 0.5, height - 0.5))).all(axis=1)
        starts = np.rint(points[is_inside] * ONE_PIXEL).astype(np.int64)
        ends, found = points.copy(), np.zeros(len(points), bool)
        if len(starts):
            tracks = self._tracks(before, after, starts, settings)
            ends[is_inside] += (tracks[:, 2:4] - tracks[:, :2]) / ONE_PIXEL
            found[is_inside] = tracks[:, 4]
        return TrackedPoints(ends, found)

    def _tracks(self, before: Image, after: Image, starts: Integers, settings: FlowSettings) -> NDArray[np.int32]:
        if self._device is None:
            return reference.track(before, after, starts, settings.levels, settings.tolerance_in_subpixels)
        format = FrameFormat(before.shape[1], before.shape[0], before.dtype, 8)
        request = (format, round_up(len(starts), _ROOM_STEP), settings)
        with device_errors(self._device.name), self._lock:
            plan, self._plan = self._plan, None  # one that fails is not kept
            if plan is None or plan.request != request:
                plan = _TrackingPlan(self._device, *request, earlier=plan)
            tracks = plan.run(before, after, starts)
            self._plan = plan
        return tracks


class _TrackingPlan:
    def __init__(
        self, device: Device, format: FrameFormat, room: int, settings: FlowSettings, earlier: "_TrackingPlan | None"
    ) -> None:
        self.request = (format, room, settings)
        self._room = room
        plan = Plan(device, format)
        self._before = plan.scratch(format.width * format.height + SLACK)
        self._starts = plan.scratch(room * launches.POINT_BYTES)
        after = plan.pixels(FunctionSettings())
        layout = launches.PyramidLayout(plan, format.width, format.height, settings.levels)
        first, second = plan.scratch(layout.nbytes), plan.scratch(layout.nbytes)
        launches.build_pyramid(plan, replace(after, storage=self._before, origin=0), layout, first)
        launches.build_pyramid(plan, after, layout, second)
        self._tracks = launches.track(
            plan,
            layout,
            room,
            settings.tolerance_in_subpixels,
            pyramid_before=first,
            pyramid=second,
            points_before=self._starts,
            points=self._starts,
        )
        self._loaded: LoadedPlan = LoadedPlan(plan, earlier=earlier._loaded if earlier else None)

    def run(self, before: Image, after: Image, starts: Integers) -> NDArray[np.int32]:
        padded = np.zeros((self._room, 2), np.int32)
        padded[: len(starts)] = starts + ONE_PIXEL  # see read_point in kernels/flow.h
        self._loaded.write(self._starts, padded)
        self._loaded.write(self._before, before)
        self._loaded.run_once(after)
        return self._tracks.header(0).reshape(-1, launches.TRACK_COLUMNS)[: len(starts)]
