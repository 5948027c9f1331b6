"""Per-pixel views of a frame for the window: display levels, gradients, zebra stripes, waveform, colour histograms.

They are made for displayed frames only, on queues of their own, and change no result.
"""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.base.settings import FunctionSettings
from framescope.functions.measures.exposure import CLIPPED_WITHIN
from framescope.functions.sobel import launch_sobel
from framescope.opencl.device import Device, device_errors
from framescope.opencl.device_image import DeviceImage
from framescope.opencl.devices import DeviceChoice, DeviceUser
from framescope.opencl.loaded import LoadedPlan
from framescope.opencl.memory import Memory, Output
from framescope.opencl.plan import FrameFormat, Groups, Plan
from framescope.opencl.sizes import GROUP_SIZE, divide_up
from framescope.reference import display as reference

MODES = ("picture", "peaking", "magnitude", "x", "y")
WAVEFORM_COLUMNS = 256
COLOUR_MAPS = {
    "grey": None,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "inferno": cv2.COLORMAP_INFERNO,
    "turbo": cv2.COLORMAP_TURBO,
}
CHROMA_BINS = 128

_MOST_SAMPLES = 1 << 17  # pixels that stand for a frame in automatic levels and in the vectorscope
_PERCENTILES = (0.1, 99.9)  # so that a few hot or dead pixels do not set the levels

_WHOLE_FRAME = FunctionSettings()

Colour = NDArray[np.uint8] | None


@dataclass(frozen=True)
class DisplayOptions:
    mode: str = "picture"
    in_colour: bool = True
    levels: tuple[int, int] | None = None  # the values shown as black and as white; None: the whole range
    peaking: int = 80  # the least height of a marked edge, in 8-bit levels
    zebra: bool = False
    waveform: bool = False
    colour_counts: bool = False
    colour_map: str = "grey"  # for a picture that is not in colour


@dataclass(frozen=True)
class Rendered:
    pixels: NDArray[np.uint8]  # rows of blue, green, red, 255
    waveform: NDArray[np.uint32] | None = None  # for each strip, the count of each value of the top eight bits
    colour_counts: NDArray[np.int64] | None = None  # red, green, blue


@dataclass(frozen=True)
class _Work:
    """What decides a plan. The rest of a view only changes the kernels' knobs."""

    format: FrameFormat
    mode: str | None  # None: the picture is the frame as it is
    in_colour: bool
    waveform: bool
    colour_counts: bool


def automatic_levels(image: NDArray[Any]) -> tuple[int, int]:
    """The values to show as black and as white."""
    low, high = np.percentile(_sample(image), _PERCENTILES, method="nearest").tolist()
    return int(low), int(high if high > low else image.max())  # a tiny spot on a plain ground must still show


def chroma_counts(colour: NDArray[np.uint8]) -> NDArray[np.int64]:
    """How often each pair of red and blue colour differences (BT.601) occurs, in a sample of the picture."""
    bins = cv2.cvtColor(np.ascontiguousarray(_sample(colour)), cv2.COLOR_BGR2YCrCb).astype(np.int64) // (
        256 // CHROMA_BINS
    )
    places = bins[..., 1] * CHROMA_BINS + bins[..., 2]
    return np.bincount(places.ravel(), minlength=CHROMA_BINS**2).reshape(CHROMA_BINS, CHROMA_BINS)


def _sample(image: NDArray[Any]) -> NDArray[Any]:
    step = math.ceil(math.sqrt(image.shape[0] * image.shape[1] / _MOST_SAMPLES))
    return image[::step, ::step]


@functools.cache
def palette_of(colour_map: str) -> NDArray[np.uint8]:
    """The blue, green, red and 255 that stand for each of 256 levels."""
    ramp, code = np.arange(256, dtype=np.uint8)[None], COLOUR_MAPS[colour_map]
    colours = cv2.cvtColor(ramp, cv2.COLOR_GRAY2BGR) if code is None else cv2.applyColorMap(ramp, code)
    return np.asarray(cv2.cvtColor(colours, cv2.COLOR_BGR2BGRA)[0], np.uint8)


class Display:
    """Renders frames. One thread uses it."""

    def __init__(self, device: DeviceChoice) -> None:
        self._user = DeviceUser(device, _DeviceDisplay)

    def render(
        self, image: NDArray[Any], bits: int, colour: Colour, view: DisplayOptions, on_device: DeviceImage | None = None
    ) -> Rendered:
        """`colour` is the same frame in 8-bit BGR, if the source has colour. `on_device` spares uploading `image`."""
        return self._user.do(lambda viewer: viewer.render(image, bits, colour, view, on_device))


class _DeviceDisplay:
    def __init__(self, device: Device | None) -> None:
        self._device = device
        self._planned: _Planned | None = None

    def render(
        self, image: NDArray[Any], bits: int, colour: Colour, view: DisplayOptions, on_device: DeviceImage | None
    ) -> Rendered:
        top, (height, width) = (1 << bits) - 1, image.shape
        in_colour = view.in_colour and colour is not None
        low, high = view.levels or (0, top)
        if not 0 <= low < high <= top:
            raise ValueError(f"levels must be two rising values from 0 to {top}, not {view.levels}")
        if in_colour:
            low = min(low >> (bits - 8), 254)
            high = max(high >> (bits - 8), low + 1)
        margin = int(CLIPPED_WITHIN * top)
        zebra = (margin, top - margin) if view.zebra else (-1, top + 1)
        as_it_is = (
            view.mode == "picture"
            and not view.zebra
            and (low, high) == (0, 255)
            and (in_colour or (bits == 8 and view.colour_map == "grey"))
        )
        palette = palette_of(view.colour_map)
        work = _Work(
            FrameFormat(width, height, image.dtype, bits),
            None if as_it_is else view.mode,
            in_colour and not as_it_is,
            view.waveform,
            view.colour_counts and colour is not None,
        )

        rendered = Rendered(np.empty(0, np.uint8))
        if self._device is None:
            rendered = _by_reference(work, image, colour, (low, high), view.peaking, zebra, palette)
        elif work.mode or work.waveform or work.colour_counts:
            knobs = np.array([low, high, reference.levels_gain(low, high), view.peaking**2, *zebra], np.int32)
            with device_errors(self._device.name):
                if self._planned is None or self._planned.work != work:
                    self._planned = None  # its buffers go first
                    self._planned = _Planned(self._device, work)
                # The analysis may have had to move on to another device.
                here = on_device is not None and on_device.buffer.context == self._device.compute.context
                rendered = self._planned.run(on_device if on_device and here else image, colour, knobs, palette)
        if as_it_is:
            plain, code = (colour, cv2.COLOR_BGR2BGRA) if in_colour else (image, cv2.COLOR_GRAY2BGRA)
            return replace(rendered, pixels=np.asarray(cv2.cvtColor(np.asarray(plain), code), np.uint8))
        return rendered


def _by_reference(
    work: _Work,
    image: NDArray[Any],
    colour: Colour,
    levels: tuple[int, int],
    peaking: int,
    zebra: tuple[int, int],
    palette: NDArray[np.uint8],
) -> Rendered:
    bits, shown = work.format.bits, colour if work.in_colour else None
    return Rendered(
        reference.picture(image, bits, shown, work.mode, levels, peaking, zebra, palette)
        if work.mode
        else np.empty(0, np.uint8),
        reference.waveform(image, bits, min(WAVEFORM_COLUMNS, work.format.width)) if work.waveform else None,
        reference.colour_counts(colour) if work.colour_counts and colour is not None else None,
    )


class _Planned:
    def __init__(self, device: Device, work: _Work) -> None:
        self.work = work
        width, height = work.format.width, work.format.height
        plan = Plan(device, work.format)
        self._colour = plan.scratch(3 * width * height) if work.in_colour or work.colour_counts else None
        self._knobs = plan.scratch(6 * 4)
        self._palette = plan.scratch(256 * 4)
        self._picture: Output | None = None
        self._waveform: Output | None = None
        self._counts: Output | None = None
        view = plan.pixels(_WHOLE_FRAME)
        program = plan.program("views", PIXEL=view.type_name)

        if work.mode is not None:
            gx, gy = _gradients(plan) if work.mode != "picture" else (None, None)
            run, items = (width, 1) if plan.style == "cpu" else (1, GROUP_SIZE)
            groups = Groups((divide_up(width, run * items), height), items)
            self._picture = plan.output(np.uint32, width * height)
            plan.launch(
                program,
                "picture",
                groups,
                view=view,
                colour=self._colour,
                gx=gx,
                gy=gy,
                knobs_at=self._knobs,
                palette=self._palette,
                has_colour=work.in_colour,
                mode=MODES.index(work.mode),
                run=run,
                out=self._picture,
            )
        if work.waveform:
            strips = Groups((min(WAVEFORM_COLUMNS, width),), 1)
            self._waveform = plan.output(np.uint32, 256 * strips.count, zeroed=True)
            plan.launch(program, "waveform", strips, view=view, shift=plan.bits - 8, counts=self._waveform)
        if work.colour_counts:
            bands = Groups((min(16 if plan.style == "cpu" else 512, height),), 1)
            self._counts = plan.output(np.uint32, 3 * 256 * bands.count, zeroed=True)
            plan.launch(program, "colour_counts", bands, view=view, colour=self._colour, counts=self._counts)
        self._loaded = LoadedPlan(plan)

    def run(
        self, image: NDArray[Any] | DeviceImage, colour: Colour, knobs: NDArray[np.int32], palette: NDArray[np.uint8]
    ) -> Rendered:
        self._loaded.write(self._knobs, knobs)
        self._loaded.write(self._palette, palette)
        if self._colour is not None and colour is not None:
            self._loaded.write(self._colour, colour)
        self._loaded.run_once(image)
        pixels: NDArray[np.uint8] = np.empty(0, np.uint8)
        if self._picture:
            pixels = self._picture.header(0).view(np.uint8).reshape(self.work.format.height, -1, 4)
        return Rendered(
            pixels,
            self._waveform.header(0).reshape(-1, 256) if self._waveform else None,
            self._counts.header(0).reshape(-1, 3, 256).sum(0, dtype=np.int64) if self._counts else None,
        )


def _gradients(plan: Plan) -> tuple[Memory, Memory]:
    """From the kernel that the analysis uses, with both axes and a replicated border."""
    view = plan.pixels8(_WHOLE_FRAME)
    gx, gy = (plan.scratch(4 * view.width * view.height) for _ in "xy")
    launch_sobel(plan, view, plan.scratch(8 * plan.tiles(view).count), gx, gy)
    return gx, gy
