"""`framescope cameras`."""

import dataclasses
import functools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from framescope.base.messages import printable
from framescope.cli.terminal import say
from framescope.errors import SourceError

if TYPE_CHECKING:
    from framescope.capture.cameras.abilities import CameraAbilities, CameraControl, CameraMode


@dataclasses.dataclass
class _Entry:
    source: str
    name: str
    path: str
    abilities: "CameraAbilities | None" = None
    problem: str | None = None  # why the abilities are unknown


def cameras(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    genicam: Annotated[
        bool, typer.Option("--genicam", help="Also search USB and the network for GenICam cameras.")
    ] = False,
) -> None:
    """List the cameras, with their modes and controls."""
    entries = list(_entries(genicam))
    if as_json:
        print(json.dumps([_as_json(entry) for entry in entries], indent=2))
    elif entries:
        say(*(printable(line) for entry in entries for line in _lines(entry)))
    else:
        hint = "" if genicam else " For GigE Vision and USB3 Vision cameras, add --genicam."
        say(f"No cameras found.{hint} To try framescope without one: framescope view demo")


def _entries(genicam: bool) -> Iterator[_Entry]:
    from framescope.capture.cameras.genicam import GenicamCamera, search_cameras
    from framescope.capture.cameras.listing import abilities_of, list_cameras

    for camera in list_cameras():
        yield _entry(f"camera:{camera.number}", camera.name, camera.path, functools.partial(abilities_of, camera))
    for found in search_cameras() if genicam else []:
        source = f"genicam:{found.identifier}"
        yield _entry(source, found.name, found.address, GenicamCamera(source).describe)


def _entry(source: str, name: str, path: str, describe: Callable[[], "CameraAbilities"]) -> _Entry:
    try:
        return _Entry(source, name, path, describe())
    except SourceError as error:
        return _Entry(source, name, path, problem=str(error))


def _as_json(entry: _Entry) -> dict[str, Any]:
    from framescope.capture.cameras.abilities import CONTROLS

    named = {"source": entry.source, "name": entry.name, "path": entry.path}
    if entry.abilities is None:
        return {**named, "modes": None, "controls": None, "problem": entry.problem}
    abilities = dataclasses.asdict(entry.abilities)
    return {**named, "modes": abilities["modes"], "controls": dict.fromkeys(CONTROLS) | abilities["controls"]}


def _lines(entry: _Entry) -> Iterator[str]:
    from framescope.capture.cameras.abilities import CONTROLS

    address = f" at {entry.path}" if entry.source.startswith("genicam:") else ""
    yield f"{entry.source:<10} {entry.name}{address}"
    if entry.abilities is None:
        yield f"  modes and controls are unknown: {entry.problem}"
        return
    # Formats that have the same sizes and rates share their lines.
    groups = defaultdict(list)
    for name in entry.abilities.formats():
        groups[tuple(_mode(mode) for mode in entry.abilities.modes if mode.format == name)].append(name)
    for modes, names in groups.items():
        yield f"  {', '.join(names)}"
        yield from (f"    {mode}" for mode in modes)
    if not groups:
        yield "  it lists no modes that can be read"
    for key in CONTROLS:
        yield f"  {key}: {_control(entry.abilities.controls.get(key))}"


def _mode(mode: "CameraMode") -> str:
    sizes = " to ".join(f"{width}×{height}" for width, height in filter(None, (mode.smallest, mode.size)))
    rates = [f"{round(rate, 2):g}" for rate in mode.rates]
    if not rates:
        return sizes
    return f"{sizes} at {f'{rates[-1]} to {rates[0]}' if mode.any_rate else ', '.join(rates)} frames a second"


def _control(control: "CameraControl | None") -> str:
    if control is None:
        return "absent"
    words = [control.range() or "range unknown"]
    if control.unit:
        words.append(f"in units of {control.unit}" if control.unit[0].isdigit() else f"in {control.unit}")
    if control.step not in (None, 1):
        words.append(f"step {control.step:g}")
    if control.default is not None:
        words.append(f"default {control.default:g}")
    return ", ".join(words)
