"""Turns a source into grey frames, on a thread of its own. `protocol.py` says how to add a kind of source."""

from framescope.base.messages import redact
from framescope.capture.frame import Frame
from framescope.capture.open import AnySource, classify, open_reader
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
    "open_reader",
    "redact",
]
