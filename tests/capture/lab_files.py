"""Writes the files of cameras and microscopes from their specifications, and frames to put in them."""

import struct

import numpy as np
import tifffile


def spots(count=6, dtype=np.uint16, height=24, width=32):
    """A bright spot that moves to the right, high in the picture, so that every frame and flip differs."""
    y, x = np.mgrid[:height, :width]
    shapes = np.array([np.exp(-((x - 5 - index) ** 2 + (y - 6) ** 2) / 30) for index in range(count)])
    return ((0.1 + 0.8 * shapes) * np.iinfo(dtype).max).astype(dtype)


def ser(path, frames, *, depth=None, colour=0, order="<", flag=0, seconds=None, count=None):
    height, width = frames.shape[1:3]
    fields = (colour, flag, width, height, depth or 8 * frames.itemsize, len(frames) if count is None else count)
    ticks = [] if seconds is None else [638_000_000_000_000_000 + round(time * 1e7) for time in seconds]
    pixels = frames.astype(frames.dtype.newbyteorder(order)).tobytes()
    path.write_bytes(struct.pack("<14s4x6i136x", b"LUCAM-RECORDER", *fields) + pixels + np.int64(ticks).tobytes())
    return path


def cine(path, frames, *, depth=16, packed=False, seconds=None, mosaic=0, flip_y=False, rate=1000):
    count, height, width = frames.shape[:3]
    setup = bytearray(0x2000)
    struct.pack_into("<2sH", setup, 140, b"ST", len(setup))
    for offset, value in {760: flip_y, 768: rate, 808: mosaic, 896: depth}.items():
        struct.pack_into("<I", setup, offset, value)
    blocks = struct.pack("<I2H", 8 + 4 * count, 1003, 1) + bytes(4 * count)
    if seconds is not None:
        ticks = np.int64([(1_700_000_000 << 32) + round(time * 2**32) for time in seconds])
        blocks += struct.pack("<I2H", 8 + 8 * count, 1002, 0) + ticks.tobytes()
    images = []
    for frame in frames:
        bits = (frame[..., None] >> np.arange(depth)[::-1]) & 1
        pixels = np.packbits(bits.astype(np.uint8)).tobytes() if packed else frame[::-1].tobytes()
        images.append(struct.pack("<2I", 8, len(pixels)) + pixels)
    table_at = 84 + len(setup) + len(blocks)
    table = np.int64([table_at + 8 * count + index * len(images[0]) for index in range(count)]).tobytes()
    header = struct.pack("<2s3H12x4I8x", b"CI", 44, 2 if mosaic else 0, 1, count, 44, 84, table_at)
    packing = {10: 256, 12: 1024}[depth] if packed else 0
    bitmap = struct.pack("<3I2HI20x", 40, width, height, 1, 8 * frames[0, 0, 0].nbytes, packing)
    path.write_bytes(header + bitmap + setup + blocks + table + b"".join(images))
    return path


def npy(path, array):
    with path.open("wb") as file:
        np.save(file, array)
    return path


def write_tiff(path, data, **options):
    tifffile.imwrite(path, data, **{"photometric": "minisblack", "metadata": None} | options)
    return path


def behind_one_page(path, frames, **options):
    """Adds the later frames to the pixels of a page that ends its file."""
    write_tiff(path, frames[0], **options)
    with path.open("ab") as file:
        file.write(frames[1:].tobytes())
    return path


def metamorph(path, frames):
    """An STK file whose frames are 0.4 s apart, from a second before midnight on."""
    moments = [divmod(2_460_001 * 86_400_000 - 1000 + 400 * number, 86_400_000) for number in range(len(frames))]
    planes = b"".join(struct.pack("<6I", 0, 1, *moment, *moment) for moment in moments)
    behind_one_page(path, frames, extratags=[(33628, "I", 2, (0, 1)), (33629, "B", len(planes), planes)])
    entry = struct.pack("<2HI", 33629, 1, len(planes))
    path.write_bytes(path.read_bytes().replace(entry, struct.pack("<2HI", 33629, 5, len(frames))))
    return path


def lsm(path, frames):
    """A Zeiss file of frames that have three channels each, and are 2 s apart."""
    info = np.zeros(1, tifffile.TIFF.CZ_LSMINFO)
    for axis, length in zip(("Z", "Time", "Channels", "Y", "X"), (1, *frames.shape), strict=True):
        info[f"Dimension{axis}"] = length
    info["MagicNumber"], info["StructureSize"], info["TimeIntervall"] = 67127628, info.nbytes, 2
    with tifffile.TiffWriter(path) as writer:
        for number, planes in enumerate(frames):
            tags = [] if number else [(34412, "B", info.nbytes, info.tobytes())]
            writer.write(planes, photometric="rgb", planarconfig="separate", extratags=tags, metadata=None)
            writer.write(np.zeros((8, 8, 3), np.uint8), subfiletype=1, metadata=None)
    return path


def with_thumbnails(path, frames):
    """Each page is a thumbnail, with its frame hanging below it."""
    with tifffile.TiffWriter(path) as writer:
        for frame in frames:
            writer.write(frame[::4, ::4], subfiletype=1, subifds=1, metadata=None)
            writer.write(frame, metadata=None)
    return path
