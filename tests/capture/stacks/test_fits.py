"""FITS images, cubes, extensions and folders."""

import gzip
import sys

import numpy as np
import pytest

from framescope.capture.settings import SourceSettings
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.lab_files import spots
from tests.capture.reading import read

fits = pytest.importorskip("astropy.io.fits")
pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
FRAMES = spots() // 2


def write(path, data, *more, **cards):
    header = fits.Header({key.replace("_", "-"): value for key, value in cards.items()})
    fits.HDUList([fits.PrimaryHDU(None if data is None else data.copy(), header), *more]).writeto(path, overwrite=True)
    return path


@pytest.mark.parametrize("name", ["a.fits", "a.dat", "a.fits.gz"])
@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.int32, np.float32])
def test_a_cube_keeps_its_counts_and_times(tmp_path, dtype, name):
    path = write(tmp_path / name, FRAMES.astype(dtype), CTYPE3="TIME", CDELT3=20, CUNIT3="ms")
    got = read(path, frames=(3, None))
    np.testing.assert_array_equal(got.images, FRAMES[3:])
    assert (got.times, got.warnings) == ([0.06, 0.08, 0.1], [])


def test_a_compressed_cube(tmp_path):
    got = read(write(tmp_path / "a.fits.fz", None, fits.CompImageHDU(FRAMES)))
    np.testing.assert_array_equal(got.images, FRAMES)
    assert got.warnings == []


def test_extensions_are_frames_or_channels_by_their_names(tmp_path):
    parts = []
    for second, frame in zip((0, 1, 3), FRAMES, strict=False):
        date = fits.Header({"DATE-OBS": f"2024-01-31T12:00:0{second}.5"})
        parts += [fits.ImageHDU(frame, date, "SCI"), fits.ImageHDU(frame + 1, date, "ERR")]
    got = read(write(tmp_path / "a.fits", None, *parts))
    np.testing.assert_array_equal(got.images, FRAMES[:3])
    assert (got.times, "2 channels (SCI, ERR)" in got.warnings[0]) == ([0, 1, 3], True)
    np.testing.assert_array_equal(read(tmp_path / "a.fits", source=SourceSettings(channel=1)).images, FRAMES[:3] + 1)


def test_a_fourth_axis_holds_channels(tmp_path):
    path = write(tmp_path / "a.fits", np.stack([FRAMES, FRAMES + 1], axis=1))
    np.testing.assert_array_equal(read(path, source=SourceSettings(channel=1)).images, FRAMES + 1)


def test_a_folder_is_timed_by_its_dates(tmp_path):
    for number, clock in enumerate(["01-31T23:59:58.25", "01-31T23:59:59", "02-01T00:00:03"]):
        write(tmp_path / f"light{number}.fit", FRAMES[number], DATE_OBS=f"2024-{clock}")
    got = read(tmp_path)
    np.testing.assert_array_equal(got.images, FRAMES[:3])
    assert (got.times, got.warnings) == ([0, 0.75, 4.75], [])


def test_a_cut_file_is_damaged(tmp_path):
    got = read(clips.cut(write(tmp_path / "a.fits", FRAMES), 2880 + 3 * FRAMES[0].nbytes))
    np.testing.assert_array_equal(got.images, FRAMES[:3])
    assert got.damaged
    got = read(clips.cut(write(tmp_path / "a.fits", FRAMES[0], fits.ImageHDU(FRAMES[1])), 2 * 2880 + 400))
    assert (len(got.images), got.damaged) == (1, True)


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(SourceError, match="no image"):
        read(write(tmp_path / "a.fits", np.zeros(9)))
    with pytest.raises(SourceError, match="ends early, before any image"):
        read(clips.cut(write(tmp_path / "a.fits", None, fits.CompImageHDU(FRAMES)), 2 * 2880 + 8))
    with pytest.raises(SourceError, match="largest frame size"):
        read(write(tmp_path / "a.fits", np.zeros((1, 20_000), np.uint8)))
    monkeypatch.setitem(sys.modules, "astropy.io", None)
    with pytest.raises(SourceError, match=r"framescope\[fits\]"):
        read(tmp_path / "a.fits")


@pytest.mark.parametrize(("key", "day"), [("MJD-OBS", 60340), ("MJD", 60340), ("JD", 2460340)])
def test_julian_dates_give_times(tmp_path, key, day):
    parts = [fits.ImageHDU(FRAMES[0], fits.Header({key: day + part})) for part in (0, 0.001, 0.003)]
    assert read(write(tmp_path / "a.fits", None, *parts)).times == pytest.approx([0, 86.4, 259.2])


def test_an_unfilled_last_block_is_not_called_truncated(tmp_path, framescope):
    path = write(tmp_path / "a.fits", FRAMES)
    path.write_bytes(path.read_bytes()[: 2880 + FRAMES.nbytes])
    said = framescope("record", path, "--only", "minmax", "--device", "reference").stderr
    assert "truncated" not in said
    assert "damaged" not in said


def with_card(path, key, value):
    """Changes a card's value in its last header, to what astropy would not write."""
    data = path.read_bytes()
    place = data.rindex(f"{key:8}=".encode())
    path.write_bytes(data[:place] + f"{key:8}= {value:>20}".ljust(80).encode() + data[place + 80 :])
    return path


@pytest.mark.parametrize(("key", "value"), [("NAXIS", 2**31), ("NAXIS3", 0.5), ("NAXIS1", "'x'"), ("PCOUNT", -9999)])
def test_a_count_that_would_hang_astropy_is_refused(tmp_path, key, value):
    with pytest.raises(SourceError, match=f"{key} is {value}"):
        read(with_card(write(tmp_path / "a.fits", None, fits.ImageHDU(FRAMES)), key, value))


def test_a_compressed_image_with_more_tiles_than_the_file_holds_is_damage(tmp_path):
    path = write(tmp_path / "a.fits", None, *(fits.CompImageHDU(frame) for frame in FRAMES[:2]))
    got = read(with_card(path, "NAXIS2", 2**40))
    np.testing.assert_array_equal(got.images, FRAMES[:1])
    assert (got.damaged, got.info.frame_count) == (True, 1)


def test_a_count_that_is_given_twice_must_be_the_same(tmp_path):
    path = write(tmp_path / "a.fits", FRAMES, SECOND=6)
    path.write_bytes(path.read_bytes().replace(b"SECOND  =", b"NAXIS3  ="))
    np.testing.assert_array_equal(read(path).images, FRAMES)
    with pytest.raises(SourceError, match="NAXIS3 is both 6 and 9000"):
        read(with_card(path, "NAXIS3", 9000))


@pytest.mark.parametrize("key", ["EXTNAME", "CTYPE3"])
def test_a_card_that_cannot_be_parsed_is_passed_over(tmp_path, key):
    path = with_card(write(tmp_path / "a.fits", FRAMES, **{key: "TIME"}), key, "' x")
    np.testing.assert_array_equal(read(path).images, FRAMES)


def test_a_gzipped_file_is_held_to_its_length(tmp_path):
    cube = with_card(write(tmp_path / "a.fits", FRAMES), "NAXIS3", 2**40).read_bytes()
    noise = np.random.default_rng(0).integers(0, 30_000, FRAMES[0].shape, np.int16)
    parts = write(tmp_path / "a.fits", FRAMES[0], fits.ImageHDU(noise)).read_bytes()
    for data, count in ((gzip.compress(cube), 7), (gzip.compress(parts)[:-200], 1)):
        (tmp_path / "a.fits.gz").write_bytes(data)
        got = read(tmp_path / "a.fits.gz")
        assert (len(got.images), got.damaged) == (count, True)
