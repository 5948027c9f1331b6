"""Keeps the caches of PoCL and pyopencl from ending a run. Both trust what they find on disk, and need to write it."""

import contextlib
import importlib
import os
import struct
import sys
from pathlib import Path
from typing import Any, BinaryIO

import pyopencl as cl

from framescope.opencl import cache

_PROGRAM_FOLDERS = "[A-P][A-P]/" + "[A-P]" * 37  # PoCL spells a program's hash in these letters
_STRING_TABLE = 23  # the id of the last block in a file of LLVM's bitcode


def prepare() -> None:
    """Call before the first use of OpenCL, when the drivers read their settings."""
    _keep_invokers_in_memory()
    if sys.platform == "win32":
        return
    with contextlib.suppress(OSError):  # PoCL then offers no device, and `runtimes.remedy` names the cause
        folder = pocl_folder()
        if folder != _usual_pocl_folder():
            os.environ["POCL_CACHE_DIR"] = str(folder)
        remove_damaged_files(folder)


def pocl_folder() -> Path:
    """Where PoCL keeps its kernels. OSError if there is nowhere to write them."""
    return cache.writable_folder(_usual_pocl_folder(), "pocl")


def pocl_can_run_its_kernels() -> bool:
    """It loads them from its cache as shared libraries, which a file system mounted `noexec` forbids."""
    if sys.platform == "win32":
        return True
    try:
        folder = pocl_folder()
    except OSError:
        return False
    return sys.platform != "linux" or not os.statvfs(folder).f_flag & os.ST_NOEXEC


def _usual_pocl_folder() -> Path:
    if chosen := os.environ.get("POCL_CACHE_DIR"):
        return Path(chosen)
    home = os.environ.get("HOME") or "~"
    return Path(os.environ.get("XDG_CACHE_HOME") or f"{home}/.cache", "pocl", "kcache")


def remove_damaged_files(folder: Path) -> None:
    """PoCL aborts the process on a file that it cannot load, but builds a missing one again.

    It puts each file in place by renaming, so a file that another process is still writing is never seen here.
    """
    for program in folder.glob(_PROGRAM_FOLDERS):
        for parent, _, names in os.walk(program):
            for name in names:
                if name == "program.bc" or name.endswith(".so"):
                    with contextlib.suppress(OSError):  # another process may be removing it too
                        _remove_if_damaged(os.path.join(parent, name))


def _remove_if_damaged(path: str) -> None:
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        if sys.platform == "linux":
            is_whole = _is_whole_library(file, size) if path.endswith(".so") else _is_whole_bitcode(file, size)
        else:  # the formats differ, so only a file that lost its start is recognised
            is_whole = any(file.read(4))
    if not is_whole:
        os.unlink(path)


def _is_whole_library(file: BinaryIO, size: int) -> bool:
    """A linker ends an ELF file with the table of its sections, so that is the first thing to be lost."""
    header = file.read(64)
    if len(header) < 64 or not header.startswith(b"\x7fELF"):
        return False
    layout = "=40xQ10xHH" if sys.maxsize > 2**32 else "=32xI10xHH"
    table, entry_size, entries = struct.unpack_from(layout, header)
    if entries == 0 or table + entries * entry_size > size:
        return False
    file.seek(table + (entries - 1) * entry_size)
    return any(file.read(entry_size))


def _is_whole_bitcode(file: BinaryIO, size: int) -> bool:
    """LLVM's bitcode is a row of blocks. Each starts with the two-bit code 1 and its length, and they fill the file."""
    if file.read(4) != b"BC\xc0\xde":
        return False
    while len(header := file.read(8)) == 8:
        code, words = struct.unpack("<II", header)
        if code & 3 != 1:
            return False
        if file.seek(4 * words, os.SEEK_CUR) == size:
            return bool((code >> 2) & 0xFF == _STRING_TABLE)
    return False


class _Invokers:
    """Stands in for pyopencl's database of the Python functions that it generates to call kernels."""

    def __init__(self) -> None:
        self._by_key: dict[str, Any] = {}

    def __getitem__(self, key: object) -> Any:
        return self._by_key[repr(key)]

    def store_if_not_present(self, key: object, value: Any) -> None:
        self._by_key.setdefault(repr(key), value)


def _keep_invokers_in_memory() -> None:
    """pyopencl opens that database on import, and fails if it is damaged or cannot be written. It saves under 1 ms.

    Simply setting PYOPENCL_NO_CACHE would generate the functions again for every kernel object, and never free them.
    """
    was_disabled = cl._PYOPENCL_NO_CACHE
    cl._PYOPENCL_NO_CACHE = True
    try:
        invoker = importlib.import_module("pyopencl.invoker")
    finally:
        cl._PYOPENCL_NO_CACHE = was_disabled
    vars(invoker)["invoker_cache"] = _Invokers()
