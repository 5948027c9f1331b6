"""Builds kernel files, once per process, and says so when a build will be slow."""

import contextlib
import hashlib
import logging
import re
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path

import pyopencl as cl
from pyopencl.characterize import has_src_build_cache

from framescope.base.paths import data_folder
from framescope.errors import KernelError
from framescope.opencl import cache, pocl, sizes
from framescope.opencl.signatures import Parameter, parameters_of

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


class Program:
    """A built kernel file, and what its source tells the host."""

    def __init__(self, built: cl.Program, source: str) -> None:
        self.built = built
        self._source = source
        self._parameters: dict[str, list[Parameter]] = {}

    def parameters(self, kernel: str) -> list[Parameter]:
        if kernel not in self._parameters:
            self._parameters[kernel] = parameters_of(self._source, kernel)
        return self._parameters[kernel]

    def constant(self, name: str) -> int:
        """The number in `#define NAME number`, so that a size such as a tile's is stated only in the kernel file."""
        (number,) = re.findall(rf"^#define {name} (\d+)\b", self._source, re.MULTILINE)
        return int(number)


class Programs:
    """The context of one device, and every program built on it."""

    def __init__(self, hardware: cl.Device) -> None:
        self.context = cl.Context([hardware])
        self._driver = cache.driver_key(hardware)
        self._options = ["-cl-std=CL1.2", "-w", *pocl.build_options(hardware)]
        self._driver_keeps_binaries = bool(has_src_build_cache(hardware))
        self._built: dict[tuple[object, ...], Program] = {}
        self._lock = threading.Lock()
        self._announced = False

    def get(self, name: str, style: str, folder: Path | None, defines: Mapping[str, int | str]) -> Program:
        key = (name, style, folder, *sorted(defines.items()))
        with self._lock:
            if key not in self._built:
                folder = folder or data_folder("kernels")
                path = folder / style / f"{name}.cl"
                if not path.is_file():
                    path = folder / "gpu" / f"{name}.cl"
                lines = [f"#define {macro} {value}\n" for macro, value in {**sizes.DEFINES, **defines}.items()]
                source = "".join(lines) + _with_includes(path)
                self._built[key] = Program(self._build(source, path), source)
            return self._built[key]

    def _build(self, source: str, path: Path) -> cl.Program:
        # Where the driver keeps the binaries, our entry is empty, and only tells us that it has seen the source.
        entry = "built-" + hashlib.sha256(f"{self._driver}\n{self._options}\n{source}".encode()).hexdigest()[:32]
        binary = cache.read(entry)
        if binary:
            # A driver may refuse its own binary, as after an update that kept its version. It is then built again.
            with contextlib.suppress(cl.Error), _quiet_compiler():
                program: cl.Program = cl.Program(self.context, self.context.devices, [binary]).build(self._options)
                return program
        if binary is None and not self._announced:
            self._announced = True
            name = self.context.devices[0].name.strip()
            logging.getLogger("framescope").info("building kernels for %s; later runs start at once", name)
        try:
            program = self.compile(source)
            if binary != b"":
                cache.write(entry, b"" if self._driver_keeps_binaries else program.binaries[0])
        except cl.Error as error:
            raise KernelError(f"{path.name} does not build: {error}") from error
        return program

    def compile(self, source: str) -> cl.Program:
        """Build from source, without pyopencl's cache of binaries: that passes damaged ones on to the driver."""
        with _quiet_compiler():
            program: cl.Program = cl.Program(self.context, source).build(self._options, cache_dir=False)  # type: ignore[arg-type]
        return program


def _with_includes(path: Path) -> str:
    """Paste headers in: drivers' caches miss a changed header, and some cannot take a folder with a space in it."""

    def header(match: re.Match[str]) -> str:
        beside = path.parent / match[1]
        text = _with_includes(beside if beside.is_file() else data_folder("kernels") / match[1])
        line = match.string.count("\n", 0, match.end()) + 2
        return f'{text}\n#line {line} "{path.name}"'

    return f'#line 1 "{path.name}"\n' + _INCLUDE.sub(header, path.read_text(encoding="utf-8"))


def _quiet_compiler() -> contextlib.AbstractContextManager[object]:
    """pyopencl warns whenever a compiler prints anything, and some print on success."""
    return warnings.catch_warnings(action="ignore", category=cl.CompilerWarning)
