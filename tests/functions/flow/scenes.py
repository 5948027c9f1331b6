"""Seeded scenes with known motion."""

import functools

import cv2
import numpy as np

import framescope as fs

WIDTH, HEIGHT = 320, 240
CENTRE = ((WIDTH - 1) / 2, (HEIGHT - 1) / 2)
_BORDER = 100


@functools.cache
def _world(seed):
    """Overlapping boxes, which have corners at every scale."""
    random = np.random.default_rng(seed)
    world = np.full((HEIGHT + 2 * _BORDER, WIDTH + 2 * _BORDER), 128, np.uint8)
    for side in np.geomspace(90, 8, 500).astype(int):
        y, x = random.integers(0, world.shape)
        world[y : y + side, x : x + side] = random.integers(20, 236)
    return cv2.GaussianBlur(world, (0, 0), 0.8)


def scene(dx=0.0, dy=0.0, rotation=0.0, scale=1.0, seed=0):
    """The picture, turned clockwise and scaled about its centre, and then moved."""
    matrix = cv2.getRotationMatrix2D(np.add(CENTRE, _BORDER), -rotation, scale)
    matrix[:, 2] += (dx - _BORDER, dy - _BORDER)
    return cv2.warpAffine(_world(seed), matrix, (WIDTH, HEIGHT))


def wall(seed, noise=10):
    return np.random.default_rng(seed).normal(128, noise, (HEIGHT, WIDTH)).astype(np.uint8)


def flows(frames, device, **settings):
    with fs.Pipeline(fs.Config.from_dict({"flow": settings}), device) as pipeline:
        return [result.flow for result in pipeline.run(frames)]
