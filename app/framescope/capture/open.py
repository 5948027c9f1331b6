"""Decides what a SOURCE means, and opens the reader for it."""

import os
import re
from collections.abc import Iterable
from typing import Any

from framescope.base.messages import redact_url
from framescope.capture.arrays import ArrayReader
from framescope.capture.cameras.reader import CameraReader
from framescope.capture.demo import DemoReader
from framescope.capture.foreign import refuse_foreign
from framescope.capture.images.formats import head_of, is_image, needs_video_reader
from framescope.capture.images.patterns import is_pattern
from framescope.capture.network.stream import StreamReader
from framescope.capture.pipes import is_standard_input
from framescope.capture.protocol import Kind, Reader, ReaderContext, ReadOptions, Source, SourceInfo
from framescope.capture.retime import RetimedReader
from framescope.capture.video import require_pyav
from framescope.capture.video.opencv import OpenCvReader
from framescope.errors import SourceError

AnySource = str | os.PathLike[str] | Iterable[Any] | Source

# Also what is left of a URL when its scheme was forgotten, or pathlib took one of its slashes.
_URL_LIKE = re.compile(r"[\w+.-]{2,}:([/\\]|.*@)", re.DOTALL)


def classify(source: AnySource) -> Kind:
    """The kind of a source, without opening it. A name that fits nothing else is a (missing) file."""
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, Source):
            return source.kind
        if isinstance(source, bytes) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
            raise TypeError(f"source must be a path, a name or an iterable of arrays, not {type(source).__name__}")
        return "arrays"
    name = os.fsdecode(source)
    if os.path.exists(name):
        if re.fullmatch(r"/dev/video\d+", os.path.realpath(name)):
            return "camera"
        return "images" if os.path.isdir(name) or is_image(name) else "file"
    if name == "demo":
        return "demo"
    if name.lower().startswith(("camera:", "genicam:")):
        return "camera"
    if _URL_LIKE.match(name):
        return "stream"
    return "images" if is_pattern(name) else "file"


def is_live(source: AnySource) -> bool:
    """Whether the source sets its own pace, and has no end."""
    return classify(source) in ("camera", "stream")


def describe(source: AnySource, options: ReadOptions) -> SourceInfo:
    """What is known of a source before it is opened."""
    kind = classify(source)
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else kind
    return SourceInfo(redact_url(name) if kind == "stream" else name, kind, options.reader, live=is_live(source))


def open_reader(source: AnySource, options: ReadOptions, context: ReaderContext) -> Reader:
    if options.decoder == "hardware" and (classify(source) not in ("file", "recording") or options.reader == "opencv"):
        raise SourceError("--decoder hardware is only for video files, with the native reader")
    reader = _open(source, options, context)
    if isinstance(source, str | os.PathLike):
        _warn_of_unused_choices(reader.info, options, context)
    if options.retime is None:
        return reader
    if options.fps is not None:
        context.warn("--retime replaces all times, so --fps is not used", once="fps", kind="ignored")
    if reader.info.live:
        reader.close()
        raise SourceError(f"{reader.info.name} is live, and --retime is only for files")
    return RetimedReader(reader, options.retime)


def _warn_of_unused_choices(info: SourceInfo, options: ReadOptions, context: ReaderContext) -> None:
    if options.source.channel is not None and info.kind != "images":
        context.warn(f"{info.name} is no stack or image, so source.channel is not used", kind="ignored")
    if options.source.track is not None and info.kind not in ("images", "file"):
        context.warn(f"{info.name} is no file, so source.track is not used", kind="ignored")


def _open(source: AnySource, options: ReadOptions, context: ReaderContext) -> Reader:
    if not isinstance(source, str | os.PathLike):
        return source.open(options, context) if isinstance(source, Source) else ArrayReader(source, options, context)
    name = os.fsdecode(source)
    match classify(name):
        case "demo":
            return DemoReader(options)
        case "camera":
            return CameraReader(name, options, context)
        case "images" if not needs_video_reader(name):
            from framescope.capture.images.sequence import ImageReader

            return ImageReader(name, options, context)
        case "stream":
            return StreamReader(name, options, context)
    if is_standard_input(name):
        _check_standard_input(options)
    else:
        _check_file(name)
        refuse_foreign(name, head_of(name))
    if options.reader == "opencv":
        if options.source.track is not None:
            raise SourceError("OpenCV cannot choose a track; for source.track, use --reader native")
        return OpenCvReader(name, options, context)
    require_pyav()
    from framescope.capture.video.file import FileReader

    return FileReader(name, options, context)


def _check_standard_input(options: ReadOptions) -> None:
    if os.isatty(0):
        raise SourceError("SOURCE - is standard input, which is a terminal; pipe a video into the command")
    if options.reader == "opencv":
        raise SourceError("OpenCV cannot read standard input; use --reader native")


def _check_file(name: str) -> None:
    """Name the causes that both readers would otherwise report as 'invalid data'."""
    if not os.path.exists(name):
        hint = f"; for a camera, write camera:{name}" if name.isdecimal() else ""
        raise SourceError(f"cannot read '{name}': no such file or folder{hint}")
    if not os.access(name, os.R_OK):
        raise SourceError(f"cannot read {name}: permission denied")
    if os.path.isfile(name) and os.path.getsize(name) == 0:
        raise SourceError(f"{name} is not a video: the file is empty")
