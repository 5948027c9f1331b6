"""Short runs of the fuzzer and the soak. Each needs a process of its own, for its memory cap or its counts."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX resource limits and file descriptors")


def figures_of(*arguments):
    """Each line that the module prints, as JSON."""
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_changed_input_is_read_or_refused():
    targets = figures_of("tests.fuzz", "all", 0, "--cases", 40)
    assert len(targets) >= 20
    for figures in targets:
        # A reader that refused everything would give no finding either.
        assert figures["accepted"] >= 1, figures
        assert figures["accepted"] + figures.get("refused", 0) == 40


def test_changes_seeks_and_switches_leak_nothing(opencl):
    (figures,) = figures_of("tests.soak", 2000, "--device", opencl.name)
    assert figures["leaks"] == []
    assert min(figures[name] for name in ("seeks", "changes", "checked")) > 0
