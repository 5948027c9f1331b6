"""The window's three columns, and the memory of their sizes."""

from PyQt6.QtCore import QByteArray, QSettings, QSize, Qt
from PyQt6.QtWidgets import QMainWindow, QSplitter, QTabWidget, QWidget

from framescope.gui.qt import present

_LARGEST_FIRST_SIZE = QSize(1600, 950)
_SHARE_OF_SCREEN = 0.92  # leaves room for the window's own frame, which is unknown until it is shown


def tabs(pages: dict[str, QWidget]) -> QTabWidget:
    widget = QTabWidget()
    widget.setDocumentMode(True)
    for title, page in pages.items():
        widget.addTab(page, title)
    present(widget.tabBar()).setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


class Columns(QSplitter):
    """The controls, then the video over the time plots, then the results."""

    def __init__(self, controls: QWidget, video: QWidget, plots: QWidget, results: QWidget) -> None:
        super().__init__()
        self._middle = QSplitter(Qt.Orientation.Vertical)
        for splitter, parts, stretched in (
            (self._middle, (video, plots), 0),
            (self, (controls, self._middle, results), 1),
        ):
            splitter.setChildrenCollapsible(False)
            for part in parts:
                splitter.addWidget(part)
            splitter.setStretchFactor(stretched, 1)
        digit = self.fontMetrics().horizontalAdvance("0")
        self.setSizes([digit * 36, digit * 40, digit * 44])
        self._middle.setSizes([300, 110])

    def restore(self, window: QMainWindow, preferences: QSettings) -> None:
        room = present(window.screen()).availableSize() * _SHARE_OF_SCREEN
        window.resize(room.boundedTo(_LARGEST_FIRST_SIZE))
        restorers = {
            "geometry": window.restoreGeometry,
            "columns": self.restoreState,
            "rows": self._middle.restoreState,
        }
        for key, restore in restorers.items():
            if isinstance(saved := preferences.value(key), QByteArray):
                restore(saved)

    def remember(self, window: QMainWindow, preferences: QSettings) -> None:
        preferences.setValue("geometry", window.saveGeometry())
        if not self.widget(2).isHidden():  # type: ignore[union-attr]
            preferences.setValue("columns", self.saveState())
            preferences.setValue("rows", self._middle.saveState())
