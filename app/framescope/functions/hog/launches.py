"""Declares HOG's kernel launches on a plan."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.functions.hog.layout import Extent, PyramidPart, is_tuned
from framescope.functions.hog.model import HogModel
from framescope.functions.hog.screen import COARSE_STEPS, screen_for
from framescope.opencl.memory import Memory, Output
from framescope.opencl.plan import Argument, Groups, Plan, View
from framescope.opencl.programs import Program
from framescope.opencl.sizes import divide_up

Floats = NDArray[np.float32]

_MOST_MERGED = 1024  # hits; they fill 27 of the 32 KiB of local memory that every device has


class Features(NamedTuple):
    exact: Memory
    coarse: Memory | None = None  # the same in bytes, which the CPU style's tuned kernel also writes


class Workspace(NamedTuple):
    """The memory that the parts of a pyramid use in turn."""

    atlas: Memory
    polar: Memory
    features: Memory
    coarse: Memory | None

    @classmethod
    def for_parts(cls, plan: Plan, parts: list[PyramidPart]) -> "Workspace":
        floats = max(part.feature_floats for part in parts)
        return cls(
            atlas=plan.scratch(max(part.atlas_pixels for part in parts)),
            polar=plan.scratch(max(0 if is_tuned(part.geometry) else 8 * part.atlas_pixels for part in parts)),
            # The detector multiplies padding by zero weights, so it must never hold a NaN left by someone else.
            features=plan.zeros(4 * floats),
            coarse=plan.scratch(floats) if plan.style == "cpu" else None,
        )


def hits_output(plan: Plan, windows: int) -> Output:
    return plan.output(np.int32, 2, zeroed=True, rows=windows + min(windows, _MOST_MERGED), columns=6)


def read_hits(output: Output, place: int) -> Floats:
    """In whatever order the work-groups finished."""
    return output.rows(place, int(output.header(place)[0])).view(np.float32)


def read_merged(output: Output, place: int) -> tuple[Floats, Floats] | None:
    """After `launch_merge`: the hits, and those of them that remain, both in order. None if it declined."""
    count, kept = output.from_headers(place, np.ndarray.tolist)
    if kept < 0:
        return None
    rows = output.rows(place, count + kept).view(np.float32)
    return rows[:count], rows[count:]


def features_of(plan: Plan, view: View, part: PyramidPart) -> Features:
    """Frame to features, in memory of their own, so that several detectors can share them through `plan.shared`."""
    return launch_blocks(plan, view, part, Workspace.for_parts(plan, [part]))


def launch_blocks(plan: Plan, view: View, part: PyramidPart, workspace: Workspace) -> Features:
    """Frame to atlas to features."""
    geometry, (atlas, polar, features, coarse) = part.geometry, workspace
    indices, shares = map(plan.constant, part.taps(view.width, view.height))
    program = plan.program("hog_resize")
    _launch(plan, program, "resize", part, "atlas", view=view, indices=indices, shares=shares, atlas=atlas)

    greys = np.arange(256, dtype=np.float32)
    tones = plan.constant(np.sqrt(greys) if geometry.gamma else greys)
    weights_x = plan.constant(geometry.cell_weights("x"))
    common: dict[str, Argument] = {"weights_x": weights_x, "clip": geometry.clip, "features": features}
    if is_tuned(geometry):
        program = plan.program("hog_blocks", LANES=part.lanes, GAMMA=int(geometry.gamma), COARSE_STEPS=COARSE_STEPS)
        if coarse is not None:
            common["coarse"] = coarse
        _launch(plan, program, "blocks", part, "blocks", atlas=atlas, tones=tones, **common)
        return Features(features, coarse)
    program = plan.program("hog_general", LANES=part.lanes, BINS=geometry.bins)
    _launch(
        plan,
        program,
        "gradients",
        part,
        "atlas",
        "PIXEL_TILE",
        atlas=atlas,
        tones=tones,
        is_signed=geometry.signed,
        polar=polar,
    )
    _launch(
        plan,
        program,
        "blocks",
        part,
        "blocks",
        polar=polar,
        block_width=geometry.block[0],
        block_height=geometry.block[1],
        stride_x=geometry.block_stride[0],
        stride_y=geometry.block_stride[1],
        cell_width=geometry.cell[0],
        cell_height=geometry.cell[1],
        weights_y=plan.constant(geometry.cell_weights("y")),
        **common,
    )
    return Features(features)


def launch_score(
    plan: Plan, part: PyramidPart, features: Features, model: HogModel, threshold: float, class_index: int, hits: Output
) -> None:
    """Features to hits."""
    weights, chunks, chunk = _arranged_weights(model.weights, plan.style)
    columns, rows = model.geometry.window_blocks
    _launch(
        plan,
        plan.program(
            "hog_score", LANES=part.lanes, FEATURES=model.geometry.features, WINDOW_COLUMNS=columns, CHUNK=chunk
        ),
        "score",
        part,
        "windows",
        features=features.exact,
        weights=plan.constant(weights),
        bias=model.bias,
        window_rows=rows,
        chunks=chunks,
        places=plan.constant(part.places()),
        threshold=_float32_at_least(threshold),
        class_index=class_index,
        hits=hits,
        **(_screening(plan, features, model, threshold) if plan.style == "cpu" else {}),
    )


def _screening(plan: Plan, features: Features, model: HogModel, threshold: float) -> dict[str, Argument]:
    """The arguments with which cpu/hog_score.cl screens windows, or does without."""
    screen = screen_for(model, threshold) if features.coarse else None
    if screen is None:
        return {"coarse": None, "coarse_weights": None, "coarse_threshold": 0}
    in_fours = np.ascontiguousarray(screen.weights).view(np.int32)
    weights = plan.constant(_arranged_weights(in_fours, plan.style)[0])
    return {"coarse": features.coarse, "coarse_weights": weights, "coarse_threshold": screen.threshold}


def launch_merge(plan: Plan, share: tuple[float, float], max_overlap: float, hits: Output) -> None:
    """Orders the hits and merges them by the overlap of their middle `share`, unless it declines."""
    program = plan.program("hog_merge", MOST_HITS=_MOST_MERGED)
    plan.launch(
        program, "merge", plan.items(1), share_x=share[0], share_y=share[1], max_overlap=max_overlap, found=hits
    )


def _launch(
    plan: Plan,
    program: Program,
    kernel: str,
    part: PyramidPart,
    over: Extent,
    tile: Literal["TILE", "PIXEL_TILE"] = "TILE",
    /,
    **arguments: Argument | View,
) -> None:
    """Launch a kernel that declares TILES, with a work-group for each tile of the size that its file states."""
    tiles = part.tiles(over, (program.constant(f"{tile}_COLUMNS"), program.constant(f"{tile}_ROWS")))
    groups = Groups((len(tiles),), program.constant("TILE_ITEMS"))
    plan.launch(
        program, kernel, groups, layers=plan.constant(part.layer_table()), tiles=plan.constant(tiles), **arguments
    )


def _arranged_weights(weights: NDArray[Any], style: str) -> tuple[NDArray[Any], int, int]:
    """The weights as hog_score.cl wants them, how many chunks they form, and a chunk's length."""
    weights, longest = (weights, 8) if style == "cpu" else (weights.swapaxes(0, 1), 16)
    chunks = divide_up(len(weights), longest)
    chunk = divide_up(len(weights), chunks)
    padded = np.pad(weights, ((0, chunks * chunk - len(weights)), (0, 0), (0, 0)))
    arranged = padded.reshape(chunks, chunk, *weights.shape[1:]).transpose(0, 2, 3, 1)
    return (arranged if style == "cpu" else np.pad(arranged, [(0, 0)] * 3 + [(0, 16 - chunk)])), chunks, chunk


def _float32_at_least(value: float) -> np.float32:
    """Rounding a threshold down would let through a score that is below it."""
    rounded = np.float32(value)
    return rounded if float(rounded) >= value else np.nextafter(rounded, np.float32(np.inf))
