"""Opens an image or a stack of any format, as a stack."""

import contextlib
import functools
import importlib
from collections.abc import Iterator
from pathlib import Path

from framescope.capture.foreign import refuse_foreign
from framescope.capture.images.formats import HEAD_BYTES, stack_format
from framescope.capture.images.still import looks_whole, read_still
from framescope.capture.protocol import ReaderContext
from framescope.capture.settings import SourceSettings
from framescope.capture.stacks.stack import Plane, Stack, StackFile, UnreadableImageError
from framescope.errors import SourceError


@contextlib.contextmanager
def open_stack(path: Path, settings: SourceSettings, context: ReaderContext) -> Iterator[tuple[StackFile, Stack]]:
    """Open a file and read its header. An ordinary image is a stack of one plane."""
    with contextlib.ExitStack() as opened:
        try:
            file = opened.enter_context(path.open("rb"))
            source = StackFile(path, file, settings, context)
            head = file.read(HEAD_BYTES)
            file.seek(0)
            if module := stack_format(path.name, head):
                refuse_foreign(str(path), head)
                stack = importlib.import_module(f"framescope.capture.stacks.{module}").read_stack(source)
            else:
                plane = Plane(functools.partial(read_still, source), None, functools.partial(looks_whole, source))
                stack = Stack([plane], 1)
        except OSError as error:
            raise UnreadableImageError(f"cannot read {path}: {error.strerror or error}") from None
        yield source, stack


def read_header(path: Path, settings: SourceSettings | None = None) -> Stack:
    """What a file's header says, without its planes and without a warning. A bad file counts as one image."""
    try:
        with open_stack(path, settings or SourceSettings(), ReaderContext()) as (_, stack):
            return stack
    except (UnreadableImageError, SourceError):
        return Stack([], 1)
