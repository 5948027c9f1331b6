"""The main window: lays the parts out, and connects them to the threads behind them."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QSettings, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QIcon, QKeyEvent
from PyQt6.QtWidgets import QMainWindow, QStackedWidget

from framescope.base.paths import data_folder
from framescope.config.model import Config
from framescope.errors import SettingsError
from framescope.gui import dialogs, state_words
from framescope.gui.bindings import bind_commands, enable_commands
from framescope.gui.clip_work import ClipWork
from framescope.gui.commands import PANELS, Commands
from framescope.gui.document import Document
from framescope.gui.engine.evaluator import Evaluator
from framescope.gui.engine.findings import NO_SPANS
from framescope.gui.engine.player import Player
from framescope.gui.engine.recordings import WindowRecording
from framescope.gui.engine.renderer import Renderer
from framescope.gui.engine.sources import SourceRequest
from framescope.gui.files import Files, dropped_names
from framescope.gui.jobs import WindowJob, kept_from_before
from framescope.gui.layout import Columns, tabs
from framescope.gui.measuring_tools import MeasuringTools
from framescope.gui.messages import Banner
from framescope.gui.panels.job_panel import JobPanel
from framescope.gui.panels.results import ResultsPanel
from framescope.gui.panels.scope_panel import ScopePanel
from framescope.gui.panels.status import StatusBar
from framescope.gui.panels.time_plot import TimePlots
from framescope.gui.panels.view_panel import ViewPanel
from framescope.gui.panels.welcome import Welcome
from framescope.gui.qt import present
from framescope.gui.theme import CAUTION, THEMES, apply_theme
from framescope.gui.typing_in import read_number
from framescope.gui.video.drawing import HINTS, Editor
from framescope.gui.video.legend import Legend
from framescope.gui.video.transport import Transport
from framescope.gui.video.view import VideoView
from framescope.gui.widgets import column, over_top
from framescope.opencl.devices import DeviceChoice

_REFRESH_MILLISECONDS = 200  # for the status bar, the results and the time plots, which need not follow every frame
_BUSY_DELAY = 0.6  # seconds that the player may wait before the window says so


class Window(QMainWindow):
    """The main window. `preferences` keeps its layout and the recent sources from one start to the next."""

    def __init__(
        self, config: Config, preferences: QSettings, device: DeviceChoice = "auto", settings_file: Path | None = None
    ) -> None:
        super().__init__()
        self._preferences = preferences
        self._layers_for: object = None
        self._results_for: object = None
        self.document = Document(config, settings_file)
        self.evaluator = Evaluator()
        self.renderer = Renderer(self.evaluator.shapes)
        self.player = Player(config, device, self.renderer.show)
        self.files = Files(self, self.document, preferences)
        self.clip = ClipWork(self, self.document, self.player, self.evaluator, self.files)
        self.commands = commands = Commands(self, self.files)
        self.banner, self.video, self.legend, self.status = Banner(), VideoView(), Legend(), StatusBar()
        self.editor = self.video.editor = Editor(self.video, self.document)
        self.job_panel, self.view_panel = JobPanel(self.document, commands.all), ViewPanel()
        self.results = ResultsPanel(commands["analyse"], commands["export"], commands["report"])
        self.scopes, self.plots = ScopePanel(commands["profile"]), TimePlots()
        self._measuring = MeasuringTools(self)
        self._lay_out()
        self._connect()
        bind_commands(self)
        self._restore()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_REFRESH_MILLISECONDS)
        self._follow_document()
        self.refresh()

    def open(self, request: SourceRequest | None) -> None:
        """Open and play a source. None closes the one that is open."""
        before = self.clip.opened
        self.banner.hide()
        self.player.open(None)
        self.clip.follow(None)
        if before is not None and (request is None or request.source != before.request.source):
            self.view_panel.reset_levels()
            self.scopes.profile.line = None
            self.video.fit()
            self.job_panel.training.clear()
            if dropped := self.document.forget_source():
                self.banner.post("note", f"Reset for the next source: {', '.join(dropped)}. Undo brings it back")
        self.player.open(request)
        self.editor.choose("select")
        self.refresh()

    def toggle_play(self) -> None:
        self.player.change(playing=not self.player.desired.playing)
        self.refresh()

    def go_to(self, frame: int, pause: bool = True) -> None:
        if self.commands["go_to"].isEnabled():
            self.player.change(seek=max(frame, 0), playing=self.player.desired.playing and not pause)

    def go_to_event(self, direction: int) -> None:
        here = present(self.video.picture).result.frame
        starts = [span.first for span in present(self.clip.findings).spans if (span.first - here) * direction > 0]
        if starts:
            self.go_to(min(starts) if direction > 0 else max(starts))

    def ask_frame(self) -> None:
        timeline = self.transport.timeline

        def answered(text: str) -> None:
            try:
                frame = int(read_number(text, whole=True))
                if not timeline.first <= frame <= timeline.last:
                    raise SettingsError(f"there is no frame {frame}: they go from {timeline.first} to {timeline.last}")
            except SettingsError as error:
                self.banner.post("error", str(error))
            else:
                self.go_to(frame)

        question = f"Frame, from {timeline.first} to {timeline.last}:"
        dialogs.ask_text(self, "Go to frame", question, answered, str(timeline.frame))

    def record(self, on: bool) -> None:
        options, config = self.commands.recording.options, self.document.config
        if on and options.keep == "events" and not (config.rules or config.lines):
            self.banner.post("error", "recording round events needs a rule or a line; add one, or record every frame")
        elif on:
            recording = WindowRecording(self.files.new_recording(), options)
            self.player.change(record_to=recording, playing=True, seek=None)
            self.clip.note_recording(recording.folder)
            self.banner.post("note", f"Recording to {recording.folder}")
        else:
            self.player.change(record_to=None)
        self.refresh()

    def snapshot(self) -> None:
        self.files.save_snapshot(self.video.snapshot(), present(self.video.picture).result.frame)

    def choose_job(self, job: WindowJob) -> None:
        if job in self.commands.jobs and self.document.choose_job(job):
            self.plots.offer(self.document.config, afresh=True)
            if kept := kept_from_before(self.document.config, job):
                self.banner.post("note", f"Kept, with the functions that they need: {', '.join(kept)}")
        self._follow_document()

    def choose_device(self, choice: DeviceChoice) -> None:
        if choice != self.player.desired.device:
            self.player.change(device=choice)

    def set_theme(self, theme: str) -> None:
        self._preferences.setValue("theme", theme)
        self.commands[theme].setChecked(True)
        apply_theme(self, theme)

    def escape(self) -> None:
        """Put down the tool in use; with none in use, leave full screen."""
        if self.editor.tool == "select":
            self.setWindowState(self.windowState() & ~Qt.WindowState.WindowFullScreen)
        self.editor.choose("select")

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if present(event).key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.editor.finish_zone()
            self.video.setFocus()  # out of a text box, so that Space plays again

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and dropped_names(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        names = dropped_names(present(event).mimeData())
        if sum(not name.lower().endswith(".toml") for name in names) > 1:
            self.banner.post("error", "drop one source at a time; for a series of images, drop their folder")
            return
        for name in names:
            self.files.open_name(name)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if self.document.has_unsaved_places and not self.player.desired.closing:
            present(event).ignore()
            self.files.offer_to_save(self.quit)
        else:
            self._stop_work()

    def quit(self) -> None:
        """Close without a question. Whoever ran the window then joins the player, which finishes any recording."""
        self._stop_work()
        self.close()

    def refresh(self) -> None:
        status, desired, picture, busy = self.player.status, self.player.desired, self.video.picture, self.player.busy
        if desired.closing:
            return
        opened = status.opened
        is_shown = picture is not None and picture.opened is opened  # and not a picture of the source before
        ready = opened is not None and (opened.available == [] or (is_shown and opened.info is not None))
        if ready and opened and opened.request is desired.request and opened is not self.clip.opened:
            self.clip.follow(opened)
            self.files.remember(opened.request)
            self.view_panel.compare.setVisible(opened.recording is not None)
            if picture is not None:
                self.document.follow_picture(picture.result.width, picture.result.height, opened.recording is not None)
        in_use = picture is not None or (desired.request is not None and not status.failed)
        self._pages.setCurrentWidget(self._video_page if in_use else self.welcome)
        self.control_tabs.setVisible(self.commands["controls"].isChecked())
        self.result_tabs.setVisible(in_use and self.commands["results"].isChecked())
        self.plots.setVisible(in_use and self.commands["plots"].isChecked())
        waiting = busy is not None and (picture is None or time.monotonic() - busy[1] > _BUSY_DELAY)
        idle = "This recording holds results, and no pictures" if ready and not picture else HINTS[self.editor.tool]
        self.video.show_notice(f"{busy[0]}…" if busy and waiting else idle)
        self.commands.description.setText(state_words.describe_source(status, picture))
        self.status.refresh(self.player, picture)
        self.job_panel.camera.show_camera(status.info)
        self._show_results()
        self._show_badges()
        self._show_title()
        self._send_view_settings()
        self._measuring.show_marks()
        enable_commands(self)

    def _stop_work(self) -> None:
        if not self.player.desired.closing:
            self._columns.remember(self, self._preferences)
            self._preferences.setValue("hidden layers", sorted(self.view_panel.hidden_layers))
            hidden = [name for name in PANELS if not self.commands[name].isChecked()]
            self._preferences.setValue("hidden panels", hidden)
            self._preferences.sync()
            self._timer.stop()
            self.player.change(closing=True)
            self.clip.follow(None)
            self.renderer.close()
            self.evaluator.close()

    def _lay_out(self) -> None:
        commands, icon = self.commands, QIcon(str(data_folder("resources") / "icon.svg"))
        self.setWindowIcon(icon)
        self.setAcceptDrops(True)
        self.setStatusBar(self.status)
        choices = {"File…": "open", "Folder…": "folder", "Camera": "cameras", "Stream…": "url", "Play the demo": "demo"}
        self.welcome = Welcome(icon, {text: commands[name] for text, name in choices.items()}, self.open)
        before = [commands[name] for name in ("previous_event", "back", "play", "forward", "next_event")]
        self.transport = Transport(before, [commands[name] for name in ("loop", "full_speed", "snapshot", "record")])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._video_page = column(self.video, self.legend, self.transport, spacing=0, stretch=self.video)
        self._pages.addWidget(self._video_page)
        self.control_tabs = tabs({"Job": self.job_panel, "Display": self.view_panel})
        self.result_tabs = tabs({"Results": self.results, "Scopes": self.scopes})
        self._columns = Columns(self.control_tabs, over_top(self._pages, self.banner), self.plots, self.result_tabs)
        self.setCentralWidget(self._columns)

    def _connect(self) -> None:
        player, document, post = self.player, self.document, self.banner.post
        document.changed.connect(self._follow_document)
        failures = (document.refused, self.renderer.failed, self.evaluator.failed, self.view_panel.refused)
        for failure in (*failures, self.commands.failed, self.commands.devices.failed):
            failure.connect(partial(post, "error"))
        for message in (player.message, self.files.message, self.clip.message, self.job_panel.training.message):
            message.connect(post)
        for change in (
            player.changed,
            self.clip.changed,
            self.job_panel.training.changed,
            self.result_tabs.currentChanged,
        ):
            change.connect(self.refresh)
        document.dropped.connect(partial(post, "warning"))
        player.rejected.connect(document.withdraw)
        player.adopted.connect(document.replace)
        player.recovered.connect(self.banner.clear_error)
        player.device_chosen.connect(self.renderer.set_device)
        self.renderer.ready.connect(self._show_picture)
        self.evaluator.changed.connect(self._follow_findings)
        self.clip.report_saved.connect(lambda path: post("note", f"Saved {path}", path))
        self.results.cancelled.connect(self.clip.cancel)
        self.files.source_chosen.connect(self.open)
        self.files.recent_changed.connect(lambda: self.welcome.show_recent(self.files.recent))
        self.video.readout_changed.connect(self.status.readout.setText)
        self.video.zoom_changed.connect(self.status.show_zoom)
        self.editor.tool_changed.connect(self._show_tool)
        self.job_panel.settings.draw_region.connect(lambda name: self.editor.choose("region", (name,)))
        self.job_panel.settings.file_wanted.connect(self.files.choose_file)
        self.view_panel.layers_changed.connect(self.video.hide_layers)
        self.scopes.levels_chosen.connect(self.view_panel.set_levels)
        for signal in (self.view_panel.view_changed, self.scopes.needs_changed):
            signal.connect(self._send_view_settings)
        for chooser in (self.welcome, self.job_panel):
            chooser.job_chosen.connect(self.choose_job)
        self.transport.timeline.frame_chosen.connect(partial(self.go_to, pause=False))
        self.plots.frame_chosen.connect(self.go_to)
        self.results.frame_chosen.connect(self.go_to)
        present(QGuiApplication.styleHints()).colorSchemeChanged.connect(self._follow_system_theme)

    def _restore(self) -> None:
        self._columns.restore(self, self._preferences)
        for name in self._preferences.value("hidden panels", [], list):
            if name in self.commands.all:
                self.commands[name].setChecked(False)
        self.view_panel.hide_layers(self._preferences.value("hidden layers", [], list))
        self.welcome.show_recent(self.files.recent)
        self._follow_system_theme()

    def _follow_system_theme(self) -> None:
        theme = self._preferences.value("theme", "", str)
        self.set_theme(theme if theme in THEMES else THEMES[0])

    def _send_view_settings(self) -> None:
        scopes = self.scopes
        seen = scopes.isVisible()
        waveform, rgb, chroma = (
            seen and box.isChecked() for box in (scopes.waveform_on, scopes.rgb, scopes.vectorscope_on)
        )
        view = replace(self.view_panel.view, histogram=seen, waveform=waveform, colour_counts=rgb, chroma_counts=chroma)
        self.renderer.set_view(view)

    def _show_tool(self, tool: str) -> None:
        self.commands[tool].setChecked(True)
        self.refresh()

    def _follow_document(self) -> None:
        config, job = self.document.config, self.document.job
        if config != self.player.desired.config:
            self.banner.clear_error()
            self.player.change(config=config)
        for each, action in self.commands.jobs.items():
            action.setChecked(each is job)
        self.editor.named_regions_of = next(iter(job.config.functions)) if job.named_regions else None
        self.welcome.show_job(job)
        self.job_panel.show_job(job)
        self.commands["undo"].setEnabled(self.document.can_undo)
        self.commands["redo"].setEnabled(self.document.can_redo)
        self.plots.offer(config)
        self._show_title()

    def _follow_findings(self) -> None:
        """While the video plays, the timer and the next picture show them soon enough."""
        if not self.player.desired.playing and self.clip.active is None:
            self.refresh()
        if not self.player.desired.playing and self.document.config.track is not None:
            self.renderer.redraw()

    def _show_results(self) -> None:
        findings, config, picture, work = self.clip.findings, self.document.config, self.video.picture, self.clip.active
        recorded, span = self.clip.opened.recorded_findings if self.clip.opened else None, self.player.status.span
        if (findings, config, recorded) != self._results_for:
            self._results_for = (findings, config, recorded)
            self.results.show_findings(findings, config, recorded)
            self.job_panel.main.show_chosen(findings.used if findings else None)
            if picture is not None:
                self.results.show_picture(picture)
        self.results.show_progress(work)
        self.plots.refresh(findings, recorded, picture.result.frame if picture else None, span)
        self.transport.timeline.show_range(*(span or (0, 0)), findings.spans if findings else NO_SPANS)
        self.transport.timeline.show_pictures(self.clip.opened.available if self.clip.opened else None)

    def _show_badges(self) -> None:
        findings, picture = self.clip.findings, self.video.picture
        firing = findings.firing(picture.result.frame) if findings and picture else []
        self.video.show_badges([*self.status.badges, *((name, CAUTION) for name in firing)])

    def _show_title(self) -> None:
        request, path = self.player.desired.request, self.document.path
        settings = path and path.name + (" (changed)" if self.document.modified else "")
        # Qt takes [*] in a title for a placeholder, and two of them for the text itself.
        parts = (request and request.title, settings, "framescope")
        self.setWindowTitle(" – ".join(part for part in parts if part).replace("[*]", "[*][*]"))

    def _show_picture(self) -> None:
        picture = self.renderer.take()
        self.video.show_picture(picture)
        self.scopes.show_picture(picture)
        self.legend.setVisible(picture is not None)
        if picture is None:
            self.transport.show_position(None)
            return
        self.transport.show_position(picture.result.frame, picture.result.time)
        opened = self.player.status.opened
        if (opened, picture.config) != self._layers_for:
            self._layers_for = (opened, picture.config)
            self.view_panel.forget_layers()
        for panel in (self.view_panel, self.results, self.plots):
            panel.show_picture(picture)
        self.legend.show_picture(picture, self.view_panel.hidden_layers)
        self._show_badges()
        self._measuring.show_marks()
        if opened is not self.clip.opened or not self.player.desired.playing:
            self.refresh()
