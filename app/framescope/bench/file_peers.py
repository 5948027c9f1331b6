"""A video file's jobs as a user would do them with other tools. Each yields once for every frame that it has done."""

import importlib.util
import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import av.filter
import cv2
import numpy as np

from framescope.bench.peer import Peer
from framescope.capture.video.container import open_input
from framescope.recording.annotated import add_encoder
from framescope.reference.sobel import DERIVATIVE, SMOOTHING

QC_FILTERS = {
    "FFmpeg's black, freeze and cut filters": ("blackdetect", "freezedetect", "scdet"),
    "those and its blur filter": ("blackdetect", "freezedetect", "scdet", "blurdetect"),
}
_FRAMES_TO_ENCODE = 60  # are held in memory, and played forwards and backwards


def decode(path: str) -> Iterator[av.VideoFrame]:
    """One decoder, with as many threads as FFmpeg chooses."""
    with open_input(str(Path(path).resolve())) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        yield from container.decode(stream)


def encode(path: str) -> Iterator[None]:
    """An annotated video's first frames again and again, through the encoder that wrote it."""
    frames = list(itertools.islice(decode(path), _FRAMES_TO_ENCODE))
    width, height = (side + side % 2 for side in (frames[0].width, frames[0].height))
    planes = [frame.reformat(width, height, "yuv420p").to_ndarray() for frame in frames]
    with av.open(io.BytesIO(), "w", format="mp4") as container:
        stream = add_encoder(container, (width, height), 25, live=False)
        for number, each in enumerate(itertools.cycle(planes + planes[-2:0:-1])):
            frame = av.VideoFrame.from_numpy_buffer(each, format="yuv420p")
            frame.pts, frame.time_base = number * 3600, stream.codec_context.time_base
            stream.encode(frame)
            yield


def ffmpeg_filters(path: str, names: tuple[str, ...]) -> Iterator[None]:
    graph = av.filter.Graph()
    for number, frame in enumerate(decode(path)):
        if number == 0:
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
            )
            graph.link_nodes(source, *(graph.add(name) for name in (*names, "buffersink"))).configure()
        graph.vpush(frame)
        graph.vpull()
        yield


def opencv_script(path: str, analyse: Peer) -> Iterator[None]:
    video = cv2.VideoCapture(str(Path(path).resolve()), cv2.CAP_FFMPEG)
    try:
        while (picture := video.read()[1]) is not None:
            analyse(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8))
            yield
    finally:
        video.release()


def has_cupy() -> bool:
    return importlib.util.find_spec("cupy") is not None


def cupy_script(path: str) -> Iterator[object]:
    """The histogram, the extremes with their places, and Sobel's energy. CuPy has no FAST and no HOG."""
    import cupy
    from cupyx.scipy.ndimage import correlate1d

    derivative, smoothing = (cupy.asarray(taps, cupy.float32) for taps in (DERIVATIVE, SMOOTHING))
    for frame in decode(path):
        luma = frame.to_ndarray()[: frame.height] if frame.format.name == "yuv420p" else frame.to_ndarray(format="gray")
        grey = cupy.asarray(luma)
        values = grey.astype(cupy.float32)
        gx, gy = (
            correlate1d(correlate1d(values, derivative, axis, mode="nearest"), smoothing, 1 - axis, mode="nearest")
            for axis in (1, 0)
        )
        counts = cupy.bincount(grey.ravel(), minlength=256)
        yield counts.get(), int(grey.argmin()), int(grey.argmax()), float((gx * gx + gy * gy).sum())
