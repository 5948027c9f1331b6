import math

import cv2
import numpy as np
import pytest

from benchmarks.accuracy.drawn_beams import DrawnBeam, exposed
from tests.functions.spot.pictures import find, picture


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


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_saturation_is_seen_in_left_aligned_data(bits):
    full_scale = 65536 - (1 << 16 - bits)
    image = picture(50, 40, 400_000) & full_scale
    assert find(image).saturated == (image == full_scale).sum()
    assert find(picture(50, 40, 63_000) & full_scale).saturated == 0


@pytest.mark.parametrize("level", [0, -10, -20, -30])
def test_nothing_is_found_in_noise_that_is_clipped_at_zero(level):
    assert not any(find(picture(0, 0, 0, background=level, seed=seed)).found for seed in range(8))
    assert find(picture(50, 40, 300, background=level)).found


@pytest.mark.parametrize(("noise", "quality"), [(2, 50), (3, 30), (5, 20), (8, 30)])
def test_nothing_is_found_in_compressed_noise(noise, quality):
    def compressed(amplitude, seed):
        image = picture(50, 40, amplitude, 3, background=20, noise=noise, seed=seed, dtype=np.uint8)
        return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)

    assert not any(find(compressed(0, seed), 8).found for seed in range(5))
    assert find(compressed(80, 0), 8).found


def test_vignetting_is_no_beam():
    rows, columns = np.indices((80, 100))
    assert not find(exposed(5000 / (1 + ((columns - 52) ** 2 + (rows - 37) ** 2) / 100**2) ** 2)).found


@pytest.mark.parametrize("sigma", [2, 8])
def test_a_spot_is_found_on_a_slope_that_outshines_it(sigma):
    spot = find(picture(35.3, 40.6, 1500, sigma, background=1000 + 50 * np.arange(100)))
    assert (spot.x, spot.y) == pytest.approx((35.3, 40.6), abs=0.1)
    assert spot.background == pytest.approx(1000 + 50 * 35.3, abs=15)


@pytest.mark.parametrize("amplitude", [20_000, 150_000])
@pytest.mark.parametrize(
    "beam", [DrawnBeam(55.3, 35.6, (28, 22), 30), DrawnBeam(53, 37, (25, 17), 67), DrawnBeam(93.3, 40.6, (6, 6))]
)
def test_a_beam_that_the_region_cuts_is_flagged_and_still_centred(beam, amplitude):
    spot = find(exposed(amplitude * beam.light((80, 100))))
    assert spot.at_edge
    assert (spot.x, spot.y) == pytest.approx((beam.x, beam.y), abs=0.1)


def test_a_line_sensor_has_a_spot_too():
    assert find(picture(50.3, 0, 9000, shape=(1, 100))).x == pytest.approx(50.3, abs=0.05)
