"""Finds the OpenCL devices, and says how to get one when none works."""

import functools
import os
import platform
import shutil
import sys
from pathlib import Path

import pyopencl as cl

from framescope.opencl import driver_caches, forks, pocl


def all_hardware() -> tuple[cl.Device, ...]:
    """Every device of every platform, in the loader's order. A device's index is its place here."""
    hardware = _start_drivers()
    if hardware:
        refuse_if_forked()
    return hardware


def refuse_if_forked() -> None:
    """Raise if the drivers were started by the process that this one was forked from."""
    _owner().refuse_if_forked()


@functools.cache
def _owner() -> forks.Owner:
    """The process in which the drivers were started."""
    return forks.Owner("OpenCL")


@functools.cache
def _start_drivers() -> tuple[cl.Device, ...]:
    _owner()  # remembers this process
    driver_caches.prepare()
    _offer_intel_runtime()
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        return ()
    found = []
    for each in platforms:
        try:
            found += each.get_devices()
        except cl.Error:
            continue  # a driver whose hardware is absent
    # A driver that is registered twice lists the same devices twice.
    unique = tuple(dict.fromkeys(found))
    for hardware in unique:
        pocl.name_the_cpu(hardware)
    return unique


def remedy() -> str:
    """The one command that gives this machine a working device."""
    if not driver_caches.pocl_can_run_its_kernels():
        return "export POCL_CACHE_DIR=FOLDER (a folder for the kernel cache that can be written, and is not noexec)"
    if any(map(pocl.is_from_pypi, all_hardware())) and not pocl.has_linker():
        if shutil.which("dnf"):
            return "sudo dnf install binutils glibc-devel gcc"
        if shutil.which("pacman"):
            return "sudo pacman -S gcc"
        return "sudo apt install gcc libc6-dev"
    if platform.machine().lower() in ("x86_64", "amd64") and sys.platform != "darwin":
        return 'pip install intel-opencl-rt intel-cmplr-lib-rt "pyopencl>=2026.1.5"'
    return "conda env create -f environment.yml (in a clone of framescope), then conda activate framescope"


def _offer_intel_runtime() -> None:
    """Intel's wheels register a placeholder path, so the loader must be told where the library really is."""
    for library in ("lib/libintelocl.so", "Library/bin/intelocl64.dll"):
        if (path := Path(sys.prefix) / library).is_file():
            os.environ.setdefault("OCL_ICD_FILENAMES", str(path))
