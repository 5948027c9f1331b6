"""Recordings that keep only some of their frames."""

import itertools
import shutil

import numpy as np
import pytest

import framescope as fs
from framescope.errors import RecordingError, SettingsError
from framescope.recording import trigger
from framescope.recording.options import RecordOptions
from framescope.recording.reanalyse import reanalyse
from framescope.recording.summarise import summary_of
from framescope.replay.run import replay_recording
from framescope.report import render, thumbnails
from tests.recording.making import BRIGHT, VERSION_1, flashes, noise, plain, write_clip


def record(source, folder, tables=BRIGHT, **options):
    return fs.record(source, folder, fs.Config.from_dict(tables), "reference", **options)


def with_rule(**changes):
    return BRIGHT | {"rule": [BRIGHT["rule"][0] | changes]}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.fixture(scope="module")
def holes(tmp_path_factory):
    images = flashes(60, [1, 20, 21, 22, 27, 59])
    return record(images, tmp_path_factory.mktemp("holes") / "run", keep="events", around=0.3, fps=10), images


def test_the_frames_around_each_event_are_kept_and_no_others(holes):
    recording, images = holes
    assert (len(recording), recording.warnings) == (60, [])
    assert recording.kept == [range(5), range(17, 31), range(56, 60)]
    for frame in itertools.chain(*recording.kept):
        np.testing.assert_array_equal(recording.image(frame), images[frame])
    with pytest.raises(RecordingError, match=r"kept only 23 of its 60 frames .*--keep events.*: 0 to 4, 17 to 30, 56"):
        recording.image(5)


def test_replay_covers_what_is_kept_and_says_what_is_not(holes):
    report = replay_recording(holes[0], "reference")
    assert (report.equal, report.frames) == (True, 23)
    assert report.notes[0].startswith("37 frames not replayed")
    other = replay_recording(
        holes[0], "reference", change=lambda old: fs.Config.combine(base=old, assignments=["measures.region=[0,0,9,9]"])
    )
    assert other.differing == 23
    with pytest.raises(RecordingError, match="nothing to replay in that range"):
        replay_recording(holes[0], "reference", frames=(5, 17))


def test_report_export_and_analyse_use_what_is_kept(holes, framescope, tmp_path):
    with pytest.warns(fs.FramescopeWarning, match="kept only 23"):
        page = render(holes[0]).decode()
    assert page.count("data:image/jpeg") >= 4  # one for each event
    assert "kept only 23 of its 60 frames" in page
    done = framescope("export", holes[0].folder, "--format", "png", "--frames", "3:19", "-o", "stills")
    assert "frames without pixels are left out" in done.stderr
    assert sorted(int(path.stem[-6:]) for path in (tmp_path / "stills").iterdir()) == [3, 4, 17, 18]
    reanalyse(holes[0], tmp_path / "new", lambda old: fs.Config.combine(base=old, assignments=["rule=[]"]))
    new = fs.Recording.open(tmp_path / "new")
    assert new.kept == holes[0].kept
    fs.testing.assert_replays(new, "reference")


def test_a_lost_file_is_damage_and_no_hole(holes, tmp_path):
    folder = shutil.copytree(holes[0].folder, tmp_path / "run")
    (folder / "frames-000000017.nut").unlink()
    with pytest.raises(RecordingError, match="damaged"):
        fs.testing.assert_replays(folder, "reference")


def test_an_event_that_counts_late_has_its_whole_lead_in(tmp_path):
    images = flashes(70, [*range(5, 12), *range(30, 50)])
    recording = record(images, tmp_path / "run", with_rule(min_frames=15), keep="events", around=0.2, fps=10)
    assert recording.kept == [range(28, 52)]


def test_a_pause_within_an_event_is_kept_and_the_one_after_it_is_not(tmp_path):
    images = flashes(60, [10, 19, 40])
    recording = record(images, tmp_path / "run", with_rule(max_pause=9), keep="events", around=0.2, fps=10)
    assert (recording.kept, recording.warnings) == ([range(8, 22), range(38, 43)], [])


def test_a_long_pause_that_ends_its_event_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(trigger, "MAX_LATE_SECONDS", 0.3)
    recording = record(flashes(30, [5]), tmp_path / "run", with_rule(max_pause=15), keep="events", around=0.2, fps=10)
    assert (recording.kept, recording.warnings) == ([range(3, 8)], [])


def test_a_crossing_is_kept_from_before_its_track_counted(tmp_path):
    old = fs.Recording.open(VERSION_1)
    tables = {name: table for name, table in old.config().to_dict().items() if name in ("hog", "track", "line")}
    tables["track"]["min_frames"] = 6
    recording = record([old.image(frame) for frame in old.frames], tmp_path / "run", tables, keep="events", around=0)
    frames = recording.table("crossings")["frame"].to_pylist()
    assert frames
    assert max(frames) < 5
    assert [*itertools.chain(*recording.kept)] == sorted(set(frames))


def test_a_lead_in_that_memory_cannot_hold_is_cut_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(trigger, "MAX_HELD_BYTES", 4 * (100 * 100 + 512))
    with pytest.warns(fs.FramescopeWarning, match="the lead-in is limited|are not kept"):
        recording = record(flashes(40, [20], (100, 100)), tmp_path / "run", keep="events", around=1, fps=10)
    assert recording.kept == [range(16, 31)]
    assert [notice.kind for notice in recording.notices] == ["capped", "missing"]


def test_a_large_lead_in_is_stated(tmp_path, caplog):
    with caplog.at_level("INFO", "framescope"):
        record([np.zeros((100, 1000), np.uint8)], tmp_path / "run", keep="events", around=60, fps=30)
    assert "the lead-in of 60 s takes about 181 MB of memory" in caplog.text


def test_events_known_only_at_the_end_of_a_file_get_their_frames(tmp_path):
    images = flashes(30, range(6))  # at first the running median is the bright level itself
    tables = with_rule(above=1.5, relative=True)
    clip = write_clip(tmp_path / "clip.mkv", images)
    recording = record(clip, tmp_path / "file", tables, keep="events", around=0.08)
    assert replay_recording(recording, "reference").frames == 30  # the original fills the holes
    clip.unlink()
    assert (recording.kept, recording.warnings) == ([range(8)], [])
    np.testing.assert_array_equal(recording.image(7), images[7])
    with pytest.warns(fs.FramescopeWarning, match="8 frames around events are not kept"):
        assert record(images, tmp_path / "arrays", tables, keep="events", around=0.08).kept == []


def test_with_no_frames_kept_the_results_are_whole(holes, tmp_path):
    recording = record(holes[1], tmp_path / "run", keep="none", fps=10)
    assert (plain(recording), recording.kept) == (plain(holes[0]), [])
    with pytest.raises(RecordingError, match=r"has no kept frames \(recorded with --keep none\)"):
        replay_recording(recording, "reference")
    with pytest.warns(fs.FramescopeWarning, match="the report lacks pictures"):
        assert b"--keep none" in render(recording)


def test_the_oldest_frames_give_way_to_the_limit(tmp_path):
    images = noise(300, (64, 64))
    recording = record(images, tmp_path / "run", {"measures": {}}, max_size="400kB")
    assert 320_000 < size_of(tmp_path / "run") <= 400_000
    [kept] = recording.kept
    assert (len(recording), kept.stop, recording.warnings) == (300, 300, [])
    np.testing.assert_array_equal(recording.image(kept.start), images[kept.start])
    report = replay_recording(recording, "reference")
    assert (report.equal, report.frames) == (True, len(kept))
    assert "--max-size 0.4MB" in report.notes[0]


def test_results_never_give_way(tmp_path):
    with pytest.warns(fs.FramescopeWarning, match="leaves no room for frames"):
        recording = record(noise(40, (64, 64)), tmp_path / "run", {"fast": {}}, max_size="10kB")
    assert (len(list(recording)), recording.kept, recording.finished) == (40, [], True)
    assert not list(recording.folder.glob("*.nut"))


@pytest.mark.parametrize(
    ("text", "size"), [("500MB", 5 * 10**8), ("1.5 gb", 15 * 10**8), ("2GiB", 2**31), ("20G", 2e10)]
)
def test_sizes(text, size):
    assert RecordOptions.parse(max_size=text).max_size == size


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keep": "event"}, "did you mean 'events'"),
        ({"keep": "none", "keep_frames": True}, "cannot go with --keep none"),
        ({"around": 1}, "--around needs --keep events"),
        ({"keep": "events", "around": float("nan")}, "seconds from 0"),
        ({"keep": "events", "around": -1}, "seconds from 0"),
        ({"keep": "events"}, "needs a rule or a line"),
        ({"max_size": "500"}, "such as 500MB"),
        ({"max_size": "lots"}, "such as 500MB"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_written(tmp_path, options, words):
    with pytest.raises(SettingsError, match=words):
        record(noise(1), tmp_path / "run", {"minmax": {}}, **options)
    assert not (tmp_path / "run").exists()


def test_under_a_limit_the_report_shows_the_events_that_still_have_frames(tmp_path):
    images = flashes(700, [*range(0, 500, 10), *range(1, 500, 10), 600, 690], (48, 48))
    tables = {"minmax": {"capacity": 1}, "rule": BRIGHT["rule"]}
    recording = record(images, tmp_path / "run", tables, keep="events", around=0.1, max_size="200kB", fps=10)
    assert (recording.warnings, recording.kept[-2:]) == ([], [range(599, 602), range(689, 692)])
    assert recording.kept[0].start > 0
    shown = thumbnails.of_events(summary_of(recording).tables.events, recording.kept)
    assert [thumbnail.frame for thumbnail in shown][-2:] == [600, 690]
    assert all(any(thumbnail.frame in frames for frames in recording.kept) for thumbnail in shown)
