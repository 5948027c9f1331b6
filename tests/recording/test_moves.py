"""Replacing outputs while another program has one of their files open, by the rules of Windows."""

import os

import pytest

from framescope import Recording
from framescope.errors import FramescopeWarning, RecordingError
from framescope.export.output import replacing
from tests.recording.making import hold, noise, record, tree


@pytest.fixture
def old(tmp_path):
    record(tmp_path / "run", noise(4), changes={2: {"fast": {}}}, video=True)
    return tmp_path / "run"


def test_force_leaves_the_old_recording_whole_whichever_file_is_open(old):
    before = tree(old)
    assert len(before) == 7
    for name in before:
        with pytest.MonkeyPatch.context() as patch:
            hold(patch, old / name)
            with pytest.raises(RecordingError, match=f"{name} is open in another program"):
                record(old, noise(1), force=True)
        assert tree(old) == before


def test_force_succeeds_when_an_open_file_can_be_moved_but_not_deleted(old, monkeypatch):
    hold(monkeypatch, old / "annotated.mp4", movable=True)
    with pytest.warns(FramescopeWarning, match=r"cannot delete the replaced recording in .*\.replaced-"):
        record(old, noise(1), force=True)
    assert len(Recording.open(old)) == 1
    assert not (old / "annotated.mp4").exists()


def test_a_file_that_is_open_only_for_a_moment_is_waited_for(old, monkeypatch):
    refusals = [PermissionError(13, "Access is denied")] * 2
    replace = os.replace

    def replace_after_the_scan(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_after_the_scan)
    record(old, noise(1), force=True)
    assert not refusals
    assert len(Recording.open(old)) == 1
    assert len(tree(old)) == 4


def test_an_open_export_is_left_as_it_was(tmp_path, monkeypatch):
    (tmp_path / "table.csv").write_bytes(b"old")
    hold(monkeypatch, tmp_path / "table.csv")
    with pytest.raises(RecordingError, match="is open in another program"), replacing(tmp_path / "table.csv") as file:
        file.write(b"new")
    assert tree(tmp_path) == {"table.csv": b"old"}
