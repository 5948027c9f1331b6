"""Opens a video file, or says why it is none."""

import os
import re
import warnings
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from framescope.base.limits import check_frame_size
from framescope.capture.foreign import headerless_cause
from framescope.capture.pipes import is_pipe, is_standard_input
from framescope.errors import SourceError

_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg renders text files as video
_OPTIONS = {
    "protocol_whitelist": "file,crypto,data",  # a playlist or session description must not reach the network
    "pattern_type": "none",  # a % in the name is just a character
    "live_start_index": "0",  # a playlist without an end mark is still read whole, and not waited on
    "m3u8_hold_counters": "2",
}
# Before the first picture, FFmpeg would otherwise wait for five seconds of video, or a megabyte of bare MJPEG.
_PIPE_OPTIONS = {"analyzeduration": "500000", "formatprobesize": "32768"}
# These have readers of their own, which need a file. FFmpeg would stretch the counts, or give only the first page.
_STACK_FORMATS = {"tiff_pipe": "TIFF", "fits": "FITS", "ser": "SER", "cine": "Phantom cine"}


def open_input(url: str, **arguments: Any) -> InputContainer:
    """`av.open`, accepting tags that are not UTF-8. PyAV 18 must be told to; 19 does so, and has no such argument."""
    if int(av.__version__.split(".")[0]) < 19:
        arguments["metadata_errors"] = "replace"
    # The format is not known yet, so options for several are given. PyAV 19 warns of those that are left over.
    warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)
    return cast(InputContainer, av.open(url, **arguments))


def open_video(name: str, track: int | None = None) -> tuple[InputContainer, VideoStream]:
    """The stream's `codec_context` is None if FFmpeg has no decoder for it."""
    # The prefix keeps a colon in the name from being taken for a protocol.
    url, options = "file:" + os.path.abspath(name), dict(_OPTIONS)
    if is_standard_input(name):
        url = "fd:"
        options["protocol_whitelist"] += ",fd"
    if is_pipe(name):
        options |= _PIPE_OPTIONS
    try:
        container = open_input(url, container_options=options)
    except av.FFmpegError as error:
        raise SourceError(f"cannot read {name}: {_cause(name) or f'it is not a video ({error.strerror})'}") from None
    try:
        return container, _choose_stream(container, name, track)
    except BaseException:
        container.close()
        raise


def moving_streams(container: InputContainer) -> list[VideoStream]:
    """The video streams that are not cover art or chapter thumbnails."""
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def _choose_stream(container: InputContainer, name: str, track: int | None) -> VideoStream:
    if not os.path.isfile(name) and (kind := _STACK_FORMATS.get(container.format.name)):
        raise SourceError(f"cannot read {name}: {kind} cannot be read through a pipe; give the name of the file")
    streams = moving_streams(container)
    if not streams:
        if container.streams.audio:
            cause = "it holds only audio" + (" and a cover picture" if container.streams.video else "")
        else:
            cause = _cause(name) or "it has no video stream"
        raise SourceError(f"{name} is not a video: {cause}")
    if track is not None and track >= len(streams):
        has = "only track 0" if len(streams) == 1 else f"tracks 0 to {len(streams) - 1}"
        raise SourceError(f"source.track is {track}, but {name} has {has}")
    default = next((stream for stream in streams if stream.disposition & Disposition.default), None)
    # The tiles of a HEIF photo are streams of their own, beside its thumbnail. None of them is then the default.
    tiles = [stream for stream in streams if stream.disposition & Disposition.dependent]
    if tiles and container.format.name.startswith("mov") and (default is None or default in tiles):
        raise SourceError(
            f"cannot read {name}: it is a HEIC or AVIF photo made of tiles, which framescope cannot join; convert "
            "it to PNG or JPEG, for example with heif-convert"
        )
    stream = (default or streams[0]) if track is None else streams[track]
    codec = stream.codec_context
    if codec is None:
        return stream
    if codec.name in _TEXT_CODECS:
        raise SourceError(f"{name} is not a video: it holds text")
    if codec.name == "rawvideo" and not codec.width and headerless_cause(name):
        raise SourceError(f"cannot read {name}: {headerless_cause(name)}")
    if codec.width or codec.height:
        check_frame_size(codec.width, codec.height, name)
    return stream


def _cause(name: str) -> str | None:
    """FFmpeg says 'invalid data' of everything, so look at how the file starts."""
    if not os.path.isfile(name):
        return None
    try:
        with open(name, "rb") as file:
            head = file.read(4096)
    except OSError as error:
        return error.strerror
    if head[4:8] == b"ftyp" and re.search(rb"mif1|heic|avif", head[8:64]):
        return "it is a HEIC or AVIF photo that is cut short, or of a kind that FFmpeg does not read"
    if head[4:8] in (b"ftyp", b"mdat", b"moov", b"wide", b"free"):
        return "its index (the moov box) is missing or broken, as when a recording or a copy was cut short"
    if head.removeprefix(b"\xef\xbb\xbf").startswith((b"#EXTM3U", b"v=0", b"ffconcat")) or b"<MPD" in head:
        return "it lists no readable local video, and a file is never followed to the network; give the URL itself"
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not a video; run git lfs pull"
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or all(byte >= 32 or byte in b"\t\n\r" for byte in head):
        return "it holds text, not a video"
    return headerless_cause(name)
