"""Turns a source into grey frames, on a thread of its own. `reader.py` says how to add a kind of source."""

from framescope.capture.frame import Frame
from framescope.capture.reader import Link, Picture, Reader, ReadOptions, Source, SourceInfo
from framescope.capture.sources import AnySource, classify, open_reader
from framescope.capture.thread import Capture
from framescope.capture.urls import redact

__all__ = [
    "AnySource",
    "Capture",
    "Frame",
    "Link",
    "Picture",
    "ReadOptions",
    "Reader",
    "Source",
    "SourceInfo",
    "classify",
    "open_reader",
    "redact",
]
