"""What the tests and the advice do when a runtime is broken or absent."""

import os
import subprocess
import sys
import tomllib

import pytest

from framescope.opencl import driver_caches, pocl, runtimes
from framescope.opencl.devices import survey


def test_every_installed_device_passes_its_self_test(opencl):
    assert {report.name: report.verdict for report in survey() if not report.usable} == {}


@pytest.mark.parametrize(("state", "status", "outcome"), [("broken", 1, "1 error"), ("absent", 0, "1 skipped")])
def test_a_broken_runtime_fails_the_tests_and_an_absent_one_skips_them(
    opencl, request, tmp_path, state, status, outcome
):
    if not all(map(pocl.is_from_pypi, runtimes.all_hardware())):
        pytest.skip("needs a machine whose only runtime is the PoCL from PyPI")
    # Without a PATH that PoCL finds no linker, and aborts.
    change = {"PATH": str(tmp_path)} if state == "broken" else {"POCL_DEVICES": "none"}
    environment = os.environ | change | {"CI": "", "XDG_CACHE_HOME": str(tmp_path)}
    test = f"{__file__}::{test_every_installed_device_passes_its_self_test.__name__}"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    done = subprocess.run(command, cwd=request.config.rootpath, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout
    assert outcome in done.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("system", "machine", "advice"),
    [
        ("linux", "aarch64", "environment.yml"),
        ("darwin", "arm64", "environment.yml"),
        ("darwin", "x86_64", "environment.yml"),
        ("linux", "x86_64", "intel-opencl-rt"),
        ("win32", "AMD64", "intel-opencl-rt"),
    ],
)
def test_the_remedy_for_a_machine_without_a_runtime(monkeypatch, system, machine, advice):
    monkeypatch.setattr(runtimes, "all_hardware", tuple)
    monkeypatch.setattr(driver_caches, "pocl_can_run_its_kernels", lambda: True)
    monkeypatch.setattr(runtimes.platform, "machine", lambda: machine)
    monkeypatch.setattr(runtimes.sys, "platform", system)
    assert advice in runtimes.remedy()


@pytest.mark.skipif(sys.platform == "win32", reason="PoCL is not used on Windows")
def test_the_remedy_names_the_cache_when_no_folder_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    runtimes.all_hardware()
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "file" / "pocl"))
    monkeypatch.setattr(driver_caches.cache, "_temporary_cache", lambda: tmp_path / "file" / "temporary")
    assert "POCL_CACHE_DIR" in runtimes.remedy()


def test_pip_has_no_reason_to_replace_the_pyopencl_from_conda(request):
    root = request.config.rootpath
    dependencies = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    (required,) = (each for each in dependencies if each.startswith("pyopencl"))
    assert f"  - {required}" in (root / "environment.yml").read_text(encoding="utf-8").splitlines()
