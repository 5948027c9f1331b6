"""The strip under the video that says what each colour of mark means, and how a frame differs from its recording."""

from functools import partial

from PyQt6.QtGui import QColor, QPixmap
from PyQt6.QtWidgets import QLabel, QSizePolicy, QWidget

from framescope.base.shapes import Boxes, Colour, Points, Shape
from framescope.gui.engine.differences import LOST, NEW, UNCHANGED
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.widgets import KeyedColumn, ShrinkingLabel, column, fill, label, row, tip

_COMPARED = {LOST: "lost", NEW: "new", UNCHANGED: "unchanged"}


def _name_of(shape: Shape) -> str:
    if isinstance(shape, Points) and shape.marker == "cross" and shape.label:
        return f"{shape.layer} ({shape.label.split()[0]})"  # one layer may have crosses of several colours
    return shape.layer


def _keys(names: tuple[tuple[Colour, str], ...]) -> QWidget:
    parts: list[QWidget] = []
    for colour, name in names:
        patch, swatch = QPixmap(10, 10), QLabel()
        patch.fill(QColor(*colour))
        swatch.setPixmap(patch)
        parts.append(row(swatch, label(name, muted=True), spacing=4))
    line = row(*parts, None, spacing=12)
    line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # many keys must not widen the window
    line.setMinimumHeight(line.fontMetrics().height())
    return line


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.text = ShrinkingLabel()
        self.names: dict[Colour, str] = {}
        self._subject: object = None
        self._keys: KeyedColumn[QWidget] = KeyedColumn()
        lines = column(self._keys, self.text, spacing=2)
        lines.setContentsMargins(10, 5, 10, 0)
        fill(self, lines)
        self.text.hide()

    def show_picture(self, picture: ShownFrame, hidden_layers: frozenset[str]) -> None:
        """A key stays while the settings do, so that the legend stands still as marks come and go."""
        if (subject := (picture.config, hidden_layers, bool(picture.differences))) != self._subject:
            self._subject, self.names = subject, {}
        for shape in picture.shapes:
            if shape.layer not in hidden_layers and len(shape.xywh if isinstance(shape, Boxes) else shape.xy):
                self.names.setdefault(shape.colour, _COMPARED.get(shape.colour) or _name_of(shape))
        names = tuple(self.names.items())
        self._keys.show_only({names: partial(_keys, names)})
        lines = picture.differences
        self.text.setVisible(lines is not None)
        self.text.setText("; ".join(lines or ["as recorded"]))
        self.text.setToolTip("".join(map(tip, lines or [])))
