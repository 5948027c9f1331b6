import csv

import pytest

from framescope import Config
from framescope.batch.archive import Archive
from framescope.batch.job import BatchJob, SourceOutcome
from framescope.batch.sources import BatchSource, Search
from framescope.batch.summary import Item, table, write_csv
from framescope.capture import ReadRequest
from framescope.errors import FramescopeWarning, RecordingError
from tests.recording.making import hold, noise, record, tree, write_clip


def sources_at(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if not (root / name).exists():
            write_clip(root / name, noise(2))
    return Search(str(root / name) for name in names).sources


def run(root, *names, job="job"):
    """What a batch does, without a cluster. Returns each name, and whether it was finished already."""
    archive, sources, outcome = Archive(root / "out", job), sources_at(root, *names), {}
    with archive.locked():
        for source, name in zip(sources, archive.names(sources), strict=True):
            outcome[name] = archive.finished(source, name) is not None
            if not outcome[name]:
                record(archive.work_folder / "new", source.path)
                archive.publish(archive.work_folder / "new", source, name, SourceOutcome(frames=2))
    return outcome


def test_names_are_distinct_and_stay(tmp_path):
    first = run(tmp_path, "a/clip.mkv", "b/CLIP.mkv", "a/one.mkv")
    assert [name.partition("-")[0] for name in first] == ["clip", "CLIP", "one"]
    assert len({name.lower() for name in first}) == 3
    added, *rest = run(tmp_path, "0/One.mkv", "a/clip.mkv", "b/CLIP.mkv", "a/one.mkv").items()
    assert rest == [(name, True) for name in first]
    assert (added[0][:4], added[1]) == ("One-", False)
    assert run(tmp_path, "b/CLIP.mkv") == {list(first)[1]: True}


def test_nothing_of_another_is_overwritten(tmp_path):
    run(tmp_path, "a/clip.mkv", "a/again.mkv")
    (tmp_path / "out/mine").mkdir()
    (tmp_path / "out/mine/notes.txt").write_text("mine")
    record(tmp_path / "out/again", "demo", run={"frames": (0, 1)}, force=True)
    names = run(tmp_path, "b/clip.mkv", "a/mine.mkv", "a/again.mkv", "a/summary.csv.mkv")
    assert [name.rpartition("-")[0] for name in names] == ["clip", "mine", "again", "summary.csv"]
    assert run(tmp_path, "a/clip.mkv") == {"clip": True}


@pytest.mark.parametrize("change", ["source", "settings", "cut", "manifest"])
def test_what_changed_runs_again_and_keeps_the_users_files(tmp_path, change):
    run(tmp_path, "a.mkv")
    (tmp_path / "out/a/notes.txt").write_text("mine")
    if change == "source":
        write_clip(tmp_path / "a.mkv", noise(3))
    elif change == "cut":
        (tmp_path / "out/a/results-000000000.arrows").write_bytes(b"")
    elif change == "manifest":
        (tmp_path / "out/a/recording.json").unlink()
    job = "other" if change == "settings" else "job"
    assert [run(tmp_path, "a.mkv", job=job) for _ in range(2)] == [{"a": False}, {"a": True}]
    assert (tmp_path / "out/a/notes.txt").read_text() == "mine"
    assert [path.name for path in (tmp_path / "out").iterdir() if path.is_dir()] == ["a"]


def test_footage_may_move_along_with_its_recordings(tmp_path):
    run(tmp_path / "here", "a.mkv")
    assert run((tmp_path / "here").rename(tmp_path / "there"), "a.mkv") == {"a": True}


def test_one_batch_at_a_time(tmp_path):
    with (
        Archive(tmp_path, "").locked(),
        pytest.raises(RecordingError, match="another batch"),
        Archive(tmp_path, "").locked(),
    ):
        pass


def test_every_option_is_part_of_the_job():
    reads = [{}, {"frames": (0, 5)}, {"reader": "opencv"}, {"fps": 5}, {"duration": 1}, {"decoder_threads": 2}]
    options = [{"read": ReadRequest(**read)} for read in reads]
    options += [{"video": True}, {"keep_frames": True}, {"config": Config.from_dict({"fast": {}})}]
    assert len({BatchJob(**{"config": Config()} | option).fingerprint() for option in options * 2}) == len(options)


def test_users_text_stays_text(tmp_path):
    outcome = SourceOutcome(failed_rules=["@rule"], warnings=['a,"b"\nc'])
    items = [Item(BatchSource("/=1+1", "=1+1\x1b[2J\udce9", "-x"), "-x", "done", outcome)]
    write_csv(items, tmp_path / "s.csv")
    with (tmp_path / "s.csv").open(newline="", encoding="utf-8") as file:
        [row] = csv.DictReader(file)
    assert [row[key] for key in ("recording", "failed_rules", "warning_text")] == ["'-x", "'@rule", 'a,"b"\nc']
    assert row["source"].startswith("'=1+1")
    assert all(line.isprintable() for line in table(items))


def test_an_open_file_of_the_users_leaves_the_old_recording_in_place(tmp_path, monkeypatch):
    run(tmp_path, "a.mkv")
    for name in ("a.txt", "open.txt", "z.txt"):
        (tmp_path / "out/a" / name).write_text("mine")
    before = tree(tmp_path / "out")
    hold(monkeypatch, tmp_path / "out/a/open.txt")
    with pytest.raises(RecordingError, match="is open in another program"):
        run(tmp_path, "a.mkv", job="another")
    assert tree(tmp_path / "out") == before


def test_an_old_file_that_cannot_be_deleted_does_not_fail_its_source(tmp_path, monkeypatch):
    run(tmp_path, "a.mkv")
    (tmp_path / "out/a/notes.txt").write_text("mine")
    hold(monkeypatch, tmp_path / "out/a/recording.json", movable=True)
    with pytest.warns(FramescopeWarning, match="cannot delete the replaced recording"):
        run(tmp_path, "a.mkv", job="another")
    assert run(tmp_path, "a.mkv", job="another") == {"a": True}
    assert (tmp_path / "out/a/notes.txt").read_text() == "mine"


def test_an_output_folder_that_the_system_refuses_is_named(tmp_path):
    with pytest.raises(RecordingError, match=r"cannot write to .*x{300}"), Archive(tmp_path / ("x" * 300), "").locked():
        pass
