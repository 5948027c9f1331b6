"""Video that FFmpeg has no decoder for. Plain 16-bit grey is read all the same; the rest is refused by its code."""

import os
import re
import struct
from typing import BinaryIO

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from framescope.base.limits import check_frame_size
from framescope.capture.video.crop import Crop
from framescope.errors import SourceError

_HEADER_BYTES = 1 << 20
_BAYER = re.compile(r"BY\d+|BYR\d|BA\d\d|(RG|GR|GB|BG)\d+|RGGB|GRBG|GBRG|BGGR|bayr", re.IGNORECASE)
_RAW_CINEMA = re.compile(r"br[a-z]{2}|CRAW|apr[hn]|NRAW")  # Blackmagic, Canon, ProRes RAW, Nikon
# For each kind of container, what leads up to the code of a video track. In AVI that is a BITMAPINFOHEADER.
_AVI_TRACK = re.compile(rb"strh.{4}vids.*?strf.{8}(?P<size>.{8}).{4}(?P<code>.{4})", re.DOTALL)
_MP4_TRACK = re.compile(rb"hdlr.{8}vide.*?stsd.{12}(?P<code>.{4})", re.DOTALL)
_MATROSKA_TRACK = re.compile(rb"\x86[\x80-\xbf](?P<code>V_[A-Z0-9_/.]+)")


def decoder_by_code(name: str, stream: VideoStream) -> tuple[VideoCodecContext, Crop]:
    """A decoder for a 'Y16 ' AVI, with the crop that takes off the padding of its rows. Raises for any other code."""
    track = _find_track(name, stream)
    if track is None:
        hint = "" if os.path.isfile(name) else "; save it as a file, to have the codec named"
        raise SourceError(f"cannot read {name}: there is no decoder for its video codec{hint}")
    code = ascii(track["code"].decode("latin-1"))
    if code == "'Y16 '" and track.re is _AVI_TRACK:
        width, height = struct.unpack("<ii", track["size"])
        return _grey_decoder(name, stream, width, abs(height))
    if _BAYER.fullmatch(code.strip("' ")):
        raise SourceError(
            f"cannot read {name}: it holds a raw Bayer mosaic (code {code}); have the camera's software save it "
            "as colour or grey video, such as RGB24, Y800 or Y16"
        )
    if _RAW_CINEMA.fullmatch(code.strip("'")):
        raise SourceError(
            f"cannot read {name}: it holds raw sensor data (code {code}); export it from the maker's software"
        )
    raise SourceError(
        f"cannot read {name}: there is no decoder for its video codec, {code}; export it in a common codec from "
        "the program that wrote it"
    )


def _grey_decoder(name: str, stream: VideoStream, width: int, height: int) -> tuple[VideoCodecContext, Crop]:
    check_frame_size(width, height, name)
    # Some writers pad each row to a multiple of four bytes.
    padded = width + width % 2
    stored_width = padded if any(entry.size == 2 * padded * height for entry in stream.index_entries[:8]) else width
    codec = av.CodecContext.create("rawvideo", "r")
    codec.width, codec.height, codec.pix_fmt = stored_width, height, "gray16le"
    return codec, Crop(right=stored_width - width)


def _find_track(name: str, stream: VideoStream) -> re.Match[bytes] | None:
    kind = stream.container.format.name.partition(",")[0]
    pattern = {"avi": _AVI_TRACK, "mov": _MP4_TRACK, "matroska": _MATROSKA_TRACK}.get(kind)
    if pattern is None or not os.path.isfile(name):
        return None
    with open(name, "rb") as file:
        if kind == "mov":
            _go_to_index(file)
        header = file.read(_HEADER_BYTES)
    place = [video.index for video in stream.container.streams.video].index(stream.index)
    for _ in range(place + 1):
        track = pattern.search(header)
        if track is None:
            return None
        header = header[track.end() :]
    return track


def _go_to_index(file: BinaryIO) -> None:
    """Skip the boxes of an MP4 that come before its moov box."""
    position = 0
    while len(head := file.read(16)) == 16 and head[4:8] != b"moov":
        length = int.from_bytes(head[:4])
        length = int.from_bytes(head[8:]) if length == 1 else length
        if not 8 <= length < 1 << 60:
            return
        position += length
        file.seek(position)
