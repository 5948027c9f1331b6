"""What a container states or lacks: crops, tracks, times, multipart boundaries and codes without a decoder."""

import struct

import av
import cv2
import numpy as np
import pytest

from framescope.capture.settings import SourceSettings
from framescope.capture.video import seek
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.clips import numbers_in, picture, write
from tests.capture.reading import read


def with_aperture(path, width, height, right, down):
    """Puts a clean aperture, its centre moved right and down, in a QuickTime file whose index comes last."""
    data = bytearray(path.read_bytes())
    box = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, right, 1, down, 1)
    index = data.rindex(b"moov")
    starts = [data.index(kind, index) - 4 for kind in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")]
    entry = starts[-1] + 16
    for start in (*starts, entry):
        struct.pack_into(">I", data, start, int.from_bytes(data[start : start + 4]) + len(box))
    data[entry + 86 : entry + 86] = box
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("codec", "pix_fmt"),
    [
        ("libx264", "yuv420p"),
        ("prores", "yuv422p10le"),
        ("v210", "yuv422p10le"),
        ("rawvideo", "rgb24"),
        ("png", "gray"),
    ],
)
def test_a_stated_crop_is_applied(tmp_path, codec, pix_fmt):
    path = write(tmp_path / "a.mov", codec, pix_fmt, count=3)
    whole = read(path, colour=True)
    got = read(with_aperture(path, 80, 50, -5, 2), colour=True)
    np.testing.assert_array_equal(got.images, np.array(whole.images)[:, 9:59, 3:83])
    if whole.frames[0].colour:
        np.testing.assert_array_equal(got.frames[0].colour(), whole.frames[0].colour()[9:59, 3:83])


def test_matroska_states_a_crop_too(tmp_path):
    path = with_aperture(write(tmp_path / "a.mov", count=3), 80, 50, -5, 2)
    got = read(clips.remux(path, tmp_path / "a.mkv", lambda index, packet: True))
    assert got.images[0].shape == (50, 80)
    np.testing.assert_array_equal(got.images, read(path).images)


def test_source_track_chooses_also_after_a_seek(tmp_path, monkeypatch):
    monkeypatch.setattr(seek, "NEAR_FRAMES", 0)
    path = tmp_path / "two.mkv"
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("ffv1", 25, {"g": "1"}, width=96, height=64, pix_fmt="gray") for _ in range(2)]
        for number in range(20):
            for track, stream in enumerate(streams):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(30 * track + number), format="gray")))
    assert "source.track" in read(path).warnings[0]
    got = read(path, source=SourceSettings(track=1), frames=(17, None))
    assert (numbers_in(got.images), got.warnings) == ([47, 48, 49], [])
    with pytest.raises(SourceError, match="has tracks 0 to 1"):
        read(path, source=SourceSettings(track=2))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".pgm"])
def test_images_in_a_row_follow_fps(tmp_path, suffix):
    images = (picture(number, (640, 480)) for number in range(4))
    (tmp_path / "a.mjpeg").write_bytes(b"".join(cv2.imencode(suffix, image)[1].tobytes() for image in images))
    got = read(tmp_path / "a.mjpeg", fps=50)
    assert (got.times, got.warnings) == ([0, 0.02, 0.04, 0.06], [])


def test_retime_replaces_a_files_times(tmp_path):
    got = read(write(tmp_path / "a.mp4", count=5), retime=1000, frames=(2, None))
    assert (got.times, got.info.fps, got.warnings) == ([0.002, 0.003, 0.004], 1000, [])


def multipart(path, ending, with_length=True):
    parts = []
    for number in range(4):
        jpeg = cv2.imencode(".jpg", picture(number))[1].tobytes()
        length = b"Content-Length: %d\r\n" % len(jpeg) if with_length else b""
        parts.append(b"--frame\r\nContent-Type: image/jpeg\r\n" + length + b"\r\n" + jpeg + b"\r\n")
    path.write_bytes(b"".join(parts) + ending)
    return path


@pytest.mark.parametrize("with_length", [True, False])
@pytest.mark.parametrize("ending", [b"", b"--frame\r\n", b"--frame--\r\n", b"--frame--"])
def test_whole_multipart_mjpeg_is_not_damaged(tmp_path, ending, with_length):
    path = multipart(tmp_path / "a.mjpg", ending, with_length)
    got = read(path)
    assert (numbers_in(got.images), got.warnings) == ([0, 1, 2, 3], [])
    assert read(clips.cut(path, path.stat().st_size - 60)).damaged


def avi(path, frames, code, width):
    def chunk(kind, body):
        return kind + struct.pack("<I", len(body)) + body

    count, height, size = len(frames), frames.shape[1], frames[0].nbytes
    main = chunk(b"avih", struct.pack("<I12xI4xI4x2I16x", 20_000, count, 1, width, height))
    stream = chunk(b"strh", b"vids" + code + struct.pack("<12x2I4xI20x", 1, 50, count))
    layout = chunk(b"strf", struct.pack("<3I2H4sI16x", 40, width, height, 1, 8 * frames.itemsize, code, size))
    header = chunk(b"LIST", b"hdrl" + main + chunk(b"LIST", b"strl" + stream + layout))
    pictures = chunk(b"LIST", b"movi" + b"".join(chunk(b"00db", frame.tobytes()) for frame in frames))
    path.write_bytes(chunk(b"RIFF", b"AVI " + header + pictures))
    return path


@pytest.mark.parametrize(("width", "stored_width"), [(12, 12), (11, 11), (11, 12)])
def test_y16_keeps_its_counts_and_times(tmp_path, monkeypatch, width, stored_width):
    monkeypatch.setattr(seek, "NEAR_FRAMES", 0)
    frames = np.random.default_rng(0).integers(0, 1 << 16, (6, 7, stored_width), np.uint16)
    path = avi(tmp_path / "a.avi", frames, b"Y16 ", width)
    got = read(path)
    np.testing.assert_array_equal(got.images, frames[:, :, :width])
    assert (got.times[5], got.warnings) == (0.1, [])
    np.testing.assert_array_equal(read(path, frames=(4, None)).images, frames[4:, :, :width])


@pytest.mark.parametrize(("code", "cause"), [(b"BY8 ", "Bayer"), (b"RGGB", "Bayer"), (b"QWER", "no decoder.*QWER")])
def test_an_avi_without_a_decoder_is_refused_by_its_code(tmp_path, code, cause):
    with pytest.raises(SourceError, match=cause):
        read(avi(tmp_path / "a.avi", np.zeros((2, 8, 8), np.uint8), code, 8))


@pytest.mark.parametrize(
    ("name", "old", "new"), [("a.mov", b"jpeg", b"qwer"), ("a.mkv", b"V_MJPEG", b"V_QWERT")], ids=["mov", "mkv"]
)
def test_other_containers_name_their_unknown_codec(tmp_path, name, old, new):
    path = write(tmp_path / name, "mjpeg", "yuvj420p", count=2)
    path.write_bytes(path.read_bytes().replace(old, new).replace(b"\xff\xd8", b"\0\0"))
    with pytest.raises(SourceError, match=f"no decoder.*{new.decode()}"):
        read(path)


def tiled_heic(path):
    """A photo of two tiles side by side: items 1 and 2 share their bytes, and item 3 is the grid."""

    def box(kind, body):
        return (8 + len(body)).to_bytes(4) + kind + body

    def full_box(kind, layout, *values, rest=b"", version=0):
        return box(kind, struct.pack(">B3x" + layout, version, *values) + rest)

    with av.open(str(write(path.with_suffix(".mp4"), "libx265", count=5))) as video:
        parameters, tile = video.streams.video[0].codec_context.extradata, bytes(next(video.demux()))
    grid = struct.pack(">3xB2H", 1, 2 * clips.WIDTH, clips.HEIGHT)
    start = box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(b"mdat", tile + grid)
    tile_at = len(start) - len(tile + grid)
    items = [(1, b"hvc1", tile_at, len(tile)), (2, b"hvc1", tile_at, len(tile))]
    items.append((3, b"grid", tile_at + len(tile), len(grid)))
    places = b"".join(struct.pack(">H2xH2I", number, 1, at, size) for number, _, at, size in items)
    kinds = b"".join(full_box(b"infe", "H2x4sx", number, kind, version=2) for number, kind, _, _ in items)
    sizes = b"".join(full_box(b"ispe", "2I", columns * clips.WIDTH, clips.HEIGHT) for columns in (1, 2))
    uses = full_box(b"ipma", "I H3B H3B H2B", 3, 1, 2, 1, 2, 2, 2, 1, 2, 3, 1, 3)  # tiles use 1 and 2, the grid 3
    parts = [
        full_box(b"hdlr", "4x4s13x", b"pict"),
        full_box(b"pitm", "H", 3),
        full_box(b"iloc", "BxH", 0x44, 3, rest=places),
        full_box(b"iinf", "H", 3, rest=kinds),
        full_box(b"iref", "", rest=box(b"dimg", struct.pack(">4H", 3, 2, 1, 2))),
        box(b"iprp", box(b"ipco", box(b"hvcC", parameters) + sizes) + uses),
    ]
    path.write_bytes(start + full_box(b"meta", "", rest=b"".join(parts)))
    return path


def test_one_tile_does_not_pass_for_the_photo(tmp_path):
    with pytest.raises(SourceError, match="made of tiles"):
        read(tiled_heic(tmp_path / "a.heic"))
