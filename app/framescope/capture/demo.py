"""The `demo` source."""

from collections.abc import Iterator

import numpy as np

from framescope.capture.reader import Link, Picture, ReadOptions, SourceInfo


class DemoReader:
    def __init__(self, options: ReadOptions, link: Link) -> None:
        self._start = options.frames[0]
        self.info = SourceInfo("demo", "demo", "native", seekable=True, fps=25.0, frame_count=250)

    def pictures(self) -> Iterator[Picture]:
        y, x = np.mgrid[:432, :768]
        scene = np.dstack([((x // 24 * 37 + y // 24 * 91) * k % 200).astype(np.uint8) for k in (1, 2, 3)])
        for number in range(self._start, 250):
            pixels = scene.copy()
            pixels[50:55, 3 * number : 3 * number + 5] = 255
            yield Picture(pixels, number, number / 25)

    def close(self) -> None:
        pass
