"""The status bar: the pixel under the pointer, any full list, the time per step, the rate and the device."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QStatusBar

from framescope.gui.engine.frames import ShownFrame
from framescope.gui.engine.player import Player
from framescope.gui.state_words import Badge, live_badge, recording_badge
from framescope.gui.theme import CAUTION
from framescope.gui.widgets import ShrinkingLabel, label, row, tip

_SMOOTHING = 0.3  # the weight of the latest time in the one on show


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.readout, self.zoom, self.rate, self.recording = label(), label(muted=True), label(), label(bold=True)
        self.capacity, self.steps, self.device = ShrinkingLabel(), ShrinkingLabel(), ShrinkingLabel()
        self.live = label(bold=True)
        self.badges: list[Badge] = []  # the same states, for the picture to show
        self._seconds: dict[str, float] = {}
        self._functions: set[str] = set()  # that have run; the time of one that has stopped is not shown
        width = self.fontMetrics().horizontalAdvance
        self.zoom.setMinimumWidth(width("0000%"))
        self.readout.setMinimumWidth(width("x 0000  y 0000  value 000"))
        self.rate.setMinimumWidth(width("000.0 fps  ·  0 dropped"))
        self.device.setMaximumWidth(width("0") * 26)
        self.steps.setForegroundRole(self.zoom.foregroundRole())
        for right in (self.steps, self.rate):
            right.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.capacity.setStyleSheet(f"color: {CAUTION.name()}")
        parts = (self.zoom, self.readout, self.live, self.recording, self.capacity, self.steps, self.rate, self.device)
        line = row(*parts, spacing=16, stretch=self.steps)
        line.setContentsMargins(8, 1, 8, 1)
        self.addPermanentWidget(line, 1)

    def show_zoom(self, scale: float) -> None:
        self.zoom.setText(f"{scale:.0%}")

    def refresh(self, player: Player, picture: ShownFrame | None) -> None:
        status, desired, lost = player.status, player.desired, player.lost
        self.device.setText(status.device)
        self.device.setToolTip(tip(status.device))
        live = live_badge(status, lost, desired.playing, desired.record_to is not None)
        recording = recording_badge(desired.record_to) if desired.record_to else None
        self.badges = [badge for badge in (live, recording) if badge]
        for part, badge in ((self.live, live), (self.recording, recording)):
            part.setVisible(badge is not None)
            if badge is not None:
                part.setText(badge[0].partition(":" if part is self.live else "  ·")[0])
                palette = part.palette()
                palette.setColor(part.foregroundRole(), badge[1])
                part.setPalette(palette)
        self.zoom.setVisible(picture is not None)
        rate = "paused" if status.fps is None else f"{status.fps:.1f} fps"
        if lost or (status.fps is None and desired.playing):
            rate = "0.0 fps"
        self.rate.setText(f"{rate}  ·  {status.dropped} dropped" if picture else "")

        instances = picture.config.instances if picture else {}
        self._functions.update(instances)
        self._seconds = {
            step: _SMOOTHING * value + (1 - _SMOOTHING) * self._seconds.get(step, value)
            for step, value in status.seconds.items()
            if step not in self._functions or step in instances
        }
        slowest = sorted(self._seconds, key=lambda step: -self._seconds[step])
        steps = "  ".join(f"{step} {self._seconds[step] * 1e3:.1f}" for step in self._seconds)
        self.steps.setText(f"ms:  {steps}" if steps else "")
        self.steps.setToolTip("<br>".join(f"{step}: {self._seconds[step] * 1e3:.2f} ms" for step in slowest))

        parts = picture.result.parts if picture else {}
        full = [text for name, instance in instances.items() if (text := instance.capped(parts[name]))]
        self.capacity.setText("; ".join(full))
        self.capacity.setToolTip(tip("; ".join(full)))
        self.capacity.setVisible(bool(full))
