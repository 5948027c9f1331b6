from fractions import Fraction

import numpy as np
import pytest

from framescope.capture import grey


def stretched(luma, bits):
    """The definition, in exact arithmetic."""
    scale, top = 2 ** (bits - 8), 2**bits - 1
    values = [min(max(round(Fraction((y - 16 * scale) * top, 219 * scale)), 0), top) for y in luma.ravel().tolist()]
    return np.reshape(values, luma.shape)


@pytest.mark.parametrize("width", [1, 7, 256])
def test_every_8_bit_value_in_the_vector_loop_and_its_tail(width):
    luma = np.resize(np.arange(256, dtype=np.uint8), (256, 259))[:, :width]
    out = np.empty(luma.shape, np.uint8)
    grey.stretch(luma, 8, out)
    np.testing.assert_array_equal(out, stretched(luma, 8))


@pytest.mark.parametrize("old_opencv", [False, True])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_every_deep_value(bits, old_opencv, monkeypatch):
    if old_opencv:
        monkeypatch.setattr(grey, "_has_deep_lookup", lambda: False)
    luma = np.arange(2**bits, dtype=np.uint16).reshape(16, -1)
    out = np.empty_like(luma)
    grey.stretch(luma, bits, out)
    np.testing.assert_array_equal(out, stretched(luma, bits))
