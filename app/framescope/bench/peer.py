"""The same functions as a user would write them with OpenCV, and the check that both sides agree."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyopencl
from numpy.typing import NDArray

from framescope.bench.flow import FlowPeer, same_tracks
from framescope.functions.hog.hits import SCORE_TOLERANCE, match
from framescope.results import Result

HAS_HOG = hasattr(cv2, "HOGDescriptor")
NO_HOG = f"OpenCV {cv2.__version__} has no HOG; it needs OpenCV 4 or the contrib package"


def umat_runs_on(device_name: str) -> bool:
    """UMat falls back to the CPU without a word, so ask OpenCV which device it really has."""
    for loader in (Path(pyopencl.__file__).parent / ".libs").glob("libOpenCL*"):
        os.environ.setdefault("OPENCV_OPENCL_RUNTIME", str(loader))
    return bool(cv2.ocl.haveOpenCL() and cv2.ocl.useOpenCL() and cv2.ocl.Device.getDefault().name() == device_name)


class Peer:
    def __init__(self, functions: tuple[str, ...], umat: bool) -> None:
        self.path = "UMat" if umat else "CPU"
        self._umat = umat
        self._size: tuple[int, ...] = ()  # of the latest frame, which a UMat does not tell
        self._steps: dict[str, Callable[[Any], Any]] = {
            name: getattr(self, f"_{name}") for name in functions if name != "flow"
        }
        self._flow = FlowPeer() if "flow" in functions else None
        self._corner_finder = cv2.FastFeatureDetector.create(20, True)
        self._planes: list[Any] = [None, None]  # reused, as a careful user would
        if "hog" in functions:
            self._detector = getattr(cv2, "HOGDescriptor")()  # noqa: B009 - OpenCV 5's stubs lack it
            self._detector.setSVMDetector(self._detector.getDefaultPeopleDetector())

    def __call__(self, frame: NDArray[np.uint8]) -> dict[str, Any]:
        # Left on, OpenCV's HOG moves even a plain array to the device.
        cv2.ocl.setUseOpenCL(self._umat)
        image = cv2.UMat(frame) if self._umat else frame
        self._size = frame.shape[::-1]
        found = {name: step(image) for name, step in self._steps.items()}
        if self._flow:
            found["flow"] = self._flow(frame, image)
        return found

    def disagreement(self, frame: NDArray[np.uint8], ours: Result) -> str | None:
        """None when OpenCV found in this frame what we did."""
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)  # with more, its HOG can pair boxes with the wrong scores
        try:
            theirs = self(frame)
        finally:
            cv2.setNumThreads(threads)
        differing = [name for name, found in theirs.items() if not _AGREES[name](found, ours)]
        return f"its {' and '.join(differing)} gave other results" if differing else None

    def _histogram(self, image: Any) -> Any:
        counts: Any = cv2.calcHist([image], [0], None, [256], [0, 256])
        return counts.get() if self._umat else counts

    def _minmax(self, image: Any) -> Any:
        return cv2.minMaxLoc(image)

    def _sobel(self, image: Any) -> float:
        self._planes = [
            cv2.Sobel(image, cv2.CV_32F, dx, 1 - dx, plane, 7, borderType=cv2.BORDER_REPLICATE)
            for dx, plane in zip((1, 0), self._planes, strict=True)
        ]
        if self._umat:  # its norm fails on the device, and falls back to the CPU
            return sum(cv2.sumElems(cv2.multiply(plane, plane))[0] for plane in self._planes)
        return sum(cv2.norm(plane, cv2.NORM_L2SQR) for plane in self._planes)

    def _fast(self, image: Any) -> Any:
        return self._corner_finder.detect(image)

    def _hog(self, image: Any) -> Any:
        if np.less(self._size, self._detector.winSize).any():  # OpenCV would crash
            return (), ()
        return self._detector.detectMultiScale(image, winStride=(8, 8), padding=(0, 0), scale=1.05, groupThreshold=0)


def _same_corners(keypoints: Any, ours: Result) -> bool:
    return sorted([*point.pt, point.response] for point in keypoints) == sorted(ours.fast.corners.tolist())


def _same_hits(found: Any, ours: Result) -> bool:
    boxes, scores = np.reshape(found[0], (-1, 4)), np.ravel(found[1])
    if len(boxes) != len(scores):
        return False
    hits = ours.hog.hits.copy()
    hits[:, 2:4] = np.minimum(hits[:, 2:4], (ours.width, ours.height) - hits[:, :2])  # OpenCV clips its boxes
    lost, added, gap = match(hits, np.column_stack([boxes, scores, np.zeros(len(scores))]))
    return max([*lost, *added, gap]) <= SCORE_TOLERANCE


_AGREES: dict[str, Callable[[Any, Result], bool]] = {
    "histogram": lambda counts, ours: np.array_equal(counts.ravel(), ours.histogram.counts),
    "minmax": lambda found, ours: found[:2] == (ours.minmax.min, ours.minmax.max),
    # OpenCV sums these squares in floats.
    "sobel": lambda total, ours: bool(np.isclose(total / (ours.width * ours.height), ours.sobel.energy, rtol=1e-3)),
    "fast": _same_corners,
    "hog": _same_hits,
    "flow": same_tracks,
}
