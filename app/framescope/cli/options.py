"""Options that several commands share. Like every command module, this imports nothing slow until a command runs."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from framescope.errors import SettingsError

if TYPE_CHECKING:
    from framescope.capture import ReadRequest
    from framescope.config.model import Config

SOURCE_HELP = (
    "A video, image or stack, a folder or pattern of images, camera:N, genicam:ADDRESS, a stream URL, - for a pipe, "
    "or demo."
)

ConfigFile = Annotated[Path | None, typer.Option("--config", "-c", metavar="FILE.toml", help="A settings file.")]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="qc, focus, features, spot or people.")]
Only = Annotated[str | None, typer.Option(metavar="NAMES", help="Run just these functions, such as fast,hog.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as fast.threshold=30.")
]
Device = Annotated[
    str, typer.Option(metavar="NAME", help="auto, gpu, cpu, reference, an index, or part of a device's name.")
]
Frames = Annotated[str | None, typer.Option(metavar="A:B", help="From frame A up to, not including, frame B.")]
Reader = Annotated[str, typer.Option(metavar="NAME", help="auto, opencv or native.")]
Decoder = Annotated[str, typer.Option(metavar="NAME", help="For video files: auto, software or hardware.")]
Fps = Annotated[float | None, typer.Option(metavar="N", help="Frames a second, for sources without times.")]
Retime = Annotated[float | None, typer.Option(metavar="N", help="Frames a second, in place of a file's own times.")]


def build_config(
    file: Path | None,
    preset: str | None,
    only: str | None,
    assignments: list[str] | None,
    base: "Config | None" = None,
) -> "Config":
    from framescope.config.model import Config

    names = None if only is None else only.split(",")
    return Config.combine(base=base, preset=preset, file=file, assignments=assignments or (), only=names)


def read_request(frames: str | None, **others: Any) -> "ReadRequest":
    """Check the options on how to read a source, before any work starts."""
    frame_range = parse_frames(frames)

    from framescope.capture import ReadRequest

    return ReadRequest(frames=frame_range, **others)


def parse_frames(text: str | None) -> tuple[int, int | None]:
    """`A:B`, `A:`, `:B`, or the number of a single frame."""
    if text is None:
        return 0, None
    first, colon, last = (part.strip() for part in text.partition(":"))
    if not (first + last + colon) or not all(re.fullmatch(r"\d{0,18}", part) for part in (first, last)):
        raise SettingsError(f"--frames takes A:B with whole numbers from 0, such as 100:200, not '{text}'")
    start = int(first or 0)
    if not colon:
        return start, start + 1
    stop = int(last) if last else None
    if stop is not None and stop <= start:
        raise SettingsError(f"--frames {text} is empty: B is excluded, so it must be above A")
    return start, stop
