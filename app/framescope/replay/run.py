"""Runs a recording's frames again, and compares."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection
from typing import NamedTuple

from framescope.analysis.analyser import Analyser
from framescope.base.ranges import between, describe_frames, overlaps
from framescope.base.words import counted
from framescope.capture import ReadOptions
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.errors import RecordingError, SettingsError
from framescope.opencl.devices import DeviceChoice
from framescope.recording.derived import analysed
from framescope.recording.format.digests import PIPELINE_DIGEST, digest_of
from framescope.recording.format.layout import PathLike
from framescope.recording.format.manifest import Origin, library_versions
from framescope.recording.pictures import source_of, uses_kept_frames, what_is_kept
from framescope.recording.reader import Recording
from framescope.recording.rows import read_rows
from framescope.replay.compare import Comparison, RunEnvironment, caveats, require_whole
from framescope.replay.differences import ComparisonReport


class _Configs(NamedTuple):
    old: Config  # what the recorded results are compared under
    new: Config  # what the replay runs with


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
    """Run the recording's frames again, as far as their pixels can be had, and compare the results.

    `change` is applied to each recorded Config. With `only`, other functions and all analysis are left out.
    `reader` and `fps` take the place of the recorded ones.
    `on_frame` is told how many frames are done, and how many there are.
    """
    require_whole(recording)
    whole = recording.frames
    wanted = between(whole, *frames)
    if not whole:  # killed in its first moment; opening it has warned of that
        return ComparisonReport()
    if not wanted:
        raise RecordingError(
            f"there is nothing to replay in that range: {recording.folder} holds {describe_frames(whole)}"
        )
    origin = _read_otherwise(recording.manifest.source, ReadOptions(reader, fps=fps))
    source = source_of(recording, moved_to, origin)
    from_kept = moved_to is None and uses_kept_frames(recording)
    stretches = overlaps(recording.kept, wanted) if from_kept else [wanted]
    if not stretches:
        raise RecordingError(f"there is nothing to replay in that range: {what_is_kept(recording)}")

    @functools.cache
    def configs(settings_id: int) -> _Configs:
        return _configs(recording.config(settings_id), change, only, from_kept)

    algorithm = recording.manifest.digest
    keep = "digest" if algorithm == PIPELINE_DIGEST else "image"
    same_start, total, done = stretches[0].start == whole.start, sum(map(len, stretches)), 0
    first_config = configs(next(recording.results(stretches[0].start)).settings_id).new
    # Not the run's own analyser, which would judge the frames of a live source as a file's.
    analyser = Analyser(first_config.analysis, origin.live)
    comparison: Comparison | None = None
    with Pipeline(first_config, device) as pipeline:
        for stretch in stretches:
            pipeline.update(configs(next(recording.results(stretch.start)).settings_id).new)
            with contextlib.closing(pipeline.run(source, keep, frames=(stretch.start, stretch.stop))) as run:
                if comparison is None:
                    comparison = _start_comparison(recording, run, pipeline, origin, same_start)
                else:
                    comparison.skip_frames()
                for old in recording.results(stretch.start, stretch.stop):
                    old_config, new_config = configs(old.settings_id)
                    if new_config is not pipeline.config:
                        pipeline.update(new_config)
                    new = next(run, None)
                    if new is None:
                        comparison.ranges_differ(stretch, range(stretch.start, old.frame))
                        break
                    if new.image is not None:
                        new.digest = digest_of(new.image, algorithm)
                    if only is not None:
                        old.parts = {name: old.parts[name] for name in old_config.functions}
                    comparison.add(old, analysed(new, new_config, analyser), old_config, new_config)
                    done += 1
                    if on_frame is not None:
                        on_frame(done, total)
    assert comparison is not None
    if done == len(whole) and recording.finished and only is None:
        comparison.add_tables(read_rows(recording), analyser.tables())
    report = comparison.finish()
    report.notes += caveats(recording)
    if total < len(wanted):
        report.notes.append(f"{counted(len(wanted) - total, 'frame')} not replayed: {what_is_kept(recording)}")
    return report


def _configs(
    old: Config, change: Callable[[Config], Config] | None, only: Collection[str] | None, from_kept: bool
) -> _Configs:
    if only is not None:
        old = dataclasses.replace(old, track=None, lines=(), zones=(), rules=())
    new = old if change is None else change(old)
    if only is not None:
        old, new = _with_only(old, only), _with_only(new, only)
    for name in ("levels", "channel", "track"):
        if from_kept and getattr(new.source, name) != getattr(old.source, name):
            raise SettingsError(f"source.{name} cannot change: the kept frames are the grey that was analysed")
    return _Configs(old, new)


def _with_only(config: Config, names: Collection[str]) -> Config:
    functions = {name: settings for name, settings in config.functions.items() if name in names}
    return dataclasses.replace(config, functions=functions)


def _start_comparison(
    recording: Recording, run: Run, pipeline: Pipeline, origin: Origin, same_start: bool
) -> Comparison:
    run.info  # noqa: B018 (waits for the reader to load its libraries, whose versions are asked for next)
    before = RunEnvironment.of(recording)
    now = dataclasses.replace(
        before,
        device=pipeline.device_name,
        versions=library_versions(),
        reader=origin.reader,
        first_release=False,
        unstored=frozenset(),
    )
    return Comparison(before, now, same_start=same_start, whole_history=same_start and not recording.manifest.midway)


def _read_otherwise(origin: Origin, options: ReadOptions) -> Origin:
    if options.reader != "auto":
        origin = origin.model_copy(update={"reader": options.reader})
    if options.fps is not None:
        origin = origin.model_copy(update={"fps": options.fps, "given_fps": options.fps})
    return origin
