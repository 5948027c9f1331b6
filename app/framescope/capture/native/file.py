"""Reads a video file."""

import os
from collections.abc import Iterator

import av
import numpy as np

from framescope.capture.reader import Link, Picture, ReadOptions, SourceInfo
from framescope.errors import SourceError


class FileReader:
    def __init__(self, name: str, options: ReadOptions, link: Link) -> None:
        try:
            self._container = av.open("file:" + os.path.abspath(name), metadata_errors="replace")
            self._stream = stream = self._container.streams.video[0]
        except (av.FFmpegError, IndexError):
            raise SourceError(f"{name} is not a video") from None
        stream.thread_type = "AUTO"
        stream.codec_context.options = {"flags": "+bitexact", "idct": "simple"}
        self._fps = float(stream.guessed_rate or 25)
        self.info = SourceInfo(name, "file", "native", seekable=True, fps=self._fps, frame_count=stream.frames or None)

    def pictures(self) -> Iterator[Picture]:
        for number, frame in enumerate(self._container.decode(self._stream)):
            if frame.format.name != "yuv420p":
                yield Picture(frame.to_ndarray(format="bgr24"), number, number / self._fps)
                continue
            plane = frame.planes[0]
            luma = np.frombuffer(plane, np.uint8).reshape(frame.height, -1)[:, : frame.width]
            yield Picture(
                luma, number, number / self._fps, limited=True, colour=lambda f=frame: f.to_ndarray(format="bgr24")
            )

    def close(self) -> None:
        self._container.close()
