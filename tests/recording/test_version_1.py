"""A recording of the first release, with tracks, a line, a zone and rules, keeps the answers that it had."""

import shutil
from pathlib import Path

import pytest
import xxhash

import framescope as fs
from framescope.recording.reanalyse import reanalyse
from framescope.replay.diff import diff_recordings
from framescope.replay.run import replay_recording
from tests.recording.making import VERSION_1, edit_manifest, record

COUNTS = Path(__file__).parent / "version-1-counts"


@pytest.mark.parametrize("table", ["crossings", "visits", "events"])
def test_its_tables_are_those_that_the_first_release_exported(framescope, table):
    expected = (COUNTS.with_name("version-1-counts-answers") / f"{table}.csv").read_text()
    assert framescope("export", COUNTS, "--table", table).stdout == expected


def test_its_events_can_be_exported_with_timecode(framescope):
    lines = framescope("export", COUNTS, "--table", "events", "--timecode").stdout.splitlines()
    assert lines[0] == "rule,first_frame,last_frame,start,end,start_timecode,end_timecode"
    assert lines[1] == '"calm",61,63,2.44,2.52,"00:00:02:11","00:00:02:13"'


def test_it_replays(opencl):
    fs.testing.assert_replays(COUNTS, opencl)


@pytest.fixture
def better_analysis(monkeypatch):
    """Stands for a later release, whose tracker and rules give other answers."""
    monkeypatch.setattr("framescope.analysis.tracker.Tracker.step", lambda *_: [])
    monkeypatch.setattr("framescope.analysis.rules.Rule.provisional", lambda _: [])


def tables_of(recording):
    return {name: recording.table(name).to_pylist() for name in ("crossings", "visits", "events")}


@pytest.mark.parametrize("folder", [COUNTS, VERSION_1])
def test_other_methods_change_the_answers_of_neither_format(folder, tmp_path, request):
    expected = tables_of(fs.Recording.open(folder))
    assert all(expected.values())
    shutil.copytree(folder, tmp_path / "old")
    reanalyse(fs.Recording.open(folder), tmp_path / "new", lambda config: config)
    stored = tables_of(fs.Recording.open(tmp_path / "new"))
    assert stored["events"]
    request.getfixturevalue("better_analysis")
    assert tables_of(fs.Recording.open(tmp_path / "old")) == expected
    assert tables_of(fs.Recording.open(tmp_path / "new")) == stored


def test_another_tracker_is_no_difference_for_format_1_and_never_a_device_fault(tmp_path, request):
    old = fs.Recording.open(VERSION_1)
    # Results that the reference repeats to the last bit, or tracks would not be compared at all.
    record(tmp_path / "run", [old.image(frame) for frame in range(3)], old.config().to_dict())
    edit_manifest(tmp_path / "run", lambda manifest: manifest.update(device="Other"))
    request.getfixturevalue("better_analysis")
    differences = replay_recording(fs.Recording.open(tmp_path / "run"), "reference").differences
    assert "track" in {difference.subject for difference in differences}
    assert {difference.cause for difference in differences} == {"unknown"}

    edit_manifest(tmp_path / "run", lambda manifest: manifest.update(format_version=1))
    report = replay_recording(fs.Recording.open(tmp_path / "run"), "reference")
    assert report.equal
    assert "keeps the answers of the first release's tracker and rules: differences in track" in report.notes[0]


def test_its_frames_are_checked_by_xxh3_whatever_the_pipeline_uses(monkeypatch):
    recording = fs.Recording.open(VERSION_1)
    assert recording[0].digest == xxhash.xxh3_64_intdigest(recording.image(0).data)
    monkeypatch.setattr("framescope.replay.run.PIPELINE_DIGEST", "another")
    report = replay_recording(recording, "reference", only=["minmax"])
    assert report.equal
    assert not any("input differs" in note or "digests" in note for note in report.notes)


def test_diff_against_a_new_recording_names_a_changed_input_where_it_has_the_pixels(tmp_path):
    old = fs.Recording.open(VERSION_1)
    images = [old.image(frame) // (2 if frame == 1 else 1) for frame in range(3)]
    tables = {"minmax": old.config().to_dict()["minmax"]}
    for keep, cause in (("all", "input"), ("none", "device or version")):
        record(tmp_path / keep, images, tables, keep=keep)
        edit_manifest(tmp_path / keep, lambda manifest: manifest.update(device="Other", versions={"framescope": "9"}))
        report = diff_recordings(old, fs.Recording.open(tmp_path / keep))
        assert [(one.cause, one.first_frame) for one in report.differences if one.subject == "minmax"] == [(cause, 1)]
        assert any("pixels are not compared" in note for note in report.notes) == (keep == "none")


def test_rules_on_newer_measures_are_not_checked_in_silence(framescope):
    rule = "rule=[{name='blur',measure='measures.blur',above=2,fail=true}]"
    done = framescope("analyse", COUNTS, "--set", rule, "-o", "new", status=2)
    assert "lacks the measures for blur; run framescope record" in done.stderr
    watching = rule.replace("true", "false")
    assert "is from before measures.blur" in framescope("analyse", COUNTS, "--set", watching, "-o", "other").stderr


def test_the_qc_preset_judges_it_by_the_rules_that_it_has_measures_for(framescope, tmp_path):
    done = framescope("analyse", COUNTS, "--preset", "qc", "-o", "new")
    assert "only the earlier rules blur, clipped, black, frozen are checked" in done.stderr
    assert "not checked" not in done.stdout
    assert fs.Recording.open(tmp_path / "new").config().rules[0].measure == "measures.sharpness"
