"""The column of scopes, with their switches."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QCheckBox

from framescope.gui.engine.frames import ShownFrame
from framescope.gui.panels.scopes import HistogramScope, ProfileScope, Vectorscope, WaveformScope
from framescope.gui.qt import Signal
from framescope.gui.widgets import Panel, button_for, column, embolden, label, push_button, row, tip


def _switch(text: str, explanation: str) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip(explanation))
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return box


class ScopePanel(Panel):
    needs_changed = Signal()  # the renderer must make more, or may make less
    levels_chosen = Signal(object)  # black and white; None for automatic levels

    def __init__(self, draw_profile: QAction) -> None:
        self.histogram, self.waveform = HistogramScope(), WaveformScope()
        self.profile, self.vectorscope = ProfileScope(), Vectorscope()
        self.log = _switch("log", "A logarithmic scale, which shows rare values.")
        self.rgb = _switch("RGB", "Add the histograms of red, green and blue, over the whole frame.")
        self.automatic = push_button("Automatic levels", lambda: self.levels_chosen.emit(None))
        self.whole_range = push_button("Whole range", lambda: self.levels_chosen.emit((0, 1 << 16)))
        self.waveform_on = _switch("Waveform", "How often each grey occurs in each column; white is at the top.")
        self.profile_on = _switch("Line profile", "The analysed greys along a line; at first, the middle row.")
        self.vectorscope_on = _switch(
            "Vectorscope", "The picture's colours: hue as the angle, and saturation outwards."
        )
        heading = row(label("Histogram", bold=True), None, self.log, self.rgb)
        parts = (
            column(heading, self.histogram, row(self.automatic, self.whole_range)),
            column(self.waveform_on, self.waveform),
            column(row(self.profile_on, None, button_for(draw_profile, 16)), self.profile),
            column(self.vectorscope_on, self.vectorscope),
        )
        super().__init__(column(*parts, None, margin=10, spacing=12))
        switches = {
            self.waveform_on: self.waveform,
            self.profile_on: self.profile,
            self.vectorscope_on: self.vectorscope,
        }
        for switch, scope in switches.items():
            embolden(switch)
            scope.hide()
            switch.toggled.connect(scope.setVisible)
            switch.toggled.connect(self.needs_changed)
        self.waveform_on.setChecked(True)
        self.log.toggled.connect(self.histogram.set_logarithmic)
        self.rgb.toggled.connect(self.needs_changed)
        self.histogram.levels_dragged.connect(self.levels_chosen)

    def show_picture(self, picture: ShownFrame | None) -> None:
        for scope in (self.histogram, self.waveform, self.profile, self.vectorscope):
            scope.show_picture(picture)
        self.rgb.setEnabled(picture is not None and picture.result.colour is not None)
