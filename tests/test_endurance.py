"""Short runs of the fuzzer and the soak. Each needs a process of its own, for its memory cap or its counts."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX resource limits and file descriptors")


def figures_of(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("target", "cases"), [("settings", 400), ("model", 400), ("recording", 60)])
def test_a_changed_file_is_read_or_refused(target, cases):
    figures = figures_of("tests.fuzz", target, 0, "--cases", cases)
    assert figures["accepted"] + figures["refused"] == cases
    # A reader that refused everything, or checked nothing, would give no finding either.
    assert min(figures["accepted"], figures["refused"]) >= cases / 20


def test_changes_seeks_and_switches_leak_nothing(opencl):
    figures = figures_of("tests.soak", 2000, "--device", opencl.name)
    assert figures["leaks"] == []
    assert min(figures[name] for name in ("seeks", "changes", "checked")) > 0
