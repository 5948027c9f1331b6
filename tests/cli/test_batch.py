"""With real worker processes, all on loopback."""

import csv
import json
import os
import signal
import subprocess
import sys
import time

import av
import cv2
import numpy as np
import psutil
import pytest

from framescope import HogModel, Recording
from tests.plugins import importing_from
from tests.recording.making import noise, plain, record, write_clip

QUICK = ("--device", "reference", "--only", "measures")
MEASURES = {"measures": {}}

# Python runs this in every process of a batch. It notes the address of each socket, and refuses all but loopback.
WATCH_SOCKETS = """
import os, sys
def hook(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        with open("sockets.log", "a") as log:
            print(arguments[1][0], file=log)
        if arguments[1][0] != "127.0.0.1":
            raise OSError("not loopback")
sys.addaudithook(hook)
"""

# Workers load this. One file kills its worker midway once, another every time; a third is slow.
FAULTS = """
import os, time
from framescope.recording.recorder import Recorder
Recorder.plain_add = getattr(Recorder, "plain_add", Recorder.add)  # Dask may load this twice
def faulty(self, result, *rest):
    self.plain_add(result, *rest)
    name = os.path.basename(self._origin.name)
    if name.startswith("slow"):
        open("started", "w").close()
        time.sleep(0.5)
    elif result.frame == 2 and (name == "always.mkv" or (name == "once.mkv" and not os.path.exists("killed"))):
        with open("killed" if name == "once.mkv" else "deaths", "a") as log:
            log.write("x")
        os.kill(os.getpid(), 9)
Recorder.add = faulty
"""


def summary(folder):
    with (folder / "summary.csv").open(newline="", encoding="utf-8") as file:
        return {os.path.basename(row["source"]): row for row in csv.DictReader(file)}


def folders(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_dir())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def faults(tmp_path):
    (tmp_path / "faults.py").write_text(FAULTS)
    return os.environ | {"DASK_DISTRIBUTED__WORKER__PRELOAD": json.dumps([str(tmp_path / "faults.py")])}


@pytest.fixture
def start(tmp_path):
    """Starts a Python module in the background, and ends it after the test."""
    processes = []

    def run(*arguments, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
        processes.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **quiet | options))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()


def write_damaged_clip(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.codec_context.width, stream.codec_context.height = 96, 64
        for image in noise(20, (64, 96)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="gray")))
        container.mux(stream.encode())
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    path.write_bytes(data)


def test_a_folder_twice(framescope, tmp_path, opencl):
    footage, out = tmp_path / "in", tmp_path / "out"
    (footage / "deep").mkdir(parents=True)
    write_clip(footage / "good.mkv", noise(5))
    write_clip(footage / "deep/dark.mkv", [np.zeros((40, 48), np.uint8)] * 3)
    write_damaged_clip(footage / "damaged.ts")
    (footage / "bad.mp4").write_text("not a video")
    (footage / "good.json").write_text("{}")
    (tmp_path / "sitecustomize.py").write_text(WATCH_SOCKETS)
    options = ("--only", "measures", "--set", "rule=[{name='black',measure='measures.dark',above=0.9,fail=true}]")
    options += ("--device", os.environ.get("FRAMESCOPE_TEST_DEVICE", "auto"))

    environment = importing_from(tmp_path)
    done = framescope("batch", "in", "-o", "out", "--workers", 3, *options, status=1, env=environment)
    assert set((tmp_path / "sockets.log").read_text().split()) == {"127.0.0.1"}
    assert all(line.startswith(("error: ", "warning: ", "note: ")) for line in done.stderr.splitlines())
    assert "skipped 1 non-video file" in done.stderr
    assert "4 sources: 3 done, 0 skipped as finished, 1 failed; a failing rule fired in 1" in done.stdout
    assert folders(out) == ["damaged", "dark", "good"]
    rows, keys = summary(out), ("status", "frames", "events", "warnings", "failures")
    assert [rows["dark.mkv"][key] for key in keys] == ["done", "3", "1", "0", "1"]
    assert [rows["bad.mp4"][key] for key in keys] == ["failed", "0", "0", "0", "1"]
    assert "is damaged" in rows["damaged.ts"]["warning_text"]

    framescope("record", "in/damaged.ts", "-o", "out/alone", *options)
    alone, damaged = Recording.open(out / "alone"), Recording.open(out / "damaged")
    assert plain(damaged) == plain(alone)
    assert damaged.manifest.source.model_dump(exclude={"name"}) == alone.manifest.source.model_dump(exclude={"name"})
    framescope("replay", "out/good")

    (footage / "bad.mp4").unlink()
    done = framescope("batch", "in", "-o", "out", *options, status=1)  # the rule still counts
    assert "3 sources: 0 done, 3 skipped as finished, 0 failed" in done.stdout
    assert "is damaged" in done.stderr
    framescope("batch", "in/good.mkv", "-o", "out", *options)


def test_killed_workers(framescope, tmp_path, faults):
    # One worker, so that innocent files wait on it whenever it dies.
    clips = [write_clip(tmp_path / f"{name}.mkv", noise(9 - n)) for n, name in enumerate(["always", "once", "a", "b"])]
    faults["DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT"] = "10ms"  # as when a restart is slow
    done = framescope("batch", "*.mkv", "-o", "out", "--workers", 1, *QUICK, status=1, env=faults)
    errors = [line for line in done.stderr.splitlines() if not line.startswith("note: ")]
    assert errors == ["error: always.mkv: given up: 3 workers died while running it"]
    assert ((tmp_path / "deaths").read_text(), (tmp_path / "killed").read_text()) == ("xxx", "x")
    assert folders(tmp_path / "out") == ["a", "b", "once"]
    assert plain(Recording.open(tmp_path / "out/once")) == plain(record(tmp_path / "alone", clips[1], MEASURES))


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_file_that_hangs_is_named_and_given_up(framescope, tmp_path, faults):
    # The largest runs first, so the others show that its worker is free again.
    (tmp_path / "stuck").mkdir()
    cv2.imwrite(str(tmp_path / "stuck/0.png"), noise(1, (200, 200))[0])
    os.mkfifo(tmp_path / "stuck/1.png")
    write_clip(tmp_path / "good.mkv", noise(3))
    (tmp_path / "faults.py").write_text(
        "import av; from framescope.batch import watchdog; watchdog.NOTE_SECONDS, watchdog.GIVE_UP_SECONDS = 1, 3"
    )
    done = framescope("batch", "stuck", "good.mkv", "-o", "out", "--workers", 1, *QUICK, status=1, env=faults)
    assert "note: stuck: no frame for 1 s; it is given up after " in done.stderr
    assert "error: stuck: given up: no frame came for " in done.stderr
    assert folders(tmp_path / "out") == ["good"]


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_ctrl_c_leaves_no_worker_and_no_half_recording(tmp_path, faults, start):
    write_clip(tmp_path / "quick.mkv", noise(3, (400, 400)))
    write_clip(tmp_path / "slow.mkv", noise(300))
    options = {"env": faults, "start_new_session": True, "stderr": subprocess.PIPE, "text": True}
    process = start("framescope", "batch", "*.mkv", "-o", "out", "--workers", 2, *QUICK, **options)
    wait_for(lambda: (tmp_path / "started").exists() and (tmp_path / "out/quick").exists())
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    errors = [line for line in process.communicate(timeout=60)[1].splitlines() if not line.startswith("note: ")]
    assert (process.returncode, errors) == (2, ["error: interrupted; run the same command again to go on"])
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, 1)[1])
    assert folders(tmp_path / "out") == ["quick"]
    assert [row["status"] for row in summary(tmp_path / "out").values()] == ["done", "not run"]


def test_a_cluster_of_the_users_own(framescope, tmp_path, start):
    from distributed import Client

    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    start("distributed.cli.dask_scheduler", *loopback, "--port", 0, "--scheduler-file", "scheduler.json")
    (tmp_path / "elsewhere").mkdir()
    file = tmp_path / "scheduler.json"
    worker = ("distributed.cli.dask_worker", *loopback, "--scheduler-file", file, "--nthreads", 1, "--no-nanny")
    start(*worker, cwd=tmp_path / "elsewhere", env=os.environ | {"FRAMESCOPE_DEVICE": "reference"})
    clip = write_clip(tmp_path / "a.mkv", noise(2, (136, 72)))
    HogModel.load("people").save(tmp_path / "mine.yml")
    tables = {"hog": {"models": [str(tmp_path / "mine.yml")], "threshold": -9}}
    expected = record(tmp_path / "alone", clip, tables)
    assert expected[0].hog.count

    with Client(scheduler_file=str(file), set_as_default=False) as client:
        client.wait_for_workers(1, timeout=120)
        command = ("batch", "a.mkv", "-o", "out", "--scheduler", client.scheduler.address, "--only", "hog")

        def hide_model():  # from the worker only
            import framescope.functions.hog.model as model

            model.read_model = None

        client.run(hide_model)
        framescope(*command, "--set", "hog.models=[mine.yml]", "--set", "hog.threshold=-9")
        recording = Recording.open(tmp_path / "out/a")
        assert (plain(recording), recording.manifest.device) == (plain(expected), "reference")

        client.run(lambda: setattr(__import__("framescope"), "__version__", "0.0.1"))
        assert "has framescope version 0.0.1" in framescope(*command, status=2).stderr
        # As for a worker that joins after the start.
        from framescope.batch.worker import work

        assert "has framescope version 0.0.1" in str(client.submit(work, "0.1.0", b"").exception())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["camera:0"], "live source"),
        (["*.mp4"], "nothing to run"),
        (["demo", "--reader", "nativ"], "unknown reader"),
        (["demo", "--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "--workers is for a local cluster"),
    ],
)
def test_mistakes_write_nothing(framescope, tmp_path, arguments, message):
    assert message in framescope("batch", *arguments, "-o", "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_without_dask_it_says_how_to_get_it(framescope, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['distributed'] = None")
    done = framescope("batch", "demo", "-o", "out", status=2, env=importing_from(tmp_path))
    assert "framescope[cluster]" in done.stderr
