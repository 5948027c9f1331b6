"""One whole run without a window, with or without a recording."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from framescope.capture import AnySource
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.overlay.gather import shapes_of
from framescope.recording.format.folder import PathLike, check_folder
from framescope.results import Result


@dataclass
class Outcome:
    run: Run  # ended; its info, timings, warnings and analysis are final
    frames: int = 0
    dropped: int = 0
    seconds: float = 0.0  # from the first result until the last is on disk
    waited: float = 0.0  # of those, the seconds spent handing results to the recorder and waiting for it

    @property
    def frames_per_second(self) -> float | None:
        """Without the first frame, which bears the cost of building the kernels."""
        return (self.frames - 1) / self.seconds if self.frames > 1 and self.seconds else None


def run_headless(
    pipeline: Pipeline,
    source: AnySource,
    folder: PathLike | None,
    *,
    keep_frames: bool = False,
    video: bool = False,
    force: bool = False,
    on_start: Callable[[Run], None] | None = None,
    on_result: Callable[[Result], None] | None = None,
    **read: Any,
) -> Outcome:
    """Run over a source and record into `folder`, which is not touched unless a result comes.

    `on_start` gets the run before its source is open; `run.stop()` then ends it cleanly, from anywhere.
    `read` holds the keywords of `Pipeline.run`.
    """
    keep: frozenset[str] = frozenset()
    if folder is not None:
        check_folder(folder, force=force, source=source)
        from framescope.recording.recorder import Recorder, names_to_keep, prepare

        keep = names_to_keep(source, keep_frames=keep_frames, video=video)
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
                        *(folder, run.info, source, pipeline.device_name),
                        keep_frames=keep_frames,
                        video=video,
                        force=force,
                        fps=read.get("fps"),
                        midway=False,
                    )
                    shapes = [*shapes_of(result, run.config), *run.analysis.shapes()] if video else None
                    recorder.add(result, run.config, shapes)
                    outcome.waited += time.perf_counter() - now
                outcome.frames += 1
                outcome.dropped += result.dropped
                if on_result is not None:
                    on_result(result)
    except BaseException as failure:
        error = str(failure) or type(failure).__name__
        raise
    finally:
        closing = time.perf_counter()
        if recorder is not None:
            recorder.close(run.warnings, error)
            outcome.waited += time.perf_counter() - closing
        outcome.seconds = time.perf_counter() - started if started else 0.0
    return outcome
