"""Decides what a SOURCE means, and opens the reader for it."""

import os
import re
from collections.abc import Iterable
from typing import Any

from framescope.capture.arrays import ArrayReader
from framescope.capture.camera import CameraReader
from framescope.capture.demo import DemoReader
from framescope.capture.images import ImageReader, is_pattern, is_still
from framescope.capture.native import require_pyav
from framescope.capture.opencv import OpenCvReader
from framescope.capture.reader import Kind, Link, Reader, ReadOptions, Source, SourceInfo
from framescope.capture.still import is_animated_png
from framescope.capture.stream import StreamReader
from framescope.capture.urls import URL_LIKE, redact_url
from framescope.errors import SourceError

AnySource = str | os.PathLike[str] | Iterable[Any] | Source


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
        return "images" if os.path.isdir(name) or is_still(name) else "file"
    if name == "demo":
        return "demo"
    if name.lower().startswith("camera:"):
        return "camera"
    if URL_LIKE.match(name):
        return "stream"
    return "images" if is_pattern(name) else "file"


def describe(source: AnySource, options: ReadOptions) -> SourceInfo:
    """The little that is known before opening."""
    kind = classify(source)
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else kind
    return SourceInfo(
        redact_url(name) if kind == "stream" else name, kind, options.reader, live=kind in ("camera", "stream")
    )


def open_reader(source: AnySource, options: ReadOptions, link: Link) -> Reader:
    if not isinstance(source, str | os.PathLike):
        return source.open(options, link) if isinstance(source, Source) else ArrayReader(source, options)
    name = os.fsdecode(source)
    match classify(name):
        case "demo":
            return DemoReader(options)
        case "camera":
            return CameraReader(name, options, link)
        case "images" if not is_animated_png(name):
            return ImageReader(name, options, link)
        case "stream":
            return StreamReader(name, options, link)
    _check_file(name)
    if options.reader == "opencv":
        return OpenCvReader(name, options, link)
    require_pyav()
    from framescope.capture.native.file import FileReader

    return FileReader(name, options, link)


def _check_file(name: str) -> None:
    """The causes that both readers would otherwise report as 'invalid data'."""
    if not os.path.exists(name):
        hint = f"; for a camera, write camera:{name}" if name.isdecimal() else ""
        raise SourceError(f"cannot read '{name}': no such file or folder{hint}")
    if not os.access(name, os.R_OK):
        raise SourceError(f"cannot read {name}: permission denied")
    if os.path.isfile(name) and os.path.getsize(name) == 0:
        raise SourceError(f"{name} is not a video: the file is empty")
