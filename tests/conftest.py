"""Fixtures for every test.

FRAMESCOPE_TEST_DEVICE picks the device (default: auto). Tests skip where there is no OpenCL runtime, and fail
where one is installed but broken. With CI=true, missing OpenCL or Qt fails too.
"""

import importlib.util
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from framescope.errors import DeviceError
from framescope.opencl.devices import choose_device
from framescope.opencl.runtimes import all_hardware

IN_CI = os.environ.get("CI", "").lower() == "true"

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
try:
    import PyQt6.QtWidgets  # noqa: F401
except ImportError as error:
    QT_PROBLEM = f"Qt does not load: {error}"
else:
    QT_PROBLEM = None
    pytest_plugins = ["pytestqt.plugin"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def missing(reason):
    """Skip for want of OpenCL or Qt, which CI must have."""
    if IN_CI:
        pytest.fail(reason)
    pytest.skip(reason)


class QtModuleThatCannotLoad(pytest.File):
    def collect(self):
        missing(QT_PROBLEM)


def pytest_pycollect_makemodule(module_path, parent):
    if QT_PROBLEM and "gui" in module_path.relative_to(parent.config.rootpath).parts:
        return QtModuleThatCannotLoad.from_parent(parent, path=module_path)
    return None


def has_a_runtime():
    """The PoCL from PyPI counts even if it offers no device, unless the environment hides it on purpose."""
    is_hidden = "OCL_ICD_VENDORS" in os.environ or "POCL_DEVICES" in os.environ
    has_pocl = importlib.util.find_spec("pocl_binary_distribution") is not None and not is_hidden
    return has_pocl or any("oclgrind" not in hardware.platform.name.lower() for hardware in all_hardware())


@pytest.fixture(scope="session")
def opencl():
    """The OpenCL device under test, in its own kernel style."""
    try:
        return choose_device(os.environ.get("FRAMESCOPE_TEST_DEVICE", "auto"), fall_back=False)
    except DeviceError as error:
        problem = str(error)
    if has_a_runtime():
        pytest.fail(f"OpenCL is installed but does not work: {problem}", pytrace=False)
    return missing(problem)


@pytest.fixture(scope="session", params=["gpu", "cpu"], ids=["gpu-style", "cpu-style"])
def device(request, opencl):
    """That device in each kernel style. Pass it as `device=`."""
    return opencl.with_style(request.param)


@pytest.fixture(autouse=True)
def usual_priority():
    """Run as root, the AV1 encoder leaves its caller at real-time priority, and that would starve every other test."""
    yield
    if hasattr(os, "sched_getscheduler") and os.sched_getscheduler(0) in (os.SCHED_FIFO, os.SCHED_RR):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.fixture
def framescope(tmp_path):
    """Runs the command in an empty folder, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "framescope", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=300, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run
