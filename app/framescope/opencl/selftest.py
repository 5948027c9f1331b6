"""Checks a device in a process of its own, because a broken runtime can abort, hang, or return zeros."""

import functools
import hashlib
import shutil
import subprocess
import sys

import numpy as np
import pyopencl as cl

from framescope.base.paths import data_folder
from framescope.opencl import cache, driver_caches, pocl
from framescope.opencl.device import Device
from framescope.opencl.programs import Programs
from framescope.opencl.runtimes import all_hardware

_TIME_LIMIT = 120  # seconds; emulators and cold drivers are slow
_PASSED = "framescope self-test passed"


def problem_with(index: int, *, fresh: bool = False) -> str | None:
    """None if the device works. Only a pass outlasts the process, so a mended machine is noticed at the next run."""
    hardware = all_hardware()[index]
    # A pass stops counting when the linker that PoCL needs goes away.
    facts = [cache.driver_key(hardware), sys.prefix, shutil.which("ld"), pocl.has_linker(), pocl.cpu_name(hardware)]
    name = "passed-" + hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
    if not fresh and cache.read(name) is not None:
        return None
    problem = _run_in_subprocess(index) if fresh else _run_once(index, name)
    if problem is None:
        cache.write(name)
    else:
        cache.forget(name)
        if hardware.platform.name == "Portable Computing Language" and not driver_caches.pocl_can_run_its_kernels():
            problem = "it runs its kernels from its cache folder, which is mounted noexec"
        elif pocl.is_from_pypi(hardware) and not pocl.has_linker():
            problem = "it needs a linker and the C library's development files, which are not installed"
    return problem


@functools.cache
def _run_once(index: int, facts: str) -> str | None:
    """Run the test once in a process, and again only if the `facts` change.

    Else every single call would take seconds where a device fails, or where the cache cannot be written.
    """
    return _run_in_subprocess(index)


def _run_in_subprocess(index: int) -> str | None:
    # The child gets our import path, and so the same framescope, but never the working directory's modules.
    code = "import sys; sys.path[:] = sys.argv[2:]; from framescope.opencl.selftest import check; check(sys.argv[1])"
    command = [sys.executable, "-c", code, str(index), *filter(None, sys.path)]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TIME_LIMIT
        )
    except subprocess.TimeoutExpired:
        return f"its self-test did not finish within {_TIME_LIMIT} s"
    except OSError as error:
        return f"its self-test could not start: {error}"
    if done.returncode == 0 and _PASSED in done.stdout:
        return None
    how = f"was killed by signal {-done.returncode}" if done.returncode < 0 else "failed"
    lines = [line.strip() for line in done.stderr.splitlines() if line.strip()]
    reason = next((line for line in lines if "error:" in line), lines[-1] if lines else "")
    return f"its self-test {how}" + (f": {reason[:300]}" if reason else "")


def check(index: str) -> None:
    """Runs in the child. Exits with a message unless the device gives the right answer."""
    programs = Programs(all_hardware()[int(index)])
    device = Device(programs)
    # A source that no cache has seen, so that the compiler and linker really run.
    salt = int(np.random.default_rng().integers(1 << 20))
    source = f"#define SALT {salt}\n" + (data_folder("kernels") / "selftest.cl").read_text(encoding="utf-8")
    kernel = cl.Kernel(programs.compile(source), "selftest")
    roots = np.arange(16 * 1024, dtype=np.int32) % 251
    squares, total = device.buffer(roots.nbytes), device.buffer(4)
    cl.enqueue_copy(device.compute, squares, (roots * roots).astype(np.float32))
    cl.enqueue_copy(device.compute, total, np.zeros(1, np.int32))
    kernel.set_args(squares, total)
    cl.enqueue_nd_range_kernel(device.compute, kernel, (1024,), (256,)).wait()
    answer = np.zeros(1, np.int32)
    cl.enqueue_copy(device.compute, answer, total)
    expected = int(roots.sum()) + 4 * salt
    if answer[0] != expected:
        sys.exit(f"a test kernel gave {answer[0]} in place of {expected}")
    print(_PASSED)
