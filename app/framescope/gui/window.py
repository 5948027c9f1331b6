"""The main window: lays the parts out, and connects them to the player and the renderer."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QIcon, QKeyEvent
from PyQt6.QtWidgets import QDockWidget, QInputDialog, QMainWindow, QStackedWidget, QTabWidget, QWidget

from framescope.base.paths import data_folder
from framescope.config.files import preset_names
from framescope.config.model import Config
from framescope.gui.commands import Commands
from framescope.gui.document import Document
from framescope.gui.engine.history import History
from framescope.gui.engine.player import Player
from framescope.gui.engine.renderer import Renderer
from framescope.gui.engine.sources import OpenedSource, SourceRequest
from framescope.gui.files import Files, dropped_names
from framescope.gui.messages import Banner
from framescope.gui.panels.controls import SettingsPanel
from framescope.gui.panels.scope_panel import ScopePanel
from framescope.gui.panels.status import StatusBar
from framescope.gui.panels.time_plot import TimePlots
from framescope.gui.panels.view_panel import ViewPanel
from framescope.gui.panels.welcome import Welcome
from framescope.gui.qt import present
from framescope.gui.theme import THEMES, apply_theme, set_icon
from framescope.gui.video.drawing import HINTS, Editor
from framescope.gui.video.legend import Legend
from framescope.gui.video.transport import Transport
from framescope.gui.video.view import VideoView
from framescope.gui.widgets import column, over_top
from framescope.opencl.devices import DeviceChoice

_REFRESH_MILLISECONDS = 200  # for the status bar and the time plots, which need not follow every frame
_BUSY_DELAY = 0.6  # seconds that the player may wait before the window says so
_SEEKING = ("back", "leap_back", "leap_forward", "start", "end", "go_to", "loop")
_NEED_A_PICTURE = ("forward", "snapshot", "region", "line", "zone", "fit", "actual", "zoom_in", "zoom_out")


class Window(QMainWindow):
    """The main window. `preferences` keeps its layout and the recent sources from one start to the next."""

    def __init__(
        self, config: Config, preferences: QSettings, device: DeviceChoice = "auto", settings_file: Path | None = None
    ) -> None:
        super().__init__()
        self._preferences = preferences
        self._opened: OpenedSource | None = None
        self._no_history = History()
        self._presets = {name: Config.combine(preset=name) for name in (None, *preset_names())}
        self._layers_for: object = None
        self.document = Document(config, settings_file)
        self.renderer = Renderer()
        self.player = Player(config, device, self.renderer.show)
        self.files = Files(self, self.document, preferences)
        self.banner, self.video, self.legend, self.status = Banner(), VideoView(), Legend(), StatusBar()
        self.editor = self.video.editor = Editor(self.video, self.document)
        self.controls, self.view_panel = SettingsPanel(self.document), ViewPanel()
        self.scopes, self.plots = ScopePanel(), TimePlots()
        self.commands = Commands(self, self.files)
        self._lay_out()
        self._connect()
        self._bind_commands()
        self._restore()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._refresh)
        self._timer.start(_REFRESH_MILLISECONDS)
        self._follow_document()
        self._refresh()

    def open(self, request: SourceRequest | None) -> None:
        """Open and play a source. None closes the one that is open."""
        self.banner.hide()
        self.player.open(request)
        self.editor.choose("select")
        self._refresh()

    def toggle_play(self) -> None:
        self.player.change(playing=not self.player.desired.playing)
        self._refresh()

    def go_to(self, frame: int, pause: bool = True) -> None:
        if self.commands["go_to"].isEnabled():
            self.player.change(seek=max(frame, 0), playing=self.player.desired.playing and not pause)

    def go_to_end(self) -> None:
        self.go_to(self.transport.timeline.last)

    def go_to_event(self, direction: int) -> None:
        here = present(self.video.picture).result.frame
        starts = [event.first for event in self._history.events if (event.first - here) * direction > 0]
        if starts:
            self.go_to(min(starts) if direction > 0 else max(starts))

    def ask_frame(self) -> None:
        timeline, dialog = self.transport.timeline, QInputDialog(self)
        dialog.setWindowTitle("Go to frame")
        dialog.setLabelText(f"Frame, from {timeline.first} to {timeline.last}:")
        dialog.setIntRange(timeline.first, timeline.last)
        dialog.setIntValue(timeline.frame)
        dialog.intValueSelected.connect(self.go_to)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def record(self, on: bool) -> None:
        if on:
            folder = self.files.new_recording()
            self.player.change(record_to=folder, playing=True, seek=None)
            self.banner.post("note", f"Recording to {folder}")
        else:
            self.player.change(record_to=None)
        self._refresh()

    def snapshot(self) -> None:
        self.files.save_snapshot(self.video.snapshot(), present(self.video.picture).result.frame)

    def choose_preset(self, name: str | None) -> None:
        """Replace the settings with a preset's, apart from those that describe the input and not the job."""
        self.document.replace(self._preset_for_input(name))

    def choose_device(self, choice: DeviceChoice) -> None:
        if choice != self.player.desired.device:
            self.player.change(device=choice)

    def set_theme(self, theme: str) -> None:
        self._preferences.setValue("theme", theme)
        self.commands[theme].setChecked(True)
        apply_theme(self, theme)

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

    def _stop_work(self) -> None:
        if not self.player.desired.closing:
            self._preferences.setValue("geometry", self.saveGeometry())
            self._preferences.setValue("layout", self.saveState())
            self._preferences.setValue("hidden layers", sorted(self.view_panel.hidden_layers))
            self._preferences.sync()
            self._timer.stop()
            self.player.change(closing=True)
            self.renderer.close()

    @property
    def _history(self) -> History:
        opened = self.player.status.opened
        return opened.history if opened else self._no_history

    def _lay_out(self) -> None:
        commands, icon = self.commands, QIcon(str(data_folder("resources") / "icon.svg"))
        self.setWindowIcon(icon)
        self.setAcceptDrops(True)
        self.setStatusBar(self.status)
        choices = {"Play the demo": "demo", "File…": "open", "Folder…": "folder", "Camera": "cameras", "Stream…": "url"}
        self.welcome = Welcome(icon, {text: commands[name] for text, name in choices.items()}, self.open)
        before = [commands[name] for name in ("previous_event", "back", "play", "forward", "next_event")]
        self.transport = Transport(before, [commands[name] for name in ("loop", "full_speed", "snapshot", "record")])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(column(self.video, self.legend, self.transport, spacing=0, stretch=self.video))
        self.setCentralWidget(over_top(self._pages, self.banner))
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        self.tabs.addTab(self.controls, "Settings")
        self.tabs.addTab(self.view_panel, "Display")
        present(self.tabs.tabBar()).setFocusPolicy(Qt.FocusPolicy.TabFocus)
        area = Qt.DockWidgetArea
        self.setCorner(Qt.Corner.BottomLeftCorner, area.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, area.RightDockWidgetArea)
        controls = self._dock("Controls", "Ctrl+1", self.tabs, area.LeftDockWidgetArea)
        self._scope_dock = self._dock("Scopes", "Ctrl+2", self.scopes, area.RightDockWidgetArea)
        plots = self._dock("Time plots", "Ctrl+3", self.plots, area.BottomDockWidgetArea)
        self.resize(present(self.screen()).availableSize().boundedTo(QSize(1500, 900)))
        self.resizeDocks([controls, self._scope_dock], [280, 250], Qt.Orientation.Horizontal)
        self.resizeDocks([plots], [104], Qt.Orientation.Vertical)

    def _dock(self, name: str, key: str, content: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(name, self)
        dock.setObjectName(name)
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(content)
        self.addDockWidget(area, dock)
        action = present(dock.toggleViewAction())
        action.setShortcut(key)
        self.commands.view_menu.addAction(action)
        return dock

    def _connect(self) -> None:
        player, document, post = self.player, self.document, self.banner.post
        document.changed.connect(self._follow_document)
        for failure in (document.refused, self.renderer.failed, self.commands.failed, self.commands.devices.failed):
            failure.connect(partial(post, "error"))
        player.message.connect(post)
        player.changed.connect(self._refresh)
        player.rejected.connect(document.withdraw)
        player.adopted.connect(document.replace)
        player.device_chosen.connect(self.renderer.set_device)
        self.renderer.ready.connect(self._show_picture)
        self.files.message.connect(post)
        self.files.source_chosen.connect(self.open)
        self.files.recent_changed.connect(lambda: self.welcome.show_recent(self.files.recent))
        self.video.readout_changed.connect(self.status.readout.setText)
        self.video.zoom_changed.connect(self.status.show_zoom)
        self.editor.tool_changed.connect(self._show_tool)
        self.controls.draw_region.connect(lambda name: self.editor.choose("region", (name,)))
        self.view_panel.layers_changed.connect(self.video.hide_layers)
        for signal in (self.view_panel.view_changed, self.scopes.needs_changed, self._scope_dock.visibilityChanged):
            signal.connect(self._send_view_settings)
        self.transport.timeline.frame_chosen.connect(partial(self.go_to, pause=False))
        self.plots.frame_chosen.connect(self.go_to)
        present(QGuiApplication.styleHints()).colorSchemeChanged.connect(self._follow_system_theme)

    def _bind_commands(self) -> None:
        commands, files, player, video = self.commands, self.files, self.player, self.video
        commands.bind(
            {
                "open": files.open_file,
                "folder": files.open_folder,
                "url": files.open_url,
                "demo": lambda: self.open(SourceRequest("demo")),
                "close": lambda: self.open(None),
                "load": files.load_settings,
                "save": files.save_settings,
                "save_as": files.save_settings_as,
                "record": lambda: self.record(commands["record"].isChecked()),
                "snapshot": self.snapshot,
                "output": files.choose_output_folder,
                "quit": self.close,
                "undo": self.document.undo,
                "redo": self.document.redo,
                "delete": self.editor.delete_selected,
                "zoom_in": lambda: video.zoom_by(2**0.5),
                "zoom_out": lambda: video.zoom_by(2**-0.5),
                "fit": video.fit,
                "actual": video.actual_size,
                "full_screen": lambda: self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen),
                "messages": self.banner.show_log,
                "play": self.toggle_play,
                "back": lambda: player.step(-1),
                "forward": lambda: player.step(1),
                "leap_back": lambda: player.step(-10),
                "leap_forward": lambda: player.step(10),
                "start": lambda: self.go_to(0),
                "end": self.go_to_end,
                "go_to": self.ask_frame,
                "previous_event": lambda: self.go_to_event(-1),
                "next_event": lambda: self.go_to_event(1),
                "loop": lambda: player.change(loop=commands["loop"].isChecked()),
                "full_speed": lambda: player.change(full_speed=commands["full_speed"].isChecked()),
            }
        )
        commands.bind({tool: partial(self.editor.choose, tool) for tool in HINTS})
        commands.bind({theme: partial(self.set_theme, theme) for theme in THEMES})
        commands.bind({f"preset {name or 'default'}": partial(self.choose_preset, name) for name in self._presets})
        commands.source_chosen.connect(lambda request: self.open(request))
        commands.devices.chosen.connect(self.choose_device)

    def _restore(self) -> None:
        for key, restore in (("geometry", self.restoreGeometry), ("layout", self.restoreState)):
            if isinstance(saved := self._preferences.value(key), QByteArray):
                restore(saved)
        self.view_panel.hide_layers(self._preferences.value("hidden layers", [], list))
        self.welcome.show_recent(self.files.recent)
        self._follow_system_theme()
        self._send_view_settings()

    def _follow_system_theme(self) -> None:
        theme = self._preferences.value("theme", "", str)
        self.set_theme(theme if theme in THEMES else THEMES[0])

    def _preset_for_input(self, name: str | None) -> Config:
        config = self.document.config
        return replace(self._presets[name], source=config.source, camera=config.camera, stream=config.stream)

    def _send_view_settings(self) -> None:
        seen = not self._scope_dock.isHidden()
        waveform, rgb = (seen and box.isChecked() for box in (self.scopes.waveform_on, self.scopes.rgb))
        self.renderer.set_view(replace(self.view_panel.view, histogram=seen, waveform=waveform, colour_counts=rgb))

    def _show_tool(self, tool: str) -> None:
        self.commands[tool].setChecked(True)
        self.commands.hint.setText(HINTS[tool])

    def _follow_document(self) -> None:
        config = self.document.config
        if config != self.player.desired.config:
            if self.banner.level == "error":
                self.banner.hide()
            self.player.change(config=config)
        for name, action in self.commands.presets.items():
            action.setChecked(config == self._preset_for_input(name))
        self.commands["undo"].setEnabled(self.document.can_undo)
        self.commands["redo"].setEnabled(self.document.can_redo)
        self.plots.offer(config)
        self._show_title()

    def _show_title(self) -> None:
        request, path = self.player.desired.request, self.document.path
        settings = path and path.name + (" (changed)" if self.document.modified else "")
        # Qt takes [*] in a title for a placeholder, and two of them for the text itself.
        parts = (request and request.title, settings, "framescope")
        self.setWindowTitle(" – ".join(part for part in parts if part).replace("[*]", "[*][*]"))

    def _show_picture(self) -> None:
        picture = self.renderer.take()
        self.video.show_picture(picture)
        self.scopes.show_picture(picture, self._history)
        if picture is None:
            self.transport.show_position(None)
            self.legend.hide()
            return
        self.transport.show_position(picture.result.frame, picture.result.time)
        opened = self.player.status.opened
        if (opened, picture.config) != self._layers_for:
            self._layers_for = (opened, picture.config)
            self.view_panel.forget_layers()
        self.view_panel.show_picture(picture)
        self.plots.show_values(picture.result)
        self.legend.show_differences(picture.differences)
        if opened is not self._opened or not self.player.desired.playing:
            self._refresh()

    def _refresh(self) -> None:
        status, desired, picture, busy = self.player.status, self.player.desired, self.video.picture, self.player.busy
        if desired.closing:
            return
        if picture and status.opened and status.opened is not self._opened:
            self._opened = status.opened
            self.files.remember(status.opened.request)
            self.view_panel.compare.setVisible(status.opened.recording is not None)
        opening = desired.request is not None and not status.failed
        self._pages.setCurrentIndex(1 if picture is not None or opening else 0)
        waiting = busy is not None and (picture is None or time.monotonic() - busy[1] > _BUSY_DELAY)
        self.video.show_notice(f"{busy[0]}…" if busy and waiting else "")
        self.status.refresh(status, picture, desired.record_to is not None)
        self.plots.refresh(self._history, picture.result.frame if picture else None, status.span)
        self.transport.timeline.show_range(*(status.span or (0, 0)), self._history.events)
        self.controls.show_camera(status.info.camera if status.info and status.info.kind == "camera" else None)
        self._show_title()
        self._enable_commands()

    def _enable_commands(self) -> None:
        commands, desired, shown = self.commands, self.player.desired, self.video.picture is not None
        recording = desired.record_to is not None
        can_seek = shown and self.player.status.span is not None and not recording
        for name in _SEEKING:
            commands[name].setEnabled(can_seek)
        for name in _NEED_A_PICTURE:
            commands[name].setEnabled(shown)
        for name in ("previous_event", "next_event"):
            commands[name].setEnabled(can_seek and bool(self._history.events))
        self.transport.timeline.setEnabled(can_seek)
        commands["record"].setEnabled(shown or recording)
        commands["record"].setChecked(recording)
        commands["play"].setEnabled(desired.request is not None)
        if commands["play"].property("icon_name") != (icon := "pause" if desired.playing else "play"):
            set_icon(commands["play"], icon)
        commands.devices.setEnabled(not recording)
        commands.devices.show_choice(desired.device)
