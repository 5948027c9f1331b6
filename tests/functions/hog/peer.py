"""OpenCV 4 as an oracle for HOG."""

import cv2
import numpy as np
import pytest


def needs_opencv_hog(test):
    reason = "this OpenCV has no HOGDescriptor; put OpenCV 4 on PYTHONPATH"
    return pytest.mark.peer(pytest.mark.skipif(not hasattr(cv2, "HOGDescriptor"), reason=reason)(test))


def descriptor_for(g):
    """OpenCV keeps the first clip value that a process uses, so every geometry given here must have 0.2."""
    assert g.clip == 0.2
    return cv2.HOGDescriptor(
        g.window, g.block, g.block_stride, g.cell, g.bins, 1, g.sigma, 0, 0.2, g.gamma, 64, g.signed
    )


def texture(width, height, seed=0):
    """Edges at every angle and scale, with a flat patch."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 230, (height // 9 + 2, width // 9 + 2), np.uint8)
    image = cv2.resize(coarse, (width, height)) + random.integers(0, 25, (height, width), np.uint8)
    image[: height // 4, : width // 4] = 90
    return image
