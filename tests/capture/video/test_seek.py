"""A range of frames equals the same part of a whole run, however it is reached."""

import pytest

from framescope.capture.video import decoder, seek
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.clips import write
from tests.capture.reading import read

COUNT = 90
UNEVEN = [5000 + 20 * n + 7 * (n // 3) + 300 * (n // 40) for n in range(COUNT)]
OPEN_GOP = {"x264-params": "open-gop=1:b-adapt=0"}


@pytest.fixture(autouse=True)
def decoded(monkeypatch):
    """Makes tiny clips take the path of long ones, and lists the packets that get decoded."""
    monkeypatch.setattr(seek, "NEAR_FRAMES", 0)
    packets, send = [], decoder.Decoder._send
    monkeypatch.setattr(decoder.Decoder, "_send", lambda *args: packets.append(args[2]) or send(*args))
    return packets


def rows(path, **options):
    return [(frame.number, frame.time, frame.digest) for frame in read(path, **options).frames]


def check(path, starts=(1, 29, 30, 31, 48, 59, 70), **options):
    whole = rows(path, **options)
    for start in (*starts, len(whole) - 1):
        assert rows(path, frames=(start, start + 3), **options) == whole[start : start + 3]
    with pytest.raises(SourceError, match=f"past the end .* {len(whole)} frames"):
        read(path, frames=(len(whole), None), **options)


@pytest.mark.parametrize(
    ("suffix", "codec", "options", "milliseconds"),
    [
        ("mp4", "libx264", {}, UNEVEN),
        ("mp4", "libx264", OPEN_GOP, None),
        ("mkv", "libx265", {}, UNEVEN),
        ("ts", "libx264", OPEN_GOP, UNEVEN),
        ("ts", "mpeg2video", {"bf": "2"}, None),
        ("avi", "mpeg4", {"bf": "2"}, None),
        ("avi", "libx264", OPEN_GOP, None),
        ("avi", "msmpeg4", {}, None),
        ("webm", "libvpx-vp9", {}, UNEVEN),
    ],
)
def test_seeking_is_exact_and_skips_the_start(tmp_path, decoded, suffix, codec, options, milliseconds):
    path = write(tmp_path / f"a.{suffix}", codec, count=COUNT, options=options, milliseconds=milliseconds)
    check(path)
    decoded.clear()
    read(path, frames=(85, 86), decoder_threads=1)
    assert len(decoded) < 50


@pytest.mark.parametrize(
    ("suffix", "codec", "pix_fmt", "options"),
    [
        ("h264", "libx264", "yuv420p", {}),
        ("mp4", "libx264", "yuv420p", {"x264-params": "intra-refresh=1"}),
        ("mpg", "mpeg2video", "yuv420p", {"bf": "2"}),
        ("gif", "gif", "rgb8", {}),
    ],
)
def test_files_that_are_hard_to_seek_in(tmp_path, suffix, codec, pix_fmt, options):
    check(write(tmp_path / f"a.{suffix}", codec, pix_fmt, count=COUNT, options=options))


@pytest.mark.parametrize(("suffix", "codec", "pix_fmt"), [("avi", "mjpeg", "yuvj420p"), ("mp4", "libx264", "yuv420p")])
def test_a_lost_picture_before_the_range_is_not_counted(tmp_path, suffix, codec, pix_fmt):
    path = write(tmp_path / f"a.{suffix}", codec, pix_fmt, count=COUNT)
    check(clips.zero(path, *clips.packet_spans(path)[12]), decoder_threads=1)


def test_a_restarted_clock(tmp_path):
    path = write(tmp_path / "a.ts", count=45)
    path.write_bytes(path.read_bytes() * 2)
    check(path)


def test_a_file_that_starts_between_keyframes(tmp_path):
    source = write(tmp_path / "a.ts", count=COUNT, options=OPEN_GOP)
    check(clips.remux(source, tmp_path / "b.ts", lambda index, _: index > 4))


def test_the_opencv_reader(tmp_path):
    check(write(tmp_path / "a.mp4", count=COUNT, milliseconds=UNEVEN), starts=[31], reader="opencv")


def test_a_cut_header_of_the_codec_is_no_error():
    assert not seek._holds_a_picture(memoryview(b"\0\0\0\2ab"), "h264", b"\1d")
