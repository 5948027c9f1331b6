import subprocess
import sys
from pathlib import Path

from tests.plugins import ROOT, environment_with_example


def test_a_function_from_another_package_appears_in_the_window(tmp_path):
    tests = Path(__file__).with_name("with_plugin.py")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}", str(tests)]
    environment = environment_with_example(tmp_path / "site")
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout
    assert "1 passed" in done.stdout
