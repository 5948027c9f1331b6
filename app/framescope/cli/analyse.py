"""`framescope analyse`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from framescope.base.notices import Notice
from framescope.cli import options
from framescope.cli.replay import Folder, open_recording
from framescope.cli.terminal import say
from framescope.errors import FramescopeWarning, RecordingError, SettingsError


def analyse(
    folder: Folder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The new recording.")],
    config: options.ConfigFile = None,
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the recording in the new DIR.")] = False,
) -> None:
    """Apply other tracking, lines, zones and rules to a recording's results. No pixel is read."""
    if config is None and preset is None and not assignments:
        raise SettingsError("analyse needs the new settings: give -c FILE.toml, --preset or --set")

    from framescope.base.answers import counted
    from framescope.recording.pixel_work import only_in_preset, require_same_pixel_work
    from framescope.recording.reader import Recording
    from framescope.recording.reanalyse import reanalyse
    from framescope.report.recorded import summary_of

    recording = open_recording(folder)
    if not recording.frames:
        raise RecordingError(f"{folder} holds no frames")
    if output.exists() and output.samefile(folder):
        raise RecordingError(f"{output} is the recording that is being read; choose another folder")
    waived = only_in_preset(preset, config, assignments or ())
    reanalyse(
        recording,
        output,
        lambda old: require_same_pixel_work(old, options.build_config(config, preset, None, assignments, old), waived),
        force=force,
    )
    with warnings.catch_warnings(action="ignore", category=FramescopeWarning):  # the old one has warned already
        new = Recording.open(output)
    summary = summary_of(new)
    say(counted(len(new), "frame"), *summary.text(), f"recording: {output}")
    if lacking := sorted(recording.unstored_columns() & {rule.settings.measure for rule in summary.rules}):
        text = f"{folder} is from before {', '.join(lacking)}, so rules on those are not checked; record it again"
        warnings.warn(FramescopeWarning(Notice("unchecked", text)), stacklevel=1)
    if recording.incomplete and any(rule.fail for config in new.configs() for rule in config.rules):
        raise RecordingError(f"the check is incomplete, since {recording.incomplete}")
    if summary.verdict.kind == "failed":
        raise typer.Exit(1)
