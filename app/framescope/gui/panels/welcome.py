"""What the window shows until something is open: the jobs, and the ways to open a source."""

from collections.abc import Callable, Sequence
from functools import partial

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction, QIcon
from PyQt6.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from framescope.gui.engine.sources import SourceRequest
from framescope.gui.jobs import WindowJob, jobs
from framescope.gui.qt import Signal
from framescope.gui.widgets import KeyedColumn, Panel, column, enlarge, fill, label, literal, row, tip

_RECENT_SHOWN = 4
_COLUMNS = 3


class _Card(QPushButton):
    def __init__(self, job: WindowJob) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setCheckable(True)
        self.setAccessibleName(job.title)
        self.setAccessibleDescription(job.summary)
        title = label(job.title, bold=True)
        enlarge(title, 1.15)
        text = column(title, label(job.summary, muted=True, wrap=True), None, margin=12, spacing=4)
        text.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        fill(self, text)

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance("0") * 30, self.fontMetrics().height() * 6 + 6)

    def minimumSizeHint(self) -> QSize:
        return QSize(120, self.sizeHint().height())


class Welcome(Panel):
    job_chosen = Signal(object)

    def __init__(self, icon: QIcon, choices: dict[str, QAction], open_source: Callable[[SourceRequest], None]) -> None:
        self._open_source = open_source
        logo = QLabel()
        logo.setPixmap(icon.pixmap(56, 56))
        question, source = label("What do you want to do?", bold=True), label("And with what?", bold=True)
        enlarge(question, 1.6)
        enlarge(source, 1.3)
        hint = label("Or drop a video, an image, a folder, a recording or a settings file here.", muted=True, wrap=True)
        self._recent_title = label("Recent", muted=True)
        for centred in (logo, question, source, hint, self._recent_title):
            centred.setAlignment(Qt.AlignmentFlag.AlignCenter)

        self.cards = {job: _Card(job) for job in jobs()}
        cards = QWidget()
        grid = QGridLayout(cards)
        grid.setSpacing(10)
        for index, card in enumerate(self.cards.values()):
            grid.addWidget(card, index // _COLUMNS, index % _COLUMNS)

        self.buttons = {text: QPushButton(text) for text in choices}
        for text, action in choices.items():
            self.buttons[text].setMinimumHeight(32)
            if menu := action.menu():
                self.buttons[text].setMenu(menu)
            else:
                self.buttons[text].clicked.connect(action.trigger)
        self._recent: KeyedColumn[QPushButton] = KeyedColumn()
        parts = (logo, question, row(None, cards, None), source, row(None, *self.buttons.values(), None), hint)
        super().__init__(column(None, *parts, self._recent_title, row(None, self._recent, None), None, spacing=12))
        for job, card in self.cards.items():
            card.clicked.connect(lambda _, job=job: self.job_chosen.emit(job))

    @property
    def recent(self) -> list[QPushButton]:
        return list(self._recent.shown.values())

    def show_job(self, chosen: WindowJob) -> None:
        for job, card in self.cards.items():
            card.setChecked(job is chosen)

    def show_recent(self, sources: Sequence[str]) -> None:
        self._recent.show_only({source: partial(self._recent_button, source) for source in sources[:_RECENT_SHOWN]})
        self._recent_title.setVisible(bool(sources))

    def _recent_button(self, source: str) -> QPushButton:
        request = SourceRequest(source)
        button = QPushButton(literal(self.fontMetrics().elidedText(request.title, Qt.TextElideMode.ElideMiddle, 400)))
        button.setFlat(True)
        button.setToolTip(tip(source))
        button.clicked.connect(lambda: self._open_source(request))
        return button
