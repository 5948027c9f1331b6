"""Files of every kind of awkwardness: containers, times, damage, names and refusals."""

import sys
from fractions import Fraction

import av
import numpy as np
import pytest

from framescope.capture.video.decoder import default_threads
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.clips import numbers_in, write
from tests.capture.reading import read
from tests.capture.servers import FileServer

ALL = list(range(30))
STEADY = pytest.approx(np.arange(30) / 25, abs=0.002)
UNEVEN = [20 * n if n < 15 else 120 * n - 1500 for n in ALL]
KINDS = [
    ("mp4", "libx264", "yuv420p", {}),
    ("mov", "libx265", "yuv420p", {}),
    ("mkv", "libx264", "yuv420p", {}),
    ("ts", "libx264", "yuv420p", {}),
    ("m2ts", "mpeg2video", "yuv420p", {"bf": "2"}),
    ("mpg", "mpeg2video", "yuv420p", {"bf": "2"}),
    ("avi", "mpeg4", "yuv420p", {"bf": "2"}),
    ("avi", "libx264", "yuv420p", {}),
    ("avi", "mjpeg", "yuvj420p", {}),
    ("webm", "libvpx", "yuv420p", {}),
    ("webm", "libvpx-vp9", "yuv420p", {}),
    ("ivf", "libvpx-vp9", "yuv420p", {}),
    ("flv", "libx264", "yuv420p", {}),
    ("wmv", "wmv2", "yuv420p", {}),
    ("mxf", "mpeg2video", "yuv420p", {}),
    ("y4m", "rawvideo", "yuv420p", {}),
    ("gif", "gif", "rgb8", {}),
]
EVERY_KIND = pytest.mark.parametrize(("suffix", "codec", "pix_fmt", "options"), KINDS)


@EVERY_KIND
def test_a_healthy_file_gives_every_frame_and_no_warning(tmp_path, suffix, codec, pix_fmt, options):
    got = read(write(tmp_path / f"a.{suffix}", codec, pix_fmt, options=options))
    assert got.numbers == numbers_in(got.images) == ALL
    assert got.times == STEADY
    assert got.warnings == []
    assert got.info.decoder_threads == default_threads()


@pytest.mark.parametrize("threads", [1, 8])
@EVERY_KIND
def test_a_cut_file_gives_what_it_has_and_is_called_damaged(tmp_path, suffix, codec, pix_fmt, options, threads):
    noisy = np.random.default_rng(0).integers(0, 30, (30, 64, 96, 1), np.uint8)
    frames = [av.VideoFrame.from_ndarray((clips.picture(n)[..., None] - noisy[n]).repeat(3, 2)) for n in ALL]
    muxer = {"movflags": "faststart"} if suffix in ("mp4", "mov") else {}
    path = write(tmp_path / f"a.{suffix}", codec, pix_fmt, frames=frames, options=options, muxer=muxer)
    position, size = clips.packet_spans(path)[23]
    got = read(clips.cut(path, position + size // 2), decoder_threads=threads)
    assert got.damaged
    assert len(got.warnings) == 1
    assert len(got.frames) >= 21
    assert numbers_in(got.images[:17]) == ALL[:17]


@pytest.mark.filterwarnings("error")
def test_tags_that_are_not_utf8(tmp_path):
    path = write(tmp_path / "a.mkv", prepare=lambda stream: stream.metadata.update(title="cafe"))
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    with FileServer(tmp_path) as server:
        for source in (path, f"{server.url}/a.mkv"):
            got = read(source)
            assert (numbers_in(got.images), got.warnings) == (ALL, [])


def test_a_cut_ogg_file_is_damaged(tmp_path):
    path = write(tmp_path / "a.ogg", "libvpx", muxer={"page_duration": "1"})
    assert (read(path).warnings, len(read(path).frames)) == ([], 30)
    last_page = path.read_bytes().rindex(b"OggS")
    for length in (last_page + 30, last_page):
        assert read(clips.cut(path, length)).damaged


@pytest.mark.parametrize("muxer", [{"movflags": "faststart"}, {"movflags": "frag_keyframe+empty_moov"}])
def test_an_mp4_cut_between_two_pictures_is_damaged(tmp_path, muxer):
    path = write(tmp_path / "a.mp4", muxer=muxer)
    got = read(clips.cut(path, clips.packet_spans(path)[25][0]))
    assert (got.damaged, len(got.frames)) == (True, 25)


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("bad", [0, 12, 27, 29])
@pytest.mark.parametrize("suffix", ["avi", "mkv", "mov"])
def test_a_bad_picture_leaves_a_gap_in_time_only(tmp_path, suffix, bad, threads):
    path = write(tmp_path / f"a.{suffix}", *(("png", "rgb24") if suffix == "mov" else ("mjpeg", "yuvj420p")))
    got = read(clips.zero(path, *clips.packet_spans(path)[bad]), decoder_threads=threads)
    left = [number for number in ALL if number != bad]
    assert got.damaged
    assert got.numbers == ALL[:29]
    assert numbers_in(got.images) == left
    assert got.times == pytest.approx((np.array(left) - left[0]) / 25)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_picture_that_the_decoder_passes_over_is_damage(tmp_path, codec):
    path = write(tmp_path / "a.mp4", codec, options={"bf": "0"})
    position, size = clips.packet_spans(path)[19]
    got = read(clips.zero(path, position + 6, size - 6))  # the unit's length and type stay
    assert got.damaged
    assert numbers_in(got.images[-10:]) == ALL[-10:]


@pytest.mark.parametrize("suffix", ["mkv", "avi", "ts", "flv", "mxf"])
def test_a_hole_in_the_framing_is_damage(tmp_path, suffix):
    codec = {"flv": "flv", "mxf": "mpeg2video"}.get(suffix, "mpeg4")
    muxer = {"cluster_time_limit": "100"} if suffix in ("mkv", "webm") else None
    path = write(tmp_path / f"a.{suffix}", codec, options={"g": "5"}, muxer=muxer)
    spans = clips.packet_spans(path)
    got = read(clips.zero(path, spans[11][0] - 12, spans[14][0] - spans[11][0]))
    assert got.damaged
    assert numbers_in(got.images[-10:]) == ALL[-10:]
    assert suffix in ("avi", "mxf") or read(path, frames=(0, 15)).damaged  # those two show it only at the end


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_variable_rate_is_kept(tmp_path, suffix):
    got = read(write(tmp_path / f"a.{suffix}", milliseconds=UNEVEN))
    assert got.times == pytest.approx(np.array(UNEVEN) / 1000)
    assert got.warnings == []


@pytest.mark.parametrize(
    ("suffix", "start"), [("ts", 1000_000), ("ts", 2**33 // 90 - 600), ("mkv", 5000), ("mp4", 700)]
)
def test_times_start_at_zero_and_survive_a_wrap(tmp_path, suffix, start):
    got = read(write(tmp_path / f"a.{suffix}", milliseconds=[start + 40 * n for n in ALL]))
    assert got.times == STEADY
    assert not got.damaged


@pytest.mark.parametrize(("first", "second"), [(0, 0), (500_000, 0), (0, 500_000), (0, 400)])
def test_joined_streams_go_on_in_time_and_may_change_size_and_depth(tmp_path, first, second):
    one = write(tmp_path / "1.ts", count=15, milliseconds=[first + 40 * n for n in ALL])
    two = tmp_path / "2.ts"
    write(two, pix_fmt="yuv420p10le", count=15, first=15, size=(128, 96), milliseconds=[second + 40 * n for n in ALL])
    (tmp_path / "a.ts").write_bytes(one.read_bytes() + two.read_bytes())
    got = read(tmp_path / "a.ts")
    assert numbers_in(got.images) == ALL
    assert got.times == STEADY
    assert [(f.image.shape, f.bits) for f in got.frames] == [((64, 96), 8)] * 15 + [((96, 128), 10)] * 15
    assert not got.damaged


@pytest.mark.parametrize("threads", [1, 8])
def test_stamps_in_file_order_are_put_in_display_order(tmp_path, threads):
    def lose_display_times(index, packet):
        packet.pts = packet.dts = UNEVEN[index]

    source = write(tmp_path / "a.mkv", options={"x264-params": "b-adapt=0:bframes=5"})
    got = read(clips.remux(source, tmp_path / "b.mkv", lose_display_times), decoder_threads=threads)
    assert numbers_in(got.images) == ALL
    assert got.times == pytest.approx(np.array(UNEVEN) / 1000)


def test_a_repeated_stamp_is_repaired(tmp_path):
    def repeat(index, packet):
        packet.pts = packet.dts = 40 * (9 if index == 10 else index)

    got = read(clips.remux(write(tmp_path / "a.mkv", "ffv1"), tmp_path / "b.mkv", repeat))
    assert got.times == STEADY


def test_an_edit_list_hides_pictures(tmp_path):
    def trim(_, packet):
        shift = int(Fraction(5, 25) / packet.time_base)
        packet.pts, packet.dts = packet.pts - shift, packet.dts - shift

    got = read(clips.remux(write(tmp_path / "a.mp4"), tmp_path / "b.mp4", trim))
    assert numbers_in(got.images) == ALL[5:]
    assert got.times == pytest.approx(np.arange(25) / 25)
    assert got.warnings == []


@pytest.mark.parametrize(("suffix", "codec"), [("h264", "libx264"), ("hevc", "libx265"), ("m2v", "mpeg2video")])
def test_a_bare_stream_takes_its_own_rate_or_the_one_given(tmp_path, suffix, codec):
    path = write(tmp_path / f"a.{suffix}", codec, fps=50)
    assert read(path).times == pytest.approx(np.arange(30) / 50)
    assert read(path, fps=10).times == pytest.approx(np.arange(30) / 10)


def test_fps_for_a_file_with_times_is_reported_as_unused(tmp_path):
    got = read(write(tmp_path / "a.mp4"), fps=10)
    assert got.times == STEADY
    assert "--fps is not used" in got.warnings[0]


@pytest.mark.parametrize("suffix", ["mkv", "avi", "mov", "asf"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, suffix):
    got = read(write(tmp_path / f"a.{suffix}", "mpeg4", audio_seconds=3))
    assert (len(got.frames), got.warnings) == (30, [])


def test_matroska_written_live_is_no_damage(tmp_path):
    got = read(write(tmp_path / "a.webm", "libvpx", muxer={"live": "1"}))
    assert (len(got.frames), got.warnings) == (30, [])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow all these names")
@pytest.mark.parametrize(
    "name",
    [
        "12:30.mkv",
        "camera:0",
        "demo",
        "a%04d.mkv",
        "[x]*.mkv",
        "видео 動画.mkv",
        "-",
        b"\xe9.mkv".decode(errors="surrogateescape"),
    ],
)
def test_an_existing_file_wins_whatever_its_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    path = write(tmp_path / "a.mkv", count=3, prepare=lambda stream: stream.metadata.update(title="cafe!"))
    (tmp_path / name).write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert numbers_in(read(name).images) == [0, 1, 2]


def song(path, cover):
    with av.open(str(path), "w") as container:
        sound = container.add_stream("flac", 8000, layout="mono")
        if cover:
            art = container.add_stream("png", width=96, height=64, pix_fmt="gray")
            art.disposition = av.stream.Disposition.attached_pic
            container.mux(art.encode(av.VideoFrame.from_ndarray(clips.picture(0), format="gray")) + art.encode())
        container.mux(sound.encode(clips.silence(1)) + sound.encode())


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "no such file"),
        ("a.mp4", lambda path: path.touch(), "empty"),
        ("a.mp4", lambda path: path.write_text("not a video\n" * 50), "text"),
        ("a.txt", lambda path: path.write_text("FFmpeg would render this\n" * 200), "text"),
        ("a.avi", lambda path: path.write_bytes(np.random.default_rng(0).bytes(5000)), "not a video"),
        ("a.mp4", lambda path: clips.cut(write(path), 1500), "index"),
        ("a.flac", lambda path: song(path, False), "only audio"),
        ("a.flac", lambda path: song(path, True), "cover picture"),
        ("a.y4m", lambda path: path.write_bytes(b"YUV4MPEG2 W20000 H2 F25:1\nFRAME\n"), "largest frame size"),
    ],
)
def test_what_is_no_video_is_refused_with_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(SourceError, match=f"{name}.*{cause}"):
        read(tmp_path / name)


def test_a_local_playlist_of_local_files_is_read(tmp_path):
    got = read(write(tmp_path / "a.m3u8", muxer={"hls_time": "0.4"}))
    assert (numbers_in(got.images), got.warnings) == (ALL, [])


@pytest.mark.parametrize("sound", [False, True])
def test_a_stream_that_begins_midway(tmp_path, sound):
    """New sound is no fault, but video that moves to a new stream is lost."""
    padded = {"muxrate": "4000000"}
    one = write(tmp_path / "1.ts", count=200, muxer=padded).read_bytes()
    if sound:
        with av.open(str(tmp_path / "2.ts"), "w", options={"mpegts_start_pid": "512"} | padded) as container:
            stream = container.add_stream("mp2", 16000, layout="mono")
            container.mux(stream.encode(clips.silence(1)) + stream.encode())
    else:
        write(tmp_path / "2.ts", muxer={"mpegts_start_pid": "512"} | padded)
    (tmp_path / "a.ts").write_bytes(one + (tmp_path / "2.ts").read_bytes() + one)
    got = read(tmp_path / "a.ts")
    assert len(got.frames) == 400
    assert any("moves to another stream" in warning for warning in got.warnings) != sound


def test_pyavs_error_after_a_stream_began_midway_is_the_end(tmp_path, monkeypatch):
    """Whether PyAV raises it depends on memory that it never set."""

    class Container:
        def __init__(self, real):
            self.real = real

        def __getattr__(self, name):
            return getattr(self.real, name)

        def demux(self):
            yield from self.real.demux()
            raise IndexError("list index out of range")

    path, real_open = write(tmp_path / "a.ts"), av.open
    monkeypatch.setattr(av, "open", lambda *names, **options: Container(real_open(*names, **options)))
    got = read(path)
    assert (numbers_in(got.images), got.warnings) == (ALL, [])


def test_other_programmes_in_a_transport_stream_are_no_damage(tmp_path):
    """The demuxer gives a packet of sound while it still holds back a picture of each, as if it had missed them."""
    with av.open(str(tmp_path / "a.ts"), "w", options={"muxrate": "20000000"}) as container:
        streams = [container.add_stream("mpeg2video", 25, width=64, height=48) for _ in range(14)]
        sound = container.add_stream("mp2", 16000, layout="mono")
        container.mux(sound.encode(clips.silence(1)) + sound.encode())
        for _ in range(25):
            for stream in streams:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64), np.uint8), "gray")))
        for stream in streams:
            container.mux(stream.encode())
    got = read(tmp_path / "a.ts")
    assert (len(got.frames), got.damaged) == (25, False)
