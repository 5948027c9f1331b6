"""Finds out whether Qt can open a window. When it cannot, Qt aborts, and often blames the wrong library."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from framescope.errors import FramescopeError

_HEADLESS = "`framescope record` needs neither a display nor Qt"
_PROBE = "from PyQt6.QtWidgets import QApplication; QApplication([])"
_PROBE_SECONDS = 30
_PLUGINS = {"xcb": "libqxcb.so", "wayland": "libqwayland*.so", "offscreen": "libqoffscreen.so"}
# Debian names a package after its library and version, apart from these.
_PACKAGES = {"libgthread-2.0.so.0": "libglib2.0-0", "libglib-2.0.so.0": "libglib2.0-0"}


def has_display() -> bool:
    """Whether the environment names somewhere to show a window. Windows and macOS always have one."""
    names = ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("win32", "darwin") or any(os.environ.get(name) for name in names)


def check() -> None:
    """Raise a FramescopeError that says what to install or set, unless Qt starts."""
    if not has_display():
        raise FramescopeError(f"there is no display: DISPLAY and WAYLAND_DISPLAY are not set. {_HEADLESS}")
    if importlib.util.find_spec("PyQt6") is None:
        raise FramescopeError(f"the window needs PyQt6: run `pip install pyqt6`. {_HEADLESS}")
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise FramescopeError(f"the display did not answer in {_PROBE_SECONDS} s. {_HEADLESS}") from None
    if probe.returncode != 0:
        raise FramescopeError(f"{explain(probe.stderr, _missing_libraries())}. {_HEADLESS}")


def explain(qt_output: str, missing: list[str]) -> str:
    """Why Qt did not start, given what it printed and the libraries that the loader cannot find."""
    if missing:
        packages = " ".join(sorted({_debian_package(library) for library in missing}))
        return f"the window needs {', '.join(missing)}. On Debian or Ubuntu, run `sudo apt install {packages}`"
    if "could not connect to display" in qt_output:
        return f"the display '{os.environ.get('DISPLAY', '')}' does not answer"
    lines = qt_output.strip().splitlines() or ["it gave no reason"]
    return f"Qt does not start: {lines[-1] if lines[0].startswith('Traceback') else lines[0]}"


def _debian_package(library: str) -> str:
    name, _, version = library.lower().partition(".so.")
    return _PACKAGES.get(library, f"{name}-{version}" if name[-1].isdigit() else name + version)


def _missing_libraries() -> list[str]:
    spec = importlib.util.find_spec("PyQt6")
    if spec is None or not spec.submodule_search_locations or not shutil.which("ldd"):
        return []
    folder = Path(spec.submodule_search_locations[0])
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    plugins = (folder / "Qt6/plugins/platforms").glob(_PLUGINS.get(platform, _PLUGINS["xcb"]))
    files = [*folder.glob("QtWidgets*.so"), *plugins]
    listing = subprocess.run(["ldd", *files], capture_output=True, text=True, errors="replace").stdout
    return sorted(set(re.findall(r"(\S+) => not found", listing)))
