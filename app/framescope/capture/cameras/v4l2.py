"""Asks Video4Linux what OpenCV does not pass on: modes, ranges, automatic gain, and the mode before OpenCV set its own.

The numbers and layouts are those of <linux/videodev2.h> on a 64-bit system.
"""

import errno
import os
import struct
from collections.abc import Iterator

from framescope.capture.cameras.abilities import CameraAbilities, CameraControl, CameraMode
from framescope.capture.cameras.camera import ActiveMode
from framescope.capture.cameras.formats import READABLE, name_of

ENUM_FMT, ENUM_FRAMESIZES, ENUM_FRAMEINTERVALS = 0xC0405602, 0xC02C564A, 0xC034564B
G_FMT, S_FMT, G_PARM, S_PARM = 0xC0D05604, 0xC0D05605, 0xC0CC5615, 0xC0CC5616
QUERYCTRL, G_CTRL, S_CTRL = 0xC0445624, 0xC008561B, 0xC008561C

CONTROL_IDS = {"exposure": 0x9A0902, "gain": 0x980913, "focus": 0x9A090A}
AUTOGAIN = 0x980912

_CAPTURE, _CAPTURE_MPLANE = 1, 9
_DISCRETE = 1
_DISABLED = 1
_LONGEST_LIST = 1024


class V4l2Device:
    """A second handle on a camera. It does not stream, so it keeps no other program out."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._type = _CAPTURE if self._ask(G_FMT, _CAPTURE) else _CAPTURE_MPLANE

    def close(self) -> None:
        os.close(self._file)

    def abilities(self) -> CameraAbilities:
        controls = {}
        for key, control_id in CONTROL_IDS.items():
            if answer := self._ask(QUERYCTRL, control_id):
                minimum, maximum, step, default, flags = struct.unpack_from("4iI", answer, 40)
                if not flags & _DISABLED:
                    unit = "100 µs" if key == "exposure" else ""
                    controls[key] = CameraControl(minimum, maximum, step, default, unit)
        return CameraAbilities(tuple(self._modes()), controls)

    def mode(self) -> ActiveMode | None:
        answer = self._ask(G_FMT, self._type)
        width, height, fourcc = struct.unpack_from("3I", answer, 8) if answer else (0, 0, 0)
        if not (width and height):
            return None
        answer = self._ask(G_PARM, self._type)
        seconds, frames = struct.unpack_from("2I", answer, 12) if answer else (0, 0)
        return ActiveMode((width, height), frames / seconds if seconds and frames else None, name_of(fourcc))

    def row_bytes(self) -> int:
        """0 if it is unknown."""
        answer = self._ask(G_FMT, self._type)
        return int(struct.unpack_from("I", answer, 24 if self._type == _CAPTURE else 32)[0]) if answer else 0

    def save_mode(self) -> dict[int, bytes]:
        """The requests that bring the present mode back."""
        answers = {S_FMT: self._ask(G_FMT, self._type), S_PARM: self._ask(G_PARM, self._type)}
        return {request: answer for request, answer in answers.items() if answer}

    def restore_mode(self, saved: dict[int, bytes]) -> None:
        for request, content in saved.items():
            self._call(request, content)

    def get(self, control_id: int) -> int | None:
        answer = self._ask(G_CTRL, control_id)
        return int(struct.unpack_from("i", answer, 4)[0]) if answer else None

    def set(self, control_id: int, value: int) -> None:
        self._ask(S_CTRL, control_id, value)

    def is_unplugged(self) -> bool:
        try:
            _ioctl(self._file, G_FMT, struct.pack("I", self._type))
        except OSError as error:
            return error.errno == errno.ENODEV
        return False

    def _modes(self) -> Iterator[CameraMode]:
        for entry in self._list(ENUM_FMT, self._type):
            (fourcc,) = struct.unpack_from("I", entry, 44)
            if name_of(fourcc) not in READABLE:
                continue
            for sizes in self._list(ENUM_FRAMESIZES, fourcc):
                kind, *numbers = struct.unpack_from("7I", sizes, 8)
                if kind == _DISCRETE:
                    size, smallest = (numbers[0], numbers[1]), None
                else:  # the least, the most and the step, of the width and then of the height
                    size, smallest = (numbers[1], numbers[4]), (numbers[0], numbers[3])
                rates, any_rate = self._rates(fourcc, size)
                yield CameraMode(name_of(fourcc), size, rates, any_rate, smallest)

    def _rates(self, fourcc: int, size: tuple[int, int]) -> tuple[tuple[float, ...], bool]:
        intervals, any_rate = [], False
        for entry in self._list(ENUM_FRAMEINTERVALS, fourcc, *size):
            kind, *fractions = struct.unpack_from("5I", entry, 16)
            any_rate = kind != _DISCRETE
            intervals += [fractions[:2], fractions[2:]] if any_rate else [fractions[:2]]
        rates = sorted({frames / seconds for seconds, frames in intervals if seconds and frames}, reverse=True)
        return tuple(rates), any_rate and bool(rates)

    def _list(self, request: int, *fields: int) -> Iterator[bytes]:
        for index in range(_LONGEST_LIST):
            if not (answer := self._ask(request, index, *fields)):
                return
            yield answer

    def _ask(self, request: int, *fields: int) -> bytes | None:
        """Make a request whose structure starts with these fields."""
        return self._call(request, struct.pack(f"{len(fields)}I", *fields))

    def _call(self, request: int, content: bytes) -> bytes | None:
        """None if the driver refuses, which is also how it ends a list and says that it lacks something."""
        try:
            return _ioctl(self._file, request, content)
        except OSError:
            return None


def _ioctl(file: int, request: int, content: bytes) -> bytes:
    import fcntl  # Windows lacks it

    size = request >> 16 & 0x3FFF
    return fcntl.ioctl(file, request, content.ljust(size, b"\0"))
