"""One whole run without a window, with or without a recording."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from framescope.capture import AnySource
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.errors import SettingsError, SourceError
from framescope.opencl.devices import DeviceChoice
from framescope.overlay.gather import shapes_of
from framescope.recording.format.folder import check_folder
from framescope.recording.format.layout import PathLike
from framescope.recording.format.manifest import describe_failure
from framescope.recording.options import RecordOptions
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.recording.reader import Recording

# Seconds. A run this short may be one batch, all analysed before its first result, so its steps' times bound its rate.
_SHORT_RUN = 0.1


@dataclass
class Outcome:
    run: Run  # ended; its info, timings, warnings and analysis are final
    frames: int = 0
    dropped: int = 0
    seconds: float = 0.0  # from the first result until the last is on disk
    waited: float = 0.0  # of those, the seconds spent handing results to the recorder and waiting for it

    @property
    def frames_per_second(self) -> float | None:
        """The rate without the first frame, which bears the cost of building the kernels."""
        if self.frames < 2 or not self.seconds:
            return None
        seconds_a_frame = self.seconds / (self.frames - 1)
        if self.seconds < _SHORT_RUN:
            steps = self.run.timings.mean()
            seconds_a_frame = max(seconds_a_frame, steps.pop("read"), sum(steps.values()))
        return 1 / seconds_a_frame


def record(
    source: AnySource,
    folder: PathLike,
    config: Config | None = None,
    device: DeviceChoice = "auto",
    *,
    keep: str | None = None,
    keep_frames: bool = False,
    around: float | None = None,
    max_size: int | str | None = None,
    video: bool = False,
    force: bool = False,
    **read: Any,
) -> "Recording":
    """Analyse a source into a recording, as `framescope record -o FOLDER` does, and open it.

    `read` holds the keywords of `Pipeline.run`, such as `frames` and `duration`.
    """
    from framescope.recording.reader import Recording

    if not isinstance(folder, str | os.PathLike):
        raise TypeError(f"folder must be the path for the recording, not {folder!r:.80}")
    options = RecordOptions.parse(
        keep=keep, keep_frames=keep_frames, around=around, max_size=max_size, video=video, force=force
    )
    with Pipeline(config, device) as pipeline:
        if not run_headless(pipeline, source, folder, options, **read).frames:
            raise SourceError("the source gave no frames, so there is nothing to record")
    return Recording(folder)


def run_headless(
    pipeline: Pipeline,
    source: AnySource,
    folder: PathLike | None,
    options: RecordOptions | None = None,
    *,
    on_start: Callable[[Run], None] | None = None,
    on_result: Callable[[Result], None] | None = None,
    **read: Any,
) -> Outcome:
    """Run over a source and record into `folder`, which is not touched unless a result comes.

    `on_start` gets the run before its source is open; `run.stop()` then ends it cleanly, from anywhere.
    `read` holds the keywords of `Pipeline.run`.
    """
    options = options or RecordOptions()
    keep: frozenset[str] = frozenset()
    if folder is not None:
        if options.keep == "events" and not (pipeline.config.rules or pipeline.config.lines):
            raise SettingsError("--keep events needs a rule or a line, and the settings have none")
        check_folder(folder, force=options.force, source=source)
        from framescope.recording.recorder import Recorder, prepare  # loads Arrow

        keep = options.run_keeps(source)
        prepare(keep)

    run = pipeline.run(source, keep, **read)
    outcome = Outcome(run)
    recorder: Recorder | None = None
    started, error = 0.0, None
    try:
        with contextlib.closing(run):
            if on_start is not None:
                on_start(run)
            for result in run:
                now = time.perf_counter()
                started = started or now
                if folder is not None:
                    recorder = recorder or Recorder(
                        folder, run, source, pipeline.device_name, options, fps=read.get("fps")
                    )
                    shapes = [*shapes_of(result, run.config), *run.analysis.shapes()] if options.video else None
                    recorder.add(result, run.config, shapes)
                    outcome.waited += time.perf_counter() - now
                outcome.frames += 1
                outcome.dropped += result.dropped
                if on_result is not None:
                    on_result(result)
    except KeyboardInterrupt:  # the recording is finished as stopped, as the command does
        raise
    except BaseException as failure:
        error = describe_failure(failure)
        raise
    finally:
        closing = time.perf_counter()
        if recorder is not None:
            recorder.close(error=error)
            outcome.waited += time.perf_counter() - closing
        outcome.seconds = time.perf_counter() - started if started else 0.0
    return outcome
