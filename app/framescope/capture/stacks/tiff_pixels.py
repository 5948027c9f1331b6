"""One plane of a TIFF file, as upright counts or BGR."""

import mmap
from numbers import Integral
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFrame, TiffPage

from framescope.base.limits import MAX_PIXELS, MAX_SIDE, check_frame_size
from framescope.capture.stacks.stack import PlanePixels, StackFile
from framescope.capture.stacks.tiff_pieces import check_lengths, is_all_there
from framescope.capture.stacks.tiff_series import TiffSeries

Place = tuple[int | slice, ...]  # along each axis of a series

_PHOTOMETRIC, _ORIENTATION = 262, 274  # tags
_MOST_BYTES = 8 * MAX_PIXELS  # of a page or a tile, which is unpacked whole: the largest frame in 16-bit RGBA
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG, COMPRESSION.OJPEG)


def is_mosaic(page: TiffPage | TiffFrame) -> bool:
    return isinstance(page, TiffPage) and page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)


def is_colour(page: TiffPage) -> bool:
    return page.photometric not in _GREY and page.samplesperpixel >= 3


def alpha_samples(page: TiffPage) -> int:
    return sum(kind != EXTRASAMPLE.UNSPECIFIED for kind in page.extrasamples[: page.samplesperpixel - 1])


def check_page(source: StackFile, page: TiffPage) -> None:
    """tifffile passes a tag's value on as it is stored, which in a broken file may be text, a fraction or a list."""
    sides = (page.imagewidth, page.imagelength, page.tilewidth, page.tilelength, page.imagedepth, page.tiledepth)
    layout = (
        page.samplesperpixel,
        page.planarconfig,
        page.compression,
        *page.dataoffsets[:1],
        *page.databytecounts[:1],
    )
    if not all(isinstance(number, Integral) for number in (*sides, *layout)):
        raise source.broken("the size or layout of a page is broken")
    check_frame_size(page.imagewidth, page.imagelength, str(source.path))
    tile_size = page.tilewidth * page.tilelength * page.tiledepth * page.samplesperpixel
    most_bytes = max(page.size, tile_size) * (page.dtype.itemsize if page.dtype else 1)
    if most_bytes > _MOST_BYTES or max(page.tilewidth, page.tilelength) > MAX_SIDE:
        raise source.refused(f"a page or tile holds more than the largest frame size, {MAX_SIDE}×{MAX_SIDE}, in colour")


def looks_whole(series: TiffSeries, place: Place) -> bool:
    try:
        return series.pages is None or is_all_there(_page_at(series, place))
    except Exception:  # reading it will say why
        return False


def read_plane(source: StackFile, series: TiffSeries, place: Place) -> PlanePixels:
    page = series.keyframe
    check_page(source, page)
    if page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", f"number {page.compression}")
        raise source.refused(f"its TIFF compression, {name}, cannot be unpacked; save it with LZW or Deflate")
    if page.dtype is None:
        raise source.refused(f"its samples of {page.bitspersample} bits are of a kind that cannot be unpacked")
    number, split = _page_number(series, place), series.first_axis_in_page
    if series.pages is None:
        dtype = page.dtype.newbyteorder(page.parent.byteorder)
        values = source.read_array(page.dataoffsets[0] + number * page.nbytes, dtype, page.size)
    else:
        number_in_file = number  # until the page is found
        try:
            stored = _page_at(series, place)
            number_in_file = stored.treeindex[0]
            if not is_all_there(stored):
                raise ValueError("part of it is missing")
            if _needs_converting(page):
                if page.is_subifd:
                    raise NotImplementedError("a picture below its thumbnail, in colours other than RGB")
                return PlanePixels(_converted(source, stored))
            values = _values_of(series, number, stored)
        except NotImplementedError as error:
            raise source.refused(f"it is a kind of TIFF that cannot be unpacked ({error})") from None
        except Exception as error:  # each codec has errors of its own
            raise source.broken(f"page {number_in_file} does not unpack ({error})") from None
    pixels = values.reshape(series.shape[split:])[place[split:]]
    axes = [letter for letter, at in zip(series.axes, place, strict=True) if isinstance(at, slice)]
    pixels = pixels.transpose([axes.index(letter) for letter in "YXS" if letter in axes])
    pixels = pixels[..., 2::-1] if pixels.ndim == 3 else _grey(source, page, pixels)
    bits = page.bitspersample if page.dtype == np.uint16 else None
    return PlanePixels(_upright(pixels, page.tags.valueof(_ORIENTATION, 1)), bits)


def _page_number(series: TiffSeries, place: Place) -> int:
    number = 0
    for length, at in zip(series.shape[: series.first_axis_in_page], place, strict=False):
        assert isinstance(at, int)
        number = number * length + at
    return number


def _page_at(series: TiffSeries, place: Place) -> TiffPage | TiffFrame:
    number, pages = _page_number(series, place), series.pages or ()
    page = pages[number] if number < len(pages) else None
    if page is None:
        raise ValueError("it is missing, or lies in a file that is")
    return page


def _values_of(series: TiffSeries, number: int, page: TiffPage | TiffFrame) -> NDArray[Any]:
    """A page's values in a row. A volume's are kept, or it would be unpacked again for each of its planes."""
    if number in series.last_volume:
        return series.last_volume[number]
    series.last_volume.clear()
    if (page.size, page.dtype) != (series.keyframe.size, series.keyframe.dtype):
        raise ValueError("it differs from the first in size or depth")
    values = _unpack(page).reshape(page.size)
    if series.keyframe.is_volumetric:
        series.last_volume[number] = values
    return values


def _unpack(page: TiffPage | TiffFrame) -> NDArray[Any]:
    handle = page.parent.filehandle
    was_closed = handle.closed  # another file of the same OME series
    handle.open()
    try:
        values = page.asarray()
        check_lengths(page, values)
        return values
    finally:
        if was_closed:
            handle.close()


def _needs_converting(page: TiffPage) -> bool:
    """Whether its colours are CMYK, Lab or YCbCr. A JPEG decoder turns the last into RGB by itself."""
    if not is_colour(page) or page.photometric == PHOTOMETRIC.RGB:
        return False
    return page.photometric != PHOTOMETRIC.YCBCR or page.compression not in _JPEG


def _converted(source: StackFile, page: TiffPage | TiffFrame) -> NDArray[Any]:
    """8-bit BGR from libtiff, since tifffile converts no colours."""
    check_lengths(page)
    with mmap.mmap(source.file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return np.asarray(imagecodecs.tiff_decode(data, index=page.index, asrgb=True))[..., 2::-1]


def _grey(source: StackFile, page: TiffPage, pixels: NDArray[Any]) -> NDArray[Any]:
    """The stored counts. A microscope's palette, or its "zero is white", says only how they were shown."""
    tiff = page.parent
    if page.photometric == PHOTOMETRIC.MINISBLACK or tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk:
        return pixels
    if page.photometric == PHOTOMETRIC.PALETTE:
        if isinstance(page.colormap, np.ndarray) and (page.colormap[..., 1:] < page.colormap[..., :-1]).any():
            source.warn("has a palette; the stored numbers are analysed, so save a colour photo as RGB", "palette")
    elif page.photometric == PHOTOMETRIC.MINISWHITE and _PHOTOMETRIC in page.tags and pixels.dtype.kind in "bu":
        if pixels.dtype.kind == "b":
            return ~pixels
        source.warn('is marked "zero is white", so its stored counts are inverted', "inverted")
        return np.asarray((1 << page.bitspersample) - 1 - pixels)
    return pixels


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
