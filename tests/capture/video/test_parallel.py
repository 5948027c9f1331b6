"""Several decoders on one file must give exactly what one gives. With an NVIDIA GPU, so must its decoders."""

import threading

import av
import numpy as np
import pytest

import framescope as fs
from framescope.capture.video import decoding, nvdec, workers
from framescope.errors import DeviceError, SourceError
from tests.capture import clips
from tests.capture.reading import read, start

THREADS = 6
SIZE = (192, 160)  # the least that every hardware decoder takes
CLOSED = {"x265-params": "log-level=none:pools=none:open-gop=0"}
KINDS = {
    "h264.mp4": {},
    "h264.mkv": {"options": {"x264-params": "bframes=5:b-pyramid=normal:b-adapt=0"}},
    "h264.ts": {},
    "h264.avi": {},
    "bare.h264": {},
    "full.mp4": {"pix_fmt": "yuvj420p"},
    "odd.mp4": {"size": (202, 166)},
    "uneven.mkv": {"milliseconds": [40 * n + 300 * (n // 50) for n in range(130)]},
    "turned.mp4": {"prepare": lambda stream: stream.set_display_rotation(90)},
    "hevc.mp4": {"codec": "libx265", "options": CLOSED},
    "hevc.ts": {"codec": "libx265", "options": CLOSED},
    "vp9.webm": {"codec": "libvpx-vp9"},
}


def write(path, **options):
    """130 frames with noise, so that a picture decoded from the wrong ones is sure to differ."""
    width, height = options.pop("size", SIZE)
    noise = np.random.default_rng(0).integers(0, 20, (height, width + 130), np.uint8)
    images = (clips.picture(n, (width, height)) + noise[:, n : n + width] for n in range(130))
    frames = [av.VideoFrame.from_ndarray(np.dstack([image] * 3), format="bgr24") for image in images]
    return clips.write(path, frames=frames, **options)


@pytest.fixture(autouse=True)
def split_small_files(monkeypatch):
    monkeypatch.setattr(decoding, "SPLIT_FROM", (0, 0, 2))
    monkeypatch.setattr(workers, "_SLAB_BYTES", 1 << 18)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write(tmp_path_factory.mktemp("parallel") / "a.mp4")


def outcome(got):
    return [(frame.number, frame.time, frame.bits, frame.digest) for frame in got.frames], got.warnings


def read_as_one_decoder_does(path, **options):
    """Returns what decoded the file, having checked it against a sequential read."""
    got = read(path, decoder_threads=THREADS, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "SPLIT_FROM", (0, 0, 99))
        expected = read(path, decoder_threads=THREADS, **options)
    assert expected.info.decoder == "software"
    assert outcome(got) == outcome(expected)
    assert not [thread for thread in threading.enumerate() if thread.name == "framescope-decode"]
    return got


@pytest.mark.parametrize("name", [*KINDS, "deep.mp4"])
def test_sound_files_are_split(tmp_path, name):
    got = read_as_one_decoder_does(write(tmp_path / name, **KINDS.get(name, {"pix_fmt": "yuv420p10le"})))
    assert (got.info.decoder, len(got.frames), got.warnings) == ("software, 6 in parallel", 130, [])


@pytest.mark.parametrize(
    "options",
    [
        {"options": {"g": "1000", "sc_threshold": "0"}},
        {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
        {"codec": "libx265"},
        {"codec": "mpeg4"},
    ],
    ids=["one keyframe", "open groups", "open groups of HEVC", "another codec"],
)
def test_files_that_cannot_be_split_go_to_one_decoder(tmp_path, options):
    assert read_as_one_decoder_does(write(tmp_path / "a.mkv", **options)).info.decoder == "software"


def test_stamps_in_file_order_are_sorted_as_ever(tmp_path):
    def change(index, packet):
        packet.pts = packet.dts = 40 * index

    ordered = write(tmp_path / "a.mkv", options={"x264-params": "b-adapt=0:bframes=3"})
    assert "parallel" in read_as_one_decoder_does(clips.remux(ordered, tmp_path / "b.mkv", change)).info.decoder


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mp4"])
@pytest.mark.parametrize("packet", [0, 3, 30, 71, 129])
def test_a_broken_packet_is_reported_and_costs_the_same_frames(tmp_path, name, packet):
    path = write(tmp_path / name, **KINDS[name])
    got = read_as_one_decoder_does(clips.zero(path, *clips.packet_spans(path)[packet]))
    assert got.damaged
    assert len(got.frames) < 130


def test_a_cut_file_is_reported(tmp_path):
    path = write(tmp_path / "a.mkv")
    assert read_as_one_decoder_does(clips.cut(path, path.stat().st_size * 3 // 4)).damaged


def test_new_parameters_midway_end_the_split(tmp_path):
    parts = [write(tmp_path / "a.ts"), write(tmp_path / "b.ts", size=(96, 64))]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    got = read_as_one_decoder_does(tmp_path / "joined.ts")
    assert (got.info.decoder, len(got.frames)) == ("software, 6 in parallel, then one in software", 260)


@pytest.mark.parametrize("frames", [(1, 5), (45, 100), (77, None)])
def test_ranges_and_seeks(clip, monkeypatch, frames):
    monkeypatch.setattr("framescope.capture.video.seek.NEAR_FRAMES", 50)
    assert read_as_one_decoder_does(clip, frames=frames).numbers[0] == frames[0]


def test_pictures_that_wait_keep_to_the_budget(tmp_path, monkeypatch):
    taken, take = set(), workers.Buffers.take
    monkeypatch.setattr(workers.Buffers, "take", lambda self: (b := take(self), taken.add((id(b.stack), b.place)))[0])
    monkeypatch.setattr(workers, "_SLAB_BYTES", 1)
    monkeypatch.setattr(decoding, "CPU_BUDGET_BYTES", 45 * 96 * 64)
    got = read_as_one_decoder_does(clips.write(tmp_path / "a.mp4", count=600))
    assert got.info.decoder == "software, 3 in parallel"
    assert len(taken) < 45 + 4 * 12 + 10  # with a group from each worker, the one being delivered, and the pool


@pytest.mark.parametrize("name", ["h264.mp4", "turned.mp4", "deep.mp4"])
def test_lent_pictures_reach_the_device_whole(opencl, tmp_path, name):
    path = write(tmp_path / name, **KINDS.get(name, {"pix_fmt": "yuv420p10le"}))
    with fs.Pipeline(fs.Config(functions={}), opencl) as pipeline:
        split, plain = ([r.digest for r in pipeline.run(path, "digest", decoder_threads=n)] for n in (THREADS, 1))
    assert split == plain
    assert len(set(plain)) == 130


def test_closing_midway_ends_the_workers(clip):
    capture = start(clip, decoder_threads=THREADS)
    for _ in range(3):
        capture.get(block=True).release()
    capture.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("framescope")]


def has_hardware():
    try:
        nvdec.Nvdec("h264").close()
    except DeviceError:
        return False
    return True


@pytest.fixture(scope="module")
def hardware():
    if not has_hardware():
        pytest.skip("there is no NVIDIA decoder")


@pytest.mark.parametrize("name", [*KINDS, "one keyframe.mp4"])
def test_hardware_gives_the_pixels_of_software_and_says_what_it_cannot_see(hardware, tmp_path, name):
    path = write(tmp_path / name, **KINDS.get(name, {"options": {"g": "1000", "sc_threshold": "0"}}))
    got = read(path, decoder="hardware")
    assert got.info.decoder.startswith("hardware, " if name in KINDS else "hardware")
    assert "then" not in got.info.decoder
    assert outcome(got)[0] == outcome(read(path, decoder_threads=1))[0]
    assert [notice.kind for notice in got.notices] == ["unchecked"]


def test_hardware_gives_colour_and_reports_a_broken_packet(hardware, tmp_path):
    path = write(tmp_path / "a.mp4")
    frames = (read(path, decoder=decoder, colour=True).frames[70] for decoder in ("hardware", "software"))
    np.testing.assert_allclose(*(frame.colour().astype(int) for frame in frames), atol=3)
    assert read(clips.zero(path, *clips.packet_spans(path)[71]), decoder="hardware").damaged


def test_hardware_is_used_or_refused(clip, tmp_path, monkeypatch):
    with pytest.raises(SourceError, match=r"in hardware: it is mpeg4 in yuv420p, and only progressive H\.264"):
        read(clips.write(tmp_path / "a.mp4", "mpeg4"), decoder="hardware")
    with pytest.raises(SourceError, match="only for video files"):
        read("demo", decoder="hardware")
    with pytest.raises(fs.FramescopeError, match="unknown decoder 'hardwear'"):
        fs.Pipeline(device="reference").run(clip, decoder="hardwear")
    monkeypatch.setattr(nvdec, "hwdevices_available", list)
    with pytest.raises(SourceError, match="in hardware: this build of PyAV has no CUDA decoder"):
        read(clip, decoder="hardware")
    monkeypatch.setattr(decoding, "HARDWARE_FROM", (0, 0))
    assert read(clip, on_gpu=True).info.decoder.startswith("software")
