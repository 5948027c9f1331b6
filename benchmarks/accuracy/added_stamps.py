"""Adds to a picture what cameras and recorders write at its edges."""

import cv2
import numpy as np


def _filled(*parts):
    def stamp(image, top):
        for part in parts:
            image[part] = top

    return stamp


def _random_bytes(image, top):
    image[:5, :40] = np.random.default_rng(0).integers(0, top, (5, 40))


def _hot_pixels(image, top):
    image[:, -8:][np.random.default_rng(0).random((len(image), 8)) < 0.3] = top


def _soft_border(image, top):
    cover = cv2.GaussianBlur(np.pad(np.zeros(np.subtract(image.shape, 10)), 5, constant_values=1), (0, 0), 1)
    image[:] = image + (top - image) * cover


def _text(image, top, x=6, y=20):
    ink = cv2.putText(np.zeros(image.shape, np.uint8), "12:30:07", (x, y), 0, 0.45, 255, 1, cv2.LINE_AA)
    image[:] = image + (top - image) * (ink / 255)


def _text_in_a_box(image, top):
    image[-23:-5, -82:-7] = 0
    _text(image, top, image.shape[1] - 79, len(image) - 9)


STAMPS = {
    "first pixels": _filled(np.s_[0, :4]),
    "a corner": _filled(np.s_[-2:, :2]),
    "a block": _filled(np.s_[:16, 60:69]),
    "a column": _filled(np.s_[:, -1]),
    "a border": _filled(np.s_[:8], np.s_[-8:], np.s_[:, :8], np.s_[:, -8:]),
    "a soft border": _soft_border,
    "random bytes": _random_bytes,
    "hot pixels": _hot_pixels,
    "text": _text,
    "text in a box": _text_in_a_box,
}


def stamped(name, image):
    """A copy, with the stamp at the top of its type's range."""
    image = image.copy()
    STAMPS[name](image, np.iinfo(image.dtype).max)
    return image
