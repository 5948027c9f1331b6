"""Stills, sequences and stacks."""

import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest

from framescope.capture.images import sequence as images
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.clips import numbers_in, picture
from tests.capture.reading import read


def save(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return path


def tiff(path, width, height, bits, data, more=None):
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: 1, 273: 8, 277: 1, 278: height, 279: len(data)}
    tags = dict(sorted((tags | (more or {})).items()))
    entries = b"".join(struct.pack(">HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    count = struct.pack(">H", len(tags))
    path.write_bytes(b"MM\0*" + struct.pack(">I", 8 + len(data)) + data + count + entries + bytes(4))
    return path


@pytest.mark.parametrize("shape", [(9, 13), (9, 13, 3), (9, 13, 4)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("suffix", ["png", "TIF"])
def test_one_image_keeps_its_depth(tmp_path, suffix, dtype, shape):
    image = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    if shape[2:] == (4,):
        image[..., 3] = np.iinfo(dtype).max
    got = read(save(tmp_path / f"ä 動%d.{suffix}", image))
    np.testing.assert_array_equal(got.images, [image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)])
    assert (got.frames[0].bits, got.warnings) == (8 * image.itemsize, [])


def test_a_packed_12_bit_tiff_keeps_its_scale(tmp_path):
    got = read(tiff(tmp_path / "a.tif", 2, 2, 12, bytes.fromhex("123FFF 000ABC")))
    assert (got.images[0].tolist(), got.frames[0].bits) == ([[0x123, 0xFFF], [0, 0xABC]], 12)


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(1, np.copy), (2, np.fliplr), (3, np.flip), (4, np.flipud), (5, np.transpose), (6, np.rot90)],
)
def test_exif_orientation(tmp_path, orientation, stored):
    jpeg = cv2.imencode(".jpg", stored(picture(14)))[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHxxI", 8, 1, 0x112, 3, 1, orientation, 0)
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    np.testing.assert_allclose(read(tmp_path / "a.jpg").images[0], picture(14), atol=3)


@pytest.mark.parametrize("pattern", ["", "f%d.png", "f%02d.png", "*.png", "f*"])
def test_sequences_start_anywhere_and_sort_naturally(tmp_path, pattern):
    folder = tmp_path / "take [1]"
    for number in range(5):
        save(folder / f"f{98 + number}.png", picture(number))
    (folder / "._f98.png").write_bytes(b"resource fork")
    (folder / "f.txt").write_text("notes")
    got = read(folder / pattern, fps=10)
    assert got.numbers == numbers_in(got.images) == [0, 1, 2, 3, 4]
    assert (got.times, got.warnings) == ([0, 0.1, 0.2, 0.3, 0.4], [])


@pytest.mark.parametrize("step", [1, 10])
def test_gaps_are_reported_and_kept_in_time(tmp_path, step):
    for number in (7, 8, 9, 13, 14):
        save(tmp_path / f"{number * step:04d}.png", picture(number))
    got = read(tmp_path / "%04d.png", fps=1)
    assert (got.numbers, got.times) == ([0, 1, 2, 3, 4], [0, 1, 2, 6, 7])
    assert f"{10 * step} to {12 * step} missing" in got.warnings[0]
    assert not got.damaged


@pytest.mark.parametrize("near_bytes", [0, images.NEAR_BYTES])
@pytest.mark.parametrize("length", [0, 60])
def test_a_broken_image_is_left_out(tmp_path, monkeypatch, capfd, length, near_bytes):
    monkeypatch.setattr(images, "NEAR_BYTES", near_bytes)
    paths = [save(tmp_path / f"{number}.png", picture(number)) for number in range(5)]
    clips.cut(paths[1], length)
    got, part = read(tmp_path, fps=1), read(tmp_path, fps=1, frames=(2, 3))
    assert numbers_in(got.images) == got.times == [0, 2, 3, 4]
    assert got.damaged
    assert (part.numbers, part.times, numbers_in(part.images)) == ([2], [3], [3])
    assert capfd.readouterr().err == ""
    with pytest.raises(SourceError, match="past the end"):
        read(tmp_path, frames=(4, None))


def test_a_cut_jpeg_is_damaged(tmp_path):
    path = save(tmp_path / "a.jpg", picture(0))
    got = read(clips.cut(path, path.stat().st_size - 20))
    assert (got.damaged, numbers_in(got.images)) == (True, [0])


def test_a_tiff_stack_is_a_clip(tmp_path):
    path = tmp_path / "a.tif"
    cv2.imwritemulti(str(path), [picture(number).astype(np.uint16) * 257 for number in range(6)])
    assert numbers_in(read(path).images) == list(range(6))
    assert numbers_in(read(path, frames=(4, None)).images) == [4, 5]
    got = read(clips.cut(path, path.stat().st_size * 3 // 4))
    assert (got.damaged, numbers_in(got.images)) == (True, [0, 1, 2, 3])


def test_an_animated_png_is_a_clip(tmp_path):
    path = clips.write(tmp_path / "a.apng", "apng", "gray", count=4).rename(tmp_path / "a.png")
    assert numbers_in(read(path).images) == [0, 1, 2, 3]


def huge_png(path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0)
    path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.png", huge_png, "largest frame size"),
        ("a.jpg", lambda path: save(path, np.zeros((1, 20_000), np.uint8)), "largest frame size"),
        ("a.tif", lambda path: tiff(path, 30_000, 30_000, 8, b"00"), "largest frame size"),
        ("a.tif", lambda path: save(path, np.full((4, 4), 0.5, np.float32)), "floating-point"),
        ("a.png", lambda path: path.write_text("text"), "not an image"),
        ("a.png", lambda path: path.touch(), "empty"),
        ("a", lambda path: path.mkdir(), "no images"),
        ("%04d.png", lambda path: None, "no image matches"),
    ],
)
def test_refusals(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(SourceError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize(("bits", "data"), [(8, "0003"), (12, "000003"), (16, "00000003")])
def test_a_tiff_whose_zero_is_white_is_inverted_at_any_depth(tmp_path, bits, data):
    got = read(tiff(tmp_path / "a.tif", 2, 1, bits, bytes.fromhex(data), {262: 0}))
    assert got.images[0].tolist() == [[2**bits - 1, 2**bits - 4]]


def test_a_tiffs_alpha_does_not_darken_it(tmp_path):
    data = bytes([200, 200, 200, 128, 90, 90, 90, 0])
    assert read(tiff(tmp_path / "a.tif", 2, 1, 8, data, {262: 2, 277: 4, 338: 2})).images[0].tolist() == [[200, 90]]


def test_a_deep_tiff_with_alpha_keeps_its_depth(tmp_path):
    got = read(tiff(tmp_path / "alpha.tif", 1, 1, 16, bytes.fromhex("C8C9FFFF"), {277: 2, 338: 2}))
    assert (got.images[0].tolist(), got.warnings) == ([[0xC8C9]], [])


def test_gaps_are_found_when_another_number_follows_the_frames(tmp_path):
    for number in (8, 9, 10, 13):
        save(tmp_path / f"cam2_t{number}_ch1.png", picture(number))
    got = read(tmp_path, fps=1)
    assert got.times == [0, 1, 2, 5]
    assert "11 to 12 missing" in got.warnings[0]


def test_the_end_of_a_month_is_no_gap(tmp_path):
    for date in (20240129, 20240130, 20240131, 20240201):
        save(tmp_path / f"{date}_cam1.png", picture(1))
    got = read(tmp_path, fps=1)
    assert (got.times, got.warnings) == ([0, 1, 2, 3], [])


@pytest.mark.parametrize(
    ("pattern", "levels"),
    [
        ("day[1]/a/take[1]_*.png", [1, 2]),
        ("day[1]/*/take[1]_?.png", [1, 2]),
        ("*[1]/**/take1_*.png", [3]),
        ("day[1]/a/take[1]_%d.png", [1, 2]),
        ("day[1]/**/take[0-9]_*.png", [3]),
        ("day[0-9]/a/*.png", [4]),
    ],
)
def test_brackets_are_a_set_only_where_no_name_has_them(tmp_path, pattern, levels):
    names = ["day[1]/a/take[1]_1", "day[1]/a/take[1]_2", "day[1]/a/take1_1", "day1/a/take1_1"]
    for level, name in enumerate(names, 1):
        path = tmp_path / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        save(path, np.full((8, 8), level, np.uint8))
    assert [image[0, 0] for image in read(tmp_path / pattern).images] == levels


def test_a_gif_under_a_wrong_name_is_not_called_broken(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(imagecodecs.gif_encode(np.zeros((9, 13), np.uint8)))
    assert [image.shape for image in read(path).images] == [(9, 13)]


def test_a_png_with_a_display_table_is_named(tmp_path):
    plain = cv2.imencode(".png", np.full((4, 4), 200, np.uint8))[1].tobytes()
    header = plain[12:25] + b"\3" + plain[26:29]  # colour type 3 has a palette
    palette = b"PLTE" + bytes(value for level in range(256) for value in (0, 0, level))
    chunks = (
        struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in (header, palette)
    )
    (tmp_path / "a.png").write_bytes(plain[:8] + b"".join(chunks) + plain[33:])
    assert "colour table" in read(tmp_path / "a.png").warnings[0]
