"""The thread that turns the newest analysed frame into a picture. Frames that are never shown cost nothing here."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from PyQt6.QtCore import QObject

from framescope.base.shapes import Shape
from framescope.engine.display import Display, DisplayOptions, automatic_levels, chroma_counts
from framescope.gui.engine import differences
from framescope.gui.engine.frames import AnalysedFrame, ShownFrame, histogram_of
from framescope.gui.messages import describe_error
from framescope.gui.qt import Signal
from framescope.opencl.devices import DeviceChoice
from framescope.overlay.gather import shapes_of

_MIN_INTERVAL = 1 / 75  # seconds between pictures


@dataclass(frozen=True)
class ViewSettings:
    """How frames are shown. None of it changes a result."""

    mode: str = "picture"
    colour: bool = True
    levels: tuple[float, float] | None = (0.0, 1.0)  # black and white, as shares of the range; None: automatic
    colour_map: str = "grey"
    peaking: int = DisplayOptions.peaking
    zebra: bool = False
    histogram: bool = False
    waveform: bool = False
    colour_counts: bool = False
    chroma_counts: bool = False
    compare: bool = True  # with the recorded result, when a recording is open


class Renderer(QObject):
    ready = Signal()  # answer with `take`; until then no further picture is made
    failed = Signal(str)

    def __init__(self, analysis_shapes: Callable[[AnalysedFrame], list[Shape]]) -> None:
        super().__init__()
        self._analysis_shapes = analysis_shapes
        self._changes = threading.Condition()
        self._analysed: AnalysedFrame | None = None
        self._view = ViewSettings()
        self._device: DeviceChoice = "reference"
        self._stale = self._closing = self._untaken = False
        self._picture: ShownFrame | None = None
        # The rest belongs to the thread.
        self._display: tuple[DeviceChoice, Display] | None = None
        self._last_failure = ""
        self._thread = threading.Thread(target=self._work, name="framescope-render", daemon=True)
        self._thread.start()

    def show(self, analysed: AnalysedFrame | None) -> None:
        with self._changes:
            self._analysed, self._stale = analysed, True
            self._changes.notify()

    def set_view(self, view: ViewSettings) -> None:
        if view != self._view:
            self._view = view
            self.redraw()

    def set_device(self, device: DeviceChoice) -> None:
        with self._changes:
            self._device, self._stale = device, True
            self._changes.notify()

    def redraw(self) -> None:
        with self._changes:
            self._stale = True
            self._changes.notify()

    def take(self) -> ShownFrame | None:
        with self._changes:
            self._untaken = False
            self._changes.notify()
            return self._picture

    def close(self) -> None:
        with self._changes:
            self._closing = True
            self._changes.notify()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def join(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _work(self) -> None:
        while True:
            with self._changes:
                self._changes.wait_for(lambda: self._closing or (self._stale and not self._untaken))
                if self._closing:
                    self._display = None
                    return
                analysed, view, device, self._stale = self._analysed, self._view, self._device, False
            started = time.monotonic()
            picture = self._render_or_report(analysed, view, device) if analysed else None
            with self._changes:
                self._picture, self._untaken = picture, True
                self.ready.emit()
                # Resting for half as long as it worked leaves the analysis most of a small machine.
                spent = time.monotonic() - started
                self._changes.wait_for(lambda: self._closing, max(_MIN_INTERVAL - spent, min(spent / 2, 0.05)))

    def _render_or_report(self, analysed: AnalysedFrame, view: ViewSettings, device: DeviceChoice) -> ShownFrame | None:
        """Render a frame. When a view fails, the user is told once and gets the plain grey picture."""
        for attempt in (view, ViewSettings(colour=False, compare=False)):
            try:
                return self._render(analysed, attempt, device)
            except Exception as error:
                if (text := f"cannot draw the view: {describe_error(error)}") != self._last_failure:
                    self._last_failure = text
                    self.failed.emit(text)
        return None

    def _render(self, analysed: AnalysedFrame, view: ViewSettings, device: DeviceChoice) -> ShownFrame:
        result = analysed.result
        image, top = result.image, (1 << result.bits) - 1
        assert image is not None
        if view.levels is None:
            low, high = automatic_levels(image)
        else:
            low, high = (round(share * top) for share in view.levels)
        low = min(low, top - 1)
        levels = (low, max(high, low + 1))
        # Colour has only 8 bits, so levels on a deeper source are shown in grey.
        shows_colour = view.colour and view.mode in ("picture", "peaking") and (top == 255 or levels == (0, top))
        shows_colour = shows_colour and view.colour_map == "grey"
        needs_colour = shows_colour or view.colour_counts or view.chroma_counts
        colour = result.colour() if result.colour and needs_colour else None
        waveform = view.waveform or (view.histogram and histogram_of(result) is None)  # its columns add up to one
        options = DisplayOptions(
            view.mode, shows_colour, levels, view.peaking, view.zebra, waveform, view.colour_counts, view.colour_map
        )
        if self._display is None or self._display[0] != device:
            self._display = device, Display(device)
        drawn = self._display[1].render(image, result.bits, colour, options, result._device_image)
        shapes, lines = self._shapes(analysed, view)
        return ShownFrame(
            result,
            analysed.config,
            drawn.pixels,
            shapes,
            levels=levels,
            waveform=drawn.waveform,
            colour_counts=drawn.colour_counts,
            stretched=analysed.stretched,
            differences=lines,
            pixel_aspect=analysed.pixel_aspect,
            chroma_counts=chroma_counts(colour) if colour is not None and view.chroma_counts else None,
            opened=analysed.opened,
        )

    def _shapes(self, analysed: AnalysedFrame, view: ViewSettings) -> tuple[list[Shape], list[str] | None]:
        recorded = analysed.opened.recorded(analysed.result.frame) if view.compare else None
        counting = self._analysis_shapes(analysed)
        if recorded is None:
            return shapes_of(analysed.result, analysed.config) + counting, None
        has_before = analysed.opened.has_picture(analysed.result.frame - 1)
        shapes, lines = differences.compare(*recorded, analysed.result, analysed.config, counting, has_before)
        if lines and analysed.opened.has_other_pixels(analysed.result):  # which takes a pass over the picture
            lines.insert(0, "the pixels differ from the recorded ones")
        return shapes, lines
