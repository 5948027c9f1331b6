"""The example package, as a user meets it. The functions are fixed when a process starts, so each test starts one."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.plugins import EXAMPLE, environment_with_example

HOT, DEAD = [25, 4, 155], [7, 9, -100]


@pytest.fixture
def environment(tmp_path):
    return environment_with_example(tmp_path / "site")


@pytest.fixture
def run(framescope, environment, tmp_path):
    image = np.full((20, 30), 100, np.uint8)
    image[4, 25], image[9, 7] = 255, 0
    cv2.imwrite(str(tmp_path / "a.png"), image)
    return lambda *arguments, **options: framescope(*arguments, env=environment, **options)


def test_its_own_tests_pass(environment, opencl, tmp_path):
    command = [sys.executable, "-m", "pytest", "-p", "no:pytest-qt", "-p", "no:cacheprovider", str(EXAMPLE)]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("options", "others", "pixels"),
    [
        (["-c", "a.toml"], [], [HOT]),
        (["--preset", "features", "--set", "specks.contrast=120"], ["fast", "flow"], [HOT]),
        (["--only", "specks"], [], [HOT, DEAD]),
    ],
)
def test_it_is_in_the_settings(run, tmp_path, options, others, pixels):
    (tmp_path / "a.toml").write_text("[specks]\ncontrast = 120\n")
    result = json.loads(run("record", "a.png", "--jsonl", "--device", "reference", *options).stdout)
    assert [name for name, part in result.items() if isinstance(part, dict)] == [*others, "specks"]
    assert result["specks"] == {"count": len(pixels), "pixels": pixels}


def test_its_settings_are_checked_and_rules_can_use_its_results(run):
    assert "did you mean 'contrast'" in run("record", "a.png", "--set", "specks.kontrast=1", status=2).stderr
    rule = "rule=[{name='sensor', measure='specks.count', above=1, fail=true}]"
    done = run("record", "a.png", "--device", "reference", "--only", "specks", "--set", rule, status=1)
    assert "sensor" in done.stdout + done.stderr


def test_it_is_recorded_exported_and_replayed(run, framescope, opencl):
    live = run("record", "a.png", "--only", "specks", "--jsonl", "-o", "run")
    assert run("export", "run", "--format", "jsonl").stdout == live.stdout
    assert run("export", "run", "--format", "csv").stdout.startswith("frame,time,specks.count,")
    table = run("export", "run", "--format", "csv", "--table", "specks").stdout
    assert table == "frame,x,y,excess\n0,25,4,155\n0,7,9,-100\n"
    assert "equal: 1 frame" in run("replay", "run", "--device", "reference").stdout
    assert "count 2 → 1" in run("replay", "run", "--set", "specks.contrast=120", status=1).stdout
    assert "another package, install it" in framescope("replay", "run", status=2).stderr


def test_devices_check_covers_it(run, opencl):
    (chosen,) = (entry for entry in json.loads(run("devices", "--check", "--json").stdout) if entry["chosen"])
    rows = [row for row in chosen["check"] if row["function"] == "specks"]
    assert any("uint16 region" in row["case"] for row in rows)
    assert {row["difference"] for row in rows} == {None}
