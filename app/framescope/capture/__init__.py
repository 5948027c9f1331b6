"""Turns a source into grey frames, on a thread of its own. `protocol.py` says how to add a kind of source."""

from framescope.capture.frame import Frame
from framescope.capture.open import AnySource, classify, is_live, open_reader
from framescope.capture.protocol import Picture, Reader, ReaderContext, ReadOptions, ReadRequest, Source, SourceInfo
from framescope.capture.thread import Capture

__all__ = [
    "AnySource",
    "Capture",
    "Frame",
    "Picture",
    "ReadOptions",
    "ReadRequest",
    "Reader",
    "ReaderContext",
    "Source",
    "SourceInfo",
    "classify",
    "is_live",
    "open_reader",
]
