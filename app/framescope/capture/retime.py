"""`--retime`: replaces a source's own times with a steady rate."""

import dataclasses
from collections.abc import Iterator

from framescope.capture.protocol import Picture, Reader, SourceInfo


class RetimedReader:
    """Puts frame n at n / `rate` seconds. Slow motion states the rate to play at, not the one it was shot at."""

    def __init__(self, reader: Reader, rate: float) -> None:
        self._reader, self._rate = reader, rate

    @property
    def info(self) -> SourceInfo:
        return dataclasses.replace(self._reader.info, fps=self._rate, retime=self._rate, timecode=None)

    def pictures(self) -> Iterator[Picture]:
        for picture in self._reader.pictures():
            picture.time = picture.number / self._rate
            yield picture

    def close(self) -> None:
        self._reader.close()
