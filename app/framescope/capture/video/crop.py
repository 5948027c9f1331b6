"""The crop that a container states: a clean aperture in MP4, QuickTime and HEIF, or PixelCrop in Matroska."""

import io
import struct
from typing import Any, NamedTuple

import av
from av.video.stream import VideoStream
from numpy.typing import NDArray

_PATH_TO_CROP = {0x18538067, 0x1654AE6B, 0xAE, 0xE0}  # Matroska's Segment, Tracks, TrackEntry and Video
_SIDES = {0x54BB: "top", 0x54AA: "bottom", 0x54CC: "left", 0x54DD: "right"}


class Crop(NamedTuple):
    """Pixels to take off each side of the stored picture, before it is turned."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0

    def apply(self, pixels: NDArray[Any]) -> NDArray[Any]:
        height, width = pixels.shape[:2]
        return pixels[self.top : max(height - self.bottom, 0), self.left : max(width - self.right, 0)]


def stated_crop(stream: VideoStream) -> Crop:
    """FFmpeg reads the crop but leaves it to the caller, and PyAV does not show it.

    PyAV does copy it to a new stream. So an empty file is written to memory, and its header is read. That works for a
    pipe too. Between them, Matroska and QuickTime hold nearly all codecs.
    """
    if not stream.container.format.name.startswith(("mov", "matroska")):
        return Crop()
    if header := _empty_copy(stream, "matroska", {"allow_raw_vfw": "1", "live": "1"}):
        return _pixel_crop(header)
    header = _empty_copy(stream, "mov", {"movflags": "empty_moov"})
    return _clean_aperture(header, stream.codec_context.width, stream.codec_context.height)


def _empty_copy(stream: VideoStream, kind: str, options: dict[str, str]) -> bytes:
    """No bytes if this kind of container cannot hold the codec."""
    header = io.BytesIO()
    try:
        with av.open(header, "w", kind, container_options=options) as copy:
            copy.add_stream_from_template(stream, opaque=True)
            copy.start_encoding()
    except (av.FFmpegError, ValueError):
        return b""
    return header.getvalue()


def _clean_aperture(quicktime: bytes, width: int, height: int) -> Crop:
    """The box holds four fractions: the width and height that stay, and how far their centre is right and down."""
    _, found, box = quicktime.partition(b"\0\0\0\x28clap")
    if not found:
        return Crop()
    kept_width, kept_height, right, down = (above / below for above, below in struct.iter_unpack(">iI", box[:32]))
    left, top = round((width - kept_width) / 2 + right), round((height - kept_height) / 2 + down)
    return Crop(top, height - top - round(kept_height), left, width - left - round(kept_width))


def _pixel_crop(matroska: bytes) -> Crop:
    sides, position = {}, 0
    while position < len(matroska):
        # An element is its id, its length and its value. The first two show their own length by leading zero bits.
        length_at = position + 9 - matroska[position].bit_length()
        value_at = length_at + 9 - matroska[length_at].bit_length()
        element = int.from_bytes(matroska[position:length_at])
        length = int.from_bytes(matroska[length_at:value_at]) & ((1 << 7 * (value_at - length_at)) - 1)
        if element in _SIDES:
            sides[_SIDES[element]] = int.from_bytes(matroska[value_at : value_at + length])
        position = value_at if element in _PATH_TO_CROP else value_at + length
    return Crop(**sides)
