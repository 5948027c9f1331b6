"""The digest that tells whether two runs saw the same pixels.

It is a sum, so that a device can add its terms in any order. Each term is one 64-bit word of the image plus a multiple
of its position, mixed by SplitMix64's finaliser. That mixing is one-to-one, so any change to one word changes the
digest. It guards against accidents, not against forgery.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_STEP = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_CHUNK_WORDS = 1 << 14  # small enough to stay in the processor's cache


def digest(image: NDArray[Any]) -> int:
    """Over the image's bytes row by row, low byte first, padded with zeros to whole words."""
    data = np.ascontiguousarray(image, image.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    if len(data) % 8:
        data = np.pad(data, (0, -len(data) % 8))
    words = data.view("<u8")
    total = 0
    for start in range(0, len(words), _CHUNK_WORDS):
        chunk = words[start : start + _CHUNK_WORDS]
        terms = np.arange(start + 1, start + 1 + len(chunk), dtype=np.uint64) * _STEP + chunk
        for shift, multiplier in zip((30, 27), _MULTIPLIERS, strict=True):
            terms ^= terms >> shift
            terms *= multiplier
        total += int((terms ^ (terms >> 31)).sum())
    return total % (1 << 64)
