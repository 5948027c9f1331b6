"""A large meter of sharpness, to be read from where the lens is."""

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from framescope.gui.engine.history import Trace
from framescope.gui.qt import Signal, present
from framescope.gui.theme import ACCENT, CAUTION, PASS, faded
from framescope.gui.widgets import column, enlarge, fill, label, push_button, row, selectable, short_number

_AT_PEAK = 0.98  # from this share of the peak the bar turns green


class _Bar(QWidget):
    share = 0.0

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area = QRectF(self.rect()).adjusted(1, 1, -1, -1)
        full = area.width() * 0.95
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().mid())
            painter.fillRect(area, self.palette().base())
            colour = faded(PASS if self.share >= _AT_PEAK else ACCENT, 200)
            painter.fillRect(QRectF(area.left(), area.top(), full * self.share, area.height()), colour)
            painter.fillRect(QRectF(area.left() + full, area.top(), 2, area.height()), CAUTION)


class FocusMeter(QWidget):
    """One measure of the frame on show, against its peak in all frames that were analysed."""

    frame_chosen = Signal(int)

    def __init__(self, measure: str) -> None:
        super().__init__()
        self.measure = measure
        self.value: float | None = None
        self.peak: tuple[float, int] | None = None  # and its frame
        self._frame = self._since = 0
        self._bar, self.percent = _Bar(), label(bold=True)
        self.reading = selectable(label(muted=True))
        self.title = label(bold=True)
        self.go = push_button("Go to sharpest", lambda: self.frame_chosen.emit(present(self.peak)[1]))
        self.reset = push_button("Forget the peak", self._forget_peak)
        self._bar.setFixedHeight(40)
        enlarge(self.percent, 2)
        self.percent.setFixedWidth(self.percent.fontMetrics().horizontalAdvance("100% "))
        self.percent.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        heading = row(self.title, None, self.go, self.reset)
        fill(self, column(heading, row(self._bar, self.percent, stretch=self._bar), self.reading, spacing=4))

    def show_trace(self, trace: Trace | None, live: bool) -> None:
        """A clip's peak is a place to go to. A live one has passed, and can be forgotten for the next try."""
        self.go.setVisible(not live)
        self.reset.setVisible(live)
        self.peak = None
        if trace is not None:
            start = int(np.searchsorted(trace.frames, self._since))
            if np.isfinite(values := trace.values[start:]).any():
                best = int(np.nanargmax(values))
                self.peak = float(values[best]), int(trace.frames[start + best])
        self.show_value(self.value, self._frame)

    def show_value(self, value: float | None, frame: int) -> None:
        if frame < self._since:  # another source
            self._since = 0
        self.value, self._frame = value, frame
        if value is not None and (self.peak is None or value > self.peak[0]):
            self.peak = value, frame
        self._bar.share = value / self.peak[0] if value and self.peak and self.peak[0] > 0 else 0
        self._bar.update()
        self.go.setEnabled(self.peak is not None and self.peak[0] > 0)
        self.percent.setText("–" if value is None else f"{self._bar.share:.0%}")
        now = "No value in this frame" if value is None else f"{short_number(value)} now"
        self.reading.setText(f"{now}; peak {short_number(self.peak[0])} in frame {self.peak[1]}" if self.peak else now)

    def _forget_peak(self) -> None:
        self._since, self.peak = self._frame, None
        self.show_value(self.value, self._frame)
