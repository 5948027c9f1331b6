"""The analysed grey frames, stored without loss: FFVHUFF in NUT files, each of consecutive frames of one size.

FFVHUFF takes an eighth of FFV1's time for a tenth more space. NUT puts each frame on disk as it is written, where
Matroska holds one back, so every stored result has its frame even after a crash.
"""

import bisect
import contextlib
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from numpy.typing import NDArray

from framescope.capture.video.container import open_input
from framescope.errors import RecordingError
from framescope.recording.format import layout
from framescope.recording.format.digests import digest_of
from framescope.results import Result

_CODEC = "ffvhuff"
_NANOSECOND = Fraction(1, 10**9)
_SAFE_OPENING = {"protocol_whitelist": "file", "max_streams": "1", "analyzeduration": "1"}


def _pixel_format(result: Result) -> str:
    return "gray" if result.bits == 8 else "gray16le"


def _stamp(result: Result) -> int:
    """A frame's timestamp in the file, in nanoseconds."""
    return round(result.time * 10**9)


class KeptWriter:
    """Writes one file."""

    def __init__(self, folder: Path, first: Result, fps: float) -> None:
        self._format = (first.width, first.height, _pixel_format(first))
        self.frames = range(first.frame, first.frame)
        self.size = 0  # bytes on disk
        self._last_stamp = -1
        path = self._path = folder.absolute() / layout.kept_name(first.frame)
        self._container = av.open(f"file:{path}", "w", format="nut", container_options={"flush_packets": "1"})
        # Huffman tables of each frame's own (context) cost little at 8 bits, but triple the time at 16.
        options = {"pred": "median", "context": str(int(first.bits == 8))}
        rate = Fraction(min(max(fps, 0.01), 100_000)).limit_denominator(1001)
        stream = self._container.add_stream(_CODEC, rate, options=options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = self._format
        stream.time_base = codec.time_base = _NANOSECOND
        codec.thread_count = 1  # more threads would hold frames back
        self._stream = stream

    def takes(self, result: Result) -> bool:
        """Whether this frame can be the file's next. Frames are found by their timestamps, so no two may share one."""
        follows = result.frame == self.frames.stop and _stamp(result) > self._last_stamp
        return follows and (result.width, result.height, _pixel_format(result)) == self._format

    def write(self, result: Result) -> None:
        assert result.image is not None
        frame = av.VideoFrame.from_ndarray(result.image, format=self._format[2])
        self._last_stamp = _stamp(result)
        frame.pts, frame.time_base = self._last_stamp, _NANOSECOND
        self._container.mux(self._stream.encode(frame))
        self.frames, self.size = range(self.frames.start, result.frame + 1), os.path.getsize(self._path)

    def close(self) -> None:
        self._container.close()
        self.size = os.path.getsize(self._path)


def count_frames(path: Path) -> int:
    """How many whole frames a file has that was never closed. A crash can leave the last one cut, or no file at all."""
    count = 0
    with contextlib.suppress(av.FFmpegError, ValueError):
        layout.open_regular(path).close()
        options = _SAFE_OPENING | {"codec_whitelist": "none"}
        with open_input(f"file:{path.absolute()}", format="nut", options=options) as container:
            size = os.path.getsize(path)
            for packet in container.demux():
                count += bool(packet.size) and not packet.is_corrupt and (packet.pos or 0) + packet.size <= size
    return count


class KeptReader:
    """Gives the picture of any result, checked against its digest. Quickest when asked in order."""

    def __init__(self, folder: Path, digest: str) -> None:
        self._folder, self._digest = folder, digest
        self._files = layout.numbered(folder, layout.KEPT)
        self._opened = contextlib.ExitStack()
        self._path: Path | None = None
        self._container: av.container.InputContainer
        self._packets: Iterator[av.Packet[Any]] = iter(())
        self._next_frame = -1

    def read(self, result: Result) -> NDArray[Any]:
        place = bisect.bisect_right(self._files, result.frame, key=lambda file: file[0]) - 1
        if place < 0:
            raise RecordingError(f"{self._folder} is damaged: the file that keeps frame {result.frame} is missing")
        first_frame, path = self._files[place]
        try:
            if path != self._path:
                self._open(path, result)
                self._next_frame = first_frame
            image = self._decode(result)
        except (av.FFmpegError, ValueError, MemoryError, OverflowError) as error:
            self.close()
            if isinstance(error, RecordingError):
                raise
            reason = getattr(error, "strerror", None) or error
            raise RecordingError(f"{path} is damaged: frame {result.frame} cannot be read ({reason})") from None
        self._next_frame = result.frame + 1
        return image

    def close(self) -> None:
        self._path, self._packets = None, iter(())
        self._opened.close()

    def _open(self, path: Path, result: Result) -> None:
        self.close()
        with layout.open_regular(path) as file:
            size = os.fstat(file.fileno()).st_size
        if result.width * result.height > 8 * size:  # a Huffman code has at least one bit
            raise ValueError("the file is too short")
        # Whatever the file claims to be, FFmpeg may use one demuxer and one decoder on it, at the size expected.
        self._limits = {"codec_whitelist": _CODEC, "max_pixels": str((result.width + 128) * (result.height + 128))}
        options = self._limits | _SAFE_OPENING
        self._container = self._opened.enter_context(
            open_input(f"file:{path.absolute()}", format="nut", options=options)
        )
        streams = self._container.streams.video
        if not streams or streams[0].codec_context is None or streams[0].codec_context.name != _CODEC:
            raise ValueError("it holds no FFVHUFF video")
        streams[0].codec_context.options = dict(self._limits)
        streams[0].codec_context.thread_count = 1
        self._path, self._packets = path, self._container.demux(streams[0])

    def _decode(self, result: Result) -> NDArray[Any]:
        stream, stamp = self._container.streams.video[0], _stamp(result)
        if result.frame != self._next_frame:
            self._container.seek(stamp, stream=stream)
            self._packets = self._container.demux(stream)
        packet = next((packet for packet in self._packets if packet.pts is not None and packet.pts >= stamp), None)
        frames = stream.decode(packet) if packet is not None and packet.pts == stamp else []
        if not frames:
            raise ValueError("it is not in the file")
        frame = frames[0]
        if (frame.width, frame.height, frame.format.name) != (result.width, result.height, _pixel_format(result)):
            raise ValueError("its size or depth is not the one analysed")
        image = frame.to_ndarray().copy()
        if digest_of(image, self._digest) != result.digest:
            raise ValueError("its pixels are not the ones analysed")
        return image
