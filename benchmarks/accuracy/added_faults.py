"""Adds faults to real footage, so that the right events are known by construction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

Frames = list[NDArray[np.uint8]]  # BGR

LENGTH, WIDEST, RATE = 64, 640, 25
FIRST, LAST = 36, 51  # the frames with the fault
BLUR_SIGMA = 3
CARD_FRAMES = 20


@dataclass(frozen=True)
class Case:
    name: str
    frames: list[NDArray[np.uint8] | None]  # None leaves a hole in time
    rule: str | None = None  # the one that must fire; None if the clip must pass
    first: int = FIRST  # places in `frames`
    last: int = LAST
    delay: int = 0  # frames that were put before the footage


def excerpt(path: Path) -> Frames:
    """The first frames that are not black, at most WIDEST pixels wide. A short clip goes on backwards."""
    capture, frames = cv2.VideoCapture(str(path)), []
    while len(frames) < LENGTH and (frame := capture.read()[1]) is not None:
        scale = min(1, WIDEST / frame.shape[1])
        size = [2 * round(side * scale / 2) for side in frame.shape[1::-1]]
        if frames or frame.max() > 20:
            frames.append(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
    if len(frames) <= LENGTH // 2:
        raise SystemExit(f"{path} needs more than {LENGTH // 2} frames")
    return (frames + frames[-2::-1])[:LENGTH]


def cases(clean: Frames, other: Frames) -> Iterator[Case]:
    """The first case has no fault. `other` is another clip, to cut to."""

    def spoilt(change: Callable[[int], NDArray[np.uint8]]) -> Frames:
        return [change(index) if FIRST <= index <= LAST else frame for index, frame in enumerate(clean)]

    blurred = [cv2.GaussianBlur(frame, (0, 0), BLUR_SIGMA) for frame in clean]
    frozen = spoilt(lambda _: clean[FIRST - 1])
    blue = spoilt(lambda _: np.full_like(clean[0], (255, 0, 0)))
    other = [cv2.resize(frame, clean[0].shape[1::-1], interpolation=cv2.INTER_AREA) for frame in other]
    yield Case("no fault", clean)
    yield Case("bars, caption and clock", _with_overlays(clean))
    yield Case("text in the middle", _with_central_text(clean))
    yield Case("dimmed", spoilt(lambda index: _times(clean[index], 0.35)))
    yield Case("title and fades", _with_title(clean), delay=CARD_FRAMES)
    yield Case("blur", spoilt(blurred.__getitem__), "blur")
    yield Case("blur under overlays", _with_overlays(spoilt(blurred.__getitem__)), "blur")
    yield Case("blur under central text", _with_central_text(spoilt(blurred.__getitem__)), "blur")
    yield Case("blur throughout", blurred, "blur", 0, LENGTH - 1)
    yield Case("the same, central text", _with_central_text(blurred), "blur", 0, LENGTH - 1)
    yield Case("clipping", spoilt(lambda index: _times(clean[index], 2.5)), "clipped")
    yield Case("black", spoilt(lambda index: _times(clean[index], 0)), "black")
    yield Case("blue screen", blue, "flat")
    yield Case("freeze", frozen, "frozen")
    yield Case("freeze under overlays", _with_overlays(frozen), "frozen")
    yield Case("freeze under central text", _with_central_text(frozen), "frozen")
    yield Case("flicker", spoilt(lambda index: _times(clean[index], 1 if index % 2 else 0.8)), "flicker")
    yield Case(
        "hole in time", [*clean[:FIRST], *[None] * (LAST + 1 - FIRST), *clean[LAST + 1 :]], "gap", FIRST, LAST + 1
    )
    yield Case("repeated frame", [*clean[:FIRST], clean[FIRST - 1], *clean[FIRST + 1 :]], "repeated", FIRST, FIRST)
    yield Case("cut", clean[:FIRST] + other[FIRST:], "cut", FIRST, FIRST)


def encode(case: Case, path: Path) -> None:
    """As H.264 at CRF 23. One thread, so that every machine writes the same pictures."""
    height, width = next(frame for frame in case.frames if frame is not None).shape[:2]
    with av.open(str(path), "w") as file:
        options = {"preset": "veryfast", "crf": "23", "threads": "1"}
        stream = file.add_stream("libx264", RATE, options, width=width, height=height)
        for index, pixels in enumerate(case.frames):
            if pixels is not None:
                frame = av.VideoFrame.from_ndarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420), "yuv420p")
                frame.pts, frame.time_base = index, Fraction(1, RATE)
                file.mux(stream.encode(frame))
        file.mux(stream.encode())


def _times(frame: NDArray[np.uint8], gain: float) -> NDArray[np.uint8]:
    return cv2.convertScaleAbs(frame, alpha=gain)


def _write(frame: NDArray[np.uint8], text: str, x: float, y: float, size: float) -> None:
    """In white. The place and the size are shares of the frame."""
    height, width = frame.shape[:2]
    scale = size * height / 22
    place = (round(x * width), round(y * height))
    cv2.putText(frame, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), round(1 + scale), cv2.LINE_AA)


def _clock(index: int) -> str:
    return f"10:00:{index // RATE:02}:{index % RATE:02}"


def _with_overlays(frames: Frames) -> Frames:
    """Black bars at the sides, a caption, and a clock that runs."""
    bar = 2 * (frames[0].shape[1] // 12)
    padded = [cv2.copyMakeBorder(frame, 0, 0, bar, bar, cv2.BORDER_CONSTANT) for frame in frames]
    for index, frame in enumerate(padded):
        _write(frame, "Words spoken by somebody", 0.2, 0.88, 0.055)
        _write(frame, _clock(index), 0.16, 0.12, 0.05)
    return padded


def _with_central_text(frames: Frames) -> Frames:
    """A clock that runs and a caption, both in the middle of the picture."""
    written = [frame.copy() for frame in frames]
    for index, frame in enumerate(written):
        _write(frame, _clock(index), 0.35, 0.45, 0.06)
        _write(frame, "Words spoken by somebody", 0.1, 0.6, 0.055)
    return written


def _with_title(frames: Frames) -> Frames:
    """A title card, a fade up from black, the film, a fade to black, and the card again."""
    card = np.full_like(frames[0], (90, 40, 20))
    _write(card, "A Short Film", 0.2, 0.52, 0.1)
    gains = [min(1, index / 12, (len(frames) - 1 - index) / 12) for index in range(len(frames))]
    return [*[card] * CARD_FRAMES, *map(_times, frames, gains), *[card] * CARD_FRAMES]
