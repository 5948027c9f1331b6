"""Runs on a Dask worker: records one source into the work folder."""

import dataclasses
import os
import pickle
import shutil
import threading
import time
import warnings
from pathlib import Path

from distributed import get_worker

import framescope
from framescope.batch.job import ATTEMPTS, DEVICE_VARIABLE, NOTES, RUNNING, SourceOutcome, Task, attempt_name
from framescope.batch.watchdog import Watchdog
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.errors import DeviceError, FramescopeError, FramescopeWarning
from framescope.recording.format.folder import replace_manifest
from framescope.recording.format.manifest import Manifest
from framescope.recording.headless import run_headless
from framescope.recording.options import RecordOptions
from framescope.recording.origin import relative_to
from framescope.summary import SourceFacts

_CHECK_SECONDS = 0.3


def work(version: str, pickled_task: bytes) -> tuple[SourceOutcome, str | None]:
    """Record one source, and return its outcome and folder. Raises only when no file could succeed on this worker.

    Every release must keep this name and these arguments, so that a worker of another release can refuse.
    """
    worker = get_worker()
    if version != framescope.__version__:
        raise FramescopeError(version_problem(worker.address, framescope.__version__, version))
    task: Task = pickle.loads(pickled_task)
    state: _WorkerState = worker.extensions.setdefault("framescope", _WorkerState())
    with state.lock:
        if not os.path.exists(os.path.join(task.work_folder, RUNNING)):
            raise FramescopeError(
                f"the worker {worker.address} cannot see {os.path.dirname(task.destination)}; "
                "the sources and the output folder must be on storage that every worker has under the same paths"
            )
        try:
            return state.record(task)
        except DeviceError as error:
            raise DeviceError(f"the worker {worker.address}: {error}") from None


def version_problem(address: str, theirs: str | None, ours: str) -> str:
    has = f"has framescope version {theirs}" if theirs else "has no framescope"
    return f"the worker {address} {has}, and this is version {ours}; install the same version on every machine"


class _DamagedError(Exception):
    """Ends a run that met damage while it had a batch's number of decoder threads."""


class _WorkerState:
    """What a worker keeps between files: its device, and the kernels built for it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # one file at a time, so that a crash is blamed on the right file
        self._pipeline: Pipeline | None = None
        self._device = ""
        self._device_warnings: list[str] = []

    def record(self, task: Task) -> tuple[SourceOutcome, str | None]:
        folder = _claim(task)
        if folder is None:
            return SourceOutcome(error=f"given up: {ATTEMPTS} workers died while running it"), None
        pipeline = self._open(task)
        started = time.monotonic()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FramescopeWarning)  # they reach the user in the outcome
                try:
                    run, frames = _run(pipeline, task, folder, task.decoder_threads)
                except _DamagedError:
                    # Damaged video decodes differently with another number of threads, so use `record`'s number.
                    run, frames = _run(pipeline, task, folder, None)
            manifest = Manifest.read(folder)
            manifest.source.relative_path = relative_to(manifest.source.path, Path(task.destination))
            replace_manifest(folder, manifest.to_bytes())
        except Exception as error:  # whatever one file does, the others go on
            expected = isinstance(error, FramescopeError | OSError)
            if isinstance(error, DeviceError) or not expected:
                self._pipeline = None
            shutil.rmtree(folder, ignore_errors=True)
            return SourceOutcome(error=str(error) if expected else repr(error), device=pipeline.device_name), None
        events = run.analysis.events
        fired, rules = {event.rule for event in run.analysis.failures}, task.job.config.rules
        failures = [rule.name for rule in rules if rule.name in fired]
        if any(rule.fail_if_damaged for rule in rules) and SourceFacts.of_run(run).is_damaged:
            failures.append("damaged")
        outcome = SourceOutcome(
            frames=frames,
            events=len(events),
            failed_rules=failures,
            warnings=[*self._device_warnings, *run.warnings],
            seconds=round(time.monotonic() - started, 3),
            device=pipeline.device_name,
        )
        return outcome, str(folder)

    def _open(self, task: Task) -> Pipeline:
        device = task.device
        if device.lower() in ("auto", "gpu"):
            device = os.environ.get(DEVICE_VARIABLE) or device
        if self._pipeline is None or device != self._device:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", FramescopeWarning)
                self._pipeline, self._device = Pipeline(task.job.config, device), device
            self._device_warnings = [str(entry.message) for entry in caught if entry.category is FramescopeWarning]
        elif self._pipeline.config != task.job.config:
            self._pipeline.update(task.job.config)
        return self._pipeline


def _claim(task: Task) -> Path | None:
    """Make a folder for this attempt. Those of earlier attempts are still there only if their workers died."""
    for attempt in range(ATTEMPTS):
        folder = Path(task.work_folder, attempt_name(task.number, attempt))
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    return None


def _run(pipeline: Pipeline, task: Task, folder: Path, threads: int | None) -> tuple[Run, int]:
    job, worker, due = task.job, get_worker(), 0.0
    watchdog = Watchdog(task, lambda text: worker.log_event(NOTES, [task.work_folder, task.number, text]))

    def start(run: Run) -> None:
        watchdog.run = run

    def check_damage() -> None:
        run = watchdog.run
        if threads and run and run.info.decoder_threads and any(notice.kind == "damage" for notice in run.notices):
            raise _DamagedError

    def watch(_: object) -> None:
        nonlocal due
        watchdog.frames += 1
        if time.monotonic() >= due:
            due = time.monotonic() + _CHECK_SECONDS
            check_damage()

    with watchdog.watching():
        recorded = run_headless(
            pipeline,
            task.source,
            folder,
            RecordOptions.parse(keep_frames=job.keep_frames, video=job.video, force=True),
            on_start=start,
            on_result=watch,
            **dataclasses.replace(job.read, decoder_threads=threads).keywords(),
        )
    check_damage()
    if not recorded.frames:
        raise FramescopeError("it gave no frames")
    return recorded.run, recorded.frames
