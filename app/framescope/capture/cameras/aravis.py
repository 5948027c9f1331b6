"""Calls Aravis 0.8, the library for GigE Vision and USB3 Vision cameras, through ctypes. Only genicam.py uses it."""

import ctypes
import functools
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from typing import Any

from framescope.errors import SourceError

_FILE_NAME = {"win32": "lib{}-0.dll", "darwin": "lib{}.0.dylib"}.get(sys.platform, "lib{}.so.0")


class AravisError(SourceError):
    """A call failed, with Aravis's own words for the reason."""


class _GError(ctypes.Structure):
    _fields_ = (("domain", ctypes.c_uint32), ("code", c_int), ("message", c_char_p))


@functools.cache
def _library(name: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_FILE_NAME.format(name))
    except OSError as error:
        raise SourceError(
            "GenICam cameras need the library Aravis 0.8; on Debian or Ubuntu, install it with "
            f"`sudo apt install libaravis-0.8-0` ({error})"
        ) from None


def call(name: str, *arguments: Any, gives: Any = None, library: str = "aravis-0.8") -> Any:
    """Call a C function. Text, floats and ints go as char *, double and int; anything else must be a ctypes value."""
    try:
        function = _library(library)[name]  # a new object each time, so `restype` is not shared among threads
    except AttributeError:
        raise SourceError(f"the installed Aravis is too old, and lacks {name}; install 0.8.26 or a later 0.8") from None
    function.restype = gives
    answer = function(*map(_as_c, arguments))
    if gives is c_char_p:
        return (answer or b"").decode(errors="replace")
    return c_void_p(answer) if gives is c_void_p else answer


def checked(name: str, *arguments: Any, gives: Any = None) -> Any:
    """The same for a function whose last parameter takes an error."""
    error = POINTER(_GError)()
    answer = call(name, *arguments, byref(error), gives=gives)
    if error:
        message = error.contents.message.decode(errors="replace")
        call("g_error_free", error, library="glib-2.0")
        raise AravisError(message)
    return answer


def numbers(name: str, subject: c_void_p, kind: Any, count: int) -> tuple[Any, ...]:
    """The values that a function writes through `count` pointers."""
    values = [kind() for _ in range(count)]
    checked(name, subject, *map(byref, values))
    return tuple(value.value for value in values)


def strings(name: str, subject: c_void_p) -> list[str]:
    """The list that a function of the family `dup_available` makes."""
    count = c_uint()
    array = checked(name, subject, byref(count), gives=POINTER(c_char_p))
    found = [array[index].decode(errors="replace") for index in range(count.value)]
    call("g_free", array, library="glib-2.0")
    return found


def release(subject: c_void_p) -> None:
    call("g_object_unref", subject, library="gobject-2.0")


def set_socket_buffer(stream: c_void_p, size: int) -> None:
    """Ask the system to hold this many bytes of a GigE stream's packets. It may allow less."""
    function = _library("gobject-2.0")["g_object_set"]
    function.argtypes, function.restype = (c_void_p, c_char_p), None  # the rest are variadic
    function(stream, b"socket-buffer-size", c_int(size), None)


def _as_c(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    return ctypes.c_double(value) if isinstance(value, float) else value
