"""The column of scopes, with their switches."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QWidget

from framescope.gui.engine.frames import ShownFrame
from framescope.gui.engine.history import History, focus_measure
from framescope.gui.panels.scopes import FocusMeter, HistogramScope, WaveformScope
from framescope.gui.qt import Signal
from framescope.gui.widgets import column, embolden, fill, icon_button, label, row, tip


def _switch(text: str, explanation: str) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip(explanation))
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return box


class ScopePanel(QWidget):
    needs_changed = Signal()  # the renderer must make more, or may make less

    def __init__(self) -> None:
        super().__init__()
        self.histogram, self.waveform, self.focus = HistogramScope(), WaveformScope(), FocusMeter()
        self.log = _switch("log", "A logarithmic scale, which shows rare values.")
        self.rgb = _switch("RGB", "Add the histograms of red, green and blue, over the whole frame.")
        self.waveform_on = _switch("waveform", "How often each grey occurs in each column; white is at the top.")
        self.waveform_on.setChecked(True)
        embolden(self.waveform_on)
        self.reset_peak = icon_button("reset", "Forget the peak", self._forget_peak)
        self._history: History | None = None
        parts = (
            column(
                row(label("histogram", bold=True), None, self.log, self.rgb), self.histogram, stretch=self.histogram
            ),
            column(self.waveform_on, self.waveform, stretch=self.waveform),
            column(row(label("focus", bold=True), None, self.reset_peak), self.focus, spacing=2),
        )
        self.histogram.setMaximumHeight(260)
        self.waveform.setMaximumHeight(300)
        fill(self, column(*parts, None, margin=10, spacing=14))
        self.log.toggled.connect(self.histogram.set_logarithmic)
        self.waveform_on.toggled.connect(self.waveform.setVisible)
        self.waveform_on.toggled.connect(self.needs_changed)
        self.rgb.toggled.connect(self.needs_changed)

    def show_picture(self, picture: ShownFrame | None, history: History | None) -> None:
        self._history = history
        for scope in (self.histogram, self.waveform, self.focus):
            scope.show_picture(picture)
        if picture and history:
            self.rgb.setEnabled(picture.result.colour is not None)
            measure = focus_measure(picture.config)
            value = picture.result.measure(measure) if measure else None
            here = None if value is None else (value, picture.result.frame)
            self.focus.show_reading(measure, value, history.peak or here)

    def _forget_peak(self) -> None:
        if self._history:
            self._history.reset_peak()
            self.show_picture(self.focus.picture, self._history)
