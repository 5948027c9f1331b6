"""Small widgets that several panels use. Qt guesses that text with tags is HTML; these keep users' text as text."""

import html
from collections.abc import Callable

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction, QPainter, QPaintEvent, QPalette
from PyQt6.QtWidgets import QBoxLayout, QGridLayout, QHBoxLayout, QLabel, QToolButton, QVBoxLayout, QWidget

from framescope.gui.qt import any_kind
from framescope.gui.theme import set_icon


def tip(text: str) -> str:
    """Plain text as a tool tip, which also makes it wrap."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def literal(text: str) -> str:
    """Plain text for a menu or button, where & would mark a shortcut."""
    return text.replace("&", "&&")


def label(text: str = "", *, muted: bool = False, bold: bool = False, wrap: bool = False) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if bold:
        embolden(widget)
    return widget


def embolden(widget: QWidget) -> None:
    font = widget.font()
    font.setBold(True)
    widget.setFont(font)


class ShrinkingLabel(QLabel):
    """One line that ends in an ellipsis when it is too long, instead of widening the window."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(self.rect(), self.alignment(), text)


def button_for(action: QAction, size: int = 20) -> QToolButton:
    """A flat button that leaves the keyboard with the video when it is clicked."""
    button = QToolButton()
    button.setDefaultAction(action)
    button.setAutoRaise(True)
    button.setIconSize(QSize(size, size))
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def icon_button(icon: str, text: str, clicked: Callable[[], object]) -> QToolButton:
    action = QAction(literal(text))
    set_icon(action, icon)
    action.setToolTip(tip(text))
    action.triggered.connect(lambda: clicked())
    button = button_for(action, 16)
    action.setParent(any_kind(button))
    return button


def row(*items: QWidget | None, margin: int = 0, spacing: int = 6, stretch: QWidget | None = None) -> QWidget:
    """Widgets side by side. None is a gap that takes the spare room, and so does `stretch`."""
    return _box(QHBoxLayout(), items, margin, spacing, stretch)


def column(*items: QWidget | None, margin: int = 0, spacing: int = 6, stretch: QWidget | None = None) -> QWidget:
    return _box(QVBoxLayout(), items, margin, spacing, stretch)


def fill(parent: QWidget, child: QWidget) -> None:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(child)


def over_top(under: QWidget, over: QWidget) -> QWidget:
    """`over` covers the top edge of `under`, which therefore does not move when it comes and goes."""
    box = QWidget()
    grid = QGridLayout(box)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.addWidget(under, 0, 0)
    grid.addWidget(over, 0, 0, Qt.AlignmentFlag.AlignTop)
    return box


def _box(
    layout: QBoxLayout, items: tuple[QWidget | None, ...], margin: int, spacing: int, stretch: QWidget | None
) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        else:
            layout.addWidget(item, int(item is stretch))
    return box
