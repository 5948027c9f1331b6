"""Seeded images for property tests."""

import numpy as np
from hypothesis import strategies as st

# Around the kernels' vectors (8 to 32), strips (32) and tiles (64×32), and below the filters' reach.
SIDES = st.sampled_from([1, 2, 3, 6, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 257]) | st.integers(1, 90)


def picture(width, height, seed=0, kind="mixed", dtype=np.uint8):
    random = np.random.default_rng(seed)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max)
    noise = random.integers(low, high, (height, width), dtype, endpoint=True)
    if kind == "noise":
        return noise
    if kind == "flat":
        return np.full_like(noise, noise[0, 0])
    if kind == "binary":  # the largest gradients, and many ties
        return np.where(noise % 2, high, low).astype(dtype)
    patches = noise[::5, ::6].repeat(5, 0).repeat(6, 1)[:height, :width]
    return np.where(random.random((height, width)) < 0.15, noise, patches)


@st.composite
def images(draw, dtype=np.uint8):
    """Of any size, content and memory layout."""
    kind = draw(st.sampled_from(["mixed", "noise", "binary", "flat"]))
    image = picture(draw(SIDES), draw(SIDES), draw(st.integers(0, 999)), kind, dtype)
    layout = draw(st.sampled_from(["c", "fortran", "reversed", "strided", "swapped"]))
    if layout == "strided":
        return image.repeat(2, axis=1)[:, ::2]
    if layout == "swapped":
        return image.astype(image.dtype.newbyteorder())
    return {"c": image, "fortran": np.asfortranarray(image), "reversed": image[::-1, ::-1]}[layout]


@st.composite
def regions(draw, image):
    """None, or a rectangle inside the image."""
    if draw(st.booleans()):
        return None
    x, y = draw(st.integers(0, image.shape[1] - 1)), draw(st.integers(0, image.shape[0] - 1))
    return x, y, draw(st.integers(1, image.shape[1] - x)), draw(st.integers(1, image.shape[0] - y))


def crop(image, region):
    """The pixels of a region, and its x, y."""
    x, y, width, height = region or (0, 0, image.shape[1], image.shape[0])
    return np.ascontiguousarray(image[y : y + height, x : x + width], image.dtype.newbyteorder("=")), x, y
