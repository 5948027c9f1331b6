"""Small widgets that several panels use. Qt guesses that text with tags is HTML; these keep users' text as text."""

import html
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from PyQt6.QtCore import QEvent, QSize, Qt
from PyQt6.QtGui import QAction, QColor, QKeyEvent, QPainter, QPaintEvent, QPalette
from PyQt6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from framescope.gui.qt import any_kind
from framescope.gui.theme import ACCENT, faded, set_icon

W = TypeVar("W", bound=QWidget)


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


def enlarge(widget: QWidget, factor: float) -> None:
    font = widget.font()
    font.setPointSizeF(font.pointSizeF() * factor)
    widget.setFont(font)


def selectable(widget: QLabel) -> QLabel:
    """Make a label plain text that wraps, and that can be selected and copied."""
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setWordWrap(True)
    widget.setMinimumWidth(1)  # or a long word would widen the panel
    return widget


def short_number(value: float) -> str:
    """Four significant digits, with k, M or G."""
    for size, suffix in ((1e9, " G"), (1e6, " M"), (1e3, " k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"


class Panel(QScrollArea):
    """A column of controls. One that was reached with Tab gets Space and the arrows, which otherwise run the video."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 36)

    def event(self, event: QEvent | None) -> bool:
        claimed = (Qt.Key.Key_Space, Qt.Key.Key_Left, Qt.Key.Key_Right)
        overriding = (
            isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and event.key() in claimed
        )
        focused = self.focusWidget()
        if event and overriding and focused and not focused.inherits("QLabel") and not focused.inherits("QTableView"):
            event.accept()
            return True
        return super().event(event)


class KeyedColumn(QWidget, Generic[W]):
    """A column of widgets that come and go. One that stays is kept, with its keyboard focus and its selection."""

    def __init__(self, spacing: int = 0) -> None:
        super().__init__()
        self.shown: dict[Any, W] = {}
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(spacing)

    def show_only(self, makers: Mapping[Any, Callable[[], W]]) -> list[tuple[Any, W]]:
        """Show a widget for each key, in order; one that is new is made by the key's maker."""
        if list(makers) != list(self.shown):
            before = self.shown
            self.shown = {key: before[key] if key in before else make() for key, make in makers.items()}
            for key in before.keys() - makers.keys():
                self._layout.removeWidget(before[key])
                before[key].hide()
                before[key].deleteLater()
            for position, widget in enumerate(self.shown.values()):
                self._layout.insertWidget(position, widget)
            for key in makers.keys() - before.keys():
                self.shown[key].show()  # a layout would do that only later, so new rows would lag behind changed ones
        self.setVisible(bool(makers))
        return list(self.shown.items())


class Callout(QWidget):
    """A tinted box with a coloured edge."""

    def __init__(self, content: QWidget, colour: QColor = ACCENT) -> None:
        super().__init__()
        self.colour = colour
        content.setContentsMargins(10, 6, 6, 6)
        fill(self, content)

    def set_colour(self, colour: QColor) -> None:
        self.colour = colour
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), faded(self.colour, 40))
            painter.fillRect(0, 0, 3, self.height(), self.colour)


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


def push_button(text: str, clicked: Callable[[], object]) -> QPushButton:
    button = QPushButton(text)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(lambda: clicked())
    return button


def action_button(action: QAction) -> QPushButton:
    """A button with a frame and the action's words, which follows the action's state."""
    button = push_button(action.iconText(), action.trigger)
    button.setCheckable(action.isCheckable())
    button.setToolTip(action.toolTip())

    def follow() -> None:
        button.setEnabled(action.isEnabled())
        button.setChecked(action.isChecked())
        button.setIcon(action.icon())

    action.changed.connect(follow)
    button.clicked.connect(follow)
    follow()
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


def form(rows: Mapping[str, QWidget]) -> QWidget:
    """Names and controls in two columns, which line up across all forms."""
    widget = QWidget()
    grid = QGridLayout(widget)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(4)
    grid.setColumnMinimumWidth(0, widget.fontMetrics().horizontalAdvance("group_threshold"))
    grid.setColumnStretch(1, 1)
    for index, (name, control) in enumerate(rows.items()):
        title = label(name, muted=True)
        title.setToolTip(control.toolTip())
        grid.addWidget(title, index, 0)
        grid.addWidget(control, index, 1)
    return widget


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
