"""TIFF: its tags, and the descriptions of ImageJ, OME, tifffile, Zeiss and MetaMorph."""

import functools
import re
from typing import NamedTuple

import numpy as np
import tifffile

from tests.capture.lab_files import behind_one_page, lsm, metamorph, spots, with_thumbnails, write_tiff
from tests.fuzz.mutate import NUMBERS, mutate_bytes
from tests.fuzz.sources import read_any_way, read_changed
from tests.fuzz.stacks import BYTES, COLOUR, FRAMES

CHANNELS = np.stack([FRAMES, FRAMES // 2], axis=1)
OME = {"ome": True, "metadata": {"axes": "TCYX", "UUID": "urn:uuid:1", "TimeIncrement": 2}}
OME_PLANES = {"ome": True, "metadata": OME["metadata"] | {"Plane": {"DeltaT": list(range(8))}}}
OME_SIZES = '<OME><Image><Pixels DimensionOrder="XYCZT" SizeZ="1" SizeC="2" SizeT="4" TimeIncrement="2"/></Image></OME>'
IMAGEJ = {"imagej": True, "metadata": {"axes": "TCYX", "finterval": 250, "tunit": "ms", "fps": 7}}
RAMP = np.tile(np.arange(256, dtype=np.uint16), (3, 1))
WORDS = [*map(str, NUMBERS), "nan", "inf", "", "x", "true", "[]", "[2, 2, 8, 12]", "XYTCZ", "RYX", "ZTYX", "ns"]


WRITERS = [
    lambda path: write_tiff(path, FRAMES),
    lambda path: write_tiff(path, spots(10, np.uint8, 8, 12), compression="lzw", predictor=True, rowsperstrip=3),
    lambda path: write_tiff(path, FRAMES, tile=(16, 16), bigtiff=True, byteorder=">", compression="zlib"),
    lambda path: write_tiff(path, FRAMES, volumetric=True, tile=(2, 16, 16)),
    lambda path: write_tiff(path, COLOUR, photometric="rgb", extratags=[(274, "H", 1, 6)]),
    lambda path: write_tiff(path, BYTES.transpose(1, 2, 0), photometric="separated"),
    lambda path: write_tiff(path, BYTES[:3].transpose(1, 2, 0), photometric="rgb", compression="jpeg"),
    lambda path: write_tiff(path, BYTES[:2].transpose(1, 2, 0), extrasamples=["unassalpha"]),
    lambda path: write_tiff(path, BYTES[0], photometric="palette", colormap=RAMP),
    lambda path: write_tiff(path, FRAMES[0], photometric="miniswhite"),
    lambda path: write_tiff(path, CHANNELS, metadata={"axes": "TCYX"}),
    lambda path: write_tiff(path, CHANNELS, metadata={"axes": "RTYX"}, truncate=True),
    lambda path: write_tiff(path, CHANNELS, **IMAGEJ),
    lambda path: write_tiff(path, CHANNELS, **IMAGEJ, compression="zlib"),
    lambda path: behind_one_page(path, FRAMES, description="ImageJ=1.54f\nimages=4\nslices=2\nframes=2\n"),
    lambda path: write_tiff(path, CHANNELS, **OME),
    lambda path: write_tiff(path, CHANNELS, **OME_PLANES),
    lambda path: write_tiff(path, CHANNELS, description=f'<?xml version="1.0"?>{OME_SIZES}'),
    lambda path: metamorph(path, FRAMES),
    lambda path: lsm(path, CHANNELS[:, [0, 1, 0]]),
    lambda path: with_thumbnails(path, FRAMES),
]


class Sample(NamedTuple):
    data: bytes
    places: list[int]  # of the tags' fields and values
    description: bytes


@functools.cache
def sample_of(writer, folder):
    path, places = writer(folder / "sample.tif"), [4]
    with tifffile.TiffFile(path, is_lsm=False) as file:
        pages = [page.aspage() for page in file.pages]
        for page in (pages[0], pages[0], pages[len(pages) // 2], pages[-1]):
            for tag in page.tags:
                places += [tag.offset, tag.offset + 2, tag.offset + 4, tag.offset + 8, *[tag.valueoffset] * 3]
                if tag.name in ("CZ_LSMINFO", "UIC2tag"):
                    places += range(tag.valueoffset, tag.valueoffset + min(tag.valuebytecount, 140), 4)
            places += [page.offset, tag.offset + file.tiff.tagsize]  # the number of tags, and the next page
        return Sample(path.read_bytes(), places, pages[0].description.encode())


def change_description(random, text):
    """Mostly gives a key or an attribute another value, which keeps the syntax whole."""
    if random.random() < 0.15:
        return mutate_bytes(random, text)
    for _ in range(random.choice([1, 1, 2])):
        values = list(re.finditer(rb'(?<==")[\w.]+(?=")|(?<==)[\w.]+|(?<=[ \[])\d+|(?<=: ")\w+', text))
        start, stop = random.choice(values).span()
        text = text[:start] + random.choice(WORDS).encode() + text[stop:]
    return text


def fuzz_tiff(random, folder):
    path, sample = folder / "a.tif", sample_of(random.choice(WRITERS), folder)
    if sample.description and random.random() < 0.5:
        path.write_bytes(sample.data)
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages.first.tags["ImageDescription"].overwrite(change_description(random, sample.description))
        read_any_way(random, path)
    else:
        read_changed(random, path, sample.data, sample.places)
