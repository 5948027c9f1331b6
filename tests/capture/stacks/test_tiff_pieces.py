"""A strip or tile that holds too few pixels is damage, whichever tifffile reads it."""

import itertools

import numpy as np
import pytest
import tifffile

from framescope.errors import SourceError
from tests.capture.lab_files import write_tiff
from tests.capture.reading import read

NOISE = np.random.default_rng(0).integers(1, 255, (3, 40, 50, 4), np.uint8)
GREY = NOISE[..., 0]
LAYOUTS = [{"rowsperstrip": 16}, {"tile": (32, 32)}]
CODINGS = [
    {},
    {"compression": "lzw"},
    {"compression": "lzw", "predictor": True},
    {"compression": "packbits"},
    {"compression": "zlib"},
    {"compression": "jpeg"},
    {"compression": "lzw", "extratags": [(42113, "s", 0, "7", False)]},  # GDAL's value for missing data
]
EVERY_FORM = [layout | coding for layout, coding in itertools.product(LAYOUTS, CODINGS)]


def shortened(path, page, piece, by):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tags = tiff.pages[page].tags
        counts = tags.get("TileByteCounts") or tags["StripByteCounts"]
        counts.overwrite([count - by * (index == piece) for index, count in enumerate(counts.value)])
    return path


@pytest.mark.parametrize("options", EVERY_FORM, ids=str)
def test_a_short_piece_is_refused(tmp_path, options):
    path = shortened(write_tiff(tmp_path / "a.tif", GREY[0], **options), page=0, piece=0, by=5)
    with pytest.raises(SourceError, match="page 0 does not unpack"):
        read(path)


def test_a_short_piece_in_a_stack_loses_only_its_frame(tmp_path):
    for frame in GREY:
        write_tiff(tmp_path / "a.tif", frame, rowsperstrip=16, append=True)
    got = read(shortened(tmp_path / "a.tif", page=1, piece=2, by=1))
    np.testing.assert_array_equal(got.images, GREY[::2])
    assert got.damaged
    assert "page 1 does not unpack" in got.warnings[0]


def test_a_tile_that_lacks_its_last_layer_is_refused(tmp_path):
    path = write_tiff(tmp_path / "a.tif", GREY[:2, :8], volumetric=True, tile=(2, 16, 16))
    with pytest.raises(SourceError, match="page 0 does not unpack"):
        read(shortened(path, page=0, piece=0, by=200))


@pytest.mark.parametrize("photometric", ["rgb", "separated"])
def test_a_short_piece_in_colour_is_refused(tmp_path, photometric):
    path = write_tiff(tmp_path / "a.tif", NOISE[0], photometric=photometric, compression="lzw", rowsperstrip=16)
    assert len(read(path).images) == 1
    with pytest.raises(SourceError, match="page 0 does not unpack"):
        read(shortened(path, page=0, piece=2, by=9))


@pytest.mark.parametrize("options", EVERY_FORM, ids=str)
def test_a_black_picture_is_not_taken_for_filling(tmp_path, options):
    got = read(write_tiff(tmp_path / "a.tif", np.zeros_like(GREY), **options))
    assert (len(got.images), np.max(got.images), got.warnings) == (3, 0, [])


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((40, 51), bool, {"rowsperstrip": 16}),
        ((40, 51), np.float32, {"compression": "zlib", "predictor": True, "rowsperstrip": 16}),
        ((3, 40, 51), np.uint16, {"compression": "lzw", "photometric": "rgb", "planarconfig": "separate"}),
        ((5, 40, 51), np.uint8, {"compression": "lzw", "volumetric": True, "tile": (2, 16, 16)}),
    ],
    ids=str,
)
def test_other_kinds_of_sample_are_measured_rightly(tmp_path, shape, dtype, options):
    assert not read(write_tiff(tmp_path / "a.tif", np.zeros(shape, dtype), **options)).damaged
