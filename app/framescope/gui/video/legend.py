"""The strip under the video that says how a frame differs from its recording."""

from PyQt6.QtGui import QColor, QPixmap
from PyQt6.QtWidgets import QLabel, QWidget

from framescope.gui.engine.differences import LOST, NEW
from framescope.gui.widgets import ShrinkingLabel, fill, label, row, tip


def _swatch(colour: tuple[int, int, int]) -> QLabel:
    patch, swatch = QPixmap(10, 10), QLabel()
    patch.fill(QColor(*colour))
    swatch.setPixmap(patch)
    return swatch


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.text = ShrinkingLabel()
        line = row(_swatch(LOST), label("lost"), _swatch(NEW), label("new  "), self.text, stretch=self.text)
        line.setContentsMargins(10, 6, 10, 0)
        fill(self, line)
        self.hide()

    def show_differences(self, lines: list[str] | None) -> None:
        """None when the frame was not compared."""
        self.setVisible(lines is not None)
        self.text.setText("; ".join(lines or ["as recorded"]))
        self.setToolTip("".join(map(tip, lines or [])))
