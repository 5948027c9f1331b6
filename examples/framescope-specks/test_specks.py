import numpy as np
import pytest

import framescope as fs


def specks(image, device, **settings):
    with fs.Pipeline(fs.Config.from_dict({"specks": settings}), device) as pipeline:
        (result,) = pipeline.run([image])
    return result.specks.pixels.tolist()


@pytest.mark.parametrize("device", ["auto", "reference"])
def test_lone_pixels_are_specks_but_pairs_and_edges_are_not(device):
    image = np.full((20, 30), 100, np.uint8)
    image[4, 25], image[9, 7], image[12, 12] = 255, 0, 140
    image[15, 3:5] = image[0, 9] = 255
    assert specks(image, device) == [[25, 4, 155], [7, 9, -100]]
    assert specks(image, device, contrast=39, region=[5, 5, 10, 10]) == [[7, 9, -100], [12, 12, 40]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (67, 301)])
def test_the_kernel_agrees_with_the_reference(shape, dtype):
    image = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    assert specks(image, "auto", contrast=0) == specks(image, "reference", contrast=0)
