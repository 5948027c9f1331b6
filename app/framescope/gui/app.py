"""Runs the window as a program."""

import gc
import signal
import sys
import traceback
import warnings
from pathlib import Path
from types import TracebackType

from PyQt6.QtCore import QSettings, QTimer
from PyQt6.QtWidgets import QApplication

from framescope.config.model import Config
from framescope.errors import FramescopeError, FramescopeWarning
from framescope.gui.engine.sources import SourceRequest
from framescope.gui.messages import describe_error
from framescope.gui.window import Window


def run(request: SourceRequest | None, config: Config, device: str, settings_file: Path | None) -> None:
    """Show the window, and return when it has closed and any recording is finished."""
    application = QApplication(["framescope"])
    application.setStyle("Fusion")  # the one style that follows a palette on every platform
    application.setDesktopFileName("framescope")
    preferences = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "framescope", "window")
    window = Window(config, preferences, device, settings_file)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        traceback.print_exception(error)
        window.banner.post("error", describe_error(error))

    def warn(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if isinstance(message, FramescopeWarning):
            window.player.warn(message.notice)

    sys.excepthook = report  # without a hook, PyQt aborts on an exception in a slot
    warnings.showwarning = warn
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, application.exit))  # seen at the window's next tick

    gc.freeze()  # a full collection over all that was imported would hold the window for a tenth of a second
    window.show()
    if request is not None:
        window.open(request)
    application.exec()
    window.quit()
    window.player.join()
    window.renderer.join()
    window.evaluator.join()
    if window.player.closing_error is not None:
        raise FramescopeError(window.player.closing_error)
