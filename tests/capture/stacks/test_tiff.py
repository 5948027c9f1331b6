"""TIFF: its layouts and compressions, and the stacks of ImageJ, OME, Zeiss and MetaMorph."""

import tracemalloc

import cv2
import numpy as np
import pytest
import tifffile

from framescope.capture.images import sequence
from framescope.capture.settings import SourceSettings
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.lab_files import behind_one_page, lsm, metamorph, spots, with_thumbnails, write_tiff
from tests.capture.reading import read

FRAMES = spots()
CHANNELS = np.stack([FRAMES, FRAMES // 2], axis=1)
SECOND = SourceSettings(channel=1)


def same(got, frames):
    np.testing.assert_array_equal(got.images, frames)
    return got


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": name} for name in ("lzw", "zlib", "packbits", "lzma", "zstd", "png", "jpeg2000")),
        {"compression": "lzw", "predictor": True, "rowsperstrip": 5},
        {"tile": (16, 16)},
        {"bigtiff": True, "byteorder": ">"},
        {"metadata": {}},
        {"metadata": {}, "truncate": True},
        {"volumetric": True, "tile": (2, 16, 16)},
    ],
    ids=str,
)
def test_every_layout_under_any_name(tmp_path, options):
    path = write_tiff(tmp_path / "a.dat", FRAMES, **options)
    assert same(read(path), FRAMES).warnings == []
    same(read(path, frames=(4, None)), FRAMES[4:])


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({}, 0), ({"planarconfig": "separate"}, 0), ({"compression": "jpeg"}, 3), ({"photometric": "separated"}, 1)],
    ids=str,
)
def test_colour(tmp_path, options, tolerance):
    rgb = spots(1, np.uint8)[0][..., None] // np.uint8([1, 2, 4])
    stored = rgb.transpose(2, 0, 1) if "planarconfig" in options else rgb
    stored = np.dstack([255 - rgb, 0 * rgb[..., 0]]) if "photometric" in options else stored
    got = read(write_tiff(tmp_path / "a.tif", stored, **{"photometric": "rgb"} | options))
    np.testing.assert_allclose(got.images[0], cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), atol=tolerance)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_opencv_does(tmp_path, orientation):
    path = write_tiff(tmp_path / "a.tif", spots(1, np.uint8)[0], extratags=[(274, "H", 1, orientation)])
    same(read(path), [cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)])


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "TCYX", "finterval": 250, "tunit": "ms"}},
        {"imagej": True, "metadata": {"axes": "TCYX", "finterval": 0.25}, "truncate": True, "byteorder": ">"},
        {"imagej": True, "metadata": {"axes": "TCYX", "finterval": 0.25}, "compression": "zlib"},
        {"ome": True, "metadata": {"axes": "TCYX", "TimeIncrement": 250, "TimeIncrementUnit": "ms"}},
        {"ome": True, "metadata": {"axes": "TCYX", "Plane": {"DeltaT": [7 + n / 8 for n in range(12)]}}},
    ],
    ids=["imagej", "one page", "deflated", "ome", "ome planes"],
)
def test_channels_are_chosen_and_the_stated_interval_is_used(tmp_path, options):
    path = write_tiff(tmp_path / "a.tif", CHANNELS, **options)
    (warning,) = same(read(path), FRAMES).warnings
    assert "2 channels" in warning
    got = same(read(path, source=SECOND, frames=(4, None)), FRAMES[4:] // 2)
    assert (got.times, got.warnings, got.info.frame_count) == ([1, 1.25], [], 6)
    with pytest.raises(SourceError, match="has channels 0 to 1"):
        read(path, source=SourceSettings(channel=2))


@pytest.mark.parametrize("ome", [False, True])
def test_channels_may_come_first_and_slices_are_named(tmp_path, ome):
    data = CHANNELS.reshape(3, 2, 2, 24, 32).transpose(2, 1, 0, 3, 4)
    got = same(
        read(write_tiff(tmp_path / "a.tif", data, ome=ome, metadata={"axes": "CZTYX"}), source=SECOND), FRAMES // 2
    )
    assert "3 times of 2 slices" in got.warnings[0]


def test_imagej_behind_one_page_whole_and_cut(tmp_path):
    path = behind_one_page(tmp_path / "a.tif", FRAMES, description="ImageJ=1.54f\nimages=6\n")
    assert same(read(path), FRAMES).warnings == []
    assert same(read(clips.cut(path, path.stat().st_size - 2000)), FRAMES[:4]).damaged


def test_metamorph(tmp_path):
    got = same(read(metamorph(tmp_path / "a.stk", FRAMES)), FRAMES)
    assert (got.times, got.warnings) == ([0, 0.4, 0.8, 1.2, 1.6, 2], [])


def test_zeiss_lsm(tmp_path):
    got = same(read(lsm(tmp_path / "a.lsm", CHANNELS[:, [0, 1, 0]]), source=SECOND), FRAMES // 2)
    assert (got.times[5], got.warnings) == (10, [])


def test_the_series_of_ome_are_tracks(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for frames in (FRAMES, FRAMES[:5] + 1):
            writer.write(frames, metadata={"axes": "TYX"})
    assert "source.track" in same(read(tmp_path / "a.ome.tif"), FRAMES).warnings[0]
    same(read(tmp_path / "a.ome.tif", source=SourceSettings(track=1)), FRAMES[:5] + 1)


def test_ome_in_several_files_gives_each_plane_once(tmp_path):
    parts = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="6"><UUID FileName="c{c}.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    pixels = 'DimensionOrder="XYTZC" Type="uint16" SizeX="32" SizeY="24" SizeZ="1" SizeC="2" SizeT="6"'
    for c in range(2):
        xml = f'<?xml version="1.0"?><OME UUID="urn:uuid:{c}"><Image><Pixels {pixels}>{parts}</Pixels></Image></OME>'
        write_tiff(tmp_path / f"c{c}.tif", CHANNELS[:, c], description=xml)
    assert same(read(tmp_path, source=SECOND), FRAMES // 2).warnings == []
    (tmp_path / "c1.tif").unlink()
    with pytest.raises(SourceError, match="missing"):
        read(tmp_path / "c0.tif", source=SECOND)


@pytest.mark.parametrize("photometric", ["palette", "miniswhite"])
def test_a_display_table_is_not_analysed(tmp_path, photometric):
    frames = spots(3, np.uint8)
    blue = np.uint16([0, 0, 257])[:, None] * np.arange(256, dtype=np.uint16) if photometric == "palette" else None
    description = "ImageJ=1.54f\nimages=3\n"
    path = write_tiff(tmp_path / "a.tif", frames, photometric=photometric, colormap=blue, description=description)
    assert same(read(path), frames).warnings == []


@pytest.mark.parametrize("metadata", [None, {}])
def test_thumbnails_are_skipped(tmp_path, metadata):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for frame in FRAMES:
            writer.write(frame[::4, ::4], subfiletype=1, metadata=metadata)
            writer.write(frame, metadata=metadata)
    assert same(read(tmp_path / "a.tif"), FRAMES).warnings == []
    same(read(tmp_path / "a.tif", frames=(5, None)), FRAMES[5:])


@pytest.mark.parametrize("fault", ["garbage", "no bytes"])
def test_a_page_that_does_not_unpack_is_damage(tmp_path, capfd, fault):
    frames = spots(dtype=np.uint8)
    path = write_tiff(tmp_path / "a.tif", frames, compression="zlib", rowsperstrip=12)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        page = tiff.pages[3]
        if fault == "no bytes":
            page.tags["StripByteCounts"].overwrite((page.databytecounts[0], 0))
    if fault == "garbage":
        clips.zero(path, page.dataoffsets[1] + 10, 40)
    got = same(read(path, fps=1), frames[[0, 1, 2, 4, 5]])
    assert (got.damaged, got.times, capfd.readouterr().err) == (True, [0, 1, 2, 4, 5], "")


@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [("Compression", 32809, "compression, THUNDERSCAN"), ("PhotometricInterpretation", 32803, "raw sensor")],
)
def test_refusals(tmp_path, tag, value, cause):
    with tifffile.TiffFile(write_tiff(tmp_path / "a.tif", FRAMES[0]), mode="r+") as tiff:
        tiff.pages[0].tags[tag].overwrite(value)
    with pytest.raises(SourceError, match=cause):
        read(tmp_path / "a.tif")


def test_a_folder_of_stacks_gives_every_page(tmp_path):
    for name, frames in (("left", FRAMES[:4]), ("right", FRAMES[4:])):
        write_tiff(tmp_path / f"{name}.tif", frames, imagej=True, metadata={"axes": "TYX", "finterval": 2})
    got = same(read(tmp_path), FRAMES)
    assert (got.times, got.info.frame_count, got.warnings) == ([0, 2, 4, 6, 8, 10], 6, [])
    assert [frame.file for frame in got.frames[3:5]] == ["left.tif", "right.tif"]
    same(read(tmp_path, frames=(5, None)), FRAMES[5:])


def test_a_long_stack_is_not_held_in_memory(tmp_path):
    layout = {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}
    stack = tifffile.memmap(tmp_path / "a.tif", shape=(400, 512, 512), dtype=np.uint8, **layout)
    stack[399] = 7
    stack.flush()
    tracemalloc.start()
    got = read(tmp_path / "a.tif", frames=(398, None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ([image.max() for image in got.images], got.numbers) == ([0, 7], [398, 399])
    assert peak < stack.nbytes / 4


def test_an_ome_file_that_lost_its_description_is_damaged(tmp_path):
    path = write_tiff(tmp_path / "a.tif", CHANNELS, ome=True, metadata={"axes": "TCYX"})
    assert read(clips.cut(path, path.stat().st_size - 100)).damaged


def test_images_with_thumbnails_are_a_sequence_timed_by_its_names(tmp_path):
    for second, frame in zip((0, 1, 5), FRAMES, strict=False):
        with tifffile.TiffWriter(tmp_path / f"20240131_12000{second}.tif") as writer:
            writer.write(frame, metadata=None)
            writer.write(frame[::4, ::4], subfiletype=1, metadata=None)
    assert same(read(tmp_path), FRAMES[:3]).times == [0, 1, 5]


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_far_seek_counts_no_thumbnail(tmp_path, monkeypatch, compression):
    monkeypatch.setattr(sequence, "NEAR_BYTES", 0)
    frames = spots(14)
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for number, frame in enumerate(frames):
            writer.write(frame, metadata=None, compression=compression)
            if number == 10:
                writer.write(frame[::4, ::4], subfiletype=1, metadata=None)
    assert same(read(tmp_path / "a.tif", frames=(12, None)), frames[12:]).warnings == []


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_that_are_all_marked_as_thumbnails_are_frames(tmp_path, metadata):
    same(read(write_tiff(tmp_path / "a.tif", FRAMES, subfiletype=1, metadata=metadata)), FRAMES)


@pytest.mark.parametrize("count", [1, 10])
def test_a_picture_below_its_thumbnail_is_read(tmp_path, count):
    assert same(read(with_thumbnails(tmp_path / "a.tif", spots(count))), spots(count)).warnings == []


def test_ome_that_names_no_pages_keeps_its_channels_and_times(tmp_path):
    pixels = 'DimensionOrder="XYCZT" SizeX="32" SizeY="24" SizeZ="1" SizeC="2" SizeT="6" TimeIncrement="2"'
    xml = f'<?xml version="1.0"?><OME><Image><Pixels Type="uint16" {pixels}/></Image></OME>'
    got = same(read(write_tiff(tmp_path / "a.tif", CHANNELS, description=xml), source=SECOND), FRAMES // 2)
    assert (got.times, got.warnings) == ([0, 2, 4, 6, 8, 10], [])


def test_values_that_differ_from_what_the_writer_meant_are_named(tmp_path):
    signed = write_tiff(tmp_path / "a.tif", FRAMES, description="ImageJ=1.54f\nimages=6\ncf=0\nc0=-32768.0\nc1=1.0\n")
    assert "32,768 added" in same(read(signed), FRAMES).warnings[0]
    inverted = write_tiff(tmp_path / "b.tif", FRAMES, photometric="miniswhite")
    assert "inverted" in same(read(inverted), ~FRAMES).warnings[0]


def test_series_of_stacks_side_by_side_are_named(tmp_path):
    for name in ("t0_ch0", "t0_ch1", "t1_ch0", "t1_ch1"):
        write_tiff(tmp_path / f"{name}.tif", FRAMES[:2])
    got = read(tmp_path)
    assert (len(got.images), "2 series of stacks" in got.warnings[0]) == (8, True)


def described(path, old, new):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["ImageDescription"].overwrite(tiff.pages.first.description.replace(old, new))
    return path


@pytest.mark.parametrize("interval", [1e-300, 1e30, 10**400])
def test_an_interval_that_cannot_be_true_is_not_used(tmp_path, interval):
    got = read(write_tiff(tmp_path / "a.tif", FRAMES, description=f"ImageJ=1\nimages=6\nfinterval={interval}\n"), fps=1)
    assert (got.times, "cannot be true" in got.warnings[0]) == ([0, 1, 2, 3, 4, 5], True)


@pytest.mark.parametrize(
    ("options", "old", "new", "warning"),
    [
        ({"metadata": {}}, "[3, 2,", "[3, 1e308,", "not whole numbers"),
        ({"metadata": {}, "truncate": True}, "[3, 2,", f"[3, {2**40},", "ends early"),
        ({"ome": True, "metadata": {"axes": "TZYX"}}, 'SizeT="3"', f'SizeT="{2**40}"', "more than 5,000,000 pages"),
        ({"ome": True, "metadata": {"axes": "TZYX"}}, 'SizeX="32"', f'SizeX="{2**32}"', "more than 5,000,000 pages"),
        ({"imagej": True, "metadata": {"axes": "TZYX"}}, "slices=2", "slices=x", "not whole numbers"),
        ({"imagej": True, "metadata": {"axes": "TZYX"}}, "slices=2", f"slices={'9' * 1000}x", "a thousand digits"),
    ],
)
def test_a_description_that_promises_too_much(tmp_path, options, old, new, warning):
    path = described(write_tiff(tmp_path / "a.tif", FRAMES.reshape(3, 2, 24, 32), **options), old, new)
    assert warning in same(read(path), FRAMES).warnings[0]


def test_more_slices_than_a_float_can_hold_are_cut_to_those_that_are_there(tmp_path):
    got = read(behind_one_page(tmp_path / "a.tif", FRAMES, description=f"ImageJ=1\nimages=0\nslices={10**400}\n"))
    assert (same(got, FRAMES).damaged, got.info.frame_count) == (True, 6)


def test_an_order_of_axes_that_names_x_twice_still_gives_the_pages(tmp_path):
    pixels = '<Pixels DimensionOrder="XXYCZT" SizeZ="1" SizeC="1" SizeT="6"/>'
    xml = f'<?xml version="1.0"?><OME><Image>{pixels}</Image></OME>'
    same(read(write_tiff(tmp_path / "a.tif", FRAMES, description=xml)), FRAMES)


@pytest.mark.parametrize(
    ("tag", "value", "dtype"),
    [("Compression", (), "H"), ("SamplesPerPixel", (), "H"), ("StripOffsets", 0.5, "f")],
)
def test_a_tag_of_the_wrong_type_is_refused(tmp_path, tag, value, dtype):
    path = behind_one_page(tmp_path / "a.tif", FRAMES, description="ImageJ=1\nimages=6\n")
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[tag].overwrite(value, dtype=dtype)
    with pytest.raises(SourceError, match="broken"):
        read(path)


def test_a_tile_wider_than_the_largest_frame_is_refused(tmp_path):
    with tifffile.TiffFile(write_tiff(tmp_path / "a.tif", FRAMES[0], tile=(32, 32)), mode="r+") as tiff:
        tiff.pages.first.tags["TileWidth"].overwrite(2**24)
    with pytest.raises(SourceError, match="largest frame size"):
        read(tmp_path / "a.tif")


def test_a_palette_that_is_no_table_is_passed_over(tmp_path):
    frame, ramp = spots(dtype=np.uint8)[0], np.tile(np.arange(256, dtype=np.uint16), (3, 1))
    path = write_tiff(tmp_path / "a.tif", frame, photometric="palette", colormap=ramp)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["ColorMap"].overwrite("no table", dtype="s")
    same(read(path), [frame])


def test_a_page_of_another_depth_than_its_stack_is_damage(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for number, frame in enumerate(FRAMES):
            description = None if number else "ImageJ=1\nimages=6\n"
            tiff.write(frame.astype(np.uint8) if number == 3 else frame, description=description, metadata=None)
    assert same(read(tmp_path / "a.tif"), FRAMES[[0, 1, 2, 4, 5]]).damaged


def test_a_later_page_that_is_too_large_is_not_unpacked(tmp_path):
    path = write_tiff(tmp_path / "a.tif", FRAMES, imagej=True, metadata={"axes": "TYX"}, compression="zlib")
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[3].aspage().tags["ImageWidth"].overwrite(2**31)
    got = same(read(path), FRAMES[[0, 1, 2, 4, 5]])
    assert "differs from the first in size or depth" in got.warnings[0]


def test_a_volume_is_unpacked_once_for_all_its_planes(tmp_path, monkeypatch):
    path = write_tiff(tmp_path / "a.tif", FRAMES, volumetric=True, tile=(2, 16, 16), compression="zlib")
    unpacked, unpack = [], tifffile.TiffPage.asarray
    monkeypatch.setattr(tifffile.TiffPage, "asarray", lambda page: unpacked.append(page) or unpack(page))
    assert (same(read(path), FRAMES).info.frame_count, len(unpacked)) == (6, 1)


def test_a_long_row_of_missing_planes_ends_its_file(tmp_path):
    path = write_tiff(tmp_path / "a.tif", FRAMES, ome=True, metadata={"axes": "TYX"})
    got = same(read(described(path, 'SizeT="6"', 'SizeT="5000"')), FRAMES)
    assert "1,000 planes in a row" in got.warnings[0]


def test_a_picture_that_is_lost_below_its_thumbnail_is_damage(tmp_path):
    path = with_thumbnails(tmp_path / "a.tif", FRAMES)
    with tifffile.TiffFile(path) as tiff:
        (last_picture,) = tiff.pages[-1].subifds
    assert same(read(clips.cut(path, last_picture)), FRAMES[:5]).damaged
