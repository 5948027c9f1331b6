import os

import numpy as np
import pytest
import tifffile

from framescope.batch.sources import Search
from framescope.errors import SourceError


@pytest.fixture(autouse=True)
def footage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "a.mp4 a.JSON a.jpg ._a.mp4 odd.r3d day[1]/b.MOV day[1]/notes.txt seq/01.png seq/02.png old/recording.json"
    for name in [*names.split(), "old/annotated.mp4", ".trash/c.mp4"]:
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"x")


def found(*names):
    return [(source.shown.replace(os.sep, "/"), source.stem) for source in Search(names).sources]


def test_a_folder_is_searched_and_what_is_skipped_is_counted():
    assert found("in") == [("in/a.mp4", "a"), ("in/day[1]/b.MOV", "b"), ("in/odd.r3d", "odd"), ("in/seq", "seq")]
    assert sorted(line.split(",")[0].split(":")[0] for line in Search(["in"]).skipped()) == [
        "skipped 1 image beside videos",
        "skipped 1 recording",
        "skipped 2 hidden items",
        "skipped 2 non-video files",
    ]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("in/**/*.mp4", [("in/a.mp4", "a")]),
        ("in/day[1]/*", [("in/day[1]/b.MOV", "b")]),
        ("*/day[1]/*.MOV", [("in/day[1]/b.MOV", "b")]),
        ("in/*/*.png", [("in/seq/*.png", "seq")]),
        ("in/seq/%02d.png", [("in/seq/%02d.png", "seq")]),
        ("in/seq/", [("in/seq", "seq")]),
        ("in/a.jpg", [("in/a.jpg", "a")]),
    ],
)
def test_patterns_and_images(pattern, expected):
    assert found(pattern) == expected


def test_a_source_named_twice_runs_once():
    assert len(found("in", "in/a.mp4", os.path.abspath("in/a.mp4"), "in/seq", "in/**")) == 4


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_links_in_a_circle_and_pipes_end():
    os.symlink("..", "in/seq/up")
    os.mkfifo("in/pipe.mp4")
    assert len(found("in")) == 4
    with pytest.raises(SourceError, match="live source"):
        Search(["in/pipe.mp4"])


def test_a_name_that_gives_nothing_is_a_failed_item():
    os.mkdir("empty")
    assert [bool(source.problem) for source in Search(["no.mp4", "*.avi", "empty", "in/a.mp4"]).sources] == [1, 1, 1, 0]


@pytest.mark.parametrize("name", ["camera:0", "rtsp://me:secret@127.0.0.1/live"])
def test_live_sources_are_refused(name):
    with pytest.raises(SourceError, match="live source") as caught:
        Search(["in", name])
    assert "secret" not in str(caught.value)


def test_a_sequence_changes_with_any_of_its_images():
    [before] = Search(["in/seq"]).sources
    os.utime("in/seq/02.png", (1, 1))
    assert Search(["in/seq"]).sources[0].state != before.state


def test_each_stack_is_a_source_and_single_images_are_a_sequence(tmp_path):
    for name in ("left.tif", "right.lsm", "seq/movie.tif"):
        tifffile.imwrite(tmp_path / "in" / name, np.zeros((5, 8, 8), np.uint8))
    assert {"in/left.tif", "in/right.lsm", "in/seq/movie.tif", "in/seq"} < {shown for shown, _ in found("in")}
    (tmp_path / "in/seq/02.png").unlink()
    assert found("in/seq") == [("in/seq/movie.tif", "movie"), ("in/seq/01.png", "01")]
