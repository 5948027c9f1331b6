"""Every command of the window, with its keys, in the menus and the tool bar. The window says what each one does."""

from collections.abc import Callable, Mapping
from typing import Any

from PyQt6.QtCore import QObject, QSize, Qt
from PyQt6.QtGui import QAction, QActionGroup, QKeySequence
from PyQt6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QToolButton

from framescope.capture.cameras.listing import list_cameras
from framescope.gui.engine.sources import SourceRequest
from framescope.gui.engine.tasks import BackgroundTask
from framescope.gui.files import Files
from framescope.gui.jobs import jobs
from framescope.gui.panels.device_box import DeviceBox
from framescope.gui.qt import Signal, any_kind, present
from framescope.gui.recording_menu import RecordingMenu
from framescope.gui.theme import THEMES, set_icon
from framescope.gui.widgets import ShrinkingLabel, label, literal

PANELS = {"controls": "Controls", "results": "Results and scopes", "plots": "Time plots"}  # that can be hidden


class Commands(QObject):
    """Builds the menus and the tool bar. `commands["play"]` is the action of that name."""

    source_chosen = Signal(object)
    failed = Signal(str)

    def __init__(self, window: QMainWindow, files: Files) -> None:
        super().__init__(any_kind(window))
        self._window, self._files = window, files
        self._actions: dict[str, QAction] = {}
        self.open_menu = QMenu(window)
        self.devices = DeviceBox()
        self._file_menu(self._menu("&File"))
        self._edit_menu(self._menu("&Edit"))
        self._view_menu(self._menu("&View"))
        self._playback_menu(self._menu("&Playback"))
        self._job_menu(self._menu("&Job"))
        self._help_menu(self._menu("&Help"))
        window.addToolBar(self._tool_bar())

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    @property
    def all(self) -> Mapping[str, QAction]:
        return self._actions

    def bind(self, handlers: Mapping[str, Callable[[], object]]) -> None:
        """Say what each of these commands does."""
        for name, handler in handlers.items():
            self[name].triggered.connect(lambda _, handler=handler: handler())

    def _menu(self, title: str) -> QMenu:
        return present(present(self._window.menuBar()).addMenu(title))

    def _add(
        self, menu: QMenu, name: str, text: str, keys: str = "", *, icon: str = "", switch: bool = False
    ) -> QAction:
        """Add a command to a menu. Several keys are separated by spaces."""
        action = self._actions[name] = QAction(text, self._window)
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.setCheckable(switch)
        action.setIconVisibleInMenu(False)
        key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(action.iconText() + (f" ({key})" if key else ""))
        if icon:
            set_icon(action, icon)
        menu.addAction(action)
        return action

    def _file_menu(self, menu: QMenu) -> None:
        self._add(menu, "open", "&Open a video or image…", "Ctrl+O")
        self._add(menu, "folder", "Open a &folder or recording…", "Ctrl+Shift+O")
        self.cameras = present(menu.addMenu("Open a &camera"))
        self._actions["cameras"] = present(self.cameras.menuAction())
        self._add(menu, "url", "Open a s&tream…", "Ctrl+U")
        self._add(menu, "demo", "Open the &demo", "Ctrl+D")
        self.recent = present(menu.addMenu("Open &recent"))
        self.open_menu.addActions(menu.actions())
        self._add(menu, "close", "C&lose", "Ctrl+W")
        menu.addSeparator()
        self._add(menu, "load", "Load s&ettings…", "Ctrl+L")
        self._add(menu, "save", "&Save settings", "Ctrl+S", icon="save")
        self._add(menu, "save_as", "Save settings &as…", "Ctrl+Shift+S")
        menu.addSeparator()
        self._add(menu, "export", "Export CSV", "Ctrl+E")
        self._add(menu, "report", "Report", "Ctrl+Shift+E")
        menu.addSeparator()
        self._add(menu, "record", "Record", "Ctrl+R", icon="record", switch=True)
        self.recording = RecordingMenu(self._window)
        self.recording.refused.connect(self.failed)
        menu.addMenu(self.recording)
        self._add(menu, "snapshot", "Snapshot", "Ctrl+P", icon="snapshot")
        self._add(menu, "output", "Folder for recordings and snapshots…")
        menu.addSeparator()
        self._add(menu, "quit", "&Quit", "Ctrl+Q")

        self._camera_search = BackgroundTask(self, self._show_cameras, self.failed.emit)
        present(self.cameras.addAction("Looking for cameras…")).setEnabled(False)
        self.cameras.aboutToShow.connect(lambda: self._camera_search.start(list_cameras))
        self.recent.aboutToShow.connect(self._show_recent)

    def _edit_menu(self, menu: QMenu) -> None:
        self._add(menu, "undo", "&Undo", "Ctrl+Z")
        self._add(menu, "redo", "&Redo", "Ctrl+Shift+Z Ctrl+Y")
        menu.addSeparator()
        tools = QActionGroup(menu)
        for tool, text, keys in (
            ("select", "Select, move and pan", "V"),
            ("region", "Draw a region", "R"),
            ("line", "Draw a line", "L"),
            ("zone", "Draw a zone", "Z"),
            ("height", "Drag over a person", "H"),
            ("example", "Draw boxes round it", "B"),
            ("profile", "Draw the profile's line", "P"),
        ):
            tools.addAction(self._add(menu, tool, text, keys, icon=tool, switch=True))
        self["select"].setChecked(True)
        self._add(menu, "escape", "Stop drawing, or leave full screen", "Esc")
        self._add(menu, "delete", "&Delete the selected", "Del Backspace")

    def _view_menu(self, menu: QMenu) -> None:
        self._add(menu, "zoom_in", "Zoom &in", "+ = Ctrl++")
        self._add(menu, "zoom_out", "Zoom &out", "- Ctrl+-")
        self._add(menu, "fit", "&Fit", "F", icon="fit")
        self._add(menu, "actual", "&Actual size", "0")
        self._add(menu, "full_screen", "Full screen", "F11")
        menu.addSeparator()
        themes, group = present(menu.addMenu("&Theme")), QActionGroup(menu)
        for theme in THEMES:
            group.addAction(self._add(themes, theme, theme.capitalize(), switch=True))
        self._add(menu, "messages", "&Messages…")
        menu.addSeparator()
        for number, (name, text) in enumerate(PANELS.items(), 1):
            self._add(menu, name, text, f"Ctrl+{number}", switch=True).setChecked(True)

    def _playback_menu(self, menu: QMenu) -> None:
        self._add(menu, "play", "&Play or pause", "Space", icon="play")
        self._add(menu, "back", "Step &back", "Left", icon="back")
        self._add(menu, "forward", "Step &forward", "Right", icon="forward")
        self._add(menu, "leap_back", "Back 10 frames", "Shift+Left")
        self._add(menu, "leap_forward", "Forward 10 frames", "Shift+Right")
        self._add(menu, "start", "First frame", "Home")
        self._add(menu, "end", "Last frame", "End")
        self._add(menu, "go_to", "&Go to frame…", "Ctrl+G")
        self._add(menu, "previous_event", "Previous event", "PgUp", icon="previous_event")
        self._add(menu, "next_event", "Next event", "PgDown", icon="next_event")
        menu.addSeparator()
        self._add(menu, "loop", "&Loop", "Ctrl+Shift+L", icon="loop", switch=True)
        self._add(menu, "full_speed", "Play at full &speed", "Ctrl+F", icon="full_speed", switch=True)

    def _job_menu(self, menu: QMenu) -> None:
        self.jobs = {
            job: self._add(menu, f"preset {job.preset or 'default'}", job.title, str(number), switch=True)
            for number, job in enumerate(jobs(), 1)
        }
        menu.addSeparator()
        self._add(menu, "analyse", "Analyse whole clip", "Ctrl+Return")
        self._add(menu, "train", "Train")

    def _help_menu(self, menu: QMenu) -> None:
        self._add(menu, "help", "The &jobs", "F1")
        self._add(menu, "keys", "&Keys and mouse")
        self._add(menu, "about", "&About framescope")

    def _tool_bar(self) -> QToolBar:
        bar = QToolBar("Tools")
        bar.setObjectName("tools")
        bar.setMovable(False)
        bar.setIconSize(QSize(20, 20))
        present(bar.toggleViewAction()).setVisible(False)
        opener = QAction("Open", self._window)
        set_icon(opener, "open")
        opener.setMenu(self.open_menu)
        bar.addAction(opener)
        button = bar.widgetForAction(opener)
        assert isinstance(button, QToolButton)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.addAction(self["save"])
        bar.addSeparator()
        bar.addActions([self[name] for name in ("select", "region", "line", "zone", "fit")])
        self.description = ShrinkingLabel()
        self.description.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.description.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(self.description)
        bar.addWidget(label("Device ", muted=True))
        bar.addWidget(self.devices)
        return bar

    def _show_cameras(self, cameras: list[Any]) -> None:
        self.cameras.clear()
        for number, name, _ in cameras:
            request = SourceRequest(f"camera:{number}", name=name)
            present(self.cameras.addAction(literal(name))).triggered.connect(
                lambda _, r=request: self.source_chosen.emit(r)
            )
        if not cameras:
            present(self.cameras.addAction("No camera found")).setEnabled(False)

    def _show_recent(self) -> None:
        self.recent.clear()
        for source in self._files.recent:
            action = present(self.recent.addAction(literal(source)))
            action.triggered.connect(lambda _, source=source: self.source_chosen.emit(SourceRequest(source)))
        self.recent.addSeparator()
        clear = present(self.recent.addAction("Clear the list"))
        clear.setEnabled(bool(self._files.recent))
        clear.triggered.connect(lambda: self._files.clear_recent())
