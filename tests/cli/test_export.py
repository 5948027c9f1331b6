"""The command is called in this process, which is a second quicker each time."""

import csv
import io

import cv2
import numpy as np
import pyarrow.parquet
import pytest

from framescope import FramescopeWarning, Recording
from framescope.cli.export import export
from framescope.errors import FramescopeError
from tests.recording.making import LIGHT, VERSION_1, contents, noise, record, recorded, write_clip

COLUMNS = {
    "corners": "frame,x,y,strength",
    "detections": "frame,x,y,width,height,score,class_index",
    "tracks": "frame,track,x,y,width,height",
    "crossings": "frame,time,line,track,sign,direction",
    "visits": "zone,track,first_frame,last_frame,seconds",
    "events": "rule,first_frame,last_frame,start,end",
    "histogram.counts": "frame,position,value",
}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("name", COLUMNS)
def test_csv_and_parquet_hold_the_table(tmp_path, capsys, name):
    table = Recording.open(VERSION_1).table(name)
    export(VERSION_1, "csv", name)
    text = capsys.readouterr().out
    assert text.startswith(COLUMNS[name] + "\n")
    for row, expected in zip(rows_of(text), table.to_pylist(), strict=True):
        assert {key: type(value)(row[key]) for key, value in expected.items()} == expected
    export(VERSION_1, table=name)
    assert capsys.readouterr().out == text
    export(VERSION_1, table=name, output=tmp_path / "table.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "table.parquet") == table


def test_tables_follow_the_results_across_a_change_of_functions(tmp_path, capsys):
    results = record(tmp_path / "run", noise(5), {"fast": {}}, {2: {"sobel": {}}, 3: LIGHT})
    export(tmp_path / "run", "csv", frames="1:4")
    text = capsys.readouterr().out
    assert text.startswith("frame,time,minmax.min,")
    assert [row["fast.count"] for row in rows_of(text)] == [str(results[1].fast.count), "", str(results[3].fast.count)]
    export(tmp_path / "run", "csv", "corners", frames="1:4")
    assert [list(map(int, row.values())) for row in rows_of(capsys.readouterr().out)] == [
        [frame, *corner] for frame in (1, 3) for corner in results[frame].fast.corners.tolist()
    ]
    with pytest.warns(FramescopeWarning, match="hog did not run"):
        assert Recording.open(tmp_path / "run").table("detections").num_rows == 0


def test_a_name_stays_text_in_csv(tmp_path, capsys):
    name = '=1+1,"a"\nb'
    record(tmp_path / "run", noise(1), LIGHT | {"rule": [{"name": name, "measure": "fast.count", "above": 0.0}]})
    export(tmp_path / "run", "csv", "events")
    assert [row["rule"] for row in rows_of(capsys.readouterr().out)] == ["'" + name]


@pytest.mark.parametrize("table", [None, "detections"])
def test_mot_counts_from_one(capsys, table):
    export(VERSION_1, "mot", table)
    lines = np.loadtxt(io.StringIO(capsys.readouterr().out), delimiter=",")
    expected = [
        [row["frame"] + 1, row.get("track", -1), row["x"] + 1, row["y"] + 1, row["width"], row["height"]]
        for row in Recording.open(VERSION_1).table(table or "tracks").to_pylist()
    ]
    assert lines.shape[1] == 10
    np.testing.assert_allclose(lines[:, :6], expected, atol=0.006)


def test_png_gives_the_best_frame_of_each_interval_from_the_source(tmp_path):
    images = [np.full((4, 6), grey, np.uint8) for grey in (1, 9, 9, 3, 2, 4, 8, 7)]
    clip = write_clip(tmp_path / "clip.mkv", images, [0, 100, 200, 300, 400, 500, 1200, 1300])
    record(tmp_path / "run", clip, {"minmax": {}})
    export(tmp_path / "run", "png", output=tmp_path / "best", best="minmax.max", every="300ms")
    found = {path.name: cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[0, 0] for path in (tmp_path / "best").iterdir()}
    assert found == {"frame-000001.png": 9, "frame-000005.png": 4, "frame-000006.png": 8}


def test_png_keeps_sixteen_bits(tmp_path):
    images = noise(3, dtype=np.uint16)
    record(tmp_path / "run", images, {"minmax": {}})
    export(tmp_path / "run", output=tmp_path / "one.png", frames="2")
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "one.png"), cv2.IMREAD_UNCHANGED), images[2], strict=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "cvs"}, "did you mean 'csv'"),
        ({"format": "csv", "table": "corner"}, "did you mean 'corners'"),
        ({"format": "jsonl", "table": "corners"}, "--table goes with"),
        ({"format": "mot"}, "no detector ran"),
        ({"format": "png", "best": "measures.sharp"}, "did you mean 'measures.sharpness'"),
        ({"format": "png", "best": "fast.count", "every": "0s"}, "above 0"),
        ({"format": "png", "frames": "7"}, "holds frames 0 to 1"),
        ({"format": "png", "output": "kept.png"}, "2 frames need a folder"),
        ({"format": "jsonl", "output": "recording.json"}, "belongs to the recording"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(tmp_path, options, words):
    folder = recorded(tmp_path / "run", noise(2)).folder
    (folder / "kept.png").write_text("mine")
    before = contents(folder)
    with pytest.raises(FramescopeError, match=words):
        export(folder, **options | {"output": folder / options.get("output", "kept.png")})
    assert contents(folder) == before
