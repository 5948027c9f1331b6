import pytest

from framescope.errors import SettingsError
from framescope.functions.mot import MotFile

CLEAN = "2,-1,11,21,30,40,0.5,-1,-1,-1\n1,7,1.5,1,3,4,0.25,-1,-1,-1\n2,-1,5,6,7,8,0.75,-1,-1,-1\n"


def load(folder, data):
    (folder / "det.txt").write_bytes(data)
    return MotFile.load(folder / "det.txt")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", " ").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", ";").encode(),
        ("# from a detector\nFrame,id,x,y,w,h,conf\n\n" + CLEAN.replace(",", ", ") + ",,,\n").encode(),
    ],
)
def test_files_as_they_are_saved(tmp_path, data):
    file = load(tmp_path, data)
    assert file.frames.tolist() == [0, 1, 1]
    assert file.boxes[file.rows_of(1)].tolist() == [[4, 5, 7, 8, 0.75], [10, 20, 30, 40, 0.5]]
    assert not len(file.boxes[file.rows_of(2)])


@pytest.mark.parametrize(
    "heading",
    [
        "frame,id,x1,y1,x2,y2,score",
        "frame,x,y,w,h,score",
        "frame,id,cx,cy,w,h",
        "frame,id,x_center,y_center,w,h",
        "frame,id,top,left,width,height",
        "frame,id,x,y,w,h,class,score",
    ],
)
def test_a_heading_of_other_columns_is_refused(tmp_path, heading):
    with pytest.raises(SettingsError, match="line 1 is a heading"):
        load(tmp_path, f"{heading}\n{CLEAN}".encode())


@pytest.mark.parametrize(
    "heading", ["frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z", "Frame,ID,X (px),Y (px),W,H"]
)
def test_a_heading_of_the_right_columns_is_passed_over(tmp_path, heading):
    assert load(tmp_path, f"{heading}\n1,1,2,3,4,5".encode()).boxes.tolist() == [[1, 2, 4, 5, 1]]


@pytest.mark.parametrize("line", [b"1,1,1,1,5,5", b"1,1,1,1,5,5,-1,-1,-1,-1"])
def test_a_box_without_a_score_is_certain(tmp_path, line):
    assert load(tmp_path, line).boxes[0, 4] == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0,1,1,1,5,5", "count from 1"),
        ("1.5,1,1,1,5,5", "whole numbers"),
        ("1,1,1,1,5", "5 of the 6 values"),
        ("1,1,nan,1,5,5", "'nan'"),
        ("1,1,,1,5,5", "''"),
        ("1,1,1,1,0,5", "above 0"),
        ("1,1,1e30,1,5,5", "beyond"),
        ("1;1;1,5;1;5;5", "decimals with a point"),
        ("1 1 1,5 1 5 5", "decimals with a point"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(SettingsError, match=f"det.txt is not MOT text.*line 4 .*{cause}"):
        load(tmp_path, (CLEAN + line).encode())


@pytest.mark.parametrize("number", ["1,200.5", "10,5"])
def test_a_comma_in_a_quoted_number_shifts_no_column(tmp_path, number):
    with pytest.raises(SettingsError, match=f'line 1 has "{number}"'):
        load(tmp_path, f'1,1,"{number}",20,30,60,0.9'.encode())


def test_a_path_that_the_system_refuses_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"(cannot read|there is no file of boxes) .*x{300}"):
        MotFile.load(tmp_path / ("x" * 300))
