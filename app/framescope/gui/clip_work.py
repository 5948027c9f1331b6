"""Analyse whole clip, Export CSV and Report. A saved answer always covers the whole clip."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject
from PyQt6.QtWidgets import QWidget

from framescope.base.words import counted
from framescope.config.model import Config
from framescope.errors import FramescopeError
from framescope.gui.document import Document
from framescope.gui.engine import saving
from framescope.gui.engine.evaluator import Evaluator
from framescope.gui.engine.findings import ClipFindings
from framescope.gui.engine.player import Player
from framescope.gui.engine.sources import OpenedSource
from framescope.gui.engine.tasks import BackgroundTask
from framescope.gui.engine.whole_clip import ClipPass, RecordingPass, WholeClipAnalysis
from framescope.gui.files import Files
from framescope.gui.qt import Signal, any_kind, present
from framescope.recording.pixel_work import same_pixel_work


class ClipWork(QObject):
    message = Signal(str, str)
    report_saved = Signal(object)
    changed = Signal()  # a pass has started or ended

    def __init__(self, window: QWidget, document: Document, player: Player, evaluator: Evaluator, files: Files) -> None:
        super().__init__(any_kind(window))
        self.opened: OpenedSource | None = None
        self._document, self._player, self._evaluator, self._files = document, player, evaluator, files
        self._analysis: WholeClipAnalysis | None = None
        self._reading: RecordingPass | None = None
        self._last_recording: Path | None = None  # that was made of this source
        self._waiting: list[Callable[[], bool]] = []  # saves that wait for the whole clip; each is True once it starts
        self._saving = BackgroundTask(self, self._saved, partial(self.message.emit, "error"))
        document.changed.connect(self._follow_document)
        evaluator.changed.connect(self._try_waiting)

    @property
    def active(self) -> ClipPass | None:
        return next((each for each in (self._analysis, self._reading) if each and each.running), None)

    @property
    def can_analyse(self) -> bool:
        return self.opened is not None and self.opened.info is not None and self.opened.info.seekable

    @property
    def findings(self) -> ClipFindings | None:
        """Those of the open source."""
        found = self._evaluator.findings
        return found if found and self.opened and found.history is self.opened.history else None

    def follow(self, opened: OpenedSource | None) -> None:
        """Turn to another source, or to none. The work on the one before ends."""
        if self._reading is not None:
            self._reading.cancel()
        self._discard_analysis()
        self.opened, self._reading, self._last_recording = opened, None, None
        self.cancel("the source was closed")
        self._evaluator.follow(opened, self._document.config)
        if opened is not None and opened.recording is not None:
            self._reading = RecordingPass(opened)
            self._start(self._reading)

    def note_recording(self, folder: Path) -> None:
        self._last_recording = folder

    def analyse(self) -> None:
        if self.opened is None or (self._analysis and self._analysis.running):
            return
        self._discard_analysis()
        if self._player.desired.record_to is None:
            self._player.change(playing=False)  # which leaves the machine to the analysis
        self._analysis = WholeClipAnalysis(self.opened, self._document.config, self._player.desired.device)
        self._start(self._analysis)

    def cancel(self, why: str = "the analysis was cancelled") -> None:
        if self._waiting:
            self._waiting = []
            self.message.emit("warning", f"nothing was saved, since {why}")
        if self._analysis and self._analysis.running:
            self._analysis.cancel()
        self.changed.emit()

    def export_csv(self) -> None:
        tables = {f"{title} (*.csv)": name for name, title in saving.tables_of(self._document.config).items()}
        names = {kind: Path(f"{self._stem}-{name}.csv") for kind, name in tables.items()}
        self._files.ask_to_save(
            "Export CSV", names, lambda path, kind: self._save(path, partial(self._export, path, tables[kind]))
        )

    def report(self) -> None:
        needs_recording = not self.can_analyse and present(self.opened).recording is None
        if needs_recording and self._last_recording is None:
            self.message.emit(
                "warning", "a report of this source needs a recording: press Record, stop it, then press Report"
            )
        elif needs_recording and self._player.desired.record_to is not None:
            self.message.emit("warning", "stop the recording first, so that the report covers all of it")
        else:
            names = {"Web page (*.html)": Path(f"{self._stem}-report.html")}
            self._files.ask_to_save("Report", names, lambda path, _: self._save(path, partial(self._report, path)))

    @property
    def _stem(self) -> str:
        opened = present(self.opened)
        stem = "live" if opened.history.live else Path(opened.request.title).stem
        return "".join(char for char in stem if char.isalnum() or char in " -_.") or "clip"

    def _start(self, work: ClipPass) -> None:
        work.ended.connect(self._ended)
        work.start()
        self.changed.emit()

    def _ended(self) -> None:
        for work in (self._analysis, self._reading):
            if work is not None and work.error and not work.cancelled:
                work.cancel()
                unsaved = ". Nothing was saved" if self._waiting else ""
                self._waiting = []
                self.message.emit("error", f"{work.error}{unsaved}")
        self._try_waiting()
        self.changed.emit()

    def _discard_analysis(self) -> None:
        if self._analysis is not None:
            self._analysis.discard()
        self._analysis = None

    def _follow_document(self) -> None:
        config = self._document.config
        self._evaluator.follow(self.opened, config)
        if self._analysis and self._analysis.running and not self._analysis.covers(config):
            self.message.emit("warning", "the analysis of the whole clip stopped, since a setting changed")
            self.cancel("a setting changed during the analysis")

    def _save(self, path: Path, save: Callable[[], bool]) -> None:
        """Check the path now, since `save` may have to wait for the whole clip."""
        document = self._document
        try:
            saving.check_destination(path, present(self.opened).request.source, document.config, document.path)
        except FramescopeError as error:
            self.message.emit("error", str(error))
            return
        self._waiting.append(save)
        self._try_waiting()

    def _try_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._waiting += [save for save in waiting if not save()]

    def _is_analysed(self, config: Config) -> bool:
        return self._analysis is not None and self._analysis.succeeded and self._analysis.covers(config)

    def _export(self, path: Path, table: str) -> bool:
        findings, config = self.findings, self._document.config
        if findings is None or findings.config != config or self.active:
            return False
        if self.can_analyse and not findings.complete and not present(self.opened).has_holes:
            if not self._is_analysed(config):  # or else the findings are about to follow
                self.analyse()
            return False

        def save() -> str:
            rows = saving.write_csv(findings, table, path)
            return f"Saved {counted(rows, 'row')} of {table} to {path} ({findings.coverage})"

        self._saving.start(save, daemon=False)
        return True

    def _report(self, path: Path) -> bool:
        opened, config = present(self.opened), self._document.config
        recording = opened.recording
        if recording and opened.is_as_recorded(config):
            save = partial(saving.write_report, recording.folder, None, path)
        elif recording and all(same_pixel_work(recorded, config) for recorded in recording.configs()):
            save = partial(saving.write_report, recording.folder, config, path)
        elif opened.has_holes:
            self.message.emit("error", "the recording lacks the pictures for a report with these settings; undo them")
            return True
        elif not self.can_analyse:
            save = partial(saving.write_report, present(self._last_recording), None, path)
        elif self._is_analysed(config):
            save = partial(saving.write_report, present(present(self._analysis).folder), config, path, recording)
        else:
            self.analyse()
            return False
        self.message.emit("note", "Writing the report…")
        writer = self._saving.start(save, daemon=False)
        if self._analysis is not None:
            self._analysis.readers.append(writer)
        return True

    def _saved(self, outcome: str | Path) -> None:
        if isinstance(outcome, Path):
            self.report_saved.emit(outcome)
        else:
            self.message.emit("note", outcome)
