"""Writes the annotated H.264 video. Several threads draw its pictures, and one more encodes them in order."""

import os
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.base.shapes import Shape
from framescope.overlay.paint import BgrImage, draw, to_bgr
from framescope.results import Result

_TICKS = 90_000  # a second, in the file's unit of time
# In fragments while it is written, so that it plays after a crash; an ordinary MP4 once it is closed.
_CONTAINER = {"movflags": "hybrid_fragmented+frag_keyframe", "frag_duration": "200000", "flush_packets": "1"}
# zerolatency looks at no later frames. The colour tags state what OpenCV's conversion below does.
_ENCODER = {"tune": "zerolatency", "crf": "21", "colorspace": "smpte170m", "color_range": "tv"}
_MOST_PAINTERS = 5  # more would only queue for the interpreter's lock


def add_encoder(
    container: av.container.OutputContainer, size: tuple[int, int], fps: float, live: bool
) -> av.VideoStream:
    """The annotated video's stream, for pictures of this even size."""
    preset = "ultrafast" if live else "superfast"  # a larger file is better than dropped frames
    rate = Fraction(min(max(fps, 0.01), 1000)).limit_denominator(1001)
    stream = container.add_stream("libx264", rate, options=_ENCODER | {"preset": preset})
    codec = stream.codec_context
    codec.width, codec.height = size
    codec.pix_fmt = "yuv420p"
    # Threads on whole frames are faster, but each holds one back, which a crash of a live run would lose for good.
    codec.thread_type = "SLICE" if live else "FRAME"
    stream.time_base = codec.time_base = Fraction(1, _TICKS)
    return stream


class VideoWriter:
    """The video takes the first frame's size, padded to even numbers; frames of another size are fitted into it."""

    def __init__(self, path: Path, first: Result, fps: float, aspect: float, live: bool) -> None:
        self._size = (first.width, first.height)
        self._start = first.time
        self._last_tick = -1
        self._frame_ticks = max(1, round(_TICKS / fps))
        self._container = av.open(f"file:{path.absolute()}", "w", format="mp4", container_options=_CONTAINER)
        self._even_size = (first.width + first.width % 2, first.height + first.height % 2)
        self._stream = add_encoder(self._container, self._even_size, fps, live)
        self._stream.codec_context.sample_aspect_ratio = Fraction(aspect).limit_denominator(1000)
        painters = min(max((os.cpu_count() or 1) // 2, 1), _MOST_PAINTERS)
        self._painters = ThreadPoolExecutor(painters, "framescope-paint")
        self._encoder = ThreadPoolExecutor(1, "framescope-encode")
        self._in_flight: deque[Future[None]] = deque()
        # Room for two pictures for each painter, and the one being encoded. Fresh memory costs as much as drawing.
        width, height = self._even_size
        self._planes = deque(np.empty((2 * painters + 1, height * 3 // 2, width), np.uint8))

    def write(self, result: Result, shapes: Iterable[Shape]) -> None:
        """Returns once there is room for the next picture. An error in an earlier one is raised here, or by `close`."""
        tick = self._last_tick = max(round((result.time - self._start) * _TICKS), self._last_tick + 1)
        self._planes.rotate()
        painted = self._painters.submit(self._paint, result, shapes, tick, self._planes[0])
        self._in_flight.append(self._encoder.submit(lambda: self._mux(painted.result())))
        while self._in_flight and (len(self._in_flight) == len(self._planes) or self._in_flight[0].done()):
            self._in_flight.popleft().result()

    def close(self) -> None:
        with self._container:
            self._painters.shutdown()
            self._encoder.shutdown()
            while self._in_flight:
                self._in_flight.popleft().result()
            self._mux(None)

    def _paint(self, result: Result, shapes: Iterable[Shape], tick: int, planes: NDArray[np.uint8]) -> av.VideoFrame:
        if result.colour is not None:
            picture = result.colour()
        else:
            assert result.image is not None
            picture = to_bgr(result.image, result.bits)
        draw(picture, shapes)
        cv2.cvtColor(self._fitted(picture), cv2.COLOR_BGR2YUV_I420, planes)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts, frame.time_base = tick, Fraction(1, _TICKS)
        return frame

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._frame_ticks  # counts for the last frame only, which players would skip without it
            self._container.mux(packet)

    def _fitted(self, picture: BgrImage) -> BgrImage:
        width, height = self._size
        if picture.shape[:2] != (height, width):
            scale = min(width / picture.shape[1], height / picture.shape[0])
            size = (max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale)))
            picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
        spare_x, spare_y = self._even_size[0] - picture.shape[1], self._even_size[1] - picture.shape[0]
        if not (spare_x or spare_y):
            return picture
        return np.pad(picture, ((spare_y // 2, spare_y - spare_y // 2), (spare_x // 2, spare_x - spare_x // 2), (0, 0)))
