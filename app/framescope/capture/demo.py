"""The `demo` source: people on a square at dusk, with a light drifting above.

It is drawn in integers with NumPy alone, so its pixels are the same on every machine.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framescope.capture.protocol import DEFAULT_FPS, Picture, ReadOptions, SourceInfo

WIDTH, HEIGHT, FRAMES = 768, 432, 250
HORIZON = 150
POSES = 24  # frames in a stride of two steps
FINE = 2  # figures are drawn this much larger, then averaged down for smooth edges

Bgr = tuple[int, int, int]
Point = tuple[int, int]


class Walker(NamedTuple):
    first_x: int
    last_x: int
    foot_y: int
    height: int
    pose: int
    coat: Bgr
    trousers: Bgr
    skin: Bgr


WALKERS = (  # far to near
    Walker(560, 50, 266, 104, 0, (110, 70, 30), (50, 42, 40), (120, 150, 195)),
    Walker(250, 715, 276, 108, 7, (50, 48, 150), (62, 46, 38), (75, 100, 145)),
    Walker(705, 190, 400, 128, 15, (62, 92, 36), (40, 38, 42), (105, 135, 185)),
    Walker(65, 600, 406, 134, 4, (30, 86, 150), (78, 50, 34), (62, 82, 120)),
)


class Sprite(NamedTuple):
    """A frame's pixel under it becomes (pixel * clear + paint) >> 8."""

    clear: NDArray[np.uint16]
    paint: NDArray[np.uint16]


class DemoReader:
    def __init__(self, options: ReadOptions) -> None:
        self._start, self._fps = options.frames[0], options.fps or DEFAULT_FPS
        self.info = SourceInfo("demo", "demo", "native", seekable=True, fps=self._fps, frame_count=FRAMES)

    def pictures(self) -> Iterator[Picture]:
        scenery, light = _scenery(), _light()
        pixels = np.empty_like(scenery)
        # At least the last frame, which tells the capture thread how far past the end a range starts.
        for number in range(min(self._start, FRAMES - 1), FRAMES):
            pixels[...] = scenery
            for walker in WALKERS:
                figure = _figure(walker, (walker.pose + number) % POSES)
                x = walker.first_x + (walker.last_x - walker.first_x) * number // (FRAMES - 1)
                _draw(pixels, figure, x, walker.foot_y - walker.height // 2)
            _draw(pixels, light, 384 + _wave(300, number, FRAMES), 30 + _wave(14, 3 * number, FRAMES))
            yield Picture(pixels, number, number / self._fps)

    def close(self) -> None:
        pass


def _wave(amplitude: int, step: int, period: int) -> int:
    # The inner rounding hides the last bits of the sine, which differ between platforms.
    return round(round(amplitude * math.sin(math.tau * step / period), 6))


def _grid(rows: int, columns: int) -> NDArray[np.int64]:
    return np.indices((rows, columns), np.int64)


def _noise(x: NDArray[np.int64], y: NDArray[np.int64], levels: int) -> NDArray[np.int64]:
    mixed = (x * 7919 + y * 104_729 + 12_345) % 65_521
    return np.asarray((mixed * mixed * 31 + x * y) % 65_519 % levels)


def _blend(top: Bgr, bottom: Bgr, rows: int) -> NDArray[np.int64]:
    row = np.arange(rows, dtype=np.int64)[:, None, None]
    return np.asarray((np.array(top) * (rows - row) + np.array(bottom) * row) // rows)


@functools.cache
def _scenery() -> NDArray[np.uint8]:
    scene = np.empty((HEIGHT, WIDTH, 3), np.int64)
    scene[:HORIZON] = _blend((105, 52, 36), (140, 160, 228), HORIZON)
    scene[HORIZON:] = _blend((168, 178, 196), (150, 152, 160), HEIGHT - HORIZON)

    # Paving in perspective. On a smooth ground, the people model would also fire at twice a figure's size.
    y, x = _grid(HEIGHT - HORIZON, WIDTH)
    row, column = 9000 // (y + 210), (x - WIDTH // 2) * 7 // (y + 210)
    scene[HORIZON:] += (_noise(column + 50, row, 9) + 8 * ((row + column) % 2) - 8)[..., None]
    scene[HORIZON:] += (_noise(x // 6, y // 3, 17) - 8)[..., None]

    left = 0
    for index in range(17):
        bays, floors = 3 + index * 7 % 3, 3 + index * index * 5 % 7 * 2 // 3
        width, top = 12 * bays + 6, HORIZON - 12 * floors - 12
        shade = index * 11 % 4 * 7
        house = scene[top:HORIZON, left : left + width]
        house[...] = 72 + shade, 52 + shade, 54 + shade
        y, x = _grid(*house.shape[:2])
        window = (x % 12 >= 6) & (y % 12 >= 6) & (y < 12 * floors)
        lit = _noise(x // 12 + left, y // 12, 5) < 2
        house[window & lit], house[window & ~lit] = (110, 190, 232), (58 + shade, 40 + shade, 38 + shade)
        left += width + index % 3 * 3
    scene[HORIZON : HORIZON + 3] = 104, 106, 120
    return scene.astype(np.uint8)


def _light() -> Sprite:
    """A glow whose centre is the frame's one white pixel."""
    y, x = _grid(25, 25) - 12
    cover = (256 * np.maximum(144 - x * x - y * y, 0) ** 6 // 144**6)[..., None].repeat(3, axis=2)
    return Sprite((256 - cover).astype(np.uint16), (255 * cover).astype(np.uint16))


@functools.cache
def _figure(walker: Walker, pose: int) -> Sprite:
    """Lengths are thousandths of the walker's height: x forwards from the spine, y down from the crown."""
    rows, columns = walker.height + 12, walker.height // 2 + 12
    canvas = np.zeros((rows * FINE, columns * FINE, 4), np.uint8)
    facing, size = 1 if walker.last_x > walker.first_x else -1, walker.height * FINE

    def place(x: int, y: int) -> Point:
        return columns * FINE // 2 + facing * (x * size // 1000), 6 * FINE + y * size // 1000

    def limb(start: Point, end: Point, radius: int, colour: Bgr) -> None:
        _capsule(canvas, place(*start), place(*end), radius * size // 1000, colour)

    def darker(colour: Bgr) -> Bgr:
        return colour[0] * 3 // 4, colour[1] * 3 // 4, colour[2] * 3 // 4

    hair = shoes = (30, 28, 32)
    for side in (-1, 1):  # the far side first
        swing, lift = side * _wave(100, pose, POSES), max(side * _wave(30, pose + POSES // 4, POSES), 0)
        knee, ankle = (side * 30 + swing * 6 // 10 + lift, 720), (side * 22 + swing, 955 - lift)
        trousers = walker.trousers if side > 0 else darker(walker.trousers)
        limb((side * 40, 500), knee, 54, trousers)
        limb(knee, ankle, 39, trousers)
        limb((ankle[0] - 5, ankle[1] + 22), (ankle[0] + 50, ankle[1] + 26), 24, shoes)
        elbow, hand = (side * 118 - swing // 5, 360), (side * 112 - swing // 2, 500)
        coat = walker.coat if side > 0 else darker(walker.coat)
        if side > 0:
            limb((0, 120), (0, 180), 30, darker(walker.skin))
            limb((-50, 210), (50, 210), 48, walker.coat)
            limb((0, 260), (0, 440), 96, walker.coat)
        limb(hand, (hand[0], hand[1] + 30), 23, walker.skin)
        limb((side * 92, 220), elbow, 37, coat)
        limb(elbow, (hand[0], hand[1] - 15), 30, coat)
    limb((0, 58), (0, 82), 57, hair)
    limb((22, 78), (20, 102), 38, walker.skin)

    total = sum(canvas[y::FINE, x::FINE].astype(np.int32) for y in range(FINE) for x in range(FINE))
    scaled = (np.asarray(total) * 256 // FINE**2).astype(np.uint16)
    return Sprite((256 - scaled[..., 3:]).repeat(3, axis=2), np.ascontiguousarray(scaled[..., :3]))


def _capsule(canvas: NDArray[np.uint8], start: Point, end: Point, radius: int, colour: Bgr) -> None:
    """Paints every pixel within `radius` of a line, and sets its fourth channel to 1."""
    left, top = max(min(start[0], end[0]) - radius, 0), max(min(start[1], end[1]) - radius, 0)
    part = canvas[top : max(start[1], end[1]) + radius + 1, left : max(start[0], end[0]) + radius + 1]
    x = np.arange(part.shape[1], dtype=np.int32) + (left - start[0])
    y = np.arange(part.shape[0], dtype=np.int32)[:, None] + (top - start[1])
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = np.minimum(np.maximum((x * dx + y * dy) * 64 // (dx * dx + dy * dy), 0), 64)
    inside = (64 * x - along * dx) ** 2 + (64 * y - along * dy) ** 2 <= (64 * radius) ** 2
    part.view(np.uint32)[inside] = np.array([*colour, 1], np.uint8).view(np.uint32)


def _draw(pixels: NDArray[np.uint8], sprite: Sprite, x: int, y: int) -> None:
    """With its centre at (x, y)."""
    rows, columns = sprite.clear.shape[:2]
    part = pixels[y - rows // 2 :, x - columns // 2 :][:rows, :columns]
    part[...] = (part * sprite.clear + sprite.paint) >> 8
