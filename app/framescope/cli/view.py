"""`framescope view`."""

from functools import partial
from typing import Annotated

import typer

from framescope.cli import options


def view(
    source: Annotated[str | None, typer.Argument(help=f"{options.SOURCE_HELP} Or a recording.")] = None,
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
    """Open the window, and play the source if one is given."""
    from framescope.gui import preflight

    read = options.read_request(frames, reader=reader, fps=fps, retime=retime, decoder=decoder)
    settings = partial(options.build_config, config, preset, only, assignments)
    preflight.check()

    from framescope.gui.app import run
    from framescope.gui.engine.sources import SourceRequest, recording_or_itself

    request = None if source is None else SourceRequest(recording_or_itself(source), read, adjust=settings)
    run(request, settings(), device, config and config.absolute())
