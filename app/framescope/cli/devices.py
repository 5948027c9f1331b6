"""`framescope devices`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from framescope.cli.terminal import say

if TYPE_CHECKING:
    from framescope.opencl.devices import DeviceReport


def devices(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Compare every kernel with the NumPy reference.")] = False,
    device: Annotated[str, typer.Option(metavar="NAME", help="The device to mark as chosen, and to check.")] = "auto",
) -> None:
    """List the OpenCL devices, and say why any cannot be used."""
    import json
    from dataclasses import asdict

    from framescope.errors import DeviceError
    from framescope.opencl.devices import choose_index, survey

    reports = survey(fresh=True)
    chosen = choose_index(device)
    entries = [asdict(report) | {"chosen": report.index == chosen} for report in reports]
    if not as_json:
        _print_devices(reports, chosen)
    if check and chosen is None:
        raise DeviceError("--check needs an OpenCL device to compare with the reference")
    rows = []
    if check and chosen is not None:
        rows = entries[chosen]["check"] = _check(chosen, quiet=as_json)
    if as_json:
        say(json.dumps(entries, indent=2))
    if any(row["difference"] for row in rows):
        raise typer.Exit(1)


def _print_devices(reports: list["DeviceReport"], chosen: int | None) -> None:
    for report in reports:
        say(f"{'*' if report.index == chosen else ' '} {report.index}  {report.name}")
        say(f"     {report.kind}, {report.compute_units} compute units, {report.memory / 2**30:.1f} GiB")
        say(f"     {report.platform}, driver {report.driver}")
        say(f"     {'usable' if report.usable else 'not usable'}: {report.verdict}")
    say(f"{'*' if chosen is None else ' '} reference\n     usable: plain NumPy, which needs no driver but is slow")


def _check(index: int, quiet: bool) -> list[dict[str, Any]]:
    """Rows are printed as they come, so that a driver's crash shows which case it followed."""
    import platform

    import pyopencl

    from framescope import __version__
    from framescope.engine import conformance
    from framescope.opencl.devices import choose_device

    def show(line: str) -> None:
        if not quiet:
            say(line)

    device = choose_device(index)
    assert device is not None
    show(f"\nframescope {__version__}, pyopencl {pyopencl.VERSION_TEXT}, {platform.platform()}")
    show(f"{device.name}: {device.compute.device.platform.version}\n\nresult  style  function   case")
    rows = []
    # The CPU style keeps whole rows in private memory, which a GPU would set aside for each of its threads.
    for styled in [device.with_style("gpu"), device.with_style("cpu")] if device.is_cpu else [device.with_style("gpu")]:
        for case in conformance.cases(small=device.compute.device.platform.name == "Oclgrind"):
            difference = conformance.difference(case, styled)
            rows.append(
                {"style": styled.style, "function": case.function, "case": case.describe(), "difference": difference}
            )
            line = f"{'FAIL' if difference else 'ok':6}  {styled.style:5}  {case.function:9}  {case.describe()}"
            show(f"{line}\n        {difference}" if difference else line)
    failed = sum(row["difference"] is not None for row in rows)
    show(f"\n{len(rows) - failed} of {len(rows)} cases agree with the reference")
    return rows
