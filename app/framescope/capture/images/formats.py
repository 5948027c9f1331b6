"""Tells the formats of images and stacks apart. Every source passes here, so it imports none of their readers."""

import os
import re

from framescope.capture.foreign import foreign_cause

HEAD_BYTES = 256
_STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".webp", ".pgm", ".ppm", ".pnm", ".pbm")
_STACK_SUFFIXES = (".tif", ".tiff", ".btf", ".lsm", ".stk", ".fits", ".fit", ".fts", ".ser", ".cine", ".npy")
_GZIPPED_FITS = (".fits.gz", ".fit.gz", ".fts.gz")
# How the files of each module in capture/stacks begin. A module is imported when its first file is opened.
_STARTS = {
    "tiff": re.compile(rb"II[*+]\0|MM\0[*+]"),
    "fits": re.compile(rb"SIMPLE  ="),
    "ser": re.compile(rb"LUCAM-RECORDER"),
    "cine": re.compile(rb"CI,\0[\0-\2]\0[\0\1]\0"),
    "npy": re.compile(rb"\x93NUMPY"),
}


def has_image_suffix(name: str) -> bool:
    return name.lower().endswith(_STILL_SUFFIXES + _STACK_SUFFIXES + _GZIPPED_FITS)


def has_still_suffix(name: str) -> bool:
    """Whether it is named as a format that holds only one image."""
    return name.lower().endswith(_STILL_SUFFIXES)


def is_image(name: str) -> bool:
    """Whether a file is an image or a stack, by its suffix or else by its content."""
    if has_image_suffix(name) and not name.lower().endswith(".fit"):  # which sports watches use too
        return True
    head = head_of(name)
    return stack_format(name, head) is not None and foreign_cause(name, head) is None


def head_of(name: str) -> bytes:
    """A file's first bytes. A pipe gives none, since they could not be put back."""
    try:
        if os.path.isfile(name):
            with open(name, "rb") as file:
                return file.read(HEAD_BYTES)
    except OSError:
        pass  # opening it in earnest will say why
    return b""


def needs_video_reader(name: str) -> bool:
    """Whether a file that is named as an image is an animated PNG, or a GIF, HEIC, AVIF or MP4 under a wrong name."""
    try:
        with open(name, "rb") as file:
            head = file.read(1 << 16)
    except OSError:
        return False
    if head.startswith(b"GIF8") or head[4:8] == b"ftyp":
        return True
    return head.startswith(b"\x89PNG") and b"\0\0\0\x08acTL" in head.partition(b"IDAT")[0]


def stack_format(name: str, head: bytes) -> str | None:
    if name.lower().endswith(_GZIPPED_FITS):
        return "fits"
    module = next((module for module, start in _STARTS.items() if start.match(head)), None)
    # Some capture programs put their own name where SER's mark belongs.
    return module or ("ser" if name.lower().endswith(".ser") else None)
