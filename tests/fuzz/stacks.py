"""SER, cine and .npy, whose headers framescope reads itself."""

import functools
import struct

import numpy as np

from tests.capture.lab_files import cine, npy, ser, spots
from tests.fuzz.mutate import mutate_tree
from tests.fuzz.sources import read_any_way, read_changed

FRAMES = spots(4, height=8, width=12)
BYTES = spots(4, np.uint8, height=8, width=12)
COLOUR = np.stack([FRAMES, FRAMES // 2, FRAMES // 5], axis=-1)
SECONDS = [0, 0.001, 0.002, 0.005]
TYPES = ["<u2", ">u2", "|u1", "|b1", "|i1", "<f2", ">f8", "<f16", "<u8", "<M8[s]", "|V2", "|O", "(2,)u1", "u1,u1"]


@functools.cache
def ser_samples(folder):
    path = folder / "sample"
    return [
        ser(path, FRAMES, seconds=SECONDS).read_bytes(),
        ser(path, FRAMES >> 4, depth=12, order=">", colour=9, seconds=SECONDS).read_bytes(),
        ser(path, COLOUR, colour=100, seconds=SECONDS).read_bytes(),
        ser(path, BYTES, colour=8, seconds=SECONDS).read_bytes(),
    ]


def fuzz_ser(random, folder):
    sample = random.choice(ser_samples(folder))
    header, timestamps = range(18, 42, 4), range(len(sample) - 32, len(sample), 4)
    read_changed(random, folder / "a.ser", sample, [*header, *header, *timestamps], sound_lengths=[timestamps.start])


@functools.cache
def cine_samples(folder):
    path = folder / "sample"
    return [
        cine(path, FRAMES, seconds=SECONDS).read_bytes(),
        cine(path, FRAMES >> 4, depth=12, packed=True, mosaic=3).read_bytes(),
        cine(path, FRAMES >> 6, depth=10, packed=True, seconds=SECONDS).read_bytes(),
        cine(path, BYTES, depth=8, mosaic=4).read_bytes(),
        cine(path, COLOUR, flip_y=True).read_bytes(),
    ]


def fuzz_cine(random, folder):
    headers = [4, 6, *range(20, 36, 4), 48, 52, 58, 60]
    setup = [84 + offset for offset in (0, 142, 756, 760, 768, 808, 884, 896)]
    after_setup = range(84 + 0x2000, 84 + 0x2000 + 104, 4)  # the blocks, the table and the first annotation
    read_changed(random, folder / "a.cine", random.choice(cine_samples(folder)), [*headers * 3, *setup, *after_setup])


def fuzz_npy(random, folder):
    path = folder / "a.npy"
    array = random.choice([FRAMES, BYTES[0], COLOUR, COLOUR.transpose(0, 3, 1, 2), FRAMES.astype(">f4", "F")])
    if random.random() < 0.3:
        read_changed(random, path, npy(path, array).read_bytes(), range(6, 90))
        return
    shape = list(array.shape)
    shape[random.randrange(len(shape))] = random.choice([*shape, 0, 1, 2, 3, 4, 5, -1, True, 16_384, 2**31, 2**64])
    facts = {"descr": array.dtype.str, "fortran_order": random.random() < 0.3, "shape": tuple(shape)}
    facts = random.choice([facts, facts | {"descr": random.choice(TYPES)}, mutate_tree(random, facts)])
    header = repr(facts).encode()
    path.write_bytes(b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + array.tobytes())
    read_any_way(random, path)
