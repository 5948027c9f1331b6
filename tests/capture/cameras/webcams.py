"""Stand-ins for cv2.VideoCapture that behave as its back ends do, by their source code, with a USB webcam behind."""

import threading
import time

import cv2
import numpy as np

from framescope.capture.cameras.formats import fourcc_of, name_of

WIDTH, HEIGHT, FPS = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS
EXPOSURE, AUTO_EXPOSURE, GAIN = cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_GAIN
USB_MODES = {
    "YUYV": {(640, 480): (30, 15), (1280, 720): (10,), (1920, 1080): (5,)},
    "MJPG": {(640, 480): (30, 15), (1280, 720): (30, 15), (1920, 1080): (30, 15)},
}


class Webcam:
    """Video4Linux. Calling it opens it. It has no focus, and takes a new rate only while it does not stream."""

    def __init__(self, modes=USB_MODES):
        self.modes = modes
        self.controls = {AUTO_EXPOSURE: 3, EXPOSURE: 50, GAIN: 1}
        self.numbers = [0]  # under which it can be opened
        self.opened = self.failing = False
        self.flowing = threading.Event()
        self.flowing.set()
        self.reads, self.broken = 0, ()  # which reads give a JPEG that cannot be decoded
        self.step = 1  # of the driver's frames, from one that is delivered to the next

    def __call__(self, number, backend):
        if number not in self.numbers or self.opened:
            return Unopened()
        self.opened, self.streaming, self.convert, self.stamp = True, False, True, 1000.0
        self.format = next(iter(self.modes))
        self.choose((640, 480), 30)
        return self

    def choose(self, size, fps):
        self.size = min(self.modes[self.format], key=lambda own: abs(own[0] - size[0]) + abs(own[1] - size[1]))
        self.fps = min(self.modes[self.format][self.size], key=lambda own: abs(own - fps))

    def isOpened(self):
        return self.opened

    def release(self):
        self.opened = False

    def get(self, code):
        mode = {WIDTH: self.size[0], HEIGHT: self.size[1], FPS: self.fps, cv2.CAP_PROP_POS_MSEC: self.stamp}
        return float({**self.controls, **mode, cv2.CAP_PROP_FOURCC: fourcc_of(self.format)}.get(code, -1))

    def set(self, code, value):
        if code == cv2.CAP_PROP_FOURCC:
            self.format = name_of(value) if name_of(value) in self.modes else next(iter(self.modes))
            self.choose(self.size, self.fps)
        elif code == WIDTH:
            self.width = value
        elif code == HEIGHT:
            self.choose((self.width, value), self.fps)
        elif code == FPS and not self.streaming:
            self.choose(self.size, value)
        elif code == cv2.CAP_PROP_CONVERT_RGB:
            self.convert = bool(value)
        elif code in self.controls and not (code == EXPOSURE and self.controls[AUTO_EXPOSURE] == 3):
            self.controls[code] = min(value, 255)
        else:
            return False
        return True

    def read(self):
        self.streaming = True
        time.sleep(0.005)
        if self.failing or not self.flowing.wait(10):
            return False, None
        self.stamp += self.step * 1000 / self.fps
        width, height = self.size
        picture = np.full((height, width, 3), self.controls[GAIN], np.uint8)
        if self.convert:
            return True, picture
        if self.format != "MJPG":
            return True, np.full((1, width * height), 4095, "<u2").view(np.uint8)
        self.reads += 1
        return True, np.ones((1, 800), np.uint8) if self.reads in self.broken else cv2.imencode(".jpg", picture)[1]


class Unopened:
    def isOpened(self):
        return False

    def release(self):
        pass


class WindowsWebcam(Webcam):
    """Media Foundation: `get` gives a control's default, and setting the automatic mode writes the value too."""

    exposure, automatic = -6, True

    def get(self, code):
        return {EXPOSURE: -6.0, AUTO_EXPOSURE: 0.0, cv2.CAP_PROP_FOURCC: 22.0}.get(code, super().get(code))

    def set(self, code, value):
        if code not in (EXPOSURE, AUTO_EXPOSURE):
            return super().set(code, value)
        if not -11 <= value <= 1:
            return False
        self.exposure, self.automatic = value, code == AUTO_EXPOSURE and value != 0
        return True


class MacWebcam(Webcam):
    """AVFoundation: a size and a rate, and 0 for everything else."""

    def get(self, code):
        return super().get(code) if code in (WIDTH, HEIGHT, FPS) else 0.0

    def set(self, code, value):
        return code in (WIDTH, HEIGHT, FPS) and super().set(code, value)
