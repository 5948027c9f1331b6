"""Works around the PoCL 3.0 that PyPI offers. Nothing here touches any other runtime."""

import ctypes
import os
import shutil
import struct
import sys
from glob import glob

import pyopencl as cl
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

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
    """Its LLVM 14 calls any newer processor, such as AMD's Zen 5, "generic", and then refuses to compile for it.

    There is no setting for the name, so this replaces it inside the device's private structure, before any build.
    It does so only where the structure looks exactly as expected, and the self-test still has the last word.
    """
    if not is_from_pypi(hardware):
        return
    field = hardware.int_ptr + _CPU_NAME_OFFSET
    try:
        # Reading through /proc gives an error, not a crash, if a pointer is not what we take it for.
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            triple, name = struct.unpack("PP", os.pread(memory.fileno(), 16, field - 8))
            found = os.pread(memory.fileno(), 7, triple) + os.pread(memory.fileno(), 8, name)
    except (OSError, OverflowError):
        return
    features = {feature for feature, present in __cpu_features__.items() if present}
    if found == b"x86_64-generic\0" and {"AVX2", "FMA3"} <= features:
        # The name must match the library of built-ins, which PoCL picks by the processor's features.
        strdup = ctypes.CDLL(None).strdup
        strdup.restype = ctypes.c_void_p
        ctypes.c_void_p.from_address(field).value = strdup(
            b"skylake-avx512" if "AVX512_SKX" in features else b"haswell"
        )
