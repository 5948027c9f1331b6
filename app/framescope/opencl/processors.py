"""Which x86-64 processor the PoCL 3.0 from PyPI must compile for.

It links every kernel with one of eight libraries of built-ins, chosen by the processor's features. But it compiles the
kernel for the name that LLVM 14 gives the processor, chosen by its model number. The two can disagree: Zen 4 is called
"znver3", which has no AVX-512, and a hypervisor may hide features that the name promises. Kernel and library then pass
vectors in different registers, or use instructions that are not there.
"""

from collections.abc import Set
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

_AVX = {"AVX", "CX16", "POPCNT"}

# In PoCL's order of preference: what it asks of the processor, and the name that the library was compiled for.
_LIBRARIES = [
    ({"AVX512F"}, "skylake-avx512"),
    (_AVX | {"AVX2", "BMI", "BMI2", "F16C", "FMA3", "LZCNT"}, "haswell"),
    (_AVX | {"FMA4", "XOP"}, "bdver1"),
    (_AVX | {"F16C"}, "ivybridge"),
    (_AVX, "sandybridge"),
    ({"SSE41", "CX16"}, "penryn"),
    ({"SSSE3", "CX16"}, "core2"),
]

# NumPy reports these only since 2.4. The values are Linux's names for them.
_LINUX_FLAGS = {"BMI": "bmi1", "BMI2": "bmi2", "CX16": "cx16", "LZCNT": "abm"}


def name_for(features: Set[str]) -> str:
    """The name that matches the library which PoCL loads for these features, given in NumPy's spelling."""
    # The last library is for "athlon64", but that name would allow 3DNow!, which few processors have.
    return next((name for needed, name in _LIBRARIES if needed <= features), "x86-64")


def host_features(float_lanes: int) -> set[str]:
    """This processor's features. `float_lanes` is the width of vector that PoCL reports for it.

    NumPy asks the processor itself, as PoCL does, whereas under emulation /proc/cpuinfo describes the host.
    """
    features = {feature for feature, present in __cpu_features__.items() if present}
    if unreported := _LINUX_FLAGS.keys() - __cpu_features__.keys():
        flags = Path("/proc/cpuinfo").read_text(encoding="utf-8", errors="replace").split()
        features |= {feature for feature in unreported if _LINUX_FLAGS[feature] in flags}
    # NPY_DISABLE_CPU_FEATURES hides features from NumPy alone, so PoCL has the last word on the registers' width.
    if float_lanes >= 8:
        features.add("AVX")
    if float_lanes >= 16:
        features.add("AVX512F")
    return features
