"""Choosing a device: among stand-ins for hardware that the machine lacks, and then for real."""

import json
import os
import re
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

from framescope import FramescopeWarning
from framescope.engine import conformance
from framescope.errors import DeviceError
from framescope.functions import registry
from framescope.functions.base import Function
from framescope.functions.sobel import SobelResult
from framescope.opencl import devices, pocl, selftest
from framescope.opencl.devices import choose_index
from framescope.opencl.runtimes import all_hardware

CPU, GPU = cl.device_type.CPU, cl.device_type.GPU
HARDWARE = [
    ("Oclgrind Simulator", "Oclgrind", CPU | GPU, False),
    ("pthread-Ryzen", "Portable Computing Language", CPU, True),
    ("Iris Xe", "Intel(R) OpenCL Graphics", GPU, True),
    ("GeForce RTX 4090", "NVIDIA CUDA", GPU, False),
    ("GeForce RTX 3060", "NVIDIA CUDA", GPU, False),
]


@pytest.fixture
def broken(monkeypatch):
    """The machine has HARDWARE. Add to this set the indices that fail their self-test."""
    hardware = [
        SimpleNamespace(name=name, platform=SimpleNamespace(name=platform), type=kind, host_unified_memory=unified)
        for name, platform, kind, unified in HARDWARE
    ]
    broken = set()
    monkeypatch.setattr(devices, "all_hardware", lambda: hardware)
    monkeypatch.setattr(devices, "problem_with", lambda index: "it is broken" if index in broken else None)
    monkeypatch.setattr(devices, "remedy", lambda: "the remedy")
    return broken


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("choice", "index"),
    [
        *(("auto", 3), ("gpu", 3), (" CPU ", 1), ("reference", None), (0, 0), ("2", 2)),
        *(("iris", 2), ("nvidia", 3), ("3060", 4), ("oclgrind", 0)),
    ],
)
def test_choice_by_kind_index_and_name(broken, choice, index):
    assert choose_index(choice) == index


@pytest.mark.parametrize(
    ("choice", "failing", "message"),
    [
        ("geforce", {3}, "4090 cannot be used: it is broken$"),
        (3, {3}, "4090 cannot be used"),
        ("gpu", {2, 3, 4}, "4090 .*3060 .*Iris Xe cannot be used"),
        ("cpu", {1}, "Ryzen cannot be used: it is broken. To mend that, run: the remedy"),
        ("radeon", set(), r"there is none. Choose from 0 \(Oclgrind Simulator\), .*reference"),
        (5, set(), "there is none"),
    ],
)
def test_a_device_that_was_asked_for_is_never_swapped(broken, choice, failing, message):
    broken |= failing
    with pytest.raises(DeviceError, match=f"device '{choice}': .*{message}"):
        choose_index(choice)


def test_auto_says_what_it_passes_over_and_never_takes_the_simulator(broken):
    broken |= {2, 3, 4}
    with pytest.warns(FramescopeWarning, match="4090 cannot be used: it is broken; running on pthread-Ryzen"):
        assert choose_index("auto") == 1
    broken.add(1)
    with pytest.warns(FramescopeWarning, match="NumPy reference, .* run: the remedy"):
        assert choose_index("auto") is None


def test_a_failed_self_test_is_not_run_again_for_every_call(opencl, monkeypatch):
    runs = []
    monkeypatch.setattr(selftest.cache, "driver_key", lambda hardware: "a driver that fails")
    monkeypatch.setattr(selftest, "_run_in_subprocess", lambda index: runs.append(index) or "it failed")
    assert [selftest.problem_with(0) for _ in range(3)] == ["it failed"] * 3
    assert runs == [0]


def test_a_runtime_that_aborts_gives_the_reference_and_the_remedy(opencl, framescope, tmp_path):
    if not all(map(pocl.is_from_pypi, all_hardware())):
        pytest.skip("needs a machine whose only runtime is the PoCL from PyPI")
    # That PoCL aborts the process when it finds no `ld`.
    caches = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "POCL_CACHE_DIR": str(tmp_path / "pocl")}
    options = {"env": os.environ | caches | {"PATH": str(tmp_path)}}
    command = ("record", "demo", "--frames", "0:1", "--only", "minmax", "--jsonl")
    remedy = r"needs a linker.* To mend that, run: sudo \w+ .*gcc"

    done = framescope(*command, **options)
    assert re.match(f"warning: .*{remedy}", done.stderr)
    assert "NumPy reference" in done.stderr
    assert done.stdout == framescope(*command, "--device", "reference").stdout != ""
    assert re.match(f"error: .*{remedy}", framescope(*command, "--device", "cpu", status=2, **options).stderr)
    assert {entry["usable"] for entry in json.loads(framescope("devices", "--json", **options).stdout)} == {False}


def test_devices_as_json(opencl, framescope):
    entries = json.loads(framescope("devices", "--json").stdout)
    assert [entry["name"] for entry in entries] == [hardware.name.strip() for hardware in all_hardware()]
    assert [(entry["index"], entry["usable"]) for entry in entries if entry["chosen"]] == [(choose_index("auto"), True)]


def test_devices_check_prints_a_row_for_every_function(opencl, framescope):
    table = framescope("devices", "--check").stdout
    with_kernels = {name for name, function in registry().items() if issubclass(function, Function)}
    assert set(re.findall(r"^ok +gpu +(\w+)", table, re.MULTILINE)) == {*with_kernels, "prepare", "views"}
    assert re.search(r"^(\d+) of \1 cases agree", table, re.MULTILINE)
    assert "needs an OpenCL device" in framescope("devices", "--check", "--device", "reference", status=2).stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda right: SobelResult(right.energy, right.gx + 1, right.gy), "the plane gx differs"),
        (lambda right: SobelResult(right.energy + 1, right.gx, right.gy), "energy"),
        (lambda right: SobelResult(np.nan, right.gx, right.gy), "→ nan"),
    ],
)
def test_the_check_notices_a_wrong_answer(opencl, monkeypatch, spoil, message):
    collect = registry()["sobel"].collect
    monkeypatch.setattr(registry()["sobel"], "collect", lambda *arguments: spoil(collect(*arguments)))
    assert message in conformance.difference(conformance.Case((9, 9), {}, function="sobel"), opencl)
