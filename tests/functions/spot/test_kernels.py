import numpy as np
import pytest

import framescope as fs
from tests.functions.spot.pictures import picture


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_devices_give_the_references_bits(device, dtype):
    top, random = np.iinfo(dtype).max, np.random.default_rng(0)
    exposure = {"background": top / 8, "noise": top / 100, "dtype": dtype}
    cases = [
        ((1, 1), None),
        ((3, 10), None),
        ((60, 530), None),
        ((150, 257), None),
        ((20, 700), None),
        ((90, 90), [7, 3, 66, 81]),
    ]
    for (height, width), region in cases:
        frames = [random.integers(0, top + 1, (height, width), dtype), np.full((height, width), top, dtype)]
        for sigma, gain in [(2, 0.5), (3, 9), (25, 0.6), (2, 0)]:
            x, y = random.random(2) * (width, height)
            frames.append(picture(x, y, gain * top, sigma, (height, width), **exposure))
            frames[-1][random.random((height, width)) < 0.01] = top
            frames[-1][random.random((height, width)) < 0.01] = 0
        frames.append(frames[2] // 4 + np.linspace(top // 2, 0, width, dtype=dtype))
        config = fs.Config.from_dict({"spot": {"region": region, "min_snr": 1}})
        with fs.Pipeline(config, device=device) as ours, fs.Pipeline(config, device="reference") as plain:
            for got, expected in zip(ours.run(frames, "spot"), plain.run(frames, "spot"), strict=True):
                assert np.array_equal(got.spot.sums, expected.spot.sums)
                assert got.to_dict() == expected.to_dict()
