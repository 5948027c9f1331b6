"""Lists the pages of a TIFF file. OpenCV tells neither their size nor their depth without decoding them."""

import struct
from typing import BinaryIO, NamedTuple

_TAGS = (254, 256, 257, 258, 262, 277, 284, 338, 339)
_SUBFILE_TYPE, _WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES, _PLANAR, _EXTRA_SAMPLES, _SAMPLE_FORMAT = _TAGS
_PREMULTIPLIED, _STRAIGHT = 1, 2  # kinds of alpha
_INTEGERS = {1: "B", 3: "H", 4: "I", 16: "Q"}


class TiffPage(NamedTuple):
    number: int
    width: int
    height: int
    bits: int
    unsigned: bool
    white_is_zero: bool
    in_planes: bool  # colour, stored one channel after another
    patches: tuple[tuple[int, bytes], ...]  # where to write what, to make this the file's only page and ignore alpha


def is_tiff(head: bytes) -> bool:
    return head in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def tiff_pages(file: BinaryIO) -> tuple[list[TiffPage], bool]:
    """The pages that are not thumbnails, and whether the chain of pages is whole."""
    size = file.seek(0, 2)
    file.seek(0)
    head = file.read(4)
    order = "<" if head.startswith(b"II") else ">"
    pointer, counter = ("Q", "Q") if b"+" in head else ("I", "H")  # BigTIFF, or the classic form
    width = struct.calcsize(order + pointer)

    def read(position: int, code: str) -> int:
        file.seek(min(position, size))
        return int(struct.unpack(order + code, file.read(struct.calcsize(order + code)))[0])

    pages: list[TiffPage] = []
    seen: set[int] = set()
    try:
        offset = read(width, pointer)
        while offset and offset not in seen:
            first = offset + struct.calcsize(order + counter)
            end = first + min(read(offset, counter), 1 << 16) * (4 + 2 * width)
            tags, patches = {}, [(width, struct.pack(order + pointer, offset)), (end, bytes(width))]
            for entry in range(first, end, 4 + 2 * width):
                tag = read(entry, "H")
                if tag in _TAGS:
                    code, place = _INTEGERS[read(entry + 2, "H")], entry + 4 + width
                    inline = read(entry + 4, pointer) * struct.calcsize(order + code) <= width
                    place = place if inline else read(place, pointer)
                    tags[tag] = read(place, code)
                    if (tag, tags[tag]) == (_EXTRA_SAMPLES, _STRAIGHT):  # libtiff would multiply the colours by it
                        patches.append((place, struct.pack(order + code, _PREMULTIPLIED)))
            following = read(end, pointer)
            if not (pages and tags.get(_SUBFILE_TYPE, 0) & 1):
                page = TiffPage(
                    *(len(seen), tags[_WIDTH], tags[_HEIGHT], tags.get(_BITS, 1)),
                    unsigned=tags.get(_SAMPLE_FORMAT, 1) == 1,
                    white_is_zero=tags.get(_PHOTOMETRIC) == 0,
                    in_planes=tags.get(_PLANAR) == 2 and tags.get(_SAMPLES, 1) > 2,
                    patches=tuple(patches),
                )
                pages.append(page)
            seen.add(offset)
            offset = following
    except (struct.error, KeyError):
        return pages, False
    return pages, bool(pages)
