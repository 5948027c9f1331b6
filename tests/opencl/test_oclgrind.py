"""Every kernel under Oclgrind, which finds out-of-bounds access and races. On Debian: `apt install oclgrind`."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from framescope.base.paths import data_folder
from framescope.opencl.programs import _with_includes
from tests.conftest import missing
from tests.plugins import EXAMPLE, ROOT, environment_with_example

# Oclgrind cannot interpret some of what LLVM's optimiser and inliner emit. Without them it also sees every access.
AS_WRITTEN = "-cl-opt-disable -Dalways_inline="
# The least that OpenCL 1.2 promises, so that a kernel that needs more fails here, and not on a user's device.
LEAST = ("--local-mem-size", "32768", "--constant-mem-size", "65536")


@pytest.fixture
def simulate(tmp_path):
    if not shutil.which("oclgrind"):
        missing("the oclgrind command is not installed")

    def simulate(what):
        """What the process printed, and Oclgrind's log: its exit status says nothing of faults."""
        log = tmp_path / "oclgrind.log"
        command = ["oclgrind", "--data-races", "--log", str(log), "--build-options", AS_WRITTEN, *LEAST]
        command += [sys.executable, "-m", "tests.opencl.simulate", what]
        # A cache would hand back programs that were built with other options, and without their source.
        caches = {"PYOPENCL_NO_CACHE": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
        environment = environment_with_example(tmp_path / "site") | caches
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1]), log.read_text()

    return simulate


def kernel_files(style):
    """Every file belongs to one style: those in a cpu folder, and all others."""
    paths = [*data_folder("kernels").rglob("*.cl"), *EXAMPLE.rglob("*.cl")]
    return [path for path in paths if (path.parent.name == "cpu") == (style == "cpu")]


@pytest.mark.parametrize("style", ["gpu", "cpu"])
def test_every_kernel_runs_without_a_fault(simulate, style):
    outcome, log = simulate(style)
    assert log[:5000] == ""
    assert {case: difference for case, difference in outcome["differences"].items() if difference} == {}
    assert kernel_files(style)
    for path in kernel_files(style):
        text = _with_includes(path).partition("\n")[2]
        declared = set(re.findall(r"(?m)^(?! *INLINE|static)[^/\n]*\bvoid (\w+)\(", path.read_text("utf-8")))
        launched = {name for source, name in outcome["launched"] if source.endswith(text)}
        assert declared == launched != set(), path


def test_faulty_kernels_fill_the_log(simulate):
    _, log = simulate("control")
    assert re.search(r"Invalid write.*\n\s+Kernel: overrun", log)
    assert re.search(r"data race.*\n\s+Kernel: race", log)
