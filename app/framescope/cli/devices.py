"""`framescope devices`."""

from typing import Annotated

import typer

from framescope.cli import options


def devices(
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Compare every kernel with the NumPy reference.")] = False,
    device: options.Device = "auto",
) -> None:
    """List the OpenCL devices, and say why any cannot be used."""
    import json as json_module
    from dataclasses import asdict

    from framescope.opencl.devices import survey

    reports = survey(fresh=True)
    if json:
        print(json_module.dumps([asdict(report) for report in reports], indent=2))
