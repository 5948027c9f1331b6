"""Works around the PoCL 3.0 that PyPI offers. Nothing here touches any other runtime."""

import ctypes
import os
import shutil
import sys
from glob import glob
from pathlib import Path

import pyopencl as cl

_AVX512 = {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"}


def is_from_pypi(hardware: cl.Device) -> bool:
    version = hardware.platform.version
    return sys.platform == "linux" and "PoCL 3.0" in version and "LLVM 14" in version


def has_linker() -> bool:
    """At a kernel's first launch it runs `ld -lgcc -lc`, and aborts the process if that fails."""
    libgcc = glob("/usr/lib*/gcc/*/*/libgcc.a")
    libc = glob("/usr/lib*/libc.so") + glob("/usr/lib/*/libc.so")
    return bool(shutil.which("ld") and libgcc and libc)


def name_the_cpu(hardware: cl.Device) -> None:
    """TODO"""
