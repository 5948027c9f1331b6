"""Pixel formats, ranges and orientation."""

import av
import cv2
import numpy as np
import pytest

from framescope.capture.settings import SourceSettings
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.clips import write
from tests.capture.reading import read, start
from tests.capture.test_grey import stretched

STORED = SourceSettings(levels="stored")


def noise(bits, *shape):
    return np.random.default_rng(bits).integers(0, 1 << bits, shape, np.uint8 if bits == 8 else np.uint16)


def planar(pix_fmt, planes):
    """A frame with these first planes; any others are mid-grey."""
    height, width = planes[0].shape
    frame = av.VideoFrame(width, height, pix_fmt)
    for index, plane in enumerate(frame.planes):
        rows = np.frombuffer(plane, planes[0].dtype).reshape(plane.height, -1)
        rows[...] = 128
        if index < len(planes):
            rows[:, :width] = planes[index]
    return frame


def store(tmp_path, frame, pix_fmt=None, **options):
    return write(tmp_path / "a.nut", "rawvideo", pix_fmt or frame.format.name, frames=[frame], **options)


@pytest.mark.parametrize(
    ("pix_fmt", "bits"),
    [
        *((name, 8) for name in ("yuv420p", "yuv411p", "yuv444p", "yuva420p", "nv12", "nv21")),
        *(("yuv420p10le", 10), ("yuv422p10be", 10), ("yuv444p12le", 12), ("yuv420p14le", 14), ("yuv420p16be", 16)),
    ],
)
def test_luma_is_stretched_or_left_as_stored(tmp_path, pix_fmt, bits):
    luma = noise(bits, 33, 50)
    path = store(tmp_path, planar(pix_fmt, [luma.byteswap() if pix_fmt.endswith("be") else luma]))
    full, stored = read(path), read(path, source=STORED)
    assert full.frames[0].bits == bits
    np.testing.assert_array_equal(stored.images[0], luma)
    np.testing.assert_array_equal(full.images[0], stretched(luma, bits))
    assert (full.info.stretched, stored.info.stretched) == (True, False)


@pytest.mark.parametrize("pix_fmt", ["yuyv422", "uyvy422", "yvyu422"])
def test_packed_luma(tmp_path, pix_fmt):
    luma = noise(8, 32, 50)
    got = read(store(tmp_path, planar("yuv422p", [luma]), pix_fmt), source=STORED)
    np.testing.assert_array_equal(got.images[0], luma)


@pytest.mark.parametrize(("pix_fmt", "bits"), [("gray", 8), ("gray10le", 10), ("gray12be", 12), ("gray16be", 16)])
def test_grey_is_untouched(tmp_path, pix_fmt, bits):
    grey = noise(bits, 7, 9)
    got = read(store(tmp_path, planar(pix_fmt, [grey.byteswap() if pix_fmt.endswith("be") else grey])), colour=True)
    np.testing.assert_array_equal(got.images[0], grey)
    assert (got.frames[0].bits, got.frames[0].colour) == (bits, None)


@pytest.mark.parametrize(
    ("pix_fmt", "bits"),
    [
        *((name, 8) for name in ("rgb24", "bgr24", "rgba", "argb", "bgr0", "gbrp")),
        *(("gbrp10le", 10), ("gbrp12be", 12), ("rgb48be", 16), ("bgr48le", 16), ("rgba64le", 16)),
    ],
)
def test_rgb_is_made_grey_as_opencv_does(tmp_path, pix_fmt, bits):
    blue, green, red = noise(bits, 3, 9, 14)
    frame = planar("gbrp" if bits == 8 else f"gbrp{bits}le", [green, blue, red])
    got, bgr = read(store(tmp_path, frame, pix_fmt), colour=True), np.dstack([blue, green, red])
    np.testing.assert_array_equal(got.images[0], cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))
    np.testing.assert_array_equal(got.frames[0].colour(), bgr >> (bits - 8))
    assert got.frames[0].bits == bits


def test_a_palette_is_looked_up(tmp_path):
    indices, argb = noise(8, 8, 12), noise(8, 256, 4)[::-1].copy()
    argb[:, 0] = 255
    frame = av.VideoFrame.from_ndarray((indices, argb), format="pal8")
    got = read(write(tmp_path / "a.mov", "png", "pal8", frames=[frame]))
    np.testing.assert_array_equal(got.images[0], cv2.cvtColor(argb[indices][..., 1:], cv2.COLOR_RGB2GRAY))


@pytest.mark.parametrize("pix_fmt", ["ya8", "ya16be", "monob"])
def test_other_grey_formats(tmp_path, pix_fmt):
    grey = (clips.picture(5) > 128).astype(np.uint8) * 255
    got = read(write(tmp_path / "a.mov", "png", pix_fmt, frames=[av.VideoFrame.from_ndarray(grey, format="gray")]))
    np.testing.assert_array_equal(got.images[0] >> (got.frames[0].bits - 8), grey)


def test_full_range_luma_is_not_stretched(tmp_path):
    luma = noise(8, 16, 16)
    frame = planar("yuv420p", [luma])
    frame.color_range = 2
    path = write(tmp_path / "a.mkv", "ffv1", frames=[frame], options={"color_range": "pc"})
    np.testing.assert_array_equal(read(path).images[0], luma)


def test_floating_point_is_refused(tmp_path):
    frame = av.VideoFrame.from_ndarray(np.ones((8, 8), np.float32), format="grayf32le")
    with pytest.raises(SourceError, match="grayf32"):
        read(write(tmp_path / "a.mov", "exr", "grayf32le", frames=[frame]))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_pictures_come_upright(tmp_path, degrees, mirrored):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)  # anticlockwise, then mirrored
        stream.codec_context.sample_aspect_ratio = 2

    plain = read(write(tmp_path / "a.mp4", count=3), colour=True)
    got = read(write(tmp_path / "b.mp4", count=3, prepare=prepare), colour=True)

    def upright(image):
        return np.rot90(image, degrees // 90)[:, :: -1 if mirrored else 1]

    np.testing.assert_array_equal(got.images[2], upright(plain.images[2]))
    np.testing.assert_array_equal(got.frames[2].colour(), upright(plain.frames[2].colour()))
    assert got.info.pixel_aspect == (0.5 if degrees % 180 else 2)


def test_interlaced_video_has_its_pixels(tmp_path):
    got = read(write(tmp_path / "a.mp4", count=3, options={"flags": "+ildct+ilme"}), colour=True)
    assert clips.numbers_in(got.images) == clips.numbers_in(f.colour()[..., 0] for f in got.frames) == [0, 1, 2]


def test_levels_change_on_a_frame_that_was_read_already(tmp_path):
    luma = noise(8, 32, 50)
    capture = start(store(tmp_path, planar("yuv420p", [luma])))
    frame = capture.get(block=True)
    capture.close()
    stretched = frame.copy_image()
    frame.apply(STORED)
    np.testing.assert_array_equal(frame.image, luma)
    assert not np.array_equal(stretched, luma)
    frame.apply(SourceSettings())
    np.testing.assert_array_equal(frame.image, stretched)
