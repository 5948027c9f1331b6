"""What the capture thread and a reader agree on.

Anything with a `kind` and an `open` method is a source:

    class Stored:
        kind = "recording"

        def open(self, options: ReadOptions, context: ReaderContext) -> Reader: ...

The capture thread calls `open`, reads `info`, iterates over `pictures()` once, and calls `close`, even after an
error. No other thread touches the reader. An exception from any of them reaches the pipeline's caller unchanged.

A reader that can seek starts at `options.frames[0]`. One that cannot starts at 0, and the capture thread skips the
pictures before the range. It also ends the range, keeps to `options.duration`, makes the grey image and, for a live
source, drops and renumbers. To wrap another source, call `open_reader(source, options, context)` in your `open`.
"""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from queue import Empty, SimpleQueue
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from framescope.base.notices import Notice, NoticeKind
from framescope.base.words import counted, nearest
from framescope.capture.cameras.abilities import CameraAbilities
from framescope.capture.pool import Allocate, Loan
from framescope.capture.settings import CameraSettings, SourceSettings, StreamSettings
from framescope.errors import SettingsError, SourceError

Kind = Literal["file", "images", "camera", "stream", "demo", "arrays", "recording"]
SourceState = Literal["opening", "running", "lost", "ended"]
Colour = Callable[[], NDArray[np.uint8]]

READERS = ("auto", "opencv", "native")
DECODERS = ("auto", "software", "hardware")
DEFAULT_FPS = 25.0  # for a source without times


@dataclass(frozen=True)
class ReadRequest:
    """The user's choices on how to read a source. Each field is a keyword of `Pipeline.run`.

    Whatever lies between a command and the pipeline passes this on whole, so it need not know of a new option.
    """

    reader: str = "auto"
    frames: tuple[int, int | None] = (0, None)  # the second is excluded; numbers and times stay the source's
    fps: float | None = None  # for a source without times
    duration: float | None = None  # seconds after the first delivered frame
    decoder_threads: int | None = None  # damaged input decodes differently with another number
    retime: float | None = None  # frames a second, in place of the source's own times
    decoder: str = "auto"  # for video files; "hardware" is used or refused

    def __post_init__(self) -> None:
        if self.reader not in READERS:
            raise SettingsError(f"unknown reader {self.reader!r}; {nearest(str(self.reader), READERS)}")
        if self.decoder not in DECODERS:
            raise SettingsError(f"unknown decoder {self.decoder!r}; {nearest(str(self.decoder), DECODERS)}")
        if not _is_range(self.frames):
            raise SettingsError(f"frames must be (A, B) with 0 <= A < B, or (A, None), not {self.frames!r}")
        for name in ("fps", "retime", "duration", "decoder_threads"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise SettingsError(f"{name} must be a number above 0, not {value!r}")

    def keywords(self) -> dict[str, Any]:
        """The request as keyword arguments for `Pipeline.run`."""
        return {option.name: getattr(self, option.name) for option in fields(ReadRequest)}


@dataclass(frozen=True)
class ReadOptions(ReadRequest):
    """All that a reader is told: the user's request, the settings, and what each frame must carry."""

    source: SourceSettings = field(default_factory=SourceSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    stream: StreamSettings = field(default_factory=StreamSettings)
    colour: bool = False  # fill in Frame.colour
    on_gpu: bool = False  # a GPU analyses the frames, so reading is likely to be the limit


def _is_range(frames: object) -> bool:
    match frames:
        case (Integral() as start, None):
            return int(start) >= 0
        case (Integral() as start, Integral() as stop):
            return 0 <= int(start) < int(stop)
    return False


@dataclass(frozen=True)
class SourceInfo:
    """What is known of an open source."""

    name: str  # safe to show and store: a password is redacted
    kind: Kind
    reader: str  # "opencv" or "native": passing it as ReadOptions.reader gives the same pixels again
    live: bool = False
    seekable: bool = False
    fps: float | None = None
    frame_count: int | None = None  # a hint for progress bars; headers are often wrong
    pixel_aspect: float = 1.0  # a pixel's width over its height, in the upright frame
    decoder_threads: int | None = None
    stretched: bool = False  # limited-range luma is being stretched to the full range
    camera: Mapping[str, Any] = field(default_factory=dict)  # what the camera says it is set to
    abilities: CameraAbilities | None = None  # a camera's modes and controls
    own_times: bool = False  # images: they or their names state their times, so `fps` is only the usual rate
    retime: float | None = None  # the rate that has replaced the source's own times
    hdr: bool = False  # its greys are on the PQ or HLG scale
    timecode: str | None = None  # of the first frame, if the file states it
    decoder: str | None = None  # what has decoded a video file, such as "hardware, 14 in parallel"


@dataclass(slots=True)
class Picture:
    """One upright picture as a reader hands it over."""

    # Grey (height, width) or BGR (height, width, 3), uint8 or uint16, in any layout. It is copied before the next
    # picture is asked for, so its memory may be reused.
    pixels: NDArray[Any]
    number: int
    time: float
    bits: int | None = None  # None: all that the dtype holds
    limited: bool = False  # limited-range luma
    dropped: int = 0
    captured: float | None = None
    colour: Colour | None = None  # gives upright 8-bit BGR, in any thread, at any later time; BGR pixels need none
    file: str | None = None  # the image's name, in a sequence
    # Set if `pixels` are lent, not copied. They are then grey, C-contiguous, and from the context's `allocate`.
    loan: Loan | None = None
    is_kept: bool = False  # the memory of `pixels` is never used again, so a CPU can analyse them where they are


class ReaderContext:
    """What a reader shares with its capture: notices for the user, the camera's settings, and whether to stop."""

    def __init__(self, camera: CameraSettings | None = None) -> None:
        self.stopped = False  # a reader checks this in any long loop that yields nothing, and returns
        self.camera = camera or CameraSettings()  # replaced when the user changes it
        self.lost = False  # set by a live reader from when it reports a loss until the next picture
        self.interrupt: Callable[[], None] | None = None  # set by a reader to end a blocked read; must not block
        self.allocate: Allocate = lambda nbytes: np.empty(nbytes, np.uint8)  # memory that is quick to upload
        self._notices: deque[Notice] = deque()
        self._topics: set[str] = set()
        self._wake: SimpleQueue[None] = SimpleQueue()

    def warn(
        self, message: str, once: str | None = None, *, kind: NoticeKind = "other", frame: int | None = None
    ) -> None:
        """Tell the user. Of the warnings that share a topic in `once`, only the first is passed on."""
        if once not in self._topics:
            self._notices.append(Notice(kind, message, frame))
        if once is not None:
            self._topics.add(once)

    def warn_of_damage(self, name: str, fault: str, frame: int | None = None) -> None:
        """Report the first damage in a source."""
        self.warn(f"{name} is damaged: {fault}", once="damage", kind="damage", frame=frame)

    def warn_of_restart(self, name: str, time: float) -> None:
        self.warn(f"the clock of {name} restarts at {time:.3f} s; times go on from there", once="clock", kind="clock")

    def take_notices(self) -> list[Notice]:
        taken = []
        while self._notices:
            with contextlib.suppress(IndexError):  # another thread was quicker
                taken.append(self._notices.popleft())
        return taken

    def sleep(self, seconds: float) -> None:
        """Wait, but no longer than until the capture is stopped."""
        if not self.stopped:
            with contextlib.suppress(Empty):
                self._wake.get(timeout=max(seconds, 0))

    def stop(self) -> None:
        # Unlike Event.set, SimpleQueue.put takes no lock that a signal handler could find already held.
        self.stopped = True
        self._wake.put(None)
        if interrupt := self.interrupt:
            interrupt()


class Reader(Protocol):
    """An open source."""

    @property
    def info(self) -> SourceInfo:
        """Read again after every picture, so it may be replaced."""

    def pictures(self) -> Iterator[Picture]:
        """In display order, with strictly increasing times."""

    def close(self) -> None: ...


@runtime_checkable
class Source(Protocol):
    """A source of your own."""

    @property
    def kind(self) -> Kind: ...

    def open(self, options: ReadOptions, context: ReaderContext) -> Reader: ...


def ignore_fps(options: ReadOptions, context: ReaderContext, name: str) -> None:
    """Warn that --fps is not used, if it was given. For a source with times of its own."""
    if options.fps is not None:
        message = f"{name} has times of its own, so --fps is not used; --retime replaces a file's times"
        context.warn(message, once="fps", kind="ignored")


def past_the_end(start: int, name: str, count: int | None) -> SourceError:
    length = f", which has {counted(count, 'frame')}" if count else ""
    return SourceError(f"--frames starts at {start}, past the end of {name}{length}")
