import math

import numpy as np
import pytest

import framescope as fs
from framescope.functions.base import HostFrame
from framescope.functions.spot import Spot, SpotSettings


def picture(x, y, amplitude, sigma=2.5, shape=(80, 100), seed=0, background=1000, noise=20, dtype=np.uint16):
    rows, columns = np.indices(shape)
    light = amplitude * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    counts = background + light + np.random.default_rng(seed).normal(0, noise, shape)
    return counts.round().clip(0, np.iinfo(dtype).max).astype(dtype)


def find(image, bits=16, **values):
    return Spot.reference(SpotSettings.parse(values), HostFrame(image, bits), None)


@pytest.mark.parametrize("sigma", [1.5, 2.5, 5])
@pytest.mark.parametrize(("amplitude", "tolerance"), [(20_000, 0.02), (400_000, 0.05), (200, 0.3)])
def test_the_centre_is_found_beside_a_hot_pixel(sigma, amplitude, tolerance):
    for seed, hot in enumerate([(5, 5), (40, 50), (41, 52), (38, 46), (45, 50), (0, 99)]):
        x, y = 50 + 0.17 * seed, 40.6 - 0.23 * seed
        image = picture(x, y, amplitude, sigma, seed=seed)
        image[hot] = 65535
        spot = find(image)
        assert math.hypot(spot.x - x, spot.y - y) < tolerance
        assert (spot.saturated > 0) == (amplitude > 65535)


@pytest.mark.parametrize("sigma", [1, 3, 20])
def test_background_width_peak_and_noise(sigma):
    image = picture(100.3, 89.8, 9000, sigma, (180, 200))
    spot = find(image)
    assert (spot.x, spot.y) == pytest.approx((100.3, 89.8), abs=0.01)
    assert spot.background == pytest.approx(1000, abs=8)
    assert spot.width == pytest.approx(2.355 * sigma, rel=0.01)
    assert spot.peak == image.max()
    assert 150 < spot.snr < 470


def test_nothing_is_found_in_noise_a_ramp_or_a_flat_picture():
    noisy = [picture(0, 0, 0, seed=seed) for seed in range(20)]
    noisy[0][30, 30:32] = 65535
    ramp = noisy[1] + np.arange(100, dtype=np.uint16) * 30
    for image in [*noisy, ramp, np.full((20, 20), 500, np.uint16), np.ones((1, 1), np.uint16)]:
        spot = find(image)
        assert (spot.found, spot.x, spot.width, spot.saturated) == (False, None, None, 0)


def test_the_brightest_spot_of_the_region_wins():
    image = picture(25, 30, 30_000) + picture(70.4, 50.7, 9000, background=0, noise=0)
    assert (find(image).x, find(image).y) == pytest.approx((25, 30), abs=0.02)
    spot = find(image, region=[50, 20, 45, 55])
    assert (spot.x, spot.y) == pytest.approx((70.4, 50.7), abs=0.02)


def test_saturation_is_at_the_top_of_the_sources_depth():
    image = picture(50, 40, 9000, background=100, noise=3).clip(max=4095)
    assert (find(image, bits=12).saturated, find(image).saturated) == ((image == 4095).sum(), 0)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_devices_give_the_references_bits(device, dtype):
    top, random = np.iinfo(dtype).max, np.random.default_rng(0)
    cases = [((1, 1), None), ((3, 10), None), ((60, 530), None), ((300, 257), None), ((90, 90), [7, 3, 66, 81])]
    for (height, width), region in cases:
        frames = [random.integers(0, top + 1, (height, width), dtype), np.full((height, width), top, dtype)]
        for sigma, gain in [(2, 0.5), (3, 9), (25, 0.6), (2, 0)]:
            x, y = random.random(2) * (width, height)
            frames.append(picture(x, y, gain * top, sigma, (height, width), 1, top / 8, top / 100, dtype))
            frames[-1][random.random((height, width)) < 0.01] = top
            frames[-1][random.random((height, width)) < 0.01] = 0
        config = fs.Config.from_dict({"spot": {"region": region, "min_snr": 1}})
        with fs.Pipeline(config, device=device) as ours, fs.Pipeline(config, device="reference") as plain:
            assert [r.to_dict() for r in ours.run(frames)] == [r.to_dict() for r in plain.run(frames)]
