"""`framescope view` as a process."""

import os
import signal
import subprocess
import sys
import time

import pytest

from framescope.gui.preflight import explain

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def environment(tmp_path, **names):
    kept = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
    return kept | {"XDG_CONFIG_HOME": str(tmp_path)} | names


@linux_only
@pytest.mark.parametrize("arguments", [(), ("view", "demo")])
def test_no_display_is_an_error_that_names_record(framescope, tmp_path, arguments):
    done = framescope(*arguments, status=2, env=environment(tmp_path))
    assert done.stderr.startswith("error: there is no display")
    assert "framescope record" in done.stderr


def test_a_qt_that_would_abort_is_an_error(framescope, tmp_path):
    done = framescope("view", status=2, env=environment(tmp_path, QT_QPA_PLATFORM="missing"))
    assert done.stderr.startswith("error: ")
    assert "framescope record" in done.stderr


def test_missing_libraries_are_named_with_their_packages():
    missing = ["libEGL.so.1", "libdbus-1.so.3", "libgthread-2.0.so.0", "libxcb-cursor.so.0", "libxkbcommon-x11.so.0"]
    packages = "libdbus-1-3 libegl1 libglib2.0-0 libxcb-cursor0 libxkbcommon-x11-0"
    assert f"`sudo apt install {packages}`" in explain("", missing)


@linux_only
def test_the_command_plays_and_ends_cleanly_on_a_signal(tmp_path, clip):
    command = [sys.executable, "-m", "framescope", "view", str(clip), "--only", "fast", "--device", "reference"]
    env, preferences = environment(tmp_path, QT_QPA_PLATFORM="offscreen"), tmp_path / "framescope" / "window.ini"
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 60
            while not (
                preferences.exists() and "recent=" in preferences.read_text()
            ):  # remembered once a frame is shown
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            process.send_signal(signal.SIGTERM)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (0, False)
