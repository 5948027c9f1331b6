"""What each command of the window does, and when it can be used."""

from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt

from framescope.gui import help
from framescope.gui.commands import PANELS
from framescope.gui.engine.sources import SourceRequest
from framescope.gui.theme import THEMES, set_icon
from framescope.gui.video.drawing import HINTS

if TYPE_CHECKING:
    from framescope.gui.window import Window

_SEEKING = ("back", "leap_back", "leap_forward", "start", "end", "go_to", "loop")
_NEED_A_PICTURE = ("forward", "snapshot", "fit", "actual", "zoom_in", "zoom_out", *HINTS.keys() - {"select"})


def bind_commands(window: "Window") -> None:
    commands, files, player, video = window.commands, window.files, window.player, window.video

    def train() -> None:
        window.editor.choose("select")
        window.job_panel.training.train(files.new_model(), player.desired.device)

    commands.bind({tool: partial(window.editor.toggle, tool) for tool in HINTS})
    commands.bind({theme: partial(window.set_theme, theme) for theme in THEMES})
    commands.bind(dict.fromkeys(PANELS, window.refresh))
    commands.bind(
        {
            "open": files.open_file,
            "folder": files.open_folder,
            "url": files.open_url,
            "demo": lambda: window.open(SourceRequest("demo")),
            "close": lambda: window.open(None),
            "load": files.load_settings,
            "save": files.save_settings,
            "save_as": files.save_settings_as,
            "analyse": window.clip.analyse,
            "export": window.clip.export_csv,
            "train": train,
            "report": window.clip.report,
            "record": lambda: window.record(commands["record"].isChecked()),
            "snapshot": window.snapshot,
            "output": files.choose_output_folder,
            "quit": window.close,
            "undo": window.document.undo,
            "redo": window.document.redo,
            "delete": window.editor.delete_selected,
            "zoom_in": lambda: video.zoom_by(2**0.5),
            "zoom_out": lambda: video.zoom_by(2**-0.5),
            "fit": video.fit,
            "actual": video.actual_size,
            "full_screen": lambda: window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen),
            "messages": window.banner.show_log,
            "play": window.toggle_play,
            "back": lambda: player.step(-1),
            "forward": lambda: player.step(1),
            "leap_back": lambda: player.step(-10),
            "leap_forward": lambda: player.step(10),
            "start": lambda: window.go_to(0),
            "end": lambda: window.go_to(window.transport.timeline.last),
            "go_to": window.ask_frame,
            "previous_event": lambda: window.go_to_event(-1),
            "next_event": lambda: window.go_to_event(1),
            "loop": lambda: player.change(loop=commands["loop"].isChecked()),
            "full_speed": lambda: player.change(full_speed=commands["full_speed"].isChecked()),
            "help": lambda: help.show_jobs(window),
            "keys": lambda: help.show_keys(window, commands.all.values()),
            "about": lambda: help.show_about(window),
            "escape": window.escape,
        }
    )
    for job, action in commands.jobs.items():
        action.triggered.connect(lambda _, job=job: window.choose_job(job))
    commands.source_chosen.connect(lambda request: window.open(request))
    commands.devices.chosen.connect(window.choose_device)


def enable_commands(window: "Window") -> None:
    commands, desired, shown = window.commands, window.player.desired, window.video.picture is not None
    recording, findings = desired.record_to is not None, window.clip.findings
    opened = window.clip.opened
    can_seek = shown and window.player.status.span is not None and not recording
    for name in _SEEKING:
        commands[name].setEnabled(can_seek)
    for name in _NEED_A_PICTURE:
        commands[name].setEnabled(shown)
    for name in ("previous_event", "next_event"):
        commands[name].setEnabled(can_seek and findings is not None and bool(findings.spans))
    for name in ("export", "report"):
        commands[name].setEnabled(window.clip.opened is not None)
    commands["train"].setEnabled(window.job_panel.training.can_train)
    commands["analyse"].setEnabled(window.clip.can_analyse and window.clip.active is None)
    window.transport.timeline.setEnabled(can_seek)
    commands["record"].setEnabled(recording or (shown and not (opened and opened.has_holes)))
    commands["record"].setChecked(recording)
    commands["play"].setEnabled(desired.request is not None and not (opened and opened.available == []))
    if commands["play"].property("icon_name") != (icon := "pause" if desired.playing else "play"):
        set_icon(commands["play"], icon)
    commands.devices.setEnabled(not recording)
    commands.devices.show_choice(desired.device)
