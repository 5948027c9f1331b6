import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import warnings

import av
import pytest

from framescope import FramescopeWarning, Recording
from framescope.testing import assert_replays
from tests.recording.making import contents, noise, plain, wait_for, write_clip

QUICK = ("--only", "fast,minmax", "--device", "reference")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Long enough that its JSON overfills a pipe, so a run cannot end before the test has read it."""
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mkv", noise(1500, (24, 32)))


@contextlib.contextmanager
def recording_process(clip, folder, *arguments):
    command = [sys.executable, "-m", "framescope", "record", clip, "-o", folder, "--jsonl", *QUICK, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def frames_in(video):
    with av.open(str(video)) as container:
        return sum(1 for _ in container.decode())


def test_json_is_alone_on_standard_output_and_export_repeats_it(framescope, tmp_path):
    done = framescope("record", "demo", "--frames", "2:", "--duration", "0.1", "--jsonl", "-o", "run", *QUICK)
    lines = [json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines()]
    assert [(line["frame"], line["time"]) for line in lines] == [(2, 0.08), (3, 0.12), (4, 0.16)]
    assert "3 frames at" in done.stderr
    assert framescope("export", "run", "--format", "jsonl").stdout == done.stdout

    before = contents(tmp_path / "run")
    assert "--force" in framescope("record", "demo", "-o", "run", *QUICK, status=2).stderr
    assert contents(tmp_path / "run") == before


def test_the_summary_names_the_limit_and_a_failing_rule_sets_the_status(framescope):
    rule = "rule=[{name='few', measure='fast.count', below=1e6, fail=true}]"
    done = framescope("record", "demo", "--frames", ":2", "--set", rule, *QUICK, status=1)
    for words in ("2 frames at", "0 dropped", "device: reference", "minmax ", "limited by: ", "rule few: 1 event"):
        assert words in done.stdout
    assert "needs -o" in framescope("record", "demo", "--video", status=2).stderr


def test_a_run_without_a_recording_loads_neither_arrow_nor_pyav(framescope):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = framescope("record", "demo", "--frames", "0", "--jsonl", *QUICK, env=environment)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"pyarrow", "av", "PyQt6"}


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_recording(clip, tmp_path, number):
    with recording_process(clip, tmp_path / "run", "--video") as process:
        first = process.stdout.readline()
        process.send_signal(number)
        rest, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    recording = Recording.open(tmp_path / "run")
    assert recording.finished
    assert plain(recording) == [json.loads(line) for line in (first + rest).splitlines()]
    assert frames_in(tmp_path / "run" / "annotated.mp4") == len(recording) < 1500


@posix
def test_a_check_that_was_cut_short_is_no_pass_and_stays_so(framescope, clip, tmp_path):
    rule = "rule=[{name='none', measure='fast.count', above=1e6, fail=true}]"
    with recording_process(clip, tmp_path / "run", "--set", rule) as process:
        process.stdout.readline()
        process.terminate()
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 2
    assert b"error: the check is incomplete: the run was stopped before the end of the source" in errors
    assert "is incomplete" in framescope("analyse", "run", "--set", rule, "-o", "again", status=2).stderr
    assert "again is incomplete: its run was stopped" in framescope("export", "again", "--table", "events").stderr
    page = framescope("report", "again", "-o", "-").stdout
    assert "Incomplete" in page
    assert "Passed" not in page


@posix
def test_a_signal_does_not_tear_a_long_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with recording_process(write_clip(tmp_path / "clip.mkv", noise(2, (400, 600))), tmp_path / "run") as process:
        start = process.stdout.read(1)  # the rest of the line is more than the pipe holds
        process.terminate()
        rest, _ = process.communicate(timeout=60)
    assert [json.loads(start + rest)] == plain(Recording.open(tmp_path / "run"))


@posix
@pytest.mark.parametrize("seed", range(6))
def test_a_killed_recording_opens_and_replays(clip, tmp_path, seed):
    folder, chance = tmp_path / "run", random.Random(seed)
    with recording_process(clip, folder, *["--keep-frames", "--video"] * (seed % 2)) as process:
        wait_for(folder.exists)
        if seed > 1:
            process.stdout.read(chance.randrange(60_000))
            time.sleep(chance.uniform(0.3, 0.6))
        process.kill()
    with pytest.warns(FramescopeWarning, match="unfinished"):
        recording = Recording.open(folder)
    assert not recording.finished
    assert recording.table().num_rows == len(recording)
    assert_replays(recording, "reference")


@posix
def test_results_reach_the_disk_while_the_run_stands_still(clip, tmp_path):
    def stored():
        with warnings.catch_warnings(action="ignore"):
            return len(Recording.open(tmp_path / "run"))

    with recording_process(clip, tmp_path / "run", "--keep-frames", "--video") as process:
        for _ in range(30):
            process.stdout.readline()
        wait_for(lambda: (tmp_path / "run").exists() and stored() >= 30)
        process.kill()
    assert frames_in(tmp_path / "run" / "annotated.mp4") >= stored() - 10


def assert_kept_what_was_written(folder):
    with pytest.warns(FramescopeWarning, match="unfinished"):
        recording = Recording.open(folder)
    assert len(recording) > 0
    assert_replays(recording, "reference")


@posix
def test_a_limit_on_file_size_gives_an_error_and_keeps_the_rest(framescope, clip, tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    done = framescope("record", clip, "-o", "run", "--keep-frames", *QUICK, status=2, preexec_fn=limit)
    assert done.stderr == "error: cannot write the recording run: File too large\n"
    assert_kept_what_was_written(tmp_path / "run")


@pytest.mark.parametrize("arguments", [(), ("--keep-frames", "--video")])
def test_a_full_disk_gives_an_error_and_keeps_the_rest(clip, tmp_path, arguments):
    # A tiny file system that only this one process tree can see.
    (tmp_path / "disk").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    script = "mount -t tmpfs -o size=300k none disk || exit 77; "
    if not shutil.which("unshare") or subprocess.run([*mount, script + "true"], cwd=tmp_path).returncode:
        pytest.skip("this system lets no user mount a private file system")
    script += '"$@"; status=$?; cp -r disk/run run; exit $status'
    command = [sys.executable, "-m", "framescope", "record", clip, "-o", "disk/run", *QUICK, *arguments]
    done = subprocess.run([*mount, script, "sh", *command], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (
        2,
        "error: cannot write the recording disk/run: No space left on device\n",
    )
    assert_kept_what_was_written(tmp_path / "run")


def test_counting_people_says_who_is_too_small(framescope, tmp_path):
    write_clip(tmp_path / "street.mkv", noise(1))
    command = ("record", "street.mkv", "--set", "track.enabled=true", "--device", "reference")
    assert 'anyone under 96 pixels tall; hog.height = "auto"' in framescope(*command).stdout
    assert "anyone under" not in framescope(*command, "--set", "hog.height=[90,100]").stdout


def test_the_summary_says_when_no_hog_window_fits(framescope):
    command = ["record", "demo", "--frames", "0:1", "--only", "hog", "--device", "reference"]
    command += ["--set", "hog.region=[0, 0, 60, 100]"]
    assert "not searched: the window of 'people' does not fit into 60×100 pixels" in framescope(*command).stdout
    assert "lower the least hog.height" in framescope(*command, "--set", "hog.height=[200, 300]").stdout
    assert "not searched" not in framescope(*command, "--set", "hog.height=[60, 70]").stdout


@posix
def test_a_signal_ends_a_run_whose_reader_has_stalled(tmp_path):
    with recording_process(write_clip(tmp_path / "clip.mkv", noise(3, (400, 600))), tmp_path / "run") as process:
        process.stdout.read(1)  # the rest of the line is more than the pipe holds
        process.terminate()
        assert process.wait(60) == 0
        assert b"the reader of the output had stalled" in process.stderr.read()
    assert Recording.open(tmp_path / "run").manifest.ended == "stopped"


@posix
def test_a_closed_standard_output_is_an_error_only_where_results_would_be_lost(framescope, tmp_path):
    closed = {"preexec_fn": lambda: os.close(1)}
    done = framescope("record", "demo", "--frames", ":2", "--jsonl", "-o", "run", *QUICK, **closed)
    assert "the recording goes on" in done.stderr
    assert len(list(Recording.open(tmp_path / "run"))) == 2
    assert "standard output is closed" in framescope("export", "run", status=2, **closed).stderr
