"""Errors, warnings and notes, as a strip over the top of the video. Nothing here blocks the window."""

import time
from collections import deque
from pathlib import Path
from typing import Literal

from PyQt6.QtCore import Qt, QTimer, QUrl
from PyQt6.QtGui import QDesktopServices, QPainter, QPaintEvent
from PyQt6.QtWidgets import QPlainTextEdit, QSizePolicy, QWidget

from framescope.base.messages import redact
from framescope.errors import FramescopeError
from framescope.gui import dialogs
from framescope.gui.theme import ACCENT, ALERT, CAUTION, faded
from framescope.gui.widgets import fill, icon_button, label, push_button, row

Severity = Literal["note", "warning", "error"]

_COLOURS = {"note": ACCENT, "warning": CAUTION, "error": ALERT}
_NOTE_MILLISECONDS = 6000
_LONGEST_SHOWN = 400


def describe_error(error: BaseException) -> str:
    """Word an error for the user. One that was not foreseen is called a fault in framescope."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, FramescopeError | OSError):
        return str(error)
    return f"a fault in framescope: {type(error).__name__}: {error}"


class Banner(QWidget):
    """Shows the latest message. A note goes by itself; a warning or error stays until it is closed or replaced."""

    def __init__(self) -> None:
        super().__init__()
        self.severity: Severity = "note"
        self.log: deque[str] = deque(maxlen=1000)
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.text.setIndent(6)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.hide)
        self._file: Path | None = None
        self.open_button = push_button("Open", self._open_file)
        dismiss = icon_button("close", "Dismiss", self.hide)
        fill(self, row(self.text, self.open_button, dismiss, margin=5, stretch=self.text))
        self.hide()

    def post(self, severity: Severity, text: str, file: Path | None = None) -> None:
        """Show a message. With a `file`, it stays, and has a button that opens the file."""
        self._file = file
        self.open_button.setVisible(file is not None)
        text = redact(text)
        shown = text if severity == "note" else f"{severity.capitalize()}: {text}"
        self.log.append(f"{time.strftime('%H:%M:%S')}  {shown}")
        self.severity = severity
        self.text.setText(shown if len(shown) <= _LONGEST_SHOWN else shown[:_LONGEST_SHOWN] + "…")
        self._timer.stop()
        if severity == "note" and file is None:
            self._timer.start(_NOTE_MILLISECONDS)
        self.show()
        self.update()

    def clear_error(self) -> None:
        """Take away an error whose cause has passed."""
        if self.severity == "error":
            self.hide()

    def _open_file(self) -> None:
        if self._file is not None and not QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._file.absolute()))):
            self.post("warning", f"no program is set up to open {self._file}")

    def show_log(self) -> None:
        text = QPlainTextEdit()
        text.setPlainText("\n".join(self.log) or "No messages so far.")
        text.setReadOnly(True)
        dialogs.show_beside(self.window(), "Messages", text, 720, 360)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().window())
            painter.fillRect(self.rect(), faded(_COLOURS[self.severity], 45))
            painter.fillRect(0, 0, 3, self.height(), _COLOURS[self.severity])
