"""OpenCV 4 as an oracle for HOG.

OpenCV 5 has no HOG, so OpenCV 4's scores for one scene are stored, and the kernels are compared with them everywhere.
To store them again, run `python -m tests.functions.hog.peer` with OpenCV 4.
"""

from pathlib import Path

import cv2
import numpy as np
import pytest

import framescope as fs

STORED = Path(__file__).with_name("opencv-4-scores.npz")
STRIDES = (8, 4)
SCALE_STEP = 1.2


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


def scene():
    with fs.Pipeline(fs.Config.from_dict({"histogram": {}}), "reference") as pipeline:
        return next(pipeline.run("demo", "image", frames=(60, 61))).image


def opencv_hits(image, stride):
    """Every window of the people detector, as rows of x, y, width, height, score, class."""
    detector = cv2.HOGDescriptor()
    detector.setSVMDetector(detector.getDefaultPeopleDetector())
    cv2.setNumThreads(1)
    cv2.ocl.setUseOpenCL(False)
    boxes, scores = detector.detectMultiScale(image, -100, (stride, stride), (0, 0), SCALE_STEP, 0)
    return np.column_stack([boxes, scores, np.zeros_like(scores)]).astype(np.float32)


def stored_hits(stride):
    with np.load(STORED) as stored:
        return stored[f"stride_{stride}"]


if __name__ == "__main__":
    # Stored by columns, which compress far better than rows.
    np.savez_compressed(STORED, **{f"stride_{n}": np.asfortranarray(opencv_hits(scene(), n)) for n in STRIDES})
