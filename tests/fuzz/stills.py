"""PNG, JPEG, BMP, PNM and WebP, whose headers are checked before OpenCV decodes them."""

import functools
import struct
import zlib

import cv2

from tests.fuzz.mutate import mutate_bytes, mutate_fields
from tests.fuzz.sources import read_any_way, read_changed
from tests.fuzz.stacks import BYTES, FRAMES


@functools.cache
def samples():
    colour = cv2.merge(list(BYTES[:3]))
    pictures = [(".png", FRAMES[0]), (".jpg", colour), (".bmp", colour), (".bmp", BYTES[0]), (".webp", colour)]
    pictures += [(".pgm", FRAMES[0]), (".pbm", BYTES[0]), (".pam", colour), (".ras", colour), (".pfm", colour)]
    return [cv2.imencode(suffix, picture)[1].tobytes() for suffix, picture in pictures]


def forged_png(random):
    """A chunk is changed and its checksum matches, so that the change reaches the decoder."""
    chunks = [
        [b"IHDR", struct.pack(">2I5B", 12, 8, 8, 3, 0, 0, 0)],
        [b"PLTE", b"".join(bytes([0, level, 0]) for level in range(256))],
        [b"eXIf", b"MM\0*" + struct.pack(">IH2HI2HI", 8, 1, 274, 3, 1, 6, 0, 0)],
        [b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in BYTES[0]))],
        [b"IEND", b""],
    ]
    chunk = random.choice(chunks[:-1])
    chunk[1] = random.choice([mutate_bytes(random, chunk[1]), mutate_fields(random, chunk[1], range(13))])
    framed = (len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4) for kind, body in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def fuzz_still(random, folder):
    path = folder / "a.png"  # the content decides
    if random.random() < 0.2:
        path.write_bytes(forged_png(random))
        read_any_way(random, path)
    else:
        sample = random.choice(samples())
        read_changed(random, path, sample, range(min(len(sample), random.choice([32, 200]))))
