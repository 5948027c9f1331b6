"""Every command of the window, with its keys, in the menus and the tool bar."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction, QActionGroup, QKeySequence
from PyQt6.QtWidgets import QComboBox, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from framescope.capture.cameras.opencv import list_cameras
from framescope.config.files import preset_names
from framescope.gui.engine.sources import Request
from framescope.gui.engine.tasks import BackgroundTask
from framescope.gui.qt import present
from framescope.gui.theme import THEMES, set_icon
from framescope.gui.widgets import ShrinkingLabel, label, literal, tip
from framescope.opencl.devices import survey

if TYPE_CHECKING:
    from framescope.gui.window import Window


class Commands:
    """`commands["play"]` is the action of that name."""

    def __init__(self, window: "Window") -> None:
        self._window = window
        self._actions: dict[str, QAction] = {}
        bar = present(window.menuBar())
        menus = [present(bar.addMenu(title)) for title in ("&File", "&Edit", "&View", "&Playback", "Pre&sets")]
        self.open_menu, self.view_menu = QMenu(window), menus[2]
        builders = (self._file_menu, self._edit_menu, self._view_menu, self._playback_menu, self._preset_menu)
        for build, menu in zip(builders, menus, strict=True):
            build(menu)
        self.devices = DeviceBox(window)
        window.addToolBar(self._tool_bar())

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def _add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        keys: str,
        run: Callable[..., object],
        *,
        icon: str = "",
        switch: bool = False,
    ) -> QAction:
        """A switch's `run` is given its new state. Several keys are separated by spaces."""
        action = self._actions[name] = QAction(text, self._window)
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.setCheckable(switch)
        action.setIconVisibleInMenu(False)
        key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(action.iconText() + (f" ({key})" if key else ""))
        action.triggered.connect(run if switch else lambda: run())
        if icon:
            set_icon(action, icon)
        menu.addAction(action)
        return action

    def _file_menu(self, menu: QMenu) -> None:
        window, files, add = self._window, self._window.files, partial(self._add, menu)
        add("open", "&Open a video or image…", "Ctrl+O", files.open_file)
        add("folder", "Open a &folder or recording…", "Ctrl+Shift+O", files.open_folder)
        self.cameras = present(menu.addMenu("Open a &camera"))
        self._actions["cameras"] = present(self.cameras.menuAction())
        add("url", "Open a s&tream…", "Ctrl+U", files.open_url)
        add("demo", "Open the &demo", "Ctrl+D", lambda: window.open(Request("demo")))
        self.recent = present(menu.addMenu("Open &recent"))
        self.open_menu.addActions(menu.actions())
        add("close", "C&lose", "Ctrl+W", lambda: window.open(None))
        menu.addSeparator()
        add("load", "Load s&ettings…", "Ctrl+L", files.load_settings)
        add("save", "&Save settings", "Ctrl+S", files.save_settings, icon="save")
        add("save_as", "Save settings &as…", "Ctrl+Shift+S", files.save_settings_as)
        menu.addSeparator()
        add("record", "Record", "Ctrl+R", window.record, icon="record", switch=True)
        add("snapshot", "Snapshot", "Ctrl+P", window.snapshot, icon="snapshot")
        add("output", "Folder for recordings and snapshots…", "", files.choose_output_folder)
        menu.addSeparator()
        add("quit", "&Quit", "Ctrl+Q", window.close)

        self._camera_search = BackgroundTask(window, self._show_cameras, partial(window.banner.say, "error"))
        present(self.cameras.addAction("Looking for cameras…")).setEnabled(False)
        self.cameras.aboutToShow.connect(lambda: self._camera_search.start(list_cameras))
        self.recent.aboutToShow.connect(self._show_recent)

    def _edit_menu(self, menu: QMenu) -> None:
        document, editor, add = self._window.document, self._window.editor, partial(self._add, menu)
        add("undo", "&Undo", "Ctrl+Z", document.undo)
        add("redo", "&Redo", "Ctrl+Shift+Z Ctrl+Y", document.redo)
        menu.addSeparator()
        tools = QActionGroup(menu)
        for tool, text, keys in (
            ("select", "Select, move and pan", "Esc"),
            ("region", "Draw a region", "R"),
            ("line", "Draw a line", "L"),
            ("zone", "Draw a zone", "Z"),
        ):
            tools.addAction(add(tool, text, keys, lambda _, tool=tool: editor.choose(tool), icon=tool, switch=True))
        self["select"].setChecked(True)
        add("delete", "&Delete the selected", "Del Backspace", editor.delete_selected)

    def _view_menu(self, menu: QMenu) -> None:
        window, video, add = self._window, self._window.video, partial(self._add, menu)
        add("zoom_in", "Zoom &in", "+ = Ctrl++", lambda: video.zoom_by(2**0.5))
        add("zoom_out", "Zoom &out", "- Ctrl+-", lambda: video.zoom_by(2**-0.5))
        add("fit", "&Fit", "F", video.fit, icon="fit")
        add("actual", "&Actual size", "0", video.actual_size)
        add("full_screen", "Full screen", "F11", lambda: window.setWindowState(window.windowState() ^ _FULL_SCREEN))
        menu.addSeparator()
        themes, group = present(menu.addMenu("&Theme")), QActionGroup(menu)
        for theme in THEMES:
            run = partial(window.set_theme, theme)
            group.addAction(self._add(themes, theme, theme.capitalize(), "", lambda _, run=run: run(), switch=True))
        add("messages", "&Messages…", "", window.banner.show_log)
        menu.addSeparator()

    def _playback_menu(self, menu: QMenu) -> None:
        window, player, add = self._window, self._window.player, partial(self._add, menu)
        add("play", "&Play or pause", "Space", window.toggle_play, icon="play")
        add("back", "Step &back", "Left", lambda: player.step(-1), icon="back")
        add("forward", "Step &forward", "Right", lambda: player.step(1), icon="forward")
        add("leap_back", "Back 10 frames", "Shift+Left", lambda: player.step(-10))
        add("leap_forward", "Forward 10 frames", "Shift+Right", lambda: player.step(10))
        add("start", "First frame", "Home", lambda: window.go_to(0))
        add("end", "Last frame", "End", window.go_to_end)
        add("go_to", "&Go to frame…", "Ctrl+G", window.ask_frame)
        add("previous_event", "Previous event", "PgUp", lambda: window.go_to_event(-1), icon="previous_event")
        add("next_event", "Next event", "PgDown", lambda: window.go_to_event(1), icon="next_event")
        menu.addSeparator()
        add("loop", "&Loop", "Ctrl+Shift+L", lambda on: player.wish(loop=on), icon="loop", switch=True)
        add("flat_out", "Play flat &out", "Ctrl+F", lambda on: player.wish(flat_out=on), icon="flat_out", switch=True)

    def _preset_menu(self, menu: QMenu) -> None:
        self.presets: dict[str | None, QAction] = {}
        for number, name in enumerate([None, *preset_names()], 1):
            run = partial(self._window.choose_preset, name)
            text = name or "default"
            action = self._add(menu, f"preset {text}", text, str(number), lambda _, run=run: run(), switch=True)
            self.presets[name] = action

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
        bar.addWidget(label(" Preset ", muted=True))
        bar.addActions(self.presets.values())
        bar.addSeparator()
        bar.addActions([self[name] for name in ("select", "region", "line", "zone", "fit")])
        self.hint = ShrinkingLabel()
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(self.hint)
        bar.addWidget(label("Device ", muted=True))
        bar.addWidget(self.devices)
        return bar

    def _show_cameras(self, cameras: list[Any]) -> None:
        self.cameras.clear()
        for number, name, _ in cameras:
            request = Request(f"camera:{number}", name=name)
            present(self.cameras.addAction(literal(name))).triggered.connect(lambda _, r=request: self._window.open(r))
        if not cameras:
            present(self.cameras.addAction("No camera found")).setEnabled(False)

    def _show_recent(self) -> None:
        self.recent.clear()
        for source in self._window.files.recent:
            action = present(self.recent.addAction(literal(source)))
            action.triggered.connect(lambda _, source=source: self._window.open(Request(source)))
        self.recent.addSeparator()
        clear = present(self.recent.addAction("Clear the list"))
        clear.setEnabled(bool(self._window.files.recent))
        clear.triggered.connect(lambda: self._window.files.clear_recent())


_FULL_SCREEN = Qt.WindowState.WindowFullScreen


class DeviceBox(QComboBox):
    """Looks for devices when it is first opened, since each one is tested in a process of its own."""

    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._surveyed = False
        self._survey = BackgroundTask(self, self._show_devices, partial(window.banner.say, "error"))
        self.setAccessibleName("Device")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(14)
        self.addItem("auto", "auto")
        self.addItem("reference (NumPy, slow)", "reference")
        self.activated.connect(lambda index: window.choose_device(self.itemData(index)))

    def show_choice(self, choice: object) -> None:
        if self.findData(choice) < 0:
            self.addItem(str(getattr(choice, "name", choice)), choice)
        self.setCurrentIndex(self.findData(choice))

    def showPopup(self) -> None:
        if not self._surveyed:
            self._surveyed = True
            self._survey.start(survey)
        view = present(self.view())
        view.setMinimumWidth(view.sizeHintForColumn(0) + 24)
        super().showPopup()

    def _show_devices(self, devices: list[Any]) -> None:
        model: Any = self.model()
        for place, device in enumerate(devices, 1):
            self.insertItem(place, f"{device.index}: {device.name}", str(device.index))
            self.setItemData(place, tip(device.verdict), Qt.ItemDataRole.ToolTipRole)
            model.item(place).setEnabled(device.usable)
        view: QWidget = present(self.view())
        if view.isVisible():
            self.hidePopup()
            self.showPopup()
