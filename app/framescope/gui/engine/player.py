"""The thread that owns the pipeline. The GUI thread only sets the state that it wants, and never blocks."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PyQt6.QtCore import QObject

from framescope.base.notices import Notice
from framescope.base.words import counted
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.engine.tuning import Tuning
from framescope.errors import SettingsError, SourceError
from framescope.gui.engine.frames import AnalysedFrame
from framescope.gui.engine.playback import Playback
from framescope.gui.engine.recordings import WindowRecording
from framescope.gui.engine.sources import SourceRequest, open_request
from framescope.gui.engine.state import DesiredState, PlayerStatus
from framescope.gui.messages import describe_error
from framescope.gui.qt import Signal
from framescope.opencl.devices import DeviceChoice

_MAX_LATENESS = 0.1  # seconds; a player that is later than this goes on from now, and does not rush to catch up
_LONGEST_WAIT = 1.0  # seconds; the frames of a time-lapse may be hours apart


class Player(QObject):
    message = Signal(str, str)  # severity, text
    changed = Signal()  # the player changed the desired state, such as `playing` at the end
    rejected = Signal(object, object)  # settings that failed, and those that it goes on with
    adopted = Signal(object)  # a recording's own settings
    device_chosen = Signal(object)
    recovered = Signal()  # frames come again, after an error that stopped them

    def __init__(self, config: Config, device: DeviceChoice, show: Callable[[AnalysedFrame | None], None]) -> None:
        super().__init__()
        self.desired = DesiredState(config, device)
        self.status = PlayerStatus()
        self.busy: tuple[str, float] | None = None  # what the player has been waiting for, and since when
        self.closing_error: str | None = None  # a failure while closing, when no window is left to show it
        self._show = show
        self._warned: set[str] = set()
        self._changes = threading.Condition()
        self._pending = False
        self._target_frame: int | None = None  # the frame on show, or the one being sought
        self._run: Run | None = None
        # The rest belongs to the thread.
        self._current = self.desired
        self._pipeline: Pipeline | None = None
        self._device = device
        self._playback: Playback | None = None
        self._request: SourceRequest | None = None
        self._recording: WindowRecording | None = None
        self._failed = False
        self._origin: float | None = None  # the clock's reading at the source's time 0
        self._frame_clock: deque[float] = deque(maxlen=60)
        self._thread = threading.Thread(target=self._work, name="framescope-player", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def lost(self) -> bool:
        """Whether a live source has reported a loss, or has been silent for too long."""
        playback = self._playback
        return bool(self.status.silent_for) or (playback is not None and playback.lost)

    def change(self, **changes: Any) -> None:
        """Change fields of the desired state. Changes that must work on a stalled source also stop its run."""
        with self._changes:
            # A live run outlasts its recordings, so that a stream goes on reconnecting and the counts carry on.
            stopping = (
                {"request", "device", "closing"} if self.status.live else {"request", "device", "closing", "record_to"}
            )
            if self.status.live and "record_to" in changes and (recording := self.desired.record_to):
                # On a thread of its own, since the player's may be waiting for a frame.
                threading.Thread(target=self._finish_aside, args=(recording,), name="framescope-finish").start()
            self.desired, self._pending = replace(self.desired, **changes), True
            if changes.keys() & stopping:
                self.desired = replace(self.desired, interruptions=self.desired.interruptions + 1)
                if self._run is not None:
                    self._run.stop()
                    self._run = None
            self._changes.notify()

    def open(self, request: SourceRequest | None) -> None:
        self.change(request=request, playing=request is not None, seek=None, record_to=None)

    def step(self, frames: int) -> None:
        with self._changes:
            here = self._target_frame if self.desired.seek is None else self.desired.seek
            if here is not None:
                self.change(playing=False, seek=max(here + frames, 0))

    def warn(self, notice: Notice) -> None:
        """Show a warning once for each source, though every seek starts a run that repeats it. Safe in any thread."""
        if notice.text not in self._warned and notice.kind != "capped":  # full lists show in the status bar
            self._warned.add(notice.text)
            # News of a connection comes with the next frame, when the outage is over.
            self.message.emit("note" if notice.kind == "connection" else "warning", notice.text)

    def join(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _finish_aside(self, recording: WindowRecording) -> None:
        try:
            self._finish(recording)
        except Exception as error:
            self.message.emit("error", describe_error(error))

    def _finish(self, recording: WindowRecording) -> None:
        recording.finish()
        if not recording.announce():
            return
        if recording.frames:
            self.message.emit("note", f"Recorded {counted(recording.frames, 'frame')} to {recording.folder}")
        else:
            self.message.emit("warning", "nothing was recorded, since no frame came")

    # Everything below runs on the player's thread.

    def _work(self) -> None:
        notes = _ProgressHandler(self)
        logging.getLogger("framescope").addHandler(notes)
        while not self._current.closing:
            with self._changes:
                self._changes.wait_for(lambda: self._pending or self._must_read(self.desired))
                desired = self._current = self.desired
                self.desired, self._pending = replace(desired, seek=None), False
                self._target_frame = self._target_frame if desired.seek is None else desired.seek
            try:
                self._iterate(desired)
                self._publish()
            except Exception as error:
                self._publish()
                self.status = replace(self.status, failed=True, source_failed=isinstance(error, SourceError))
                self._fail(error)
            self.busy = None
        logging.getLogger("framescope").removeHandler(notes)
        if self._pipeline is not None:
            self._pipeline.close()

    def _iterate(self, desired: DesiredState) -> None:
        """Bring the pipeline in line with the desired state, and play at most one frame."""
        self._end_recording_unless(None if desired.closing else desired.record_to)
        if self._playback and self._run is None:  # a change has stopped it
            self._playback.stop()
        if desired.closing:
            return
        if desired.request is not self._request:
            self._close_source()
        if desired.request is not None and (self._pipeline is None or desired.device != self._device):
            self._open_device(desired)
        if desired.request is not self._request:
            self._open_source(desired.request)
            return
        playback = self._playback
        if playback is None or playback.opened.available == []:  # a recording may hold results alone
            self._revise(playing=False)
            return

        if Tuning.is_needed(playback.opened.with_choices(desired.config)) and not playback.live:
            self._wait_for("Choosing settings from the footage")
        elif playback.position is None:
            self._wait_for(f"Opening {playback.opened.request.title}")
        else:
            self._wait_for("Waiting for the source" if playback.live else "Working")
        if desired.config != playback.config:
            self._change_settings(playback, desired.config)
        if desired.record_to is not None and self._recording is None:
            playback.record(desired.record_to)
            self._recording, self._origin = desired.record_to, None
        if desired.seek is not None:
            self._origin = None
            self._deliver(playback.go_to(desired.seek))
            if not playback.running and not self._interrupted():
                self._reach_end(playback, desired)
        elif self._must_read(desired) or playback.position is None:
            self._play(playback, desired)
        if not self._must_read(self.desired):
            self._origin = None
            self._frame_clock.clear()

    def _must_read(self, desired: DesiredState) -> bool:
        """A live recording takes every frame, so there a pause holds only the picture."""
        return desired.playing or (self.status.live and desired.record_to is not None)

    def _play(self, playback: Playback, desired: DesiredState) -> None:
        at_end = playback.last is not None and playback.position == playback.last and not playback.running
        if playback.live:
            self.status = replace(self.status, waiting_since=time.monotonic())
        before = playback.position
        analysed = playback.go_to(playback.first) if at_end else playback.advance()
        if analysed is None:
            if not self._interrupted():
                self._reach_end(playback, desired)
            return
        if before is not None and analysed.result.frame != before + 1:  # a hole in a recording is not waited out
            self._origin = None
        if desired.playing and not desired.full_speed and not playback.live:
            self._keep_time(analysed.result.time)
        if playback.live and self.status.silent_for:
            self._frame_clock.clear()
        self._frame_clock.append(time.monotonic())
        if desired.playing or not (playback.live and playback.recording):
            self._deliver(analysed)

    def _reach_end(self, playback: Playback, desired: DesiredState) -> None:
        playback.reached_end()
        self._origin = None
        # Play on the last frame starts over, as a loop does.
        again = desired.loop or (desired.seek is None and not self._frame_clock)
        if not again or playback.last in (None, playback.first) or self._recording:
            self._revise(playing=False, record_to=None)
            self._frame_clock.clear()
        self._end_recording_unless(None)

    def _keep_time(self, seconds: float) -> None:
        now = time.monotonic()
        if self._origin is None or now - (self._origin + seconds) > _MAX_LATENESS:
            self._origin = now - seconds
        self._origin = min(self._origin, now + _LONGEST_WAIT - seconds)
        self.busy = None

        def cut_short() -> bool:
            desired = self.desired
            return not desired.playing or desired.full_speed or desired.seek is not None or self._interrupted()

        with self._changes:
            if self._changes.wait_for(cut_short, self._origin + seconds - now):
                self._origin = None

    def _deliver(self, analysed: AnalysedFrame | None) -> None:
        if self._playback:
            self._target_frame = self._playback.position
        if analysed is not None:
            self._publish()
            self._show(analysed)
            if self._failed:
                self._failed = False
                self.recovered.emit()

    def _change_settings(self, playback: Playback, config: Config) -> None:
        good = playback.working_config
        try:
            self._deliver(playback.apply(config))
        except Exception as error:
            if good is None:
                raise
            self._reject(error, config, good)

    def _reject(self, error: Exception, config: Config, good: Config) -> None:
        if self._playback is not None:
            self._playback.config = good
            self._playback.pipeline.update(self._playback.opened.with_choices(good))
        with self._changes:
            if self.desired.config == config:
                self.desired = replace(self.desired, config=good)
        self.rejected.emit(config, good)
        self.message.emit("error", describe_error(error))

    def _open_device(self, desired: DesiredState) -> None:
        self._wait_for("Starting the device")
        try:
            pipeline = Pipeline(desired.config if self._pipeline is None else self._pipeline.config, desired.device)
        except Exception as error:
            if self._pipeline is None:
                raise
            self._revise(device=self._device)
            self.message.emit("error", describe_error(error))
            return
        if self._playback is not None:
            self._playback.stop()
            self._playback.pipeline = pipeline
        if self._pipeline is not None:
            self._pipeline.close()
        self._pipeline, self._device = pipeline, desired.device
        self.device_chosen.emit("reference" if pipeline.device_name == "reference" else desired.device)
        self._publish()
        if self._playback and not desired.playing and not self._playback.live:
            self._deliver(self._playback.apply(self._playback.config))

    def _close_source(self) -> None:
        playback, self._playback, self._request = self._playback, None, None
        self._target_frame = self._origin = None
        self._frame_clock.clear()
        self._warned.clear()
        self._failed = False
        self._show(None)
        if playback is not None:
            playback.stop()

    def _open_source(self, request: SourceRequest | None) -> None:
        self._request = request
        if request is None or self._pipeline is None:
            return
        self._wait_for(f"Opening {request.title}")
        opened = open_request(request, self.warn)
        self._playback = Playback(self._pipeline, opened, self._watch, self.warn)
        if opened.config is not None:
            self._revise(config=opened.config)
            self.adopted.emit(opened.config)
        self._pending = True

    def _end_recording_unless(self, wanted: WindowRecording | None) -> None:
        if self._recording is None or self._recording is wanted or self._playback is None:
            return
        recording, self._recording = self._recording, None
        self._wait_for("Finishing the recording")
        if not self._playback.live:
            self._playback.stop()
        self._finish(recording)

    def _fail(self, error: Exception) -> None:
        """Stop playing; the next change tries again."""
        playback = self._playback
        self._recording, self._failed = None, True
        if self.desired.closing:
            self.closing_error = describe_error(error)
        self._revise(playing=False, record_to=None)
        if playback and playback.position is None and isinstance(error, SettingsError):
            self.message.emit("error", f"{error}. Change the setting to go on")
        else:
            self.message.emit("error", describe_error(error))

    def _revise(self, **changes: Any) -> None:
        """Change the desired state from this thread, unless the user has meanwhile asked for something else."""
        with self._changes:
            if self.desired.request is self._current.request:
                self.desired = replace(self.desired, **changes)
        self.changed.emit()

    def _watch(self, run: Run) -> None:
        with self._changes:
            if self._interrupted():
                run.stop()
            else:
                self._run = run

    def _interrupted(self) -> bool:
        return self.desired.interruptions != self._current.interruptions

    def _wait_for(self, what: str) -> None:
        self.busy = (what, time.monotonic())
        if self.status.failed:
            self._publish()

    def _publish(self) -> None:
        device, playback = self._pipeline.device_name if self._pipeline else "", self._playback
        if playback is None:
            self.status = PlayerStatus(device)
            return
        ticks = self._frame_clock
        fps = (len(ticks) - 1) / (ticks[-1] - ticks[0]) if len(ticks) > 1 and ticks[-1] > ticks[0] else None
        self.status = PlayerStatus(
            device, playback.opened, playback.info, playback.span, fps, playback.dropped, playback.seconds
        )


class _ProgressHandler(logging.Handler):
    """Turns the library's notes, such as that kernels are being built, into what the player is waiting for."""

    def __init__(self, player: Player) -> None:
        super().__init__(logging.INFO)
        self._player = player

    def emit(self, record: logging.LogRecord) -> None:
        if record.threadName == "framescope-player":
            text = record.getMessage()
            self._player.busy = (text[:1].upper() + text[1:], 0.0)
