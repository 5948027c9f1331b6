"""The kernels' part of a plan: the pyramid, the choice of corners, and the tracking."""

from dataclasses import replace

import numpy as np

from framescope.functions.fast import CornerMarks
from framescope.opencl.memory import Memory, Output
from framescope.opencl.plan import Groups, Plan, View
from framescope.opencl.sizes import divide_up, round_up
from framescope.reference.flow import ONE_PIXEL, level_sizes

POINT_BYTES = 8  # x and y as ints, in 1 / ONE_PIXEL of a pixel
TRACK_COLUMNS = 9  # x0, y0, x1, y1, found, and the four drifts of kernels/flow.h


class PyramidLayout:
    """Where the levels of a pyramid lie in its memory. See kernels/flow_levels.h."""

    def __init__(self, plan: Plan, width: int, height: int, most_levels: int) -> None:
        margin = plan.program("flow_pyramid").constant("MARGIN")
        self.sizes = level_sizes(width, height, most_levels)
        self.nbytes = 0
        rows = []
        for level_width, level_height in self.sizes:
            pitch = round_up(level_width + 2 * margin, 64)
            rows.append((self.nbytes + margin, pitch, level_width, level_height))
            self.nbytes += pitch * level_height
        self.table = plan.constant(np.array(rows, np.int32))


def build_pyramid(plan: Plan, view: View, layout: PyramidLayout, pyramid: Memory) -> None:
    program = plan.program("flow_pyramid")
    plan.launch(program, "copy_level", plan.tiles(view), view=view, pyramid=pyramid, levels=layout.table)
    for index, (width, height) in enumerate(layout.sizes[1:], start=1):
        tiles = plan.tiles(replace(view, width=width, height=height))
        plan.launch(program, "halve_level", tiles, pyramid=pyramid, levels=layout.table, index=index)


def choose_corners(
    plan: Plan, view: View, marks: CornerMarks, grid: tuple[int, int], per_cell: int, points: Memory
) -> None:
    columns, rows = grid
    plan.launch(
        plan.program("flow_corners"),
        "choose_corners",
        plan.groups(columns * rows),
        view=view,
        marks=marks.plane,
        marks_pitch=marks.pitch,
        grid_columns=columns,
        grid_rows=rows,
        per_cell=per_cell,
        one_pixel=ONE_PIXEL,
        points=points,
    )


def track(plan: Plan, layout: PyramidLayout, count: int, tolerance: int, **memory: Memory) -> Output:
    """Follow `count` points from the frame before. The output's header has TRACK_COLUMNS values for each.

    `memory` is `pyramid` and `points`, and unless those are remembered, `pyramid_before` and `points_before` too.
    """
    program = plan.program("flow_track")
    tracks = plan.output(np.int32, count * TRACK_COLUMNS)
    plan.launch(
        program,
        "track_points",
        Groups((divide_up(count, program.constant("POINTS_PER_GROUP")),), program.constant("ITEMS")),
        levels=layout.table,
        level_count=len(layout.sizes),
        count=count,
        tolerance=tolerance,
        tracks=tracks,
        **memory,
    )
    return tracks
