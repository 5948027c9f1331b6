"""Opening sources and settings, saving, and where recordings and snapshots go."""

import itertools
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QMimeData, QObject, QSettings
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from framescope.base.messages import redact_url
from framescope.capture import classify
from framescope.config.model import Config
from framescope.errors import FramescopeError
from framescope.gui import dialogs
from framescope.gui.document import Document
from framescope.gui.engine.sources import SourceRequest, recording_or_itself
from framescope.gui.engine.tasks import BackgroundTask
from framescope.gui.qt import Signal, any_kind

_MAX_RECENT = 10
_SETTINGS_FILTER = "Settings (*.toml);;All files (*)"


class Files(QObject):
    """Asks for files and folders. Its dialogs do not wait for their answer, so the video plays on behind them."""

    source_chosen = Signal(object)
    recent_changed = Signal()
    message = Signal(str, str)

    def __init__(self, window: QWidget, document: Document, preferences: QSettings) -> None:
        super().__init__(any_kind(window))
        self._window, self._document, self._preferences = window, document, preferences
        self._taken: set[Path] = set()  # given out, though perhaps not yet written
        self._saving = BackgroundTask(self, partial(self.message.emit, "note"), partial(self.message.emit, "error"))

    @property
    def recent(self) -> list[str]:
        return [str(source) for source in self._preferences.value("recent", [], list)]

    def remember(self, request: SourceRequest) -> None:
        """Add a source to the recent ones, unless it is a URL with a password in it."""
        if isinstance(request.source, str | os.PathLike):
            name = os.fsdecode(request.source)
            kind = classify(name)
            name = os.path.abspath(name) if kind in ("file", "images") else name
            if kind != "stream" or redact_url(name) == name:
                self._set_recent([name, *(other for other in self.recent if other != name)][:_MAX_RECENT])

    def clear_recent(self) -> None:
        self._set_recent([])

    def open_file(self) -> None:
        self._ask("Open a video or image", QFileDialog.FileMode.ExistingFile, self.open_name)

    def choose_file(self, title: str, then: Callable[[str], object]) -> None:
        self._ask(title, QFileDialog.FileMode.ExistingFile, then)

    def open_folder(self) -> None:
        self._ask("Open a folder of images, or a recording", QFileDialog.FileMode.Directory, self.open_name)

    def open_url(self) -> None:
        question = "An RTSP or HTTP address, genicam:ADDRESS, or a pattern of images such as shots/%04d.png:"
        dialogs.ask_text(self._window, "Open a stream", question, self.open_name)

    def open_name(self, name: str) -> None:
        """Load a settings file, or open anything else as a source."""
        if name.lower().endswith(".toml") and os.path.isfile(name):
            self._load_settings(name)
        else:
            self.source_chosen.emit(SourceRequest(recording_or_itself(name)))

    def load_settings(self) -> None:
        self._ask("Load settings", QFileDialog.FileMode.ExistingFile, self._load_settings, _SETTINGS_FILTER)

    def save_settings(self, then: Callable[[], object] | None = None) -> None:
        """Save the settings, asking for a name if they have none, and call `then` once they are saved."""
        if typing := self._window.focusWidget():
            typing.clearFocus()  # which enters the value
        if self._document.path is None:
            self.save_settings_as(then)
        else:
            self._save_settings(then, str(self._document.path))

    def save_settings_as(self, then: Callable[[], object] | None = None) -> None:
        names = dict.fromkeys(_SETTINGS_FILTER.split(";;"), self._document.path or Path("framescope.toml"))
        self.ask_to_save("Save settings", names, lambda path, _: self._save_settings(then, str(path)))

    def ask_to_save(self, title: str, names: Mapping[str, Path], then: Callable[[Path, str], object]) -> None:
        """Ask where to save. `names` suggests one for each kind of file; `then` gets the path and the chosen kind."""

        def chosen(name: str) -> None:
            then(Path(name), dialog.selectedNameFilter())

        def follow_kind(kind: str) -> None:
            if any(Path(name).name == known.name for name in dialog.selectedFiles() for known in names.values()):
                dialog.selectFile(names[kind].name)

        first = self._folder / next(iter(names.values()))
        dialog = self._ask(title, QFileDialog.FileMode.AnyFile, chosen, ";;".join(names), first)
        dialog.filterSelected.connect(follow_kind)

    def offer_to_save(self, then: Callable[[], object]) -> None:
        """Ask whether to save, and call `then` unless the user cancels or saving fails."""
        button = QMessageBox.StandardButton
        dialog = QMessageBox(self._window)
        dialog.setWindowTitle("Close framescope")
        dialog.setText("Save the lines and zones that you drew?")
        dialog.setInformativeText("They go into a settings file, with all other settings.")
        dialog.setStandardButtons(button.Save | button.Discard | button.Cancel)
        dialog.setDefaultButton(button.Save)

        def answered(answer: int) -> None:
            if answer == button.Save:
                self.save_settings(then)
            elif answer == button.Discard:
                then()

        dialog.finished.connect(answered)
        dialogs.ask(dialog)

    def choose_output_folder(self) -> None:
        def chosen(name: str) -> None:
            self._preferences.setValue("output", name)
            self.message.emit("note", f"Recordings and snapshots go to {name}")

        self._ask("Folder for recordings and snapshots", QFileDialog.FileMode.Directory, chosen)

    def new_recording(self) -> Path:
        return self._unused(time.strftime("recording-%Y%m%d-%H%M%S"), "")

    def new_model(self) -> Path:
        return self._unused(time.strftime("model-%Y%m%d-%H%M%S"), ".yml")

    def save_snapshot(self, image: QImage, frame: int) -> None:
        path = self._unused(time.strftime(f"snapshot-%Y%m%d-%H%M%S-frame{frame}"), ".png")

        def save() -> str:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not image.save(str(path)):
                raise FramescopeError(f"cannot write {path}; choose another folder in the File menu")
            return f"Saved {path}"

        self._saving.start(save, daemon=False)

    @property
    def _folder(self) -> Path:
        return Path(self._preferences.value("folder", os.getcwd(), str))

    def _unused(self, stem: str, suffix: str) -> Path:
        folder = Path(self._preferences.value("output", os.getcwd(), str))
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in itertools.count(1))
        paths = (folder / name for name in names if folder / name not in self._taken)
        self._taken.add(path := next(path for path in paths if not os.path.lexists(path)))
        return path

    def _set_recent(self, sources: list[str]) -> None:
        self._preferences.setValue("recent", sources)
        self.recent_changed.emit()

    def _load_settings(self, name: str) -> None:
        try:
            config = Config.load(name)
        except FramescopeError as error:
            self.message.emit("error", str(error))
        else:
            self.message.emit("note", f"Loaded {name}")
            self._document.replace(config, Path(name).absolute())

    def _save_settings(self, then: Callable[[], object] | None, name: str) -> None:
        try:
            self._document.save(Path(name))
        except (FramescopeError, OSError) as error:
            self.message.emit("error", str(error))
        else:
            self.message.emit("note", f"Saved {name}. To run it without the window: framescope record SOURCE -c FILE")
            if then is not None:
                then()

    def _ask(
        self,
        title: str,
        mode: QFileDialog.FileMode,
        then: Callable[[str], object],
        kinds: str = "",
        save_as: Path | None = None,
    ) -> QFileDialog:
        def chosen(name: str) -> None:
            self._preferences.setValue("folder", os.path.dirname(name))
            then(name)

        dialog = QFileDialog(self._window, title, str(save_as or self._folder), kinds)
        dialog.setFileMode(mode)
        if save_as:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(save_as.suffix.removeprefix("."))
        dialog.fileSelected.connect(chosen)
        dialogs.ask(dialog)
        return dialog


def dropped_names(data: QMimeData | None) -> list[str]:
    """The files and addresses in a drag."""
    urls = data.urls() if data else []
    names = [url.toLocalFile() if url.isLocalFile() else url.toString() for url in urls]
    if not names and data and classify(text := data.text().strip()) == "stream":
        names = [text]
    return names
