"""Works around the PoCL 3.0 that PyPI offers. Nothing here touches any other runtime."""

import ctypes
import os
import shutil
import struct
import sys
from glob import glob

import pyopencl as cl

from framescope.opencl import processors

_CPU_NAME_OFFSET = 640  # of `llvm_cpu` in `struct _cl_device_id`, just after `llvm_target_triplet`


def is_from_pypi(hardware: cl.Device) -> bool:
    version = hardware.platform.version
    return sys.platform == "linux" and "PoCL 3.0-rc2" in version and "LLVM 14.0.6" in version


def has_linker() -> bool:
    """At a kernel's first launch it runs `ld -lgcc -lc`, and aborts the process if that fails."""
    libgcc = glob("/usr/lib*/gcc/*/*/libgcc.a")
    libc = glob("/usr/lib*/libc.so") + glob("/usr/lib/*/libc.so")
    return bool(shutil.which("ld") and libgcc and libc)


def name_the_cpu(hardware: cl.Device) -> None:
    """Make it compile for the processor that its built-ins were compiled for; `processors` says why.

    There is no setting for the name, so this replaces it inside the device's private structure, before any build.
    It does so only where the structure looks exactly as expected, and the self-test still has the last word.
    """
    if cpu_name(hardware) is None:
        return
    name = processors.name_for(processors.host_features(hardware.native_vector_width_float))
    strdup = ctypes.CDLL(None).strdup  # PoCL frees the name, so it must come from malloc
    strdup.restype = ctypes.c_void_p
    ctypes.c_void_p.from_address(hardware.int_ptr + _CPU_NAME_OFFSET).value = strdup(name.encode())


def cpu_name(hardware: cl.Device) -> str | None:
    """The processor that it compiles for. None for another runtime, or if its structure is not as expected."""
    if not is_from_pypi(hardware):
        return None
    try:
        # Reading through /proc gives an error, not a crash, if a pointer is not what we take it for.
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            pointers = struct.unpack("PP", os.pread(memory.fileno(), 16, hardware.int_ptr + _CPU_NAME_OFFSET - 8))
            triple, name = (os.pread(memory.fileno(), 32, pointer).partition(b"\0")[0] for pointer in pointers)
    except (OSError, OverflowError):
        return None
    return name.decode("ascii", "replace") if triple.startswith(b"x86_64-") else None


def build_options(hardware: cl.Device) -> list[str]:
    """Its cache is keyed by LLVM's own name for the processor, and by the options. So ours goes into the options."""
    name = cpu_name(hardware)
    return [f"-DCOMPILED_FOR={name}"] if name else []
