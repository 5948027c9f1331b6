"""Pictures of beams whose centres and diameters are known."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite import Hermite


@dataclass(frozen=True)
class DrawnBeam:
    """A Hermite-Gaussian mode. `sigmas` are those of its fundamental, along `angle` and across it."""

    x: float
    y: float
    sigmas: tuple[float, float]
    angle: float = 0.0
    mode: tuple[int, int] = (0, 0)

    @property
    def diameters(self):
        return tuple(4 * sigma * (2 * order + 1) ** 0.5 for sigma, order in zip(self.sigmas, self.mode, strict=True))

    def light(self, shape):
        """With a peak of 1."""
        rows, columns = np.indices(shape)
        turned = (columns - self.x + 1j * (rows - self.y)) * np.exp(-1j * np.radians(self.angle))
        light = np.ones(shape)
        for offsets, sigma, order in zip((turned.real, turned.imag), self.sigmas, self.mode, strict=True):
            scaled = offsets / (sigma * 2**0.5)
            light *= Hermite.basis(order)(scaled) ** 2 * np.exp(-(scaled**2))
        return light / light.max() if any(self.mode) else light


def exposed(light, background=1000, noise=20, seed=0, dtype=np.uint16):
    counts = light + background + np.random.default_rng(seed).normal(0, noise, light.shape)
    return counts.round().clip(0, np.iinfo(dtype).max).astype(dtype)
