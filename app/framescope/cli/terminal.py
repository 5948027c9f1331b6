"""A command's standard streams: printing, and what it does about a reader of its output that leaves."""

import contextlib
import errno
import io
import os
import stat
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

from framescope.base.messages import printable_lines
from framescope.errors import FramescopeError, FramescopeWarning

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ClosedOutputError(FramescopeError):
    """The command was started without standard output."""


def fill_closed_streams() -> None:
    """Stand in for a standard stream that was closed, as by `>&-`. The next file opened would get its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


def is_standard_output(path: Path | None) -> bool:
    """Whether the value of -o names standard output."""
    return str(path) in ("-", "/dev/stdout")


def output_bytes() -> BinaryIO:
    """Standard output, for a command whose work would be lost without it."""
    if sys.__stdout__ is None:
        raise ClosedOutputError("standard output is closed, so the results would be lost")
    return sys.stdout.buffer


def uniform(stream: TextIO) -> TextIO:
    """Standard output or error, made to behave alike on every system, and to escape what it cannot encode."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    return io.TextIOWrapper(
        _UniformBytes(stream),
        stream.encoding,
        errors="backslashreplace",
        line_buffering=stream.line_buffering,
        write_through=stream.write_through,
    )


class _UniformBytes(io.BufferedIOBase):
    """Writes all that it is given, and raises BrokenPipeError when the reader has left."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    @property
    def name(self) -> str:
        return self._stream.name

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        whole = rest = memoryview(data).cast("B")
        with self._noticing_a_closed_pipe():
            # With PYTHONUNBUFFERED the buffer is the bare file, and a signal can cut a write short.
            while rest:
                rest = rest[self._stream.buffer.write(rest) :]
        return len(whole)

    def flush(self) -> None:
        if not self._stream.closed:
            with self._noticing_a_closed_pipe():
                self._stream.flush()

    @contextlib.contextmanager
    def _noticing_a_closed_pipe(self) -> Iterator[None]:
        """Windows says EINVAL where other systems say EPIPE."""
        try:
            yield
        except OSError as error:
            if error.errno == errno.EINVAL and stat.S_ISFIFO(os.fstat(self.fileno()).st_mode):
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def say(*lines: str, stream: TextIO | None = None) -> None:
    """Print, and go on if the reader has left, as `grep -q` does: the work and its exit status must not change."""
    stream = stream or sys.stdout
    try:
        print(printable_lines("\n".join(lines)), file=stream, flush=True)
    except BrokenPipeError:
        discard(stream)


def tell(message: str) -> None:
    # Looked up each time, since a progress bar swaps sys.stderr to keep messages above itself.
    say(message, stream=sys.stderr)


def warn(message: str) -> None:
    """Warn as the library does. `main` prints that as one line."""
    warnings.warn(message, FramescopeWarning, stacklevel=2)


def discard(stream: TextIO) -> None:
    """For a stream whose reader has left. Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
