"""Tells the formats of images and stacks apart, and opens a file of any of them as a stack."""

import contextlib
import functools
import importlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from framescope.capture.foreign import foreign_cause, refuse_foreign
from framescope.capture.images.still import looks_whole, read_still
from framescope.capture.protocol import ReaderContext
from framescope.capture.settings import SourceSettings
from framescope.capture.stacks.stack import Plane, Stack, StackFile, UnreadableImageError
from framescope.errors import SourceError

_HEAD_BYTES = 256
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
    return _stack_format(name, head) is not None and foreign_cause(name, head) is None


def head_of(name: str) -> bytes:
    """A file's first bytes. A pipe gives none, since they could not be put back."""
    try:
        if os.path.isfile(name):
            with open(name, "rb") as file:
                return file.read(_HEAD_BYTES)
    except OSError:
        pass  # opening it in earnest will say why
    return b""


@contextlib.contextmanager
def open_stack(path: Path, settings: SourceSettings, context: ReaderContext) -> Iterator[tuple[StackFile, Stack]]:
    """An ordinary image is a stack of one plane."""
    with contextlib.ExitStack() as opened:
        try:
            file = opened.enter_context(path.open("rb"))
            source = StackFile(path, file, settings, context)
            head = file.read(_HEAD_BYTES)
            file.seek(0)
            if module := _stack_format(path.name, head):
                refuse_foreign(str(path), head)
                stack = importlib.import_module(f"framescope.capture.stacks.{module}").read_stack(source)
            else:
                plane = Plane(functools.partial(read_still, source), None, functools.partial(looks_whole, source))
                stack = Stack([plane], 1)
        except OSError as error:
            raise UnreadableImageError(f"cannot read {path}: {error.strerror or error}") from None
        yield source, stack


def glance(path: Path, settings: SourceSettings | None = None) -> Stack:
    """What a file's header says, without its planes and without a warning. A bad file counts as one image."""
    try:
        with open_stack(path, settings or SourceSettings(), ReaderContext()) as (_, stack):
            return stack
    except (UnreadableImageError, SourceError):
        return Stack([], 1)


def _stack_format(name: str, head: bytes) -> str | None:
    if name.lower().endswith(_GZIPPED_FITS):
        return "fits"
    module = next((module for module, start in _STARTS.items() if start.match(head)), None)
    # Some capture programs put their own name where SER's mark belongs.
    return module or ("ser" if name.lower().endswith(".ser") else None)
