"""The thread that owns the pipeline. The GUI thread only states wishes, so nothing it calls here can block."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject

from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.errors import SettingsError
from framescope.gui.engine.frames import AnalysedFrame
from framescope.gui.engine.playback import Playback
from framescope.gui.engine.requests import PlayerRequest, Status
from framescope.gui.engine.sources import Request, open_request
from framescope.gui.messages import describe
from framescope.gui.qt import Signal
from framescope.opencl.devices import DeviceChoice

_MOST_LATENESS = 0.1  # seconds; a player that is later than this goes on from now, and does not rush to catch up


class Player(QObject):
    message = Signal(str, str)  # level, text
    changed = Signal()  # the player changed a wish, such as `playing` at the end
    rejected = Signal(object, object)  # settings that failed, and those that it goes on with
    adopted = Signal(object)  # a recording's own settings
    device_chosen = Signal(object)

    def __init__(self, config: Config, device: DeviceChoice, show: Callable[[AnalysedFrame | None], None]) -> None:
        super().__init__()
        self.wishes = PlayerRequest(config, device)
        self.status = Status()
        self.busy: tuple[str, float] | None = None  # what the player has been waiting for, and since when
        self.last_words: str | None = None  # a failure while closing, when no window is left to show it
        self._show = show
        self._warned: set[str] = set()
        self._changes = threading.Condition()
        self._pending = False
        self._aim: int | None = None  # the frame on show, or the one being sought
        self._run: Run | None = None
        # The rest belongs to the thread.
        self._acting_on = self.wishes
        self._pipeline: Pipeline | None = None
        self._device = device
        self._playback: Playback | None = None
        self._request: Request | None = None
        self._recording_to: Path | None = None
        self._origin: float | None = None  # the clock's reading at the source's time 0
        self._ticks: deque[float] = deque(maxlen=60)
        self._thread = threading.Thread(target=self._work, name="framescope-player", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def wish(self, **changes: Any) -> None:
        """Change some of `PlayerRequest`. Those that must work on a stalled source also stop its run."""
        with self._changes:
            self.wishes, self._pending = replace(self.wishes, **changes), True
            if changes.keys() & {"request", "device", "record_to", "closing"}:
                self.wishes = replace(self.wishes, interruptions=self.wishes.interruptions + 1)
                if self._run is not None:
                    self._run.stop()
                    self._run = None
            self._changes.notify()

    def open(self, request: Request | None) -> None:
        self.wish(request=request, playing=request is not None, seek=None, record_to=None)

    def step(self, frames: int) -> None:
        with self._changes:
            here = self._aim if self.wishes.seek is None else self.wishes.seek
            if here is not None:
                self.wish(playing=False, seek=max(here + frames, 0))

    def warn(self, text: str) -> None:
        """From any thread. Each warning is given once per source, though every seek starts a run that repeats it."""
        if text not in self._warned and ".capacity " not in text:  # full lists show in the status bar
            self._warned.add(text)
            self.message.emit("warning", text)

    def join(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    # Everything below runs on the player's thread.

    def _work(self) -> None:
        notes = _Notes(self)
        logging.getLogger("framescope").addHandler(notes)
        while not self._acting_on.closing:
            with self._changes:
                self._changes.wait_for(lambda: self._pending or self.wishes.playing)
                wishes = self._acting_on = self.wishes
                self.wishes, self._pending = replace(wishes, seek=None), False
                self._aim = self._aim if wishes.seek is None else wishes.seek
            try:
                self._turn(wishes)
                self._publish()
            except Exception as error:
                self._publish()
                self.status = replace(self.status, failed=True)
                self._fail(error)
            self.busy = None
        logging.getLogger("framescope").removeHandler(notes)
        if self._pipeline is not None:
            self._pipeline.close()

    def _turn(self, wishes: PlayerRequest) -> None:
        """Bring the pipeline in line with the wishes, and play at most one frame."""
        self._end_recording_unless(None if wishes.closing else wishes.record_to)
        if self._playback and self._run is None:  # a wish has stopped it
            self._playback.stop()
        if wishes.closing:
            return
        if wishes.request is not self._request:
            self._close_source()
        if wishes.request is not None and (self._pipeline is None or wishes.device != self._device):
            self._open_device(wishes)
        if wishes.request is not self._request:
            self._open_source(wishes.request)
            return
        playback = self._playback
        if playback is None:
            self._withdraw(playing=False)
            return

        if playback.position is None:
            self._wait_for(f"Opening {playback.opened.request.title}")
        else:
            self._wait_for("Waiting for the source" if playback.live else "Working")
        if wishes.config != playback.pipeline.config:
            self._change_settings(playback, wishes.config)
        if wishes.record_to is not None and self._recording_to is None:
            playback.record(wishes.record_to)
            self._recording_to, self._origin = wishes.record_to, None
        if wishes.seek is not None:
            self._origin = None
            self._deliver(playback.go_to(wishes.seek))
            if not playback.running and not self._interrupted():
                self._reach_end(playback, wishes)
        elif wishes.playing or playback.position is None:
            self._play(playback, wishes)
        if not self.wishes.playing:
            self._origin = None
            self._ticks.clear()
            playback.settle()

    def _play(self, playback: Playback, wishes: PlayerRequest) -> None:
        at_end = playback.last is not None and playback.position == playback.last and not playback.running
        analysed = playback.go_to(playback.first) if at_end else playback.advance()
        if analysed is None:
            if not self._interrupted():
                self._reach_end(playback, wishes)
            return
        if wishes.playing and not wishes.flat_out and not playback.live:
            self._keep_time(analysed.result.time)
        self._ticks.append(time.monotonic())
        self._deliver(analysed)

    def _reach_end(self, playback: Playback, wishes: PlayerRequest) -> None:
        playback.reached_end()
        self._origin = None
        # Play on the last frame starts over, as a loop does.
        again = wishes.loop or (wishes.seek is None and not self._ticks)
        if not again or playback.last in (None, playback.first) or self._recording_to:
            self._withdraw(playing=False, record_to=None)
            self._ticks.clear()
        self._end_recording_unless(None)

    def _keep_time(self, seconds: float) -> None:
        now = time.monotonic()
        if self._origin is None or now - (self._origin + seconds) > _MOST_LATENESS:
            self._origin = now - seconds
        self.busy = None

        def cut_short() -> bool:
            wishes = self.wishes
            return not wishes.playing or wishes.flat_out or wishes.seek is not None or self._interrupted()

        with self._changes:
            if self._changes.wait_for(cut_short, self._origin + seconds - now):
                self._origin = None

    def _deliver(self, analysed: AnalysedFrame | None) -> None:
        if self._playback:
            self._aim = self._playback.position
        if analysed is not None:
            self._publish()
            self._show(analysed)

    def _change_settings(self, playback: Playback, config: Config) -> None:
        good = playback.good
        try:
            self._deliver(playback.apply(config))
        except Exception as error:
            if good is None:
                raise
            self._reject(error, config, good)

    def _reject(self, error: Exception, config: Config, good: Config) -> None:
        if self._pipeline is not None:
            self._pipeline.update(good)
        with self._changes:
            if self.wishes.config == config:
                self.wishes = replace(self.wishes, config=good)
        self.rejected.emit(config, good)
        self.message.emit("error", describe(error))

    def _open_device(self, wishes: PlayerRequest) -> None:
        self._wait_for("Starting the device")
        try:
            pipeline = Pipeline(wishes.config if self._pipeline is None else self._pipeline.config, wishes.device)
        except Exception as error:
            if self._pipeline is None:
                raise
            self._withdraw(device=self._device)
            self.message.emit("error", describe(error))
            return
        if self._playback is not None:
            self._playback.stop()
            self._playback.pipeline = pipeline
        if self._pipeline is not None:
            self._pipeline.close()
        self._pipeline, self._device = pipeline, wishes.device
        self.device_chosen.emit("reference" if pipeline.device_name == "reference" else wishes.device)
        self._publish()
        if self._playback and not wishes.playing and not self._playback.live:
            self._deliver(self._playback.apply(pipeline.config))

    def _close_source(self) -> None:
        playback, self._playback, self._request = self._playback, None, None
        self._aim = self._origin = None
        self._ticks.clear()
        self._warned.clear()
        self._show(None)
        if playback is not None:
            playback.stop()

    def _open_source(self, request: Request | None) -> None:
        self._request = request
        if request is None or self._pipeline is None:
            return
        self._wait_for(f"Opening {request.title}")
        opened = open_request(request, self.warn)
        self._playback = Playback(self._pipeline, opened, self._watch, self.warn)
        if opened.config is not None:
            self._withdraw(config=opened.config)
            self.adopted.emit(opened.config)
        self._pending = True

    def _end_recording_unless(self, folder: Path | None) -> None:
        if self._recording_to in (None, folder) or self._playback is None:
            return
        written, self._recording_to = self._recording_to, None
        self._wait_for("Finishing the recording")
        self._playback.stop()
        if frames := self._playback.frames_recorded:
            self.message.emit("note", f"Recorded {frames} frame{'s' * (frames > 1)} to {written}")
        else:
            self.message.emit("warning", "nothing was recorded, since no frame came")

    def _fail(self, error: Exception) -> None:
        """Stop playing; the next wish tries again."""
        playback = self._playback
        self._recording_to = None
        if self.wishes.closing:
            self.last_words = describe(error)
        self._withdraw(playing=False, record_to=None)
        if playback and playback.position is None and isinstance(error, SettingsError):
            self.message.emit("error", f"{error}. Change the setting to go on")
        else:
            self.message.emit("error", describe(error))

    def _withdraw(self, **changes: Any) -> None:
        """Change wishes from this side, unless the user has meanwhile asked for something else."""
        with self._changes:
            if self.wishes.request is self._acting_on.request:
                self.wishes = replace(self.wishes, **changes)
        self.changed.emit()

    def _watch(self, run: Run) -> None:
        with self._changes:
            if self._interrupted():
                run.stop()
            else:
                self._run = run

    def _interrupted(self) -> bool:
        return self.wishes.interruptions != self._acting_on.interruptions

    def _wait_for(self, what: str) -> None:
        self.busy = (what, time.monotonic())
        if self.status.failed:
            self._publish()

    def _publish(self) -> None:
        device, playback = self._pipeline.device_name if self._pipeline else "", self._playback
        if playback is None:
            self.status = Status(device)
            return
        ticks = self._ticks
        fps = (len(ticks) - 1) / (ticks[-1] - ticks[0]) if len(ticks) > 1 and ticks[-1] > ticks[0] else None
        self.status = Status(
            device, playback.opened, playback.info, playback.span, fps, playback.dropped, playback.seconds
        )


class _Notes(logging.Handler):
    """Turns the library's notes, such as that kernels are being built, into what the player is waiting for."""

    def __init__(self, player: Player) -> None:
        super().__init__(logging.INFO)
        self._player = player

    def emit(self, record: logging.LogRecord) -> None:
        if record.threadName == "framescope-player":
            text = record.getMessage()
            self._player.busy = (text[:1].upper() + text[1:], 0.0)
