"""`framescope bench`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from framescope.cli import options
from framescope.cli.terminal import say
from framescope.errors import SettingsError

if TYPE_CHECKING:
    from framescope.bench.compare import Frames

SIZES = ["768x576", "1920x1080", "3840x2160"]
MAIN_SIZE = "1920x1080"


def bench(
    source: Annotated[str, typer.Argument(help="Where the frames come from; tiled or cut to each size.")] = "demo",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    device: options.Device = "auto",
    reader: options.Reader = "auto",
    size: Annotated[list[str] | None, typer.Option(metavar="WxH", help="Repeatable. Default: PAL, 1080p, 4K.")] = None,
    seconds: Annotated[float, typer.Option(min=0.001, max=60, help="How long to time each side of a row.")] = 0.5,
    chart: Annotated[Path | None, typer.Option(metavar="FILE.svg", help="Also draw 1080p, or the last size.")] = None,
    decode: Annotated[bool, typer.Option("--decode", help="Also time the whole file beside decoding it.")] = False,
    flow_only: Annotated[bool, typer.Option("--flow", help="Time only optical flow.")] = False,
    file_only: Annotated[
        bool | None, typer.Option("--file/--no-file", help="Time only the jobs from file to answer, or all but those.")
    ] = None,
) -> None:
    """Measure speed beside other tools, in one run. A video file as SOURCE adds the jobs from file to answer."""
    import json
    import os
    from dataclasses import asdict

    import cv2

    from framescope import __version__
    from framescope.bench import compare, files, flow, peer, probes, report
    from framescope.capture import classify
    from framescope.config.model import Config
    from framescope.engine.pipeline import Pipeline
    from framescope.export.output import refuse_inputs, replacing

    def show(line: str) -> None:
        if not as_json:
            say(line)

    sizes = {text: _parse_size(text) for text in size or SIZES}
    main_size = MAIN_SIZE if MAIN_SIZE in sizes else list(sizes)[-1]
    is_file = classify(source) == "file"
    if (decode or file_only) and not is_file:
        raise SettingsError("--decode and --file need a video file as SOURCE")
    if file_only and (chart or flow_only):
        raise SettingsError("--file cannot be combined with --chart or --flow")
    if chart:
        refuse_inputs(chart, [source])
    with Pipeline(Config(functions={}), device) as pipeline:
        first = pipeline.run(source, "image", frames=(0, 8), reader=reader)
        pictures = [(each.image >> (each.bits - 8)).astype("uint8") for each in first if each.image is not None]
        umat = peer.umat_runs_on(pipeline.device_name)
        machine = f"{pipeline.device_name}; OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads"
        show(f"{machine}{' and that device' if umat else ''}")
        file_rows = []
        if is_file and not flow_only and file_only is not False:
            show("\nFrom the file to the answer, in frames a second:")
            for file_row in files.FileBench(pipeline, source, 10 * seconds, umat).rows():
                file_rows.append(file_row)
                show(report.file_row(file_row))

        rows, figures = {}, dict[str, Any]()
        if not file_only:
            show(f"\nFrom frames in memory:\n{report.HEADER}")
            for text, (width, height) in sizes.items():
                for workload in ["flow"] if flow_only else compare.WORKLOADS:
                    row = rows[text, workload] = compare.compare(
                        pipeline, _tiled(pictures, width, height), workload, seconds, umat
                    )
                    show(report.table_row(row))
            frames = _tiled(pictures, *sizes[main_size])
            figures["tracking"] = flow.tracking(device, frames, seconds)
            figures["flow_kernels"] = flow.kernel_times(device, frames)
            if not flow_only:
                figures["camera_rate"] = probes.camera_rate(pipeline, frames, 10 * seconds)
                figures["worst_cases"] = probes.worst_cases(pipeline, frames, seconds)
                figures["overlap"] = probes.overlap(device, frames, 20)
                figures["painting"] = _painting(*sizes[main_size])
        figures["decoding"] = probes.decoding(pipeline, source) if decode else {}
    if any(figures.values()):
        show(f"\nAt {main_size}:")
    for name, values in figures.items():
        if values:
            pairs = (f"{key} {value if isinstance(value, str) else round(value, 3)}" for key, value in values.items())
            show(f"  {name}: {', '.join(pairs)}".replace("_", " "))
    if chart:
        drawn = [row for (text, _), row in rows.items() if text == main_size]
        with replacing(chart) as file:
            file.write(report.chart(drawn, f"{main_size}: {machine}").encode())
    if as_json:
        about: dict[str, Any] = {"version": __version__, "device": pipeline.device_name, "cpus": os.cpu_count()}
        about |= {"opencv": cv2.__version__, "opencv_has_hog": peer.HAS_HOG, "opencv_umat": umat}
        about |= {"file_rows": [asdict(row) for row in file_rows], "rows": [asdict(row) for row in rows.values()]}
        print(json.dumps(about | figures, indent=2))


def _parse_size(text: str) -> tuple[int, int]:
    from framescope.base.limits import check_frame_size

    width, _, height = text.lower().replace("×", "x").partition("x")
    if not all(side.isdecimal() and len(side) < 19 for side in (width, height)):
        raise SettingsError(f"--size takes width x height, such as 1280x720, not '{text}'")
    check_frame_size(int(width), int(height), "--size")
    return int(width), int(height)


def _tiled(pictures: "Frames", width: int, height: int) -> "Frames":
    """Tile or cut each picture to this size. Enlarging would thin out its corners and people, and so the work."""
    import numpy as np

    repeats = [(math.ceil(height / picture.shape[0]), math.ceil(width / picture.shape[1])) for picture in pictures]
    return [np.tile(picture, count)[:height, :width].copy() for picture, count in zip(pictures, repeats, strict=True)]


def _painting(width: int, height: int) -> dict[str, Any]:
    import statistics

    try:
        from framescope.gui.video.paint_timing import time_painting
    except ImportError as error:
        return {"skipped": f"Qt does not load ({error})"}
    times = time_painting(width, height, 5000)
    return {"corners": 5000, "median_ms": 1e3 * statistics.median(times), "worst_ms": 1e3 * max(times)}
