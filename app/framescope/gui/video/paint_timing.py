"""Times the painting of the video, for the benchmark."""

import time

import numpy as np
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication

from framescope.base.shapes import Points
from framescope.config.model import Config
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.video.view import VideoView
from framescope.results import Result

_REPAINTS = 30
# A panel beside the video makes it smaller than the frame, and Qt paints a scaled picture more slowly than a plain one.
_WIDGET_SCALE = 0.9


def time_painting(width: int, height: int, corners: int) -> list[float]:
    """Seconds for each of 30 repaints of the video widget, showing a frame of this size with this many corners.

    No window appears: the widget paints into an image, as it does into a window's backing store.
    """
    application: object = QApplication.instance() or QApplication(["framescope", "-platform", "offscreen"])
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, (height, width, 4), np.uint8)
    pixels[..., 3] = 255
    view = VideoView()
    view.resize(round(width * _WIDGET_SCALE), round(height * _WIDGET_SCALE))
    screen = QImage(view.size(), QImage.Format.Format_RGB32)
    seconds = []
    for frame in range(_REPAINTS + 1):
        points = Points("corners", (64, 255, 128), random.integers(0, (width, height), (corners, 2)))
        view.show_picture(ShownFrame(Result(frame, frame / 30, width, height, 8), Config(), pixels, [points]))
        started = time.perf_counter()
        view.render(screen)
        seconds.append(time.perf_counter() - started)
    del view, application  # in this order: a widget must not outlive the application
    return seconds[1:]  # the first also loads fonts
