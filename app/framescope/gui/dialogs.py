"""The window's small dialogs. None waits for its answer, so the video plays on behind them."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QInputDialog, QWidget

from framescope.gui.widgets import fill


def ask(dialog: QDialog) -> None:
    """Open a dialog that takes the window's input until it is answered, and is then deleted."""
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def ask_text(
    window: QWidget, title: str, question: str, then: Callable[[str], object], text: str = "", usual: Sequence[str] = ()
) -> None:
    """Ask for a line of text, and call `then` with it unless it is empty. The `usual` answers need no typing."""
    dialog = QInputDialog(window)
    dialog.setWindowTitle(title)
    dialog.setLabelText(question)
    if usual:
        dialog.setComboBoxItems(usual)
        dialog.setComboBoxEditable(True)
    dialog.setTextValue(text)
    dialog.textValueSelected.connect(lambda answer: then(answer.strip()) if answer.strip() else None)
    ask(dialog)


def show_beside(window: QWidget | None, title: str, content: QWidget, width: int, height: int) -> None:
    """Show something to read, while the window stays in use."""
    dialog = QDialog(window)
    fill(dialog, content)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.resize(width, height)
    dialog.show()
