"""`framescope analyse`."""

import dataclasses
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framescope.cli import options
from framescope.cli.reading import Folder, open_recording
from framescope.cli.terminal import say, warn
from framescope.errors import FramescopeWarning, RecordingError, SettingsError

if TYPE_CHECKING:
    from framescope.config.model import Config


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

    from framescope.base.words import counted
    from framescope.recording.pixel_work import only_in_preset, require_same_pixel_work
    from framescope.recording.reader import Recording
    from framescope.recording.reanalyse import reanalyse
    from framescope.recording.summarise import summary_of

    recording = open_recording(folder)
    if not recording.frames:
        raise RecordingError(f"{folder} holds no frames")
    if output.exists() and output.samefile(folder):
        raise RecordingError(f"{output} is the recording that is being read; choose another folder")
    waived = only_in_preset(preset, config, assignments or ())
    unstored = recording.unstored_columns()

    def settings_for(old: "Config") -> "Config":
        wanted = require_same_pixel_work(old, options.build_config(config, preset, None, assignments, old), waived)
        return _with_earlier_rules(wanted, preset, unstored) if preset else wanted

    reanalyse(recording, output, settings_for, force=force)
    with warnings.catch_warnings(action="ignore", category=FramescopeWarning):  # the old one has warned already
        new = Recording.open(output)
    summary = summary_of(new)
    say(counted(len(new), "frame"), *summary.text(), f"recording: {output}")
    if lacking := sorted(unstored & {rule.settings.measure for rule in summary.rules}):
        text = f"{folder} is from before {', '.join(lacking)}, so rules on those are not checked; record it again"
        warn(text)
    if recording.incomplete and any(rule.fail for config in new.configs() for rule in config.rules):
        raise RecordingError(f"the check is incomplete, since {recording.incomplete}")
    if summary.verdict.kind == "failed":
        raise typer.Exit(1)
    failing = [outcome.settings for outcome in summary.rules if outcome.settings.fail]
    if unchecked := [rule.name for rule in failing if rule.measure in lacking]:
        raise RecordingError(
            f"the check is incomplete, since {folder} lacks the measures for {', '.join(unchecked)}; "
            "run framescope record on its source with these settings"
        )


def _with_earlier_rules(config: "Config", preset: str, unstored: set[str]) -> "Config":
    """If the rules are the preset's, and the recording is from before their measures, use those that it had then."""
    from framescope.config.files import read_earlier_preset
    from framescope.config.model import Config

    lacking = any(rule.measure in unstored for rule in config.rules)
    earlier = read_earlier_preset(preset)
    if not lacking or not earlier or config.rules != Config.combine(preset=preset).rules:
        return config
    rules = Config.from_dict(earlier).rules
    names = ", ".join(rule.name for rule in rules)
    text = (
        f"the recording is from before the measures that the {preset} preset now uses, so only the earlier rules "
        f"{names} are checked; record it again for the rest"
    )
    warn(text)
    return dataclasses.replace(config, rules=rules)
