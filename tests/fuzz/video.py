"""Video files: the framing of containers, the headers inside packets, and the whole reader above them."""

import functools
import math

import av

from framescope.capture import ReaderContext
from framescope.capture.video.decoder import Coded
from framescope.capture.video.seek import _holds_a_picture
from framescope.capture.video.segments import Headers
from framescope.capture.video.structure import CUT, HOLE, ends_at_a_boundary, find_fault, holds_other_video
from framescope.errors import SourceError
from tests.capture import clips
from tests.fuzz.mutate import cut_short, mutate_bytes, mutate_fields
from tests.fuzz.sources import read

# For each container, a codec and its pixel format.
CLIPS = {
    "mp4": ("libx264", "yuv420p"),
    "mov": ("mpeg4", "yuv420p"),
    "mkv": ("libx264", "yuv420p"),
    "webm": ("libvpx-vp9", "yuv420p"),
    "ts": ("libx264", "yuv420p"),
    "m2ts": ("mpeg2video", "yuv420p"),
    "avi": ("mjpeg", "yuvj420p"),
    "flv": ("flv", "yuv420p"),
    "ogv": ("libvpx", "yuv420p"),
    "gif": ("gif", "rgb8"),
    "mjpg": ("mjpeg", "yuvj420p"),
    "h264": ("libx264", "yuv420p"),
    "hevc": ("libx265", "yuv420p"),
    "y4m": ("rawvideo", "gray"),
}
SHOW_EVERY_CUT = ("mkv", "webm", "ogv", "gif")


@functools.cache
def sample_of(suffix, folder):
    return clips.write(folder / f"sample.{suffix}", *CLIPS[suffix], count=12, size=(32, 16)).read_bytes()


def changed(random, data):
    """Mostly near either end, where headers and indexes are."""
    if random.random() < 0.25:
        return mutate_bytes(random, data)
    everywhere = range(len(data))
    return mutate_fields(random, data, random.choice([everywhere[:700], everywhere[-900:], everywhere]))


def fuzz_framing(random, folder):
    suffix = random.choice(list(CLIPS))
    path, sample = folder / "clip", sample_of(suffix, folder)
    kind = random.randrange(10)
    path.write_bytes(sample if kind == 0 else cut_short(random, sample) if kind == 1 else changed(random, sample))
    fault = find_fault(str(path), ReaderContext(), until=math.inf if kind < 8 else random.randrange(len(sample)))
    assert fault in (None, CUT, HOLE)
    if kind == 0:
        assert fault is None, f"a sound {suffix} file is called damaged"
    if kind == 1 and suffix in SHOW_EVERY_CUT and path.stat().st_size > 64:
        assert fault is not None, f"a cut in a {suffix} file went unnoticed"
    holds_other_video(str(path), random.randrange(len(sample)), len(sample), ())
    ends_at_a_boundary(str(path))
    if fault:
        raise SourceError(fault)


@functools.cache
def packets_of(suffix, folder):
    """The codec's name, its extradata and the packets' bytes."""
    sample_of(suffix, folder)
    with av.open(str(folder / f"sample.{suffix}")) as container:
        codec = container.streams.video[0].codec_context
        return codec.codec.canonical_name, codec.extradata or b"", [bytes(p) for p in container.demux() if p.size]


def fuzz_packets(random, folder):
    codec, extradata, packets = packets_of(random.choice(["mp4", "ts", "hevc", "webm", "mov", "ogv"]), folder)
    if extradata and random.random() < 0.3:
        extradata = random.choice([mutate_bytes(random, extradata), b"\1" + extradata[: random.randrange(30)]])
    first, later = (
        changed(random, packet) or b"\0" if random.random() < 0.5 else packet  # an empty packet is never passed on
        for packet in (packets[0], random.choice(packets))
    )
    headers = Headers(codec, extradata, first)
    headers.look_at(Coded(av.Packet(later), None))
    assert not headers.look_at(Coded(av.Packet(first), None))[1], "the first packet changes its own parameters"
    if not _holds_a_picture(memoryview(later), codec, extradata):
        raise SourceError("it holds no picture")


def fuzz_video(random, folder):
    suffix = random.choice(list(CLIPS))
    path, sample = folder / f"clip.{suffix}", sample_of(suffix, folder)
    if random.random() < 0.1:  # a codec that FFmpeg does not know, which framescope then looks for itself
        for known, unknown in ((b"MJPG", b"Y16 "), (b"avc1", b"brxq"), (b"V_VP9", b"V_XYZ")):
            sample = sample.replace(known, unknown)
    path.write_bytes(cut_short(random, sample) if random.random() < 0.1 else changed(random, sample))
    read(path, decoder_threads=random.choice([1, 2]), frames=(random.choice([0, 0, 0, 11]), None))
