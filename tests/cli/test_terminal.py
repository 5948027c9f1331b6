import os
import subprocess
import sys

import pytest

from tests.recording.making import noise, record


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a broken pipe in other ways")
@pytest.mark.parametrize(("arguments", "status"), [(["export", "a"], 0), (["diff", "a", "b"], 1), (["export", "c"], 2)])
def test_a_reader_that_leaves_does_not_change_the_status(tmp_path, arguments, status):
    record(tmp_path / "a", noise(30))
    record(tmp_path / "b", noise(2))
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with open(writing, "wb") as pipe:
        command = [sys.executable, "-m", "framescope", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, stdout=pipe, stderr=pipe, timeout=300)
    assert done.returncode == status


def test_a_usage_error_shows_no_password(framescope):
    assert "rtsp://me:***@127.0.0.1/a" in framescope("rtsp://me:secret@127.0.0.1/a", status=2).stderr
