"""`framescope batch`."""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from framescope.cli import options
from framescope.cli.signals import stopping_on_signals
from framescope.cli.terminal import say, tell
from framescope.errors import FramescopeError, SettingsError, SourceError

MOST_WORKERS = 256


def batch(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Video files, folders of them, or globs.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets one recording for each source.")],
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MOST_WORKERS, help="Unset: one for each GPU, or for every two cores."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use your own Dask cluster, which shares your storage.")
    ] = None,
    video: Annotated[bool, typer.Option("--video", help="Add annotated.mp4 to each recording.")] = False,
    keep_frames: Annotated[bool, typer.Option("--keep-frames", help="Store the analysed frames without loss.")] = False,
    duration: Annotated[float | None, typer.Option(metavar="S", help="Stop after this many seconds of each.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Run finished sources again.")] = False,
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
    """Record many files with the same settings, in parallel. A second run does only what is left."""
    if importlib.util.find_spec("distributed") is None:
        raise FramescopeError(
            "batch needs Dask, which comes with the extra framescope[cluster]: in a clone, run pip install '.[cluster]'"
        )
    if scheduler is not None and workers is not None:
        raise SettingsError("--workers is for a local cluster; with --scheduler, you start the workers yourself")
    if scheduler is not None and not scheduler.strip():
        raise SettingsError("--scheduler takes an address, such as tcp://127.0.0.1:8786")
    read = options.read_request(frames, reader=reader, fps=fps, retime=retime, decoder=decoder, duration=duration)
    settings = options.build_config(config, preset, only, assignments)

    from framescope.batch.job import BatchJob
    from framescope.batch.sources import Search

    job = BatchJob(config=settings, read=read, keep_frames=keep_frames, video=video)
    search = Search(sources)
    for line in search.skipped():
        tell(f"note: {line}")
    if all(source.problem for source in search.sources):
        first = search.sources[0]
        raise SourceError(f"there is nothing to run. {first.shown}: {first.problem}")

    from framescope.batch.archive import SUMMARY
    from framescope.batch.progress import Progress
    from framescope.batch.runner import BatchRunner
    from framescope.batch.summary import table
    from framescope.export.output import inputs_of_settings, refuse_inputs

    refuse_inputs(output / SUMMARY, inputs_of_settings(settings.to_dict()))
    progress = Progress(search.sources, tell)
    run = BatchRunner(search.sources, output, job, progress.see)
    with stopping_on_signals(run.stop), progress.showing():
        run.run(device=device, workers=workers, scheduler=scheduler, force=force)
    say(*table(run.items), f"summary: {output / SUMMARY}")
    if any(item.status == "not run" for item in run.items):
        raise FramescopeError("interrupted; run the same command again to go on")
    if any(item.failures for item in run.items):
        raise typer.Exit(1)
