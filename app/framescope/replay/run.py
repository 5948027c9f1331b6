"""Runs a recording's frames again, and compares."""

import dataclasses
import functools
from collections.abc import Callable, Collection

from framescope.capture import ReadOptions
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.errors import RecordingError, SettingsError
from framescope.opencl.devices import DeviceChoice
from framescope.recording.format.folder import PathLike
from framescope.recording.format.manifest import Origin, library_versions
from framescope.recording.pictures import describe, source_of
from framescope.recording.reader import Recording
from framescope.replay.compare import Comparison, ComparisonReport, RunEnvironment, require_whole


def replay_recording(
    recording: Recording,
    device: DeviceChoice = "auto",
    *,
    change: Callable[[Config], Config] | None = None,
    only: Collection[str] | None = None,
    frames: tuple[int, int | None] = (0, None),
    moved_to: PathLike | None = None,
    reader: str = "auto",
    fps: float | None = None,
    on_frame: Callable[[int, int], None] | None = None,
) -> ComparisonReport:
    """`change` is applied to each recorded Config. With `only`, other functions and all analysis are left out.

    `reader` and `fps` take the place of the recorded ones.
    `on_frame` is told how many frames are done, and how many there are.
    """
    require_whole(recording)
    whole = recording.frames
    wanted = range(max(frames[0], whole.start), whole.stop if frames[1] is None else min(frames[1], whole.stop))
    if not whole:  # killed in its first moment; opening it has warned of that
        return ComparisonReport()
    if not wanted:
        raise RecordingError(f"there is nothing to replay in that range: {recording.folder} holds {describe(whole)}")

    @functools.cache
    def configs(settings_id: int) -> tuple[Config, Config]:
        old = recording.config(settings_id)
        if only is not None:
            old = dataclasses.replace(old, track=None, lines=(), zones=(), rules=())
        new = old if change is None else change(old)
        if only is not None:
            old, new = (
                dataclasses.replace(config, functions={n: s for n, s in config.functions.items() if n in only})
                for config in (old, new)
            )
        if recording.manifest.kept_frames and moved_to is None and new.source.levels != old.source.levels:
            raise SettingsError("source.levels cannot change: the kept frames are the grey that was analysed")
        return old, new

    origin = _read_otherwise(recording.manifest.source, ReadOptions(reader, fps=fps))
    source = source_of(recording, moved_to, origin)
    before = RunEnvironment.of(recording)
    with Pipeline(configs(next(recording.results(wanted.start)).settings_id)[1], device) as pipeline:
        run = pipeline.run(source, "digest", frames=(wanted.start, wanted.stop))
        run.info  # noqa: B018 (waits for the reader to load its libraries, whose versions are asked for next)
        now = dataclasses.replace(
            before, device=pipeline.device_name, versions=library_versions(), reader=origin.reader
        )
        same_start = wanted.start == whole.start
        comparison = Comparison(
            before, now, same_start=same_start, whole_history=same_start and not recording.manifest.midway
        )
        for old in recording.results(wanted.start, wanted.stop):
            old_config, new_config = configs(old.settings_id)
            if new_config is not pipeline.config:
                pipeline.update(new_config)
            new = next(run, None)
            if new is None:
                comparison.ranges_differ(wanted, range(wanted.start, old.frame))
                break
            if only is not None:
                old.parts = {name: old.parts[name] for name in old_config.functions}
            comparison.add(old, new, old_config, new_config)
            if on_frame is not None:
                on_frame(old.frame + 1 - wanted.start, len(wanted))
    return comparison.finish()


def _read_otherwise(origin: Origin, options: ReadOptions) -> Origin:
    if options.reader != "auto":
        origin = origin.model_copy(update={"reader": options.reader})
    if options.fps is not None:
        origin = origin.model_copy(update={"fps": options.fps, "given_fps": options.fps})
    return origin
