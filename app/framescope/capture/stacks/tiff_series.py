"""What the pages of a TIFF file mean, where ImageJ, OME, Zeiss, MetaMorph or another writer has described them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any
from xml.etree import ElementTree

from numpy.typing import NDArray
from tifffile import TiffFile, TiffFrame, TiffPage, TiffPageSeries

from framescope.capture.stacks.stack import ENDS_EARLY, StackFile
from framescope.errors import SourceError

# The writers whose descriptions tifffile knows. Those of slide scanners tell the slide from its label and thumbnails.
_DESCRIBED = ("shaped", "lsm", "mmstack", "ome", "ndtiff", "fluoview", "stk", "sis", "scanimage")
_SLIDES = ("svs", "scn", "qpi", "ndpi", "bif", "philips")
_BESIDE_A_SLIDE = ("thumbnail", "label", "macro", "overview")
_MOST_PAGES = 5_000_000  # in one description. tifffile makes a list of them, whether they exist or not
_TOO_MANY_PAGES = f"it states more than {_MOST_PAGES:,} pages"


@dataclass(frozen=True)
class TiffSeries:
    """An array with a letter for each axis, cut into pages along its first axes."""

    keyframe: TiffPage  # the page whose size and format all share
    axes: str  # T is time, Z depth, C channels, Y rows, X columns, and S the samples of a pixel
    shape: tuple[int, ...]
    pages: Sequence[TiffPage | TiffFrame | None] | None  # None if the planes lie in a row behind the keyframe's own
    image: int = 0  # its place among the series of the file
    last_volume: dict[int, NDArray[Any]] = field(default_factory=dict)  # one page of many planes, by its number

    def length(self, letter: str) -> int:
        return self.shape[self.axes.index(letter)] if letter in self.axes else 1

    @cached_property
    def first_axis_in_page(self) -> int:
        sizes = [math.prod(self.shape[axis:]) for axis in range(len(self.shape))]
        return sizes.index(self.keyframe.size)


def series_of_page(page: TiffPage) -> TiffSeries:
    if not page.size:
        raise ValueError("it has no size")
    return _series(page, page.axes, page.shape, (page,))


def described_series(source: StackFile, tiff: TiffFile) -> list[TiffSeries]:
    """The series that the file describes, without thumbnails and smaller copies. Empty for a plain row of pages."""
    try:
        kinds = [kind for kind in (*_DESCRIBED, *_SLIDES) if getattr(tiff, f"is_{kind}")]
        if tiff.is_ome and _pages_stated_by_ome(tiff.ome_metadata or "", tiff.pages.first.size) > _MOST_PAGES:
            raise ValueError(_TOO_MANY_PAGES)
        if tiff.is_imagej and re.search(r"\d{1000}", tiff.pages.first.description):  # tifffile can take minutes over it
            raise ValueError("it holds a number of a thousand digits")
        found = tiff.series if kinds else []
        if found and found[0].kind not in ("imagej", "generic", "uniform"):
            if found[0].kind == "ome":
                _warn_of_unlisted_pages(source, tiff)
            wanted = [place for place, each in enumerate(found) if not _is_beside(each)] or range(len(found))
            return [_from_tifffile(source, tiff, found[place], place) for place in wanted]
        if tiff.is_ome and (series := _from_ome_sizes(tiff)):
            return [series]
        if tiff.is_imagej:
            return [_from_imagej(source, tiff)]
        if not kinds or len(tiff.pages) == 1:
            return []
        fault = "it does not fit the pages"
    except SourceError:
        raise
    except Exception as error:  # tifffile lets many kinds out of a broken description
        fault = str(error)
    source.warn(f"has a description that cannot be used ({fault}), so each page is read as a frame", "description")
    return []


def _pages_stated_by_ome(xml: str, page_size: int) -> int:
    """An upper bound on the pages. The text is searched, since parsing a long description again would be slow."""
    in_all = 0
    for attributes in re.findall(r"<(?:\w+:)?Pixels\s([^<>]*)", xml):
        planes, pixels = (
            math.prod(map(int, re.findall(rf"""\bSize[{axes}]\s*=\s*["'](\d+)""", attributes)))
            for axes in ("ZCT", "XY")
        )
        in_all += planes * max(pixels // page_size, 1)  # tifffile takes a plane too large for its page to be several
    return max([in_all, *map(int, re.findall(r"""(?:PlaneCount|NumPlanes)\s*=\s*["'](\d+)""", xml))])


def _is_beside(series: TiffPageSeries) -> bool:
    return series.keyframe.is_reduced or series.name.lower().removesuffix(" image") in _BESIDE_A_SLIDE


def _series(
    keyframe: TiffPage,
    axes: str,
    shape: Sequence[int],
    pages: Sequence[TiffPage | TiffFrame | None] | None,
    image: int = 0,
) -> TiffSeries:
    """Axes of length 1 are dropped. Where those within a page are no picture's, as in a line scan, the page's serve."""
    kept = [(letter, length) for letter, length in zip(axes, shape, strict=True) if length > 1 or letter in "YX"]
    series = TiffSeries(keyframe, "".join(axis[0] for axis in kept), tuple(axis[1] for axis in kept), pages, image)
    split = series.first_axis_in_page
    if pages is not None and math.prod(series.shape[:split]) > _MOST_PAGES:
        raise ValueError(_TOO_MANY_PAGES)
    of_a_picture = sorted(letter for letter in series.axes if letter in "SXY")
    if "".join(of_a_picture) in ("XY", "SXY") and set(of_a_picture).isdisjoint(series.axes[:split]):
        return series
    outer = series.axes[:split].translate(str.maketrans("YXS", "QQC"))
    return TiffSeries(keyframe, outer + keyframe.axes, series.shape[:split] + keyframe.shape, pages, image)


def _from_tifffile(source: StackFile, tiff: TiffFile, found: TiffPageSeries, image: int) -> TiffSeries:
    if not all(isinstance(length, Integral) and length > 0 for length in found.shape):
        raise ValueError("its sizes are not whole numbers above 0")
    page, planes = found.keyframe, found.size // found.keyframe.size
    if planes > 1 and (found.is_truncated or (found.kind == "shaped" and found.dataoffset is not None)):
        return _behind_one_page(source, page, found.axes, found.shape)
    pages, axes, shape = list(found), found.axes, found.shape
    if found.kind == "lsm":
        if not tiff.pages.get(1, aspage=True).aspage().is_reduced:
            pages = list(tiff.pages)  # tifffile takes every other page for a thumbnail
        if len(pages) > planes:  # the kind of scan that it states has no axis for them
            axes, shape = ("Q" if "T" in axes else "T") + axes, (math.ceil(len(pages) / planes), *shape)
    return _series(page, axes, shape, pages, image)


def _warn_of_unlisted_pages(source: StackFile, tiff: TiffFile) -> None:
    listed = sum(page is not None and page.parent is tiff for series in tiff.series for page in series)
    if listed < len(tiff.pages) and tiff.pages.get(-1, aspage=True).shape == tiff.pages.first.shape:
        source.warn(f"has {len(tiff.pages)} pages, but only the {listed} that it describes are read", "unlisted")


def _from_ome_sizes(tiff: TiffFile) -> TiffSeries | None:
    """The series of an OME description that names no pages, which tifffile ignores, if its sizes fit the pages."""
    images = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")
    if len(images) != 1 or images[0].find("{*}TiffData") is not None:
        return None
    axes = images[0].get("DimensionOrder", "XYCZT").removeprefix("XY")[::-1]
    lengths = [int(images[0].get(f"Size{letter}", 1)) for letter in axes]
    if math.prod(lengths) != len(tiff.pages):
        return None
    page = tiff.pages.first
    tiff.pages.useframes = False
    return _series(page, axes + page.axes, (*lengths, *page.shape), tiff.pages)


def _from_imagej(source: StackFile, tiff: TiffFile) -> TiffSeries:
    """The series that ImageJ describes. tifffile gives one plane of a cut stack, or of one that states only a count."""
    page, stated = tiff.pages.first, tiff.imagej_metadata or {}
    if stated.get("c0") == -32768 and stated.get("c1") == 1:
        source.warn("holds signed values; they are analysed as ImageJ stored them, with 32,768 added", "signed")
    lengths = {"C": stated.get("channels", 1), "Z": stated.get("slices", 1), "T": stated.get("frames", 1)}
    if not all(isinstance(length, int) for length in (*lengths.values(), stated.get("images", 1))):
        raise ValueError("its sizes are not whole numbers")
    images = max(stated.get("images", math.prod(lengths.values())), 1)
    if 1 < page.samplesperpixel == lengths["C"] and len(tiff.pages) == lengths["Z"] * lengths["T"]:
        lengths["C"], images = 1, len(tiff.pages)  # the channels are the samples of each page
    if min(lengths.values()) < 1 or (images > 1 and images % math.prod(lengths.values())):
        raise ValueError("its channels, slices and frames do not make up its images")
    if len(tiff.pages) > images:
        if len(tiff.pages) % math.prod(lengths.values()) or tiff.pages.get(-1, aspage=True).shape != page.shape:
            raise ValueError("it has more pages than it states")
        images = len(tiff.pages)
    lengths["T"] = (images - 1) // (lengths["C"] * lengths["Z"]) + 1
    order = str(stated.get("order", "")).upper()
    axes = order[::-1] if sorted(order) == sorted("CZT") else "TZC"
    shape = (*(lengths[letter] for letter in axes), *page.shape)
    if page.is_final and _lie_in_a_row(tiff):
        return _behind_one_page(source, page, axes + page.axes, shape)
    if len(tiff.pages) < images:
        source.warn_of_damage(f"{ENDS_EARLY}, after {len(tiff.pages)} of {images} pages")
        shape = _cut(shape, len(tiff.pages) * page.size)
    tiff.pages.useframes = False
    return _series(page, axes + page.axes, shape, tiff.pages)


def _lie_in_a_row(tiff: TiffFile) -> bool:
    """Whether the planes follow one another, as ImageJ writes them. Their pages, which may be lost, are then unused."""
    first, last = tiff.pages.first, len(tiff.pages) - 1
    start = first.dataoffsets[0]
    return all(tiff.pages[number].dataoffsets[0] == start + number * first.nbytes for number in (min(last, 1), last))


def _behind_one_page(source: StackFile, page: TiffPage, axes: str, shape: Sequence[int]) -> TiffSeries:
    """The layout of MetaMorph, and of ImageJ above 4 GB: one page, whose pixels the other planes follow."""
    if not page.is_final:
        raise source.refused("its planes are compressed behind one page; save it uncompressed, or as OME-TIFF")
    start = page.dataoffsets[0]
    end = page.offset if page.offset > start else source.size
    held, stated = (end - start) // page.nbytes, math.prod(shape) // page.size
    if held < stated:
        source.warn_of_damage(f"{ENDS_EARLY}, after {held} of {stated} planes")
        shape = _cut(shape, max(held, 1) * page.size)
    return _series(page, axes, shape, None)


def _cut(shape: Sequence[int], size: int) -> tuple[int, ...]:
    """The shape with its first axes shortened, so that it just covers `size` values."""
    return tuple(min(length, (size - 1) // math.prod(shape[axis + 1 :]) + 1) for axis, length in enumerate(shape))
