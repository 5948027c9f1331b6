"""Reads a file with cv2.VideoCapture, so that results equal those of a user's own OpenCV script."""

import os
from collections.abc import Iterator
from typing import Any

import cv2
from numpy.typing import NDArray

from framescope.base.limits import check_frame_size
from framescope.capture.protocol import (
    DEFAULT_FPS,
    Picture,
    ReaderContext,
    ReadOptions,
    SourceInfo,
    ignore_fps,
    past_the_end,
)
from framescope.capture.video.clock import rising_times
from framescope.capture.video.structure import find_fault
from framescope.errors import SourceError

# OpenCV reports a bad frame and the end alike. Only the end fails this many times in a row.
FAILURES_AT_THE_END = 100


class OpenCvReader:
    def __init__(self, name: str, options: ReadOptions, context: ReaderContext) -> None:
        self._options, self._context = options, context
        self._spare: NDArray[Any] | None = None  # a delivered picture, whose memory the next can have
        self._video = video = _open(name, options.decoder_threads)
        try:
            if not video.isOpened():
                raise SourceError(f"{name} is not a video that OpenCV can open; --reader native says why")
            if (int(video.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little") == b"ansi":
                raise SourceError(f"{name} is not a video: it holds text")
            width, height = int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
            check_frame_size(width, height, name)
        except BaseException:
            video.release()
            raise
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # off by default in OpenCV 4.11
        fps, count = video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)
        self._fps = fps if 0 < fps < 1e6 else DEFAULT_FPS
        self._has_times = count > 0  # a bare stream has no duration to count frames from
        if self._has_times:
            ignore_fps(options, context, name)
        else:
            self._fps = options.fps or self._fps
        wide, tall = video.get(cv2.CAP_PROP_SAR_NUM), video.get(cv2.CAP_PROP_SAR_DEN)
        if video.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90:
            wide, tall = tall, wide
        self.info = SourceInfo(
            name,
            "file",
            "opencv",
            seekable=os.path.isfile(name),
            fps=self._fps,
            frame_count=int(count) if 0 < count < 1e10 else None,
            pixel_aspect=wide / tall if wide > 0 and tall > 0 else 1.0,
            decoder_threads=max(int(video.get(cv2.CAP_PROP_N_THREADS)), 0) or None,
            decoder="software, in OpenCV",
        )

    def pictures(self) -> Iterator[Picture]:
        for number, (bgr, time) in enumerate(rising_times(self._decode(), self._fps)):
            if bgr is not None:
                yield Picture(bgr, number, time)
                self._spare = bgr

    def close(self) -> None:
        self._video.release()

    def _decode(self) -> Iterator[tuple[NDArray[Any] | None, float]]:
        # OpenCV's own seeking is not exact, so frames before the range are decoded, though not converted.
        number = failures = 0
        while failures < FAILURES_AT_THE_END and not self._context.stopped:
            if not self._video.grab():
                failures += 1
                continue
            if failures:
                self._context.warn_of_damage(self.info.name, f"a picture before frame {number} is lost", number)
            failures = 0
            stamp = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._has_times else number / self._fps
            bgr = None
            if number >= self._options.frames[0]:
                converted, bgr = self._video.retrieve(self._spare)
                self._spare = None
                if not converted:
                    raise SourceError(f"OpenCV cannot convert frame {number} of {self.info.name}")
            yield bgr, stamp
            number += 1
        if number == 0 and not self._context.stopped:
            raise SourceError(f"OpenCV can decode no picture from {self.info.name}; try --reader native")
        if number <= self._options.frames[0] and not self._context.stopped:
            raise past_the_end(self._options.frames[0], self.info.name, number)
        if fault := find_fault(self.info.name, self._context):
            self._context.warn_of_damage(self.info.name, f"{fault}; what can be decoded is used")


def _open(name: str, threads: int | None) -> cv2.VideoCapture:
    path = os.path.abspath(name)  # so that a colon in the name is not taken for a protocol
    try:
        path.encode()
    except UnicodeEncodeError:
        raise SourceError(f"OpenCV cannot open {name!r}, whose name is not UTF-8; use --reader native") from None
    # Only FFmpeg: other back ends would try the name as a pipeline or a pattern.
    return cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads] if threads else [])
