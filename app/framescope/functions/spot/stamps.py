"""The launches that erase stamps, borders and text. See reference/stamps.py."""

import dataclasses

from framescope.opencl.plan import Plan, View
from framescope.opencl.sizes import GROUP_SIZE, divide_up
from framescope.reference.stamps import SEGMENT, SMALLEST_SIDE

_SIDES = _CORNERS = 4


def without_stamps(plan: Plan, view: View) -> View:
    if min(view.width, view.height) < SMALLEST_SIDE:
        return view
    across, down = divide_up(view.width, SEGMENT), divide_up(view.height, SEGMENT)
    segments = max(across, down)
    boxes, depths = plan.scratch(_CORNERS * 16), plan.scratch(_SIDES * segments * 4)
    # With a segment of slack at each end, since vectors are loaded from beside a row.
    erased = plan.scratch((across * view.height + 2) * SEGMENT * plan.format.dtype.itemsize)
    program = plan.program("stamps", PIXEL=view.type_name)
    for_corners, for_segments = plan.items(_CORNERS * GROUP_SIZE), plan.items(_SIDES * segments)
    plan.launch(program, "find_text", for_corners, view=view, boxes=boxes)
    plan.launch(program, "find_stamps", for_segments, view=view, segments=segments, boxes=boxes, depths=depths)
    plan.launch(
        program, "erase_stamps", plan.items(across * down), view=view, segments=segments, depths=depths, erased=erased
    )
    return dataclasses.replace(view, storage=erased, origin=SEGMENT, pitch=across * SEGMENT)
