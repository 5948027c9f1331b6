"""An open camera's modes, and a slider for each control that it has, over the range that it reports."""

from functools import partial
from typing import Any

from PyQt6.QtWidgets import QWidget

from framescope.capture import SourceInfo
from framescope.capture.cameras.abilities import CONTROLS, CameraAbilities, CameraControl
from framescope.config.tables import Tables
from framescope.gui.document import Document
from framescope.gui.panels.fields import Dropdown, Number
from framescope.gui.qt import present
from framescope.gui.widgets import KeyedColumn, column, fill, icon_button, label, row

_SLIDER_STEPS = 1000  # of a control without steps of its own
_MODE_KEYS = ("format", "size", "fps")

Mode = tuple[str, tuple[int, int], float | None]  # the values of those keys


def _modes(abilities: CameraAbilities) -> list[Mode]:
    return [(mode.format, mode.size, rate) for mode in abilities.modes for rate in mode.rates or (None,)]


def _mode_name(mode: Mode) -> str:
    format, (width, height), rate = mode
    return f"{width}×{height}, {rate:.4g} fps, {format}" if rate else f"{width}×{height}, {format}"


class _ControlSlider(QWidget):
    def __init__(self, document: Document, key: str, control: CameraControl) -> None:
        super().__init__()
        low, high = control.minimum, control.maximum
        if low is None or high is None or high <= low:
            self.field, limits = Number(control.step or 0.01, None), control.unit
        else:
            self.field = Number(control.step or (high - low) / _SLIDER_STEPS, (low, high))
            limits = f"{low:g} to {high:g} {control.unit}"
        self.field.edited.connect(lambda value: document.set("camera", None, key, value, self.field.gesture))
        self.field.refused.connect(document.refused)
        present(self.field.focusProxy()).setAccessibleName(f"camera {key}")
        self.reset = icon_button("reset", "Leave it to the camera", lambda: self.field.edited.emit(None))
        heading = row(label(key.capitalize()), None, label(limits, muted=True), self.reset, spacing=2)
        fill(self, column(heading, self.field, spacing=0))


class CameraPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._modes: list[Mode] = []
        self.mode = Dropdown([], lambda index: "The camera's choice" if index < 0 else _mode_name(self._modes[index]))
        self.mode.box.setAccessibleName("Camera mode")
        self.mode.edited.connect(lambda index: document.edit(partial(self._set_mode, index)))
        self.sliders: KeyedColumn[_ControlSlider] = KeyedColumn(spacing=4)
        self.note = label(muted=True, wrap=True)
        fill(self, column(label("Camera", bold=True), self.mode, self.sliders, self.note, spacing=4))
        self.hide()

    def show_camera(self, info: SourceInfo | None) -> None:
        """Show what the open camera can do and what it reports, or hide when the source is no camera."""
        self.setVisible(info is not None and info.kind == "camera")
        if info is None or info.kind != "camera":
            return
        abilities = info.abilities or CameraAbilities(controls={key: CameraControl() for key in CONTROLS})
        asked = self._document.config.camera.model_dump()
        if (modes := _modes(abilities)) != self._modes:
            self.mode.offer([])
            self._modes = modes
        self.mode.setVisible(bool(modes))
        self.mode.offer(list(range(-1, len(modes))))
        chosen = tuple(asked.get(key) for key in _MODE_KEYS)
        if not present(self.mode.box.view()).isVisible():
            self.mode.show_value(modes.index(chosen) if chosen in modes else -1)
        makers = {item: partial(_ControlSlider, self._document, *item) for item in abilities.controls.items()}
        for (key, _), slider in self.sliders.show_only(makers):
            slider.field.show_value(info.camera.get(key) if asked[key] is None else asked[key])
            present(slider.reset.defaultAction()).setEnabled(asked[key] is not None)
        reported = ", ".join(f"{key} {_reported(value)}" for key, value in info.camera.items())
        absent = [key for key in CONTROLS if key not in abilities.controls]
        lacks = f" It has no control for {' or '.join(absent)}." if absent else ""
        self.note.setText(f"The camera reports {reported or 'nothing'}.{lacks}")

    def _set_mode(self, index: int, tables: Tables) -> None:
        values = dict(zip(_MODE_KEYS, self._modes[index], strict=True)) if index >= 0 else {}
        others = {key: value for key, value in tables["camera"].items() if key not in _MODE_KEYS}
        tables["camera"] = others | {key: value for key, value in values.items() if value is not None}


def _reported(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "×".join(map(str, value))
    if value is None:
        return "unknown"
    return value if isinstance(value, str) else f"{value:g}"
