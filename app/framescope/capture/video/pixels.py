"""From a decoded picture in any pixel format to upright luma, grey or BGR, without a copy where possible."""

import copy
import functools
import math
import re
import threading
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from framescope.capture.protocol import Picture, ReaderContext
from framescope.capture.video.crop import Crop
from framescope.errors import SourceError

# Formats whose first plane is luma alone, in the low bits.
_PLANAR_LUMA = re.compile(r"(yuv[aj]?4\d\dp|gray|nv)\d*(le|be)?")
# Packed formats: where the first luma sample is, and the distance between two.
_PACKED_LUMA = {"yuyv422": (0, 2), "yvyu422": (0, 2), "uyvy422": (1, 2), "ya8": (0, 2)}
_PACKED_LUMA |= dict.fromkeys(("ya16le", "ya16be"), (0, 2))
_HIGH_BITS_LUMA = re.compile(r"p[024]1\d(le|be)")


class Orientation(NamedTuple):
    """Swap the axes first, then flip."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, pixels: NDArray[Any]) -> NDArray[Any]:
        turned = cv2.transpose(pixels) if self.transpose else pixels
        if self.flip_x or self.flip_y:
            # In place where the memory is ours: touching a second fresh buffer costs ten times the flip.
            axes = -1 if self.flip_x and self.flip_y else int(self.flip_x)
            turned = cv2.flip(turned, axes, dst=turned if self.transpose else None)
        return turned


class Converter:
    """Makes the pictures of one video. `matrix` is the container's display matrix, if the pictures lack it."""

    def __init__(self, name: str, context: ReaderContext, colour: bool, matrix: bytes | None = None) -> None:
        self._name, self._context, self._matrix = name, context, matrix
        self._colour = _ColourConverter() if colour else None
        self._reformatter = VideoReformatter()
        self._seen: tuple[int, ...] = ()
        self.orientation = Orientation()
        self.crop = Crop()

    def for_another_thread(self) -> "Converter":
        """One that converts as this does now."""
        other = copy.copy(self)
        other._reformatter = VideoReformatter()
        return other

    def picture(self, frame: av.VideoFrame, number: int, time: float, luma: NDArray[np.uint8] | None = None) -> Picture:
        """`luma` is for a frame that is on the GPU: its 8-bit luma, downloaded."""
        # Reading side data ties the frame into a reference cycle, so it is done only when something changed.
        if (seen := (frame.rotation, frame.width, frame.height)) != self._seen:
            self._seen, self.orientation = seen, self._orientation_of(frame)
        name = frame.format.name if luma is None else "nv12"
        bits, rgb, grey = _kind_of(name)
        if bits is None:
            raise SourceError(f"{self._name} has pixel format {name}; only integers of up to 16 bits can be read")
        if luma is not None:
            pixels = luma
        elif rgb:
            pixels = self._bgr(frame, bits)
        else:
            pixels = self._luma(frame, name, bits, grey)
        limited = not (rgb or grey or name.startswith("yuvj") or frame.color_range == ColorRange.JPEG)
        colour = None
        if self._colour is not None and not (rgb or grey):
            colour = functools.partial(self._colour.bgr, frame, self.crop, self.orientation)
        if any(self.crop):
            pixels = self.crop.apply(pixels)
            if not pixels.size:
                raise SourceError(f"the crop that {self._name} states leaves nothing of frame {number}")
        return Picture(self.orientation.apply(pixels), number, time, bits, limited, colour=colour)

    def _luma(self, frame: av.VideoFrame, name: str, bits: int, grey: bool) -> NDArray[Any]:
        if _PLANAR_LUMA.fullmatch(name):
            return _samples(frame, 0, bits)
        if name in _PACKED_LUMA:
            return np.ascontiguousarray(_samples(frame, 0, bits, *_PACKED_LUMA[name]))
        if _HIGH_BITS_LUMA.fullmatch(name):
            return np.asarray(_samples(frame, 0, bits) >> (16 - bits))
        planar = ("gray" if grey else "yuv444p") + (f"{bits}le" if bits > 8 else "")
        return _samples(self._reformat(frame, planar), 0, bits)

    def _bgr(self, frame: av.VideoFrame, bits: int) -> NDArray[Any]:
        if not re.fullmatch(r"gbra?p\d*(le|be)?", frame.format.name):
            if bits == 8:
                return self._reformat(frame, "bgr24").to_ndarray()
            frame = self._reformat(frame, f"gbrp{bits}le")
        green, blue, red = (_samples(frame, plane, bits) for plane in range(3))
        return cv2.merge([blue, green, red])

    def _reformat(self, frame: av.VideoFrame, name: str) -> av.VideoFrame:
        try:
            return self._reformatter.reformat(frame, format=name, threads=1)
        except (av.FFmpegError, ValueError):
            raise SourceError(f"{self._name} has pixel format {frame.format.name}, which cannot be read") from None

    def _orientation_of(self, frame: av.VideoFrame) -> Orientation:
        side_data = frame.side_data.get(Type.DISPLAYMATRIX)
        matrix = self._matrix if side_data is None else bytes(side_data)
        if matrix is None:
            return self.orientation  # a matrix in the video stream itself holds until the next one
        # The stored pixel (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        angle = math.degrees(math.atan2(b, a))
        if abs(angle - 90 * round(angle / 90)) > 1:
            self._context.warn(
                f"{self._name} asks to be turned by {angle:.0f}°; the nearest right angle is used",
                once="angle",
                kind="ambiguity",
            )
        return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


class _ColourConverter(threading.local):
    """Shared by a video's frames, since setting up a conversion costs more than running it. Each thread has its own."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def bgr(self, frame: av.VideoFrame, crop: Crop, orientation: Orientation) -> NDArray[np.uint8]:
        try:
            converted = self._reformatter.reformat(frame, format="bgr24", threads=1)
        except av.FFmpegError:  # a matrix that FFmpeg cannot convert from; this picture is only for show
            matrix = Colorspace.ITU709
            converted = self._reformatter.reformat(
                frame, format="bgr24", src_colorspace=matrix, dst_colorspace=matrix, threads=1
            )
        return np.ascontiguousarray(orientation.apply(crop.apply(converted.to_ndarray())))


@functools.cache
def _kind_of(name: str) -> tuple[int | None, bool, bool]:
    """A pixel format's depth, or None if it cannot be read; whether it is RGB; whether it is grey."""
    pixel_format = av.VideoFormat(name)
    components = pixel_format.components
    bits = 16 if pixel_format.is_bayer and "16" in name else max(8, components[0].bits)
    rgb = pixel_format.is_rgb or pixel_format.has_palette or pixel_format.is_bayer
    return None if bits > 16 or re.search(r"f(16|32)|xyz", name) else bits, rgb, not rgb and len(components) < 3


def _samples(frame: av.VideoFrame, index: int, bits: int, first: int = 0, step: int = 1) -> NDArray[Any]:
    """A view of one component of a plane, without the padding of its rows."""
    plane = frame.planes[index]
    dtype = np.dtype(np.uint8 if bits == 8 else ">u2" if frame.format.is_big_endian else "<u2")
    strides = abs(plane.line_size), step * dtype.itemsize
    samples = np.ndarray((frame.height, frame.width), dtype, memoryview(plane), first * dtype.itemsize, strides)
    if plane.line_size < 0:
        samples = samples[::-1]
    return samples if dtype.isnative and samples.flags.aligned else samples.astype(np.uint16)
