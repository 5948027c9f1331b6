"""SER, cine and .npy, whose planes are read straight from the file."""

import av
import cv2
import numpy as np
import pytest

from framescope.capture.settings import SourceSettings
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.lab_files import cine, npy, ser, spots
from tests.capture.reading import read

FRAMES = spots()
UNEVEN = [0, 0.001, 0.002, 0.005, 0.006, 0.007]
COLOUR = np.stack([FRAMES, FRAMES // 2, FRAMES // 5], axis=-1)


def grey(frames):
    return [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames]


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("depth", [12, 16])
def test_ser_in_either_byte_order_whatever_its_flag_says(tmp_path, depth, order, flag):
    frames = FRAMES >> (16 - depth)
    got = read(ser(tmp_path / "a.bin", frames, depth=depth, order=order, flag=flag, seconds=UNEVEN))
    np.testing.assert_array_equal(got.images, frames)
    assert (got.times, got.frames[0].bits, got.warnings) == (UNEVEN, depth, [])


def test_ser_in_colour(tmp_path):
    np.testing.assert_array_equal(read(ser(tmp_path / "a.ser", COLOUR, colour=101)).images, grey(COLOUR))
    path = ser(tmp_path / "a.ser", COLOUR[..., ::-1], colour=100)
    np.testing.assert_array_equal(read(path).images, grey(COLOUR))
    np.testing.assert_array_equal(read(path, source=SourceSettings(channel=2)).images, FRAMES)


@pytest.mark.parametrize("make", [lambda p, f: ser(p, f, colour=8), lambda p, f: cine(p, f, depth=8, mosaic=4)])
def test_a_mosaic_is_interpolated_with_a_warning(tmp_path, make):
    red = np.zeros((1, 8, 8), np.uint8)
    red[:, ::2, ::2] = 200
    got = read(make(tmp_path / "a", red))
    assert (np.unique(got.images).tolist(), "Bayer" in got.warnings[0]) == ([60], True)


def test_ser_whose_header_or_clock_is_off(tmp_path):
    got = read(ser(tmp_path / "a.ser", FRAMES, depth=12, count=0), fps=10)
    np.testing.assert_array_equal(got.images, FRAMES)
    assert (got.damaged, got.frames[0].bits, got.times[5]) == (True, 16, 0.5)
    assert read(ser(tmp_path / "a.ser", FRAMES, seconds=[0, 0, 2, 2, 4, 4])).times == [0, 1, 2, 3, 4, 5]
    assert "go back" in read(ser(tmp_path / "a.ser", FRAMES, seconds=[0, 1, 2, 1, 4, 5])).warnings[0]


@pytest.mark.parametrize(("depth", "packed"), [(8, False), (12, False), (16, False), (10, True), (12, True)])
def test_cine_keeps_its_counts_and_times(tmp_path, depth, packed):
    frames = spots(dtype=np.uint8) if depth == 8 else FRAMES >> (16 - depth)
    got = read(cine(tmp_path / "a.cine", frames, depth=depth, packed=packed, seconds=UNEVEN))
    np.testing.assert_array_equal(got.images, frames)
    assert got.times == pytest.approx(UNEVEN, abs=2e-9)
    assert (got.frames[0].bits, len(got.warnings)) == (depth, 1 if depth == 10 else 0)


@pytest.mark.parametrize("flip_y", [False, True])
def test_cine_is_the_same_way_up_as_for_ffmpeg(tmp_path, flip_y):
    path = cine(tmp_path / "a.cine", spots(dtype=np.uint8), depth=8, flip_y=flip_y, rate=5000)
    with av.open(str(path)) as video:
        theirs = [frame.reformat(format="gray16le").to_ndarray() >> 8 for frame in video.decode(video=0)]
    got = read(path)
    np.testing.assert_array_equal(got.images, theirs)
    assert got.times[5] == 0.001


def test_cine_in_colour(tmp_path):
    np.testing.assert_array_equal(read(cine(tmp_path / "a.cine", COLOUR)).images, grey(COLOUR))


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<i4", ">f4", "<f8"])
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_type_that_fits(tmp_path, dtype, order):
    got = read(npy(tmp_path / "a.npy", FRAMES.astype(dtype, order)), frames=(2, None))
    np.testing.assert_array_equal(got.images, FRAMES[2:])
    assert got.warnings == []


def test_the_axes_of_npy(tmp_path):
    path, second = tmp_path / "a.npy", SourceSettings(channel=1)
    np.testing.assert_array_equal(read(npy(path, FRAMES[0])).images, FRAMES[:1])
    np.testing.assert_array_equal(read(npy(path, FRAMES[..., None])).images, FRAMES)
    np.testing.assert_array_equal(read(npy(path, COLOUR)).images, grey(COLOUR))
    np.testing.assert_array_equal(read(path, source=second).images, FRAMES // 2)
    np.testing.assert_array_equal(read(npy(path, COLOUR.transpose(0, 3, 1, 2)), source=second).images, FRAMES // 2)
    assert "3 channels" in read(path).warnings[0]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.int16(-3), "negative"),
        (np.uint32(70_000), "too large"),
        (np.float32(0.5), "fractions"),
        (np.nan, "NaN"),
        (1j, "complex128"),
        (None, "object"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_cause(tmp_path, value, cause):
    with pytest.raises(SourceError, match=cause):
        read(npy(tmp_path / "a.npy", np.full((2, 8, 8), value)))


@pytest.mark.parametrize("make", [ser, cine, npy])
def test_a_cut_file_gives_its_whole_frames(tmp_path, make):
    path = make(tmp_path / "a", FRAMES)
    got = read(clips.cut(path, path.stat().st_size - 2000))
    np.testing.assert_array_equal(got.images, FRAMES[:4])
    assert got.damaged


@pytest.mark.parametrize("make", [ser, cine, npy])
def test_an_oversized_frame_is_refused(tmp_path, make):
    with pytest.raises(SourceError, match="largest frame size"):
        read(make(tmp_path / "a", np.zeros((1, 1, 16_388), np.uint16)))


def test_a_blank_frame_does_not_hide_the_byte_order_of_ser(tmp_path):
    frames = FRAMES.copy()
    frames[len(frames) // 2] = 0
    np.testing.assert_array_equal(read(ser(tmp_path / "a.ser", frames, order=">")).images, frames)


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("level", "noise", "step"), [(20_100, 10, 1), (30_000, 300, 1), (2000, 12, 16)])
def test_the_noise_of_flat_frames_shows_the_byte_order_of_ser(tmp_path, level, noise, step, order, flag):
    frames = np.random.default_rng(0).normal(level, noise, FRAMES.shape).astype(np.uint16) * step
    got = read(ser(tmp_path / "a.ser", frames, order=order, flag=flag))
    np.testing.assert_array_equal(got.images, frames)
    assert got.warnings == []


def test_ser_that_holds_more_frames_than_it_counts(tmp_path):
    assert "only the 3 that its header counts" in read(ser(tmp_path / "a.ser", FRAMES, count=3)).warnings[0]


def test_timestamps_that_cannot_be_true_are_not_used(tmp_path):
    got = read(ser(tmp_path / "a.ser", FRAMES, seconds=[0, 1, 2, 3, 4, 1e11]), fps=1)
    assert (got.times, "cannot be true" in got.warnings[0]) == ([0, 1, 2, 3, 4, 5], True)


def test_npy_with_a_flag_for_a_length_is_refused(tmp_path):
    path = npy(tmp_path / "a.npy", FRAMES)
    path.write_bytes(path.read_bytes().replace(b"(6, 24, 32)", b"(6,True,32)"))
    with pytest.raises(SourceError, match="header is broken"):
        read(path)
