"""GigE Vision and USB3 Vision cameras, through Aravis."""

import contextlib
import functools
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint8, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np

from framescope.capture.cameras import aravis
from framescope.capture.cameras.abilities import CameraAbilities, CameraControl, CameraMode
from framescope.capture.cameras.aravis import AravisError
from framescope.capture.cameras.camera import ActiveMode, CameraImage
from framescope.capture.settings import CameraSettings
from framescope.errors import SourceError

GREY_BITS = {"Mono16": 16, "Mono14": 14, "Mono12": 12, "Mono10": 10, "Mono8": 8}  # deepest first

_BUFFERS = 8
_SOCKET_BYTES = 16 << 20  # Aravis's automatic size is one frame's, which loses packets when frames are small
_NO_PACKET_SOCKET = 1  # a plain UDP socket, which needs no privileges
_COMPLETE = 0
_AUTOMATIC_OFF = 0
_LAST_SHORT_ID = 65535  # GigE Vision 1 counts its frames from 1 to this, and then from 1 again


class _Feature(NamedTuple):
    """A control, by the words in the names of Aravis's functions."""

    value: str
    has_automatic: str
    unit: str


_FEATURES = {
    "exposure": _Feature("exposure_time", "is_exposure_auto_available", "µs"),
    "gain": _Feature("gain", "is_gain_auto_available", ""),
}
# What starting the camera and setting its rate change on the side, in the order in which it is put back.
_SIDE_EFFECTS = {
    "AcquisitionMode": "string",
    "AcquisitionFrameRateEnable": "boolean",
    "TriggerSelector": "string",
    "TriggerMode": "string",
}


class FoundCamera(NamedTuple):
    identifier: str
    name: str
    address: str  # an IP address; for a USB camera, Aravis's word for its bus


def search_cameras() -> list[FoundCamera]:
    """Look on USB, and broadcast on every network that this machine is part of."""
    aravis.call("arv_update_device_list")

    def text(name: str, index: int) -> str:
        return str(aravis.call(f"arv_get_device_{name}", index, gives=c_char_p))

    return [
        FoundCamera(text("id", index), f"{text('vendor', index)} {text('model', index)}", text("address", index))
        for index in range(aravis.call("arv_get_n_devices", gives=c_uint))
    ]


def frames_between(earlier: int, later: int) -> int:
    """How many frame IDs lie between two."""
    if later > earlier:
        return later - earlier - 1
    return (later - earlier - 1) % _LAST_SHORT_ID if later < earlier <= _LAST_SHORT_ID else 0


class GenicamCamera:
    reader = "native"

    def __init__(self, source: str) -> None:
        self.abilities = CameraAbilities()
        self._identifier = source.partition(":")[2].strip()
        self._camera = self._stream = c_void_p()
        self._bits = 8
        self._last_id: int | None = None
        self._incomplete = 0
        # The calls that put back what was changed. They outlast an outage, as the changes in the camera may.
        self._undo: dict[str, list[Callable[[], Any]]] = {}

    def describe(self) -> CameraAbilities:
        """Connect only to read the modes and controls."""
        with contextlib.closing(self):
            self._connect()
            return self._abilities()

    def open(self, settings: CameraSettings) -> ActiveMode:
        self._connect()
        is_gige = aravis.call("arv_camera_is_gv_device", self._camera, gives=c_int)
        device = aravis.call("arv_camera_get_device", self._camera, gives=c_void_p)
        if is_gige and not aravis.call("arv_gv_device_is_controller", device, gives=c_int):
            aravis.release(self._camera)
            self._camera = c_void_p()
            raise SourceError("it is busy in another program")
        self._save_side_effects()
        name = self._set_format(settings.format)
        if settings.size is not None:
            self._set_size(*settings.size)
        if settings.fps is not None:
            self._set_rate(settings.fps, settings.exposure)
        self.abilities = self._abilities()
        self._start(is_gige)
        return ActiveMode(self._numbers("get_region", c_int, 4)[2:], self._rate(), name)

    def read(self, seconds: float) -> CameraImage | None:
        microseconds = c_uint64(round(seconds * 1e6))
        buffer = aravis.call("arv_stream_timeout_pop_buffer", self._stream, microseconds, gives=c_void_p)
        if not buffer:
            return None
        try:
            image = self._image(buffer)
        finally:
            aravis.call("arv_stream_push_buffer", self._stream, buffer)
        self._incomplete += image is None
        return image

    def why_silent(self) -> str:
        if self._incomplete:
            return "every frame arrives incomplete; lower camera.size or camera.fps, or check the network's MTU"
        return "it sends no frames; it may be waiting for a trigger, or a firewall may block its UDP packets"

    def get_control(self, key: str) -> float | None:
        return float(self._call(f"get_{_FEATURES[key].value}", gives=c_double))

    def set_control(self, key: str, value: float) -> bool:
        feature = _FEATURES[key]
        try:
            has_automatic = self._call(feature.has_automatic, gives=c_int)
            undo = [(f"set_{feature.value}", self.get_control(key))]
            if has_automatic:
                switch = f"set_{feature.value}_auto"
                undo = [(switch, _AUTOMATIC_OFF), *undo, (switch, self._call(f"get_{feature.value}_auto", gives=c_int))]
            self._remember(key, *undo)
            if has_automatic:
                self._call(switch, _AUTOMATIC_OFF)
            self._call(f"set_{feature.value}", float(value))
        except AravisError:
            return False
        return True

    def restore_control(self, key: str) -> None:
        self._put_back(key)

    def close(self) -> None:
        if not self._camera:
            return
        # A camera that is gone takes seconds to fail each call, so the first failure ends the attempt.
        with contextlib.suppress(AravisError):
            if self._stream:
                self._call("stop_acquisition")
            self._release_stream()
            # The rate and the exposure limit each other, so the exposure goes back both before and after.
            for key in ("format", "size", "gain", "exposure", "fps", "exposure", *_SIDE_EFFECTS):
                self._put_back(key)
        self._release_stream()
        aravis.release(self._camera)
        self._camera = c_void_p()

    def _connect(self) -> None:
        if not self._identifier:
            raise SourceError("give its IP address or its ID after genicam:; `framescope cameras --genicam` lists them")
        try:
            self._camera = aravis.checked("arv_camera_new", self._identifier, gives=c_void_p)
        except AravisError as error:
            raise SourceError(f"{error}; `framescope cameras --genicam` lists the cameras that answer") from None

    def _abilities(self) -> CameraAbilities:
        """The rates are those that the present size, format and exposure allow."""
        widths, heights = self._numbers("get_width_bounds", c_int), self._numbers("get_height_bounds", c_int)
        smallest, largest = zip(widths, heights, strict=True)
        rates = self._numbers("get_frame_rate_bounds", c_double)[::-1] if self._rate() else ()
        names = [name for name in self._formats() if name in GREY_BITS]
        modes = [CameraMode(name, largest, rates, bool(rates), smallest) for name in names]
        controls = {}
        for key, feature in _FEATURES.items():
            if self._call(f"is_{feature.value}_available", gives=c_int):
                least, most = self._numbers(f"get_{feature.value}_bounds", c_double)
                controls[key] = CameraControl(least, most, unit=feature.unit)
        return CameraAbilities(tuple(modes), controls)

    def _formats(self) -> list[str]:
        return aravis.strings("arv_camera_dup_available_pixel_formats_as_strings", self._camera)

    def _rate(self) -> float | None:
        if not self._call("is_frame_rate_available", gives=c_int):
            return None
        with contextlib.suppress(AravisError):  # some cameras hide it while they run freely or on a trigger
            return float(self._call("get_frame_rate", gives=c_double)) or None
        return None

    def _set_format(self, wanted: str | None) -> str:
        """The wanted format, else the deepest of a grey camera. A colour camera that is set to grey stays so."""
        offered, present = self._formats(), self._call("get_pixel_format_as_string", gives=c_char_p)
        readable = [name for name in GREY_BITS if name in offered]
        if not readable:
            raise SourceError(f"it has none of the formats {', '.join(GREY_BITS)}, but only {', '.join(offered)}")
        is_grey_camera = all(name.startswith("Mono") for name in offered)
        default = readable[0] if is_grey_camera or present not in readable else str(present)
        name = next((name for name in readable if name.casefold() == (wanted or "").casefold()), default)
        if name != present:
            self._remember("format", ("set_pixel_format_from_string", present))
            self._call("set_pixel_format_from_string", name)
        self._bits = GREY_BITS[name]
        return name

    def _set_size(self, width: int, height: int) -> None:
        """Read out the middle of the sensor, at the nearest size that the camera allows."""
        region = self._numbers("get_region", c_int, 4)
        self._remember("size", ("set_region", *region))
        self._call("set_region", 0, 0, *region[2:])  # an offset lowers the largest size
        movable = self._call("is_region_offset_available", gives=c_int)
        offsets, sides = [], []
        for side, axis, wanted in (("width", "x", width), ("height", "y", height)):
            least, most = self._numbers(f"get_{side}_bounds", c_int)
            step = max(self._call(f"get_{side}_increment", gives=c_int), 1)
            sides.append(least + (min(max(wanted, least), most) - least) // step * step)
            step = max(self._call(f"get_{axis}_offset_increment", gives=c_int), 1) if movable else 0
            offsets.append((most - sides[-1]) // 2 // step * step if movable else 0)
        self._call("set_region", *offsets, *sides)

    def _set_rate(self, fps: float, exposure: float | None) -> None:
        if (present := self._rate()) is not None:
            self._remember("fps", ("set_frame_rate", present))
        if exposure is not None:  # the exposure that the camera had might rule the rate out
            self.set_control("exposure", exposure)
        with contextlib.suppress(AravisError):  # reading it back shows the refusal
            self._call("set_frame_rate", float(fps))

    def _save_side_effects(self) -> None:
        for feature, kind in _SIDE_EFFECTS.items():
            with contextlib.suppress(AravisError):  # the camera lacks it
                value = self._call(f"get_{kind}", feature, gives=c_char_p if kind == "string" else c_int)
                self._remember(feature, (f"set_{kind}", feature, value))

    def _start(self, is_gige: bool) -> None:
        self._call("set_string", "AcquisitionMode", "Continuous")
        if is_gige:
            aravis.call("arv_camera_gv_set_stream_options", self._camera, _NO_PACKET_SOCKET)
        self._stream = self._call("create_stream", None, None, gives=c_void_p)
        size = self._call("get_payload", gives=c_uint)
        if is_gige:
            aravis.set_socket_buffer(self._stream, _SOCKET_BYTES)
        for _ in range(_BUFFERS):
            buffer = aravis.call("arv_buffer_new_allocate", c_size_t(size), gives=c_void_p)
            aravis.call("arv_stream_push_buffer", self._stream, buffer)
        self._last_id, self._incomplete = None, 0
        self._call("start_acquisition")

    def _image(self, buffer: c_void_p) -> CameraImage | None:
        """A copy of the buffer's image. None if part of it is missing; the next image's ID then counts it as lost."""
        if aravis.call("arv_buffer_get_status", buffer, gives=c_int) != _COMPLETE:
            return None
        width = aravis.call("arv_buffer_get_image_width", buffer, gives=c_int)
        height = aravis.call("arv_buffer_get_image_height", buffer, gives=c_int)
        padding, size = c_int(), c_size_t()
        aravis.call("arv_buffer_get_image_padding", buffer, byref(padding), None)
        data = aravis.call("arv_buffer_get_image_data", buffer, byref(size), gives=POINTER(c_uint8))
        dtype = np.dtype(np.uint8 if self._bits == 8 else "<u2")
        row_bytes = width * dtype.itemsize + padding.value
        if not data or min(width, height) <= 0 or size.value < row_bytes * height:
            return None
        rows = np.ctypeslib.as_array(data, (height, row_bytes))[:, : width * dtype.itemsize]
        frame_id = aravis.call("arv_buffer_get_frame_id", buffer, gives=c_uint64)
        lost = self._incomplete if self._last_id is None else frames_between(self._last_id, frame_id)
        self._last_id = frame_id
        nanoseconds = aravis.call("arv_buffer_get_timestamp", buffer, gives=c_uint64)
        return CameraImage(rows.copy().view(dtype), self._bits, nanoseconds / 1e9 or None, lost)

    def _release_stream(self) -> None:
        if self._stream:
            aravis.release(self._stream)
            self._stream = c_void_p()

    def _remember(self, key: str, *calls: tuple[Any, ...]) -> None:
        self._undo.setdefault(key, [functools.partial(self._call, *call) for call in calls])

    def _put_back(self, key: str) -> None:
        try:
            for call in self._undo.get(key, []):
                call()
        except AravisError:
            self._call("get_payload", gives=c_uint)  # raises if the camera is gone, and not if it only refused

    def _call(self, name: str, *arguments: Any, gives: Any = None) -> Any:
        return aravis.checked(f"arv_camera_{name}", self._camera, *arguments, gives=gives)

    def _numbers(self, name: str, kind: Any, count: int = 2) -> tuple[Any, ...]:
        return aravis.numbers(f"arv_camera_{name}", self._camera, kind, count)
