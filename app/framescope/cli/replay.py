"""`framescope replay`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framescope.cli import options
from framescope.cli.progress import progress_bar
from framescope.cli.reading import Folder, Junit, report_comparison
from framescope.errors import SettingsError

if TYPE_CHECKING:
    from framescope.config.model import Config
    from framescope.export.output import Input
    from framescope.replay.differences import ComparisonReport


def replay(
    folder: Folder,
    junit: Junit = None,
    source: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where the original file or images are, if they have moved.")
    ] = None,
    config: options.ConfigFile = None,
    preset: options.Preset = None,
    only: options.Only = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    frames: options.Frames = None,
    reader: options.Reader = "auto",
    fps: options.Fps = None,
) -> None:
    """Run a recording's frames again, and say where and why the results differ."""

    def with_options(recorded: "Config") -> "Config":
        return options.build_config(config, preset, only, assignments, recorded)

    def compare() -> "ComparisonReport":
        from framescope.recording.origin import SourceMovedError
        from framescope.recording.reader import Recording
        from framescope.replay.run import replay_recording

        changed = any(option is not None for option in (config, preset, only, assignments))
        try:
            with progress_bar() as show_progress:
                return replay_recording(
                    Recording.open(folder),
                    device,
                    change=with_options if changed else None,
                    only=None if only is None else [name.strip().lower() for name in only.split(",")],
                    frames=options.parse_frames(frames),
                    moved_to=source,
                    reader=reader,
                    fps=fps,
                    on_frame=show_progress,
                )
        except SourceMovedError as error:
            raise SourceMovedError(f"{error}, or give its new place with --source") from None

    report_comparison(f"replay {folder}", compare, junit, [folder], _given_inputs(source, config, assignments or []))


def _given_inputs(source: Path | None, config: Path | None, assignments: list[str]) -> list["Input"]:
    """The files that the options name. They are not loaded, since JUnit XML is written even if that would fail."""
    from framescope.config.files import parse_assignment, read_file
    from framescope.export.output import inputs_of_settings

    inputs: list[Input] = [path for path in (source, config) if path]
    for assignment in assignments:
        with contextlib.suppress(SettingsError):  # the replay reports it
            inputs += inputs_of_settings(parse_assignment(assignment))
    if config is not None and config.is_file():  # a pipe can be read only once
        with contextlib.suppress(SettingsError):
            inputs += inputs_of_settings(read_file(config))
    return inputs
