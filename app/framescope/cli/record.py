"""`framescope record`."""

import contextlib
import gc
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framescope.cli import options
from framescope.cli.progress import progress_bar
from framescope.cli.signals import stalled_output_timeout, stopping_on_signals
from framescope.cli.terminal import ClosedOutputError, discard, output_bytes, say, warn
from framescope.errors import FramescopeError, SettingsError

if TYPE_CHECKING:
    from framescope.capture import ReadRequest
    from framescope.engine.run import Run
    from framescope.recording.headless import Outcome
    from framescope.results import Result
    from framescope.summary import Summary


def record(
    source: Annotated[str, typer.Argument(help=options.SOURCE_HELP, show_default=False)],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write a recording.")] = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Print one line of JSON for each frame.")] = False,
    video: Annotated[bool, typer.Option("--video", help="Add DIR/annotated.mp4.")] = False,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="WHICH", help="The analysed frames to store: all, events or none. Unset: all if live, else none."
        ),
    ] = None,
    keep_frames: Annotated[bool, typer.Option("--keep-frames", help="The same as --keep all.")] = False,
    around: Annotated[
        float | None,
        typer.Option(
            metavar="S", help="With --keep events: seconds before and after each event or crossing. Unset: 2."
        ),
    ] = None,
    max_size: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Such as 20GB. The oldest kept frames give way; results never do."),
    ] = None,
    duration: Annotated[float | None, typer.Option(metavar="S", help="Stop after this many seconds of video.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the recording in DIR.")] = False,
    config: options.ConfigFile = None,
    preset: options.Preset = None,
    only: options.Only = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    frames: options.Frames = None,
    reader: options.Reader = "auto",
    fps: options.Fps = None,
    retime: options.Retime = None,
    decoder: options.Decoder = "auto",
) -> None:
    """Analyse a source without a window. Ctrl-C ends the run cleanly."""
    read = options.read_request(frames, reader=reader, fps=fps, retime=retime, decoder=decoder, duration=duration)
    given = {"--video": video, "--keep": keep, "--keep-frames": keep_frames, "--max-size": max_size}
    if output is None and (flags := [flag for flag, value in given.items() if value]):
        raise SettingsError(f"{flags[0]} needs -o DIR, the folder of the recording")
    settings = options.build_config(config, preset, only, assignments)

    from framescope.engine.pipeline import Pipeline
    from framescope.recording.headless import run_headless
    from framescope.recording.options import RecordOptions

    record_options = RecordOptions.parse(
        keep=keep, keep_frames=keep_frames, around=around, max_size=max_size, video=video, force=force
    )
    with Pipeline(settings, device) as pipeline, stalled_output_timeout() as start_timeout:
        watcher = _Watcher(jsonl, output is not None, read, start_timeout)
        with watcher.watching():
            outcome = run_headless(
                pipeline,
                source,
                output,
                record_options,
                on_start=watcher.start,
                on_result=watcher.see,
                **read.keywords(),
            )
        if not outcome.frames:
            raise FramescopeError("the run ended before its first frame, so there are no results")
        summary = watcher.summary()
        lines = _closing_lines(outcome, pipeline.device_name, output, watcher.printing_seconds, summary.text())
        say(*lines, stream=sys.stderr if jsonl else sys.stdout)
    for rule in summary.rules:
        if rule.settings.warn and rule.events:
            warn(f"rule {rule.settings.name} fired in {rule.frames} of {outcome.frames} frames")
    if not outcome.run.reached_end and not outcome.run.info.live:
        stopped = f"the run was stopped before the end of the source, after {outcome.frames} frames"
        if any(rule.fail for rule in settings.rules):
            raise FramescopeError(f"the check is incomplete: {stopped}")
        warn(stopped)
    if summary.verdict.kind == "failed":
        raise typer.Exit(1)


class _Watcher:
    """What the terminal sees of a run: JSON, the progress bar, the answers, and the signals that end it."""

    def __init__(self, jsonl: bool, recording: bool, read: "ReadRequest", on_signal: Callable[[], None]) -> None:
        self.printing_seconds = 0.0
        self._jsonl, self._recording, self._read = jsonl, recording, read
        self._on_signal = on_signal
        self._count = 0
        self._expected: int | None = None
        self._restore = contextlib.ExitStack()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        # JSON on the same terminal would tear the bar apart, and shows the progress anyway.
        with self._restore, progress_bar(not (self._jsonl and sys.stdout.isatty())) as self._show_progress:
            yield

    def start(self, run: "Run") -> None:
        from framescope.summary import RunLog

        def stop() -> None:
            run.stop()
            self._on_signal()

        self._restore.enter_context(stopping_on_signals(stop))
        gc.freeze()  # a full collection over all that was imported takes longer than a camera's frame
        info, (first, last) = run.info, self._read.frames
        self._run, self._log = run, RunLog(info.live)
        limits = [end - first for end in (last, info.frame_count) if end is not None]
        if self._read.duration and info.fps:
            limits.append(round(min(self._read.duration * info.fps, 1e15)))
        self._expected = min(limits, default=None)

    def see(self, result: "Result") -> None:
        self._count += 1
        self._log.add(result, self._run.config)
        if self._jsonl:
            started = time.perf_counter()
            self._print(result)
            self.printing_seconds += time.perf_counter() - started
        self._show_progress(self._count, self._expected)

    def summary(self) -> "Summary":
        from framescope.summary import SourceFacts

        return self._log.summary(self._run.analysis.tables(), source=SourceFacts.of_run(self._run))

    def _print(self, result: "Result") -> None:
        from framescope.export.jsonl import json_line

        try:
            output_bytes().write(json_line(result))
            sys.stdout.buffer.flush()
        except (BrokenPipeError, ClosedOutputError):
            if not self._recording:
                raise
            discard(sys.stdout)
            self._jsonl = False
            warn("standard output was closed; the recording goes on")


def _closing_lines(
    outcome: "Outcome", device_name: str, output: Path | None, printing_seconds: float, answers: list[str]
) -> list[str]:
    from framescope.base.words import counted

    rate = f" at {outcome.frames_per_second:,.1f} frames a second" if outcome.frames_per_second else ""
    steps = outcome.run.timings.mean()
    if output is not None:
        steps["recording"] = outcome.waited / outcome.frames
    if printing_seconds:
        steps["json"] = printing_seconds / outcome.frames
    lines = [
        f"{counted(outcome.frames, 'frame')}{rate}, {outcome.dropped} dropped",
        f"device: {device_name}",
        *([f"decoder: {outcome.run.info.decoder}"] if outcome.run.info.decoder else []),
        "ms a frame: " + ", ".join(f"{step} {seconds * 1000:.2f}" for step, seconds in steps.items()),
        f"limited by: {_limited_by(steps, outcome)}",
        *answers,
    ]
    return lines if output is None else [*lines, f"recording: {output}"]


def _limited_by(steps: dict[str, float], outcome: "Outcome") -> str:
    """Reading runs beside the other steps, which follow one another."""
    others = {step: seconds for step, seconds in steps.items() if step != "read"}
    if outcome.run.info.live and not outcome.dropped:
        return "the source's own rate"
    lost = outcome.run.lost_frames
    if outcome.run.info.live and lost > outcome.dropped - lost:
        return f"the source, which did not deliver {lost} of the {outcome.dropped} dropped frames"
    if steps["read"] >= sum(others.values()):
        # A live source's reading time includes the wait for each frame.
        return "brief stalls; on average the analysis keeps up" if outcome.run.info.live else "reading the source"
    return max(others, key=others.__getitem__)
