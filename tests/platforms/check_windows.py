"""A round of the commands on Windows itself, or under wine with wine.sh. Its name keeps it out of the default run."""

import csv
import json
import os
import subprocess
import sys

import pyarrow.parquet
import pytest

from framescope import Recording
from tests.capture.servers import MjpegServer, RtspServer
from tests.recording.making import VERSION_1, noise, record, tree, write_clip

REFERENCE = ["--device", "reference"]
LIGHT = [*REFERENCE, "--only", "histogram"]


@pytest.fixture(autouse=True)
def _windows(monkeypatch):
    assert os.name == "nt", "run this file on Windows, or with wine.sh"
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")  # which the fixture `framescope` reads


def test_record_replay_export_and_report(framescope, tmp_path):
    name, run = "Übung 動[1].mkv", "Läufe 動[1]"
    write_clip(tmp_path / name, noise(4, (144, 96)))
    write_clip(tmp_path / "Übung 動1.mkv", noise(2))
    framescope("record", name, "-o", run, "--video", *REFERENCE)
    framescope("replay", run, "--junit", "junit.xml", *REFERENCE)

    assert [json.loads(line)["frame"] for line in framescope("export", run).stdout.splitlines()] == [0, 1, 2, 3]
    framescope("export", run, "-o", "frames.csv")
    assert len(list(csv.DictReader((tmp_path / "frames.csv").read_text().splitlines()))) == 4
    framescope("export", run, "-o", "frames.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "frames.parquet").num_rows == 4
    framescope("report", run)
    assert name in (tmp_path / f"{run}-report.html").read_text(encoding="utf-8")

    framescope("export", run, "--format", "png", "-o", "stills[1]")
    framescope("record", "stills[1]\\*.png", "-o", "$TEMP %TEMP%", *REFERENCE)
    framescope("diff", run, "$TEMP %TEMP%")
    framescope("replay", "$TEMP %TEMP%", *REFERENCE)


def test_the_round_of_the_hosted_workflow(pytestconfig, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING")  # so that pipes carry the system's code page, as they do there
    subprocess.run([sys.executable, pytestconfig.rootpath / ".ci/main_commands.py"], check=True, timeout=1200)


def test_a_recording_made_on_linux_replays(framescope):
    framescope("replay", VERSION_1, *REFERENCE)


@pytest.mark.parametrize("name", ["annotated.mp4", "recording.json"])
def test_force_while_a_file_is_open(framescope, tmp_path, name):
    record(tmp_path / "run", noise(4), video=True)
    before = tree(tmp_path / "run")
    again = ["record", "demo", "--frames", "0:2", "-o", "run", "--force", *LIGHT]
    with open(tmp_path / "run" / name, "rb"):
        assert f"{name} is open in another program" in framescope(*again, status=2).stderr
    assert tree(tmp_path / "run") == before
    framescope(*again)
    assert len(Recording.open(tmp_path / "run")) == 2


def test_export_onto_an_open_file(framescope, tmp_path):
    (tmp_path / "frames.csv").write_bytes(b"old")
    with open(tmp_path / "frames.csv", "rb"):
        assert "is open in another program" in framescope("export", VERSION_1, "-o", "frames.csv", status=2).stderr
    assert tree(tmp_path) == {"frames.csv": b"old"}


def test_batch_while_a_file_is_open(framescope, tmp_path):
    write_clip(tmp_path / "take[1].mkv", noise(3))
    batch = ["batch", "*.mkv", "-o", "out", "--workers", "1", "--video", "--force", *LIGHT]
    framescope(*batch)
    with open(tmp_path / "out/take[1]/annotated.mp4", "rb"):
        # Windows refuses to move the folder, and the source fails. wine moves it, and only the deletion fails.
        command = [sys.executable, "-m", "framescope", *batch]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    expected = {0: "cannot delete the replaced recording", 1: "is open in another program"}
    assert expected[done.returncode] in done.stderr
    framescope("replay", "out/take[1]", *REFERENCE)


def test_a_recording_outlasts_its_reader(tmp_path):
    command = [sys.executable, "-m", "framescope", "record", "demo", "--frames", "0:30", "--jsonl", "-o", "run", *LIGHT]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"standard output was closed" in process.stderr.read()
    assert process.returncode == 0
    assert len(Recording.open(tmp_path / "run")) == 30


@pytest.mark.parametrize(("kind", "reader"), [(MjpegServer, "native"), (RtspServer, "native"), (MjpegServer, "opencv")])
def test_a_stream_records_and_replays(framescope, tmp_path, kind, reader):
    with kind() as server:
        framescope("record", server.url, "--reader", reader, "--frames", "0:20", "-o", "run", *LIGHT)
    assert len(Recording.open(tmp_path / "run")) == 20
    framescope("replay", "run", *REFERENCE)


# The command as it is, but for a timer that saves the window as a picture once it shows a frame, and closes it.
VIEW_AND_CLOSE = """
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication
from framescope.cli import main
from framescope.gui.window import Window

def look():
    windows = [each for each in QApplication.topLevelWidgets() if isinstance(each, Window)]
    if windows[0].video.picture is None or windows[0].video.picture.result.frame < 2:
        QTimer.singleShot(200, look)
        return
    print(QApplication.platformName(), windows[0].grab().save("window.png"))
    windows[0].close()

def run(*_, loop=QApplication.exec):
    QTimer.singleShot(0, look)
    return loop()

QApplication.exec = run
main()
"""


def test_the_window_plays_and_closes(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "windows")
    command = [sys.executable, "-c", VIEW_AND_CLOSE, "view", "demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.split()) == (0, ["windows", "True"]), done.stderr
    assert "Traceback" not in done.stderr
