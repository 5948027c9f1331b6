"""Declares HOG's kernel launches on a plan."""

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from framescope.functions.hog.geometry import Pair
from framescope.functions.hog.layout import Placed, PyramidPart, is_tuned
from framescope.functions.hog.model import HogModel
from framescope.opencl.memory import Output
from framescope.opencl.plan import GROUP_SIZE, Argument, Groups, Plan, View, divide_up

Floats = NDArray[np.float32]

_WHOLE_ROW = 1 << 20
_MOST_MERGED = 1024  # hits; they fill 27 of the 32 KiB of local memory that every device has

# For each kernel and style: the tile that a work-group covers, and its items. These match the kernels' own numbers.
_RESIZE = {"gpu": ((128, 32), 256), "cpu": ((_WHOLE_ROW, 32), 1)}
_BLOCKS = {"gpu": ((30, 8), 256), "cpu": ((_WHOLE_ROW, 24), 1)}
_SCORE = {"gpu": ((32, 16), 128), "cpu": ((256, 8), 1)}
_GENERAL_GRADIENTS = ((64, 32), 64)
_GENERAL_BLOCKS = ((32, 2), 64)


class Workspace:
    """The memory that several parts use in turn."""

    def __init__(self, plan: Plan, parts: list[PyramidPart]) -> None:
        self.atlas = plan.scratch(max(part.atlas_pixels for part in parts))
        self.polar = plan.scratch(max(0 if is_tuned(part.geometry) else 8 * part.atlas_pixels for part in parts))
        # The detector multiplies padding by zero weights, so it must never hold a NaN left by someone else.
        self.features = plan.zeros(4 * max(part.feature_floats for part in parts))


def hits_output(plan: Plan, windows: int) -> Output:
    return plan.output(np.int32, 2, zeroed=True, rows=windows + min(windows, _MOST_MERGED), columns=6)


def read_hits(output: Output, slot: int) -> Floats:
    """In whatever order the work-groups finished."""
    return output.rows(slot, int(output.header(slot)[0])).view(np.float32)


def read_merged(output: Output, slot: int) -> tuple[Floats, Floats] | None:
    """After `launch_merge`: the hits, and those of them that remain, both in order. None if it declined."""
    count, kept = output.header(slot).tolist()
    if kept < 0:
        return None
    rows = output.rows(slot, count + kept).view(np.float32)
    return rows[:count], rows[count:]


def launch_blocks(plan: Plan, view: View, part: PyramidPart, workspace: Workspace, features: Argument) -> None:
    """Frame to atlas to features."""
    geometry = part.geometry
    indices, shares = map(plan.constant, part.taps(view.width, view.height))
    tiles = _tiles(plan, part, "atlas", _RESIZE[plan.style])
    plan.launch(plan.program("hog_resize"), "resize", *tiles, *view.arguments, indices, shares, workspace.atlas)

    greys = np.arange(256, dtype=np.float32)
    tones = plan.constant(np.sqrt(greys) if geometry.gamma else greys)
    weights_x, weights_y = (plan.constant(geometry.cell_weights(axis)) for axis in "xy")
    result = (float(geometry.clip), features)
    if is_tuned(geometry):
        tiles = _tiles(plan, part, "blocks", _BLOCKS[plan.style])
        program = plan.program("hog_blocks", LANES=part.lanes, GAMMA=int(geometry.gamma))
        plan.launch(program, "blocks", *tiles, workspace.atlas, tones, weights_x, *result)
        return
    program = plan.program("hog_general", LANES=part.lanes, BINS=geometry.bins)
    tiles = _tiles(plan, part, "atlas", _GENERAL_GRADIENTS)
    plan.launch(program, "gradients", *tiles, workspace.atlas, tones, geometry.signed, workspace.polar)
    tiles = _tiles(plan, part, "blocks", _GENERAL_BLOCKS)
    sizes = (*geometry.block, *geometry.block_stride, *geometry.cell)
    plan.launch(program, "blocks", *tiles, workspace.polar, *sizes, weights_x, weights_y, *result)


def launch_score(
    plan: Plan,
    part: PyramidPart,
    features: cl.Buffer,
    model: HogModel,
    threshold: float,
    class_index: int,
    hits: Output,
) -> None:
    """Features to hits."""
    weights, chunks, chunk = _arranged_weights(model, plan.style)
    columns, rows = model.geometry.window_blocks
    shape = {"LANES": part.lanes, "FEATURES": model.geometry.features, "WINDOW_COLUMNS": columns, "CHUNK": chunk}
    plan.launch(
        plan.program("hog_score", None, **shape),
        "score",
        *_tiles(plan, part, "windows", _SCORE[plan.style]),
        *(features, plan.constant(weights), float(model.bias), rows, chunks),
        *(plan.constant(part.places()), _float32_at_least(threshold), class_index, hits),
    )


def launch_merge(plan: Plan, share: tuple[float, float], max_overlap: float, hits: Output) -> None:
    """Orders the hits and merges them by the overlap of their middle `share`, unless it declines."""
    program = plan.program("hog_merge", MOST_HITS=_MOST_MERGED)
    plan.launch(program, "merge", Groups((1,), GROUP_SIZE), *map(float, (*share, max_overlap)), hits)


def _tiles(plan: Plan, part: PyramidPart, over: str, shape: tuple[Pair, int]) -> tuple[Groups, cl.Buffer, cl.Buffer]:
    """The size of a launch, then what its kernel declares as TILES."""
    across, down = part.geometry.window_blocks

    def extent(layer: Placed) -> Pair:
        return {
            "atlas": (layer.pitch, layer.lines),
            "blocks": (layer.columns, layer.rows),
            "windows": (layer.columns - across + 1, layer.rows - down + 1),
        }[over]

    tiles = part.tiles(extent, shape[0])
    return Groups((len(tiles),), shape[1]), plan.constant(part.layer_table()), plan.constant(tiles)


def _arranged_weights(model: HogModel, style: str) -> tuple[NDArray[np.float32], int, int]:
    """The weights as hog_score.cl wants them, how many chunks they form, and a chunk's length."""
    weights, longest = (model.weights, 8) if style == "cpu" else (model.weights.swapaxes(0, 1), 16)
    chunks = divide_up(len(weights), longest)
    chunk = divide_up(len(weights), chunks)
    padded = np.pad(weights, ((0, chunks * chunk - len(weights)), (0, 0), (0, 0)))
    arranged = padded.reshape(chunks, chunk, *weights.shape[1:]).transpose(0, 2, 3, 1)
    return (arranged if style == "cpu" else np.pad(arranged, [(0, 0)] * 3 + [(0, 16 - chunk)])), chunks, chunk


def _float32_at_least(value: float) -> np.float32:
    """Rounding a threshold down would let through a score that is below it."""
    rounded = np.float32(value)
    return rounded if float(rounded) >= value else np.nextafter(rounded, np.float32(np.inf))
