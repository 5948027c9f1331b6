"""The buttons and the timeline under the video."""

from collections.abc import Sequence

from PyQt6.QtCore import QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QAction, QMouseEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from framescope.base.timecode import clock
from framescope.gui.engine.findings import NO_SPANS, Spans
from framescope.gui.qt import Signal, present
from framescope.gui.theme import ACCENT, CAUTION, PASS
from framescope.gui.widgets import button_for, fill, label, row

_KNOB = 6


class FrameSlider(QWidget):
    """A slider over frames that goes straight to a click, with events marked above it."""

    frame_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.first = self.last = self.frame = 0
        self._events = NO_SPANS
        self._pictures: Sequence[range] | None = None
        self._held = False
        self.setAccessibleName("Timeline")
        self.setMinimumSize(QSize(80, 28))

    def show_range(self, first: int, last: int, events: Spans) -> None:
        if (first, last) != (self.first, self.last) or events is not self._events:
            self.first, self.last, self._events = first, last, events
            self.update()

    def show_pictures(self, stretches: Sequence[range] | None) -> None:
        """Underline the frames of a recording that have pictures, if not all have."""
        if stretches != self._pictures:
            self._pictures = stretches
            self.update()

    def show_frame(self, frame: int) -> None:
        if not self._held:
            self.frame = frame
            self.update()

    def x_of(self, frame: float) -> float:
        share = min(max((frame - self.first) / max(self.last - self.first, 1), 0), 1)
        return _KNOB + 1 + share * (self.width() - 2 * _KNOB - 2)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._held = present(event).button() == Qt.MouseButton.LeftButton
        self._choose(present(event), always=True)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        self._choose(present(event), always=False)

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self._held = False

    def paintEvent(self, event: QPaintEvent | None) -> None:
        middle, start, here = self.height() / 2, _KNOB + 1, self.x_of(self.frame)
        with QPainter(self) as painter:
            painter.fillRect(QRectF(start, middle - 2, self.width() - 2 * start, 4), self.palette().mid())
            if self.last == self.first:
                return
            step = (self.width() - 2 * start) / (self.last - self.first)
            for left, right, _ in self._events.bands(start - self.first * step, step, self.width()):
                painter.fillRect(QRectF(left, middle - 11, max(right - left, 2), 4), CAUTION)
            if self._pictures is not None and self._pictures != [range(self.first, self.last + 1)]:
                for left, right in {(int(self.x_of(part[0])), int(self.x_of(part[-1]))) for part in self._pictures}:
                    painter.fillRect(QRectF(left, middle + 7, max(right - left, 2), 4), PASS)
            colour = ACCENT if self.isEnabled() else self.palette().placeholderText().color()
            painter.fillRect(QRectF(start, middle - 2, here - start, 4), colour)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            painter.drawEllipse(QPointF(here, middle), _KNOB, _KNOB)

    def _choose(self, event: QMouseEvent, always: bool) -> None:
        share = (event.position().x() - _KNOB - 1) / (self.width() - 2 * _KNOB - 2)
        frame = self.first + round(min(max(share, 0), 1) * (self.last - self.first))
        if self._held and (always or frame != self.frame):
            self.frame = frame
            self.update()
            self.frame_chosen.emit(frame)


class Transport(QWidget):
    def __init__(self, before: Sequence[QAction], after: Sequence[QAction]) -> None:
        super().__init__()
        self.timeline = FrameSlider()
        self.position = label()
        self.position.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts = [*map(button_for, before), self.timeline, self.position, *map(button_for, after)]
        fill(self, row(*parts, margin=4, spacing=2, stretch=self.timeline))

    def show_position(self, frame: int | None, seconds: float = 0.0) -> None:
        self.timeline.show_frame(frame or 0)
        self.position.setText("" if frame is None else f"frame {frame}  ·  {clock(seconds)}")
        # Room for the last frame's number, so that the timeline does not change its length under the pointer.
        widest = f"frame {'0' * len(str(max(self.timeline.last, frame or 0)))}  ·  {'0' * len(clock(seconds))}0"
        self.position.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 8)
