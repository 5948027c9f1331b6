"""Stands between our types and PyQt's stubs, which are wrong in ways that differ from release to release."""

from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import NDArray
from PyQt6 import sip
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QImage

T = TypeVar("T")

Signal: Callable[..., pyqtSignal] = pyqtSignal


def present(value: T | None) -> T:
    """For Qt's getters that are typed as optional, and never give None here."""
    assert value is not None
    return value


def any_kind(parent: QObject) -> Any:
    """For parameters that take any QObject, and are typed as taking only the receiver's own class."""
    return parent


def image_over(pixels: NDArray[Any], width: int, format: QImage.Format) -> QImage:
    """An image on the array's own memory, which must outlive it."""
    address: Any = sip.voidptr(pixels.ctypes.data)
    return QImage(address, width, len(pixels), pixels.strides[0], format)
