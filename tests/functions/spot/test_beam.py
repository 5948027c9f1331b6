import math

import numpy as np
import pytest

from benchmarks.accuracy.drawn_beams import DrawnBeam, exposed
from tests.functions.spot.pictures import find, picture

SHAPE, X, Y = (160, 200), 100.3, 80.6
ROWS, COLUMNS = np.indices(SHAPE)
BEAMS = {
    "small": DrawnBeam(X, Y, (2, 1.2), 20),
    "elliptical": DrawnBeam(X, Y, (12, 6), -60),
    "thinner than a cell": DrawnBeam(X, Y, (18, 1.5), 45),
    "upright": DrawnBeam(X, Y, (10, 4), 90),
    "two lobes": DrawnBeam(X, Y, (6, 6), 10, (1, 0)),
    "twelve lobes": DrawnBeam(X, Y, (5, 5), -35, (3, 2)),
}


def assert_measures(spot, beam):
    assert (spot.x, spot.y) == pytest.approx((beam.x, beam.y), abs=0.1)
    assert (spot.major, spot.minor) == pytest.approx(beam.diameters, rel=0.02)
    assert abs((spot.angle - beam.angle + 90) % 180 - 90) < 1
    assert -90 < spot.angle <= 90
    assert spot.at_edge is False


@pytest.mark.parametrize("background", [1000, 1000 + 10 * COLUMNS + 4 * ROWS], ids=["flat", "sloped"])
@pytest.mark.parametrize("beam", BEAMS.values(), ids=BEAMS)
def test_diameters_angle_and_power(beam, background):
    light = 20_000 * beam.light(SHAPE)
    spot = find(exposed(light, background))
    assert_measures(spot, beam)
    assert spot.power == pytest.approx(light.sum(), rel=0.01)


@pytest.mark.parametrize("beam", [DrawnBeam(X, Y, (4, 2), 20), DrawnBeam(X, Y, (9, 5), 20)])
def test_vignetting_is_taken_off(beam):
    vignetting = 5000 - ((COLUMNS - 60) ** 2 + (ROWS - 50) ** 2) / 15
    assert_measures(find(exposed(8000 * beam.light(SHAPE), vignetting)), beam)


def test_a_ghost_and_hot_pixels_are_left_out():
    beam = DrawnBeam(X, Y, (8, 5), 30)
    image = exposed(20_000 * beam.light(SHAPE) + 5000 * DrawnBeam(X, Y - 52, (5, 5)).light(SHAPE))
    image[70, 120] = image[90, 85] = 65535
    assert_measures(find(image), beam)


def test_a_flat_top_near_the_edge_is_whole():
    spot = find(exposed(9000 * np.clip(65.5 - np.hypot(COLUMNS - X, ROWS - Y), 0, 1)))
    assert (spot.x, spot.y, spot.major, spot.minor) == pytest.approx((X, Y, 130, 130), abs=0.3)
    assert not spot.at_edge


def test_a_saturated_ellipse_is_centred():
    spot = find(exposed(200_000 * DrawnBeam(X, Y, (15, 3), 45).light(SHAPE)))
    assert spot.saturated
    assert (spot.x, spot.y, spot.angle) == pytest.approx((X, Y, 45), abs=0.1)


def test_a_spot_too_faint_to_size_has_no_diameters():
    spot = find(picture(50, 40, 200))
    assert (spot.found, spot.major, spot.minor, spot.angle) == (True, None, None, None)


def test_the_profiles_are_the_beams_sums_by_column_and_row():
    spot = find(exposed(20_000 * DrawnBeam(X, Y, (12, 6)).light(SHAPE)))
    for (offsets, counts), along, across in ((spot.profile_x.T, 12, 6), (spot.profile_y.T, 6, 12)):
        highest = 20_000 * across * math.sqrt(2 * math.pi)
        assert counts == pytest.approx(highest * np.exp(-(offsets**2) / (2 * along**2)), abs=0.03 * highest)
