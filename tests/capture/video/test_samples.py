"""Clips with the traps that real files have. Each is made here, and read whole and from a seek."""

from fractions import Fraction

import av
import numpy as np
import pytest

from tests.capture import clips
from tests.capture.clips import numbers_in, write
from tests.capture.reading import read

ALL = list(range(30))
STEADY = np.arange(30) / 25
SPARSE = np.cumsum([0, *[1, 9, 2, 14, 6] * 6])[:30]  # places, in frames, of a clip that stores only the changes
PATCH = [160, 40, 60]  # red, green, blue


def with_gaps(path):
    """AVI fills a gap with empty chunks, and counts them in its header."""

    def spread(index, packet):
        packet.pts = packet.dts = int(SPARSE[index])

    return clips.remux(write(path.with_stem("steady"), "cinepak", "rgb24"), path, spread)


def stamped_in_file_order(path):
    return clips.remux(clips.stamp_in_file_order(path.with_suffix(".mkv")), path, lambda *_: None)


def with_a_wrong_count(path):
    data = bytearray(write(path, "msmpeg4").read_bytes())
    for place in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        data[place : place + 4] = (31).to_bytes(4, "little")
    path.write_bytes(data)
    return path


CLIPS = {
    "gaps.avi": (with_gaps, SPARSE / 25),
    "file_order.mp4": (stamped_in_file_order, STEADY),
    "wrong_count.avi": (with_a_wrong_count, STEADY),
    "reordered.avi": (lambda path: write(path, "mpeg4", options={"bf": "2"}), STEADY),
    "uncompressed.avi": (lambda path: write(path, "rawvideo", "bgr24"), STEADY),
    "ntsc.mp4": (lambda path: write(path, fps=Fraction(30000, 1001)), np.arange(30) * 1001 / 30000),
    "fragmented.mp4": (lambda path: write(path, muxer={"movflags": "frag_keyframe+empty_moov+delay_moov"}), STEADY),
    "odd_size.webm": (lambda path: write(path, "libvpx-vp9", size=(97, 65)), STEADY),
    "yuv444.mp4": (lambda path: write(path, pix_fmt="yuv444p"), STEADY),
    "hevc_10bit.mp4": (lambda path: write(path, "libx265", "yuv420p10le"), STEADY),
    "av1.mp4": (lambda path: write(path, "libsvtav1", options={"preset": "12", "crf": "15"}), STEADY),
    "vidéo 動画.mp4": (write, STEADY),
}


@pytest.mark.parametrize("name", CLIPS)
def test_every_frame_comes_at_its_time(tmp_path, name):
    make, times = CLIPS[name]
    path = make(tmp_path / name)
    for threads in (1, 16):
        whole = read(path, decoder_threads=threads)
        assert (numbers_in(whole.images), whole.warnings) == (ALL, [])
        assert whole.times == pytest.approx(times, abs=0.002)
        assert np.median(whole.images[-1]) / 2 ** (whole.frames[-1].bits - 8) == pytest.approx(clips.BACKGROUND, abs=5)
    part = read(path, frames=(25, None))
    assert [(f.number, f.time, f.digest) for f in part.frames] == [
        (f.number, f.time, f.digest) for f in whole.frames[25:]
    ]


@pytest.mark.parametrize("name", ["gaps.avi", "wrong_count.avi"])
def test_those_headers_do_count_too_many(tmp_path, name):
    with av.open(str(CLIPS[name][0](tmp_path / name))) as container:
        assert container.streams.video[0].frames > 30


def test_wide_pixels_are_analysed_as_stored(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    got = read(write(tmp_path / "a.mp4", prepare=widen))
    assert (got.info.pixel_aspect, got.images[0].shape) == (2, (clips.HEIGHT, clips.WIDTH))


@pytest.mark.parametrize(
    ("matrix", "red_weight", "blue_weight"), [("smpte170m", 0.299, 0.114), ("bt709", 0.2126, 0.0722)]
)
@pytest.mark.parametrize(("levels", "black", "luma_span", "chroma_span"), [("tv", 16, 219, 224), ("pc", 0, 255, 255)])
def test_colour_follows_the_tags(tmp_path, matrix, red_weight, blue_weight, levels, black, luma_span, chroma_span):
    red, green, blue = np.array(PATCH) / 255
    luma = red_weight * red + (1 - red_weight - blue_weight) * green + blue_weight * blue
    yuv = [
        black + luma_span * luma,
        128 + chroma_span * (blue - luma) / (2 - 2 * blue_weight),
        128 + chroma_span * (red - luma) / (2 - 2 * red_weight),
    ]
    planes = np.stack([np.full((clips.HEIGHT, clips.WIDTH), round(value), np.uint8) for value in yuv])
    frames = [av.VideoFrame.from_ndarray(planes, format="yuv444p")]
    tags = {"colorspace": matrix, "color_range": levels}
    got = read(write(tmp_path / "a.mp4", pix_fmt="yuv444p", frames=frames, options=tags), colour=True)
    assert got.frames[0].colour()[8, 8, ::-1].tolist() == pytest.approx(PATCH, abs=3)
    assert got.images[0][8, 8] == pytest.approx(255 * luma, abs=2)
