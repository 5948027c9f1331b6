"""What the names in a folder say of order, times, and which images belong together."""

import os

import cv2
import numpy as np
import pytest

from framescope.capture.settings import SourceSettings
from framescope.errors import SourceError
from tests.capture.reading import read


def folder(path, names):
    """Each image's grey is its place in `names`."""
    for level, name in enumerate(names):
        cv2.imwrite(str(path / f"{name}.png"), np.full((4, 4), level, np.uint8))
    return path


def levels(got):
    return [int(image[0, 0]) for image in got.images]


@pytest.mark.parametrize(
    "names",
    [
        "Img-00002 Img-00001 Img000000 Img000001",
        "-10 -9 -8",
        "frame--2 frame--1 frame-0 frame-1",
        "frame--3 frame--2 frame--1",
        "img-00001 img-00002 img-00003",
        "z-0,5 z0,0 z0,25 z1,0",
        "x1p1 x1p2 x1p3",
        "1_5 1_10 1_15",
        "30.01.2024 31.01.2024 01.02.2024",
        "12-30-2023 12-31-2023 01-01-2024",
        "240131_000001 240131_000002 240131_000003",
        "z_-3 z_-2 z_-1",
        "frame-1 frame-2 frame-3",
        "z=-0.5 z=-0.25 z=0 z=+0.25 z=1",
        "0.0 0.05 0.1",
        "scan.1.9 scan.1.10 scan.1.11",
        "cam.0009 cam.0010 cam.0011",
        "20240131_000001 20240131_000002 20240131_000003",
        "2024-01-31 2024-02-01 2024-02-02",
        "2024-01-31_001 2024-01-31_002 2024-01-31_003",
        "f0_23c f1_23c f2_24c f3_23c",
        "0 33 67 100 133",
        "000100 000200 000300",
        "8123000128 8173000000 8223000128",
        "ant bee cat",
    ],
)
def test_true_order_without_invented_gaps(tmp_path, names):
    got = read(folder(tmp_path, names.split()), fps=1)
    assert levels(got) == got.times == list(range(len(names.split())))
    assert got.warnings == []


@pytest.mark.parametrize(
    ("names", "times"),
    [
        ("1700000000.0 1700000000.05 1700000000.1 1700000000.25", [0, 0.05, 0.1, 0.25]),
        ("1400000000000000000 1400000000050000128 1400000000100000000", [0, 0.050000128, 0.1]),
        ("cam2_1700000000950 cam2_1700000001000 cam2_1700000001050", [0, 0.05, 0.1]),
        ("1700000000_900000000 1700000001_000000000 1700000001_100000000", [0, 0.1, 0.2]),
        ("img_20240131_115959 img_20240131_120000 img_20240131_120005", [0, 1, 6]),
        ("20240131235959 20240201000000 20240201000001", [0, 1, 2]),
        ("20240131_115959_750 20240131_120000_000 20240131_120000_250", [0, 0.25, 0.5]),
        ("2024-01-31T11-59-59.5 2024-01-31T12-00-00 2024-01-31T12-00-00.25", [0, 0.5, 0.75]),
        ("2024-01-31_1150 2024-01-31_1200 2024-01-31_1210", [0, 600, 1200]),
        ("7_11.59.58 8_11.59.59 9_12.00.01", [0, 1, 3]),
        ("a115958 a115959 a120000 a120004", [0, 1, 2, 6]),
        ("t-0.5s t0s t0.25s t10s", [0, 0.5, 0.75, 10.5]),
        ("t_0,5 t_0,75 t_1,0 t_1,25 t_1,5", [0, 0.25, 0.5, 0.75, 1]),
        ("0p05s 0p1s 0p15s 0p2s", [0, 0.05, 0.1, 0.15]),
        ("t0_05 t0_1 t0_15 t0_2", [0, 0.05, 0.1, 0.15]),
        ("t0.0 t5e-05 t0.0001", [0, 0.00005, 0.0001]),
        ("t5.00e-01 t1.00e+00 t2.00e+01", [0, 0.5, 19.5]),
        ("240131_235958 240131_235959 240201_000001", [0, 1, 3]),
        ("31-01-2024_23-59-58 31-01-2024_23-59-59 01-02-2024_00-00-01", [0, 1, 3]),
        ("01312024_235958 01312024_235959 02012024_000001", [0, 1, 3]),
        ("2024-01-31_11.59.59AM 2024-01-31_12.00.00PM 2024-01-31_1.00.00PM", [0, 1, 3601]),
        ("1702201912345600 1702201912345700 1702201912345900", [0, 0.0001, 0.0003]),
        ("c115959500 c115959750 c120000000 c120000500", [0, 0.25, 0.5, 1]),
        ("c115959.5 c115959.75 c120000.0", [0, 0.25, 0.5]),
        ("t0min t5min t30min", [0, 300, 1800]),
        ("t0µs t5µs t30µs", [0, 0.000005, 0.00003]),
        ("9.59.59 10.00.00 10.00.02", [0, 1, 3]),
        ("2024-01-31-11h59m59s500 2024-01-31-12h00m00s000 2024-01-31-12h00m00s250", [0, 0.5, 0.75]),
        ("a_0ms a_40ms a_100ms", [0, 0.04, 0.1]),
    ],
)
def test_clocks_give_times(tmp_path, names, times):
    got = read(folder(tmp_path, names.split()))
    assert (levels(got), got.times, got.warnings) == (list(range(len(times))), times, [])
    assert read(tmp_path, frames=(2, None)).times == times[2:]


@pytest.mark.parametrize("whole", ["202424", "1700000000"])
def test_numbers_that_differ_far_past_the_point_keep_their_order(tmp_path, whole):
    got = read(folder(tmp_path, [f"v{whole}.{places}" for places in ("5", "9" * 40, "9" * 41)]))
    assert (levels(got), got.warnings) == ([0, 1, 2], [])


def test_a_hole_among_ticks_with_jitter_is_reported(tmp_path):
    got = read(folder(tmp_path, [0, 33, 67, 133, 167]), fps=1)
    assert (got.times, "missing after 67.png" in got.warnings[0]) == ([0, 1, 2, 4, 5], True)


def test_strays_are_named_and_left_out(tmp_path):
    np.save(tmp_path / "times.npy", np.arange(5))
    got = read(folder(tmp_path, ["f0", "f1", "f2", "f3", "f4", "background", "dark1", "dark2"]))
    assert levels(got) == [0, 1, 2, 3, 4]
    assert "times.npy" in got.warnings[0]
    assert "background.png, dark1.png to dark2.png" in got.warnings[1]


@pytest.mark.parametrize(
    "names",
    [
        "1_left 2_left 3_left 1_right 2_right 3_right",
        "left_1 left_2 left_3 right_1 right_2 right_3",
        "t1_c0 t2_c0 t3_c0 t1_c1 t2_c1 t3_c1",
        "0_1 0_2 0_3 1_1 1_2 1_3",
        "c0_1700000000.1 c0_1700000000.2 c0_1700000000.3 c1_1700000000.11 c1_1700000000.21 c1_1700000000.31",
    ],
)
def test_series_side_by_side_are_named_and_chosen(tmp_path, names):
    got = read(folder(tmp_path, names.split()))
    assert (levels(got), f"{names.split()[3]}.png to" in got.warnings[0]) == ([0, 1, 2], True)
    got = read(tmp_path, source=SourceSettings(channel=1))
    assert (levels(got), got.warnings) == ([3, 4, 5], [])
    with pytest.raises(SourceError, match="series 0 to 1"):
        read(tmp_path, source=SourceSettings(channel=2))


def test_a_set_of_photos_is_read_whole(tmp_path):
    for level, name in enumerate(["city1", "city2", "park1", "park2"]):
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.full((4, 4 + level), level, np.uint8))
    assert levels(read(tmp_path)) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("names", "doubt"),
    [
        ("Img-00003 Img-00002 Img-00001", "negative"),
        ("01-02-2024_12-00 02-02-2024_12-00 03-02-2024_12-00", "which number is the day"),
        ("c1158 c1159 c1200 c1201", "taken for a clock"),
        ("f001 f1 f2 f3", "twice"),
        ("v1.11 v1.8 v1.9", "taken for decimals"),
        ("v1.0 v1.12 v1.4 v1.8", "taken for decimals"),
        (f"f1 f2 f{10**30}", "too far apart"),
        (f"0s 1s {10**30}s", "cannot be true"),
    ],
)
def test_a_doubtful_order_is_named(tmp_path, names, doubt):
    got = read(folder(tmp_path, names.split()))
    assert levels(got) == list(range(len(names.split())))
    assert [doubt in warning for warning in got.warnings] == [True]


@pytest.mark.parametrize("names", ["shot-01 shot-02 shot-03", "shot_-3 shot_-2 shot_-1"])
def test_a_dash_is_doubted_if_the_files_were_written_the_other_way_round(tmp_path, names):
    folder(tmp_path, names.split())
    for age, name in enumerate(names.split()):
        os.utime(tmp_path / f"{name}.png", (1000 - age, 1000 - age))
    got = read(tmp_path)
    assert (levels(got), "minus sign" in got.warnings[0]) == ([0, 1, 2], True)


@pytest.mark.parametrize("names", ["23-59-58 23-59-59 00-00-01", "c235958 c235959 c000001"])
def test_times_of_day_cross_midnight(tmp_path, names):
    got = read(folder(tmp_path, names.split()))
    assert (levels(got), got.times, "midnight" in got.warnings[0]) == ([0, 1, 2], [0, 1, 3], True)


@pytest.mark.parametrize("step", [50, 100])
def test_a_hole_in_every_hundredth_frame_makes_no_clock(tmp_path, step):
    got = read(folder(tmp_path, [f"{step * place:06}" for place in (0, 1, 2, 4)]), fps=1)
    assert (got.times, f"{3 * step} missing" in got.warnings[0]) == ([0, 1, 2, 4], True)
