"""The menu that says what a recording keeps, as `--keep`, `--around` and `--max-size` do."""

from dataclasses import replace

from PyQt6.QtGui import QActionGroup
from PyQt6.QtWidgets import QMenu, QWidget

from framescope.base.words import size_words
from framescope.errors import SettingsError
from framescope.gui import dialogs
from framescope.gui.qt import Signal, present
from framescope.gui.typing_in import read_number, read_size
from framescope.recording.options import Keep, RecordOptions

_KEEPS: dict[Keep | None, str] = {
    None: "Every frame that cannot be read again",
    "all": "Every frame",
    "events": "Pictures round events and crossings only",
    "none": "Results only",
}
_NO_LIMIT = "none"
_USUAL_SECONDS = ("0", "1", "2", "5", "10", "30")
_USUAL_SIZES = (_NO_LIMIT, "100 MB", "1 GB", "10 GB", "100 GB")


class RecordingMenu(QMenu):
    """`options` are those of the next recording."""

    refused = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__("What a recording keeps", window)
        self.options = RecordOptions()
        self._window = window
        self.keeps = {keep: present(self.addAction(text)) for keep, text in _KEEPS.items()}
        group = QActionGroup(self)
        for keep, action in self.keeps.items():
            action.setCheckable(True)
            action.triggered.connect(lambda _, keep=keep: self._use(replace(self.options, keep=keep)))
            group.addAction(action)
        self.addSeparator()
        self.around, self.limit = present(self.addAction("")), present(self.addAction(""))
        self.around.triggered.connect(self._ask_around)
        self.limit.triggered.connect(self._ask_limit)
        self._use(self.options)

    @property
    def _limit_words(self) -> str:
        return _NO_LIMIT if self.options.max_size is None else size_words(self.options.max_size)

    def _use(self, options: RecordOptions) -> None:
        self.options = options
        self.keeps[options.keep].setChecked(True)
        self.around.setText(f"Time round each event: {options.around:g} s…")
        self.limit.setText(f"Size limit: {self._limit_words}…")

    def _ask_around(self) -> None:
        question = "Seconds of pictures to keep before and after each event or crossing:"
        dialogs.ask_text(
            self._window,
            "Time round each event",
            question,
            self._set_around,
            f"{self.options.around:g}",
            _USUAL_SECONDS,
        )

    def _ask_limit(self) -> None:
        question = "The most that a recording may take. Its oldest pictures give way, and its results stay:"
        dialogs.ask_text(self._window, "Size limit", question, self._set_limit, self._limit_words, _USUAL_SIZES)

    def _set_around(self, text: str) -> None:
        """Whoever sets this wants the pictures round events, so that is chosen too."""
        try:
            around = RecordOptions.parse(keep="events", around=read_number(text.removesuffix("s"))).around
        except SettingsError:
            self.refused.emit(f"the time round each event is seconds from 0, such as 2 or 0.5, not '{text:.80}'")
        else:
            self._use(replace(self.options, keep="events", around=around))

    def _set_limit(self, text: str) -> None:
        try:
            limit = None if text.lower() == _NO_LIMIT else read_size(text)
        except SettingsError as error:
            self.refused.emit(str(error))
        else:
            self._use(replace(self.options, max_size=limit))
