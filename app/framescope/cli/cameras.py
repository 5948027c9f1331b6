"""framescope cameras"""

from typing import Annotated

import typer


def cameras(json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False) -> None:
    """List the cameras by name."""
    from json import dumps

    from framescope.capture.cameras.opencv import list_cameras

    found = [{"source": f"camera:{number}", "name": name, "path": path} for number, name, path in list_cameras()]
    if json:
        print(dumps(found, indent=2))
    elif found:
        for camera in found:
            print(f"{camera['source']:<10} {camera['name']}")
    else:
        print("No cameras found. To try framescope without one: framescope view demo")
