"""The thread that applies tracking, lines, zones and rules to a source's stored results, and words the answers."""

import threading
import time
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PyQt6.QtCore import QObject

from framescope.analysis.analyser import Analyser
from framescope.analysis.parts import AnalysisTables, Event
from framescope.analysis.rules import events_of_columns
from framescope.analysis.settings import AnalysisSettings
from framescope.base.shapes import Shape
from framescope.base.words import counted
from framescope.config.model import Config
from framescope.gui.engine.findings import ClipFindings, MeasureColumns
from framescope.gui.engine.frames import AnalysedFrame
from framescope.gui.engine.sources import OpenedSource
from framescope.gui.messages import describe_error
from framescope.gui.qt import Signal, present
from framescope.summary import SourceFacts, summarise_columns

_MOST_STEPPING = 0.25  # seconds, before what was found so far is shown
_LEAST_INTERVAL = 0.1  # seconds between findings
_REST = 5  # findings that take long to make are made this many times as long apart
_PATIENCE = 0.05  # seconds that a picture waits for its tracks
_LIVE = "No failing rule has fired so far."
_PARTLY_CHECKED = "The other frames may hold faults. Press Analyse whole clip."


@dataclass
class _Stretch:
    """An unbroken range of frames. No track or event reaches across frames that were not analysed."""

    analyser: Analyser
    start: int
    stop: int  # the next frame to take
    tracks: int = 0  # how many came to count
    judged: object = None  # the rules and the frames that `events` are of
    events: list[Event] = field(default_factory=list)


@dataclass
class _Evaluation:
    basis: object  # all that it depends on
    stretches: list[_Stretch] = field(default_factory=list)
    tracks: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    track_counts: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))  # from the frame `counts_from`
    counts_from: int = 0
    best_score: float = -np.inf  # of the tracked boxes, while there is no track
    behind: bool = False  # stored frames are still waiting


class Evaluator(QObject):
    changed = Signal()  # there are new findings
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.findings: ClipFindings | None = None
        self._changes = threading.Condition()
        self._subject: tuple[OpenedSource, Config] | None = None
        self._woken = self._closing = False
        # The rest belongs to the thread.
        self._evaluation = _Evaluation(None)
        self._due = 0.0  # when the next findings may be made
        self._thread = threading.Thread(target=self._work, name="framescope-evaluator", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def follow(self, opened: OpenedSource | None, config: Config) -> None:
        """Keep the findings up to date for this source and these settings."""
        if self._subject != (subject := (opened, config) if opened else None):
            self._subject = subject
            if opened is not None:
                opened.history.on_change = self._note_results
            self._wake()

    def shapes(self, analysed: AnalysedFrame) -> list[Shape]:
        """The tracks, lines and zones of a frame. Until the findings cover it, they are those of the player's run."""
        frame, config = analysed.result.frame, analysed.config
        if config.track is None:
            return []

        def covered() -> bool:
            found = self.findings
            if found is None or found.history is not analysed.opened.history:
                return False
            return (found.as_recorded or found.config.analysis == config.analysis) and frame in found.tracks

        with self._changes:
            found = self.findings if self._changes.wait_for(covered, _PATIENCE) else None
        return found.shapes(frame, config) if found else analysed.analysis_shapes

    def close(self) -> None:
        self._closing = True
        self._wake()

    def join(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _wake(self) -> None:
        with self._changes:
            self._woken = True
            self._changes.notify_all()

    def _note_results(self) -> None:
        if not self._woken:  # which spares a fast run the lock for most frames
            self._wake()

    # Everything below runs on the evaluator's thread.

    def _work(self) -> None:
        owed = False  # there are changes that the findings do not show yet
        while not self._closing:
            with self._changes:
                self._changes.notify_all()
                if not self._evaluation.behind:
                    self._changes.wait_for(lambda: self._woken, self._due - time.monotonic() if owed else None)
                self._woken, subject = False, self._subject
            try:
                owed = not self._update(subject)
            except Exception as error:
                self._evaluation, owed = _Evaluation(None), False
                self._publish(None)
                self.failed.emit(f"cannot work out the results: {describe_error(error)}")
                with self._changes:
                    self._changes.wait_for(lambda: self._closing or self._subject is not subject)  # noqa: B023
            time.sleep(0.003)  # so that a fast run is taken in batches

    def _update(self, subject: tuple[OpenedSource, Config] | None) -> bool:
        """Take the new frames. Return False if it is too early to show them."""
        if subject is None or subject[0].is_as_recorded(subject[1]):
            self._evaluation = _Evaluation(None)
            self._publish(subject[0].recorded_findings if subject else None)
            return True
        opened, config = subject
        basis = (_stepped_settings(opened, config), opened.history.logs(config))
        if basis != self._evaluation.basis:
            self._evaluation, self._due = _Evaluation(basis), 0
        if self.findings is None or self.findings.config != config:
            self._due = 0
        self._catch_up(opened, config)
        started = time.monotonic()
        if started < self._due:
            return False
        self._publish(self._findings(opened, config))
        self._due = started + max(_LEAST_INTERVAL, _REST * (time.monotonic() - started))
        return True

    def _publish(self, findings: ClipFindings | None) -> None:
        if findings is not self.findings:
            if findings is not None:
                _ = findings.answers, findings.spans  # made here, and not on the GUI thread
            self.findings = findings
            self.changed.emit()

    def _catch_up(self, opened: OpenedSource, config: Config) -> None:
        """Step an analyser through each stretch. When two stretches join, the first one's goes on through both."""
        evaluation, deadline = self._evaluation, time.monotonic() + _MOST_STEPPING
        stretches = {stretch.start: stretch for stretch in evaluation.stretches}
        stepped = _stepped_settings(opened, config)
        oldest = next(iter(evaluation.stretches), None)
        evaluation.stretches, evaluation.behind = [], False
        for frames in opened.history.stretches(config):
            stretch = stretches.get(frames.start)
            if oldest and oldest.start < frames.start <= oldest.stop:  # a live source has forgotten its first frames
                stretch = oldest
                self._forget_tracks_before(frames.start)
            stretch = stretch or _Stretch(Analyser(stepped, opened.was_live), frames.start, frames.start)
            evaluation.stretches.append(stretch)
            if stepped.track is None and not stepped.rules:
                stretch.stop = frames.stop
            while stretch.stop < frames.stop and time.monotonic() < deadline and self._step(stretch, opened, config):
                stretch.stop += 1
            evaluation.behind |= stretch.stop < frames.stop

    def _step(self, stretch: _Stretch, opened: OpenedSource, config: Config) -> bool:
        result = opened.history.result(stretch.stop, config)
        if result is None:
            return False
        stretch.analyser.step(result)
        if track := result.parts.get("track"):
            evaluation = self._evaluation
            evaluation.tracks[result.frame] = track.tracks
            stretch.tracks = int(track.tracks[:, 0].max(initial=stretch.tracks))
            if not stretch.tracks:
                scores = result.parts[str(present(config.analysis.track).source)].detections[:, 4]
                evaluation.best_score = float(scores.max(initial=evaluation.best_score))
            row, counts = result.frame - evaluation.counts_from, evaluation.track_counts
            if row >= len(counts):
                evaluation.track_counts = np.pad(counts, (0, 2 * row + 1 - len(counts)), constant_values=np.nan)
            evaluation.track_counts[row] = track.count
        return True

    def _forget_tracks_before(self, frame: int) -> None:
        evaluation = self._evaluation
        for old in range(evaluation.counts_from, frame):
            evaluation.tracks.pop(old, None)
        evaluation.track_counts = evaluation.track_counts[frame - evaluation.counts_from :]
        evaluation.counts_from = frame

    def _findings(self, opened: OpenedSource, config: Config) -> ClipFindings:
        history, evaluation = opened.history, self._evaluation
        stored, analysers = history.values(config), [stretch.analyser for stretch in evaluation.stretches]
        if config.track is not None:
            counts = np.append(evaluation.track_counts, np.nan)  # the last stands for every frame not yet tracked
            rows = np.minimum(stored.columns["frame"] - evaluation.counts_from, len(counts) - 1)
            stored.columns["track.count"] = counts[rows]
        tables = AnalysisTables(
            crossings=[crossing for analyser in analysers for crossing in analyser.crossings],
            visits=[visit for analyser in analysers for visit in analyser.visits],
            events=[
                event for stretch in evaluation.stretches for event in _events(stretch, opened, config, stored.columns)
            ],
        )
        checked = sum(stretch.stop - stretch.start for stretch in evaluation.stretches)
        coverage, complete = _coverage(opened, checked)
        summary = summarise_columns(
            stored.config,
            stored.columns,
            tables,
            tracks=sum(stretch.tracks for stretch in evaluation.stretches),
            best_score=evaluation.best_score,
            sizes=stored.sizes,
            files=history.files,
            means=stored.means,
            examples=stored.examples,
            incomplete=opened.why_incomplete if complete else _LIVE if history.live else _PARTLY_CHECKED,
            source=_source_facts(opened, stored.columns),
        )
        return ClipFindings(
            history, config, summary, stored.columns, evaluation.tracks, coverage, complete, stored.config
        )


def _stepped_settings(opened: OpenedSource, config: Config) -> AnalysisSettings:
    """What is worked out frame by frame. A clip's rules are not, so that a changed one applies at once."""
    return config.analysis if opened.history.live else replace(config.analysis, rules=())


def _events(stretch: _Stretch, opened: OpenedSource, config: Config, columns: MeasureColumns) -> list[Event]:
    if opened.history.live or not config.rules:
        return stretch.analyser.events
    if stretch.judged != (config.rules, stretch.stop):
        rows = slice(*np.searchsorted(columns["frame"], [stretch.start, stretch.stop]))
        of_stretch = {name: values[rows] for name, values in columns.items()}
        stretch.events = events_of_columns(config.rules, of_stretch, opened.was_live)
        stretch.judged = (config.rules, stretch.stop)
    return stretch.events


def _source_facts(opened: OpenedSource, columns: MeasureColumns) -> SourceFacts:
    if opened.was_live or opened.info is None or not len(columns["frame"]):
        return SourceFacts()
    notices = opened.recording.notices if opened.recording else opened.history.notices
    last = int(columns["frame"][-1]), float(columns["time"][-1])
    return SourceFacts.of_file(last, notices, opened.info.fps, opened.info.timecode)


def _coverage(opened: OpenedSource, checked: int) -> tuple[str, bool]:
    """Say how much of the source was checked, and whether that is all of it."""
    history, expected = opened.history, opened.expected_frames
    if history.live:
        return f"live: checked {checked:,} frames so far", False
    if history.last is not None and checked == expected:
        return f"checked all {checked:,} frames" if checked > 1 else "checked its one frame", True
    if expected is None or checked >= expected:
        return f"checked {counted(checked, 'frame')}; the end was not reached yet", False
    return f"checked {checked:,} of {expected:,} frames", False
