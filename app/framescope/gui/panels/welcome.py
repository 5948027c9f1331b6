"""What the window shows until something is open."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QIcon
from PyQt6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from framescope.gui.engine.sources import SourceRequest
from framescope.gui.widgets import column, fill, label, literal, row, tip

_RECENT_SHOWN = 4


class Welcome(QWidget):
    def __init__(self, icon: QIcon, choices: dict[str, QAction], open_source: Callable[[SourceRequest], None]) -> None:
        super().__init__()
        self._open_source = open_source
        logo = QLabel()
        logo.setPixmap(icon.pixmap(64, 64))
        title = label("Drop a video here", bold=True)
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 1.6)
        title.setFont(font)
        hint = label("or an image, a folder of images, a recording or a settings file", muted=True)
        for centred in (logo, title, hint):
            centred.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.buttons = {text: QPushButton(text) for text in choices}
        for text, action in choices.items():
            self.buttons[text].setMinimumHeight(32)
            if menu := action.menu():
                self.buttons[text].setMenu(menu)
            else:
                self.buttons[text].clicked.connect(action.trigger)
        self.recent: list[QPushButton] = []
        self._recent_title = label("Recent", muted=True)
        self._recent_title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._recent_list = QVBoxLayout()
        self._recent_list.setSpacing(0)
        recent_box = QWidget()
        recent_box.setLayout(self._recent_list)
        choices_row = row(None, *self.buttons.values(), None, margin=14)
        fill(self, column(None, logo, title, hint, choices_row, self._recent_title, row(None, recent_box, None), None))

    def show_recent(self, sources: Sequence[str]) -> None:
        for button in self.recent:
            button.hide()
            button.deleteLater()
        self.recent = []
        for request in map(SourceRequest, sources[:_RECENT_SHOWN]):
            button = QPushButton(
                literal(self.fontMetrics().elidedText(request.title, Qt.TextElideMode.ElideMiddle, 400))
            )
            button.setFlat(True)
            button.setToolTip(tip(str(request.source)))
            button.clicked.connect(lambda _, request=request: self._open_source(request))
            self._recent_list.addWidget(button)
            self.recent.append(button)
        self._recent_title.setVisible(bool(self.recent))
