"""The processor that the PoCL from PyPI compiles for. Emulators lack AVX-512, so the choice is tested over a table."""

import os
import subprocess
import sys

import pytest

from framescope.opencl import pocl, processors
from framescope.opencl.runtimes import all_hardware

CORE_2 = {"SSE2", "SSE3", "SSSE3", "CX16"}
NEHALEM = CORE_2 | {"SSE41", "SSE42", "POPCNT"}
SANDY_BRIDGE = NEHALEM | {"AVX"}
HASWELL = SANDY_BRIDGE | {"F16C", "AVX2", "FMA3", "BMI", "BMI2", "LZCNT", "MOVBE"}
AVX_512 = {"AVX512F", "AVX512CD", "AVX512BW", "AVX512DQ", "AVX512VL"}
ZEN_4 = HASWELL | AVX_512 | {"AVX512VBMI", "AVX512VNNI", "AVX512BF16", "GFNI", "VAES"}
BULLDOZER = SANDY_BRIDGE | {"FMA4", "XOP", "LZCNT"}

PROCESSORS = {
    "Zen 4 and Zen 5": (ZEN_4, "skylake-avx512"),
    "Sapphire Rapids": (ZEN_4 | {"AVX512FP16"}, "skylake-avx512"),
    "Skylake server": (HASWELL | AVX_512, "skylake-avx512"),
    "Alder Lake and Zen 3": (HASWELL | {"GFNI", "VAES"}, "haswell"),
    "Excavator": (HASWELL | BULLDOZER, "haswell"),
    "Piledriver": (BULLDOZER | {"F16C", "FMA3", "BMI"}, "bdver1"),
    "Bulldozer": (BULLDOZER, "bdver1"),
    "Ivy Bridge": (SANDY_BRIDGE | {"F16C"}, "ivybridge"),
    "Jaguar": (SANDY_BRIDGE | {"F16C", "BMI", "LZCNT"}, "ivybridge"),
    "Sandy Bridge": (SANDY_BRIDGE, "sandybridge"),
    "Nehalem and Goldmont": (NEHALEM, "penryn"),
    "Core 2": (CORE_2, "core2"),
    "Phenom": ({"SSE2", "SSE3", "CX16", "POPCNT", "LZCNT"}, "x86-64"),
    "a guest with SSE2 alone": ({"SSE2"}, "x86-64"),
    "a guest without AVX-512": (ZEN_4 - AVX_512, "haswell"),
    "a guest without FMA": (HASWELL - {"FMA3"}, "ivybridge"),
    "a guest without BMI2": (HASWELL - {"BMI2"}, "ivybridge"),
    "a guest without F16C": (HASWELL - {"F16C"}, "sandybridge"),
    "a guest without AVX": (HASWELL - {"AVX", "AVX2", "FMA3", "F16C"}, "penryn"),
    "a guest without XOP": (BULLDOZER - {"XOP"}, "sandybridge"),
    "a guest without CMPXCHG16B": (HASWELL - {"CX16"}, "x86-64"),
}


@pytest.fixture
def pypi_pocl(opencl):
    """Its index among the devices."""
    for index, hardware in enumerate(all_hardware()):
        if pocl.is_from_pypi(hardware):
            return index
    return pytest.skip("needs the PoCL from PyPI")


@pytest.mark.parametrize(("features", "name"), PROCESSORS.values(), ids=PROCESSORS)
def test_the_name_follows_the_features(features, name):
    assert processors.name_for(features) == name


def test_features_hidden_from_numpy_alone_keep_the_width_of_the_registers(monkeypatch):
    hidden = dict.fromkeys(HASWELL | AVX_512, False) | dict.fromkeys(NEHALEM, True)
    monkeypatch.setattr(processors, "__cpu_features__", hidden)
    names = [processors.name_for(processors.host_features(lanes)) for lanes in (4, 8, 16)]
    assert names == ["penryn", "sandybridge", "skylake-avx512"]


def test_an_older_numpy_gives_the_same_features(pypi_pocl, monkeypatch):
    expected = processors.host_features(4)
    newer = ("BMI", "BMI2", "CX16", "LZCNT")
    older = {feature: present for feature, present in processors.__cpu_features__.items() if feature not in newer}
    monkeypatch.setattr(processors, "__cpu_features__", older)
    assert processors.host_features(4) == expected


def run_self_test(index, prelude="", **environment):
    code = f"{prelude}\nfrom framescope.opencl.selftest import check\ncheck({index})"
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_the_name_matches_the_library_that_pocl_really_loads(pypi_pocl):
    libraries = {
        "skylake-avx512": "avx512",
        "haswell": "avx2",
        "bdver1": "avx_fma4",
        "ivybridge": "avx_f16c",
        "sandybridge": "avx",
        "penryn": "sse41",
        "core2": "ssse3",
        "x86-64": "sse2",
    }
    library = libraries[pocl.cpu_name(all_hardware()[pypi_pocl])]
    assert f"-{library}.bc as the built-in lib" in run_self_test(pypi_pocl, POCL_DEBUG="llvm").stderr


def test_a_wrong_name_from_llvm_is_replaced(pypi_pocl):
    # Zen 4 is "znver3" to this LLVM. Left in place on a processor with AVX-512, that name aborts the process.
    prelude = f"""
import pyopencl as cl
from unittest import mock
from framescope.opencl import pocl, processors
hardware = [each for platform in cl.get_platforms() for each in platform.get_devices()][{pypi_pocl}]
with mock.patch.object(processors, "name_for", return_value="znver3"):
    pocl.name_the_cpu(hardware)
print(pocl.cpu_name(hardware))
"""
    assert run_self_test(pypi_pocl, prelude).stdout.splitlines() == ["znver3", "framescope self-test passed"]


def test_kernels_cached_for_another_name_are_not_used(pypi_pocl, tmp_path):
    for name in ("x86-64", "core2"):
        code = f"""
from framescope.opencl import processors, programs, runtimes
processors.name_for = lambda features: "{name}"
programs.Programs(runtimes.all_hardware()[{pypi_pocl}]).compile("kernel void nothing() {{}}")
"""
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"POCL_CACHE_DIR": str(tmp_path)}, check=True)
    assert len(list(tmp_path.rglob("program.bc"))) == 2
