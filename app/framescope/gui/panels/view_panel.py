"""The controls for how frames are shown: the picture, its display levels, and a switch for each overlay."""

from collections.abc import Iterable
from dataclasses import replace

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from framescope.engine.display import COLOUR_MAPS
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.engine.renderer import ViewSettings
from framescope.gui.panels.fields import Dropdown, Field, Number, Switch
from framescope.gui.qt import Signal, present
from framescope.gui.widgets import Panel, column, form, icon_button, label, literal, row, tip

_MODES = {
    "picture": "picture",
    "focus peaking": "peaking",
    "Sobel magnitude": "magnitude",
    "Sobel x": "x",
    "Sobel y": "y",
}
_HELP = {
    "show": "The picture, the picture with its sharp edges in red, or its Sobel gradients.",
    "peaking": "How high an edge must be, in 8-bit grey levels, for focus peaking to mark it.",
    "colour": "Off: the grey that is analysed.",
    "colour map": "Show the analysed grey in false colours.",
    "zebra": "Stripes on clipped pixels: red at the top of the range, blue at the bottom.",
    "automatic": "Show each frame's darkest 0.1% of pixels as black, and its brightest 0.1% as white.",
    "black": "The value that is shown as black. The analysis does not change.",
    "white": "The value that is shown as white. The analysis does not change.",
}


class ViewPanel(Panel):
    view_changed = Signal()
    refused = Signal(str)
    layers_changed = Signal(object)  # those that are hidden

    def __init__(self) -> None:
        self.view = ViewSettings()
        self.hidden_layers: frozenset[str] = frozenset()
        self.layers: dict[str, QCheckBox] = {}
        self._top = 255
        self._levels = (0, 255)  # on show
        self._black, self._white = Number(1, (0, 255)), Number(1, (0, 255))
        picture: dict[str, Field] = {
            "show": Dropdown(list(_MODES)),
            "peaking": Number(1, (1, 255)),
            "colour": Switch(),
            "colour map": Dropdown(list(COLOUR_MAPS)),
            "zebra": Switch(),
        }
        levels: dict[str, Field] = {"automatic": Switch(), "black": self._black, "white": self._white}
        self.fields = picture | levels
        self.compare = QCheckBox("against the recording")
        self.compare.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.compare.hide()
        self._no_layers = label("Nothing is marked", muted=True)
        self._layer_list = QVBoxLayout()
        self._layer_list.setContentsMargins(0, 0, 0, 0)
        layer_box = QWidget()
        layer_box.setLayout(self._layer_list)
        for name, field in self.fields.items():
            field.refused.connect(self._refuse)
            field.setToolTip(tip(_HELP[name]))
            present(field.focusProxy()).setAccessibleName(name)
        reset = icon_button("reset", "Show the whole range", self.reset_levels)
        sections = (
            column(label("Marks", bold=True), self._no_layers, layer_box, self.compare),
            column(label("Picture", bold=True), form(picture)),
            column(row(label("Display levels", bold=True), None, reset), form(levels), spacing=2),
        )
        super().__init__(column(*sections, None, margin=10, spacing=16))

        self.fields["show"].edited.connect(lambda name: self._change(mode=_MODES[name]))
        self.fields["colour map"].edited.connect(lambda name: self._change(colour_map=name))
        self.fields["peaking"].edited.connect(self._set_peaking)
        for name in ("colour", "zebra"):
            self.fields[name].edited.connect(lambda value, name=name: self._change(**{name: value}))
        self.fields["automatic"].edited.connect(lambda on: self.set_levels(None if on else self._levels))
        self._black.edited.connect(lambda value: self._type_levels(value, self._levels[1]))
        self._white.edited.connect(lambda value: self._type_levels(self._levels[0], value))
        self.compare.clicked.connect(lambda on: self._change(compare=on))
        self._refresh()

    def show_picture(self, picture: ShownFrame) -> None:
        if (top := (1 << picture.result.bits) - 1) != self._top:
            self._top = top
            for field in (self._black, self._white):
                field.set_range(0, top)
            self._refresh()
        if self.view.levels is None:
            self._show_levels(*picture.levels)
        self._add_layers(shape.layer for shape in picture.shapes)

    def set_levels(self, levels: tuple[int, int] | None) -> None:
        """Set the values that are shown as black and white. None makes them automatic."""
        self._change(levels=levels and (levels[0] / self._top, min(levels[1] / self._top, 1)))

    def reset_levels(self) -> None:
        self._change(levels=(0.0, 1.0))

    def forget_layers(self) -> None:
        """After a change of settings or source. A layer that comes back is as the user left it."""
        for box in self.layers.values():
            box.hide()
        self._no_layers.show()

    def hide_layers(self, layers: Iterable[str]) -> None:
        self.hidden_layers = frozenset(layers)
        for name, box in self.layers.items():
            box.setChecked(name not in self.hidden_layers)
        self.layers_changed.emit(self.hidden_layers)

    def _add_layers(self, names: Iterable[str]) -> None:
        for name in dict.fromkeys(names):
            if name not in self.layers:
                box = self.layers[name] = QCheckBox(literal(name))
                box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                box.setChecked(name not in self.hidden_layers)
                box.clicked.connect(lambda _, name=name: self.hide_layers(self.hidden_layers ^ {name}))
                self._layer_list.insertWidget(sorted(self.layers).index(name), box)
            self.layers[name].show()
            self._no_layers.hide()

    def _type_levels(self, black: int | None, white: int | None) -> None:
        if black is None or white is None or not 0 <= black < white <= self._top:
            self._refuse(f"black and white must be from 0 to {self._top}, with black the lower")
        else:
            self.set_levels((black, white))

    def _set_peaking(self, value: int | None) -> None:
        if value is None or not 1 <= value <= 255:
            self._refuse("peaking must be from 1 to 255")
        else:
            self._change(peaking=value)

    def _refuse(self, why: str) -> None:
        self.refused.emit(why)
        self._refresh()

    def _show_levels(self, black: int, white: int) -> None:
        self._levels = black, white
        self._black.show_value(black)
        self._white.show_value(white)

    def _change(self, **changes: object) -> None:
        self.view = replace(self.view, **changes)  # type: ignore[arg-type]
        self._refresh()
        self.view_changed.emit()

    def _refresh(self) -> None:
        view = self.view
        self.fields["show"].show_value(next(name for name, mode in _MODES.items() if mode == view.mode))
        for name in ("peaking", "colour", "zebra"):
            self.fields[name].show_value(getattr(view, name))
        self.fields["colour map"].show_value(view.colour_map)
        self.fields["peaking"].setEnabled(view.mode == "peaking")
        self.fields["automatic"].show_value(view.levels is None)
        self.compare.setChecked(view.compare)
        if view.levels is not None:
            self._show_levels(*(round(share * self._top) for share in view.levels))
